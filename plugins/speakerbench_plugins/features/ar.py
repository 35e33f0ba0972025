"""Autoregressive coefficients of the steadiest voiced part of a word.

Novikov and Trubitsyn, Journal of Science and Technology on Information Security, No 2.CS (10),
2019. The outline is the paper's. The segmentation is a reconstruction.
"""

from dataclasses import dataclass, replace
from statistics import NormalDist, median
from typing import Annotated, ClassVar, Literal

import numpy as np

import speakerbench as sb
from speakerbench_plugins.limits import Bounded, Milliseconds, Share, Within


@dataclass(frozen=True)
class Ar(Bounded):
    """Autoregressive coefficients a`first`..a`last`, one vector an utterance.

    `segment` is what they are fitted to: the loudest "stationary" segment with a steady pitch, the
    "whole" speech, or each of its "frames". The paper's sets are `ar(first=7)` and
    `ar(first=8,last=11)`.
    """

    name: ClassVar[str] = "ar"
    order: Annotated[int, Within(1, 256)] = 12
    first: Annotated[int, Within(1, "order")] = 1
    last: Annotated[int | None, Within("first", "order")] = None
    estimator: Literal["least_squares", "burg", "yule_walker"] = "least_squares"
    segment: Literal["stationary", "whole", "frames"] = "stationary"
    block_ms: Annotated[float, Within(5, 1000)] = 20.0
    confidence: Annotated[float, Within(0.5, 0.999999)] = 0.99
    shortest_ms: Annotated[float, Within("block_ms", 10_000)] = 60.0
    steady_share: Share = 0.8
    pitch_tolerance: Share = 0.1
    frame_ms: Annotated[float, Within(5, 1000)] = 30.0
    hop_ms: Milliseconds = 15.0

    def extract(self, audio: sb.Audio, speech: sb.Segments) -> sb.Features:
        if self.segment == "frames":
            features = self._of_frames(audio).within(speech)
        else:
            same_fit = replace(self, first=1, last=None), speech
            features = audio.memo(same_fit, lambda: self._of_one_segment(audio, speech))
        return sb.Features(features.vectors[:, self.first - 1 : self.last], features.times)

    def panels(self, audio: sb.Audio, speech: sb.Segments) -> list[sb.Panel]:
        if self.segment != "stationary":
            return []
        spans, chosen = self._segments(audio, speech)
        if chosen and chosen not in spans:
            spans.append(chosen)
        rate = audio.sample_rate
        seconds = tuple((start / rate, end / rate) for start, end in spans)
        marked = spans.index(chosen) if chosen else None
        return [sb.Spans("Quasi-stationary segments, the fitted one marked", seconds, marked)]

    def _of_frames(self, audio: sb.Audio) -> sb.Features:
        from speakerbench_plugins.dsp.autoregression import fit_frames

        framing, rate = sb.Framing(self.frame_ms, self.hop_ms), audio.sample_rate
        length, hop = framing.frame_samples(rate), framing.hop_samples(rate)
        require_room(self.order, length, "frame_ms")
        rows = audio.memo(
            (self.name, framing, self.order, self.estimator),
            lambda: fit_frames(audio.samples, length, hop, self.order, self.estimator),
        )
        return sb.Features(rows, framing.times(len(rows), rate))

    def _of_one_segment(self, audio: sb.Audio, speech: sb.Segments) -> sb.Features:
        from speakerbench_plugins.dsp.autoregression import fit_frames

        rate = audio.sample_rate
        if self.segment == "whole":
            spans = [(round(start * rate), round(end * rate)) for start, end in speech]
        else:
            require_room(self.order, round(self.shortest_ms * rate / 1000), "shortest_ms")
            chosen = self._segments(audio, speech)[1]
            spans = [chosen] if chosen else []
        if not spans:
            return sb.Features.empty()
        samples = np.concatenate([audio.samples[start:end] for start, end in spans])
        if len(samples) <= 2 * self.order:
            return sb.Features.empty()
        start, end = max(spans, key=lambda span: span[1] - span[0])
        row = fit_frames(samples, len(samples), 1, self.order, self.estimator)
        return sb.Features(row, [(start + end) / 2 / rate])

    def _segments(
        self, audio: sb.Audio, speech: sb.Segments
    ) -> tuple[list[tuple[int, int]], tuple[int, int] | None]:
        """The quasi-stationary segments of the speech, and the stretch to fit, in samples."""
        from speakerbench_plugins.dsp.energy import frame_energies
        from speakerbench_plugins.dsp.stationary import steady_runs

        blocks = sb.Framing(self.block_ms, self.block_ms)
        block = blocks.hop_samples(audio.sample_rate)
        variances = frame_energies(audio.samples, block, block)
        spoken = speech.contains(blocks.times(len(variances), audio.sample_rate))
        z = NormalDist().inv_cdf((1 + self.confidence) / 2)
        runs = steady_runs(variances, spoken, block, z)
        if not variances[spoken].any():
            return [], None
        spans = [(start, end) for start, end in (runs * block).tolist()]

        fewest = min(len(variances), int(np.ceil(self.shortest_ms / self.block_ms)))
        running = np.concatenate(([0.0], np.cumsum(variances * spoken)))
        for index in np.argsort(running[runs[:, 0]] - running[runs[:, 1]], kind="stable").tolist():
            start, end = spans[index]
            if end - start >= fewest * block and self._has_steady_pitch(audio, start, end):
                return spans, (start, end)
        loudest = int((running[fewest:] - running[:-fewest]).argmax())
        return spans, (loudest * block, (loudest + fewest) * block)

    def _has_steady_pitch(self, audio: sb.Audio, start: int, end: int) -> bool:
        from speakerbench_plugins.dsp.pitch import PitchSearch

        lags = PitchSearch().lags(audio.samples[start:end], audio.sample_rate)
        periodic = lags[lags > 0]
        if not len(periodic):
            return False
        usual = median(periodic.tolist())
        steady = abs(periodic - usual) <= self.pitch_tolerance * usual
        return bool(steady.sum() >= self.steady_share * len(lags))


def require_room(order: int, samples: int, parameter: str) -> None:
    """Refuse a fit with no more equations than coefficients."""
    if samples <= 2 * order:
        raise sb.NotApplicable(
            f"order {order} needs more than {2 * order} samples, and {parameter} gives {samples} "
            f"at this rate: lower the order or raise {parameter}"
        )


@sb.hookimpl
def speakerbench_features() -> list[type[sb.FeatureExtractor]]:
    return [Ar]
