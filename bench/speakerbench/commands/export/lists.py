"""An export's lists, as other toolkits read them. Every path starts from the export's folder."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import numpy as np

from speakerbench.cache.atomic import replacing
from speakerbench.commands.export.naming import ListedAudio, NamedSet
from speakerbench.commands.export.record import TRIALS_FILE, VOXCELEB_TRIALS_FILE, ExportPart
from speakerbench.report.escape import csv_text

_DATA_FILES = "wav.scp", "utt2spk", "spk2utt", "speechbrain.csv"
_TRIAL_LINES = {
    TRIALS_FILE: ("{} {} nontarget\n", "{} {} target\n"),
    VOXCELEB_TRIALS_FILE: ("0 {} {}\n", "1 {} {}\n"),
}

LIST_FILES = (
    *(f"{folder}/{name}" for folder in ("enrol", "background", "test") for name in _DATA_FILES),
    *(f"set-*/*/{name}" for name in (*_DATA_FILES, "manifest.csv", *_TRIAL_LINES)),
    *_TRIAL_LINES,
    "wav.scp",
    "ids.csv",
    "parts.csv",
)
"""Globs."""


def write_lists(
    folder: Path, parts: Sequence[tuple[ExportPart, NamedSet, int]], sample_rate: int
) -> None:
    """Each part comes with its set, and the position of its condition."""
    sets = list(dict.fromkeys(named for _, named, _ in parts))
    for place, held in ((folder, sets), *((folder / named.folder, [named]) for named in sets)):
        _write_data(place / "enrol", (e for s in held for e in s.enrolment), sample_rate)
        _write_data(place / "background", (e for s in held for e in s.background), sample_rate)
    _write_data(folder / "test", (e for _, s, at in parts for e in s.probes[at]), sample_rate)
    for part, named, condition in parts:
        probes = named.probes[condition]
        _write_data(folder / part.folder, probes, sample_rate)
        _write_manifest(folder / part.folder, [*named.enrolment, *named.background, *probes])
    for name, templates in _TRIAL_LINES.items():
        with _text_file(folder / name) as whole:
            for part, named, condition in parts:
                with _text_file(folder / part.folder / name) as own:
                    for lines in _trial_lines(named, named.probes[condition], templates):
                        own.write(lines)
                        whole.write(lines)
    audio = (e for s in sets for own in (s.enrolment, s.background, *s.probes) for e in own)
    with _text_file(folder / "wav.scp") as file:
        file.writelines(sorted({f"{e.wav.stem} {e.wav.path}\n" for e in audio}))
    headings = "id", "role", "original", "speaker", "folder", "condition", "audio"
    _write_table(folder / "ids.csv", headings, (map(csv_text, row) for row in _id_rows(parts)))
    rows = ([csv_text(str(value)) for _, value in part] for part, _, _ in parts)
    _write_table(folder / "parts.csv", list(ExportPart.model_fields), rows)


def _id_rows(parts: Sequence[tuple[ExportPart, NamedSet, int]]) -> Iterator[tuple[str, ...]]:
    """Each id, with the corpus's own names for it and for its speaker."""
    for part, named, condition in parts:
        places = [(named.probes[condition], part.folder, part.condition)]
        if not condition:
            for name, model in zip(named.models, named.round.models, strict=True):
                yield name, "model", model.name, model.speaker, named.folder, "", ""
            places.insert(0, ([*named.enrolment, *named.background], named.folder, ""))
        for entries, folder, label in places:
            for e in entries:
                yield e.id, e.role, e.take.name, e.take.speaker, folder, label, e.wav.stem


def _trial_lines(
    named: NamedSet, probes: Sequence[ListedAudio], templates: tuple[str, str]
) -> Iterator[str]:
    """A probe's at a time. `templates` are for a non-target and a target trial."""
    each, models = named.round, np.array(named.models, object)
    speakers = np.array([model.speaker for model in each.models])
    for at, probe in enumerate(probes):
        if each.pairs:
            own = slice(each.starts[at], each.starts[at + 1])
            met, targets = models[each.pairs.model[own]], each.pairs.target[own]
        else:
            met, targets = models, speakers == probe.take.speaker
        listed = zip(met.tolist(), targets.tolist(), strict=True)
        yield "".join([templates[is_target].format(model, probe.id) for model, is_target in listed])


def _write_data(folder: Path, entries: Iterable[ListedAudio], sample_rate: int) -> None:
    """A Kaldi data folder, and the same as a table."""
    ordered = [entry for _, entry in sorted({entry.id: entry for entry in entries}.items())]
    if not ordered:
        return
    owned: dict[str, list[str]] = {}
    for entry in ordered:
        owned.setdefault(entry.owner, []).append(entry.id)
    for name, lines in (
        ("wav.scp", (f"{entry.id} {entry.wav.path}\n" for entry in ordered)),
        ("utt2spk", (f"{entry.id} {entry.owner}\n" for entry in ordered)),
        ("spk2utt", (f"{owner} {' '.join(ids)}\n" for owner, ids in owned.items())),
    ):
        with _text_file(folder / name) as file:
            file.writelines(lines)
    rows = (
        (e.id, e.wav.samples / sample_rate, f"$data_root/{e.wav.path}", 0, e.wav.samples, e.owner)
        for e in ordered
    )
    headings = "ID", "duration", "wav", "start", "stop", "spk_id"
    _write_table(folder / "speechbrain.csv", headings, rows)


def _write_manifest(folder: Path, entries: Iterable[ListedAudio]) -> None:
    _write_table(
        folder / "manifest.csv",
        ("id", "path", "speaker", "role", "session", "text"),
        (
            (e.id, f"../../{e.wav.path}", e.speaker, e.role, *map(csv_text, (t.session, t.text)))
            for e in entries
            for t in [e.take]
        ),
    )


def _write_table(path: Path, headings: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    with _text_file(path) as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(headings)
        writer.writerows(rows)


@contextmanager
def _text_file(path: Path) -> Iterator[TextIO]:
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        yield file
