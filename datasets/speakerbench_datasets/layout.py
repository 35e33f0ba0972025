"""Published corpora, whose file names say who is speaking."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import ClassVar, Self

import speakerbench as sb
from speakerbench_datasets.beside import unused_lists
from speakerbench_datasets.listing import (
    MANIFEST_NAME,
    audio_under,
    in_one_format,
    in_order,
    without_suffixes,
)

_FOLDERS_SEARCHED = 200
_DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


@dataclass(frozen=True)
class CorpusLayout:
    corpus: str
    example: str
    pattern: str
    """Matches the end of an audio file's path, without its extension, in either case.

    Its groups give the `speaker`, and any `session`, spoken `digit` and `id`. Without an `id`, that
    is the file's name.
    """

    def is_seen_in(self, folder: Path) -> bool:
        """Whether the first audio file fits. A list of the audio, if there is one, decides."""
        if (folder / MANIFEST_NAME).exists() or (folder / "wav.scp").exists():
            return False
        first = next(_audio_in_order(folder.resolve()), None)
        return first is not None and self._match(first) is not None

    def read(
        self,
        folder: Path,
        credit: str,
        speakers: Mapping[str, Mapping[str, str]] | None = None,
        used: Sequence[Path] = (),
        trials: Path | None = None,
        amend: "Callable[[sb.Utterance, re.Match[str]], sb.Utterance]" = lambda each, _: each,
    ) -> "sb.Corpus":
        """The corpus in a folder, all of whose audio must fit.

        `speakers` has each one's attributes, from the lists `used`. `trials` is the corpus's trial
        list. `amend` adds to an utterance what the groups of its match cannot say.
        """
        root, files = folder.resolve().as_posix(), dict(audio_under(folder))
        fields = {name: match for name in files if (match := self._match(f"{root}/{name}"))}
        faults = [
            f"{path} is not named as in {self.corpus} ({self.example}). Move it away, or list the "
            "audio in a manifest."
            for name, path in files.items()
            if name not in fields
        ]
        if faults:
            raise sb.InputError(*faults)
        files, copies = in_one_format(
            files, lambda name: without_suffixes(fields[name][0]), lambda _, __: True
        )
        utterances = []
        for name, path in files.items():
            said = fields[name].groupdict("")
            utterance = sb.Utterance(
                path,
                said["speaker"],
                said.get("session", ""),
                _DIGITS[int(said["digit"])] if "digit" in said else "",
                id=said.get("id", path.stem),
                origin=name,
                attributes=speakers.get(said["speaker"], {}) if speakers else {},
            )
            try:
                utterances.append(amend(utterance, fields[name]))
            except sb.InputError as error:
                faults += error.args
        ordered, lists = in_order(utterances, faults), [*used, *filter(None, [trials])]
        return sb.Corpus(
            ordered,
            sb.read_trial_list(trials) if trials else None,
            credit,
            used=tuple(
                Path(os.path.relpath(p.parent.resolve() / p.name, root)).as_posix() for p in lists
            ),
            passed_over=copies + unused_lists(folder, ordered, lists),
        )

    def _match(self, path: str) -> re.Match[str] | None:
        return re.search(rf"/{self.pattern}(?:\.\w+)+$", path, re.IGNORECASE)


@dataclass(frozen=True)
class KnownByLayout:
    """A reader that recognises its corpus by the names of the audio files."""

    layout: ClassVar[CorpusLayout]
    path: Path | None

    @classmethod
    def recognise(cls, path: Path) -> Self | None:
        return cls(path) if cls.layout.is_seen_in(path) else None


def _audio_in_order(folder: Path) -> Iterator[str]:
    """Lazily, since every layout asks and a corpus may have a million files."""
    for parent, folders, names in islice(os.walk(folder, followlinks=True), _FOLDERS_SEARCHED):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__")))
        for name in sorted(names):
            if name[0] != "." and name.lower().endswith((".wav", ".flac", ".m4a", ".sph")):
                yield Path(parent, name).as_posix()
