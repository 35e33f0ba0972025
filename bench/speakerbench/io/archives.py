"""Unpack an archive without trusting the names in it."""

import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import IO

from speakerbench.errors import InputError


def unpack(archive: Path, folder: Path) -> None:
    """Write the plain files of a tar or zip archive. Links, devices and modes are left out."""
    try:
        for name, content in _files(archive):
            # Windows' rules are the stricter: they know drives, and both kinds of slash.
            inside = PureWindowsPath(name)
            if inside.anchor or not inside.parts or any(map(_leads_out, inside.parts)):
                raise InputError(
                    f"{archive.name} would write {name!r} outside its folder, so it was not "
                    "unpacked. Get the archive from its makers."
                )
            target = folder.joinpath(*inside.parts)
            target.parent.mkdir(parents=True, exist_ok=True)
            with content, target.open("wb") as file:
                shutil.copyfileobj(content, file)
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(
            f"{archive} is damaged, or is not an archive. Remove it, and fetch it again."
        ) from error


def _leads_out(part: str) -> bool:
    return part == ".." or bool(PureWindowsPath(part).drive)


def _files(archive: Path) -> Iterator[tuple[str, IO[bytes]]]:
    if archive.suffix in (".zip", ".whl"):
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                if not entry.is_dir():
                    yield entry.filename, zipped.open(entry)
    else:
        with tarfile.open(archive) as tarred:
            for member in tarred:
                if member.isfile() and (content := tarred.extractfile(member)):
                    yield member.name, content
