"""One system's scores on a protocol, gathered from a run's tasks for its normalisers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from speakerbench.contracts.arrays import Float32, Float64, Indices
from speakerbench.engine.graph import RoundWork
from speakerbench.engine.guard import Setback
from speakerbench.engine.normalisation import Cohort, ScoredTrials
from speakerbench.engine.runner import Runner
from speakerbench.engine.scoring import Job, Scored, impostors_key
from speakerbench.engine.training import TrainingReport
from speakerbench.protocol.protocol import Protocol, Round


@dataclass(frozen=True)
class Gathered:
    """Its trials are the protocol's under each condition in turn."""

    runner: Runner
    protocol: Protocol
    system: str
    conditions: Sequence[str]

    @cached_property
    def parts(self) -> list[tuple[Round, RoundWork, Job]]:
        works = [(each, self.runner.graph.work(each)) for each in self.protocol.rounds]
        return [(each, w, w.jobs[self.system, c]) for c in self.conditions for each, w in works]

    @cached_property
    def cohort_parts(self) -> list[tuple[Round, RoundWork, Job]]:
        """Likewise against the cohort's models, if the system needs that."""
        works = [(each, self.runner.graph.work(each).cohort) for each in self.protocol.rounds]
        return [
            (each, work, work.jobs[self.system, condition])
            for condition in self.conditions
            for each, work in works
            if work and (self.system, condition) in work.jobs
        ]

    def setbacks(self) -> list[Setback]:
        """Why some of its work was not done, if any was not."""
        session = self.runner.session
        for _, work, job in (*self.parts, *self.cohort_parts):
            done = len(self.runner.scores.entries(job, work)) == len(work.probe_sets)
            if not done or job.recipe.key not in session.reports:
                return session.setbacks(job.depends_on)
        for _, work, _ in self.parts:
            for recipe in work.impostors.get(self.system, ()):
                if (key := impostors_key(recipe)) not in self.runner.impostor_scores:
                    return session.setbacks({key, *recipe.depends_on})
        return []

    def entries(self, of_cohort: bool = False) -> list[Scored]:
        parts = self.cohort_parts if of_cohort else self.parts
        return [e.scored for _, work, job in parts for e in self.runner.scores.entries(job, work)]

    def reports(self, of_cohort: bool = False) -> list[TrainingReport]:
        parts = self.cohort_parts if of_cohort else self.parts
        return [self.runner.session.reports[job.recipe.key] for _, _, job in parts]

    def scores(self) -> Float32:
        """As the classifier gave them."""
        scores, start = np.empty(self.protocol.pair_count * len(self.conditions), np.float32), 0
        for each, work, job in self.parts:
            end = start + int(each.starts[-1])
            self.runner.scores.read_into(scores[start:end], job, each, work)
            start = end
        return scores

    def trials(self) -> ScoredTrials:
        own, rate_hz = self.protocol.trials(), self.runner.session.workspace.sample_rate
        offsets = np.arange(len(self.conditions))[:, None]
        rounds = [each for each, _, _ in self.parts]
        enrolled = [sum(t.clip.samples for t in m.takes) for each in rounds for m in each.models]
        tested = [probe.clip.samples for each in rounds for probe in each.probes]
        of_models = {"duration": np.divide(enrolled, rate_hz)}
        of_probes = {"duration": np.divide(tested, rate_hz)}
        if not np.isnan(magnitudes := np.concatenate([*self._probe_magnitudes()])).all():
            of_probes["magnitude"] = magnitudes
            of_models["magnitude"] = np.concatenate([r.magnitudes for r in self.reports()])
        return ScoredTrials(
            self.scores(),
            (own.model + offsets * len(own.models)).ravel(),
            (own.probe + offsets * len(own.probes)).ravel(),
            np.tile(own.target, len(self.conditions)),
            of_models,
            of_probes,
            self._cohort(),
        )

    def _probe_magnitudes(self) -> Iterator[Float64]:
        for each, work, job in self.parts:
            magnitudes = np.full(len(each.probes), np.nan)
            for probes, _, scored in self.runner.scores.entries(job, work):
                magnitudes[probes.positions] = scored.magnitudes
            yield magnitudes

    def _cohort(self) -> Cohort | None:
        probed = [
            [self.runner.impostor_scores[impostors_key(r)] for r in work.impostors[self.system]]
            for _, work, _ in self.parts
            if self.system in work.impostors
        ]
        if not probed and not self.cohort_parts:
            return None
        store, reports = self.runner.scores, self.reports(of_cohort=True)
        of_models = _stacked([own[0] for own in probed] or [np.empty((0, 0), np.float32)])
        parts = (store.row_starts(job, each, work) for each, work, job in self.cohort_parts)
        starts = np.concatenate([np.empty(0, np.intp), *parts])
        has_speech = reports[0].has_speech if reports else np.zeros(0, np.bool_)
        size = max(of_models.shape[1], int(has_speech.sum()))

        def of_probes(rows: Indices) -> Float32:
            scores = store.rows(starts[rows], len(has_speech))
            return scores.compress(has_speech, axis=1)

        def among() -> Float32:
            scores: Float32 = probed[0][1]
            return scores.compress(np.isfinite(scores).any(axis=1), axis=0)

        return Cohort(size, of_models.__getitem__, of_probes, among)


def _stacked(matrices: list[Float32]) -> Float32:
    """A large list has one, which may be too large to copy."""
    return matrices[0] if len(matrices) == 1 else np.concatenate(matrices)
