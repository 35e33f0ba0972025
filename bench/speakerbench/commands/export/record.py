"""What an export keeps for `score`. Its files are found by position, never by a stored name."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from speakerbench.errors import InputError
from speakerbench.results.folder import file_inside, read_arrays, read_trials, write_trials
from speakerbench.results.json_files import read_json
from speakerbench.results.record import FORMAT_VERSION, ProtocolRecord, Record, RunRecord
from speakerbench.results.trials import Trials

EXPORT_FILE = "export.json"
KEYS_FOLDER = "keys"
TRIALS_FILE = "trials"
VOXCELEB_TRIALS_FILE = "trials-voxceleb.txt"


class ExportPart(Record):
    """One set's probes under one condition. A set is one enrolment and the probes that meet it."""

    folder: str
    protocol: str
    repeat: int
    text: str
    condition: str
    pairs: int


class ExportRecord(Record):
    format: int = FORMAT_VERSION
    finished: bool = False
    files: int = 0
    seconds: float = 0.0
    peak: float = 0.0
    """The largest magnitude of any sample. Full scale is 1."""
    met: tuple[str, ...] = ()
    """The kinds of noise in enrolment."""
    parts: tuple[ExportPart, ...] = ()
    """By protocol, condition and set, as the lines of the whole trial list are."""
    run: RunRecord
    """With no system and no cell."""


@dataclass(frozen=True, eq=False)
class TrialKey:
    """One protocol's trials, and the ids under which they left."""

    trials: Trials
    models: NDArray[np.str_]
    probes: NDArray[np.str_]
    """By condition and probe."""


@dataclass(frozen=True, eq=False)
class Export:
    record: ExportRecord
    keys: tuple[TrialKey, ...]
    """For each protocol."""


def write_key(folder: Path, position: int, key: TrialKey, protocol: ProtocolRecord) -> None:
    (folder / KEYS_FOLDER).mkdir(exist_ok=True)
    write_trials(folder / KEYS_FOLDER / f"trials-{position}.npz", key.trials, protocol)
    np.savez(folder / KEYS_FOLDER / f"ids-{position}.npz", models=key.models, probes=key.probes)


def read_export_record(folder: Path) -> ExportRecord:
    return read_json(file_inside(folder, EXPORT_FILE), ExportRecord)


def read_export(folder: Path) -> Export:
    if not (folder / EXPORT_FILE).exists():
        raise InputError(
            f"{folder} is no export: it has no {EXPORT_FILE}. Give a trial list, or the folder "
            "that `speakerbench export` wrote."
        )
    record = read_export_record(folder)
    if not record.finished:
        raise InputError(f"{folder} holds an unfinished export. Repeat its command.")
    run = record.run
    listed = sum(part.pairs for part in record.parts)
    if not listed or listed != len(run.conditions) * sum(each.pairs for each in run.protocols):
        raise InputError(f"{folder / EXPORT_FILE} is damaged: its counts disagree. Export again.")
    keys = []
    for position, protocol in enumerate(run.protocols):
        trials = read_trials(file_inside(folder, KEYS_FOLDER, f"trials-{position}.npz"), protocol)
        path = file_inside(folder, KEYS_FOLDER, f"ids-{position}.npz")
        ids = read_arrays(path, ("models", "probes"))
        shapes = {
            "models": trials.models.shape,
            "probes": (len(run.conditions), len(trials.probes)),
        }
        if any(ids[name].shape != shapes[name] or ids[name].dtype.kind != "U" for name in ids):
            raise InputError(f"{path} is damaged: its ids do not fit the trials. Export again.")
        keys.append(TrialKey(trials, **ids))
    return Export(record, tuple(keys))


def export_of(trials: Path) -> Path | None:
    """The export that this path is, or whose trial list it is."""
    if trials.is_dir():
        return trials
    if trials.name not in (TRIALS_FILE, VOXCELEB_TRIALS_FILE) or not trials.is_file():
        return None
    # A list lies at the top, or in the folder of a set's condition.
    folders = *trials.parents[:3:2], *trials.resolve().parents[:3:2]
    return next((folder for folder in folders if (folder / EXPORT_FILE).exists()), None)
