"""A corpus listed in a table."""

import difflib
import posixpath
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import speakerbench as sb
from speakerbench_datasets.listing import (
    MANIFEST_NAME,
    ROLES,
    composed,
    in_order,
    lookalike_speakers,
)

_REQUIRED = {
    "path": ("file", "file_name", "file_path", "audio", "audio_path", "audio_filepath", "wav"),
    "speaker": ("speaker_id", "speaker_name", "spk", "spk_id"),
}
_OPTIONAL = {
    "id": ("utterance_id", "utt_id"),
    "session": ("session_id",),
    "text": ("transcript",),
    "role": ("split",),
    "start": ("start_time", "begin", "onset", "offset"),
    "end": ("end_time", "stop"),
    "duration": (),
}
# A spreadsheet is taken too, so that the message can say how to save it.
_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xls", ".ods")


@dataclass(frozen=True)
class Manifest:
    """A CSV file with the columns `path` and `speaker`.

    Optional columns are `session`, `text`, `start` and `end` in seconds, `role` (enrol, test or
    background) and `id`. Paths are relative to the file. A folder stands for its `manifest.csv`.
    """

    name: ClassVar[str] = "manifest"
    path: Path

    @classmethod
    def recognise(cls, path: Path) -> "Manifest | None":
        if (path / MANIFEST_NAME).is_file():
            return cls(path / MANIFEST_NAME)
        return cls(path) if path.is_file() and path.suffix.lower() in _SUFFIXES else None

    def load(self) -> "sb.Corpus":
        file = (self.path / MANIFEST_NAME if self.path.is_dir() else self.path).absolute()
        table = sb.read_table(file, _REQUIRED, _OPTIONAL)
        faults = _misspelt_headings(table)
        parts, roles = _parts(table, faults), _roles(table, faults)
        folder, prefix = file.parent, file.parent.as_posix() + "/"
        cells = map(table.cells, ("path", "speaker", "session", "text", "id"))
        utterances = []
        for row, (path, speaker, session, text, name) in enumerate(zip(*cells, strict=True)):
            origin = table.origin(row)
            if not (path and speaker):
                faults.append(f"{origin} has no {'speaker' if path else 'path'}. Fill it in.")
                continue
            path = path.replace("\\", "/")
            start, end = parts[row]
            if not name:
                name = posixpath.normpath(path).removeprefix(prefix)
                if start or end is not None:
                    name += f"@{start:.10g}-{'' if end is None else format(end, '.10g')}"
            utterances.append(
                sb.Utterance(
                    Path(path).expanduser() if path.startswith("~/") else folder / path,
                    *(composed(speaker), composed(session), composed(text)),
                    start=start,
                    end=end,
                    role=roles[row],
                    id=composed(name),
                    origin=origin,
                )
            )
        return sb.Corpus(in_order(utterances, faults), caveats=lookalike_speakers(utterances))


def _misspelt_headings(table: "sb.Table") -> list[str]:
    """Other columns are passed over, which would hide a slip in one that decides the trials."""
    faults, others = [], table.other_headings
    for column in ("session", "role", "start", "end"):
        near = difflib.get_close_matches(column, others, 1, cutoff=0.75)
        if column in ("session", "start"):  # The shorter two are in many words, such as gender.
            near += [heading for heading in others if column in heading]
        if near and column not in table.columns:
            unit = " and give seconds" if column in ("start", "end") else ""
            faults.append(
                f"{table.path.name} has a column '{near[0]}' and none named '{column}'. Name it "
                f"'{column}'{unit}, or something less alike to have it passed over."
            )
    is_open_ended = table.columns.keys() & {"start", "end", "duration"} == {"start"}
    if is_open_ended and others and not faults:
        faults.append(
            f"{table.path.name} says where utterances start, and not where they end. If one of "
            f"{', '.join(others)} says so, name it 'end' or 'duration'. If not, add a blank 'end'."
        )
    return faults


def _parts(table: "sb.Table", faults: list[str]) -> list[tuple[float, float | None]]:
    starts = [start or 0.0 for start in table.seconds("start", faults)]
    ends = [None if end == -1 else end for end in table.seconds("end", faults)]
    # Without `start`, a duration only describes the file.
    if "start" in table.columns and "end" not in table.columns:
        lengths = zip(starts, table.seconds("duration", faults), strict=True)
        ends = [None if length is None else start + length for start, length in lengths]
    parts = list(zip(starts, ends, strict=True))
    for row, (start, end) in enumerate(parts):
        if start < 0:
            faults.append(f"{table.origin(row)}: start {start:g} is negative. Count from 0.")
        elif end is not None and end <= start:
            faults.append(f"{table.origin(row)}: end {end:g} must be after start {start:g}.")
    return parts


def _roles(table: "sb.Table", faults: list[str]) -> "list[sb.Role | None]":
    cells = table.cells("role")
    roles = [ROLES.get(cell.lower()) for cell in cells]
    if any(cells):
        faults += [
            f"{table.origin(row)}: the role is '{cell}'. Give every row one of enrol, test and "
            "background, or remove the column to have the corpus split for you."
            for row, cell in enumerate(cells)
            if roles[row] is None
        ]
    return roles


@sb.hookimpl
def speakerbench_datasets() -> "list[type[sb.Dataset]]":
    return [Manifest]
