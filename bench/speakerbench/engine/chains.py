"""From the methods that a user chose to the steps that call them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, TypeAlias

from speakerbench.cache.keys import Key, key_of
from speakerbench.cache.workspace import Workspace
from speakerbench.contracts.audio import Audio
from speakerbench.contracts.features import Features, join
from speakerbench.contracts.methods import NO_ENHANCER, Kind
from speakerbench.contracts.segments import Segments
from speakerbench.engine.fitting import Fit, learns_from_enrolment
from speakerbench.engine.sent_methods import SentMethod
from speakerbench.engine.steps import Step
from speakerbench.engine.training_set import TrainingSet
from speakerbench.protocol.clips import Playable
from speakerbench.registry import calls
from speakerbench.registry.kinds import CONTRACTS
from speakerbench.registry.spec import Choice

Chain: TypeAlias = Mapping[str, Step]
"""The steps that give a clip's `audio`, `speech` and `features`, as far as it has come.

After an enhancer, `enhanced` gives its output for clean audio, which later methods learn from.
"""

# So clean audio has the same steps, and the same cached results, as enrolment and as a probe.
_NO_STEP = ("enhancer", NO_ENHANCER), ("corruptor", "clean")


@dataclass
class Chains:
    """Builds steps. Chains that share a stretch share its steps, and the fits that they need."""

    workspace: Workspace
    sent: Mapping[int, SentMethod]
    """By the `id` of each method."""
    fits: dict[Key, Fit] = field(default_factory=dict)
    training_sets: dict[Key, TrainingSet] = field(default_factory=dict)
    _steps: dict[Key, Step] = field(default_factory=dict)

    @cached_property
    def clean(self) -> Step:
        rate, seed = self.workspace.sample_rate, self.workspace.seed
        return Step.of(f"audio at {rate} Hz, seed {seed}", partial(_load, rate))

    def chain(
        self,
        choices: Iterable[Choice],
        training_set: TrainingSet,
        after: Chain | None = None,
        enrolment: bool = False,
    ) -> Chain:
        """Add stages to a chain, or to clean audio. Their methods learn from the training set."""
        chain = dict(after or {"audio": self.clean})
        for choice in choices:
            if (choice.kind, choice.label) in _NO_STEP:
                continue
            stage, parts = CONTRACTS[choice.kind], list[Step]()
            for method in choice.parts if stage.gives else ():
                sent = self.ready(method, training_set, chain.get("enhanced"))
                earlier = sum(part.method.name == sent.name for part in parts if part.method)
                options = (self.workspace.seed, enrolment, earlier) * (sent.kind == "corruptor")
                parts.append(self._step(method, sent, [chain[n] for n in stage.needs], options))
                chain[stage.gives] = parts[-1]
                if choice.kind == "enhancer":
                    chain["enhanced"] = self._step(method, sent, [self.clean], ())
            if len(parts) > 1 and stage.gives not in stage.needs:
                chain[stage.gives] = self._shared(Step.of("joined", _joined, *parts))
        return chain

    def ready(
        self, method: Any, training_set: TrainingSet, enhanced: Step | None = None
    ) -> SentMethod:
        """The method as it was sent, or as it will be once it is fitted."""
        sent = self.sent[id(method)]
        if not hasattr(method, "fit") or sent.kind == "classifier":
            return sent
        if not learns_from_enrolment(method):
            training_set = training_set.background_only
        self.training_sets.setdefault(training_set.key, training_set)
        fit = Fit(self.workspace, sent, training_set.key, enhanced)
        return self.fits.setdefault(fit.fitted.key, fit).fitted

    def _step(
        self, method: Any, sent: SentMethod, inputs: Sequence[Step], options: tuple[int, ...]
    ) -> Step:
        stage = CONTRACTS[sent.kind]
        takes_batches = hasattr(method, f"{stage.member}_batch")
        step = Step(
            key_of(sent.key, *options, *(step.key for step in inputs)),
            tuple(inputs),
            partial(_corrupt, options) if options else partial(_call, sent.kind),
            sent,
            options,
            stage.call_batch if takes_batches else None,
            is_small=bool(getattr(method, "embedding", False)),
        )
        return self._shared(step)

    def _shared(self, step: Step) -> Step:
        return self._steps.setdefault(step.key, step)


def _load(sample_rate: int, clip: Playable) -> Audio:
    return clip.load(sample_rate)


def _corrupt(options: tuple[int, ...], corruptor: Any, clip: Playable, audio: Audio) -> Audio:
    seed, enrolment, earlier = options
    # Audio with pauses that we put in says what an SNR is to be against.
    corruptor = getattr(clip, "adapted", lambda same: same)(corruptor)
    return calls.corrupt(corruptor, audio, seed, bool(enrolment), clip.key, earlier)


def _call(kind: Kind, method: Any, clip: Playable, *inputs: Any) -> Any:
    stage = CONTRACTS[kind]
    # Noise that was added to a silent file is no speech.
    if stage.gives == "speech" and clip.silent:
        return Segments()
    assert stage.call
    return stage.call(method, *inputs)


def _joined(_: Playable, *parts: Features) -> Features:
    return join(parts)
