"""TIMIT: ten read sentences from each of 630 speakers, with phone labels."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

import speakerbench as sb
from speakerbench_datasets.layout import CorpusLayout, KnownByLayout

_CREDIT = (
    "TIMIT Acoustic-Phonetic Continuous Speech Corpus. Garofolo et al., 1993, LDC93S1. "
    "Licensed by the Linguistic Data Consortium."
)


@dataclass(frozen=True)
class Timit(KnownByLayout):
    """Your copy of TIMIT, or any folder within it. Its `.PHN` files are the speech labels.

    TRAIN and TEST hold different speakers, so all are pooled and split afresh. An utterance's
    text is its sentence's code, such as SA1.
    """

    name: ClassVar[str] = "timit"
    layout: ClassVar = CorpusLayout(
        "TIMIT",
        "TRAIN/DR1/FCJF0/SA1.WAV",
        r"(?P<speaker>[MF][A-Z]{3}\d)/(?P<sentence>S[AIX]\d+)",
    )
    path: Path

    def load(self) -> "sb.Corpus":
        return self.layout.read(self.path, _CREDIT, amend=_described)


def _described(each: "sb.Utterance", fields: re.Match[str]) -> "sb.Utterance":
    speaker, sentence = fields["speaker"].upper(), fields["sentence"].upper()
    attributes = {"gender": speaker[0].lower()}
    if region := re.search(r"/(DR\d)$", fields.string[: fields.start()].upper()):
        attributes["accent"] = region[1]
    speech, name = _speech(each.path.with_name(fields["sentence"])), f"{speaker}_{sentence}"
    return replace(
        each, speaker=speaker, text=sentence, id=name, speech=speech, attributes=attributes
    )


def _speech(stem: Path) -> "sb.Segments | None":
    for suffix in (".PHN", ".phn"):
        if (phones := stem.with_suffix(suffix)).exists():
            return sb.read_phones(phones)
    return None


@sb.hookimpl
def speakerbench_datasets() -> "list[type[sb.Dataset]]":
    return [Timit]
