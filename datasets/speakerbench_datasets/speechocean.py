"""speechocean762: English read by 250 speakers of Mandarin, half of them children."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

import speakerbench as sb
from speakerbench_datasets.beside import nearby
from speakerbench_datasets.layout import CorpusLayout, KnownByLayout
from speakerbench_datasets.listing import attributes_in

_CREDIT = (
    "speechocean762. Zhang et al., 'speechocean762: An Open-Source Non-native English Speech "
    "Corpus For Pronunciation Assessment', Interspeech 2021. CC BY 4.0."
)
DOWNLOAD = sb.Download(
    "speechocean762",
    "https://www.openslr.org/resources/101/speechocean762.tar.gz",
    "sha256:876c34b828c2ebcc35ba2ff1ba5947d50e6b0162fc4a4af91db0942422b3bdd5",
    _CREDIT,
)
_PARTS = ("train", "test", "speechocean762/train", "speechocean762/test")


@dataclass(frozen=True)
class SpeechOcean762(KnownByLayout):
    """Children and adults at 16 kHz, with gender and age. With no `path`, it downloads them.

    Its train and test lists hold different speakers, so all are pooled and split afresh. Name one
    of those folders to read it alone.
    """

    name: ClassVar[str] = "speechocean762"
    layout: ClassVar = CorpusLayout(
        "speechocean762",
        "WAVE/SPEAKER0001/000010011.WAV",
        r"SPEAKER(?P<speaker>\d{4})/(?P<id>\d{9})",
    )
    path: Path | None = None

    def load(self) -> "sb.Corpus":
        folder = self.path or DOWNLOAD.fetch()
        lists = [
            (file.removeprefix("spk2"), path)
            for file in ("spk2gender", "spk2age", "text")
            for path in nearby(folder, *(f"{part}/{file}" for part in _PARTS))
        ]
        facts = attributes_in(lists)

        def with_text(each: "sb.Utterance", _: object) -> "sb.Utterance":
            return replace(each, text=facts.get(each.id, {}).get("text", ""))

        return self.layout.read(
            folder, _CREDIT, facts, [path for _, path in lists], amend=with_text
        )


@sb.hookimpl
def speakerbench_datasets() -> "list[type[sb.Dataset]]":
    return [SpeechOcean762]
