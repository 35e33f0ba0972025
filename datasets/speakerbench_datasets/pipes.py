"""Read the commands in a Kaldi `wav.scp` that only convert a file. None is ever run."""

import posixpath
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby

_WORD = re.compile(r"""(?:[^\s|'"\\]|\\.|'[^']*'|"[^"]*")+|\S""")
_QUOTED = re.compile(r"""\\.|'[^']*'|"[^"$`]*\"""")
_SILENCER = re.compile(r"(?:2>|<) ?/dev/null")
_STANDARD_STREAMS = ("-", "pipe:", "pipe:0", "pipe:1", "/dev/stdin", "/dev/stdout")
_RATE = r"(?P<rate>[0-9.]+k?)"
_PCM_CONTAINER = "wav|wave|wavpcm|rif|sph|nist|flac"
# For each program, the options that change no sound, each with any value that it takes. The groups
# are a channel counted from `zero` or from `one`, a `mix` of the channels, and a new `rate`.
# `input` is a lossy format, which may only be read.
_OPTIONS: Mapping[str, tuple[str, ...]] = {
    "cat": (),
    "flac": ("-[cdsfF]+", "--(decode|stdout|silent|totally-silent|force)"),
    "mpg123": ("-q|--quiet|-w|--wav", "(?P<mix>-m|--mono)", f"(-r|--rate) {_RATE}"),
    "sph2pipe": (f"-f ?({_PCM_CONTAINER})", "-p", "-c ?(?P<one>[12])"),
    "sox": (
        *(r"-V\d?|-[qRDGs2]|--no-dither", f"(-t|--type) \\.?({_PCM_CONTAINER})"),
        "(?P<input>(-t|--type) (mp3|ogg))",
        *("(-b ?|--bits )(16|24|32)", "(-e|--encoding) (signed(-integer)?|float(ing-point)?)"),
        *(f"(-r ?|--rate |rate (-[hv] )?){_RATE}", "(?P<mix>(-c ?|--channels |channels )1)"),
        *("remix (?P<one>[1-9][0-9]?)(?! [0-9])", "remix (?P<mix>-|1,2|1-2)(?! [0-9])"),
    ),
    "ffmpeg": (
        *("-(i|y|vn|nostdin|nostats|hide_banner|bitexact)", r"-(v|loglevel|threads) \S+"),
        *("-f wav", "-(acodec|c:a|codec:a) pcm_(s16|s24|s32|f32)le", "-sample_fmt s16"),
        *(r"-(ab|b:a) \S+", "-map 0:a(:0)?", f"-ar {_RATE}", "(?P<mix>-ac 1)"),
        r"-map_channel 0\.0\.(?P<zero>[0-9]+)",
        r"-(af|filter:a) pan=(mono|1c)\|c0=c(?P<zero>[0-9]+)",
    ),
}
# Words are joined by line feeds, so that a space within a quoted name parts nothing.
_PATTERNS = {
    program: [re.compile(f"(?:{option})\n".replace(" ", "\n")) for option in options]
    for program, options in _OPTIONS.items()
}


class NotAConversion(Exception):
    """The argument is the part of the command that may change the sound."""


@dataclass
class ListedFile:
    path: str = ""
    channel: int | None = None
    is_mono: bool = False
    rate: str = ""
    """The sample rate that the command converts to, as typed."""


def source_of(command: str) -> ListedFile:
    """The file and channel that a pipeline reads. Raises `NotAConversion` if it does more."""
    command = _SILENCER.sub("", command)
    if special := re.search(r"""[;&<>$`'"\\*]""", _QUOTED.sub("", command)):
        raise NotAConversion(special[0])
    source = ListedFile()
    for is_bar, stage in groupby(_WORD.findall(command), "|".__eq__):
        if not is_bar:
            _apply([shlex.split(w)[0] if re.search(r"""['"\\]""", w) else w for w in stage], source)
    if not source.path:
        raise NotAConversion("it names no file")
    return source


def _apply(words: list[str], source: ListedFile) -> None:
    program = posixpath.basename(words[0]).removesuffix(".exe")
    if program not in _PATTERNS:
        raise NotAConversion(program)
    text, at, mixes = "".join(f"{word}\n" for word in words[1:]), 0, False
    while at < len(text):
        matches = (pattern.match(text, at) for pattern in _PATTERNS[program])
        if option := next(filter(None, matches), None):
            found, at = option.groupdict(), option.end()
            # sox applies an option to the next file: a rate would overrule the input's header.
            if program == "sox" and ("input" if source.path else "rate") in found:
                raise NotAConversion(" ".join(option[0].split()))
            if not source.is_mono and found.keys() & {"zero", "one"}:
                source.channel = int(found.get("zero") or int(found["one"]) - 1)
                source.is_mono = True
            mixes |= "mix" in found
            source.rate = found.get("rate", source.rate)
            continue
        word = text[at : text.index("\n", at)]
        if word not in _STANDARD_STREAMS:
            if source.path or word.startswith("-") or "://" in word:
                raise NotAConversion(" ".join(text[at:].split()[:2]))
            source.path = word
        at += len(word) + 1
    # Within one command a channel is picked before any mixing, whatever the order of its options.
    source.is_mono |= mixes
