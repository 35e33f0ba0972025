"""A system that comes as files of scores."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from speakerbench.commands.score.back_ends import learns
from speakerbench.commands.score.evaluation import CellScores, Evaluation, SystemScores
from speakerbench.commands.score.precision import moved_note, narrowed
from speakerbench.commands.score.submission import Submission
from speakerbench.contracts.arrays import Indices, Mask
from speakerbench.engine.guard import Inapplicable
from speakerbench.engine.normalisation import Normalised, ScoredTrials, normalised
from speakerbench.errors import InputError, some_of
from speakerbench.io.score_files import JoinedScores, join_scores, unscored
from speakerbench.registry.spec import Choice

_FAILED_ADVICE = " If the system failed on a probe or a model, list its id in a --failed file."


def given_scores(
    name: str,
    chains: Sequence[Choice | None],
    evaluation: Evaluation,
    submission: Submission,
    failed: Mask,
) -> Iterator[SystemScores]:
    """The scores after each chain of normalisers, where None leaves them as they are."""
    paths, listed = submission.scores[name], evaluation.listed
    joined = join_scores(paths, listed, failed)
    has_scores = _require_all_or_none(paths, joined, evaluation, failed)
    notes = [f"Read {some_of(joined.readings, 3)}."]
    if joined.unlisted:
        files = some_of([path.name for path in paths], 3)
        notes.append(f"{joined.unlisted:,} scores in {files} were of no trial, and were not used.")

    def scored(trials: Indices) -> ScoredTrials:
        return ScoredTrials(
            narrowed(joined.scores[trials])[0],
            listed.enrol[trials],
            listed.test[trials],
            evaluation.target[trials],
            evaluation.quality(listed.names, are_models=True),
            evaluation.quality(listed.names),
        )

    def cell(trials: Indices, chain: Choice | None) -> CellScores:
        if not has_scores[trials].any():
            return None
        if chain is None:
            scores, moved = narrowed(joined.scores[trials])
            said = (moved_note(moved),) if moved else ()
            return Normalised(scores, None, submission.norm, submission.llr, said)
        if len(evaluation.dev) and not has_dev and learns(chain):
            return Inapplicable(f"{chain.label}: '{name}' has no scores for the dev trials")
        dev = scored(evaluation.dev) if has_dev else None
        return normalised(chain.parts, scored(trials), dev, submission.norm, submission.llr)

    has_dev = bool(has_scores[evaluation.dev].any())
    if not has_dev and None not in chains:
        # What cannot be calibrated can still be ranked.
        chains = [None, *chains]
    for chain in chains:
        cells = {place: cell(trials, chain) for place, trials in evaluation.cells.items()}
        yield SystemScores(name, chain, cells, tuple(notes))


def _require_all_or_none(
    paths: Sequence[Path], joined: JoinedScores, evaluation: Evaluation, failed: Mask
) -> Mask:
    """A cell has all its scores or none, and so have the dev trials. Returns which have one."""
    has_scores, lacking = ~(joined.missing | failed), joined.missing.copy()
    if not has_scores.any():
        raise InputError("--failed says that every trial failed. Score some.")
    scored_cells = [own for own in evaluation.cells.values() if has_scores[own].any()]
    for trials in (*(evaluation.cells.values() if scored_cells else ()), evaluation.dev):
        lacking[trials] &= has_scores[trials].any()
    if faults := unscored(paths, evaluation.listed, lacking, evaluation.place):
        faults[0] += _FAILED_ADVICE
    if faults := joined.faults + faults:
        raise InputError(*faults)
    return np.asarray(has_scores)
