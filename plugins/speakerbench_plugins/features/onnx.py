"""A speaker-embedding network in ONNX form, behind the front end of the WeSpeaker toolkit.

The front end follows `wespeaker/bin/infer_onnx.py` in github.com/wenet-e2e/wespeaker, less dither.
"""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

import speakerbench as sb
from speakerbench_plugins.dsp.kaldi_fbank import FRAMING, SAMPLE_RATE, log_mel_energies
from speakerbench_plugins.extras import onnx_session
from speakerbench_plugins.file_identity import FileIdentity
from speakerbench_plugins.limits import require_within

# A network that strides over time and then takes a deviation gives NaN for fewer.
_FEWEST_FRAMES = 25


@dataclass(frozen=True)
class Onnx:
    """The embedding that an ONNX speaker `model` gives the speech. Needs the `onnx` extra.

    The model takes [1, frames, `bins`] Kaldi log mel energies less their mean, as WeSpeaker's do.
    Speech longer than `chunk_seconds` is cut into equal chunks, which give a row each.
    """

    name: ClassVar[str] = "onnx"
    sample_rate: ClassVar[int] = SAMPLE_RATE
    model: Path
    bins: int = 80
    chunk_seconds: float = 30.0

    def __post_init__(self) -> None:
        require_within(self, 1, 128, "bins")
        require_within(self, 0.25, 3600, "chunk_seconds")

    def check(self) -> None:
        session = onnx_session(FileIdentity.of(self.model), self.name)
        shapes = [argument.shape for argument in session.get_inputs()]
        rng = np.random.default_rng(0)
        try:
            sizes = {
                len(self._embedding(rng.standard_normal((frames, self.bins), np.float32)))
                for frames in (_FEWEST_FRAMES, 200)
            }
        except Exception as error:  # onnxruntime's errors have no narrower base
            raise sb.InputError(
                f"onnx: {self.model} has the inputs {shapes}. Name a model whose one input is "
                f"float32 [batch, any number of frames, {self.bins}], or set `bins`. "
                f"onnxruntime said: {' '.join(str(error).split())}"
            ) from error
        if len(sizes) > 1:
            raise sb.InputError(
                f"onnx: the last output of {self.model} grows with the audio. Name a model whose "
                "last output is one embedding."
            )

    def extract(self, audio: sb.Audio, speech: sb.Segments) -> sb.Features:
        frames = FRAMING.frames(audio.resampled(SAMPLE_RATE).samples, SAMPLE_RATE)
        times = FRAMING.times(len(frames), SAMPLE_RATE)
        kept = np.flatnonzero(speech.contains(times))
        if not len(kept):
            return sb.Features.empty()
        seconds = len(kept) * FRAMING.hop_ms / 1000
        chunks = np.array_split(kept, math.ceil(seconds / self.chunk_seconds))
        return sb.Features(
            [self._embedding(log_mel_energies(frames[chunk], self.bins)) for chunk in chunks],
            [times[chunk[len(chunk) // 2]] for chunk in chunks],
        )

    def _embedding(self, energies: sb.Float32) -> sb.Float32:
        session = onnx_session(FileIdentity.of(self.model), self.name)
        shape = (1, max(len(energies), _FEWEST_FRAMES), self.bins)
        batch = np.resize(energies - energies.mean(axis=0), shape)
        embedding: sb.Float32 = session.run(None, {session.get_inputs()[0].name: batch})[-1]
        return embedding.ravel()


@sb.hookimpl
def speakerbench_features() -> list[type[sb.FeatureExtractor]]:
    return [Onnx]
