"""The lists that lie near a corpus. A reader names those that it does not use."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from operator import attrgetter
from pathlib import Path

import speakerbench as sb

_LIST_FILE = re.compile(
    r"[^.]+|.+\.(csv|tsv|tab|txt|li?st|scp|jsonl?|map|key|ndx|trials?|trl|xlsx?|ods)", re.I
)
_LIST_FOLDER = re.compile(r"meta(data)?|lists?|trials?|splits?|protocols?|keys?|manifests?", re.I)
_LIST_NAME = re.compile(
    r"trials?(?![a-z])|split|veri_|meta|^(utt2spk|segments|reco2file_and_channel)$|\.(xlsx?|ods)$",
    re.I,
)
_LIST_CONTENT = re.compile(r"\.(wav|flac|m4a|mp3|sph|ogg|opus|webm)\b|\bnontarget$", re.I | re.M)
_PROSE = re.compile(r"\.|readme|licen[cs]e|copying|notice|changelog|makefile", re.I)
_HEAD_BYTES = 4096


def unused_lists(
    folder: Path, utterances: "Sequence[sb.Utterance]", used: Collection[Path] = ()
) -> tuple[str, ...]:
    """The lists in the folder, and those one folder up that name some of its audio."""
    read, here = {path.resolve() for path in used}, folder.resolve()
    inside = {name: head for name, path, head in _candidates(folder) if path.resolve() not in read}
    above = {
        f"../{name}": head
        for name, path, head in _candidates(here.parent)
        if path.resolve() not in read and here not in path.parents
    }
    plain = [n for n, head in inside.items() if _LIST_NAME.search(n) or _LIST_CONTENT.search(head)]
    words = {name: _words(head) for name, head in (inside | above).items() if name not in plain}
    # One pass for all the files, since a corpus may have a million utterances.
    sought = set[str]().union(*words.values())
    names = (map(attrgetter(name), utterances) for name in ("id", "path.name"))
    found = sought and sought.intersection(chain(*names))
    return tuple(name for name in inside | above if name in plain or words[name] & found)


def _words(text: str) -> set[str]:
    """Each word, and the last part of each that is a path."""
    words = re.findall(r"""[^\s,;|"']+""", text.replace("\\", "/"))
    return {*words, *(word.rpartition("/")[2] for word in words)}


def nearby(folder: Path, *names: str) -> list[Path]:
    """The files of these names in the folder or in the one above it."""
    places = (place / name for place in (folder, folder.resolve().parent) for name in names)
    return [path for path in places if path.is_file()]


def _candidates(folder: Path, prefix: str = "") -> Iterator[tuple[str, Path, str]]:
    """Each text file's name, path and first lines, here and in folders such as `lists`."""
    if not os.access(folder, os.R_OK):
        return
    with os.scandir(folder) as entries:
        names = [
            e.name for e in entries if _LIST_FILE.fullmatch(e.name) and not _PROSE.match(e.name)
        ]
    for name in sorted(names):
        path = folder / name
        if not os.access(path, os.R_OK):
            continue
        if path.is_file():
            with path.open("rb") as file:
                yield prefix + name, path, file.read(_HEAD_BYTES).decode(errors="replace")
        elif not prefix and _LIST_FOLDER.fullmatch(name) and path.is_dir():
            yield from _candidates(path, f"{name}/")
