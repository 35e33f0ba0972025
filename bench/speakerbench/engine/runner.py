"""Does the work of a graph that the cache does not already hold."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from speakerbench.cache.keys import Key
from speakerbench.contracts.arrays import Float32
from speakerbench.engine.condition_effects import measured
from speakerbench.engine.fitting import report_key
from speakerbench.engine.graph import Graph
from speakerbench.engine.guard import Setback
from speakerbench.engine.progress import Phase
from speakerbench.engine.score_store import ScoreStore
from speakerbench.engine.scoring import (
    Job,
    ProbeSet,
    Score,
    ScoreImpostors,
    effects_key,
    impostors_key,
    scores_key,
)
from speakerbench.engine.session import Session
from speakerbench.engine.steps import Step
from speakerbench.engine.training import Recipe, Train
from speakerbench.engine.walk import Compute
from speakerbench.protocol.clips import Batch
from speakerbench.protocol.protocol import Protocol

_MOST_PAIRS_A_TASK = 10**7
_MOST_SCORES_HELD = 2**25
_TASKS_A_WORKER = 4


@dataclass
class _Lack:
    """What one batch lacks under one condition."""

    effect: Step | None = None
    work: dict[Key, tuple[Job, ProbeSet]] = field(default_factory=dict)


@dataclass
class Runner:
    session: Session
    graph: Graph
    scores: ScoreStore
    impostor_scores: dict[Key, Float32] = field(default_factory=dict)
    """By `impostors_key`."""
    _effects: dict[Key, Float32] = field(default_factory=dict)

    def run(self) -> bool:
        """Returns whether anything had to be scored."""
        session, workspace = self.session, self.session.workspace
        wanted = [(batch, self._look_up(batch)) for batch in self.graph.probe_batches]
        lacks = [lack for _, lacking in wanted for lack in lacking]
        jobs = {job.key: job for lack in lacks for job, _ in lack.work.values()}.values()
        every = (job for work in self.graph.every_work for job in work.jobs.values())
        unprobed = self._look_up_impostors()
        recipes = {job.recipe.key: job.recipe for job in every} | unprobed
        for key in (*recipes, *session.chains.fits):
            if (report := workspace.fetch(report_key(key))) is not None:
                session.reports[key] = report
        needed = {job.recipe.key for job in jobs} | (recipes.keys() - session.reports.keys())
        needed |= unprobed.keys()
        untrained = [recipe for key, recipe in recipes.items() if key in needed]
        users: list[Job | Recipe | Step | None] = [*jobs, *untrained, *(x.effect for x in lacks)]
        session.fit({key for each in users if each for key in each.depends_on})

        analyses = self._analyses(r for r in untrained if not workspace.cache.has(r.key))
        if unprobed:
            session.capacity.warm_up()
        session.capacity.warm_up_for((each.clips, each.steps) for each in analyses)
        session.capacity.warm_up_for(
            (batch.clips, [job.features for lack in lacking for job, _ in lack.work.values()])
            for batch, lacking in wanted
        )
        list(session.dispatcher.run(Phase.ENROL, analyses))
        session.learn(Phase.TRAIN, [(Train(workspace, r), r.training_set) for r in untrained])
        probings = [ScoreImpostors(workspace, r, _MOST_SCORES_HELD) for r in unprobed.values()]
        for key, scores in session.dispatcher.run(
            Phase.SCORE, probings, title="Scoring the cohort"
        ):
            if isinstance(scores, Setback):
                session.dispatcher.fatal[key] = scores
            elif isinstance(scores, Path):
                self.impostor_scores[key] = np.asarray(np.load(scores, mmap_mode="r")).T
            else:
                self.impostor_scores[key] = scores
        scorings = self._scorings([(batch, lacking) for batch, lacking in wanted if lacking])
        for found in session.dispatcher.run(Phase.SCORE, scorings):
            for key, scored in found.scored.items():
                self.scores.enter(key, scored)
            self._effects |= found.effects
            session.dispatcher.fatal.update(found.inapplicable)
        return bool(scorings)

    def condition_effects(self, protocol: Protocol) -> dict[str, Any]:
        """The fields of its record that say what each condition did, where all of it was made."""
        effects = {}
        for label in (condition.label for condition in self.graph.grid.conditions):
            shares = [
                (effects_key(work.effects[label], batch), list(probes.clips))
                for work in map(self.graph.rounds.__getitem__, protocol.rounds)
                for batch, probes in sorted(work.probe_sets.items())
            ]
            if all(key in self._effects for key, _ in shares):
                effects[label] = [self._effects[key][clips] for key, clips in shares]
        return measured(effects)

    def _look_up_impostors(self) -> dict[Key, Recipe]:
        """Enter the models' cached scores for the cohort's speech, and return the rest."""
        wanted = (own for work in self.graph.every_work for own in work.impostors.values())
        unprobed = {}
        for recipe in {recipe.key: recipe for own in wanted for recipe in own}.values():
            if (scores := self.session.workspace.fetch(impostors_key(recipe))) is None:
                unprobed[recipe.key] = recipe
            else:
                self.impostor_scores[impostors_key(recipe)] = scores
        return unprobed

    def _look_up(self, batch: Batch) -> list[_Lack]:
        """Enter what is cached for a batch, and return the rest."""
        workspace, lacks = self.session.workspace, dict[Key, _Lack]()
        for work in (work for work in self.graph.every_work if batch.key in work.probe_sets):
            probes = work.probe_sets[batch.key]
            for effect in work.effects.values():
                if (rows := workspace.fetch(key := effects_key(effect, batch.key))) is None:
                    lacks.setdefault(effect.key, _Lack()).effect = effect
                else:
                    self._effects[key] = rows
            for (_, condition), job in work.jobs.items():
                if (key := scores_key(job, probes)) in self.scores:
                    continue
                if (scored := workspace.fetch(key)) is None:
                    lacks.setdefault(work.effects[condition].key, _Lack()).work[key] = job, probes
                else:
                    self.scores.enter(key, scored)
        return list(lacks.values())

    def _analyses(self, recipes: Iterable[Recipe]) -> list[Compute]:
        """These leave each batch's features where the trainings that share them will find them."""
        wanted: dict[Key, tuple[Batch, dict[Key, Step]]] = {}
        for recipe in recipes:
            for batch in self.session.chains.training_sets[recipe.training_set].batches:
                steps = wanted.setdefault(batch.key, (batch, {}))[1]
                steps.update((step.key, step) for step in recipe.features)
        return [
            Compute(self.session.workspace, batch.clips, (*steps.values(),), hands_over=True)
            for batch, steps in wanted.values()
        ]

    def _scorings(self, wanted: list[tuple[Batch, list[_Lack]]]) -> list[Score]:
        """A task takes a batch through all its conditions, unless that would leave workers idle."""
        workers, tasks = self.session.dispatcher.workers.count, []
        for at, (batch, lacking) in enumerate(wanted):
            is_scarce = len(wanted) < _TASKS_A_WORKER * workers or len(wanted) - at <= workers
            work = [item for lack in lacking for item in lack.work.values()]
            count = sum(probes.pairs for _, probes in work) // _MOST_PAIRS_A_TASK + 1
            # A method that takes batches gains more from having a clip's conditions together.
            if is_scarce and not any(job.features.call_batch for job, _ in work):
                count = len(lacking)
            for share in filter(None, (lacking[start::count] for start in range(count))):
                effects = tuple(lack.effect for lack in share if lack.effect)
                own = tuple(item for lack in share for item in lack.work.values())
                tasks.append(Score(self.session.workspace, batch, effects, own))
        return tasks
