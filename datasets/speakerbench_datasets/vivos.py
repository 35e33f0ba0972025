"""VIVOS: read Vietnamese from 65 speakers."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

import speakerbench as sb
from speakerbench_datasets.beside import nearby
from speakerbench_datasets.layout import CorpusLayout, KnownByLayout
from speakerbench_datasets.listing import attributes_in

_CREDIT = (
    "VIVOS. Luong and Vu, 'A non-expert Kaldi recipe for Vietnamese speech recognition system', "
    "2016. CC BY-NC-SA 4.0."
)
DOWNLOAD = sb.Download(
    "vivos",
    "https://zenodo.org/record/7068130/files/vivos.tar.gz",
    "sha256:147477f7a7702cbafc2ee3808d1c142989d0dbc8d9fce8e07d5f329d5119e4ca",
    _CREDIT,
    1_474_408_300,
)


@dataclass(frozen=True)
class Vivos(KnownByLayout):
    """Read Vietnamese, for non-commercial use. With no `path`, it downloads the corpus.

    Its train and test folders hold different speakers, so all are pooled and split afresh.
    """

    name: ClassVar[str] = "vivos"
    layout: ClassVar = CorpusLayout(
        "VIVOS", "waves/VIVOSSPK01/VIVOSSPK01_R001.wav", r"(?P<speaker>VIVOS(?:SPK|DEV)\d+)_\w+"
    )
    path: Path | None = None

    def load(self) -> "sb.Corpus":
        folder = self.path or DOWNLOAD.fetch()
        parts = ("", "train/", "test/", "vivos/train/", "vivos/test/")
        lists = nearby(folder, *(f"{part}genders.txt" for part in parts))
        speakers = attributes_in(("gender", path) for path in lists)

        def in_upper_case(each: "sb.Utterance", _: object) -> "sb.Utterance":
            speaker = each.speaker.upper()
            return replace(each, speaker=speaker, attributes=speakers.get(speaker, {}))

        return self.layout.read(folder, _CREDIT, used=lists, amend=in_upper_case)


@sb.hookimpl
def speakerbench_datasets() -> "list[type[sb.Dataset]]":
    return [Vivos]
