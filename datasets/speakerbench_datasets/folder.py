"""A corpus with one folder for each speaker."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import speakerbench as sb
from speakerbench_datasets.beside import unused_lists
from speakerbench_datasets.listing import (
    METADATA_NAME,
    ROLES,
    audio_under,
    in_one_format,
    in_order,
    lookalike_speakers,
)
from speakerbench_datasets.manifest import Manifest
from speakerbench_datasets.rows import REQUIRED


@dataclass(frozen=True)
class Folder:
    """Audio as `speaker/*.wav` or `speaker/session/*.wav`, in any format.

    Folders named `enrol` (or `train`), `test` and `background`, just above or just below the
    speakers', give the split.
    """

    name: ClassVar[str] = "folder"
    fallback: ClassVar[bool] = True
    path: Path

    @classmethod
    def recognise(cls, path: Path) -> "Folder | Manifest | None":
        """A `metadata.csv` that gives files and speakers, as Hugging Face's do, is the manifest."""
        with suppress(sb.InputError, OSError):
            first = sb.read_table(path / METADATA_NAME, REQUIRED).cells("path")[0]
            if (path / first.replace("\\", "/")).is_file():
                return Manifest(path / METADATA_NAME)
        return cls(path) if path.is_dir() else None

    def load(self) -> "sb.Corpus":
        files, copies = in_one_format(dict(audio_under(self.path)))
        folders = [name.split("/")[:-1] for name in files]
        role_level = self._role_level(folders)
        utterances, loose = [], []
        for (name, path), levels in zip(files.items(), folders, strict=True):
            role = None if role_level is None else ROLES[levels.pop(role_level).lower()]
            if not levels:
                loose.append(path)
                continue
            session = "/".join(levels[1:])
            utterances.append(
                sb.Utterance(path, levels[0], session, role=role, id=name, origin=name)
            )
        if loose:
            others = f", nor are {len(loose) - 1} more" if loose[1:] else ""
            raise sb.InputError(
                f"{loose[0]} is not in a speaker's folder{others}. Arrange the audio as "
                "speaker/*.wav, or list it in a CSV file with the columns path and speaker."
            )
        ordered = in_order(utterances)
        if len({utterance.speaker for utterance in ordered}) == 1 and ordered[0].session:
            raise sb.InputError(
                f"{self.path} has one speaker, '{ordered[0].speaker}', and needs at least two. "
                "If the speakers' folders are inside that one, name it as the dataset."
            )
        passed_over = copies + unused_lists(self.path, ordered)
        return sb.Corpus(ordered, caveats=lookalike_speakers(ordered), passed_over=passed_over)

    def _role_level(self, folders: Sequence[Sequence[str]]) -> int | None:
        """The depth of the folders that name the split, if there are any."""
        for level in (0, 1):
            roles = [ROLES.get("".join(levels[level : level + 1]).lower()) for levels in folders]
            is_split = {"enrol", "test"} <= set(roles)
            if is_split and all(roles):
                return level
            # Read on, `train/ann` beside `dev/bob` would make speakers of train and dev.
            heads_speakers = level == 0 and any(
                role and levels[1:] for role, levels in zip(roles, folders, strict=True)
            )
            if (is_split or heads_speakers) and None in roles:
                stray = self.path.joinpath(*folders[roles.index(None)][: level + 1])
                raise sb.InputError(
                    f"{self.path} has folders that name a split, and other audio in {stray}. Keep "
                    "all of it under 'enrol', 'test' or 'background', or use a manifest."
                )
        return None


@sb.hookimpl
def speakerbench_datasets() -> "list[type[sb.Dataset]]":
    return [Folder]
