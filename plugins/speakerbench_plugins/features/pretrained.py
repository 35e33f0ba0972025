"""A published speaker network by name: fetched once from Hugging Face, and run as `onnx`."""

import hashlib
import sys
import tempfile
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import speakerbench as sb
from speakerbench_plugins.extras import optional_library, require_installed
from speakerbench_plugins.features.catalogue import CATALOGUE, PublishedModel
from speakerbench_plugins.features.network import ChunkSeconds, Network, NetworkExtractor
from speakerbench_plugins.features.onnx import Onnx, OnnxPrecision

_ENTRIES = (
    textwrap.fill(f"{name}: {entry.credit}", 88, subsequent_indent="  ")
    for name, entry in CATALOGUE.items()
)
_HELP = f"""A published network, by name: {", ".join(CATALOGUE)}. Needs the `onnx` extra.

It is downloaded on first use, and must have the checksum `sha256`, by default the
catalogue's. `chunk_seconds` and `precision` are those of `onnx`.

""" + "\n".join(_ENTRIES)


@dataclass(frozen=True)
class Pretrained(NetworkExtractor):
    __doc__ = _HELP

    name: ClassVar[str] = "pretrained"
    model: str
    chunk_seconds: ChunkSeconds = None
    precision: OnnxPrecision = "float32"
    sha256: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.model not in CATALOGUE:
            raise ValueError(
                f"the catalogue has no '{self.model}'. {sb.suggestion(self.model, CATALOGUE)}"
            )

    @property
    def credit(self) -> str:
        return self._entry.credit

    @property
    def training_data(self) -> str:
        return self._entry.training_data

    @property
    def files_read(self) -> tuple[Path, ...]:
        return (self._fetched(),)

    def check(self) -> None:
        require_installed("onnxruntime", self.name)
        if not self._has_checksum(file := self._fetched()):
            raise sb.InputError(
                f"pretrained: {file} does not have the checksum {self._checksum}. Remove it, to "
                "download it again. To run another export, name it with onnx(...)."
            )

    def warm_up(self) -> None:
        self._onnx().warm_up()

    def network(self) -> Network:
        return self._onnx().network()

    @property
    def _entry(self) -> PublishedModel:
        return CATALOGUE[self.model]

    @property
    def _checksum(self) -> str | None:
        return self.sha256 or self._entry.sha256

    def _onnx(self) -> Onnx:
        return Onnx(
            self._fetched(), None, self.chunk_seconds, self._entry.front_end, self.precision
        )

    def _fetched(self) -> Path:
        file = sb.data_folder().absolute() / "models" / self._entry.file
        if not file.exists():
            self._download(file)
        return file

    def _download(self, file: Path) -> None:
        entry, hub = self._entry, optional_library("huggingface_hub", self.name)
        url = f"https://huggingface.co/{entry.repository}/resolve/{entry.revision}/{entry.file}"
        by_hand = f"Fetch {url} another way, save it as {file}, and run again."
        mirrored = hub.hf_hub_url(entry.repository, entry.file, revision=entry.revision)
        print(f"{self.model}: {entry.credit}\nDownloading {mirrored}", file=sys.stderr)
        if not self._checksum:
            print(f"{self.model} has no known checksum, and is not checked.", file=sys.stderr)
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=file.parent) as staging:
            try:
                arrived = hub.hf_hub_download(
                    entry.repository, entry.file, revision=entry.revision, local_dir=staging
                )
            except Exception as error:  # its errors differ with its HTTP library
                raise sb.InputError(
                    f"pretrained: {self.model} could not be downloaded "
                    f"({type(error).__name__}). {by_hand}"
                ) from error
            if not self._has_checksum(Path(arrived)):
                raise sb.InputError(
                    f"pretrained: {self.model} arrived without the checksum {self._checksum}, and "
                    f"was discarded. {by_hand}"
                )
            Path(arrived).replace(file)

    def _has_checksum(self, file: Path) -> bool:
        if not self._checksum:
            return True
        with file.open("rb") as content:
            return hashlib.file_digest(content, "sha256").hexdigest() == self._checksum.lower()


@sb.hookimpl
def speakerbench_features() -> list[type[sb.FeatureExtractor]]:
    return [Pretrained]
