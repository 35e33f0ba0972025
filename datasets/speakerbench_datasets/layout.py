"""Published corpora, whose file names say who is speaking."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import speakerbench as sb
from speakerbench_datasets.listing import MANIFEST_NAME, audio_under

_FOLDERS_SEARCHED = 200


@dataclass(frozen=True)
class Layout:
    corpus: str
    example: str
    pattern: str
    """Matches the end of an audio file's path, less its extension, in either letter case."""

    def is_seen_in(self, folder: Path) -> bool:
        """Whether the first audio file fits. A list of the audio, if there is one, decides."""
        if (folder / MANIFEST_NAME).exists() or (folder / "wav.scp").exists():
            return False
        first = next(_audio_in_order(folder.resolve()), None)
        return first is not None and self._match(first) is not None

    def files(self, folder: Path) -> list[tuple[re.Match[str], Path, str]]:
        """Each audio file's fields, path and name within the folder. Every file must fit."""
        root = folder.resolve().as_posix()
        found, faults = [], []
        for name, path in audio_under(folder):
            if fields := self._match(f"{root}/{name}"):
                found.append((fields, path, name))
            else:
                faults.append(
                    f"{path} is not named as in {self.corpus} ({self.example}). Move it away, or "
                    "list the audio in a manifest."
                )
        if faults:
            raise sb.InputError(*faults)
        return found

    def _match(self, path: str) -> re.Match[str] | None:
        return re.search(rf"/{self.pattern}(?:\.\w+)+$", path, re.IGNORECASE)


def _audio_in_order(folder: Path) -> Iterator[str]:
    """Lazily, since every layout asks and a corpus may have a million files."""
    for parent, folders, names in islice(os.walk(folder, followlinks=True), _FOLDERS_SEARCHED):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__")))
        for name in sorted(names):
            if name[0] != "." and name.lower().endswith((".wav", ".flac", ".m4a", ".sph")):
                yield Path(parent, name).as_posix()
