"""Finds the audio to score, and where its speech is."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

from speakerbench.contracts.corpus import Corpus, Utterance
from speakerbench.contracts.segments import Segments
from speakerbench.engine.plan import load_corpus
from speakerbench.errors import InputError, some_of
from speakerbench.io.audio import AudioHeader, audio_header, find_audio
from speakerbench.io.label_formats import FOR_EVER, Span
from speakerbench.io.labels import (
    Channels,
    files_under,
    find_label_files,
    read_speech_labels,
    segments_of,
)
from speakerbench.io.names import with_side
from speakerbench.io.tables import read_table
from speakerbench.locations import locate
from speakerbench.protocol.grid import Grid
from speakerbench.registry.spec import files_named

# Labels round their times. Much further past the end, they are in another unit or of another file.
OVERHANG_SECONDS = 1.0
_PATH = {"path": ("file", "file_name", "file_path", "audio", "audio_path", "audio_filepath", "wav")}
_SPEAKER_AND_PART = {
    "speaker": ("speaker_id", "speaker_name", "spk", "spk_id"),
    "start": ("start_time", "begin", "onset", "offset"),
    "end": ("end_time", "stop"),
    "channel": ("side",),
}


@dataclass(frozen=True)
class Labelled:
    corpus: Corpus
    source: str | None
    """Where the labels came from. With None there are none, and utterances are to be joined."""
    unit: str = "speaker"
    """What an utterance's `speaker` stands for: a speaker, or a recording."""
    scored: Mapping[int, Segments] = field(default_factory=dict)
    """By an utterance's position, the regions that count, where they are not all of it."""


def labelled_corpus(grid: Grid, labels: Path | None, uem: Path | None = None) -> Labelled:
    """The `grid`'s corpus with the `labels` and `uem` given, or else with those beside it."""
    reader = grid.dataset.parts[0]
    named = files_named(reader)
    home = next((path if path.is_dir() else path.parent for path in named), None)
    given = labels and locate(labels, Path.cwd())
    files, unused = _label_files(given, home, named)
    if not files and uem:
        raise InputError(f"{uem} gives regions to score, and no labels were found. Give --labels.")
    if not files:
        return _as_it_stands(grid, unused)
    audio = _without_speakers(reader.name, named[0]) if named else None
    corpus = load_corpus(grid.dataset) if audio is None else _recordings(audio, home or Path())
    labelled = Labelled(corpus, "", "speaker" if audio is None else "recording")
    # A manifest may choose some of a folder's recordings, and the labels cover them all.
    nearby = find_audio(home or files[0].parent)
    labelled = _with_labels(labelled, files, _uem_files(uem, given, home), nearby, bool(uem))
    return replace(labelled, source=f"{labelled.source}{_not_used(unused)}")


def _label_files(
    given: Path | None, home: Path | None, named: Sequence[Path]
) -> tuple[list[Path], list[Path]]:
    """The label files to read, and those that were found and might have been meant."""
    if given and not given.is_dir():
        return [given], []
    if (folder := given or home) is None:
        return [], []
    files, *others = [form for form in find_label_files(folder) if form[0] not in named] or [[]]
    if given and not files:
        raise InputError(
            f"{given} holds no RTTM, TextGrid or Audacity labels. Give --labels the file itself."
        )
    tables = (file for file in folder.glob("[!.]*.[ct]sv") if file.name != "manifest.csv")
    return files, sorted(set(tables).union(*others) - {*files, *named})


def _uem_files(uem: Path | None, labels: Path | None, home: Path | None) -> list[Path]:
    """Those given, or else those with the labels, or else those with the audio."""
    if uem:
        uem = locate(uem, Path.cwd())
        files = files_under(uem, ".uem") if uem.is_dir() else [uem]
        if not files or files[0].suffix.lower() != ".uem":
            raise InputError(f"--uem needs a .uem file or a folder of them, and {uem} is neither.")
        return files
    files = []
    if labels and labels.is_dir():
        files = files_under(labels, ".uem")
    elif labels:
        files = sorted(labels.parent.glob("[!.]*.[uU][eE][mM]"))
        files = [file for file in files if file.stem == labels.stem] or files
    return files or (files_under(home, ".uem") if home else [])


def _not_used(files: Sequence[Path]) -> str:
    return f". Found and not used: {some_of([file.name for file in files], 5)}" if files else ""


def _as_it_stands(grid: Grid, unused: Sequence[Path]) -> Labelled:
    try:
        corpus = load_corpus(grid.dataset)
    except InputError as error:
        hint = (
            "No speech labels were found, so this was read as a corpus of speakers. If it has "
            "labels, give the audio's folder as --dataset and the labels as --labels"
            f"{_not_used(unused)}."
        )
        hints = [hint] if files_named(grid.dataset.parts[0]) else []
        raise InputError(*hints, *error.args) from error
    scored = [each for each in corpus.utterances if each.role != "background"]
    bare = [each for each in scored if each.speech is None]
    if len(bare) == len(scored):
        advice = [f"No labels were read{_not_used(unused)}. Give --labels any that holds them."]
        return Labelled(
            replace(corpus, caveats=(*corpus.caveats, *(advice if unused else ()))), None
        )
    if bare:
        raise InputError(*(f"{u.path} has no speech labels, though others have." for u in bare))
    return Labelled(corpus, f"the corpus{_not_used(unused)}")


def _without_speakers(reader: str, path: Path) -> list[Path] | None:
    """Labelled recordings need no speakers, though a folder's or a manifest's reader does."""
    if reader == "folder":
        if files := find_audio(path):
            return files
        raise InputError(f"{path} holds no audio files. Check the path.")
    if reader != "manifest":
        return None
    table = read_table(path / "manifest.csv" if path.is_dir() else path, _PATH, _SPEAKER_AND_PART)
    if any(table.cells("speaker")):
        return None
    if any(table.cells("start")) or any(table.cells("end")):
        raise InputError(
            f"{table.path} lists parts of files and no speakers. If those are the speech, give it "
            "as --labels. To score those parts alone, name each one's speaker or recording in a "
            "column `speaker`."
        )
    if any(table.cells("channel")):
        raise InputError(
            f"{table.path} lists channels and no speakers. Name each one's speaker or recording "
            "in a column `speaker`."
        )
    cells = table.cells("path")
    if blank := [table.origin(row) for row, cell in enumerate(cells) if not cell]:
        raise InputError(*(f"{origin} has no path. Fill it in." for origin in blank))
    typed = (Path(cell.replace("\\", "/")).expanduser() for cell in cells)
    return sorted({table.path.parent / each for each in typed})


def _recordings(files: Sequence[Path], home: Path) -> Corpus:
    names = [Path(os.path.relpath(file, home)).as_posix() for file in files]
    return Corpus([Utterance(file, name, id=name) for file, name in zip(files, names, strict=True)])


def _with_labels(
    labelled: Labelled,
    files: Sequence[Path],
    uem_files: Sequence[Path],
    nearby: Sequence[Path],
    is_uem_given: bool,
) -> Labelled:
    listed = labelled.corpus.utterances
    paths = {each.path for each in listed}
    labels = read_speech_labels(files, [*paths, *nearby])
    speech, source = labels.match(paths), labels.reading
    regions = None
    if uem_files:
        uem = read_speech_labels(uem_files)
        if (found := uem.match(paths)) or is_uem_given:
            regions, source = found, f"{source}, scored within the regions of {uem.reading}"
        else:
            source += _not_used(uem_files)
    names = some_of([str(file) for file in files], 3)
    faults = []
    if stray := labels.unused([*paths, *nearby]):
        faults.append(
            f"{names} has labels that match no recording: {some_of(stray)}. Correct those names, "
            "or remove their labels. A TextGrid or Audacity file is named after its recording."
        )
    # Most RTTM files say channel 1 of any recording, and mean the whole of it.
    by_channel = any(channel for channels in speech.values() for channel in channels)
    if not by_channel and any(u.channel is None and _header(u.path).channels > 1 for u in listed):
        source += ". They name no second channel, so the channels of a file are mixed"
    utterances, scored = list[Utterance](), {}
    for each in (side for u in listed for side in _sides(u, speech.get(u.path, {}), by_channel)):
        name = with_side(str(each.path), each.channel)
        spans = _spans_of(each, speech.get(each.path, {}))
        within = _spans_of(each, regions.get(each.path, {}), any_channel=True) if regions else []
        if each.role != "background" and not spans:
            faults.append(
                f"{name} has no labels in {names}. Label it or leave it out. If it holds no "
                "speech, give it a CSV row with no times, or one region labelled non-speech."
            )
        elif each.role != "background" and regions is not None and not within:
            faults.append(
                f"{name} has no region to score in {uem.reading}. Add a line for it, or list the "
                "other recordings in a manifest."
            )
        part = _trimmed(each, segments_of(within, "scored"), segments_of(spans))
        if within or segments_of(spans, "unscored"):
            scored[len(utterances)] = Segments(_scored([*spans, *within]).bounds - part.start)
        truth = Segments(segments_of(spans).bounds - part.start) if spans else None
        utterances.append(replace(part, speech=truth))
    if faults:
        raise InputError(*dict.fromkeys(faults))
    return Labelled(replace(labelled.corpus, utterances=utterances), source, labelled.unit, scored)


def _header(path: Path) -> AudioHeader:
    try:
        return audio_header(path)
    except InputError:
        return AudioHeader(1, 1, 0.0)  # The survey says what is wrong with the file.


def _trimmed(utterance: Utterance, regions: Segments, speech: Segments) -> Utterance:
    """The part from the first scored region to the last.

    What lies outside has no labels, and should move neither a threshold nor the SNR.
    """
    if not regions:
        return utterance
    seconds = _header(utterance.path).seconds
    start = max(utterance.start, float(regions.bounds.min()))
    end = min(utterance.end or seconds, float(regions.bounds.max()))
    # Labels that overrun the file are refused later, and only on an utterance left whole.
    if start >= end or speech.bounds.max(initial=0) > seconds + OVERHANG_SECONDS:
        return utterance
    return replace(utterance, start=start, end=utterance.end if end >= seconds else end)


def _sides(utterance: Utterance, labels: Channels, by_channel: bool) -> list[Utterance]:
    """An utterance for each labelled channel, as for the two sides of a call."""
    channels = sorted(channel for channel in labels if channel is not None)
    is_whole_call = by_channel and channels and utterance.channel is None
    if not is_whole_call or _header(utterance.path).channels < 2:
        return [utterance]
    name = utterance.id or utterance.path.name
    return [replace(utterance, channel=each, id=with_side(name, each)) for each in channels]


def _spans_of(utterance: Utterance, labels: Channels, *, any_channel: bool = False) -> list[Span]:
    """With `any_channel`, what is said of the first channel alone holds for every channel."""
    is_for_all = utterance.channel is None or (any_channel and not any(labels))
    own = (spans for at, spans in labels.items() if is_for_all or at in (None, utterance.channel))
    return [span for spans in own for span in spans]


def _scored(spans: Sequence[Span]) -> Segments:
    """The regions to score, or else all time, minus those that are not to be scored."""
    is_bounded = any(span.kind == "scored" for span in spans)
    within = segments_of(spans, "scored") if is_bounded else Segments([(0, FOR_EVER)])
    left_out = segments_of(spans, "unscored")
    edges = sorted({*within.bounds.ravel(), *left_out.bounds.ravel()})
    pieces = pairwise(edges)
    return Segments([(a, b) for a, b in pieces if within.contains(a) and not left_out.contains(a)])
