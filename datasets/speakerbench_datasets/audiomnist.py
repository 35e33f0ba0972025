"""AudioMNIST: spoken digits from 60 speakers."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import speakerbench as sb
from speakerbench_datasets.layout import Layout
from speakerbench_datasets.listing import DIGITS, in_order

_CREDIT = (
    "AudioMNIST. Becker et al., 'Interpreting and Explaining Deep Neural Networks for "
    "Classification of Audio Signals', arXiv:1807.03418. MIT licence."
)
_LAYOUT = Layout(
    "AudioMNIST", "data/01/7_01_32.wav", r"(?P<speaker>\d\d)/(?P<digit>\d)_(?P=speaker)_\d+"
)
DOWNLOAD = sb.Download(
    "audiomnist", "https://github.com/soerenab/AudioMNIST/archive/master.tar.gz", None, _CREDIT
)


@dataclass(frozen=True)
class AudioMnist:
    """Spoken digits at 48 kHz from 60 speakers. With no `path`, it downloads them.

    The makers publish no fixed archive, so the download has no checksum.
    """

    name: ClassVar[str] = "audiomnist"
    path: Path | None = None

    @classmethod
    def recognise(cls, path: Path) -> "AudioMnist | None":
        return cls(path) if _LAYOUT.is_seen_in(path) else None

    def load(self) -> "sb.Corpus":
        utterances = (
            sb.Utterance(
                path,
                fields["speaker"],
                text=DIGITS[int(fields["digit"])],
                id=path.stem,
                origin=name,
            )
            for fields, path, name in _LAYOUT.files(self.path or DOWNLOAD.fetch())
        )
        return sb.Corpus(in_order(utterances), credit=_CREDIT)


@sb.hookimpl
def speakerbench_datasets() -> "list[type[sb.Dataset]]":
    return [AudioMnist]
