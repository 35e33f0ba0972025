"""Fetch a public archive once, check it, and keep its unpacked files."""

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
    url: str
    checksum: str | None
    """As "sha256:..." or "md5:...". None only where the makers publish no fixed archive."""
    credit: str
    """Makers, licence and citation. It is shown before the download starts."""
    size_bytes: int | None = None

    def fetch(self) -> Path:
        """The unpacked folder. An archive that the user has put beside it saves the download."""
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
            else:
                self._check(archive)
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
        import pooch

        size = f" ({self.size_bytes / 1e6:,.0f} MB)" if self.size_bytes else ""
        print(f"Downloading {self.url}{size}", file=sys.stderr)
        partial = staging / archive.name
        downloader = pooch.HTTPDownloader(
            progressbar=_Progress(), chunk_size=_CHUNK_BYTES, timeout=_TIMEOUT_SECONDS
        )
        by_hand = f"Fetch {self.url}{size} another way, save it as {archive}, and run again."
        try:
            downloader(self.url, str(partial), None)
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

    def _check(self, archive: Path) -> None:
        if not self._matches(archive):
            raise InputError(
                f"{archive} does not have the checksum {self.checksum}. Remove it, or replace it "
                f"with a whole copy of {self.url}."
            )

    def _matches(self, archive: Path) -> bool:
        import pooch

        if self.checksum is None:
            return True
        algorithm, _, digest = self.checksum.rpartition(":")
        return bool(pooch.file_hash(str(archive), algorithm or "sha256") == digest.lower())


class _Progress:
    """What pooch asks of a progress bar: one line on a terminal, and a line a tenth in a log."""

    def __init__(self) -> None:
        self.total = 0
        self._done = 0
        self._step = 0
        self._on_terminal = sys.stderr.isatty()

    def update(self, size_bytes: int) -> None:
        self._done += size_bytes
        if self.total:
            percent = min(100 * self._done // self.total, 100)
            step, text = percent, f"{percent}% of {self.total / 1e6:,.0f} MB"
        else:
            step, text = self._done // 10**6, f"{self._done / 1e6:,.0f} MB"
        step //= 1 if self._on_terminal else 10
        if step > self._step:
            self._step = step
            print(f"  {text}", end="\r" if self._on_terminal else "\n", file=sys.stderr, flush=True)

    def reset(self) -> None:
        self._done = 0

    def close(self) -> None:
        if self._on_terminal:
            print(file=sys.stderr)
