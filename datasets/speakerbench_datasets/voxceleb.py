"""VoxCeleb 1 and 2: interviews from video, with published trial lists."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

import speakerbench as sb
from speakerbench_datasets.beside import nearby
from speakerbench_datasets.layout import CorpusLayout, KnownByLayout

_CREDIT = (
    "VoxCeleb. Nagrani, Chung and Zisserman, 'VoxCeleb: a large-scale speaker identification "
    "dataset', Interspeech 2017; Chung, Nagrani and Zisserman, 'VoxCeleb2: Deep Speaker "
    "Recognition', Interspeech 2018. On its makers' terms; copyright stays with "
    "the videos' owners."
)
_TRIAL_LISTS = ("veri_test2.txt", "veri_test.txt")
_PUBLISHED_LISTS = (
    *_TRIAL_LISTS,
    *(f"list_test_{kind}.txt" for kind in ("all", "all2", "hard", "hard2")),
)
_SPEAKER_LISTS = ("vox1_meta.csv", "vox2_meta.csv", "meta/vox1_meta.csv", "meta/vox2_meta.csv")


@dataclass(frozen=True)
class VoxCeleb(KnownByLayout):
    """Your copy of VoxCeleb, with each video as a session.

    If `veri_test2.txt`, or else `veri_test.txt`, is in the folder or its `meta` folder, those
    pairs are scored. With `trials=false` the speakers are split as in any other corpus.
    """

    name: ClassVar[str] = "voxceleb"
    # The id looks ahead, since the trial lists spell it with its extension.
    layout: ClassVar = CorpusLayout(
        "VoxCeleb",
        "wav/id10270/x6uYqmx31kE/00001.wav",
        r"(?=(?P<id>.+))(?P<speaker>id\d{5})/(?P<session>[\w-]+)/\d{5}",
    )
    path: Path
    trials: bool = True

    def load(self) -> "sb.Corpus":
        tables = nearby(self.path, *_SPEAKER_LISTS)
        speakers = {speaker: known for table in tables for speaker, known in _speakers(table)}
        lists = (self.path / folder / name for name in _TRIAL_LISTS for folder in ("", "meta"))
        trials = next(filter(Path.is_file, lists), None) if self.trials else None
        corpus = self.layout.read(self.path, _CREDIT, speakers, tables, trials)
        names = (f"{folder}{name}" for folder in ("", "meta/") for name in _PUBLISHED_LISTS)
        return replace(corpus, published_lists=tuple(nearby(self.path, *names)))


def _speakers(path: Path) -> Iterator[tuple[str, dict[str, str]]]:
    ids = {"speaker": ("VoxCeleb1 ID", "VoxCeleb2 ID")}
    columns = dict(sb.read_table(path, ids, {"gender": (), "nationality": ()}).columns)
    for row, speaker in enumerate(columns.pop("speaker")):
        yield speaker, {name: cells[row] for name, cells in columns.items() if cells[row]}


@sb.hookimpl
def speakerbench_datasets() -> "list[type[sb.Dataset]]":
    return [VoxCeleb]
