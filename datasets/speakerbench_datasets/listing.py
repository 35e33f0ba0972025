"""What every reader does with the names that it finds."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from heapq import nsmallest
from itertools import pairwise
from operator import attrgetter
from pathlib import Path, PurePath

import speakerbench as sb

MANIFEST_NAME = "manifest.csv"

ROLES: "dict[str, sb.Role]" = {
    **dict.fromkeys(("enrol", "enroll", "enrolment", "enrollment", "train", "training"), "enrol"),
    **dict.fromkeys(("test", "testing", "probe", "eval", "evaluation"), "test"),
    **dict.fromkeys(("background", "ubm"), "background"),
}

DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


def composed(name: str) -> str:
    """macOS spells accents apart from their letters, and other systems do not."""
    return unicodedata.normalize("NFC", name)


def audio_under(folder: Path) -> list[tuple[str, Path]]:
    """Each audio file's name within the folder, with forward slashes, and its path."""
    depth = len(folder.parts)
    found = [(composed("/".join(path.parts[depth:])), path) for path in sb.find_audio(folder)]
    if not found:
        raise sb.InputError(f"{folder} holds no audio files. Check the path.")
    return found


def working_folder(listed_in: Path, paths: Iterable[str]) -> Path:
    """The folder that a recipe's relative paths start from.

    Recipes run in a folder above their lists, so this is the nearest that holds one of the first
    few files, and otherwise the current folder.
    """
    first = nsmallest(10, (path for path in paths if not PurePath(path).anchor))
    listed_in = listed_in.resolve()
    for folder in (listed_in, *listed_in.parents, Path.cwd()):
        if any(os.path.lexists(folder / path) for path in first):
            return folder
    return listed_in


def in_order(
    utterances: "Iterable[sb.Utterance]", faults: Sequence[str] = ()
) -> "list[sb.Utterance]":
    """Sorted by id. Raises the reader's `faults`, together with any id that is used twice."""
    ordered = sorted(utterances, key=attrgetter("id"))
    repeats = [
        f"{second.origin}: '{second.id}' is also listed at {first.origin}. List it once: the same "
        "audio would count twice, or leak from enrolment into test."
        for first, second in pairwise(ordered)
        if first.id == second.id
    ]
    if faults or repeats:
        raise sb.InputError(*faults, *repeats)
    return ordered


def lookalike_speakers(utterances: "Iterable[sb.Utterance]") -> tuple[str, ...]:
    """A caveat for each set of names that may be one speaker, typed in several ways."""
    spellings = defaultdict(list)
    for speaker in sorted({utterance.speaker for utterance in utterances}):
        key = " ".join(unicodedata.normalize("NFKC", speaker).casefold().rstrip(".").split())
        spellings[key].append(f"'{speaker}'")
    return tuple(
        f"The speakers {' and '.join(names)} are spelt almost alike, and count as different people."
        for names in spellings.values()
        if len(names) > 1
    )
