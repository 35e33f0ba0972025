"""Mozilla's Common Voice: sentences read by volunteers, in many languages."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

import speakerbench as sb
from speakerbench_datasets.beside import unused_lists
from speakerbench_datasets.listing import MANIFEST_NAME
from speakerbench_datasets.rows import OPTIONAL, corpus_of, headings_of

_CREDIT = (
    "Common Voice. Ardila et al., 'Common Voice: A Massively-Multilingual Speech Corpus', "
    "LREC 2020. CC0, on Mozilla's terms, which forbid trying to find out who a speaker is."
)
_CAVEAT = (
    "Common Voice's client_id is an account or a browser: several people may share one, and one "
    "person may have several."
)
_ATTRIBUTES = {"age": (), "gender": (), "accent": ("accents",), "variant": (), "locale": ()}
_WHOLE_LIST = "validated.tsv"


@dataclass(frozen=True)
class CommonVoice:
    """One language of Common Voice: its folder, or one of the `.tsv` lists beside `clips`.

    A folder stands for its `validated.tsv`. The speaker is `client_id`.
    """

    name: ClassVar[str] = "commonvoice"
    path: Path

    @classmethod
    def recognise(cls, path: Path) -> "CommonVoice | None":
        if (path / MANIFEST_NAME).exists() or (path / "wav.scp").exists():
            return None
        file = cls(path)._list
        found = headings_of(file)
        is_ours = {"client_id", "path"} <= found and "speaker" not in found
        return (
            cls(path)
            if is_ours and ("sentence" in found or file.with_name("clips").is_dir())
            else None
        )

    @property
    def _list(self) -> Path:
        return (self.path / _WHOLE_LIST if self.path.is_dir() else self.path).absolute()

    def load(self) -> "sb.Corpus":
        file = self._list
        required = {"speaker": ("client_id",), "path": ()}
        optional = {**OPTIONAL, "text": ("sentence",), **_ATTRIBUTES}
        table = sb.read_table(file, required, optional)
        attributes = {name: table.columns[name] for name in _ATTRIBUTES if name in table.columns}
        headings = {name: typed for name, typed in table.headings.items() if name not in attributes}
        in_clips = not (file.parent / table.cells("path")[0]).is_file()
        folder = file.parent / "clips" if in_clips else file.parent
        corpus = corpus_of(replace(table, others=attributes, headings=headings), folder, [])
        unread = [f"{file.name}'s columns {', '.join(table.others)}"] if table.others else []
        if self.path.is_dir():
            unread += unused_lists(self.path, corpus.utterances, [file])
        passed_over = (*corpus.passed_over, *unread)
        return replace(corpus, credit=_CREDIT, caveats=(_CAVEAT,), passed_over=passed_over)


@sb.hookimpl
def speakerbench_datasets() -> "list[type[sb.Dataset]]":
    return [CommonVoice]
