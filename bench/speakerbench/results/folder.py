"""A run on disk. Files are named by position, hold no pickle, and never lead outside the folder."""

import zipfile
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import MISSING, fields, replace
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from speakerbench.cache.atomic import replacing
from speakerbench.contracts.arrays import Float32
from speakerbench.errors import InputError
from speakerbench.results.consistency import record_faults, trials_faults
from speakerbench.results.json_files import read_json, write_json
from speakerbench.results.output_folder import COMMITTED
from speakerbench.results.record import (
    FORMAT_VERSION,
    Cell,
    Cost,
    ProtocolRecord,
    Record,
    RunRecord,
)
from speakerbench.results.run import Run
from speakerbench.results.trials import Details, Trials, originals_by_name

RECORD_FILE = "run.json"
SUMMARY_FILE = "baseline.json"
COSTS_FILE = "costs.json"
SCORES_FOLDER = "scores"

_TRIALS_ARRAYS = tuple(field.name for field in fields(Trials) if field.default is MISSING)
_OPTIONAL_ARRAYS = (
    "original", "by", "probe_seconds", "probe_columns", "probe_attributes",
    "model_seconds", "model_columns", "model_attributes",
)  # fmt: skip
# numpy and zipfile raise all of these for one damaged byte or another.
_ARCHIVE_ERRORS = (
    OSError, ValueError, KeyError, EOFError, MemoryError, OverflowError, RuntimeError, SyntaxError,
    TypeError, TokenError, zipfile.BadZipFile, zlib.error,
)  # fmt: skip


class _Costs(Record):
    format: int = FORMAT_VERSION
    costs: tuple[Cost, ...]


def write_run(run: Run, folder: Path) -> None:
    """Write the scores into a new folder, and the record last. Nothing is computed from them."""
    scores = folder / SCORES_FOLDER
    write_all_trials(run, folder)
    for position, cell in enumerate(run.record.cells):
        if cell.status == "ok":
            values = np.asarray(run.scores(cell), np.float32)
            with replacing(scores / _cell_name(position)) as temporary:
                np.savez(temporary, scores=values, cell=_identity(run.record, cell))
    write_json(folder / COSTS_FILE, _Costs(costs=run.costs))
    write_json(folder / RECORD_FILE, run.record)


def write_all_trials(run: Run, folder: Path) -> None:
    for position, protocol in enumerate(run.record.protocols):
        path = folder / SCORES_FOLDER / _trials_name(position)
        write_trials(path, run.trials[protocol.label], protocol)


def score_files(record: RunRecord) -> list[str]:
    """The names of the arrays that the run has or, if it is not finished, may come to have."""
    cells = [n for n, cell in enumerate(record.cells) if cell.status == "ok"]
    planned = range(len(record.protocols) * len(record.systems) * len(record.conditions))
    names = [*map(_trials_name, range(len(record.protocols)))]
    names += map(_cell_name, cells if record.finished else planned)
    return [f"{SCORES_FOLDER}/{name}" for name in names]


def holds_finished_run(folder: Path) -> bool:
    try:
        return read_record(folder).finished
    except InputError:
        return False


def read_record(folder: Path) -> RunRecord:
    """The content of `run.json`, whether or not the run finished."""
    if not folder.is_dir():
        problem = "is a file" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {problem}. Give the folder that `speakerbench run` wrote.")
    if not _current(folder, RECORD_FILE).exists():
        raise InputError(f"{folder} is not a run's folder: it has no {RECORD_FILE}.")
    return read_json(file_inside(folder, RECORD_FILE), RunRecord)


def read_run(folder: Path) -> Run:
    """A cell's scores are read, and checked, each time that they are asked for."""
    record = read_record(folder)
    if not record.finished:
        raise InputError(f"{folder} holds an unfinished run. Repeat its command to resume it.")
    _refuse(folder / RECORD_FILE, record_faults(record))
    # A notebook may change its working directory before it asks for scores.
    folder = folder.absolute()
    protocols = {protocol.label: protocol for protocol in record.protocols}
    trials = {
        protocol.label: read_trials(file_inside(folder, SCORES_FOLDER, _trials_name(n)), protocol)
        for n, protocol in enumerate(record.protocols)
    }
    paths = {
        (cell.protocol, cell.system, cell.condition): file_inside(
            folder, SCORES_FOLDER, _cell_name(n)
        )
        for n, cell in enumerate(record.cells)
        if cell.status == "ok"
    }

    def scores(cell: Cell) -> Float32:
        path = paths[cell.protocol, cell.system, cell.condition]
        return _read_scores(path, _identity(record, cell), protocols[cell.protocol].pairs)

    has_costs = _current(folder, COSTS_FILE).exists()
    costs = read_json(file_inside(folder, COSTS_FILE), _Costs).costs if has_costs else ()
    return Run(with_distinct_probes(record, trials), trials, scores, costs)


def _trials_name(position: int) -> str:
    return f"trials-{position}.npz"


def _cell_name(position: int) -> str:
    return f"cell-{position}.npz"


def _identity(record: RunRecord, cell: Cell) -> NDArray[np.str_]:
    trials = next(p.trials_fingerprint for p in record.protocols if p.label == cell.protocol)
    return np.array([cell.protocol, cell.system, cell.condition, trials, str(record.seed)])


def write_trials(path: Path, trials: Trials, protocol: ProtocolRecord) -> None:
    arrays = {name: getattr(trials, name) for name in _TRIALS_ARRAYS}
    if trials.by:
        arrays["by"] = np.array(trials.by)
    for side, details in (("probe", trials.probe_details), ("model", trials.model_details)):
        if details.seconds is not None:
            arrays[f"{side}_seconds"] = details.seconds
        if details.attributes:
            arrays[f"{side}_columns"] = np.array(list(details.attributes))
            arrays[f"{side}_attributes"] = np.stack(list(details.attributes.values()))
    with replacing(path) as temporary:
        np.savez(
            temporary, fingerprint=protocol.trials_fingerprint, original=trials.originals, **arrays
        )


def _current(folder: Path, *names: str) -> Path:
    """A command that was killed as it moved its files in has left some of them on their way."""
    moving = folder.joinpath(COMMITTED, *names)
    return moving if moving.exists() else folder.joinpath(*names)


def file_inside(folder: Path, *names: str) -> Path:
    path = _current(folder, *names)
    if not path.is_file():
        raise InputError(f"{path} is missing. Get a whole copy, or run the experiment again.")
    if not path.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{path} is a link that leads outside the run. Put the file in its place.")
    return path


def _refuse(path: Path, faults: Iterable[str]) -> None:
    advice = "Get a whole copy, or run the experiment again."
    if messages := [f"{path} is damaged: {fault}. {advice}" for fault in faults]:
        raise InputError(*messages)


def read_arrays(
    path: Path, names: Sequence[str], optional: Sequence[str] = ()
) -> dict[str, NDArray[Any]]:
    arrays = {}
    try:
        with zipfile.ZipFile(path) as archive:
            for name in (*names, *(n for n in optional if f"{n}.npy" in archive.namelist())):
                with archive.open(f"{name}.npy") as member:
                    arrays[name] = np.lib.format.read_array(member, allow_pickle=False)
                    # The checksum is tested only at the member's end.
                    if member.read(1):
                        raise ValueError(f"'{name}' is longer than its header says")
    except _ARCHIVE_ERRORS as error:
        _refuse(path, [str(error).rstrip(".") or "it ends early"])
    return arrays


def read_trials(path: Path, protocol: ProtocolRecord) -> Trials:
    arrays: dict[str, Any] = read_arrays(path, ("fingerprint", *_TRIALS_ARRAYS), _OPTIONAL_ARRAYS)
    if not np.array_equal(arrays.pop("fingerprint"), protocol.trials_fingerprint):
        _refuse(path, ["it holds the trials of another protocol or run"])
    flag = arrays.pop("identification")
    if flag.shape or flag.dtype != np.bool_:
        _refuse(path, ["'identification' is not one boolean"])
    by = tuple(_texts(path, arrays, "by").tolist())
    details: dict[str, Any] = {
        f"{side}_details": _details(path, arrays, side) for side in ("probe", "model")
    }
    trials = Trials(**arrays, identification=bool(flag), by=by, **details)
    _refuse(path, trials_faults(trials, protocol))
    return trials if "original" in arrays else replace(trials, original=originals_by_name(trials))


def _texts(path: Path, arrays: dict[str, Any], name: str, axes: int = 1) -> NDArray[np.str_]:
    """Takes the array out of `arrays`. One that is absent is empty."""
    texts: NDArray[np.str_] = arrays.pop(name, np.empty((0,) * axes, np.str_))
    if texts.ndim != axes or texts.dtype.kind != "U":
        _refuse(path, [f"'{name}' is not text"])
    return texts


def _details(path: Path, arrays: dict[str, Any], side: str) -> Details:
    columns = _texts(path, arrays, f"{side}_columns").tolist()
    values = _texts(path, arrays, f"{side}_attributes", axes=2)
    if len(columns) != len(values):
        _refuse(path, [f"'{side}_attributes' does not have a row for each column"])
    return Details(arrays.pop(f"{side}_seconds", None), dict(zip(columns, values, strict=True)))


def with_distinct_probes(record: RunRecord, trials: Mapping[str, Trials]) -> RunRecord:
    """Format 1 counted a probe again in each repeat."""
    protocols = (
        p.model_copy(update={"probes": trials[p.label].distinct()}) for p in record.protocols
    )
    return record.model_copy(update={"protocols": tuple(protocols)})


def _read_scores(path: Path, identity: NDArray[np.str_], pairs: int) -> Float32:
    arrays = read_arrays(path, ("cell", "scores"))
    scores = arrays["scores"]
    if not np.array_equal(arrays["cell"], identity):
        _refuse(path, ["it holds the scores of another cell or run"])
    if scores.shape != (pairs,) or scores.dtype != np.float32:
        _refuse(path, [f"'scores' is not {pairs} 32-bit floats"])
    if np.isnan(scores).any():
        _refuse(path, ["a score is NaN"])
    return scores
