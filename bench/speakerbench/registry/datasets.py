"""The dataset that a user means by a spec, a path or an object."""

import os
import re
import warnings
from pathlib import Path
from typing import Any

from speakerbench.errors import InputError, suggestion
from speakerbench.registry.kinds import is_method
from speakerbench.registry.plugins import Registry
from speakerbench.registry.spec import Builder, Choice, choices, existing, files_named

_CALL = re.compile(r"\s*(\w+)\s*(\(.*)?", re.DOTALL)


def choose_dataset(dataset: Any, registry: Registry, base: Path) -> Choice:
    """One dataset. A folder or file is recognised, and the label says in which layout.

    Where a word is both a folder of speech and a dataset's name, `fsdd` is the folder and
    `fsdd()` the dataset.
    """
    if not isinstance(dataset, str | os.PathLike):
        return _only(dataset, registry, base)
    text: str = os.fsdecode(dataset)
    names = [entry.name for entry in registry.entries("dataset")]
    call = _CALL.fullmatch(text) if isinstance(dataset, str) else None
    is_spec = call is not None and call[1] in names
    path = existing(Path(text), base) if text else None
    recognised = _recognised(path, Path(text), registry, base) if path else None
    if recognised:
        return recognised
    if is_spec or (call and call[2] and not path):
        return _only(text, registry, base)
    if path:
        raise InputError(
            f"dataset '{text}': no reader knows the layout of {path}. Give a folder with one "
            "folder of audio for each speaker, or a CSV manifest with `path` and `speaker`, or "
            f'name the reader, as in kaldi("{text}"). Readers: {", ".join(names)}.'
        )
    message = f"dataset '{text[:200]}': no such file or folder (looked from {base})"
    if call:
        message += f", and no dataset has that name. {suggestion(text, names)}"
    raise InputError("\n  ".join([message, *(registry.failures if call else ())]))


def _only(spec: Any, registry: Registry, base: Path) -> Choice:
    first, *others = choices(spec, "dataset", registry, base)
    if others:
        raise InputError(f"dataset '{spec}': a run has one dataset. Make one run for each value.")
    return first


def _recognised(path: Path, typed: Path, registry: Registry, base: Path) -> Choice | None:
    readers: list[Any] = [entry.cls for entry in registry.entries("dataset")]
    for last_resort in (False, True):
        asked = (cls for cls in readers if getattr(cls, "fallback", False) == last_resort)
        datasets = filter(is_method, (_recognised_by(cls, path) for cls in asked))
        found = [
            Builder(registry, base, _spellings(dataset, path, typed)).choice(dataset, "dataset")
            for dataset in datasets
        ]
        if len(found) > 1:
            labels = " or ".join(choice.label for choice in found)
            raise InputError(f"dataset '{typed}' fits more than one layout. Write {labels}.")
        if found:
            return found[0]
    return None


def _recognised_by(cls: Any, path: Path) -> Any:
    try:
        return cls.recognise(path) if hasattr(cls, "recognise") else None
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        warnings.warn(
            f"dataset {cls.name} was passed over: its recognise raised {error!r}", stacklevel=1
        )
        return None


def _spellings(dataset: Any, path: Path, typed: Path) -> dict[Path, str]:
    """The reader's paths as the user would type them, so that a label names no home folder."""
    spellings = {path.parent: typed.parent.as_posix()} if typed.name == path.name != ".." else {}
    for named in files_named(dataset):
        if named.is_relative_to(path):
            spellings[named] = (typed / named.relative_to(path)).as_posix()
    return spellings
