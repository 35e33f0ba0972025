"""VoxCeleb 1 and 2: interviews from video, with published trial lists."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import speakerbench as sb
from speakerbench_datasets.layout import Layout
from speakerbench_datasets.listing import in_order

_CREDIT = (
    "VoxCeleb. Nagrani, Chung and Zisserman, 'VoxCeleb: a large-scale speaker identification "
    "dataset', Interspeech 2017; Chung, Nagrani and Zisserman, 'VoxCeleb2: Deep Speaker "
    "Recognition', Interspeech 2018. On its makers' terms; copyright stays with "
    "the videos' owners."
)
_LAYOUT = Layout(
    "VoxCeleb",
    "wav/id10270/x6uYqmx31kE/00001.wav",
    r"(?P<speaker>id\d{5})/(?P<video>[\w-]+)/\d{5}",
)
_TRIAL_LISTS = ("veri_test2.txt", "veri_test.txt")


@dataclass(frozen=True)
class VoxCeleb:
    """Your copy of VoxCeleb, with each video as a session.

    If `veri_test2.txt`, or else `veri_test.txt`, is in the folder or its `meta` folder, those
    pairs are scored. With `trials=false` the speakers are split as in any other corpus.
    """

    name: ClassVar[str] = "voxceleb"
    path: Path
    trials: bool = True

    @classmethod
    def recognise(cls, path: Path) -> "VoxCeleb | None":
        return cls(path) if _LAYOUT.is_seen_in(path) else None

    def load(self) -> "sb.Corpus":
        utterances = (
            sb.Utterance(path, fields["speaker"], fields["video"], id=fields[0][1:], origin=name)
            for fields, path, name in _LAYOUT.files(self.path)
        )
        lists = (self.path / folder / name for name in _TRIAL_LISTS for folder in ("", "meta"))
        listed = next(filter(Path.is_file, lists), None) if self.trials else None
        trials = sb.read_trial_list(listed) if listed else None
        return sb.Corpus(in_order(utterances), trials, _CREDIT)


@sb.hookimpl
def speakerbench_datasets() -> "list[type[sb.Dataset]]":
    return [VoxCeleb]
