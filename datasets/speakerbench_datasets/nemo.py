"""NeMo's manifests: one JSON object a line."""

import json
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import speakerbench as sb
from speakerbench_datasets.listing import in_order, working_folder
from speakerbench_datasets.rows import corpus_of, first_line

_KEYS = {
    "path": ("audio_filepath", "audio_file"),
    "speaker": ("speaker", "speaker_id", "label"),
    "start": ("offset",),
    "channel": ("channel", "channel_selector"),
    **{name: (name,) for name in ("duration", "text", "session", "role", "id")},
}
_LETTERS = dict(zip("01234567", "abcdefgh", strict=True))


@dataclass(frozen=True)
class Nemo:
    """A NeMo manifest: `audio_filepath`, the speaker as `label`, and any `offset` and `duration`.

    Other keys are attributes.
    """

    name: ClassVar[str] = "nemo"
    path: Path

    @classmethod
    def recognise(cls, path: Path) -> "Nemo | None":
        line = first_line(path) if path.is_file() else ""
        return cls(path) if line.startswith("{") and '"audio_file' in line else None

    def load(self) -> "sb.Corpus":
        entries = {number: self._entry(number, line) for number, line in sb.read_lines(self.path)}
        keys = dict.fromkeys(key for entry in entries.values() for key in entry)
        cells = {key: [_cell(entry.get(key)) for entry in entries.values()] for key in keys}
        found = {name: [key for key in known if key in keys] for name, known in _KEYS.items()}
        headings = {name: typed[0] for name, typed in found.items() if typed}
        if not {"path", "speaker"} <= headings.keys():
            raise sb.InputError(
                f"{self.path} needs `audio_filepath`, and the speaker as `label`, on each line."
            )
        columns = {name: cells.pop(key) for name, key in headings.items()}
        if headings.get("channel") == "channel_selector":  # NeMo counts from 0.
            columns["channel"] = [_LETTERS.get(cell, cell) for cell in columns["channel"]]
        # NeMo applies a duration even where there is no offset.
        columns.setdefault("start", [""] * len(entries))
        table = sb.Table(
            self.path, list(entries), columns, others=cells, headings=headings, separator=""
        )
        folder = working_folder(self.path.parent, columns["path"])
        corpus = corpus_of(table, folder, [])
        return corpus if "id" in columns else _with_whole_files_named_plainly(corpus)

    def _entry(self, number: int, line: str) -> dict[str, Any]:
        try:
            entry = json.loads(line)
        except (ValueError, RecursionError):
            entry = None
        if not isinstance(entry, dict):
            raise sb.InputError(
                f"{self.path.name}, line {number} is not a JSON object. Write one on each line."
            )
        return entry


def _cell(value: Any) -> str:
    return "" if value is None else str(value).strip()


def _with_whole_files_named_plainly(corpus: "sb.Corpus") -> "sb.Corpus":
    """Every line has a duration, but a trial list names a file that is listed once by its path."""
    uses = Counter(each.path for each in corpus.utterances)
    named = (
        replace(each, id=each.id.rpartition("@")[0])
        if uses[each.path] == 1 and not each.start and each.end
        else each
        for each in corpus.utterances
    )
    return replace(corpus, utterances=in_order(named))


@sb.hookimpl
def speakerbench_datasets() -> "list[type[sb.Dataset]]":
    return [Nemo]
