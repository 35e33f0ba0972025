"""The one guard on what commands write.

A command writes into a staging folder, and `OutputFolder.commit` moves the files into place. The
folder keeps a list of the files written, with their digests. A file is speakerbench's only while it
matches that list. Any other is never removed, and is replaced only with `--overwrite`. An input is
never replaced.
"""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from speakerbench.cache.atomic import PARTIAL, naming, write_text
from speakerbench.errors import InputError

LIST_FILE = "speakerbench-files.json"
WORK_FOLDER = ".speakerbench-work"
COMMITTED = f"{WORK_FOLDER}/committed"
"""Files that already count as the folder's own, while they are being moved into it."""

_NOT_OURS = "was not written by this command, or was edited since"
_ADVICE = "Write elsewhere, or pass --overwrite to replace it."


@dataclass(frozen=True)
class Layout:
    """One kind of output. Kinds may share a folder, and each removes only its own files."""

    kind: str
    record: str
    """The file that says what the folder holds."""
    unlisted: Callable[[Path], Iterable[str]] = lambda _: ()
    """Globs of this kind's files in a folder that has the record but no list, as in format 1."""


class _Listed(NamedTuple):
    kind: str
    digest: str


class OutputFolder:
    """A locked folder. Write into `staging`, then `commit`."""

    def __init__(self, folder: Path, layout: Layout, inputs: Iterable[Path], overwrite: bool):
        self.folder, self.work = folder, folder / WORK_FOLDER
        self.staging = self.work / f"staged-{layout.kind}"
        self._layout, self._inputs, self._overwrite = layout, inputs, overwrite

    def require_same(self, difference: str) -> None:
        """Refuse, unless told to overwrite, if there is a reason why the folder is another's."""
        if difference and not self._overwrite:
            raise InputError(f"{difference} {_ADVICE}")

    def require_free(self, globs: Collection[str]) -> None:
        """Refuse now, before the work, what a commit of such files would refuse."""
        self._check({*globs, *_matching(self.folder, globs)}, (), self._listed())

    def stage(self) -> Path:
        """The staging folder, emptied."""
        shutil.rmtree(self.staging, ignore_errors=True)
        self.staging.mkdir()
        return self.staging

    def commit(self, keep: Collection[str] = ()) -> None:
        """Move the staged files in. Remove this kind's others, but for those that match `keep`."""
        kind, before = self._layout.kind, self._listed()
        after = {
            name: listed
            for name, listed in before.items()
            if listed.kind != kind or any(fnmatchcase(name, glob) for glob in keep)
        }
        after |= {name: _Listed(kind, _digest(self.staging / name)) for name in _own(self.staging)}
        lines = (f" {json.dumps(name)}: {json.dumps(after[name])}" for name in sorted(after))
        write_text(self.staging / LIST_FILE, "{\n" + ",\n".join(lines) + "\n}\n")
        self.install(self.staging, before)

    def install(self, source: Path, before: dict[str, _Listed] | None = None) -> None:
        """One rename commits the files. If the moves break off, the next command ends them."""
        before = self._listed() if before is None else before
        names = sorted(_own(source), key=lambda name: name == self._layout.record)
        dropped = before.keys() - _read_list(source).keys()
        stale = [name for name in dropped if self._is_intact(name, before[name])]
        self._check(names, stale, before, source)
        for parent in {(self.folder / name).parent for name in names}:
            parent.mkdir(parents=True, exist_ok=True)
        committed = source.replace(self.folder / COMMITTED)
        for name in stale:
            (self.folder / name).unlink()
        for name in (*names, LIST_FILE):
            (committed / name).replace(self.folder / name)
        shutil.rmtree(committed)
        for emptied in sorted({p for name in stale for p in Path(name).parents[:-1]}, reverse=True):
            with suppress(OSError):
                (self.folder / emptied).rmdir()

    def _listed(self) -> dict[str, _Listed]:
        listed, layout = _read_list(self.folder), self._layout
        if (self.folder / layout.record).is_file() and not any(
            name == layout.record or each.kind == layout.kind for name, each in listed.items()
        ):
            with suppress(InputError):
                for name in _matching(self.folder, layout.unlisted(self.folder)) - listed.keys():
                    if (self.folder / name).is_file():
                        listed[name] = _Listed(layout.kind, _digest(self.folder / name))
        return listed

    def _is_intact(self, name: str, listed: _Listed) -> bool:
        """The list may be a stranger's, so a name counts only if it leads straight to a file."""
        path = self.folder / name
        return (
            path.is_file()
            and path.resolve().parts[len(self._real.parts) :] == Path(name).parts
            and path.resolve().is_relative_to(self._real)
            and _digest(path) == listed.digest
        )

    def _check(
        self,
        names: Collection[str],
        stale: Collection[str],
        listed: dict[str, _Listed],
        source: Path | None = None,
    ) -> None:
        parents = {self.folder / parent for name in names for parent in Path(name).parents[:-1]}
        faults = [
            f"{parent} is a link or a file, where a folder is to be written. Move it, or choose "
            "another --out."
            for parent in sorted(parents)
            if parent.is_symlink() or parent.is_file()
        ]
        for name in sorted({*names, *stale}):
            path, entry = self.folder / name, listed.get(name)
            if not os.path.lexists(path):
                continue
            is_ours = name in stale or bool(
                entry and entry.kind == self._layout.kind and self._is_intact(name, entry)
            )
            is_same = not is_ours and source and path.is_file() and _same(path, source / name)
            is_input = _identity(path) in self._input_files
            faults += _objection(path, is_input, bool(is_ours or is_same or self._overwrite))
        if faults:
            raise InputError(*faults)

    @cached_property
    def _real(self) -> Path:
        return self.folder.resolve()

    @cached_property
    def _input_files(self) -> set[tuple[int, int]]:
        """An input folder may hold this one, whose listed files are then no part of the input."""
        here, files = _identity(self.folder), set[tuple[int, int]]()
        for path in set(self._inputs):
            found = _identities([path])
            if here in found:
                found -= {_identity(self.folder / name) for name in self._listed()}
            files |= found
        return files


@contextmanager
def output_folder(
    folder: Path, layout: Layout, inputs: Iterable[Path] = (), overwrite: bool = False
) -> Iterator[OutputFolder]:
    """Lock a folder, and guard what is written to it.

    `inputs` are the files and folders that the command reads. If the command breaks off, its work
    folder keeps what a later one can go on from.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file: give --out a folder")
    made = [parent for parent in (folder, *folder.parents) if not parent.exists()]
    output = OutputFolder(folder, layout, inputs, overwrite)
    work, committed = output.work, folder / COMMITTED
    _unlink_links((work, work / "lock"))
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
        _unlink_links(work.rglob("*"))
        if (committed / LIST_FILE).exists():
            output.install(committed)
        shutil.rmtree(committed, ignore_errors=True)
        with naming(folder):
            yield output
        is_finished = True
    finally:
        leftovers = [work]
        is_resumable = not is_finished and (committed.exists() or (folder / layout.record).exists())
        # Another kind's staged files, such as a run's scores, may be waiting to be finished.
        if is_resumable or set(work.glob("staged-*")) - {output.staging}:
            leftovers = [*work.glob("scratch-*")]
            leftovers += [] if (output.staging / layout.record).exists() else [output.staging]
        for leftover in leftovers:
            shutil.rmtree(leftover, ignore_errors=True)
        with suppress(OSError):
            (work / "lock").unlink()
            work.rmdir()
        lock.release()
        with suppress(OSError):
            for parent in made:
                parent.rmdir()


def require_free_file(
    path: Path, inputs: Iterable[Path], overwrite: bool, signature: bytes | None = None
) -> None:
    """The same guard for an output of one file. With no list beside it, `signature` marks ours.

    An empty file or a pipe, such as CI gives, holds nothing to lose.
    """
    if path.exists():
        content = path.read_bytes() if path.is_file() and not overwrite else b""
        is_free = not content or bool(signature and re.search(signature, content))
        why = _NOT_OURS if signature else "already exists"
        if faults := _objection(path, _identity(path) in _identities(inputs), is_free, why):
            raise InputError(*faults)


def folder_name(name: str) -> str:
    """A run's title, as a name that any file system takes."""
    return re.sub(r"[^\w.-]+", "-", name).strip("-.")[:60] or "experiment"


def default_folder(name: str, layout: Layout, difference: Callable[[Path], str]) -> Path:
    """`runs/NAME`, numbered if that holds another experiment or other files."""

    def is_free(folder: Path) -> bool:
        if (folder / layout.record).exists():
            return not difference(folder)
        return not any(folder.glob("[!.]*.*"))

    stem = folder_name(name)
    return next(filter(is_free, (Path("runs", f"{stem}-{n}" if n > 1 else stem) for n in count(1))))


def _objection(path: Path, is_input: bool, is_replaceable: bool, why: str = _NOT_OURS) -> list[str]:
    if path.is_dir():
        return [f"{path} is a folder, where a file is to be written. Move it, or write elsewhere."]
    if is_input:
        return [f"{path} is an input of this command, and is never replaced. Write elsewhere."]
    if is_replaceable:
        return []
    return [f"{path} {why}. {_ADVICE}"]


def _read_list(folder: Path) -> dict[str, _Listed]:
    try:
        entries = json.loads((folder / LIST_FILE).read_bytes())
        return {name: _Listed(*entry) for name, entry in entries.items()}
    except (OSError, ValueError, TypeError, AttributeError, RecursionError):
        return {}


def _digest(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            # Git may change the line ends of a committed folder.
            digest.update(block.replace(b"\r", b""))
    return digest.hexdigest()[:32]


def _same(one: Path, other: Path) -> bool:
    return one.stat().st_size == other.stat().st_size and _digest(one) == _digest(other)


def _matching(folder: Path, globs: Iterable[str]) -> set[str]:
    return {path.relative_to(folder).as_posix() for glob in globs for path in folder.glob(glob)}


def _own(staging: Path) -> list[str]:
    """The whole files in a staging folder."""
    files = (p for p in staging.rglob("*") if p.is_file() and not p.name.startswith(PARTIAL))
    return [name for path in files if (name := path.relative_to(staging).as_posix()) != LIST_FILE]


def _identity(path: Path) -> tuple[int, int] | None:
    """The same for every name of a file, through any link."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino


def _identities(inputs: Iterable[Path]) -> set[tuple[int, int]]:
    """Of these files and folders, and of all that the folders hold or link to."""
    found, waiting = set(), list(inputs)
    while waiting:
        path = waiting.pop()
        if (identity := _identity(path)) and identity not in found:
            found.add(identity)
            with suppress(OSError):
                waiting += path.iterdir()
    return found


def _unlink_links(paths: Iterable[Path]) -> None:
    """A work folder that came from a stranger must not lead a write elsewhere."""
    for path in list(paths):
        if path.is_symlink():
            path.unlink()
