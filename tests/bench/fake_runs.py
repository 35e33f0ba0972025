"""Seeded runs of any size, with no audio. One speaker's trials are correlated, as in real ones."""

import itertools
import math
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from speakerbench.results.record import (
    Cell,
    ConditionRecord,
    Cost,
    Fault,
    ProtocolRecord,
    RunRecord,
    SystemRecord,
)
from speakerbench.results.run import Run
from speakerbench.results.trials import Trials


def fake_trials(speakers=12, probes_each=10, unknown=0, identification=True) -> Trials:
    """Every probe against every model. `speakers` is a count or names; the last are `unknown`."""
    names = [f"s{n:03}" for n in range(speakers)] if isinstance(speakers, int) else list(speakers)
    model_speaker = np.arange(len(names) - unknown, dtype=np.int32)
    probe_speaker = np.repeat(np.arange(len(names), dtype=np.int32), probes_each)
    probe = np.repeat(np.arange(len(probe_speaker), dtype=np.int32), len(model_speaker))
    model = np.tile(model_speaker, len(probe_speaker))
    return Trials(
        speakers=np.array(names),
        models=np.array(names[: len(model_speaker)]),
        model_speaker=model_speaker,
        probes=np.array([f"p{n}" for n in range(len(probe_speaker))]),
        probe_speaker=probe_speaker,
        probe=probe,
        model=model,
        target=probe_speaker[probe] == model,
        identification=identification,
    )


def fake_scores(trials: Trials, skill: float, people_seed, noise_seed) -> np.ndarray:
    """Non-targets are about standard normal, and targets lie `skill` above them.

    `people_seed` draws what lasts: who is easy, who sounds like anyone, which two sound alike,
    which probe is poor. `noise_seed` draws the rest, some of which is again shared by a speaker.
    """
    people, noise = np.random.default_rng(people_seed), np.random.default_rng(noise_seed)
    count, pairs = len(trials.speakers), len(trials.probe)
    voice, model = trials.probe_speaker[trials.probe], trials.model_speaker[trials.model]
    ease = 0.5 * people.standard_normal(count) + 0.15 * noise.standard_normal(count)
    common = 0.25 * people.standard_normal(count)
    likeness = people.standard_normal((count, count))
    likeness = 0.3 * (likeness + likeness.T) / np.sqrt(2) + common + common[:, None]
    chance = 0.886 * (0.8 * people.standard_normal(pairs) + 0.6 * noise.standard_normal(pairs))
    scores = chance + np.where(trials.target, skill + ease[voice], likeness[voice, model])
    return scores.astype(np.float32)


def skill_for_eer(eer: float) -> float:
    """The skill at which `fake_scores` has this EER over all possible speakers."""
    spreads = math.hypot(0.886, 0.5, 0.15) + math.hypot(0.886, 0.3, 0.25, 0.25)
    return -NormalDist().inv_cdf(eer) * spreads


def fake_run(
    vads: Sequence[str] = ("energy", "none"),
    features: Sequence[str] = ("mfcc", "mfcc+sc"),
    classifiers: Sequence[str] = ("gmm", "vq"),
    *,
    noises: Sequence[str] = ("awgn",),
    snrs: Sequence[float] = (20, 10, 0),
    clean: bool = True,
    speakers: int | Sequence[str] = 12,
    probes_each: int | Sequence[int] = 10,
    unknown: int = 0,
    identification: bool = True,
    populations: Sequence[int] = (),
    skills: Mapping[str, float] | None = None,
    failed: Sequence[tuple[str, str]] = (),
    not_applicable: Sequence[str] = (),
    cohort: Sequence[str] = (),
    score_norms: Mapping[str, str] | None = None,
    silent_probes: int = 0,
    baseline: Mapping[str, str] | None = None,
    name: str = "fake",
    seed: int = 0,
    corpus_seed: int = 0,
) -> Run:
    """A full grid, whose scores are made on demand.

    Later methods of a stage are worse; `skills` adds to a system's, by its name or any method's
    label. `populations` makes a protocol of each size. `failed` lists (system, condition),
    `not_applicable` systems, and `cohort` and `score_norms` classifiers. Another `seed` is other
    noise on the same trials; another `corpus_seed` is other audio.
    """
    systems, skill = [], {}
    stages = (vads, features, classifiers)
    for labels in itertools.product(*stages):
        system = " / ".join(labels)
        systems.append(
            SystemRecord(name=system, vad=labels[0], features=labels[1], classifier=labels[2])
        )
        lateness = sum(s.index(label) / len(s) for s, label in zip(stages, labels, strict=True))
        added = sum((skills or {}).get(key, 0.0) for key in (system, *labels))
        skill[system] = 4.0 - 0.7 * lateness + added

    conditions = [ConditionRecord(label="clean", family="clean")] if clean else []
    for noise, snr in itertools.product(noises, snrs):
        label = f"{noise}(snr={snr:g})"
        conditions.append(
            ConditionRecord(label=label, parameters={"snr": snr}, snr=snr, family=noise)
        )
    kept = {
        c.label: 1.0 if c.snr is None else 1 / (1 + np.exp((6 - c.snr) / 7)) for c in conditions
    }
    sketches = {
        c.label: tuple(
            np.random.default_rng([seed, _number(c.label)]).normal(size=8) * (1 - kept[c.label])
        )
        for c in conditions
    }

    sizes = {f"speakers={size}": size for size in populations} or {"default": speakers}
    trials = {
        p: fake_trials(size, probes_each, unknown, identification) for p, size in sizes.items()
    }
    protocols = [
        ProtocolRecord(
            label=label,
            parameters={"speakers": sizes[label]} if populations else {},
            speakers=len(listed.models),
            probes=len(listed.probes),
            pairs=len(listed.probe),
            audio_fingerprint=f"audio-{corpus_seed}-{len(listed.probes)}",
            trials_fingerprint=f"trials-{corpus_seed}-{len(listed.probes)}-{len(listed.models)}",
            noise=sketches,
        )
        for label, listed in trials.items()
    ]

    cells = []
    for protocol, system, condition in itertools.product(trials, systems, conditions):
        norm = (score_norms or {}).get(system.classifier, "background")
        outcome = {"score_norm": "cohort" if system.classifier in cohort else norm}
        if (system.name, condition.label) in failed:
            fault = Fault(method=system.classifier, message="ZeroDivisionError: division by zero")
            outcome = {"status": "failed", "reason": fault.message, "faults": (fault,)}
        elif system.name in not_applicable:
            outcome = {"status": "not_applicable", "reason": "It needs more than one frame."}
        cells.append(
            Cell(protocol=protocol, system=system.name, condition=condition.label, **outcome)
        )

    def scores(cell: Cell) -> np.ndarray:
        listed = trials[cell.protocol]
        noise_seed = [corpus_seed, seed, _number(cell.system), _number(cell.condition)]
        made = fake_scores(
            listed, skill[cell.system] * kept[cell.condition], corpus_seed, noise_seed
        )
        made[listed.probe < silent_probes] = -np.inf
        return made

    record = RunRecord(
        finished=True,
        name=name,
        dataset="synthetic",
        seed=seed,
        sample_rate=8000,
        baseline=dict(baseline or {}),
        command=f"speakerbench run --seed {seed}",
        versions={"speakerbench": "0.1.0"},
        systems=tuple(systems),
        conditions=tuple(conditions),
        protocols=tuple(protocols),
        cells=tuple(cells),
    )
    costs = tuple(
        Cost(
            protocol=p,
            system=s.name,
            seconds_per_hour=1 + _number(s.name) % 400 / 10,
            training_seconds=0.5,
        )
        for p, s in itertools.product(trials, systems)
    )
    return Run(record, trials, scores, costs)


def with_record(run: Run, **changes) -> Run:
    return replace(run, record=run.record.model_copy(update=changes))


def _number(text: str) -> int:
    return zlib.crc32(text.encode())
