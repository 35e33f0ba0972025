"""The Free Spoken Digit Dataset."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

import speakerbench as sb
from speakerbench_datasets.layout import Layout
from speakerbench_datasets.listing import DIGITS, in_order

_CREDIT = (
    "Free Spoken Digit Dataset, by its contributors: "
    "github.com/Jakobovski/free-spoken-digit-dataset. CC BY-SA 4.0."
)
_LAYOUT = Layout(
    "FSDD", "7_jackson_32.wav", r"(?P<digit>\d)_(?P<speaker>[^\W_]+)_(?P<repetition>\d+)"
)
# Others name their files this way too, and must not be credited as FSDD.
_AS_PUBLISHED = Layout(
    "FSDD", "", r"recordings/\d_(george|jackson|lucas|nicolas|theo|yweweler)_\d+"
)
_ARCHIVES = "https://github.com/Jakobovski/free-spoken-digit-dataset/archive"
DOWNLOADS = {
    "1.0.9": sb.Download(
        "fsdd-1.0.9",
        f"{_ARCHIVES}/v1.0.9.tar.gz",
        "sha256:8bc44cde129d505cbbb6b365c09f80c663f2aa77578afc634e6141a2f87100c0",
        _CREDIT,
        11_975_353,
    ),
    "1.0.10": sb.Download("fsdd-1.0.10", f"{_ARCHIVES}/v1.0.10.tar.gz", None, _CREDIT),
}


@dataclass(frozen=True)
class Fsdd:
    """Spoken digits at 8 kHz, 50 repetitions each. With no `path`, it downloads `version`.

    Version 1.0.10 is the whole set of six speakers, and has no known checksum. 1.0.9 has five.
    """

    name: ClassVar[str] = "fsdd"
    path: Path | None = None
    version: Literal["1.0.9", "1.0.10"] = "1.0.10"

    @classmethod
    def recognise(cls, path: Path) -> "Fsdd | None":
        return cls(path) if _AS_PUBLISHED.is_seen_in(path) else None

    def load(self) -> "sb.Corpus":
        folder = self.path or DOWNLOADS[self.version].fetch()
        utterances = (
            sb.Utterance(
                path,
                fields["speaker"],
                text=DIGITS[int(fields["digit"])],
                id=path.stem,
                origin=name,
            )
            for fields, path, name in _LAYOUT.files(folder)
        )
        return sb.Corpus(in_order(utterances), credit=_CREDIT)


@sb.hookimpl
def speakerbench_datasets() -> "list[type[sb.Dataset]]":
    return [Fsdd]
