"""The Free Spoken Digit Dataset."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

import speakerbench as sb
from speakerbench_datasets.layout import CorpusLayout, KnownByLayout

_CREDIT = (
    "Free Spoken Digit Dataset, by its contributors: "
    "github.com/Jakobovski/free-spoken-digit-dataset. CC BY-SA 4.0."
)
_LAYOUT = CorpusLayout("FSDD", "7_jackson_32.wav", r"(?P<digit>\d)_(?P<speaker>[^\W_]+)_\d+")
_ARCHIVES = "https://github.com/Jakobovski/free-spoken-digit-dataset/archive"
DOWNLOADS = {
    "1.0.9": sb.Download(
        "fsdd-1.0.9",
        f"{_ARCHIVES}/v1.0.9.tar.gz",
        "sha256:8bc44cde129d505cbbb6b365c09f80c663f2aa77578afc634e6141a2f87100c0",
        _CREDIT,
        11_975_353,
    ),
    "1.0.10": sb.Download(
        "fsdd-1.0.10",
        f"{_ARCHIVES}/v1.0.10.tar.gz",
        "sha256:feb479fad3a37883c3d21ed7f982281c2dd1c18d5aefd7e8a5d50f58023392aa",
        _CREDIT,
        15_602_882,
    ),
}


@dataclass(frozen=True)
class Fsdd(KnownByLayout):
    """Spoken digits at 8 kHz, 50 repetitions each. With no `path`, it downloads `version`.

    Version 1.0.10 is the whole set of six speakers. 1.0.9 has five.
    """

    name: ClassVar[str] = "fsdd"
    # Others name their files this way too, and must not be credited as FSDD.
    layout: ClassVar = CorpusLayout(
        "FSDD", "", r"recordings/\d_(george|jackson|lucas|nicolas|theo|yweweler)_\d+"
    )
    path: Path | None = None
    version: Literal["1.0.9", "1.0.10"] = "1.0.10"

    def load(self) -> "sb.Corpus":
        return _LAYOUT.read(self.path or DOWNLOADS[self.version].fetch(), _CREDIT)


@sb.hookimpl
def speakerbench_datasets() -> "list[type[sb.Dataset]]":
    return [Fsdd]
