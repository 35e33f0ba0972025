"""RNNoise, a recurrent network that sets a gain for each band.

Valin, "A Hybrid DSP/Deep Learning Approach to Real-Time Full-Band Speech Enhancement", 2018,
arXiv:1709.08243. This calls Xiph.Org's own library, whose build holds the weights.
"""

import ctypes
import sys
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import ClassVar

import numpy as np

import speakerbench as sb
from speakerbench_plugins.file_identity import FileIdentity

_RATE_HZ, _FRAME = 48000, 480
# The library takes the range of 16-bit samples. Its gains depend on the level, so that is fixed.
_PEAK = 2**14
_MOST_DELAY_FRAMES = 4
_FILE_NAMES = {"darwin": "librnnoise.dylib", "win32": "rnnoise.dll"}
_SOURCES = "denoise", "rnn", "rnn_data", "rnn_reader", "pitch", "kiss_fft", "celt_lpc"


@dataclass(frozen=True)
class RnNoise:
    """RNNoise. It needs Xiph.Org's librnnoise, as `library` or in the data folder."""

    name: ClassVar[str] = "rnnoise"
    training_data: ClassVar[str] = "RNNoise's unknown speech and noise"
    sample_rate: ClassVar[int] = _RATE_HZ
    credit: ClassVar[str] = "RNNoise is by Jean-Marc Valin and Xiph.Org (BSD-3-Clause)."
    library: Path | None = None

    @property
    def files_read(self) -> tuple[Path, ...]:
        return () if self.library else (_in_data_folder(),)

    def check(self) -> None:
        self._loaded()

    def enhance(self, audio: sb.Audio) -> sb.Audio:
        if not (peak := float(np.abs(audio.samples).max(initial=0))):
            return audio
        library, count = self._loaded(), len(audio.samples)
        heard = np.pad(audio.samples / peak * _PEAK, (0, library.delay + -count % _FRAME))
        return audio.with_samples(library.denoised(heard)[library.delay :][:count] / _PEAK * peak)

    def _loaded(self) -> "_Library":
        return _load(FileIdentity.of(self.library or _in_data_folder()))


@dataclass(frozen=True)
class _Library:
    functions: ctypes.CDLL

    def denoised(self, samples: sb.Float32) -> sb.Float32:
        """Whole frames, from a fresh state."""
        frames = np.array(samples, np.float32).reshape(-1, _FRAME)
        state = self.functions.rnnoise_create(None)
        for frame in frames:
            self.functions.rnnoise_process_frame(state, frame.ctypes.data, frame.ctypes.data)
        self.functions.rnnoise_destroy(state)
        return frames.ravel()

    @cached_property
    def delay(self) -> int:
        """In samples. It differs between releases, and no function gives it."""
        count = 20 * _FRAME
        sent = np.random.default_rng(0).standard_normal(count).astype(np.float32) * _PEAK / 4
        received = self.denoised(np.pad(sent, (0, _MOST_DELAY_FRAMES * _FRAME)))
        delays = range(0, _MOST_DELAY_FRAMES * _FRAME + 1, _FRAME)
        return max(delays, key=lambda delay: float(sent @ received[delay : delay + count]))


@lru_cache(maxsize=4)
def _load(file: FileIdentity) -> _Library:
    try:
        functions = ctypes.CDLL(str(file.path.absolute()))
        functions.rnnoise_create.restype = ctypes.c_void_p
        functions.rnnoise_create.argtypes = functions.rnnoise_destroy.argtypes = [ctypes.c_void_p]
        functions.rnnoise_process_frame.argtypes = [ctypes.c_void_p] * 3
    except (OSError, AttributeError) as error:
        raise sb.InputError(
            f"rnnoise: {file.path} cannot be loaded ({error}). Name a build of librnnoise."
        ) from error
    return _Library(functions)


def _in_data_folder() -> Path:
    path = sb.data_folder() / _FILE_NAMES.get(sys.platform, "librnnoise.so")
    if not path.is_file():
        compiler = "gcc" if sys.platform == "win32" else "cc"
        sources = " ".join(f"src/{name}.c" for name in _SOURCES)
        raise sb.InputError(
            "rnnoise needs Xiph.Org's library. Build it:\n"
            "  git clone --branch v0.1.1 https://github.com/xiph/rnnoise\n"
            "  cd rnnoise\n"
            f"  {compiler} -O2 -shared -fPIC -Iinclude {sources} -lm -o {path.name}\n"
            f'Then copy it to {path}, or name it, as in rnnoise("rnnoise/{path.name}").'
        )
    return path


@sb.hookimpl
def speakerbench_enhancers() -> list[type[sb.Enhancer]]:
    return [RnNoise]
