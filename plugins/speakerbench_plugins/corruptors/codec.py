"""Speech and audio codecs, as libsndfile encodes and decodes them."""

import io
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np

import speakerbench as sb
from speakerbench_plugins.limits import Bounded, Within

_SUBTYPES = {
    "g711": ("WAV", "ULAW"),
    "g711a": ("WAV", "ALAW"),
    "gsm": ("WAV", "GSM610"),
    "mp3": ("MP3", "MPEG_LAYER_III"),
    "opus": ("OGG", "OPUS"),
}
_USUAL_KBPS = {"mp3": 16, "opus": 12}
_MP3_KBPS = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128)
# By sample rate, the bit rates that libsndfile's compression levels 1 and 0 stand for.
_KBPS_RANGES = {
    "mp3": {8000: (8, 64), 16000: (8, 160), 24000: (8, 160), 48000: (32, 320)},
    "opus": dict.fromkeys((8000, 16000, 24000, 48000), (6, 256)),
}
_MP3_DELAY_SAMPLES = 1105
_PEAK = 0.5
# Silence after the audio, so that the codec's last frame and the resampler's rounding cut nothing.
_PADDING_SECONDS = 0.1


@dataclass(frozen=True)
class Codec(Bounded):
    """Encode and decode as "g711" (µ-law), "g711a", "gsm" (if left out), "mp3" or "opus".

    `kbps` sets the bit rate of MP3 (16 if left out) and Opus (12). G.711 and GSM run at 8 kHz.
    The codec hears the audio with its peak at half of full scale, and its delay is removed.
    """

    name: ClassVar[str] = "codec"
    # None, so that the label of every codec that is named shows its name.
    format: Literal["g711", "g711a", "gsm", "mp3", "opus"] | None = None
    kbps: Annotated[int | None, Within(6, 256)] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self._format not in _SUBTYPES:
            raise ValueError(f"format must be one of {', '.join(_SUBTYPES)}, not {self.format!r}")
        if self.kbps is None:
            return
        if self._format not in _USUAL_KBPS:
            raise ValueError(f"{self._format} has one bit rate: leave out kbps")
        if self._format == "mp3" and self.kbps not in _MP3_KBPS:
            raise ValueError(f"kbps must be one of {_MP3_KBPS} for mp3, not {self.kbps}")

    @property
    def _format(self) -> str:
        return self.format or "gsm"

    def check(self) -> None:
        import soundfile

        if not soundfile.check_format(*_SUBTYPES[self._format]):
            raise sb.InputError(
                f"codec: this libsndfile cannot write {self._format}. soundfile's wheels hold one "
                "that can: pip install --force-reinstall --only-binary :all: soundfile"
            )

    def corrupt(self, audio: sb.Audio, rng: np.random.Generator) -> sb.Audio:
        import soundfile

        if not audio.samples.any():
            return audio
        gain = _PEAK / np.abs(audio.samples).max()
        padded = np.pad(audio.samples * gain, (0, round(_PADDING_SECONDS * audio.sample_rate)))
        rate, _ = self._settings(audio.sample_rate)
        sent = audio.with_samples(padded).resampled(rate)
        received, _ = soundfile.read(io.BytesIO(self.encode(sent)), dtype="float32")
        # At low bit rates a frame has no room for the tag that tells a decoder what to trim.
        if self._format == "mp3" and len(received) != len(sent.samples):
            received = received[_MP3_DELAY_SAMPLES:]
        restored = sb.Audio(received, rate).resampled(audio.sample_rate).samples
        return audio.with_samples(restored[: len(audio.samples)] / gain)

    def encode(self, audio: sb.Audio) -> bytes:
        """The audio as a file in this format, at the nearest sample rate that the format has."""
        import soundfile

        container, subtype = _SUBTYPES[self._format]
        rate, compression = self._settings(audio.sample_rate)
        file = io.BytesIO()
        soundfile.write(
            file,
            audio.resampled(rate).samples,
            rate,
            subtype,
            format=container,
            compression_level=compression,
            bitrate_mode="CONSTANT" if self._format == "mp3" else None,
        )
        return file.getvalue()

    def _settings(self, sample_rate: int) -> tuple[int, float | None]:
        """The sample rate to encode at, and the compression level that gives the bit rate."""
        if self._format not in _KBPS_RANGES:
            return 8000, None
        kbps, ranges = self.kbps or _USUAL_KBPS[self._format], _KBPS_RANGES[self._format]
        rates = [rate for rate, (least, most) in ranges.items() if least <= kbps <= most]
        rate = next((rate for rate in rates if rate >= sample_rate), rates[-1])
        least, most = ranges[rate]
        # libsndfile refuses a level of exactly 1 for MP3.
        return rate, min((most - kbps) / (most - least), 0.9999)


@sb.hookimpl
def speakerbench_corruptors() -> list[type[sb.Corruptor]]:
    return [Codec]
