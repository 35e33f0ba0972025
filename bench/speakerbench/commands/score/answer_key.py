"""A bare trial list with its answers: who speaks, which trials are targets, and which leak."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from speakerbench.commands.score.speakers import Speakers, speakers_in_names, speakers_in_table
from speakerbench.commands.score.submission import Submission
from speakerbench.contracts.arrays import Mask
from speakerbench.errors import InputError
from speakerbench.io.names import recording_name, split_side, with_side
from speakerbench.io.trial_lists import TrialFile, read_trial_list
from speakerbench.io.utterances import UtteranceTable, read_enrolment, read_utt2spk, read_utterances

NO_SPEAKERS = (
    "There is no interval: trials of one speaker are not independent, and the names do not show "
    "who speaks. Give --utterances a table of id and speaker, or --speakers an utt2spk file."
)


@dataclass(frozen=True, eq=False)
class Metadata:
    """What the user says of the ids in the lists."""

    table: UtteranceTable | None
    enrolment: Mapping[str, Sequence[str]]
    """The utterances of each model that is not itself an utterance."""

    @classmethod
    def of(cls, submission: Submission) -> "Metadata":
        table, enrolment = None, dict[str, list[str]]()
        if submission.speakers:
            table = read_utt2spk(submission.speakers)
        elif submission.utterances:
            table = read_utterances(submission.utterances)
            ids = set(table.columns["id"])
            for name, speaker in table.with_role("enrol").items():
                if speaker not in ids:
                    enrolment.setdefault(speaker, []).append(name)
        if submission.enrolment:
            enrolment |= read_enrolment(submission.enrolment)
        return cls(table, enrolment)


@dataclass(frozen=True, eq=False)
class AnswerKey:
    listed: TrialFile
    target: Mask
    speakers: Speakers
    """One with no name, where they are not known."""
    self_trials: int
    notes: tuple[str, ...]

    @property
    def knows_speakers(self) -> bool:
        return len(self.speakers.names) > 1

    @property
    def leak(self) -> str:
        return f"{self.self_trials:,} trials try a recording against itself (a leak)"


def read_answer_key(path: Path, metadata: Metadata, allow_leaks: bool) -> AnswerKey:
    """A recording that is tried against itself is refused, unless `allow_leaks`."""
    listed = read_trial_list(path)
    # Half the memory, which counts where the trials are millions.
    enrol, test = listed.enrol.astype(np.int32), listed.test.astype(np.int32)
    listed = replace(listed, enrol=enrol, test=test)  # type: ignore[arg-type]
    target, notes = listed.target, [f"Read {listed.reading}."]
    if len(listed.repeated):
        notes.append(f"Lines that repeat a pair, which counts once: {len(listed.repeated):,}.")
    speakers = metadata.table and speakers_in_table(metadata.table, listed, metadata.enrolment)
    if not speakers and target is None:
        raise InputError(
            f"{path} does not say which trials are targets. Add a column of labels, or give "
            "--utterances or --speakers."
        )
    if speakers := speakers or speakers_in_names(listed):
        same = speakers.of_name[listed.enrol] == speakers.of_name[listed.test]
        target = same if target is None else target
        if contrary := np.count_nonzero(same != target):
            raise InputError(
                f"{path.name}, line {listed.lines[same != target].min()} has a label that the "
                f"speakers {speakers.source} contradict ({contrary:,} in all). Mend one file."
            )
        notes.append(
            f"The 95% interval is over the {len(speakers.names):,} speakers {speakers.source}."
        )
    assert target is not None
    if target.all() or not target.any():
        raise InputError(f"{path} needs both target and non-target trials.")
    listed = replace(listed, target=target)
    leaks = np.flatnonzero(target & _is_self_trial(listed, metadata.enrolment))
    if len(leaks) and not allow_leaks:
        first = leaks[listed.lines[leaks].argmin()]
        raise InputError(
            f"leak: {listed.origin}, line {listed.lines[first]} tries "
            f"'{listed.names[listed.test[first]]}' against itself ({len(leaks):,} such trials in "
            "all). Remove those lines, or pass --allow-leaks to keep them and mark the result."
        )
    speakers = speakers or Speakers.of([""] * len(listed.names), "")
    return AnswerKey(listed, target, speakers, len(leaks), tuple(notes))


def _is_self_trial(listed: TrialFile, enrolment: Mapping[str, Sequence[str]]) -> Mask:
    """Only a target trial is a leak: otherwise a model and a segment merely have the same id."""
    numbers: dict[str, int] = {}

    def number(spelt: str) -> int:
        name, side = split_side(spelt)
        return numbers.setdefault(with_side(recording_name(name), side or 0), len(numbers))

    recording = np.array(list(map(number, listed.names)), np.int32)
    if not enrolment:
        return np.asarray(recording[listed.enrol] == recording[listed.test])
    enrolled = [
        at << 32 | number(utterance)
        for at, name in enumerate(listed.names)
        for utterance in enrolment.get(name, [name])
    ]
    return np.isin(listed.enrol.astype(np.int64) << 32 | recording[listed.test], enrolled)
