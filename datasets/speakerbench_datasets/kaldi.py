"""A Kaldi data folder."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple

import speakerbench as sb
from speakerbench_datasets.listing import composed, in_order, lookalike_speakers, working_folder

_ARCHIVE_OFFSET = re.compile(r":\d+(\[.*\])?$")


class _Line(NamedTuple):
    """What follows the key."""

    value: str
    origin: str


class _Part(NamedTuple):
    utterance: str
    recording: str
    start: float
    end: float | None
    origin: str


@dataclass(frozen=True)
class Kaldi:
    """A Kaldi data folder: `wav.scp` and `utt2spk`, and any `segments`, `text` and `utt2session`.

    A file named `trials` there is the trial list, unless `trials=false`. A command in `wav.scp`
    is refused, and never run.
    """

    name: ClassVar[str] = "kaldi"
    path: Path
    trials: bool = True

    @classmethod
    def recognise(cls, path: Path) -> "Kaldi | None":
        return cls(path) if path.name == "wav.scp" or (path / "wav.scp").is_file() else None

    def load(self) -> "sb.Corpus":
        folder = self.path.parent if self.path.is_file() else self.path
        faults: list[str] = []
        recordings = _keyed(folder / "wav.scp", faults)
        speakers = _keyed(folder / "utt2spk", faults)
        texts, sessions = (
            _keyed(folder / name, faults) if (folder / name).is_file() else {}
            for name in ("text", "utt2session")
        )
        paths = _paths(folder, recordings, faults)
        cut = (folder / "segments").is_file()
        listed = _keyed(folder / "segments", faults) if cut else recordings
        utterances = []
        for part in _segments(listed, faults) if cut else _whole(listed):
            name = part.utterance
            if part.recording not in paths:
                faults.append(f"{part.origin}: wav.scp has no recording '{part.recording}'.")
            elif name not in speakers:
                faults.append(f"{part.origin}: utt2spk gives '{name}' no speaker. Add it there.")
            else:
                utterances.append(
                    sb.Utterance(
                        paths[part.recording],
                        composed(speakers[name].value),
                        sessions[name].value if name in sessions else "",
                        composed(texts[name].value) if name in texts else "",
                        part.start,
                        part.end,
                        id=name,
                        origin=part.origin,
                    )
                )
        for name, line in speakers.items():
            if not line.value:
                faults.append(f"{line.origin}: expected an utterance and its speaker.")
            elif name not in listed:
                faults.append(f"{line.origin}: '{name}' has no audio. Add it, or remove the line.")
        if not (utterances or faults):
            faults.append(f"{folder} lists no utterances.")
        ordered = in_order(utterances, faults)
        has_trials = self.trials and (folder / "trials").is_file()
        trials = sb.read_trial_list(folder / "trials") if has_trials else None
        return sb.Corpus(ordered, trials, caveats=lookalike_speakers(ordered))


def _keyed(path: Path, faults: list[str]) -> dict[str, _Line]:
    lines: dict[str, _Line] = {}
    file = path.name
    for number, line in sb.read_lines(path):
        key, *rest = line.split(maxsplit=1)
        origin = f"{file}, line {number}"
        if key in lines:
            faults.append(f"{origin}: '{key}' is also listed at {lines[key].origin}. Keep one.")
        else:
            lines[key] = _Line("".join(rest), origin)
    return lines


def _paths(folder: Path, recordings: Mapping[str, _Line], faults: list[str]) -> dict[str, Path]:
    for value, origin in recordings.values():
        if value.endswith("|") or value.startswith("|"):
            faults.append(
                f"{origin} is a shell command, and none is ever run: '{value[:80]}'. Put the audio "
                "file's path there instead; FLAC, SPHERE and M4A need no conversion."
            )
        elif value in ("", "-") or _ARCHIVE_OFFSET.search(value):
            faults.append(f"{origin}: expected a name and the path of an audio file.")
    typed = {key: line.value.strip("\"'").replace("\\", "/") for key, line in recordings.items()}
    base = working_folder(folder, typed.values())
    return {key: base / path for key, path in typed.items()}


def _whole(recordings: Mapping[str, _Line]) -> Iterator[_Part]:
    return (_Part(name, name, 0.0, None, line.origin) for name, line in recordings.items())


def _segments(lines: Mapping[str, _Line], faults: list[str]) -> Iterator[_Part]:
    for name, (value, origin) in lines.items():
        fields = value.split()
        start, end = map(sb.parse_number, fields[1:]) if len(fields) == 3 else (math.nan, math.nan)
        if 0 <= start < math.inf and (start < end < math.inf or end == -1):
            yield _Part(name, fields[0], start, None if end == -1 else end, origin)
        else:
            faults.append(
                f"{origin}: expected an utterance, its recording, its start and a later end in "
                f"seconds (or -1 for the recording's end), and found '{name} {value[:80]}'."
            )


@sb.hookimpl
def speakerbench_datasets() -> "list[type[sb.Dataset]]":
    return [Kaldi]
