"""A speaker-embedding network in ONNX form, behind its makers' own front end.

The metadata's keys are those that github.com/k2-fsa/sherpa-onnx writes into the models it exports.
"""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np

import speakerbench as sb
from speakerbench_plugins.dsp.network_inputs import (
    FRONT_ENDS,
    INT16_SCALE,
    WINDOWS,
    FrontEndName,
    KaldiFbank,
    NemoMel,
    NetworkInput,
    RawSamples,
)
from speakerbench_plugins.extras import external_data, onnx_session
from speakerbench_plugins.limits import Bounded, Within

_FRAME_SECONDS = 0.025
# A network that strides over time and then takes a deviation gives NaN for less.
_SHORTEST_SECONDS = 0.25
# Every utterance of VoxCeleb1 goes in whole, as in the papers, and memory stays bounded.
_LONGEST_SECONDS = 150.0
# The inputs and the embedding, as each toolkit's own export script names them.
_TENSOR_NAMES = {
    ("feats", "embs"): "wespeaker",
    ("feature", "embedding"): "3d-speaker",
    ("audio_signal", "length", "embs"): "nemo",
}
_LENGTH_TYPES = {"tensor(int64)": np.int64, "tensor(int32)": np.int32}


@dataclass(frozen=True)
class Onnx(Bounded):
    """The embedding that an ONNX speaker `model` gives the speech. Needs the `onnx` extra.

    The `front_end` and its mel `bins` are read from the model; one that does not say is refused.
    With `chunk_seconds`, longer speech is cut into equal chunks, which give a row each.
    """

    name: ClassVar[str] = "onnx"
    sample_rate: ClassVar[int] = 16000
    embedding: ClassVar[bool] = True
    model: Path
    bins: Annotated[int | None, Within(1, 128)] = None
    chunk_seconds: Annotated[float | None, Within(_SHORTEST_SECONDS, 3600)] = None
    front_end: FrontEndName | None = None

    @property
    def files_read(self) -> tuple[Path, ...]:
        """The weights that the model keeps outside its own file."""
        return external_data(self.model)

    def check(self) -> None:
        network = self._network()
        noise = np.random.default_rng(0).uniform(-0.1, 0.1, 2 * network.front_end.sample_rate)
        frames, _ = network.front_end.frames(noise.astype(np.float32))
        try:
            sizes = {len(network.embed(frames[:count])) for count in (1, len(frames))}
        except Exception as error:  # onnxruntime's errors have no narrower base
            inputs = [argument.shape for argument in network.session.get_inputs()]
            raise sb.InputError(
                f"onnx: {self.model} has the inputs {inputs}, and its front end gives 2 s of audio "
                f"the shape {[1, *network.front_end.tensor(frames).shape]}. Set `front_end` or "
                "`bins`, or name a model that takes audio of any length. "
                f"onnxruntime said: {' '.join(str(error).split())}"
            ) from error
        if len(sizes) > 1:
            raise sb.InputError(
                f"onnx: the output '{network.output}' of {self.model} grows with the audio. Name a "
                "model whose last output is one embedding."
            )

    def extract(self, audio: sb.Audio, speech: sb.Segments) -> sb.Features:
        network = self._network()
        if audio.seconds < _FRAME_SECONDS:
            return sb.Features.empty()
        samples = audio.resampled(network.front_end.sample_rate).samples
        frames, times = network.front_end.frames(samples)
        kept = np.flatnonzero(speech.contains(times))
        if not len(kept):
            return sb.Features.empty()
        seconds = len(kept) / network.front_end.frames_per_second
        chunks = np.array_split(kept, math.ceil(seconds / (self.chunk_seconds or _LONGEST_SECONDS)))
        vectors = [network.embed(frames[chunk]) for chunk in chunks]
        if not self.chunk_seconds:
            vectors, chunks = [np.mean(vectors, axis=0)], [kept]
        return sb.Features(vectors, [times[chunk[len(chunk) // 2]] for chunk in chunks])

    def _network(self) -> "_OnnxNetwork":
        session = onnx_session(self.model, self.name)
        outputs = [output.name for output in session.get_outputs()]
        output = next((name for name in outputs if name in ("embs", "embedding")), outputs[-1])
        try:
            return _OnnxNetwork(session, self._front_end_of(session, output), output)
        except ValueError as error:
            raise sb.InputError(f"onnx: {self.model}: {error}.") from error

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


@dataclass(frozen=True)
class _OnnxNetwork:
    session: Any
    front_end: NetworkInput
    output: str

    def embed(self, frames: sb.Float32) -> sb.Float32:
        fewest = round(_SHORTEST_SECONDS * self.front_end.frames_per_second)
        if len(frames) < fewest:
            frames = frames[np.arange(fewest) % len(frames)]
        tensor = self.front_end.tensor(frames)
        first, *lengths = self.session.get_inputs()
        # A waveform model may have a channel axis too.
        feed = {first.name: np.array(tensor, ndmin=len(first.shape) or tensor.ndim + 1)}
        for length in lengths:
            feed[length.name] = np.array([len(frames)], _LENGTH_TYPES.get(length.type, np.int64))
        embedding: sb.Float32 = self.session.run([self.output], feed)[0]
        return embedding.ravel()


def _configured(front_end: KaldiFbank | NemoMel, metadata: dict[str, str]) -> NetworkInput:
    """The front end with the model's own settings. One that cannot be honoured is refused."""
    usual = "per_feature" if isinstance(front_end, NemoMel) else "global-mean"
    for key, known in (("feature_normalize_type", [usual]), ("window_type", list(WINDOWS))):
        if metadata.get(key) and metadata[key] not in known:
            raise ValueError(f"its {key} is {metadata[key]!r}. Name a model with one of {known}")
    window = metadata.get("window_type") or front_end.window
    if isinstance(front_end, NemoMel):
        frame_ms = float(metadata.get("window_size_ms", front_end.frame_ms))
        hop_ms = float(metadata.get("window_stride_ms", front_end.hop_ms))
        return replace(front_end, window=window, frame_ms=frame_ms, hop_ms=hop_ms)
    scale = {"0": INT16_SCALE, "1": 1.0}.get(metadata.get("normalize_samples", ""), front_end.scale)
    return replace(front_end, window=window, scale=scale)


@sb.hookimpl
def speakerbench_features() -> list[type[sb.FeatureExtractor]]:
    return [Onnx]
