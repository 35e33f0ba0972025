"""Does the work of a graph that the cache does not already hold."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from speakerbench.cache.keys import Key
from speakerbench.cache.workspace import parcel
from speakerbench.engine.dispatch import Dispatcher
from speakerbench.engine.front_end import Analyse, FrontEnd, Treatment
from speakerbench.engine.graph import Graph
from speakerbench.engine.guard import Setback
from speakerbench.engine.progress import Phase
from speakerbench.engine.score_store import Ledger
from speakerbench.engine.scoring import Job, Request, Score, noise_key, scores_key
from speakerbench.engine.training import Recipe, Train
from speakerbench.engine.training_set import notes_key
from speakerbench.protocol.clips import Batch

_MOST_PAIRS_A_TASK = 10**7
_TASKS_A_WORKER = 4


@dataclass
class _Wanted:
    """What one batch lacks under one condition."""

    treatment: Treatment
    work: dict[Key, tuple[Job, Request]] = field(default_factory=dict)


@dataclass
class Runner:
    graph: Graph
    dispatcher: Dispatcher
    ledger: Ledger
    learnt: dict[Key, Any] = field(default_factory=dict)
    """Each fit's notes, and each training's summary."""

    def run(self) -> None:
        graph, workspace = self.graph, self.graph.workspace
        wanted = [(batch, self._look_up(batch)) for batch in graph.probe_batches]
        lacks = [lack for _, lacking in wanted for lack in lacking]
        jobs = {job.key: job for lack in lacks for job, _ in lack.work.values()}.values()
        recipes = {j.recipe.key: j.recipe for w in graph.rounds.values() for j in w.jobs.values()}
        for key in (*recipes, *graph.fits):
            if (known := workspace.fetch(notes_key(key))) is not None:
                self.learnt[key] = known
        needed = {job.recipe.key for job in jobs} | (recipes.keys() - self.learnt.keys())
        training = [recipe for key, recipe in recipes.items() if key in needed]
        steps = {step for job in jobs for step in job.steps}
        steps.update(*(r.steps for r in training), *(lack.treatment.steps for lack in lacks))
        fits = [fit for key, fit in graph.fits.items() if key in steps or key not in self.learnt]
        for key in {fit.lesson for fit in fits} | {recipe.lesson for recipe in training}:
            workspace.send(key, parcel(graph.lessons[key]))

        self._learn(self.dispatcher.run(Phase.FIT, fits, len(fits)))
        analyses = self._analyses(r for r in training if not workspace.cache.has(r.key))
        list(self.dispatcher.run(Phase.ENROL, analyses, len(analyses)))
        trainings = [Train(workspace, recipe) for recipe in training]
        self._learn(self.dispatcher.run(Phase.TRAIN, trainings, len(trainings)))
        scorings = self._scorings([(batch, lacking) for batch, lacking in wanted if lacking])
        for findings in self.dispatcher.run(Phase.SCORE, scorings, len(scorings)):
            for key, scored in findings.scored.items():
                self.ledger.enter(key, scored)
            for key, sketches in findings.noise.items():
                self.ledger.noise[key, findings.batch] = sketches
            self.dispatcher.fatal.update(findings.inapplicable)

    def _look_up(self, batch: Batch) -> list[_Wanted]:
        """Enter what is cached for a batch, and return the rest."""
        workspace, wanted = self.graph.workspace, dict[Key, _Wanted]()
        for work in (work for work in self.graph.rounds.values() if batch.key in work.shares):
            request = work.shares[batch.key].request
            for treatment in work.treatments.values():
                if (sketches := workspace.fetch(noise_key(treatment, batch))) is None:
                    wanted.setdefault(treatment.key, _Wanted(treatment))
                else:
                    self.ledger.noise[treatment.key, batch.key] = sketches
            for job in work.jobs.values():
                if (key := scores_key(job, request)) in self.ledger:
                    continue
                if (scored := workspace.fetch(key)) is None:
                    treatment = job.front_end.treatment
                    wanted.setdefault(treatment.key, _Wanted(treatment)).work[key] = job, request
                else:
                    self.ledger.enter(key, scored)
        return list(wanted.values())

    def _learn(self, outcomes: Iterator[tuple[Key, Any]]) -> None:
        for key, outcome in outcomes:
            (self.dispatcher.fatal if isinstance(outcome, Setback) else self.learnt)[key] = outcome

    def _analyses(self, recipes: Iterable[Recipe]) -> list[Analyse]:
        wanted: dict[Key, tuple[Batch, dict[Key, FrontEnd]]] = {}
        for recipe in recipes:
            for batch in self.graph.lessons[recipe.lesson].batches:
                front_ends = wanted.setdefault(batch.key, (batch, {}))[1]
                front_ends.update((each.key, each) for each in recipe.front_ends)
        workspace = self.graph.workspace
        return [Analyse(workspace, batch, (*held.values(),)) for batch, held in wanted.values()]

    def _scorings(self, wanted: list[tuple[Batch, list[_Wanted]]]) -> list[Score]:
        """A task takes a batch through all its conditions, unless that would leave workers idle."""
        is_scarce = len(wanted) < _TASKS_A_WORKER * self.dispatcher.workers.count()
        tasks = []
        for batch, lacking in wanted:
            pairs = sum(request.pairs for lack in lacking for _, request in lack.work.values())
            count = (
                len(lacking) if is_scarce else min(len(lacking), pairs // _MOST_PAIRS_A_TASK + 1)
            )
            for share in (lacking[start::count] for start in range(count)):
                treatments = tuple(lack.treatment for lack in share)
                work = tuple(item for lack in share for item in lack.work.values())
                tasks.append(Score(self.graph.workspace, batch, treatments, work))
        return tasks
