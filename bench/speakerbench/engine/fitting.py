"""The `fit` step of a method that takes audio, and learns before it works."""

from collections.abc import Set
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from speakerbench.cache.keys import Key, generator, key_of
from speakerbench.cache.workspace import Workspace
from speakerbench.contracts.meter import metered
from speakerbench.contracts.training import Material, Recording
from speakerbench.engine.dispatch import Task
from speakerbench.engine.guard import Setback
from speakerbench.engine.sent_methods import SentMethod, learnt_parcel
from speakerbench.engine.steps import Step
from speakerbench.engine.training_set import Member, TrainingSet
from speakerbench.engine.walk import result_for_plugin
from speakerbench.errors import ContractError
from speakerbench.registry.hidden_inputs import noting


@dataclass(frozen=True)
class FitReport:
    notes: tuple[str, ...]
    heard_enrolment: bool


def learns_from_enrolment(method: Any) -> bool:
    return hasattr(method, "fit") and getattr(method, "learns_from", None) != "background"


def report_key(key: Key) -> Key:
    """What the report says of a fit or a training is stored apart, to be had without the work."""
    return key_of(key, "report")


@dataclass(frozen=True)
class Fit(Task[tuple[Key, FitReport | Setback]]):
    workspace: Workspace
    method: SentMethod
    training_set: Key
    enhanced: Step | None = None
    """The audio that it learns from, if it comes after an enhancer."""

    @property
    def upstream(self) -> frozenset[Key]:
        return self.enhanced.depends_on if self.enhanced else frozenset()

    @property
    def depends_on(self) -> Set[Key]:
        return self.upstream | {self.fitted.key}

    @cached_property
    def fitted(self) -> SentMethod:
        run = self.workspace.seed, self.workspace.sample_rate
        key = key_of(self.method.key, self.training_set, *run, *sorted(self.upstream))
        return replace(self.method, key=key, parcel=key)

    def __call__(self) -> tuple[Key, FitReport | Setback]:
        workspace, key = self.workspace, self.fitted.key
        training_set: TrainingSet = workspace.receive(self.training_set)

        def fit(method: Any) -> tuple[Any, FitReport]:
            if not (outcome := workspace.fetch(key, type(method))):
                outcome, charges = metered(key, partial(self._learnt, method, training_set))
                workspace.keep(key, outcome, seconds=sum(charges.values()), owner=type(method))
            learnt, report = outcome
            return learnt_parcel({self.method.declared: learnt}, f"{method.name}.fit"), report

        attempted = self.method.attempt(workspace, key, fit, "fit", training_set.repeat)
        if isinstance(attempted, Setback):
            return key, attempted
        workspace.send(key, attempted[0])
        workspace.keep(report_key(key), attempted[1])
        return key, attempted[1]

    def _learnt(self, method: Any, training_set: TrainingSet) -> tuple[Any, FitReport]:
        rate, heard, notes = self.workspace.sample_rate, set[bool](), list[object]()

        def recordings(members: tuple[Member, ...], enrols: bool) -> tuple[Recording, ...]:
            def audio(member: Member) -> Any:
                heard.add(enrols)
                if self.enhanced:
                    return result_for_plugin(self.workspace, self.enhanced, member.clip)
                with noting(None):
                    return member.clip.load(rate)

            return tuple(
                Recording(model=m.model, session=m.session, text=m.text, audio=partial(audio, m))
                for m in members
            )

        material = Material(
            enrolment=recordings(training_set.enrolment, True),
            background=recordings(training_set.background, False),
            sample_rate=rate,
            rng=generator(self.workspace.seed, "fit", method.name, training_set.repeat),
            note=notes.append,
        )
        learnt = method.fit(material)
        if not hasattr(learnt, "name"):
            raise ContractError(
                f"{method.name}.fit returned {type(learnt).__name__}: return the fitted method"
            )
        return learnt, FitReport(tuple(map(str, notes)), True in heard)
