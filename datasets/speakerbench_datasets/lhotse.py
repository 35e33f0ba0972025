"""lhotse's manifests, read as the JSON that they are."""

import gzip
import json
import math
import re
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import speakerbench as sb
from speakerbench_datasets.beside import unused_lists
from speakerbench_datasets.listing import composed, in_order, lookalike_speakers, working_folder

_SUFFIXES = (".jsonl", ".jsonl.gz", ".json", ".json.gz")
_MALFORMED = (LookupError, TypeError, AttributeError, ValueError, OverflowError)


class _Unusable(Exception):
    """A well-formed entry that cannot be turned into a part of an audio file."""


@dataclass(frozen=True)
class Lhotse:
    """lhotse's recordings and supervisions, or its cuts: one of the files, or their folder.

    Each supervision is an utterance, on its own channel. Its `custom` may hold a `session`. A
    recording that comes from a command or a URL is refused.
    """

    name: ClassVar[str] = "lhotse"
    path: Path

    @classmethod
    def recognise(cls, path: Path) -> "Lhotse | None":
        return cls(path) if _manifests(path) else None

    def load(self) -> "sb.Corpus":
        files = _manifests(self.path)
        if not files:
            raise sb.InputError(
                f"{self.path} has no lhotse manifest. Their names hold 'supervisions' or 'cuts', "
                f"and end in {', '.join(_SUFFIXES)}."
            )
        faults: list[str] = []
        found = [supervision for file in files for supervision in _supervisions(file, faults)]
        if not (found or faults):
            faults.append(f"{self.path} lists no supervisions.")
        # A supervision that spans several cuts is listed in each.
        distinct = {replace(each, origin=""): each for each in found}.values()
        base = working_folder(files[0].parent, (str(each.path) for each in distinct))
        ordered = in_order((replace(each, path=base / each.path) for each in distinct), faults)
        twins = (_twin(file, "supervisions", "recordings") for file in files)
        read = list(dict.fromkeys((*files, *twins)))
        return sb.Corpus(
            ordered,
            caveats=lookalike_speakers(ordered),
            used=tuple(file.name for file in read),
            passed_over=unused_lists(self.path, ordered, read) if self.path.is_dir() else (),
        )


def _manifests(path: Path) -> list[Path]:
    """The files that hold supervisions. Cuts repeat those, so a folder's cuts come second."""
    files = (
        sorted(path.glob("[!.]*.json*"))
        if path.is_dir()
        else [_twin(path, "recordings", "supervisions")]
    )
    files = [file for file in files if file.name.endswith(_SUFFIXES)]
    return [file for file in files if "supervisions" in file.name] or [
        file for file in files if "cuts" in re.split(r"[\W_]", file.name)
    ]


def _twin(path: Path, kind: str, other: str) -> Path:
    return path.with_name(path.name.replace(kind, other))


def _entries(path: Path) -> Iterator[tuple[Any, str]]:
    """Each entry, and where it stands."""
    origin = path.name
    try:
        opener = gzip.open if path.suffix == ".gz" else open
        with opener(path, "rt", encoding="utf-8-sig") as file:
            if ".jsonl" in path.suffixes:
                for number, line in enumerate(file, 1):
                    origin = f"{path.name}, line {number}"
                    if line.strip():
                        yield json.loads(line), origin
            else:
                for number, entry in enumerate(json.load(file), 1):
                    yield entry, f"{path.name}, entry {number}"
    except FileNotFoundError:
        raise sb.InputError(
            f"{path} does not exist. Keep recordings and supervisions side by side."
        ) from None
    except (OSError, EOFError, ValueError, TypeError, RecursionError, zlib.error) as error:
        raise sb.InputError(
            f"{origin} cannot be read as a lhotse manifest ({error}). Write it again."
        ) from error


def _supervisions(path: Path, faults: list[str]) -> "Iterator[sb.Utterance]":
    """Their paths are still as the manifest spells them."""
    holds_cuts = "supervisions" not in path.name
    recordings = (
        {} if holds_cuts else _recordings(_twin(path, "supervisions", "recordings"), faults)
    )
    for entry, origin in _entries(path):
        try:
            if holds_cuts:
                if "recording" not in entry or not entry["supervisions"]:
                    raise _Unusable("only a cut with one recording and supervisions can be read")
                for inner in entry["supervisions"]:
                    yield _supervision(inner, entry["recording"], entry["start"], origin)
            elif (name := entry["recording_id"]) in recordings:
                yield _supervision(entry, recordings[name], 0.0, origin)
            else:
                raise _Unusable(f"no recording is named '{name}'")
        except _Unusable as error:
            faults.append(f"{origin}: {error}.")
        except _MALFORMED as error:
            faults.append(f"{origin} is not an entry as lhotse writes them ({error!r}).")


def _recordings(path: Path, faults: list[str]) -> dict[str, Any]:
    recordings: dict[str, Any] = {}
    for entry, origin in _entries(path):
        if not (isinstance(entry, dict) and isinstance(entry.get("id"), str)):
            faults.append(f"{origin} is not a recording with an id.")
        elif recordings.setdefault(entry["id"], entry) != entry:
            faults.append(f"{origin}: another recording is named '{entry['id']}'. Keep one.")
    return recordings


def _supervision(
    entry: Mapping[str, Any], recording: Mapping[str, Any], offset: float, origin: str
) -> "sb.Utterance":
    if entry.get("speaker") in (None, ""):
        raise _Unusable(f"'{entry['id']}' has no speaker. Give it one")
    channel = entry.get("channel", 0)
    channels = frozenset(channel if isinstance(channel, list) else [channel])
    source = _source(recording, channels)
    # lhotse rounds times to 8 places, so sums can stray just past a recording's ends.
    start = round(float(offset + entry["start"]), 7) + 0.0
    end = round(start + entry["duration"], 7)
    if not 0 <= start < end < math.inf:
        raise _Unusable(f"{start:g} to {end:g} s is not a stretch of time")
    custom, held = entry.get("custom") or {}, list(source["channels"])
    if 1 < len(channels) < len(held) or not channels:
        raise _Unusable(f"'{entry['id']}' is on some of its file's channels. Name one, or all")
    described = {"gender": entry.get("gender"), "language": entry.get("language"), **custom}
    return sb.Utterance(
        Path(source["source"].replace("\\", "/")),
        composed(str(entry["speaker"])),
        str(custom.get("session", "")),
        composed(entry.get("text") or ""),
        start,
        None if abs(end - recording["duration"]) < 1e-6 else end,
        id=str(entry["id"]),
        origin=origin,
        channel=None if len(channels) == len(held) else held.index(min(channels)),
        attributes={
            name: str(value)
            for name, value in described.items()
            if name != "session" and isinstance(value, str | int | float)
        },
    )


def _source(recording: Mapping[str, Any], channels: frozenset[int]) -> Any:
    """The file that holds these channels."""
    name = recording["id"]
    if changes := {step["name"] for step in recording.get("transforms") or ()} - {"Resample"}:
        raise _Unusable(
            f"recording '{name}' is altered as it loads ({', '.join(sorted(changes))}). "
            "Save its audio with lhotse first"
        )
    source = next((s for s in recording["sources"] if channels <= set(s["channels"])), None)
    if source is None:
        raise _Unusable(f"no one file of recording '{name}' has the channels {sorted(channels)}")
    if source["type"] != "file":
        raise _Unusable(
            f"recording '{name}' comes from a {source['type']}, and only files are read: nothing "
            "is run or fetched. Save its audio with lhotse first"
        )
    return source


@sb.hookimpl
def speakerbench_datasets() -> "list[type[sb.Dataset]]":
    return [Lhotse]
