"""What every reader does with the names that it finds."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from heapq import nsmallest
from itertools import pairwise
from operator import attrgetter
from pathlib import Path, PurePath
from typing import NamedTuple

import speakerbench as sb

MANIFEST_NAME = "manifest.csv"
METADATA_NAME = "metadata.csv"

ROLES: "dict[str, sb.Role]" = {
    **dict.fromkeys(("enrol", "enroll", "enrolment", "enrollment", "train", "training"), "enrol"),
    **dict.fromkeys(("test", "testing", "probe", "eval", "evaluation"), "test"),
    **dict.fromkeys(("background", "ubm"), "background"),
}

# Where a clip is kept in several formats, the earliest of these is read.
_LOSSLESS_SUFFIXES = (".wav", ".flac", ".sph", ".aiff", ".aif")
_SUFFIXES = re.compile(r"(\.(wav|flac|sph|m4a|mp3|ogg|opus|webm))?\.\w+$", re.IGNORECASE)
_FORMAT_FOLDER = re.compile(r"(?<![^/])(wav|flac|sph|m4a|aac|mp3|ogg|opus|webm)s?/", re.IGNORECASE)
# A lossy codec pads a clip's ends.
_COPY_TOLERANCE_SECONDS = 0.2


class Line(NamedTuple):
    """What follows the key, in one of Kaldi's lists."""

    value: str
    origin: str


def keyed(path: Path, faults: list[str]) -> dict[str, Line]:
    """The lines of a list such as `utt2spk`, by their first word."""
    lines: dict[str, Line] = {}
    file = path.name
    for number, line in sb.read_lines(path):
        key, *rest = line.split(maxsplit=1)
        origin = f"{file}, line {number}"
        if key in lines:
            faults.append(f"{origin}: '{key}' is also listed at {lines[key].origin}. Keep one.")
        else:
            lines[key] = Line("".join(rest), origin)
    return lines


def attributes_in(files: Iterable[tuple[str, Path]]) -> dict[str, dict[str, str]]:
    """By key, the attributes in lists such as `spk2gender`, each given after its name."""
    attributes: defaultdict[str, dict[str, str]] = defaultdict(dict)
    faults: list[str] = []
    for name, path in files:
        for key, line in keyed(path, faults).items():
            attributes[composed(key)][name] = composed(line.value)
    if faults:
        raise sb.InputError(*faults)
    return dict(attributes)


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


def _clip_of(name: str) -> str:
    return _FORMAT_FOLDER.sub("", without_suffixes(name))


def _last_as_long(one: Path, other: Path) -> bool:
    """Two recordings may share a name such as 1.wav and 1.mp3 by chance."""
    with suppress(sb.InputError):
        return abs(sb.audio_seconds(one) - sb.audio_seconds(other)) <= _COPY_TOLERANCE_SECONDS
    return False


def in_one_format(
    files: Mapping[str, Path],
    clip_of: Callable[[str], str] = _clip_of,
    is_copy: Callable[[Path, Path], bool] = _last_as_long,
) -> tuple[dict[str, Path], tuple[str, ...]]:
    """The files by name, without copies of a clip in another format, and a note naming those."""
    by_clip = defaultdict(list)
    for name in files:
        by_clip[clip_of(name)].append(name)
    copies = []
    for names in by_clip.values():
        if len(names) > 1:
            best, *others = sorted(names, key=_preference)
            copies += [
                name
                for name in others
                if _suffixes(name) != _suffixes(best) and is_copy(files[best], files[name])
            ]
    dropped = set(copies)
    more = f" and {len(copies) - 3:,} more" if copies[3:] else ""
    note = f"copies of clips in a second format: {', '.join(copies[:3])}{more}"
    kept = {name: path for name, path in files.items() if name not in dropped}
    return kept, (note,) if copies else ()


def without_copies(
    utterances: "Sequence[sb.Utterance]",
) -> "tuple[list[sb.Utterance], tuple[str, ...]]":
    """As `in_one_format`. A copy under another speaker or role stays, for the leak search."""
    uses = defaultdict(set)
    for each in utterances:
        uses[each.path].add((each.speaker, each.role, each.channel, each.start, each.end))
    kept, copies = in_one_format(
        {path.as_posix(): path for path in uses},
        is_copy=lambda best, other: uses[other] <= uses[best] and _last_as_long(best, other),
    )
    return [each for each in utterances if each.path.as_posix() in kept], copies


def _suffixes(name: str) -> str:
    return name[len(without_suffixes(name)) :]


def without_suffixes(name: str) -> str:
    """Converters often add a suffix and keep the old one, as in SA1.WAV.wav."""
    return _SUFFIXES.sub("", name)


def _preference(name: str) -> tuple[int, int, str]:
    suffixes = _suffixes(name).lower()
    rank = next((at for at, best in enumerate(_LOSSLESS_SUFFIXES) if suffixes.endswith(best)), 99)
    return rank, len(suffixes), name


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


def under_two_speakers(utterances: "Iterable[sb.Utterance]", advice: str) -> list[str]:
    """A fault for each stretch of audio that is given to a second speaker, ending in `advice`."""
    firsts: dict[tuple[object, ...], sb.Utterance] = {}
    faults = []
    for each in utterances:
        first = firsts.setdefault((each.path, each.channel, each.start, each.end), each)
        if first.speaker != each.speaker:
            faults.append(
                f"{each.origin} gives '{each.speaker}' the audio that {first.origin} gives "
                f"'{first.speaker}'. If they are the sides of a call, {advice}."
            )
    return faults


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
