"""A corpus listed in a table."""

import difflib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

import speakerbench as sb
from speakerbench_datasets.beside import unused_lists
from speakerbench_datasets.commonvoice import CommonVoice
from speakerbench_datasets.listing import MANIFEST_NAME, METADATA_NAME
from speakerbench_datasets.nemo import Nemo
from speakerbench_datasets.rows import OPTIONAL, REQUIRED, corpus_of
from speakerbench_datasets.speechbrain import SpeechBrain

# A spreadsheet is taken too, so that the message can say how to save it.
_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xls", ".ods")


@dataclass(frozen=True)
class Manifest:
    """A CSV file with the columns `path` and `speaker`.

    Optional columns are `session`, `text`, `start` and `end` in seconds, `channel` (A or B), `role`
    (enrol, test, background or dev) and `id`. Any others are attributes. Paths are relative to
    the file. A folder stands for its `manifest.csv`.
    """

    name: ClassVar[str] = "manifest"
    path: Path

    @classmethod
    def recognise(cls, path: Path) -> "Manifest | None":
        if (path / MANIFEST_NAME).is_file():
            return cls(path / MANIFEST_NAME)
        if not (path.is_file() and path.suffix.lower() in _SUFFIXES):
            return None
        is_taken = any(reader.recognise(path) for reader in (CommonVoice, Nemo, SpeechBrain))
        return None if is_taken else cls(path)

    def load(self) -> "sb.Corpus":
        file = (self.path / MANIFEST_NAME if self.path.is_dir() else self.path).absolute()
        table = sb.read_table(file, REQUIRED, OPTIONAL)
        corpus = corpus_of(table, file.parent, _misspelt_headings(table))
        # Any other list was chosen by name, and so were its neighbours left out.
        if file.name not in (MANIFEST_NAME, METADATA_NAME):
            return corpus
        unused = unused_lists(file.parent, corpus.utterances, [file])
        return replace(corpus, passed_over=corpus.passed_over + unused)


def _misspelt_headings(table: "sb.Table") -> list[str]:
    """Other columns are attributes, which would hide a slip in one that decides the trials."""
    faults, others = [], table.other_headings
    for column in ("session", "role", "start", "end"):
        near = difflib.get_close_matches(column, others, 1, cutoff=0.75)
        if column in ("session", "start"):  # The shorter two are in many words, such as gender.
            near += [heading for heading in others if column in heading]
        if near and column not in table.columns:
            unit = " and give seconds" if column in ("start", "end") else ""
            faults.append(
                f"{table.path.name} has a column '{near[0]}' and none named '{column}'. Name it "
                f"'{column}'{unit}, or something less alike to keep it as an attribute."
            )
    is_open_ended = table.columns.keys() & {"start", "end", "duration"} == {"start"}
    if is_open_ended and others and not faults:
        faults.append(
            f"{table.path.name} says where utterances start, and not where they end. If one of "
            f"{', '.join(others)} says so, name it 'end' or 'duration'. If not, add a blank 'end'."
        )
    return faults


@sb.hookimpl
def speakerbench_datasets() -> "list[type[sb.Dataset]]":
    return [Manifest]
