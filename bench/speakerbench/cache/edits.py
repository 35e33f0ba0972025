"""Notices a worker that imported code which was edited after the run's keys were made."""

import json
import sys
from collections.abc import Mapping
from inspect import getattr_static
from pathlib import Path

_SOURCES, _MARK = "sources.json", "edited"

_seen: dict[Path, set[str]] = {}


def watch_sources(scratch: Path, source_times: Mapping[str, int]) -> None:
    (scratch / _SOURCES).write_text(json.dumps(source_times), encoding="utf-8")


def look_for_edits(scratch: Path) -> None:
    """Among the modules that this process has imported since it last looked."""
    seen = _seen.setdefault(scratch, set())
    if len(seen) == len(sys.modules) or not (scratch / _SOURCES).exists():
        return
    names = sys.modules.keys() - seen
    _seen[scratch] = set(sys.modules)
    source_times = json.loads((scratch / _SOURCES).read_text(encoding="utf-8"))
    for name in names:
        # A lazy module would load itself if it were asked.
        file = getattr_static(sys.modules.get(name), "__file__", None)
        if file in source_times and _written(Path(file)) != source_times[file]:
            (scratch / _MARK).touch()


def was_edited(scratch: Path) -> bool:
    """Whether any worker of the run has found one."""
    return (scratch / _MARK).exists()


def _written(file: Path) -> int | None:
    try:
        return file.stat().st_mtime_ns
    except OSError:
        return None
