"""Notices a file that changed after it went into a run's keys. From then on nothing is cached."""

import json
import os
import sys
from collections.abc import Mapping
from functools import cache
from inspect import getattr_static
from pathlib import Path

_WATCHED, _CHANGED = "watched.json", "changed"
_modules_seen: dict[Path, set[str]] = {}


def file_identity(path: str) -> str:
    """Text that differs once the file is written to or replaced. It is empty if there is none."""
    try:
        status = os.stat(path)  # noqa: PTH116 - a folder of noise may hold 60,000 files
    except (OSError, ValueError):
        return ""
    # Installers link one copy of code into many environments, which moves its change time.
    return f"{status.st_mtime_ns if path.endswith('.py') else status.st_ctime_ns} {status.st_size}"


def watch_files(scratch: Path, identities: Mapping[str, str]) -> None:
    (scratch / _WATCHED).write_text(json.dumps(identities), encoding="utf-8")


def look_for_changes(scratch: Path) -> None:
    """In data files, and in the code that this process has imported since it last looked."""
    watched, seen = _watched(scratch), _modules_seen.get(scratch, set())
    _modules_seen[scratch] = set(sys.modules)
    # A lazy module would load itself if it were asked.
    imported = {
        getattr_static(sys.modules.get(name), "__file__", None)
        for name in _modules_seen[scratch] - seen
    }
    for path, identity in watched.items():
        if (path in imported or not path.endswith(".py")) and file_identity(path) != identity:
            (scratch / _CHANGED).write_text(json.dumps(Path(path).name), encoding="utf-8")
            return


def changed_file(scratch: Path) -> str:
    """The name of one that any worker of the run has found, if there is one."""
    mark = scratch / _CHANGED
    return str(json.loads(mark.read_text(encoding="utf-8") or '"A file"')) if mark.exists() else ""


@cache
def _watched(scratch: Path) -> dict[str, str]:
    return dict(json.loads((scratch / _WATCHED).read_text(encoding="utf-8")))
