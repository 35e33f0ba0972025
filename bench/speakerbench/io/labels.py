"""Find the label files of some recordings, and gather what they say of each."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from speakerbench.contracts.segments import Segments
from speakerbench.errors import InputError, some_of
from speakerbench.io import label_formats
from speakerbench.io.label_formats import LabelFile, Span, SpanKind
from speakerbench.io.label_formats import read_phones as read_phones
from speakerbench.io.names import channel_of, recording_name
from speakerbench.io.tables import opened

Channels: TypeAlias = Mapping[int | None, Sequence[Span]]
"""One recording's spans by their channel, counted from 0. None holds for every channel."""

_TABLE_NAMES = ("labels.csv", "segments.csv")
# Whole numbers with spaces between them are TIMIT's samples, not seconds.
_STARTS_WITH_TIMES = re.compile(rb"(\xef\xbb\xbf)?\s*(\d+[.,]\d+[ \t]+|\d+\t)\d[\d.,]*(\s|$)")


@dataclass(frozen=True)
class SpeechLabels:
    """What some label files say of each recording."""

    recordings: Mapping[str, Channels]
    """By name as the labels spell it, without any extension."""
    reading: str
    """The files, with the columns, tiers and classes that were used, for telling the user."""

    def match(self, audio: Iterable[Path]) -> dict[Path, Channels]:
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
        for name, (path,) in fitting.items():
            for other in _endings(path):
                if other != name and other in self.recordings and other not in fitting:
                    raise InputError(
                        f"{path} is labelled both as '{name}' and as '{other}'. Keep one name."
                    )
        return {paths[0]: self.recordings[name] for name, paths in fitting.items()}

    def unused(self, audio: Iterable[Path]) -> list[str]:
        """The names that fit none of these files: other recordings, slips or stray rows."""
        return sorted(self.recordings.keys() - set(map(self._name_for, audio)))

    def _name_for(self, audio: Path) -> str | None:
        return next((ending for ending in _endings(audio) if ending in self.recordings), None)


def segments_of(spans: Iterable[Span], kind: SpanKind = "speech") -> Segments:
    """The union of the `spans` of one `kind`."""
    return Segments([(span.start, span.end) for span in spans if span.kind == kind])


def files_under(folder: Path, *suffixes: str) -> list[Path]:
    """The files at any depth with one of these lower-case `suffixes`, but for hidden ones."""
    files = (file for file in folder.rglob("[!.]*") if file.suffix.lower() in suffixes)
    shown = (file for file in files if "/." not in f"/{file.relative_to(folder).as_posix()}")
    return sorted(file for file in shown if file.is_file())


def find_label_files(folder: Path) -> list[list[Path]]:
    """The label files in `folder`, as one list for each form that it has, the preferred first."""
    files = files_under(folder, ".rttm", ".textgrid", ".txt", ".lab")
    rttm, grids = ([f for f in files if f.suffix.lower() == s] for s in (".rttm", ".textgrid"))
    tables = ([folder / name] for name in _TABLE_NAMES if (folder / name).is_file())
    tracks = [file for file in files if _is_label_track(file)]
    return [form for form in (rttm, *tables, grids, tracks) if form]


def read_speech_labels(files: Sequence[Path], audio: Iterable[Path] = ()) -> SpeechLabels:
    """Read label `files` of any form, or UEM files.

    A file that labels one recording is named after it: the one among `audio` whose path ends most
    like its own. Two files that say different things of one recording are refused.
    """
    known = {ending for path in audio for ending in _endings(path)}
    read = {file: _read(file, known) for file in files}
    faults = [fault for each in read.values() for fault in each.faults]
    recordings: dict[str, list[Span]] = {}
    sources: dict[tuple[str, str], tuple[Path, set[Span]]] = {}
    for file, each in read.items():
        said = defaultdict(set)
        for span in each.spans:
            name = recording_name(span.recording)
            said[name, span.channel].add(span._replace(recording=name))
        for (name, channel), spans in said.items():
            earlier, held = sources.setdefault((name, channel), (file, spans))
            if earlier == file:
                recordings.setdefault(name, []).extend(sorted(spans))
            elif held != spans:
                flag = "--uem" if file.suffix.lower() == ".uem" else "--labels"
                faults.append(
                    f"{earlier} and {file} both label '{name}', and differ. Give {flag} the right "
                    "file or its folder. If each holds a part, join them into one file."
                )
    if faults:
        raise InputError(*faults)
    if not recordings:
        raise InputError(f"{some_of([str(file) for file in files], 3)} holds no speech labels.")
    return SpeechLabels(_by_channel(recordings), _reading(read))


def _read(file: Path, known: set[str]) -> LabelFile:
    suffix, endings = file.suffix.lower(), _endings(file.with_suffix(""))
    recording = next((ending for ending in endings if ending in known), endings[-1])
    if suffix == ".rttm":
        return label_formats.read_rttm(file)
    if suffix == ".uem":
        return label_formats.read_uem(file)
    if suffix == ".textgrid":
        return label_formats.read_textgrid(file, recording)
    if _is_label_track(file):
        return label_formats.read_audacity(file, recording)
    return label_formats.read_label_table(file)


def _is_label_track(file: Path) -> bool:
    if file.suffix.lower() not in (".txt", ".lab"):
        return False
    with opened(file) as lines:
        return bool(_STARTS_WITH_TIMES.match(lines.read(256)))


def _by_channel(recordings: Mapping[str, Sequence[Span]]) -> dict[str, Channels]:
    # NIST counts from 1, and some tools write 0 in every row. Only 0 beside 1 is counting from 0.
    counts_from = 0 if any({"0", "1"} <= {s.channel for s in r} for r in recordings.values()) else 1
    found: dict[str, dict[int | None, list[Span]]] = {name: {} for name in sorted(recordings)}
    for name, spans in recordings.items():
        for span in spans:
            found[name].setdefault(channel_of(span.channel, counts_from), []).append(span)
    return dict(found)


def _reading(read: Mapping[Path, LabelFile]) -> str:
    files = read.values()
    details = {
        "": [name for each in files for name in each.used],
        "taken as non-speech: ": sorted(label for each in files for label in each.non_speech),
        "not used: ": [name for each in files for name in each.unused],
    }
    said = [lead + some_of(list(dict.fromkeys(names))) for lead, names in details.items() if names]
    return some_of([file.name for file in read], 3) + (f" ({'; '.join(said)})" if said else "")


def _endings(audio: Path) -> list[str]:
    """The names that may stand for this file, the longest first."""
    parts = recording_name(audio.absolute().as_posix()).split("/")
    return ["/".join(parts[first:]) for first in range(len(parts))]
