"""Keys for what a process keeps in memory about a file."""

from dataclasses import dataclass
from pathlib import Path

import speakerbench as sb


@dataclass(frozen=True)
class FileIdentity:
    """A file as it is now. A worker outlives a run, so a path alone would go stale."""

    path: Path
    size_bytes: int
    changed_ns: int

    @classmethod
    def of(cls, path: Path) -> "FileIdentity":
        try:
            status = path.stat()
        except OSError as error:
            raise sb.InputError(f"{path} cannot be read: {error.strerror}.") from error
        return cls(path, status.st_size, max(status.st_mtime_ns, status.st_ctime_ns))
