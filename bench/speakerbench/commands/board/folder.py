"""A board's folder. Its entries come from strangers, so they are read as data, and checked."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path

from speakerbench.commands.board.freezing import other_audio, published_fingerprints, same_suite
from speakerbench.errors import InputError
from speakerbench.results.consistency import repeats
from speakerbench.results.json_files import read_json
from speakerbench.results.output_folder import LIST_FILE
from speakerbench.stats.entries import (
    Board,
    Entry,
    FrozenSuite,
    FrozenTask,
    TaskEstimate,
    Verification,
    Verifications,
)

SUITE_FILE, VERIFIED_FILE, ENTRY_FILE = "suite.json", "verified.json", "entry.json"
ENTRIES_FOLDER = "entries"
MOST_ENTRY_BYTES = 300_000
_NOT_CONTENT = LIST_FILE, "Thumbs.db", "desktop.ini"


def entry_folder(board: Path, name: str) -> Path:
    """Names that differ only in case or punctuation share it, so no entry can pass for another."""
    if not (stem := re.sub(r"[^\w+]+", "-", name.casefold()).strip("-")):
        raise InputError(f"The name {name!r} needs a letter or a digit.")
    return board / ENTRIES_FOLDER / stem


def read_suite(board: Path) -> FrozenSuite:
    if not (board / SUITE_FILE).exists():
        raise InputError(
            f"{board} is no board: it has no {SUITE_FILE}. Give the --out of `speakerbench submit`."
        )
    suite = read_json(board / SUITE_FILE, FrozenSuite)
    if (published := published_fingerprints(suite.name)) and not same_suite(suite, published):
        raise InputError(
            f"{board / SUITE_FILE} does not have the tasks and fingerprints of {suite.name}. "
            "Restore it."
        )
    return suite


def read_board(board: Path) -> Board:
    """Raises one `InputError` for all the entries that are refused."""
    suite, marks = read_suite(board), read_marks(board)
    entries, verified, faults = [], {}, list[str]()
    # Git leaves the folder of a removed entry behind if it holds ignored files.
    for folder in filter(entry_files, sorted((board / ENTRIES_FOLDER).glob("[!.]*/"))):
        try:
            entries.append(entry := read_entry(folder, suite))
        except InputError as error:
            faults += error.args
            continue
        if (mark := marks.get(folder.name)) and mark.digest == entry_digest(folder):
            verified[entry.name] = mark
    if faults:
        raise InputError(*faults)
    return Board(suite, entries, verified)


def read_marks(board: Path) -> dict[str, Verification]:
    """By the entry's folder."""
    path = board / VERIFIED_FILE
    return {x.entry: x for x in read_json(path, Verifications).verified} if path.exists() else {}


def read_entry(folder: Path, suite: FrozenSuite) -> Entry:
    if links := [path for path in (folder, *folder.rglob("*")) if path.is_symlink()]:
        raise InputError(f"{links[0]} is a link. An entry holds only its own files.")
    require_small(folder, [path for path in folder.rglob("*") if path.is_file()])
    if not (folder / ENTRY_FILE).is_file():
        raise InputError(f"{folder} is no entry: it has no {ENTRY_FILE}. Move it away.")
    entry = read_json(folder / ENTRY_FILE, Entry)
    if folder.name != (own := entry_folder(Path(), entry.name).name):
        raise InputError(f"{folder} holds the entry {entry.name!r}, whose folder must be {own}.")
    if faults := list(entry_faults(entry, suite)):
        raise InputError(*(f"{folder} is refused: {fault}. Submit it again." for fault in faults))
    return entry


def require_small(folder: Path, files: list[Path]) -> None:
    if (size := sum(path.stat().st_size for path in files)) >= MOST_ENTRY_BYTES:
        raise InputError(
            f"The entry {folder} has {size // 1000:,} kB, and must be under "
            f"{MOST_ENTRY_BYTES // 1000} kB. Link to its largest files with --code instead."
        )


def entry_files(folder: Path) -> list[Path]:
    """All that a verification uses, and that its mark covers."""
    return sorted(p for p in folder.glob("[!.]*") if p.is_file() and p.name not in _NOT_CONTENT)


def entry_digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in entry_files(folder):
        # Git may change the line ends of a committed folder.
        content = path.read_bytes().replace(b"\r\n", b"\n")
        digest.update(f"{path.name!r} {len(content)}\n".encode() + content)
    return digest.hexdigest()


def entry_faults(entry: Entry, suite: FrozenSuite) -> Iterator[str]:
    """It may lack tasks or cells. Whatever it has must be of the suite's own audio."""
    if entry.suite != suite.name:
        yield f"it is for the suite {entry.suite!r}, and the board is for {suite.name}"
        return
    met = {protocol.label: protocol for protocol in entry.protocols}
    tasks = {task.name: task for task in suite.tasks if task.name in met}
    for task in tasks.values():
        if why := other_audio(task, met[task.name]):
            yield f"it did not meet the frozen audio of {task.name}: {why}"
            return
    yield from repeats("cell", ((cell.task, cell.condition) for cell in entry.cells))
    yield from repeats("group", ((each.task, each.by, each.group) for each in entry.groups))
    for cell in entry.cells:
        place = f"its cell of {cell.task!r} under {cell.condition!r}"
        if cell.task not in tasks or cell.condition not in tasks[cell.task].conditions:
            yield f"{place} is not in the suite"
        elif (cell.status == "ok") != _fits(cell.estimate, tasks[cell.task]) or (
            cell.status != "ok" and cell.estimate
        ):
            yield f"{place} does not fit the task's metric and speakers"
    for each in entry.groups:
        own = tasks.get(each.task)
        if not (own and each.group in own.groups.get(each.by, ()) and _fits(each.estimate, own)):
            yield f"its group {each.group!r} does not fit the task {each.task!r}"


def _fits(estimate: TaskEstimate | None, task: FrozenTask) -> bool:
    low, high = task.run_metric.limits
    return (
        estimate is not None
        and len(estimate.deviations) == len(task.speakers) > estimate.degrees
        and low <= estimate.value <= high
        and max(abs(estimate.value), estimate.unit) <= 1e9
        and estimate.trials <= task.protocol.pairs
    )
