"""Every piece of a run's work, by key. Cells that share a piece share its object."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from speakerbench.cache.keys import Key, array_key, key_of
from speakerbench.engine.chains import Chains
from speakerbench.engine.condition_effects import effect_step
from speakerbench.engine.normalisation import cohort_sides
from speakerbench.engine.scoring import Job, ProbeSet
from speakerbench.engine.steps import Step
from speakerbench.engine.training import Recipe
from speakerbench.engine.training_set import TrainingSet
from speakerbench.protocol.clips import Batch, batches
from speakerbench.protocol.grid import Grid
from speakerbench.protocol.protocol import Enrolled, Protocol, Round


@dataclass(frozen=True, eq=False)
class RoundWork:
    jobs: dict[tuple[str, str], Job]
    """By system and condition."""
    probe_audio: dict[str, Step]
    """By condition, as is `effects`."""
    effects: dict[str, Step]
    enrolment_audio: tuple[Step, ...]
    probe_sets: dict[Key, ProbeSet]
    """By batch."""
    cohort: "RoundWork | None" = None
    """Its probes against the background speakers' models, for the systems that need that."""
    impostors: dict[str, tuple[Recipe, ...]] = field(default_factory=dict)
    """By system, the models that the background speakers probe: its own, and then the cohort's."""


@dataclass(frozen=True)
class Graph:
    grid: Grid
    rounds: dict[Round, RoundWork]
    dev_rounds: dict[Round, RoundWork]
    probe_batches: list[Batch]

    @classmethod
    def of(cls, grid: Grid, protocols: list[Protocol], chains: Chains) -> "Graph":
        test = [each for protocol in protocols for each in protocol.rounds]
        dev = [each for protocol in protocols if protocol.dev for each in protocol.dev.rounds]
        rate = chains.workspace.sample_rate
        clips = (take.clip for r in (*test, *dev) for take in (*r.enrolment, *r.background))
        taught, tested = batches(clips, rate), dict[Key, Batch]()

        def works(rounds: list[Round], is_dev: bool) -> dict[Round, RoundWork]:
            # A task takes a whole batch through its conditions, so dev probes have their own.
            dealt = batches((take.clip for each in rounds for take in each.probes), rate)
            tested.update((batch.key, batch) for batch in dealt)
            places = {clip.key: (b.key, at) for b in dealt for at, clip in enumerate(b.clips)}
            found = {}
            for each in rounds:
                training_set = TrainingSet.of(each, taught)
                training_set = chains.training_sets.setdefault(training_set.key, training_set)
                own = _work(grid, chains, training_set, _probe_sets(each, places), is_dev)
                found[each] = _with_cohort(own, grid, chains, training_set, each, places)
            return found

        return cls(grid, works(test, False), works(dev, True), [*tested.values()])

    def work(self, each: Round) -> RoundWork:
        return self.rounds.get(each) or self.dev_rounds[each]

    @cached_property
    def every_work(self) -> list[RoundWork]:
        own = [*self.rounds.values(), *self.dev_rounds.values()]
        return [*own, *(work.cohort for work in own if work.cohort)]


def as_enrolled(grid: Grid) -> list[str]:
    """The conditions of the dev probes that a system learns from.

    They are those of enrolment: one that learnt under a test condition would have been told it.
    """
    return [f"enrolment: {condition.label}" for condition in grid.enrol_conditions]


def _work(
    grid: Grid,
    chains: Chains,
    training_set: TrainingSet,
    probe_sets: dict[Key, ProbeSet],
    is_dev: bool,
) -> RoundWork:
    conditions = {c.label: c for c in grid.conditions}
    tests = {c.label: chains.chain([c], training_set) for c in grid.conditions}
    enrols = [chains.chain([c], training_set, enrolment=True) for c in grid.enrol_conditions]
    if is_dev:
        conditions |= zip(as_enrolled(grid), grid.enrol_conditions, strict=True)
        tests |= zip(as_enrolled(grid), enrols, strict=True)
    enrolment_audio, jobs = tuple(chain["audio"] for chain in enrols), {}
    for system in grid.systems:
        is_tested = not is_dev or system.name in grid.chosen_on_dev
        labels = [c.label for c in grid.conditions if is_tested]
        labels += as_enrolled(grid) if is_dev and system.name in grid.learnt_on_dev else ()
        if not labels:
            continue
        system_after = partial(chains.chain, system.stages.values(), training_set)
        classifier = chains.ready(system.stages["classifier"].parts[0], training_set)
        enrolled = tuple(system_after(chain)["features"] for chain in enrols)
        recipe = Recipe(
            enrolled, enrolment_audio, system_after()["features"], classifier, training_set.key
        )
        for label in labels:
            jobs[system.name, label] = Job(recipe, system_after(tests[label])["features"])
    # An export has conditions, and no system.
    used = [label for _, label in jobs] if is_dev else tests
    audio = {label: tests[label]["audio"] for label in used}
    effects = {label: effect_step(conditions[label], step) for label, step in audio.items()}
    return RoundWork(jobs, audio, effects, enrolment_audio, probe_sets)


def _with_cohort(
    work: RoundWork,
    grid: Grid,
    chains: Chains,
    training_set: TrainingSet,
    each: Round,
    places: dict[Key, tuple[Key, int]],
) -> RoundWork:
    """The cohort is trained apart, so that a system's own models are the same without it."""
    chained = {system.name: system.normalisers for system in grid.systems}
    sides = {name: cohort_sides(normalisers) for name, normalisers in chained.items()}
    if not any(sides.values()) or len(training_set.cohort.models) < 2:
        return work
    cohort = chains.training_sets.setdefault(training_set.cohort.key, training_set.cohort)
    jobs, impostors = {}, dict[str, tuple[Recipe, ...]]()
    for (system, condition), job in work.jobs.items():
        recipe = replace(job.recipe, training_set=cohort.key)
        if "probe" in sides[system]:
            jobs[system, condition] = Job(recipe, job.features)
        if sum(hasattr(normaliser, "summarise") for normaliser in chained[system]) > 1:
            impostors[system] = job.recipe, recipe
        elif "model" in sides[system]:
            impostors[system] = (job.recipe,)
    against = replace(each, models=tuple(Enrolled(m, m, ()) for m in cohort.models), pairs=None)
    of_probes = replace(work, jobs=jobs, probe_sets=_probe_sets(against, places))
    return replace(work, cohort=of_probes, impostors=impostors)


def _probe_sets(each: Round, places: dict[Key, tuple[Key, int]]) -> dict[Key, ProbeSet]:
    by_batch: dict[Key, list[int]] = {}
    for position, probe in enumerate(each.probes):
        by_batch.setdefault(places[probe.clip.key][0], []).append(position)
    found, counts = {}, np.diff(each.starts)
    for batch, probes in by_batch.items():
        keys = [each.probes[probe].clip.key for probe in probes]
        models = tuple(map(each.models_of, probes))
        key = key_of(*keys, *(array_key(listed) for listed in models if listed is not None))
        clips = tuple(places[clip][1] for clip in keys)
        found[batch] = ProbeSet(clips, np.array(probes), models, int(counts[probes].sum()), key)
    return found
