"""A classifier and its normalisers on embeddings that are held in arrays, with no audio."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import Any, NoReturn

import numpy as np
from loky import cpu_count
from threadpoolctl import threadpool_limits

from speakerbench.contracts.arrays import Float32, Float64, Indices, Mask, read_only
from speakerbench.contracts.features import Features
from speakerbench.contracts.training import Example
from speakerbench.engine import guard
from speakerbench.engine.cohort import Impostors
from speakerbench.engine.guard import Setback
from speakerbench.engine.normalisation import (
    Cohort,
    Normalised,
    ScoredTrials,
    blocks,
    cohort_sides,
    normalised,
)
from speakerbench.engine.scorer import Scorer, Trained, train
from speakerbench.errors import NotApplicable
from speakerbench.registry import calls
from speakerbench.registry.labels import label_of
from speakerbench.registry.spec import Choice

_ROWS_AT_ONCE = 1024


@dataclass(frozen=True, eq=False)
class TrialRows:
    """A trial list, whose utterances are rows of `Embeddings.vectors`."""

    enrolment: Indices
    """Rows, model by model."""
    enrolment_model: Indices
    """The model that each of those enrols, rising from 0."""
    probes: Indices
    """Rows."""
    model: Indices
    """For each trial, as are `probe`, a position in `probes`, and `target`."""
    probe: Indices
    target: Mask


@dataclass(frozen=True, eq=False)
class Embeddings:
    vectors: Float32
    background: Indices = field(default_factory=lambda: np.zeros(0, np.intp))
    """Rows."""
    background_speakers: Sequence[str] = ()
    """One for each of those."""
    quality: Mapping[str, Float64] = field(default_factory=dict)
    """By name, such as `duration`, a value for each row."""
    _latest: list["_BackEnd"] = field(default_factory=list)
    """Systems that differ only in their normalisers follow one another, and share this."""

    def examples(self, rows: Indices, models: Sequence[str]) -> tuple[Example, ...]:
        return tuple(
            Example(model=model, audio=_no_audio, features=features)
            for model, features in zip(models, self.features(rows), strict=True)
        )

    def features(self, rows: Indices) -> list[Features]:
        return Features.each_row(self.vectors, rows.tolist())


def score_embeddings(
    classifier: Choice,
    embeddings: Embeddings,
    test: TrialRows,
    dev: TrialRows | None,
    seed: int = 0,
) -> Normalised | Setback:
    """The scores of both lists in their order, or why there are none."""
    method, latest = classifier.parts[0], embeddings._latest
    if not latest or (latest[0].classifier, latest[0].seed) != (method, seed):
        latest[:] = [_BackEnd(method, replace(embeddings, _latest=[]), seed)]
    back_end, with_cohort = latest[0], bool(cohort_sides(classifier.normalisers))

    def classified() -> tuple[ScoredTrials, ScoredTrials | None]:
        scored = partial(back_end.scored, with_cohort=with_cohort)
        return scored(test), scored(dev) if dev else None

    with threadpool_limits(1):  # as in a worker, so that no score depends on the number of cores
        outcome = guard.attempt(label_of(method), classified)
    if isinstance(outcome, Setback):
        return outcome
    trained = back_end.enrolled(test).trained
    result = guard.attempt(
        classifier.label,
        partial(normalised, classifier.normalisers, *outcome, trained.score_norm, trained.llr),
    )
    if isinstance(result, Setback):
        return result
    return replace(result, notes=(*trained.notes, *result.notes))


@dataclass(frozen=True, eq=False)
class _Models:
    """Trained models. If they have factors, many probes are scored in one matrix product."""

    trained: Trained

    @cached_property
    def has_factors(self) -> bool:
        scorer = self.trained.scorer
        return scorer.norm == "none" and hasattr(scorer.model, "factorise")

    @cached_property
    def factors(self) -> Float32:
        return read_only(self.trained.scorer.model.factors, np.float32)

    def factorised(self, vectors: Float32) -> Float32:
        return calls.factorise(self.trained.scorer.model, vectors)

    def matrix(self, vectors: Float32, models: Indices | None = None) -> Float32:
        """A row for each vector, and a column for each of these models or of all."""
        if self.has_factors:
            factors = self.factors if models is None else self.factors[models]
            return self.factorised(vectors) @ factors.T
        probes = Features.each_row(vectors, range(len(vectors)))
        return np.array([self.trained.scorer.score(each, models) for each in probes], np.float32)

    def pairs(self, embeddings: Embeddings, trials: TrialRows) -> Float32:
        scores = np.empty(len(trials.model), np.float32)
        order = np.lexsort((trials.model, trials.probe))
        if self.has_factors:
            factors = self.factors

            def score(block: Indices) -> None:
                distinct, probe = np.unique(trials.probe[block], return_inverse=True)
                probes = self.factorised(embeddings.vectors[trials.probes[distinct]])
                scores[block] = np.einsum("ij,ij->i", probes[probe], factors[trials.model[block]])

            with ThreadPoolExecutor(cpu_count()) as threads:
                list(threads.map(score, blocks(order, _ROWS_AT_ONCE)))
            return scores
        scorer: Scorer = self.trained.scorer
        features = embeddings.features(trials.probes)
        for own in np.split(order, np.flatnonzero(np.diff(trials.probe[order])) + 1):
            models, model = np.unique(trials.model[own], return_inverse=True)
            scores[own] = scorer.score(features[trials.probe[own[0]]], models)[model]
        return scores


@dataclass(eq=False)
class _BackEnd:
    classifier: Any
    embeddings: Embeddings
    seed: int
    _enrolled: dict[TrialRows, _Models] = field(default_factory=dict)

    def enrolled(self, trials: TrialRows) -> _Models:
        if trials not in self._enrolled:
            names = tuple(map(str, range(trials.enrolment_model[-1] + 1)))
            owners = [names[model] for model in trials.enrolment_model.tolist()]
            examples = self.embeddings.examples(trials.enrolment, owners)
            self._enrolled[trials] = self._trained(names, examples)
        return self._enrolled[trials]

    def scored(self, trials: TrialRows, with_cohort: bool) -> ScoredTrials:
        models, counts = self.enrolled(trials), np.bincount(trials.enrolment_model)
        of_models = {
            name: np.bincount(trials.enrolment_model, values[trials.enrolment])
            / (1 if name == "duration" else counts)
            for name, values in self._quality.items()
        }
        return ScoredTrials(
            models.pairs(self.embeddings, trials),
            trials.model,
            trials.probe,
            trials.target,
            of_models,
            {name: values[trials.probes] for name, values in self._quality.items()},
            self._cohort(models, trials) if with_cohort and self._background else None,
        )

    @cached_property
    def _quality(self) -> dict[str, Float64]:
        vectors = self.embeddings.vectors
        magnitude = np.sqrt(np.einsum("ij,ij->i", vectors, vectors), dtype=np.float64)
        return {"magnitude": magnitude, **self.embeddings.quality}

    @cached_property
    def _background(self) -> tuple[Example, ...]:
        speakers = list(map(str, self.embeddings.background_speakers))
        return self.embeddings.examples(self.embeddings.background, speakers)

    @cached_property
    def _impostors(self) -> tuple[_Models, Float32]:
        cohort = Impostors.of(self._background)
        probes = np.concatenate([probe.vectors for probe in cohort.probes])
        return self._trained(cohort.speakers, cohort.enrolment), probes

    def _trained(self, names: tuple[str, ...], enrolment: tuple[Example, ...]) -> _Models:
        background = self._background
        return _Models(train(self.classifier, names, enrolment, background, _no_audio, self.seed))

    def _cohort(self, models: _Models, trials: TrialRows) -> Cohort:
        (impostors, as_probes), vectors = self._impostors, self.embeddings.vectors

        def of_probes(rows: Indices) -> Float32:
            return impostors.matrix(vectors[trials.probes[rows]])

        among = cache(lambda: impostors.matrix(as_probes).T)
        if not (models.has_factors and impostors.has_factors):
            # Whole, since the harness's T-norm of a column depends on which models are asked for.
            whole = cache(lambda: models.matrix(as_probes).T)
            return Cohort(len(as_probes), lambda rows: whole()[rows], of_probes, among)
        factors = models.factorised(as_probes)
        is_symmetric = factors.shape == impostors.factors.shape and np.allclose(
            factors, impostors.factors, rtol=1e-6, atol=0
        )
        twins = self._twins(models, impostors, trials) if is_symmetric else None
        return Cohort(
            len(as_probes), lambda rows: models.factors[rows] @ factors.T, of_probes, among, twins
        )

    def _twins(self, models: _Models, impostors: _Models, trials: TrialRows) -> Indices:
        """Under the cosine, an utterance has the same factors as a model and as a probe."""
        vectors = self.embeddings.vectors
        probe_of_row = np.full(len(vectors), -1)
        probe_of_row[trials.probes] = np.arange(len(trials.probes))
        rows = trials.enrolment[np.unique(trials.enrolment_model, return_index=True)[1]]
        twins = probe_of_row[rows]
        for block in blocks(np.flatnonzero(twins >= 0), _ROWS_AT_ONCE):
            differs = impostors.factorised(vectors[rows[block]]) != models.factors[block]
            twins[block[differs.any(axis=1)]] = -1
        return twins


def _no_audio(*_: object) -> NoReturn:
    raise NotApplicable("it needs audio, and only embeddings were given")
