"""A system that comes as embeddings, scored by each classifier."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from speakerbench.commands.score.back_ends import learns
from speakerbench.commands.score.evaluation import CellScores, Evaluation, SystemScores, TrialSet
from speakerbench.commands.score.submission import Submission
from speakerbench.contracts.arrays import Indices, Mask
from speakerbench.engine.embeddings import Embeddings, TrialRows, score_embeddings
from speakerbench.engine.normalisation import Normalised
from speakerbench.errors import InputError, some_of
from speakerbench.io.embeddings import EmbeddingTable, read_embeddings
from speakerbench.io.names import positions_among
from speakerbench.registry.spec import Choice

_FAILED_ADVICE = "If the network failed on a probe or a model, list its id in a --failed file."


def given_embeddings(
    name: str,
    classifiers: Sequence[Choice],
    evaluation: Evaluation,
    submission: Submission,
    failed: Mask,
) -> Iterator[SystemScores]:
    given = submission.embeddings[name]
    table = given if isinstance(given, EmbeddingTable) else read_embeddings(*given)
    lookup = _Lookup(table, evaluation, failed)
    results: list[dict[tuple[str, str], CellScores]] = [{} for _ in classifiers]
    for place in evaluation.cells:
        sets = evaluation.sets(*place)
        by_set = [lookup.scored(own, classifiers, submission) for own in sets]
        for cells, parts in zip(results, zip(*by_set, strict=True), strict=True):
            cells[place] = _end_to_end(parts)
    count, width = table.vectors.shape
    # Runs are passed around, so a note names a file without its folder.
    files = [] if isinstance(given, EmbeddingTable) else [path.absolute().name for path in given]
    origin = " + ".join(files) or table.origin
    notes = (
        f"Read {count:,} embeddings of {width} values from {origin}.",
        *(f"{origin} has no embeddings of the {role} utterances." for role in lookup.lacking_roles),
    )
    for classifier, cells in zip(classifiers, results, strict=True):
        yield SystemScores(name, classifier, cells, notes)


class _Lookup:
    """Finds the rows of one table that trials need."""

    def __init__(self, table: EmbeddingTable, evaluation: Evaluation, failed: Mask) -> None:
        self.table, self.evaluation, self.failed = table, evaluation, failed
        self.lacking_roles: list[str] = []
        # A NaN or an infinity in a row shows in its length.
        lengths = np.einsum("ij,ij->i", table.vectors, table.vectors)
        self.is_unusable = ~np.isfinite(lengths) | (lengths == 0)
        self.quality = evaluation.quality(table.ids)

    def scored(
        self, own: TrialSet, classifiers: Sequence[Choice], submission: Submission
    ) -> list[CellScores]:
        """By classifier. A failed trial is kept from it, and gets minus infinity."""
        kept, dev = ~self.failed[own.trials], self.evaluation.dev
        scores = np.full(len(kept), -np.inf, np.float32)
        if not kept.any():
            return [Normalised(scores) for _ in classifiers]
        test_rows = self._trial_rows(own.trials[kept], own)
        needs_dev = [submission.select or learns(each) for each in classifiers]
        dev = dev[~self.failed[dev]] if any(needs_dev) else dev[:0]
        dev_rows = self._trial_rows(dev, own, "dev") if len(dev) else None
        assert test_rows
        background = self._rows(list(own.background), own, "background")
        speakers = list(own.background.values())[: len(background)]
        embeddings = Embeddings(self.table.vectors, background, speakers, self.quality)
        results: list[CellScores] = []
        for classifier, is_needed in zip(classifiers, needs_dev, strict=True):
            own_dev = dev_rows if is_needed else None
            result = score_embeddings(classifier, embeddings, test_rows, own_dev, submission.seed)
            if isinstance(result, Normalised):
                scores[kept] = result.scores
                result = replace(result, scores=scores.copy())
            results.append(result)
        return results

    def _trial_rows(self, trials: Indices, own: TrialSet, optional: str = "") -> TrialRows | None:
        listed = self.evaluation.listed
        models, model = np.unique(listed.enrol[trials], return_inverse=True)
        probes, probe = np.unique(listed.test[trials], return_inverse=True)
        enrolment = [own.enrolment.get(name := listed.names[at], (name,)) for at in models.tolist()]
        names = [name for utterances in enrolment for name in utterances]
        count = len(names)
        rows = self._rows(names + [listed.names[at] for at in probes.tolist()], own, optional)
        if not len(rows):
            return None
        owners = np.arange(len(models)).repeat(list(map(len, enrolment)))
        target = self.evaluation.target[trials]
        return TrialRows(rows[:count], owners, rows[count:], model, probe, target)

    def _rows(self, names: Sequence[str], own: TrialSet, optional: str) -> Indices:
        """Of an `optional` role, the table may have every utterance or none."""
        ids, origin = self.table.ids, self.table.origin
        rows = positions_among(ids, names)
        if own.aliases and (rows < 0).any():
            others = positions_among(ids, [own.aliases.get(name, name) for name in names])
            rows = np.where(rows < 0, others, rows)
        if optional and names and (rows < 0).all():
            self.lacking_roles.append(optional)
            return rows[:0]

        def named(chosen: Mask) -> str:
            return some_of(sorted({names[at] for at in np.flatnonzero(chosen).tolist()}))

        if (rows < 0).any():
            raise InputError(
                f"{origin} has no embedding for {named(rows < 0)}. Its ids read like "
                f"'{ids[0][:80]}'. Add them, or give --enrolment the utterances of a model that "
                f"has several. {_FAILED_ADVICE}"
            )
        if (unusable := self.is_unusable[rows]).any():
            raise InputError(
                f"{origin}: the embedding holds a NaN or an infinity, or is all zeros, for "
                f"{named(unusable)}. Extract it again. {_FAILED_ADVICE}"
            )
        return rows


def _end_to_end(parts: Sequence[CellScores]) -> CellScores:
    """A cell's sets as one. It has scores only if they all have."""
    results = [part for part in parts if isinstance(part, Normalised)]
    if len(results) < len(parts):
        return next(part for part in parts if not isinstance(part, Normalised))
    # A set in which every trial failed says nothing of the kind of scores.
    described = next((each for each in results if np.isfinite(each.scores).any()), results[0])
    notes = tuple(dict.fromkeys(note for each in results for note in each.notes))
    return replace(described, scores=np.concatenate([x.scores for x in results]), notes=notes)
