"""How lists spell an utterance: its path, and its channel as in `call.sph:b`."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from speakerbench.contracts.arrays import Indices
from speakerbench.io.audio import AUDIO_SUFFIXES

_MOST_CHANNELS = 26
_WITH_SIDE = re.compile(r"(.+):([a-hA-H])")
_CHANNEL_WORDS = {
    **{letter: channel for channel, letter in enumerate("abcdefgh")},
    "left": 0,
    "l": 0,
    "right": 1,
    "r": 1,
}


def plain_name(name: str) -> str:
    """One spelling for a path, whichever system wrote it."""
    return name.replace("\\", "/").removeprefix("./")


def recording_name(name: str) -> str:
    """One spelling for a recording, whatever its audio format."""
    name = unicodedata.normalize("NFC", plain_name(name))
    while name.startswith("../"):
        name = name.removeprefix("../")
    return name.rpartition(".")[0] if name.lower().endswith(AUDIO_SUFFIXES) else name


def channel_of(word: str, counts_from: int = 1) -> int | None:
    """The channel, from 0, that a letter, left, right or a number names. Otherwise None."""
    if re.fullmatch(r"[0-9]{1,2}", word):
        return max(int(word) - counts_from, 0) if int(word) < _MOST_CHANNELS else None
    return _CHANNEL_WORDS.get(word.lower())


def side(channel: int) -> str:
    """A channel's letter, as NIST's lists spell it. Tools disagree on where numbers start."""
    return chr(ord("a") + channel)


def with_side(name: str, channel: int | None) -> str:
    """The name of one `channel` of a recording, counted from 0."""
    return name if channel is None else f"{name}:{side(channel)}"


def split_side(name: str) -> tuple[str, int | None]:
    """The recording and the channel, if any, in a name that `with_side` may have made."""
    found = _WITH_SIDE.fullmatch(name)
    return (found[1], channel_of(found[2])) if found else (name, None)


def side_spellings(recording: str, channel: int) -> Iterable[str]:
    """How toolkits name one side of a call. Kaldi's recipes write `call_B` or `call-b`."""
    letter = side(channel)
    return (f"{recording}{mark}{each}" for mark in ":_-" for each in (letter, letter.upper()))


def name_finder(names: Sequence[str]) -> Callable[[str], int]:
    """A function from another file's spelling of one of `names` to its position, or else -1.

    A side may be spelt as Kaldi does. One file may leave it out where the other has only one.
    """
    exact = {name: at for at, name in enumerate(names)}
    sided = [(at, *split_side(name)) for at, name in enumerate(names) if name[-2:-1] == ":"]
    sides = Counter(recording for _, recording, _ in sided)
    aliases: dict[str, int] = {}
    for at, recording, channel in sided:
        if channel is not None:
            aliases |= dict.fromkeys(side_spellings(recording, channel), at)
            aliases |= {recording: at} if sides[recording] == 1 else {}

    def find(name: str) -> int:
        if name in exact or (name := plain_name(name)) in exact:
            return exact[name]
        recording, channel = split_side(name)
        others = () if channel is None else (*side_spellings(recording, channel), recording)
        return aliases.get(name, next((exact[each] for each in others if each in exact), -1))

    return find


def positions_among(names: Sequence[str], wanted: Sequence[str]) -> Indices:
    """Where each of `wanted` is among `names`, or -1. One side may leave out an audio extension."""
    exact = {name: at for at, name in enumerate(names)}
    found = np.array([exact.get(name, -1) for name in wanted], np.intp)
    if len(lacking := np.flatnonzero(found < 0)):
        recordings = list(map(recording_name, names))
        counts, find, find_recording = Counter(recordings), *map(name_finder, (names, recordings))
        for at in lacking.tolist():
            if (place := find(wanted[at])) < 0:
                place = find_recording(recording_name(wanted[at]))
                place = place if place >= 0 and counts[recordings[place]] == 1 else -1
            found[at] = place
        # A name without its side cannot stand for both sides of a call.
        places = found.tolist()
        sides = {(places[at], split_side(wanted[at])[1]) for at in lacking.tolist()}
        shared = [x for x, count in Counter(place for place, _ in sides).items() if count > 1]
        found[lacking[np.isin(found[lacking], shared)]] = -1
    return found
