"""Looks at every file before any work: what it holds, or what is wrong with it."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool
from pathlib import Path

import numpy as np

from speakerbench.cache.keys import Key, file_key, key_of
from speakerbench.cache.workspace import Workspace
from speakerbench.contracts.arrays import Seconds
from speakerbench.contracts.corpus import Utterance
from speakerbench.engine.dispatch import Dispatcher, Task
from speakerbench.engine.progress import Phase
from speakerbench.errors import InputError
from speakerbench.io.audio import audio_seconds, read_and_compare_channels
from speakerbench.io.names import side
from speakerbench.protocol.bandwidth import effective_rate
from speakerbench.protocol.clips import Clip, Source, Take, bucket_count, bucket_of, prepared
from speakerbench.protocol.copies import find_copies
from speakerbench.protocol.landmarks import landmarks
from speakerbench.protocol.leaks import Copies
from speakerbench.protocol.names import name_of

MOST_DECODED_BYTES = 2 * 10**9

_UTTERANCES_A_TASK = 100
_MOST_HEADERS = 2000
_LARGE_FILE_BYTES = 10**7

Finding = tuple[Key, int, bool, int, bool]
"""The fields of a `Source`, from `content` to `channels_differ`."""


@dataclass(frozen=True)
class Survey:
    takes: dict[int, Take]
    """By the position of each utterance that could be read."""
    bad_files: list[str]
    copies: Copies


@dataclass(frozen=True)
class _Findings:
    key: Key
    findings: list[tuple[Finding, bytes] | str]
    """For each utterance, what was found and its landmarks, or else its fault."""
    decoded: str | None = None


@dataclass(frozen=True)
class _Decode(Task[_Findings]):
    workspace: Workspace
    key: Key
    parts: tuple[tuple[str, Seconds, Seconds | None, int | None], ...]
    room_bytes: int

    def __call__(self) -> _Findings:
        findings: list[tuple[Finding, bytes] | str] = []
        copy = self.workspace.scratch / f"{self.key}.audio"
        with copy.open("wb") as file:
            for path, start, end, channel in self.parts:
                try:
                    stored, differ = read_and_compare_channels(Path(path), start, end, channel)
                except InputError as error:
                    findings.append(str(error))
                    continue
                audio, content = prepared(stored, self.workspace.sample_rate)
                samples, rate = audio.samples, min(stored.sample_rate, effective_rate(audio))
                finding = content, len(samples), not samples.any(), rate, differ
                findings.append((finding, landmarks(audio)))
                if file.tell() <= self.room_bytes:
                    file.write(samples.data)
            is_whole = file.tell() <= self.room_bytes
        if not is_whole:
            copy.unlink()
        if not any(isinstance(finding, str) for finding in findings):
            self.workspace.keep(self.key, findings)
        return _Findings(self.key, findings, str(copy) if is_whole else None)


def survey(
    utterances: Sequence[Utterance], root: Key, workspace: Workspace, dispatcher: Dispatcher
) -> Survey:
    """Decode what the cache does not know. Some of it is kept, to be decoded only this once."""
    faults, readable = _sifted(utterances)
    paths = list({str(utterances[u].path) for u in readable})
    with ThreadPool(2) as threads:
        files = dict(zip(paths, threads.map(_key_if_readable, paths), strict=True))
    count = bucket_count(len(readable) / _UTTERANCES_A_TASK)
    buckets: dict[int, list[tuple[Key, int]]] = {}
    for u in readable:
        each = utterances[u]
        part = key_of(files[str(each.path)], each.start, each.end, each.channel)
        buckets.setdefault(bucket_of(part, count), []).append((part, u))
    members, results, tasks = {}, [], []
    for bucket in map(sorted, buckets.values()):
        key = key_of(root, "survey", *(part for part, _ in bucket))
        members[key] = [u for _, u in bucket]
        if (known := workspace.fetch(key)) is not None:
            results.append(_Findings(key, known))
        else:
            listed = [utterances[u] for u in members[key]]
            parts = tuple((str(each.path), each.start, each.end, each.channel) for each in listed)
            tasks.append(_Decode(workspace, key, parts, MOST_DECODED_BYTES // count))
    results += dispatcher.run(Phase.SURVEY, tasks)
    takes, landmarks_of = {}, {}
    for result in results:
        position = 0
        for u, found in zip(members[result.key], result.findings, strict=True):
            if isinstance(found, str):
                faults[u] = found
                continue
            finding, packed = found
            landmarks_of[finding[0]] = packed
            decoded = (result.decoded, position) if result.decoded else None
            takes[u] = _take(utterances[u], files[str(utterances[u].path)], finding, decoded)
            position += finding[1]
    key = key_of(root, "copies", *sorted(landmarks_of))
    if (copies := workspace.fetch(key)) is None:
        sources = {take.source.content: take.source for take in takes.values()}
        in_order = [sources[content] for content in sorted(sources)]
        copies = find_copies(in_order, landmarks_of, workspace.sample_rate)
        workspace.keep(key, copies)
    return _summary(utterances, takes, faults, copies)


def glance(utterances: Sequence[Utterance], sample_rate: int) -> Survey:
    """A survey from file sizes and a sample of the headers, good for estimates alone."""
    faults, readable = _sifted(utterances)
    open_ended = [u for u in readable if utterances[u].end is None]
    seconds = {}
    for u in open_ended[:: len(open_ended) // _MOST_HEADERS + 1]:
        try:
            seconds[u] = audio_seconds(utterances[u].path)
        except InputError as error:
            faults[u] = str(error)
    usual = float(np.mean([*seconds.values()])) if seconds else 0.0
    takes = {}
    for u in (u for u in readable if u not in faults):
        utterance = utterances[u]
        length = (utterance.end or seconds.get(u, usual)) - utterance.start
        finding = key_of(u), max(0, round(length * sample_rate)), False, sample_rate, False
        takes[u] = _take(utterance, str(utterance.path), finding, None)
    return _summary(utterances, takes, faults, ())


def _sifted(utterances: Sequence[Utterance]) -> tuple[dict[int, str], list[int]]:
    """The faults that show on sight, and the positions of the other utterances."""
    faults = {u: fault for u, fault in enumerate(map(_fault_on_sight, utterances)) if fault}
    readable = [u for u in range(len(utterances)) if u not in faults]
    return faults, readable


def _fault_on_sight(utterance: Utterance) -> str:
    """What can be refused without reading a file through, as hashing it would."""
    with suppress(OSError, ValueError):
        if 0 < utterance.path.stat().st_size < _LARGE_FILE_BYTES:
            return ""
    try:
        audio_seconds(utterance.path, utterance.start, utterance.end)
    except InputError as error:
        return str(error)
    return ""


def _key_if_readable(path: str) -> Key:
    """A file that cannot be read is left for the decoder to explain."""
    with suppress(OSError):
        if os.path.isfile(path):  # noqa: PTH113 - a pipe would never end
            return file_key(path)
    return key_of(path)


def _take(
    utterance: Utterance, file: Key, finding: Finding, decoded: tuple[str, int] | None
) -> Take:
    path = str(utterance.path)
    channel = utterance.channel
    described = path if channel is None else f"{path}:{side(channel)}"
    described += f" ({utterance.origin})" if utterance.origin else ""
    known = path, utterance.start, utterance.end, described, file
    source = Source(*known, *finding, decoded=decoded, channel=channel)
    labels = utterance.speaker, utterance.session, utterance.text
    return Take(name_of(utterance), *labels, utterance.role, Clip.whole(source))


def _summary(
    utterances: Sequence[Utterance], takes: dict[int, Take], faults: dict[int, str], copies: Copies
) -> Survey:
    bad_files = [
        f"{utterances[u].origin}: {faults[u]}" if utterances[u].origin else faults[u]
        for u in sorted(faults)
    ]
    return Survey(dict(sorted(takes.items())), bad_files, copies)
