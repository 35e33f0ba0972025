"""The metrics of scores for any trial list."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from speakerbench.commands.score.precision import moved_note, narrowed
from speakerbench.commands.score.speakers import Speakers, read_speakers, speakers_in_names
from speakerbench.commands.score.submission import Submission
from speakerbench.contracts.arrays import Mask
from speakerbench.errors import InputError
from speakerbench.io.names import recording_name, split_side, with_side
from speakerbench.io.score_files import read_scores
from speakerbench.io.trial_lists import TrialFile, read_trial_list
from speakerbench.report.content.conditions import COST_HEADERS
from speakerbench.report.document import Block, Bullets, Listing
from speakerbench.report.tables import ReportTable, write_csv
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

    def blocks(self) -> list[Block]:
        found = self.columns
        trials = f"{found['trials']:,} ({found['targets']:,} target, {found['failed']:,} failed)"
        eer = f"{found['eer']:.3%}"
        if "eer_low" in found:
            eer += f" ({found['eer_low']:.3%} to {found['eer_high']:.3%})"
        rows = [("Trials", trials), (EER.title, eer + ", with leaks" * ("leaks" in found))]
        rows += [
            (h.heading, f"{found[key]:.4f}") for key, h in COST_HEADERS.items() if key in found
        ]
        return [Listing(ReportTable.of(["", ""], rows)), Bullets(self.notes)]

    def write(self, path: Path) -> None:
        said = {"system": self.submission.name, "score_norm": self.submission.norm}
        write_csv(pd.DataFrame([{**said, **self.columns}]), path)


def score_list(
    path: Path, submission: Submission, utt2spk: Path | None = None, allow_leaks: bool = False
) -> ListMetrics:
    """The metrics of a `submission` on the trial list at `path`.

    `utt2spk` names the speakers. A recording that is tried against itself is refused, unless
    `allow_leaks`, and then the column `leaks` counts such trials.
    """
    listed = read_trial_list(path)
    # Half the memory, which counts where the trials are millions.
    probe, model = listed.enrol.astype(np.int32), listed.test.astype(np.int32)
    listed = replace(listed, enrol=probe, test=model)  # type: ignore[arg-type]
    speakers, target, notes = _answers(path, listed, utt2spk)
    leaks = _count_leaks(listed, target, allow_leaks)
    joined = read_scores(submission.scores, listed, submission.failures(listed))
    notes = [f"Read {each}." for each in (listed.reading, *joined.readings)] + notes
    if joined.unlisted:
        notes.append(f"Scores of no trial in the list, which were not used: {joined.unlisted:,}.")
    # Verification treats both sides alike, and this one is sorted.
    names, who = np.array(listed.names), speakers.of_name
    trials = Trials(speakers.names, names, who, names, who, probe, model, target, False)
    exact = joined.scores
    del listed, joined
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
    if leaks:
        columns["leaks"] = leaks
        notes.insert(0, _BIASED.format(f"{leaks:,} trials try a recording against itself (a leak)"))
    counts = {name: measures.columns[name] for name in ("trials", "failed")}
    return ListMetrics(submission, counts | columns | dict(measures.columns), tuple(notes))


def _count_leaks(listed: TrialFile, target: Mask, allowed: bool) -> int:
    """A non-target trial is no leak: its model and its segment merely have the same id."""
    recordings = [
        with_side(recording_name(name), side or 0) for name, side in map(split_side, listed.names)
    ]
    recording = np.unique(recordings, return_inverse=True)[1].astype(np.int32)
    leaks = np.flatnonzero(target & (recording[listed.enrol] == recording[listed.test]))
    if len(leaks) and not allowed:
        first = leaks[listed.lines[leaks].argmin()]
        raise InputError(
            f"leak: {listed.origin}, line {listed.lines[first]} tries "
            f"'{listed.names[listed.enrol[first]]}' against itself ({len(leaks):,} such trials in "
            "all). Remove those lines, or pass --allow-leaks to keep them and mark the result."
        )
    return len(leaks)


def _answers(
    path: Path, listed: TrialFile, utt2spk: Path | None
) -> tuple[Speakers, Mask, list[str]]:
    """Who speaks, which trials are targets, and notes on how those are known."""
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
    return speakers, target, notes
