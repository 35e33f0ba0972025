"""Every piece of a run's work, by key. Cells that share a piece share its object."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from speakerbench.cache.keys import Key, array_key, key_of
from speakerbench.contracts.arrays import Indices
from speakerbench.engine.chains import Chains
from speakerbench.engine.condition_effects import effect_step
from speakerbench.engine.scoring import Job, ProbeSet
from speakerbench.engine.steps import Step
from speakerbench.engine.training import Recipe
from speakerbench.engine.training_set import TrainingSet
from speakerbench.protocol.clips import Batch, batches
from speakerbench.protocol.grid import Grid
from speakerbench.protocol.protocol import Protocol, Round


class Share(NamedTuple):
    """One round's probes in one batch."""

    probes: ProbeSet
    positions: Indices
    """Theirs in the round."""


@dataclass(frozen=True, eq=False)
class RoundWork:
    jobs: dict[tuple[str, str], Job]
    """By system and condition."""
    probe_audio: dict[str, Step]
    """By condition, as is `effects`."""
    effects: dict[str, Step]
    enrolment_audio: tuple[Step, ...]
    shares: dict[Key, Share]
    """By batch."""


@dataclass(frozen=True)
class Graph:
    grid: Grid
    rounds: dict[Round, RoundWork]
    probe_batches: list[Batch]

    @classmethod
    def of(cls, grid: Grid, protocols: list[Protocol], chains: Chains) -> "Graph":
        rounds = [each for protocol in protocols for each in protocol.rounds]
        rate = chains.workspace.sample_rate
        taught = batches((t.clip for r in rounds for t in (*r.enrolment, *r.background)), rate)
        tested = batches((take.clip for each in rounds for take in each.probes), rate)
        places = {
            clip.key: (batch.key, position)
            for batch in tested
            for position, clip in enumerate(batch.clips)
        }
        work = {}
        for each in rounds:
            training_set = TrainingSet.of(each, taught)
            training_set = chains.training_sets.setdefault(training_set.key, training_set)
            work[each] = _work(grid, chains, training_set, _shares(each, places))
        return cls(grid, work, tested)


def _work(
    grid: Grid, chains: Chains, training_set: TrainingSet, shares: dict[Key, Share]
) -> RoundWork:
    tests = {c.label: chains.chain([c], training_set) for c in grid.conditions}
    enrols = [chains.chain([c], training_set, enrolment=True) for c in grid.enrol_conditions]
    enrolment_audio, jobs = tuple(chain["audio"] for chain in enrols), {}
    for system in grid.systems:
        system_after = partial(chains.chain, system.stages.values(), training_set)
        classifier = chains.ready(system.stages["classifier"].parts[0], training_set)
        enrolled = tuple(system_after(chain)["features"] for chain in enrols)
        recipe = Recipe(
            enrolled, enrolment_audio, system_after()["features"], classifier, training_set.key
        )
        for label, chain in tests.items():
            jobs[system.name, label] = Job(recipe, system_after(chain)["features"])
    audio = {label: chain["audio"] for label, chain in tests.items()}
    effects = {c.label: effect_step(c, audio[c.label]) for c in grid.conditions}
    return RoundWork(jobs, audio, effects, enrolment_audio, shares)


def _shares(each: Round, places: dict[Key, tuple[Key, int]]) -> dict[Key, Share]:
    by_batch: dict[Key, list[int]] = {}
    for position, probe in enumerate(each.probes):
        by_batch.setdefault(places[probe.clip.key][0], []).append(position)
    shares, counts = {}, np.diff(each.starts)
    for batch, probes in by_batch.items():
        keys = [each.probes[probe].clip.key for probe in probes]
        models = tuple(map(each.models_of, probes))
        key = key_of(*keys, *(array_key(listed) for listed in models if listed is not None))
        clips = tuple(places[clip][1] for clip in keys)
        shares[batch] = Share(
            ProbeSet(clips, models, int(counts[probes].sum()), key), np.array(probes)
        )
    return shares
