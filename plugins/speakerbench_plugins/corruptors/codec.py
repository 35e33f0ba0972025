"""Speech and audio codecs, as libsndfile and FFmpeg encode and decode them."""

import io
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal, TypeAlias, get_args

import numpy as np

import speakerbench as sb
from speakerbench_plugins.corruptors.ffmpeg_codecs import FFMPEG_CODECS
from speakerbench_plugins.limits import Bounded, Within

Format: TypeAlias = Literal["g711", "g711a", "g722", "g723", "g726", "gsm", "aac", "mp3", "opus"]

_SUBTYPES = {
    "g711": ("WAV", "ULAW"),
    "g711a": ("WAV", "ALAW"),
    "gsm": ("WAV", "GSM610"),
    "mp3": ("MP3", "MPEG_LAYER_III"),
    "opus": ("OGG", "OPUS"),
}
_USUAL_KBPS = {"mp3": 16, "opus": 12, "g726": 32, "aac": 24}
_FIXED_KBPS = {"g722": 64, "g723": 6.3}
_ALLOWED_KBPS = {
    "mp3": (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128),
    "g726": (16, 24, 32, 40),
}
# By sample rate, the bit rates that libsndfile's compression levels 1 and 0 stand for, and those
# that the AAC encoder keeps to.
_KBPS_RANGES = {
    "mp3": {8000: (8, 64), 16000: (8, 160), 24000: (8, 160), 48000: (32, 320)},
    "opus": dict.fromkeys((8000, 16000, 24000, 48000), (6, 256)),
    "aac": {8000: (8, 32), 16000: (12, 64), 24000: (20, 96), 48000: (32, 192)},
}
_MP3_DELAY_SAMPLES = 1105
_PEAK = 0.5
# Silence after the audio, so that the codec's last frame and the resampler's rounding cut nothing.
_PADDING_SECONDS = 0.1


@dataclass(frozen=True)
class Codec(Bounded):
    """Encode and decode with a telephone or audio codec ("gsm" if left out).

    "g711" (µ-law), "g711a", "g723" (G.723.1), "g726" and "gsm" run at 8 kHz, and "g722" at 16 kHz.
    `kbps` sets the bit rate of "aac" (24 if left out), "g726" (32), "mp3" (16) and "opus" (12).
    The codec hears the audio with its peak at half of full scale, and its delay is removed.
    """

    name: ClassVar[str] = "codec"
    # None, so that the label of every codec that is named shows its name.
    format: Format | None = None
    kbps: Annotated[int | None, Within(6, 256)] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self._format not in (formats := get_args(Format)):
            raise ValueError(f"format must be one of {', '.join(formats)}, not {self.format!r}")
        if self.kbps is None:
            return
        if self._format not in _USUAL_KBPS:
            raise ValueError(f"{self._format} has one bit rate: leave out kbps")
        if (allowed := _ALLOWED_KBPS.get(self._format)) and self.kbps not in allowed:
            raise ValueError(f"kbps must be one of {allowed} for {self._format}, not {self.kbps}")
        if self._format == "aac" and not 8 <= self.kbps <= 192:
            raise ValueError(f"kbps must be from 8 to 192 for aac, not {self.kbps}")

    @property
    def _format(self) -> str:
        return self.format or "gsm"

    @property
    def _kbps(self) -> float:
        return self.kbps or (_USUAL_KBPS | _FIXED_KBPS)[self._format]

    def check(self) -> None:
        import soundfile

        if self._format in _SUBTYPES and not soundfile.check_format(*_SUBTYPES[self._format]):
            raise sb.InputError(
                f"codec: this libsndfile cannot write {self._format}. soundfile's wheels hold one "
                "that can: pip install --force-reinstall --only-binary :all: soundfile"
            )

    def corrupt(self, audio: sb.Audio, rng: np.random.Generator) -> sb.Audio:
        if not audio.samples.any():
            return audio
        gain = _PEAK / np.abs(audio.samples).max()
        padded = np.pad(audio.samples * gain, (0, round(_PADDING_SECONDS * audio.sample_rate)))
        rate, _ = self._settings(audio.sample_rate)
        sent = audio.with_samples(padded).resampled(rate)
        restored = sb.Audio(self._received(sent), rate).resampled(audio.sample_rate).samples
        return audio.with_samples(restored[: len(audio.samples)] / gain)

    def _received(self, sent: sb.Audio) -> sb.Float32:
        if self._format in FFMPEG_CODECS:
            return FFMPEG_CODECS[self._format].round_trip(sent, round(1000 * self._kbps))
        import soundfile

        received: sb.Float32 = soundfile.read(io.BytesIO(self.encode(sent)), dtype="float32")[0]
        # At low bit rates a frame has no room for the tag that tells a decoder what to trim.
        is_late = self._format == "mp3" and len(received) != len(sent.samples)
        return received[_MP3_DELAY_SAMPLES:] if is_late else received

    def encode(self, audio: sb.Audio) -> bytes:
        """The audio as libsndfile's file, at the nearest sample rate that the format has."""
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
            return 16000 if self._format == "g722" else 8000, None
        kbps, ranges = self._kbps, _KBPS_RANGES[self._format]
        rates = [rate for rate, (least, most) in ranges.items() if least <= kbps <= most]
        rate = next((rate for rate in rates if rate >= sample_rate), rates[-1])
        least, most = ranges[rate]
        # libsndfile refuses a level of exactly 1 for MP3.
        return rate, min((most - kbps) / (most - least), 0.9999)


@sb.hookimpl
def speakerbench_corruptors() -> list[type[sb.Corruptor]]:
    return [Codec]
