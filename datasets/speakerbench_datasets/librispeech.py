"""LibriSpeech: read English from audio books."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import speakerbench as sb
from speakerbench_datasets.beside import nearby
from speakerbench_datasets.layout import CorpusLayout, KnownByLayout

_CREDIT = (
    "LibriSpeech. Panayotov, Chen, Povey and Khudanpur, 'Librispeech: an ASR corpus based on "
    "public domain audio books', ICASSP 2015. CC BY 4.0."
)


def _archive(resource: int, subset: str, size_bytes: int, checksum: str) -> sb.Download:
    url = f"https://www.openslr.org/resources/{resource}/{subset}.tar.gz"
    return sb.Download(f"librispeech-{subset}", url, checksum, _CREDIT, size_bytes)


DOWNLOADS = {
    "test-clean": _archive(
        12,
        "test-clean",
        346_663_984,
        "sha256:39fde525e59672dc6d1551919b1478f724438a95aa55f874b576be21967e6c23",
    ),
    "dev-clean": _archive(
        12,
        "dev-clean",
        337_926_286,
        "sha256:76f87d090650617fca0cac8f88b9416e0ebf80350acb97b343a85fa903728ab3",
    ),
    "train-clean-100": _archive(
        12,
        "train-clean-100",
        6_387_309_499,
        "sha256:d4ddd1d5a6ab303066f14971d768ee43278a5f2a0aa43dc716b0e64ecbbbf6e2",
    ),
    "dev-clean-2": _archive(31, "dev-clean-2", 126_046_265, "md5:6d7ab67ac6a1d2c993d050e16d61080d"),
    "train-clean-5": _archive(
        31, "train-clean-5", 332_954_390, "md5:5df7d4e78065366204ca6845bb08f490"
    ),
}


@dataclass(frozen=True)
class LibriSpeech(KnownByLayout):
    """LibriSpeech, with each chapter as a session. With no `path`, it downloads test-clean.

    `subset` picks another download (dev-clean, train-clean-100, or the smaller dev-clean-2 and
    train-clean-5), or that subset's folder under `path`.
    """

    name: ClassVar[str] = "librispeech"
    layout: ClassVar = CorpusLayout(
        "LibriSpeech",
        "19/198/19-198-0001.flac",
        r"(?P<speaker>\d+)/(?P<session>\d+)/(?P<id>(?P=speaker)-(?P=session)-\d{4})",
    )
    path: Path | None = None
    subset: str | None = None

    def __post_init__(self) -> None:
        if self.path is None and self.subset not in (None, *DOWNLOADS):
            raise ValueError(
                f"subset '{self.subset}' needs a path. These download: {', '.join(DOWNLOADS)}"
            )

    def load(self) -> "sb.Corpus":
        folder = self._folder()
        lists = nearby(folder, "SPEAKERS.TXT", "LibriSpeech/SPEAKERS.TXT")[:1]
        # The columns are id, sex, subset, minutes and name. Comments start with a semicolon.
        rows = (re.match(r"(\d+) *\| *([FM])", line) for p in lists for _, line in sb.read_lines(p))
        speakers = {row[1]: {"gender": row[2].lower()} for row in rows if row}
        return self.layout.read(folder, _CREDIT, speakers, lists)

    def _folder(self) -> Path:
        if self.path is None:
            return DOWNLOADS[self.subset or "test-clean"].fetch()
        if self.subset in (None, self.path.name):
            return self.path
        for parent in (self.path, self.path / "LibriSpeech"):
            if (folder := parent / str(self.subset)).is_dir():
                return folder
        raise sb.InputError(f"{self.path} has no folder '{self.subset}'. Check `subset`.")


@sb.hookimpl
def speakerbench_datasets() -> "list[type[sb.Dataset]]":
    return [LibriSpeech]
