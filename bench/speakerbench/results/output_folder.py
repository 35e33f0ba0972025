"""Takes a folder for a run, without harm to what is in it."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from speakerbench.errors import InputError
from speakerbench.results.folder import RECORD_FILE, read_record
from speakerbench.results.record import RunRecord

WORK_FOLDER = ".speakerbench-work"

_WRITTEN = (
    "results.csv", "comparisons.csv", "report.md", "report.html", "baseline.json", "costs.json",
)  # fmt: skip
ADVICE = "Choose another --out, or pass --overwrite to replace it."


def default_folder(record: RunRecord) -> Path:
    """`runs/NAME`, numbered if another experiment has that."""
    name = folder_name(record.name)
    return next(folder for folder in numbered_folders(name) if not conflict(folder, record))


def folder_name(name: str) -> str:
    return re.sub(r"[^\w.-]+", "-", name).strip("-.")[:60] or "experiment"


def numbered_folders(name: str) -> Iterator[Path]:
    return (Path("runs", f"{name}-{number}" if number > 1 else name) for number in count(1))


def conflict(folder: Path, record: RunRecord) -> str:
    """Why writing this run there would lose something, if it would."""
    if not (folder / RECORD_FILE).exists():
        found = [name for name in _WRITTEN if (folder / name).exists()]
        return f"{folder} is no run's folder, and holds a {found[0]}. {ADVICE}" if found else ""
    try:
        held = read_record(folder)
    except InputError as error:
        return f"{error} {ADVICE}"
    return difference(folder, held, record)


def difference(folder: Path, held: RunRecord, record: RunRecord) -> str:
    """How what the folder holds is another experiment, if it is."""
    keys = record.experiment | held.experiment
    differing = [key for key in keys if held.experiment.get(key) != record.experiment.get(key)]
    trials = [[protocol.trials_fingerprint for protocol in r.protocols] for r in (held, record)]
    if not differing and all(trials) and trials[0] != trials[1]:
        differing = ["audio or trials"]
    if not differing:
        return ""
    return f"{folder} holds another experiment, which differs in {', '.join(differing)}. {ADVICE}"


@contextmanager
def claimed(folder: Path) -> Iterator[Path]:
    """Yield a work folder inside it. That is kept only if a run that had begun breaks off."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file: give --out a folder")
    made = [parent for parent in (folder, *folder.parents) if not parent.exists()]
    work = folder / WORK_FOLDER
    if work.is_symlink():
        work.unlink()
    work.mkdir(parents=True, exist_ok=True)
    lock = FileLock(work / "lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"another run is writing to {folder}: wait, or choose another --out"
        ) from None
    is_finished = False
    try:
        yield work
        is_finished = True
    finally:
        has_begun = (folder / RECORD_FILE).exists()
        for leftover in work.glob("scratch-*") if has_begun and not is_finished else [work]:
            shutil.rmtree(leftover, ignore_errors=True)
        lock.release()
        with suppress(OSError):
            for parent in made:
                parent.rmdir()
