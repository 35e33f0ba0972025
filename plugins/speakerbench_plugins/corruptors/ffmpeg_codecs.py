"""The codecs that FFmpeg brings, through PyAV. Packets go from encoder to decoder with no file."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import speakerbench as sb


@dataclass(frozen=True)
class FfmpegCodec:
    name: str
    delay_samples: int
    """Of the encoder and the decoder together."""

    def round_trip(self, audio: sb.Audio, bits_per_second: int) -> sb.Float32:
        """The decoded samples, without the delay. They may run on, or stop short by the delay."""
        import av

        encoder, packets = self.encode(audio, bits_per_second)
        decoder = self._opened("r", audio.sample_rate)
        decoder.extradata = encoder.extradata
        # G.726's packets do not say how many bits a sample has.
        decoder.options = {"bits_per_coded_sample": str(bits_per_second // audio.sample_rate)}
        as_floats = av.AudioResampler("flt")
        frames = (frame for packet in (*packets, None) for frame in decoder.decode(packet))
        blocks = [each.to_ndarray()[0] for frame in frames for each in as_floats.resample(frame)]
        return np.asarray(np.concatenate(blocks)[self.delay_samples :], np.float32)

    def encode(self, audio: sb.Audio, bits_per_second: int) -> tuple[Any, list[Any]]:
        """The encoder, and all its packets."""
        import av

        encoder = self._opened("w", audio.sample_rate)
        encoder.format, encoder.bit_rate = encoder.codec.audio_formats[0], bits_per_second
        frame = av.AudioFrame.from_ndarray(audio.samples[None].copy(), "flt", "mono")
        frame.sample_rate = audio.sample_rate
        return encoder, [*encoder.encode(frame), *encoder.encode(None)]

    def _opened(self, mode: Any, sample_rate: int) -> Any:
        import av

        context: Any = av.CodecContext.create(self.name, mode)
        context.sample_rate, context.layout = sample_rate, "mono"
        return context


FFMPEG_CODECS = {
    "g722": FfmpegCodec("g722", 22),
    "g723": FfmpegCodec("g723_1", 60),
    "g726": FfmpegCodec("g726", 0),
    "aac": FfmpegCodec("aac", 1024),
}
