"""A Kaldi data folder."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple

import speakerbench as sb
from speakerbench_datasets.beside import unused_lists
from speakerbench_datasets.listing import (
    Line,
    attributes_in,
    composed,
    in_order,
    keyed,
    lookalike_speakers,
    under_two_speakers,
    without_copies,
    working_folder,
)
from speakerbench_datasets.pipes import ListedFile, NotAConversion, source_of

_ARCHIVE_OFFSET = re.compile(r":\d+(\[.*\])?$")
_CHAPTER = re.compile(r"((?:lbi-)?\d+-\d+) \1-\d{4}")
_ATTRIBUTES = ("gender", "age", "accent", "nationality", "lang", "genre")
# Kaldi works these out from the lists that are read, so they can change nothing.
_DERIVED = ("spk2utt", "utt2dur", "reco2dur", "utt2num_frames", "feats.scp", "cmvn.scp", "vad.scp")
_RESAMPLING = "wav.scp's conversion to a rate of {}: audio is read at the run's own sample rate"
_ByKey = dict[str, dict[str, str]]


class _Part(NamedTuple):
    utterance: str
    recording: str
    start: float
    end: float | None
    origin: str
    channel: int | None = None


@dataclass(frozen=True)
class Kaldi:
    """A Kaldi data folder: `wav.scp` and `utt2spk`, and any `segments`, `text` and `utt2session`.

    A file named `trials` there is the trial list, unless `trials=false`. A command in `wav.scp`
    is never run: one that only converts gives its file and channel, and any other is refused.
    """

    name: ClassVar[str] = "kaldi"
    path: Path
    trials: bool = True

    @classmethod
    def recognise(cls, path: Path) -> "Kaldi | None":
        return cls(path) if path.name == "wav.scp" or (path / "wav.scp").is_file() else None

    def load(self) -> "sb.Corpus":
        folder = self.path.parent if self.path.is_file() else self.path
        faults: list[str] = []
        optional = [
            name for name in ("segments", "text", "utt2session") if (folder / name).is_file()
        ]
        lists = {name: keyed(folder / name, faults) for name in ("wav.scp", "utt2spk", *optional)}
        speakers, texts, sessions = (
            lists.get(name, {}) for name in ("utt2spk", "text", "utt2session")
        )
        by_speaker, by_utterance, described = _attributes(folder)
        sources = _sources(lists["wav.scp"], faults)
        base = working_folder(folder, (source.path for source in sources.values()))
        listed = lists.get("segments", lists["wav.scp"])
        utterances = []
        for part in _segments(listed, faults) if "segments" in lists else _whole(listed):
            name = part.utterance
            if not (source := sources.get(part.recording)):
                faults.append(f"{part.origin}: wav.scp has no recording '{part.recording}'.")
            elif name not in speakers:
                faults.append(f"{part.origin}: utt2spk gives '{name}' no speaker. Add it there.")
            elif source.is_mono and part.channel:
                faults.append(
                    f"{part.origin}: channels count from 0, and the command in wav.scp leaves only "
                    "one. Remove this fifth column."
                )
            else:
                speaker = composed(speakers[name].value)
                utterances.append(
                    sb.Utterance(
                        base / source.path,
                        speaker,
                        sessions[name].value if name in sessions else "",
                        composed(texts[name].value) if name in texts else "",
                        part.start,
                        part.end,
                        id=name,
                        origin=part.origin,
                        channel=source.channel if source.is_mono else part.channel,
                        attributes=by_speaker.get(speaker, {}) | by_utterance.get(name, {}),
                    )
                )
        for name, line in speakers.items():
            if not line.value:
                faults.append(f"{line.origin}: expected an utterance and its speaker.")
            elif name not in listed:
                faults.append(f"{line.origin}: '{name}' has no audio. Add it, or remove the line.")
        if not (utterances or faults):
            faults.append(f"{folder} lists no utterances.")
        faults += under_two_speakers(utterances, "name each, as in `sph2pipe -c 2 FILE |`")
        ordered = in_order(utterances, faults)
        has_trials = self.trials and (folder / "trials").is_file()
        # A trial list may name either copy of a clip.
        ordered, copies = (ordered, ()) if has_trials else without_copies(ordered)
        trials = sb.read_trial_list(folder / "trials") if has_trials else None
        used = (*lists, *described, *["trials"] * has_trials)
        unused = unused_lists(folder, ordered, [folder / name for name in (*used, *_DERIVED)])
        rates = sorted({source.rate for source in sources.values()} - {""})
        return sb.Corpus(
            ordered,
            trials,
            caveats=lookalike_speakers(ordered) + _chapters_as_speakers(ordered),
            used=used,
            passed_over=(*copies, *unused, *(_RESAMPLING.format(rate) for rate in rates)),
        )


def _attributes(folder: Path) -> tuple[_ByKey, _ByKey, list[str]]:
    """The attributes by speaker and by utterance, and the names of the lists that gave them."""
    speakers, utterances = (
        [(name, path) for name in _ATTRIBUTES if (path := folder / f"{key}2{name}").is_file()]
        for key in ("spk", "utt")
    )
    names = [path.name for _, path in speakers + utterances]
    return attributes_in(speakers), attributes_in(utterances), names


def _sources(recordings: Mapping[str, Line], faults: list[str]) -> dict[str, ListedFile]:
    sources = {}
    for key, (value, origin) in recordings.items():
        sources[key] = ListedFile(value.strip("\"'").replace("\\", "/"))
        if value.endswith("|") or value.startswith("|"):
            try:
                sources[key] = source_of(value)
            except NotAConversion as error:
                faults.append(
                    f"{origin} is a shell command that may do more than convert a file ({error}), "
                    f"and none is ever run: '{value[:80]}'. Run it yourself, save its output as a "
                    "WAV file, and put that file's path there."
                )
        elif value in ("", "-") or _ARCHIVE_OFFSET.search(value):
            faults.append(f"{origin}: expected a name and the path of an audio file.")
    return sources


def _chapters_as_speakers(utterances: "Sequence[sb.Utterance]") -> tuple[str, ...]:
    if not all(_CHAPTER.fullmatch(f"{each.speaker} {each.id}") for each in utterances):
        return ()
    return (
        "utt2spk makes each chapter a speaker, as Kaldi's LibriSpeech recipe does, so a reader's "
        "chapters count as different people. For real speakers, name LibriSpeech's own folder.",
    )


def _whole(recordings: Mapping[str, Line]) -> Iterator[_Part]:
    return (_Part(name, name, 0.0, None, line.origin) for name, line in recordings.items())


def _segments(lines: Mapping[str, Line], faults: list[str]) -> Iterator[_Part]:
    for name, (value, origin) in lines.items():
        fields = value.split()
        channel = int(fields.pop()) if re.fullmatch(r"(\S+\s+){3}[0-9]{1,3}", value) else None
        start, end = map(sb.parse_number, fields[1:]) if len(fields) == 3 else (math.nan, math.nan)
        if 0 <= start < math.inf and (start < end < math.inf or end == -1):
            yield _Part(name, fields[0], start, None if end == -1 else end, origin, channel)
        else:
            faults.append(
                f"{origin}: expected an utterance, its recording, its start and a later end in "
                "seconds (or -1 for the recording's end), then any channel as 0 or 1, "
                f"and found '{name} {value[:80]}'."
            )


@sb.hookimpl
def speakerbench_datasets() -> "list[type[sb.Dataset]]":
    return [Kaldi]
