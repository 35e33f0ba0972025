"""Read where the speech is: RTTM, a CSV table, or TIMIT's phone labels."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from speakerbench.contracts.arrays import Seconds
from speakerbench.contracts.segments import Segments
from speakerbench.errors import InputError
from speakerbench.io.audio import AUDIO_SUFFIXES
from speakerbench.io.pairs import plain_name
from speakerbench.io.tables import parse_number, read_lines, read_table

_Row: TypeAlias = tuple[str, Seconds, Seconds]

_REQUIRED = {
    "path": ("file", "file_name", "file_id", "recording", "recording_id", "uri", "audio", "wav"),
    "start": ("start_time", "begin", "onset"),
}
_OPTIONAL = {"end": ("end_time", "stop", "offset"), "duration": (), "label": ("class", "speech")}
_IS_SPEECH = {
    **dict.fromkeys(("speech", "1", "true", "yes"), True),
    **dict.fromkeys(("non-speech", "nonspeech", "non_speech", "no_speech", "0", "false"), False),
    **dict.fromkeys(("no", "silence", "sil", "noise", "music"), False),
}
_OTHER_RTTM_TYPES = (
    *("SPKR-INFO", "SEGMENT", "NOSCORE", "NO_RT_METADATA", "LEXEME", "NON-LEX", "NON-SPEECH"),
    *("FILLER", "EDIT", "IP", "SU", "CB", "A/P"),
)
_TIMIT_RATE_HZ = 16_000
# A stop's closure and an epenthetic gap are silent too, but lie inside words.
_TIMIT_SILENCES = ("h#", "pau")


@dataclass(frozen=True)
class SpeechLabels:
    """The speech in each recording, by its name as the labels spell it, less any extension."""

    recordings: Mapping[str, Segments]

    def of(self, audio: Path) -> Segments | None:
        """The labels whose name is the longest ending of this path, if there are any."""
        name = self._name_for(audio)
        return None if name is None else self.recordings[name]

    def match(self, audio: Iterable[Path]) -> dict[Path, Segments]:
        """The labels of those files that have any. Refuses a name that fits several files."""
        fitting = defaultdict(list)
        for path in sorted(set(audio)):
            if (name := self._name_for(path)) is not None:
                fitting[name].append(path)
        if faults := [
            f"The labels for '{name}' fit both {paths[0]} and {paths[1]}. Name the recording with "
            "its folder, or rename one file."
            for name, paths in fitting.items()
            if len(paths) > 1
        ]:
            raise InputError(*faults)
        return {paths[0]: self.recordings[name] for name, paths in fitting.items()}

    def unused(self, audio: Iterable[Path]) -> list[str]:
        """The names that fit none of these files: other recordings, slips or stray rows."""
        return sorted(self.recordings.keys() - set(map(self._name_for, audio)))

    def _name_for(self, audio: Path) -> str | None:
        parts = _recording(audio.absolute().as_posix()).split("/")
        endings = ("/".join(parts[first:]) for first in range(len(parts)))
        return next((ending for ending in endings if ending in self.recordings), None)


def read_speech_labels(path: Path) -> SpeechLabels:
    """An RTTM file, a folder of them, or a table of `path`, `start` and `end` in seconds.

    Overlapping turns merge. In a table, a row with no times lists a recording without speech.
    """
    path = Path(path)
    files = sorted(path.rglob("[!.]*.[rR][tT][tT][mM]")) if path.is_dir() else [path]
    bounds = defaultdict(list)
    faults: list[str] = []
    for file in files:
        read = _rttm_rows if file.suffix.lower() == ".rttm" else _table_rows
        for name, start, end in read(file, faults):
            bounds[_recording(name)].append((start, end))
    if faults:
        raise InputError(*faults)
    if not bounds:
        raise InputError(f"{path} holds no speech labels. Give RTTM files or a CSV table.")
    return SpeechLabels({name: Segments(bounds[name]) for name in sorted(bounds)})


def read_phones(path: Path) -> Segments:
    """The speech in a TIMIT `.PHN` file: all but its pauses and the silence at either end."""
    bounds, faults = [], []
    for number, line in read_lines(path):
        fields = line.split()
        start, end = map(parse_number, fields[:2]) if len(fields) == 3 else (math.nan, math.nan)
        if not (0 <= start <= end and start.is_integer() and end.is_integer()):
            faults.append(f"{path}, line {number}: expected first sample, last sample and phone.")
        elif fields[2].lower() not in _TIMIT_SILENCES:
            bounds.append((start / _TIMIT_RATE_HZ, end / _TIMIT_RATE_HZ))
    if faults:
        raise InputError(*faults)
    return Segments(bounds)


def _recording(name: str) -> str:
    name = unicodedata.normalize("NFC", plain_name(name))
    while name.startswith("../"):
        name = name.removeprefix("../")
    return name.rpartition(".")[0] if name.lower().endswith(AUDIO_SUFFIXES) else name


def _rttm_rows(path: Path, faults: list[str]) -> Iterator[_Row]:
    for number, line in read_lines(path):
        kind, *fields = line.split()
        if kind.startswith(";") or kind.upper() in _OTHER_RTTM_TYPES:
            continue
        # More fields than ten mean a name with a space, which shifts the times.
        if kind.upper() == "SPEAKER" and 4 <= len(fields) <= 9:
            start, length = parse_number(fields[2]), parse_number(fields[3])
            if start >= 0 and length >= 0 and math.isfinite(start + length):
                # Rounding lets a turn meet the next one, where a sum would miss it by 1e-16.
                yield fields[0], start, max(start, round(start + length, 9))
                continue
        faults.append(
            f"{path.name}, line {number}: expected 'SPEAKER recording 1 start duration ...' in "
            f"seconds, with no space in a name, and found '{line[:80]}'."
        )


def _table_rows(path: Path, faults: list[str]) -> Iterator[_Row]:
    table = read_table(path, _REQUIRED, _OPTIONAL)
    closing = next((name for name in ("end", "duration") if name in table.columns), None)
    if closing is None:
        raise InputError(f"{path} needs a column named end or duration.")
    times = zip(table.seconds("start", faults), table.seconds(closing, faults), strict=True)
    labels = table.columns.get("label") or ["speech"] * len(table.lines)
    for row, (start, end) in enumerate(times):
        name, is_speech = table.columns["path"][row], _IS_SPEECH.get(labels[row].lower())
        blanks = [column for column in ("path", "start", closing) if not table.columns[column][row]]
        if name.lower() in ("total", "sum") and row == len(table.lines) - 1:
            faults.append(f"{table.origin(row)} is a row of totals, not of speech. Remove it.")
        elif blanks == ["start", closing] and any(map(str.isalnum, name)):
            yield name, 0.0, 0.0
        elif blanks:
            faults.append(f"{table.origin(row)} has no {blanks[0]}. Fill it in.")
        elif is_speech is None:
            faults.append(
                f"{table.origin(row)}: the label is '{labels[row]}'. Write speech or non-speech, "
                "or remove the column if every row is speech."
            )
        elif start is not None and end is not None:
            end = end if closing == "end" else round(start + end, 9)
            if 0 <= start <= end < math.inf:
                yield name, start, end if is_speech else start
            else:
                faults.append(
                    f"{table.origin(row)}: {start:g} to {end:g} s is not a stretch of time."
                )
