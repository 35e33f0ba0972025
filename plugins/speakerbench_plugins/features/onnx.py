"""A speaker-embedding network in ONNX form, behind its makers' own front end.

The metadata's keys are those that github.com/k2-fsa/sherpa-onnx writes into the models it exports.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, TypeAlias

import numpy as np

import speakerbench as sb
from speakerbench_plugins.dsp.network_inputs import (
    FRONT_ENDS,
    INT16_SCALE,
    NEMO_FFT_SIZE,
    WINDOWS,
    Arrays,
    FrontEndName,
    KaldiFbank,
    NemoMel,
    NetworkInput,
    RawSamples,
    Stretch,
)
from speakerbench_plugins.extras import (
    external_data,
    onnx_session,
    optional_library,
    require_installed,
)
from speakerbench_plugins.features.network import ChunkSeconds, Network, NetworkExtractor, agree
from speakerbench_plugins.limits import Within

OnnxPrecision: TypeAlias = Literal["float32", "bfloat16"]

# The inputs and the embedding, as each toolkit's own export script names them.
_TENSOR_NAMES = {
    ("feats", "embs"): "wespeaker",
    ("feature", "embedding"): "3d-speaker",
    ("audio_signal", "length", "embs"): "nemo",
}
# Of an embedding's length. It leaves a cosine of 0.995.
_BFLOAT16_ROUNDING = 0.1
_TRIAL_SECONDS = 4.2, 2.1, 1.05, 0.5
_LENGTH_TYPES = {"tensor(int64)": np.int64, "tensor(int32)": np.int32}


@dataclass(frozen=True)
class Onnx(NetworkExtractor):
    """The embedding that an ONNX speaker `model` gives the speech. Needs the `onnx` extra.

    The `front_end` and its mel `bins` are read from the model; one that does not say is refused.
    With `chunk_seconds`, longer speech is cut into equal chunks, which give a row each.
    `precision="bfloat16"` is faster and less exact. It runs on the CPU, with the `openvino` extra.
    """

    name: ClassVar[str] = "onnx"
    model: Path
    bins: Annotated[int | None, Within(1, 128)] = None
    chunk_seconds: ChunkSeconds = None
    front_end: FrontEndName | None = None
    precision: OnnxPrecision = "float32"

    @property
    def files_read(self) -> tuple[Path, ...]:
        """The weights that the model keeps outside its own file."""
        return external_data(self.model)

    def check(self) -> None:
        require_installed("onnxruntime", self.name)

    def warm_up(self) -> None:
        self.network().require_embedding(f"onnx: {self.model}")

    def network(self) -> Network:
        device = sb.device("onnxruntime" if self.precision == "float32" else None)
        return _loaded(self, onnx_session(self.model, self.name, device), device)

    def _front_end_of(self, session: Any, output: str) -> NetworkInput:
        metadata, inputs = session.get_modelmeta().custom_metadata_map, session.get_inputs()
        tensors = (*(argument.name for argument in inputs), output)
        name = self.front_end or metadata.get("framework") or _TENSOR_NAMES.get(tensors)
        if name not in FRONT_ENDS:
            raise ValueError(
                f"its front end is not known from its metadata or its tensors {list(tensors)}, and "
                "a wrong one gives wrong scores. Set `front_end` to the one that it was trained "
                'with: "wespeaker", "3d-speaker", "nemo" or "waveform"'
            )
        rate = int(metadata.get("sample_rate", self.sample_rate))
        if not 4000 <= rate <= self.sample_rate:
            raise ValueError(f"it takes audio at {rate} Hz. Name a model for 16 kHz or 8 kHz")
        front_end = replace(FRONT_ENDS[name], sample_rate=rate)
        if isinstance(front_end, RawSamples):
            return front_end
        axis = 1 if isinstance(front_end, NemoMel) else 2
        fixed = [size for size in inputs[0].shape[axis : axis + 1] if isinstance(size, int)]
        bins = self.bins or int(fixed[0] if fixed else metadata.get("feat_dim", front_end.bins))
        # NeMo's models of another width, such as SpeakerNet, have other frames too.
        told = self.front_end or "window_size_ms" in metadata
        if isinstance(front_end, NemoMel) and bins != front_end.bins and not told:
            raise ValueError(
                f"a NeMo model of {bins} bins must give `window_size_ms` in its metadata. If its "
                'frames last 25 ms, set front_end="nemo"'
            )
        # Settings that were written for another front end say nothing about this one.
        settings = metadata if metadata.get("framework", name) == name else {}
        return _configured(replace(front_end, bins=bins), settings)


@lru_cache(maxsize=8)
def _loaded(method: Onnx, session: Any, device: str) -> Network:
    outputs = [output.name for output in session.get_outputs()]
    output = next((name for name in outputs if name in ("embs", "embedding")), outputs[-1])
    try:
        front_end = method._front_end_of(session, output)
    except ValueError as error:
        raise sb.InputError(f"onnx: {method.model}: {error}.") from error
    if method.precision == "bfloat16":
        return _OpenVinoNetwork(front_end, device, session, output, method.model)
    return _OnnxNetwork(front_end, device, session, output)


@dataclass(frozen=True)
class _OnnxNetwork(Network):
    session: Any
    output: str

    @property
    def inputs(self) -> str:
        return f"the inputs {[argument.shape for argument in self.session.get_inputs()]}"

    def forward(self, batches: Sequence[Sequence[Stretch]]) -> list[sb.Float32]:
        return [self.session.run([self.output], self._feed(batch))[0] for batch in batches]

    def _feed(self, batch: Sequence[Stretch]) -> dict[str, np.ndarray]:
        tensor = self.front_end.tensor(batch, Arrays())
        first, *lengths = self.session.get_inputs()
        if tensor.ndim == 2 and len(first.shape) == 3:  # a waveform with a channel axis
            tensor = tensor[:, None]
        feed = {first.name: np.ascontiguousarray(tensor)}
        for length in lengths:
            kind = _LENGTH_TYPES.get(length.type, np.int64)
            feed[length.name] = np.full(len(batch), len(batch[0].frames), kind)
        return feed


@dataclass(frozen=True)
class _OpenVinoNetwork(_OnnxNetwork):
    """onnxruntime has no bfloat16 convolutions for the CPU."""

    model: Path

    def forward(self, batches: Sequence[Sequence[Stretch]]) -> list[sb.Float32]:
        exact = super().forward
        return [
            self._lowered(batch)
            if len(batch[0].frames) >= self._fewest_frames
            else exact([batch])[0]
            for batch in batches
        ]

    def _batch_size(self, count: int, frames: int) -> int:
        return 1

    def _lowered(self, batch: Sequence[Stretch]) -> sb.Float32:
        return np.asarray(self._compiled(self._feed(batch))[self.output], np.float32)

    @cached_property
    def _fewest_frames(self) -> int:
        """OpenVINO pools wrongly where the window outgrows the input, as CAM++'s does under 2 s."""
        sound = []
        for seconds in _TRIAL_SECONDS:
            batch = [self._noise(seconds, 0.1)]
            (exact,), found = super().forward([batch]), self._lowered(batch)
            if found.shape != exact.shape or not agree(exact, found, _BFLOAT16_ROUNDING):
                break
            sound.append(len(batch[0].frames))
        if not sound:
            raise sb.InputError(
                f"onnx: {self.model} gives other embeddings in bfloat16. Leave `precision` out."
            )
        return min(sound)

    @cached_property
    def _compiled(self) -> Any:
        # Importing its model converter would send usage data. OpenVINO does without it.
        sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
        settings = {
            "INFERENCE_PRECISION_HINT": "bf16",
            "INFERENCE_NUM_THREADS": 1,
            "ENABLE_CPU_PINNING": False,
        }
        core = optional_library("openvino", 'precision="bfloat16"').Core()
        return core.compile_model(str(self.model), "CPU", settings)


def _configured(front_end: KaldiFbank | NemoMel, metadata: dict[str, str]) -> NetworkInput:
    """The front end with the model's own settings. One that cannot be honoured is refused."""
    usual = "per_feature" if isinstance(front_end, NemoMel) else "global-mean"
    for key, known in (("feature_normalize_type", [usual]), ("window_type", list(WINDOWS))):
        if metadata.get(key) and metadata[key] not in known:
            raise ValueError(f"its {key} is {metadata[key]!r}. Name a model with one of {known}")
    window = metadata.get("window_type") or front_end.window
    if isinstance(front_end, NemoMel):
        frame_ms = float(metadata.get("window_size_ms", front_end.frame_ms))
        if frame_ms * front_end.sample_rate > 1000 * NEMO_FFT_SIZE:
            raise ValueError(f"its frames of {frame_ms:g} ms outgrow an FFT of {NEMO_FFT_SIZE}")
        hop_ms = float(metadata.get("window_stride_ms", front_end.hop_ms))
        return replace(front_end, window=window, frame_ms=frame_ms, hop_ms=hop_ms)
    scale = {"0": INT16_SCALE, "1": 1.0}.get(metadata.get("normalize_samples", ""), front_end.scale)
    return replace(front_end, window=window, scale=scale)


@sb.hookimpl
def speakerbench_features() -> list[type[sb.FeatureExtractor]]:
    return [Onnx]
