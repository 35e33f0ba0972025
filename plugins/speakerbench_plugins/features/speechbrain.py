"""A SpeechBrain speaker model, through that library's own `encode_batch`.

Ravanelli et al., "SpeechBrain: A General-Purpose Speech Toolkit", 2021, arXiv:2106.04624.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import ClassVar

import speakerbench as sb
from speakerbench_plugins.dsp.network_inputs import RawSamples
from speakerbench_plugins.extras import optional_library, require_installed
from speakerbench_plugins.features.network import ChunkSeconds, Network, NetworkExtractor
from speakerbench_plugins.features.torch_network import TorchNetwork, TorchPrecision
from speakerbench_plugins.file_identity import FileIdentity

_SETTINGS_FILE = "hyperparams.yaml"


@dataclass(frozen=True)
class SpeechBrainEncoder(NetworkExtractor):
    """The embedding of a SpeechBrain `model`: a folder, or a name on the hub. Needs its extra.

    Its hyperparams.yaml is a program, so name only a model that you trust. A lower `precision` is
    faster and less exact. With `chunk_seconds`, longer speech is cut into equal chunks, which give
    a row each.
    """

    name: ClassVar[str] = "speechbrain"
    imports: ClassVar[tuple[str, ...]] = "torch", "speechbrain"
    model: Path | str
    precision: TorchPrecision = "float32"
    chunk_seconds: ChunkSeconds = None

    def __post_init__(self) -> None:
        super().__post_init__()
        is_on_hub = isinstance(self.model, str) and re.fullmatch(r"\w[\w.-]*/[\w.-]+", self.model)
        if not (is_on_hub or Path(self.model, _SETTINGS_FILE).is_file()):
            raise ValueError(
                f"'{self.model}' is no folder with a {_SETTINGS_FILE}, and no name on the hub, "
                "such as speechbrain/spkrec-ecapa-voxceleb"
            )

    def check(self) -> None:
        require_installed("speechbrain", self.name)

    def warm_up(self) -> None:
        self.network().require_embedding(f"speechbrain: {self.model}")

    def network(self) -> Network:
        files = sorted(Path(self.model).glob("*.*"))
        return _loaded(self, sb.device(), *map(FileIdentity.of, files))


@lru_cache(maxsize=8)
def _loaded(method: SpeechBrainEncoder, device: str, *files: FileIdentity) -> Network:
    classifiers = optional_library("speechbrain.inference.classifiers", method.name)
    source = str(method.model)
    try:
        encoder = classifiers.EncoderClassifier.from_hparams(
            source,
            # A copy of a published folder names the hub here, and would get the hub's weights.
            overrides={"pretrained_path": source} if files else {},
            overrides_must_match=False,
            run_opts={"device": device},
        )
    except Exception as error:  # the settings file may raise anything
        offline = f" Offline, copy huggingface.co/{source} to a folder, and name that folder."
        raise sb.InputError(
            f"speechbrain: {source} cannot be loaded ({type(error).__name__}: {error})."
            + ("" if files else offline)
        ) from error
    features = encoder.mods.compute_features
    rate = getattr(getattr(features, "compute_STFT", encoder.hparams), "sample_rate", 16000)
    torch = optional_library("torch", method.name)
    return TorchNetwork(RawSamples(rate), device, torch, encoder.encode_batch, method.precision)


@sb.hookimpl
def speakerbench_features() -> list[type[sb.FeatureExtractor]]:
    return [SpeechBrainEncoder]
