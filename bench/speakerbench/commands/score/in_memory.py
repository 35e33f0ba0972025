"""Tables and arrays from Python. Tables pass through files, so that one reader judges all."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from speakerbench.commands.score.submission import DEFAULT_NAME, FILE_FLAGS, Submission
from speakerbench.errors import InputError, suggestion
from speakerbench.io.embeddings import EmbeddingTable
from speakerbench.io.trial_lists import read_trial_list

_LISTS = "classifiers", "metrics", "by", "met", "plugins"
_FLAGS = {each.name for each in fields(Submission)} - {"is_in_memory"}


def submission_of(
    trials: Any, embeddings: Any, scores: Any, flags: Mapping[str, Any], scratch: Path
) -> Submission:
    """From the arguments of `sb.score`."""
    given = {key: value for key, value in flags.items() if value is not None}
    for singular in {"classifier", "metric"} & given.keys():
        given[f"{singular}s"] = given.pop(singular)
    if unknown := sorted(given.keys() - _FLAGS):
        raise InputError(*(f"unknown argument '{x}'. {suggestion(x, _FLAGS)}" for x in unknown))
    listed = _table(trials, scratch / "trials")
    for key, value in given.items():
        if key in FILE_FLAGS:
            given[key] = _table(value if _is_path(value) else _rows(key, value), scratch / key)
        elif key in _LISTS:
            # A tuple of methods is a chain.
            is_list = isinstance(value, list) or (isinstance(value, tuple) and key != "classifiers")
            given[key] = list(value) if is_list else [value]
    given["plugins"] = list(map(Path, given.get("plugins", ())))
    given["embeddings"] = tables = {} if embeddings is None else _embeddings(embeddings)
    given["scores"] = {} if scores is None else _scores(scores, listed, scratch)
    has_arrays = any(isinstance(own, EmbeddingTable) for own in tables.values())
    return Submission(listed, **given, is_in_memory=has_arrays or any(scratch.iterdir()))


def _table(given: Any, file: Path) -> Path:
    """A path as it is. A DataFrame, a mapping of columns, or rows are written to `file`."""
    if _is_path(given):
        return Path(given).expanduser()
    try:
        frame = pd.DataFrame(given)
    except (TypeError, ValueError) as error:
        raise InputError(f"{file.name}: {error}. Give a path, a DataFrame or rows.") from None
    if any(frame.index.names):
        frame = frame.reset_index([x for x in frame.index.names if x and x not in frame])
    frame.to_csv(file, sep="\t", index=False, header=any(isinstance(x, str) for x in frame))
    return file


def _rows(flag: str, given: Any) -> Any:
    if flag == "enrolment" and isinstance(given, Mapping):
        return [(model, x) for model, own in given.items() for x in _many(own)]
    if flag == "enrolment":
        return np.asarray(given, object)  # its file has no header
    return list(given) if flag == "failed" else given


def _embeddings(given: Any) -> dict[str, list[Path] | EmbeddingTable]:
    is_by_system = isinstance(given, Mapping) and not _is_vector(next(iter(given.values()), []))
    systems = given if is_by_system and not _is_matrix(given) else {DEFAULT_NAME: given}
    return {
        str(name): _files(own) or _embedding_table(own, f"the array '{name}'")
        for name, own in systems.items()
    }


def _scores(given: Any, trials: Path, scratch: Path) -> dict[str, list[Path]]:
    is_by_system = isinstance(given, Mapping) and all(isinstance(key, str) for key in given)
    systems = given if is_by_system else {DEFAULT_NAME: given}
    return {
        str(name): _files(own) or [_table(_scored_pairs(own, trials), scratch / f"scores {number}")]
        for number, (name, own) in enumerate(systems.items(), 1)
    }


def _embedding_table(given: Any, origin: str) -> EmbeddingTable:
    if isinstance(given, pd.DataFrame):
        frame = given.set_index("id") if "id" in given else given
        given = frame.index, list(frame.iloc[:, 0]) if frame.shape[1] == 1 else frame.to_numpy()
    elif isinstance(given, Mapping) and _is_matrix(given):
        given = given["ids"], given["embeddings"]
    elif isinstance(given, Mapping | pd.Series):
        given = [name for name, _ in given.items()], [vector for _, vector in given.items()]
    if not (isinstance(given, tuple) and len(given) == 2):
        raise InputError(
            f"{origin} has no ids. Give (ids, matrix), a mapping from id to vector, or a "
            "DataFrame whose index is the ids."
        )
    ids, vectors = given
    matrix = vectors if isinstance(vectors, list) else np.asarray(vectors)
    return EmbeddingTable.of(list(ids), matrix, origin)


def _scored_pairs(given: Any, trials: Path) -> Any:
    """Bare scores are in the order of the trial list's lines."""
    if isinstance(given, Mapping) or (isinstance(given, pd.Series) and given.index.nlevels == 2):
        rows = [(*pair, float(value)) for pair, value in dict[Any, Any](given.items()).items()]
        return pd.DataFrame(rows, columns=["enrol", "test", "score"])
    if not _is_vector(given):
        return given
    listed, values = read_trial_list(trials), np.asarray(given, np.float64).ravel()
    if len(listed.repeated) or len(values) != len(listed.lines):
        raise InputError(
            f"There are {len(values):,} scores for {len(listed.lines):,} distinct trials on "
            f"{len(listed.lines) + len(listed.repeated):,} lines. Give one score a line and no "
            "trial twice, or a DataFrame with the columns enrol, test and score."
        )
    names, order = np.array(listed.names, object), listed.lines.argsort()
    sides = {"enrol": names[listed.enrol[order]], "test": names[listed.test[order]]}
    return pd.DataFrame({**sides, "score": values.astype(str)})


def _is_path(given: object) -> bool:
    return isinstance(given, str | PathLike)


def _is_matrix(given: Mapping[Any, Any]) -> bool:
    return "ids" in given and "embeddings" in given


def _is_vector(given: Any) -> bool:
    if isinstance(given, Mapping | pd.DataFrame):
        return False
    try:
        values = np.asarray(given)
    except ValueError:
        return False
    return values.dtype.kind in "fiu" and values.size in values.shape


def _many(given: Any) -> Sequence[Any]:
    return [given] if isinstance(given, str | int) else list(given)


def _files(given: Any) -> list[Path]:
    """A system may be spread over several. There are none if it is in memory."""
    listed = given if isinstance(given, list | tuple) else [given]
    return [Path(each).expanduser() for each in listed] if all(map(_is_path, listed)) else []
