"""AudioMNIST: spoken digits from 60 speakers."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import speakerbench as sb
from speakerbench_datasets.beside import nearby
from speakerbench_datasets.layout import CorpusLayout, KnownByLayout

_CREDIT = (
    "AudioMNIST. Becker et al., 'Interpreting and Explaining Deep Neural Networks for "
    "Classification of Audio Signals', arXiv:1807.03418. MIT licence."
)
_SPEAKERS = "audioMNIST_meta.txt"
DOWNLOAD = sb.Download(
    "audiomnist", "https://github.com/soerenab/AudioMNIST/archive/master.tar.gz", None, _CREDIT
)


@dataclass(frozen=True)
class AudioMnist(KnownByLayout):
    """Spoken digits at 48 kHz from 60 speakers. With no `path`, it downloads them.

    The makers publish no fixed archive, so the download has no checksum.
    """

    name: ClassVar[str] = "audiomnist"
    layout: ClassVar = CorpusLayout(
        "AudioMNIST", "data/01/7_01_32.wav", r"(?P<speaker>\d\d)/(?P<digit>\d)_(?P=speaker)_\d+"
    )
    path: Path | None = None

    def load(self) -> "sb.Corpus":
        folder = self.path or DOWNLOAD.fetch()
        lists = nearby(
            folder, _SPEAKERS, f"data/{_SPEAKERS}", f"AudioMNIST-master/data/{_SPEAKERS}"
        )[:1]
        return self.layout.read(folder, _CREDIT, _speakers(lists[0]) if lists else {}, lists)


def _speakers(path: Path) -> dict[str, dict[str, str]]:
    try:
        return {
            speaker: {key: str(facts[key]) for key in ("gender", "age", "accent") if key in facts}
            for speaker, facts in json.loads(sb.read_text(path)).items()
        }
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise sb.InputError(f"{path} is not the JSON that AudioMNIST has. Copy it again.") from None


@sb.hookimpl
def speakerbench_datasets() -> "list[type[sb.Dataset]]":
    return [AudioMnist]
