"""Read what is known of utterances that have no audio: speakers, roles, attributes and models."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from speakerbench.contracts.arrays import Float64
from speakerbench.errors import InputError, some_of
from speakerbench.io.names import plain_name, positions_among
from speakerbench.io.tables import parse_number, read_lines, read_table

HEADINGS = {
    "id": ("utterance_id", "utt_id", "utterance", "utt", "segment_id", "path", "file"),
    "speaker": ("speaker_id", "speaker_name", "spk", "spk_id", "client_id", "subject_id"),
}
_OPTIONAL = {"role": ("split",), "session": ("session_id",), "duration": ()}
# Not `train`: it means enrolment to some people, and background speakers to others.
_ROLES = {
    **dict.fromkeys(("enrol", "enroll", "enrolment", "enrollment"), "enrol"),
    **dict.fromkeys(("", "test", "testing", "probe", "eval", "evaluation"), "test"),
    **dict.fromkeys(("background", "cohort", "ubm"), "background"),
    **dict.fromkeys(("dev", "development", "val", "valid", "validation"), "dev"),
}


@dataclass(frozen=True, eq=False)
class UtteranceTable:
    origin: str
    columns: Mapping[str, Sequence[str]]
    """Text, with a value for each utterance. It has `id`, `speaker` and `role`."""

    def with_role(self, role: str) -> dict[str, str]:
        """The speaker of each utterance that has this role."""
        rows = zip(*(self.columns[name] for name in ("id", "speaker", "role")), strict=True)
        return dict(sorted((name, speaker) for name, speaker, own in rows if own == role))

    def rows_of(self, names: Sequence[str]) -> list[list[dict[str, str]]]:
        """For each name, its row in a list, which is empty if it has none."""
        return [
            [{column: cells[at] for column, cells in self.columns.items()}] if at >= 0 else []
            for at in positions_among(self.columns["id"], names).tolist()
        ]

    def numbers(self, names: Sequence[str]) -> dict[str, Float64]:
        """Each column that holds numbers, with a value for each name. NaN where there is none."""
        rows = positions_among(self.columns["id"], names)
        return {
            column: np.array([*map(parse_number, cells), np.nan])[rows]
            for column, cells in self.columns.items()
            if column not in HEADINGS and np.isfinite(parse_number(next(filter(None, cells), "")))
        }


def read_utterances(path: Path) -> UtteranceTable:
    """A table with the columns `id` and `speaker`, and perhaps `role` and any others."""
    table = read_table(path, HEADINGS, _OPTIONAL)
    cells = table.cells("role")
    if unknown := sorted(cell for cell in set(cells) if cell.lower() not in _ROLES):
        raise InputError(
            f"{table.origin(cells.index(unknown[0]))}: the role '{unknown[0]}' is not known. "
            "Write test, enrol, dev, or background for speakers that a back end may learn from."
        )
    roles = [_ROLES[cell.lower()] for cell in cells]
    return _checked(path, table.lines, {**table.others, **table.columns, "role": roles})


def read_utt2spk(path: Path) -> UtteranceTable:
    """Lines of `utterance speaker`."""
    lines, ids, speakers = [], [], []
    for line, text in read_lines(path):
        name, *speaker = text.rsplit("\t" if "\t" in text else None, 1)
        lines.append(line)
        ids.append(name.strip())
        speakers.append("".join(speaker).strip())
    return _checked(path, lines, {"id": ids, "speaker": speakers, "role": ["test"] * len(ids)})


def read_enrolment(path: Path) -> dict[str, list[str]]:
    """Each model's utterances, from lines of `model utterance...`. A model may have many lines."""
    models: dict[str, set[str]] = {}
    for line, text in read_lines(path):
        separator = r"\s*[\t,;]\s*" if "\t" in text else r"[\s,;]+"
        model, *utterances = (plain_name(x.strip('"')) for x in re.split(separator, text) if x)
        if not utterances:
            raise InputError(f"{path.name}, line {line} should read 'model utterance...'.")
        models.setdefault(model, set()).update(utterances)
    return {model: sorted(utterances) for model, utterances in models.items()}


def _checked(
    path: Path, lines: Sequence[int], columns: Mapping[str, Sequence[str]]
) -> UtteranceTable:
    columns = {**columns, "id": list(map(plain_name, columns["id"]))}
    if faults := list(_faults(path, lines, columns)):
        raise InputError(*faults)
    return UtteranceTable(path.name, columns)


def _faults(
    path: Path, lines: Sequence[int], columns: Mapping[str, Sequence[str]]
) -> Iterator[str]:
    first: dict[str, int] = {}
    for row, (name, speaker) in enumerate(zip(columns["id"], columns["speaker"], strict=True)):
        if not (name and speaker):
            yield f"{path.name}, line {lines[row]} should give an utterance and its speaker."
        elif (earlier := first.setdefault(name, row)) != row and (
            differing := [key for key, cells in columns.items() if cells[row] != cells[earlier]]
        ):
            yield (
                f"{path.name}, line {lines[row]} gives '{name}' a second {some_of(differing)}, "
                f"after line {lines[earlier]}. Keep one."
            )
