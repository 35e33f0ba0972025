"""The metrics of scores for any trial list."""

import csv
import io
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from speakerbench.cache.atomic import write_text
from speakerbench.commands.exchange.precision import moved_note, narrowed
from speakerbench.commands.exchange.speakers import Speakers, read_speakers, speakers_in_names
from speakerbench.commands.exchange.submission import Submission
from speakerbench.contracts.arrays import Float64
from speakerbench.errors import InputError
from speakerbench.io.score_files import read_scores
from speakerbench.io.trial_lists import read_trial_list
from speakerbench.report.escape import csv_text
from speakerbench.results.trials import Trials
from speakerbench.stats.cells import Evaluator
from speakerbench.stats.estimates import interval
from speakerbench.stats.metrics import EER, INDEPENDENT

_NO_SPEAKERS = (
    "There is no interval: trials of one speaker are not independent, and the names do not show "
    "who speaks. Give --speakers a file of 'utterance speaker' lines."
)
_REVERSED = "This is worse than chance. Higher must mean more alike, so negate distances."
_BIASED = "The EER is optimistically biased: {}."


@dataclass(frozen=True)
class ListMetrics:
    submission: Submission
    columns: dict[str, float]
    """By their names in `results.csv`, with `targets`. One that does not apply is absent."""
    notes: tuple[str, ...]

    def write(self, path: Path) -> None:
        text, said = io.StringIO(), self.submission
        numbers = (f"{value:.10g}" for value in self.columns.values())
        rows = ("system", "score_norm", *self.columns), (csv_text(said.name), said.norm, *numbers)
        csv.writer(text, lineterminator="\n").writerows(rows)
        write_text(path, text.getvalue())


def score_list(path: Path, submission: Submission, utt2spk: Path | None = None) -> ListMetrics:
    trials, exact, notes = _read(path, submission, utt2spk)
    scores, moved = narrowed(exact)
    del exact
    measures = Evaluator.of(trials).measure(scores, submission.llr)
    eer = interval(measures.estimates["eer"])
    columns = {"targets": int(np.count_nonzero(trials.target)), "eer": eer.value}
    if len(trials.speakers) > 1:
        columns |= {"eer_low": eer.low, "eer_high": eer.high}
    notes += [moved_note(moved)] if moved else []
    notes += [_REVERSED] if eer.value > 0.5 and not measures.columns["failed"] else []
    if (group := EER.group(submission.norm)) != INDEPENDENT:
        notes.append(_BIASED.format(group))
    counts = {name: measures.columns[name] for name in ("trials", "failed")}
    return ListMetrics(submission, counts | columns | dict(measures.columns), tuple(notes))


def _read(
    path: Path, submission: Submission, utt2spk: Path | None
) -> tuple[Trials, Float64, list[str]]:
    listed = read_trial_list(path)
    # Half the memory, which counts where the trials are millions.
    probe, model = listed.enrol.astype(np.int32), listed.test.astype(np.int32)
    listed = replace(listed, enrol=probe, test=model)  # type: ignore[arg-type]
    target, notes = listed.target, []
    if len(listed.repeated):
        notes.append(f"Lines that repeat a pair, which counts once: {len(listed.repeated):,}.")
    if utt2spk:
        speakers: Speakers | None = read_speakers(utt2spk, listed)
    elif target is None:
        raise InputError(
            f"{path} does not say which trials are targets. Add a column of labels, or give "
            "--speakers a file of 'utterance speaker' lines."
        )
    else:
        speakers = speakers_in_names(listed)
    if speakers:
        same = speakers.of_name[listed.enrol] == speakers.of_name[listed.test]
        target = same if target is None else target
        if contrary := np.count_nonzero(same != target):
            raise InputError(
                f"{path.name}, line {listed.lines[same != target].min()} has a label that the "
                f"speakers {speakers.source} contradict ({contrary:,} in all). Mend one file, or "
                "leave out --speakers."
            )
        notes.append(
            f"The 95% interval is over the {len(speakers.names):,} speakers {speakers.source}."
        )
    else:
        speakers = Speakers.of([""] * len(listed.names), "")
        notes.append(_NO_SPEAKERS)
    assert target is not None
    if target.all() or not target.any():
        raise InputError(f"{path} needs both target and non-target trials.")
    scores = read_scores(submission.scores, listed, submission.failures(listed))
    # Verification treats both sides alike, and this one is sorted.
    names, who = np.array(listed.names), speakers.of_name
    return (
        Trials(speakers.names, names, who, names, who, probe, model, target, False),
        scores,
        notes,
    )
