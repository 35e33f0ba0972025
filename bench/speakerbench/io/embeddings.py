"""Read other toolkits' embeddings. No pickle is loaded and no command is run."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias
from zipfile import BadZipFile, is_zipfile
from zlib import error as ZlibError

import numpy as np
from numpy.typing import ArrayLike, NDArray

from speakerbench.contracts.arrays import Float32
from speakerbench.errors import InputError, some_of
from speakerbench.io.tables import opened, read_lines

_FORMATS = (
    "Give an .npz with the arrays 'ids' and 'embeddings' or with one array for each id, a Kaldi "
    ".ark or .scp, or a folder of ID.npy files."
)
_KALDI_ID = re.compile(rb"\s*([^\s\0]+)[ \t]")
# Floats or doubles, then a vector's length, or a matrix's rows and columns.
_KALDI_HEADER = re.compile(rb"\0B([FD])(?:V \x04(.{4})|M \x04(.{4})\x04(.{4}))", re.DOTALL)
_LONGEST_ID, _LONGEST_HEADER = 1024, 15

_Entries: TypeAlias = Iterator[tuple[str, NDArray[Any]]]


@dataclass(frozen=True, eq=False)
class EmbeddingTable:
    """One vector for each id, all of one width."""

    ids: list[str]
    vectors: Float32
    origin: str

    @classmethod
    def of(cls, ids: ArrayLike, vectors: Any, origin: str) -> "EmbeddingTable":
        """`vectors` is a matrix with a row for each id, or a list of vectors."""
        listed = ids if isinstance(ids, list) else np.ravel(ids).tolist()
        names = [x.decode(errors="replace") if isinstance(x, bytes) else str(x) for x in listed]
        if not names:
            raise InputError(f"{origin} holds no embeddings. {_FORMATS}")
        if len(names) != len(vectors):
            raise InputError(
                f"{origin} has {len(names):,} ids and {len(vectors):,} embeddings. Give one row "
                "for each id."
            )
        if len(set(names)) < len(names):
            twice = [name for name, count in Counter(names).items() if count > 1]
            raise InputError(f"{origin} has several embeddings for {some_of(twice)}. Keep one.")
        return cls(names, _matrix(names, vectors, origin), origin)


def read_embeddings(*paths: Path) -> EmbeddingTable:
    """One system's, from NumPy archives, Kaldi archives or indexes, or folders of NumPy files."""
    parts, origin = list(map(_read, paths)), " + ".join(map(str, paths))
    for path, (ids, _) in zip(paths, parts, strict=True):
        if not ids:
            raise InputError(f"{path} holds no embeddings. {_FORMATS}")
    # A matrix for each file would be one more copy of them all.
    vectors = parts[0][1] if len(parts) == 1 else [row for _, own in parts for row in own]
    return EmbeddingTable.of([name for ids, _ in parts for name in ids], vectors, origin)


def _read(path: Path) -> tuple[list[str], Any]:
    """Ids, and a matrix or a list of vectors."""
    if path.is_dir():
        entries = list(_folder(path))
    elif path.suffix.lower() == ".scp":
        entries = list(_kaldi_index(path))
    elif is_zipfile(path) or path.suffix.lower() == ".npz":
        with opened(path) as file, _numpy_errors(path), np.load(file, allow_pickle=False) as held:
            if {"ids", "embeddings"} <= set(held):
                table = EmbeddingTable.of(held["ids"], np.atleast_2d(held["embeddings"]), str(path))
                return table.ids, table.vectors
            entries = list(held.items())
    else:
        entries = list(_kaldi_archive(path))
    return [name for name, _ in entries], [own for _, own in entries]


def embedding_files(path: Path) -> list[Path]:
    """`path`, and the archives that it leads to if it is an index."""
    if path.suffix.lower() != ".scp":
        return [path]
    return [path, *{archive for _, archive, _ in _index_lines(path)}]


def _matrix(ids: Sequence[str], vectors: Any, origin: str) -> Float32:
    # A network's output often keeps its batch axis, as (1, 192).
    is_matrix = isinstance(vectors, np.ndarray) and vectors.dtype != object
    rows = [np.asarray(row) for row in (vectors[:1] if is_matrix else vectors)]
    if odd := [
        f"{name} (shape {row.shape}, {row.dtype})"
        for name, row in zip(ids, rows, strict=False)
        if row.dtype.kind not in "fiu" or row.size < 2 or row.size not in row.shape
    ]:
        raise InputError(f"{origin}: not a vector of numbers: {some_of(odd, 3)}. {_FORMATS}")
    width = Counter(row.size for row in rows).most_common(1)[0][0]
    if odd := [f"{x} has {r.size}" for x, r in zip(ids, rows, strict=False) if r.size != width]:
        raise InputError(
            f"{origin}: most embeddings have {width} values, but {some_of(odd)}. Give embeddings "
            "of one network."
        )
    with np.errstate(over="ignore"):
        whole = vectors if is_matrix else np.concatenate(rows, axis=None)
        return np.ascontiguousarray(whole, np.float32).reshape(len(ids), width)


@contextmanager
def _numpy_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, EOFError, MemoryError, BadZipFile, ZlibError) as error:
        if "pickle" in str(error):
            raise InputError(
                f"{path} holds Python objects or is no NumPy file, and a pickle is never read. "
                "Save arrays of numbers, and ids as np.array(ids, dtype=str)."
            ) from None
        raise InputError(f"{path} is damaged ({error}). Write it again.") from None


def _folder(folder: Path) -> _Entries:
    for path in sorted(folder.glob("**/[!.]*.npy")):
        with opened(path) as file, _numpy_errors(path):
            vector = np.lib.format.read_array(file, allow_pickle=False)
        yield path.relative_to(folder).as_posix().removesuffix(".npy"), vector


def _kaldi_archive(path: Path) -> _Entries:
    with opened(path) as file:
        while (head := file.read(_LONGEST_ID)).strip():
            if not (found := _KALDI_ID.match(head)):
                raise InputError(
                    f"{path} is no Kaldi archive of vectors, or is damaged. {_FORMATS}"
                )
            name = found[1].decode("utf-8-sig", errors="replace")
            yield name, _kaldi_vector(file, file.tell() - len(head) + found.end(), path, name)


def _index_lines(path: Path) -> Iterator[tuple[str, Path, int]]:
    archives: dict[str, Path] = {}
    for line, text in read_lines(path):
        name, *rest = text.split(None, 1)
        typed, _, offset = "".join(rest).rpartition(":")
        if not (typed and offset.isdecimal()) or typed.startswith("|"):
            raise InputError(
                f"{path}, line {line} should read 'id archive.ark:offset'. A command with | is "
                "never run: write its output to an archive."
            )
        if typed not in archives:
            if not (found := _archive(Path(typed), path)):
                raise InputError(f"{path}, line {line}: {typed} does not exist. Mend the path.")
            archives[typed] = found
        yield name, archives[typed], int(offset)


def _archive(typed: Path, index: Path) -> Path | None:
    """Paths start from where the toolkit ran, and a folder may have been moved since.

    Every experiment has its `exp/xvector.ark`, so the one nearest to the index comes first.
    """
    above = [folder / typed for folder in index.absolute().parents]
    return next(filter(Path.is_file, (*above, typed, index.parent / typed.name)), None)


def _kaldi_index(path: Path) -> _Entries:
    wanted: dict[Path, list[tuple[str, int]]] = {}
    for name, archive, offset in _index_lines(path):
        wanted.setdefault(archive, []).append((name, offset))
    for archive, places in wanted.items():
        listed = {f"{name} ".encode() for name, _ in places}
        with opened(archive) as file:
            for name, offset in places:
                # An index may rename its entries, but one that swaps them is of another archive.
                own = f"{name} ".encode()
                file.seek(max(0, offset - len(own)))
                if (before := file.read(len(own))) != own and before in listed:
                    raise InputError(
                        f"{path} seeks '{name}' where {archive} holds '{before[:-1].decode()}'. "
                        "Give the archive itself, or the index that was written with it."
                    )
                yield name, _kaldi_vector(file, offset, archive, name)


def _kaldi_vector(file: BinaryIO, offset: int, path: Path, name: str) -> NDArray[Any]:
    """Leaves the file at the entry's end."""
    file.seek(offset)
    head = file.read(_LONGEST_HEADER)
    try:
        if found := _KALDI_HEADER.match(head):
            file.seek(offset + found.end())
            shape = [int.from_bytes(size, "little") for size in found.groups()[1:] if size]
            width = 4 if found[1] == b"F" else 8
            return np.ndarray(shape, f"<f{width}", file.read(width * math.prod(shape)))
        if head.lstrip().startswith(b"["):
            file.seek(offset)
            return _text_vector(file)
    except (ValueError, TypeError, OverflowError, MemoryError):
        raise InputError(f"{path} is damaged at '{name[:80]}'. Write it again.") from None
    raise InputError(
        f"{path}: '{name[:80]}' is no uncompressed Kaldi vector, and a pickle is never read. "
        f"{_FORMATS}"
    )


def _text_vector(file: BinaryIO) -> Float32:
    """`[ 1 2 ]`, where each line is a row."""
    rows = []
    for line in file:
        if cells := line.strip().removeprefix(b"[").removesuffix(b"]").split():
            rows.append(list(map(float, cells)))
        if b"]" in line:
            return np.array(rows, np.float32)
    raise ValueError("it ends early")
