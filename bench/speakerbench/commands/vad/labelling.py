"""Finds the audio to score, and where its speech is."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from speakerbench.contracts.corpus import Corpus, Utterance
from speakerbench.contracts.segments import Segments
from speakerbench.engine.plan import load_corpus
from speakerbench.errors import InputError, some_of
from speakerbench.io.audio import find_audio
from speakerbench.io.labels import read_speech_labels
from speakerbench.io.tables import read_table
from speakerbench.locations import locate
from speakerbench.protocol.grid import Grid
from speakerbench.registry.spec import files_named

_LABEL_TABLES = ("labels.csv", "segments.csv")
_PATH = {"path": ("file", "file_name", "file_path", "audio", "audio_path", "audio_filepath", "wav")}
_SPEAKER_AND_PART = {
    "speaker": ("speaker_id", "speaker_name", "spk", "spk_id"),
    "start": ("start_time", "begin", "onset", "offset"),
    "end": ("end_time", "stop"),
}


@dataclass(frozen=True)
class Labelled:
    corpus: Corpus
    source: str | None
    """Where the labels came from. With None there are none, and utterances are to be joined."""
    unit: str = "speaker"
    """What an utterance's `speaker` stands for: a speaker, or a recording."""


def labelled_corpus(grid: Grid, labels: Path | None) -> Labelled:
    reader = grid.dataset.parts[0]
    named = files_named(reader)
    home = next((path if path.is_dir() else path.parent for path in named), None)
    found = locate(labels, Path.cwd()) if labels else _labels_in(home, named) if home else None
    if found is None:
        return _as_it_stands(grid)
    files = _without_speakers(reader.name, named[0]) if named else None
    corpus = load_corpus(grid) if files is None else _recordings(files, home or Path())
    source = found.name if labels or found != home else "the RTTM files beside the audio"
    utterances = _with_labels(corpus.utterances, found, home)
    unit = "speaker" if files is None else "recording"
    return Labelled(replace(corpus, utterances=utterances), source, unit)


def _labels_in(home: Path, named: Sequence[Path]) -> Path | None:
    if any(home.rglob("[!.]*.[rR][tT][tT][mM]")):
        return home
    tables = (home / name for name in _LABEL_TABLES)
    return next((table for table in tables if table.is_file() and table not in named), None)


def _as_it_stands(grid: Grid) -> Labelled:
    try:
        corpus = load_corpus(grid)
    except InputError as error:
        hint = (
            "No speech labels were found, so this was read as a corpus of speakers. If it has "
            "labels, give the audio's folder as --dataset and the labels as --labels."
        )
        hints = [hint] if files_named(grid.dataset.parts[0]) else []
        raise InputError(*hints, *error.args) from error
    scored = [each for each in corpus.utterances if each.role != "background"]
    bare = [each for each in scored if each.speech is None]
    if len(bare) == len(scored):
        return Labelled(corpus, None)
    if bare:
        raise InputError(*(f"{u.path} has no speech labels, though others have." for u in bare))
    return Labelled(corpus, "the corpus")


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
    cells = table.cells("path")
    if blank := [table.origin(row) for row, cell in enumerate(cells) if not cell]:
        raise InputError(*(f"{origin} has no path. Fill it in." for origin in blank))
    typed = (Path(cell.replace("\\", "/")).expanduser() for cell in cells)
    return sorted({table.path.parent / each for each in typed})


def _recordings(files: Sequence[Path], home: Path) -> Corpus:
    names = [Path(os.path.relpath(file, home)).as_posix() for file in files]
    return Corpus([Utterance(file, name, id=name) for file, name in zip(files, names, strict=True)])


def _with_labels(utterances: Sequence[Utterance], file: Path, home: Path | None) -> list[Utterance]:
    labels, paths = read_speech_labels(file), {each.path for each in utterances}
    speech = labels.match(paths)
    scored = {each.path for each in utterances if each.role != "background"}
    faults = [
        f"{path} has no labels in {file}. Label it or leave it out. If it holds no speech, give "
        "it a CSV row with no times, or an RTTM turn of no length."
        for path in sorted(scored - speech.keys())
    ]
    # A manifest may choose some of a folder's recordings, and the labels cover them all.
    if labels.unused(paths) and (
        stray := labels.unused([*paths, *find_audio(home or file.parent)])
    ):
        faults.insert(
            0, f"{file} has labels that match no recording: {some_of(stray)}. Correct those "
            "names, or remove their rows."
        )  # fmt: skip
    if faults:
        raise InputError(*faults)
    return [
        replace(each, speech=Segments(speech[each.path].bounds - each.start))
        if each.path in speech
        else each
        for each in utterances
    ]
