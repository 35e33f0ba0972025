"""Silero VAD, a pretrained network (Silero Team, github.com/snakers4/silero-vad, MIT licence).

The rule that turns its probabilities into segments, and the defaults, are its makers'.
"""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np

import speakerbench as sb
from speakerbench_plugins.extras import onnx_session, optional_library
from speakerbench_plugins.limits import Bounded, Share, Within

# The makers' wheel, read as an archive: installing it would pull in torch.
WHEEL = sb.Download(
    "silero-vad-6.3",
    "https://files.pythonhosted.org/packages/45/e4/"
    "5b8e7edbd7dd64c56a5f2b6794cef3479a9cf6953cd369386a94e5a45f21/silero_vad-6.3-py3-none-any.whl",
    "sha256:4ac390372ab796e13051684f3f61bb87e2ee49ed947626285f4d55a19e6a3b90",
    "Silero VAD 6.3, by the Silero Team. MIT licence.",
    7_169_709,
)
_MODEL_IN_WHEEL = "silero_vad/data/silero_vad_16k_sequence.onnx"
_RATE_HZ = 16000
_FRAME = 512
_CONTEXT = 64
_BLOCK_FRAMES = 512
_STATE_SIZE = 128


@dataclass(frozen=True)
class Silero(Bounded):
    """The pretrained Silero network, as its makers run it. Needs the `onnx` extra.

    Their model (7 MB) is downloaded once, unless `model` names one of their ONNX files. Speech
    starts at the probability `threshold`, and ends after `min_silence_ms` at `hysteresis` under it.
    """

    name: ClassVar[str] = "silero"
    training_data: ClassVar[str] = "Silero VAD's unknown speech and noise"
    sample_rate: ClassVar[int] = _RATE_HZ
    model: Path | None = None
    threshold: Annotated[float, Within(0.01, 1)] = 0.5
    hysteresis: Share = 0.15
    min_speech_ms: Annotated[float, Within(0, 60_000)] = 250.0
    min_silence_ms: Annotated[float, Within(0, 60_000)] = 100.0
    pad_ms: Annotated[float, Within(0, 60_000)] = 30.0

    def check(self) -> None:
        optional_library("onnxruntime", self.name)
        if _inputs(self._session()) not in ({"input", "h", "c"}, {"input", "state", "sr"}):
            raise sb.InputError(
                f"silero: {self.model} does not have the inputs of Silero VAD 5 or 6. Name their "
                "silero_vad.onnx, or leave out `model`."
            )

    def detect(self, audio: sb.Audio) -> sb.Segments:
        audio = audio.resampled(_RATE_HZ)
        bounds = self._speech(self.probabilities(audio), len(audio.samples))
        lasting = bounds[bounds[:, 1] - bounds[:, 0] > _samples(self.min_speech_ms)]
        padded = lasting + _samples(self.pad_ms) * np.array([-1, 1])
        return sb.Segments(padded.clip(0, len(audio.samples)) / _RATE_HZ)

    def probabilities(self, audio: sb.Audio) -> sb.Float32:
        """The probability of speech in each 32 ms."""
        session, audio = self._session(), audio.resampled(_RATE_HZ)
        run = _by_block if "h" in _inputs(session) else _by_frame
        return audio.memo((self.name, self.model), lambda: run(session, _windows(audio.samples)))

    def _session(self) -> Any:
        return onnx_session(self.model or WHEEL.fetch() / _MODEL_IN_WHEEL, self.name)

    def _speech(self, probabilities: sb.Float32, length: int) -> sb.Indices:
        """Runs of speech, in samples. A run ends where quiet frames span `min_silence_ms`."""
        loud = np.flatnonzero(probabilities >= self.threshold)
        if not len(loud):
            return np.empty((0, 2), np.intp)
        quiet = np.flatnonzero(probabilities < max(self.threshold - self.hysteresis, 0.01))
        next_loud = np.append(loud[1:], len(probabilities))
        first_quiet = np.append(quiet, len(probabilities))[quiet.searchsorted(loud)]
        last_quiet = np.append(-1, quiet)[quiet.searchsorted(next_loud)]
        closes = (last_quiet - first_quiet) * _FRAME >= _samples(self.min_silence_ms)
        starts = loud[np.append(True, closes[:-1])] * _FRAME
        ends = np.append(first_quiet[closes] * _FRAME, length)
        return np.column_stack((starts, ends[: len(starts)]))


def _samples(milliseconds: float) -> float:
    return milliseconds * _RATE_HZ / 1000


def _inputs(session: Any) -> set[str]:
    return {argument.name for argument in session.get_inputs()}


def _windows(samples: sb.Float32) -> sb.Float32:
    """Each frame with the end of the one before it. Zeros fill the first and the last."""
    count = max(1, math.ceil(len(samples) / _FRAME))
    padded = np.pad(samples, (_CONTEXT, count * _FRAME - len(samples)))
    return np.lib.stride_tricks.sliding_window_view(padded, _CONTEXT + _FRAME)[::_FRAME]


def _by_block(session: Any, windows: sb.Float32) -> sb.Float32:
    hidden = cell = np.zeros((1, 1, _STATE_SIZE), np.float32)
    blocks = []
    for first in range(0, len(windows), _BLOCK_FRAMES):
        feed = {"input": windows[first : first + _BLOCK_FRAMES].copy(), "h": hidden, "c": cell}
        block, hidden, cell = session.run(["speech_probs", "hn", "cn"], feed)
        blocks.append(block)
    return np.concatenate(blocks, axis=None)


def _by_frame(session: Any, windows: sb.Float32) -> sb.Float32:
    """For the streaming model, which takes no more than one frame at a time."""
    state, rate = np.zeros((2, 1, _STATE_SIZE), np.float32), np.array(_RATE_HZ, np.int64)
    frames = []
    for window in windows:
        frame, state = session.run(None, {"input": window[None], "state": state, "sr": rate})
        frames.append(frame)
    return np.concatenate(frames, axis=None)


@sb.hookimpl
def speakerbench_vads() -> list[type[sb.Vad]]:
    return [Silero]
