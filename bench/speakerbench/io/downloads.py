"""Fetch a public archive once, check it, and keep its unpacked files."""

import hashlib
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from speakerbench.errors import InputError
from speakerbench.locations import data_folder

_CHUNK_BYTES = 1 << 16
_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Download:
    """A tar or zip archive, which unpacks into the folder `name` in `data_folder()`."""

    name: str
    """The name of the folder to unpack into."""
    url: str
    """The archive's address."""
    checksum: str | None
    """The archive's digest. None only where the makers publish no fixed archive.

    It is written "sha256:..." or "md5:...".
    """
    credit: str
    """Makers, licence and citation. It is shown before the download starts."""
    size_bytes: int | None = None
    """The archive's size, which is shown before the download starts."""

    def fetch(self) -> Path:
        """Return the unpacked folder, and download the archive first if it is needed.

        An archive that the user has saved in `data_folder()` is used in place of a download.
        """
        folder = data_folder().absolute() / self.name
        if folder.is_dir():
            return folder
        from filelock import FileLock

        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(folder.with_name(f".{self.name}.lock")):
                if not folder.is_dir():
                    self._install(folder)
        except OSError as error:
            raise InputError(
                f"{self.name} cannot be unpacked in {folder.parent}: {error.strerror or error}. "
                "Make room, or set SPEAKERBENCH_DATA to another folder."
            ) from error
        return folder

    def _install(self, folder: Path) -> None:
        from speakerbench.io.archives import unpack

        print(f"{self.name}: {self.credit}", file=sys.stderr)
        if self.checksum is None:
            print(f"{self.name} has no published checksum, and is not checked.", file=sys.stderr)
        # The folder takes its name last, so one that exists is whole.
        staging = folder.with_name(f".partial-{self.name}")
        shutil.rmtree(staging, ignore_errors=True)
        archive = folder.with_name(self.url.rpartition("/")[2])
        ours = not archive.exists()
        try:
            (staging / "files").mkdir(parents=True)
            if ours:
                self._download(archive, staging)
            elif not self._matches(archive):
                raise InputError(
                    f"{archive} does not have the checksum {self.checksum}. Remove it, or replace "
                    f"it with a whole copy of {self.url}."
                )
            print(f"Unpacking into {folder}", file=sys.stderr)
            unpack(archive, staging / "files")
            (staging / "files").rename(folder)
        except InputError:
            if ours:
                archive.unlink(missing_ok=True)
            raise
        finally:
            shutil.rmtree(staging, ignore_errors=True)
        # Only now, so that a full disk or Ctrl-C while unpacking does not cost the download.
        if ours:
            archive.unlink()

    def _download(self, archive: Path, staging: Path) -> None:
        size = f" ({self.size_bytes / 1e6:,.0f} MB)" if self.size_bytes else ""
        print(f"Downloading {self.url}{size}", file=sys.stderr)
        partial = staging / archive.name
        by_hand = f"Fetch {self.url}{size} another way, save it as {archive}, and run again."
        try:
            _save(self.url, partial)
        except OSError as error:
            if error.errno:  # The disk's faults have a number, and those of `requests` do not.
                raise
            status = getattr(getattr(error, "response", None), "status_code", None)
            why = f"the server answered {status}" if status else "the connection failed"
            raise InputError(f"{self.name} could not be downloaded: {why}. {by_hand}") from error
        if not self._matches(partial):
            raise InputError(
                f"{self.name} arrived without the checksum {self.checksum}, and was discarded. "
                f"{by_hand} If the makers have changed it, unpack it and name its folder instead."
            )
        partial.rename(archive)

    def _matches(self, archive: Path) -> bool:
        if self.checksum is None:
            return True
        algorithm, _, digest = self.checksum.rpartition(":")
        # Not for security, since a system under FIPS would then refuse the makers' MD5.
        hashed = hashlib.new(algorithm or "sha256", usedforsecurity=False)
        with archive.open("rb") as file:
            return hashlib.file_digest(file, lambda: hashed).hexdigest() == digest.lower()


def _save(url: str, path: Path) -> None:
    import requests
    from rich.console import Console
    from rich.progress import DownloadColumn, Progress

    bar = Progress(*Progress.get_default_columns(), DownloadColumn(), console=Console(stderr=True))
    with requests.get(url, stream=True, timeout=_TIMEOUT_SECONDS) as response:
        response.raise_for_status()
        with bar, path.open("wb") as file:
            task = bar.add_task("", total=int(response.headers.get("content-length", 0)) or None)
            for chunk in response.iter_content(_CHUNK_BYTES):
                bar.advance(task, file.write(chunk))
