"""Voice activity from frame energy: against the file's own range, or against a fixed share.

The fixed rule is the traditional baseline of Rudramurthy, Pathak, Prasad and Kumaraswamy, Journal
of Intelligent Systems, 2014, doi:10.1515/jisys-2013-0089. The adaptive rule's values are ours.
"""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import speakerbench as sb
from speakerbench_plugins.limits import Bounded, Milliseconds, Share, Within


@dataclass(frozen=True)
class EnergyRule(Bounded):
    """The decision that several detectors share. Each applies it to a signal of its own."""

    margin_db: Annotated[float, Within(0, 100)] = 1.0
    share: Share = 0.2
    low_percentile: Annotated[float, Within(0, 100)] = 10.0
    high_percentile: Annotated[float, Within("low_percentile", 100)] = 95.0
    frame_ms: Milliseconds = 20.0
    hop_ms: Annotated[float, Within(1, "frame_ms")] = 10.0
    smoothing_frames: Annotated[int, Within(1, 1000)] = 5
    shortest_frames: Annotated[int, Within(1, 1000)] = 3
    gap_frames: Annotated[int, Within(0, 1000)] = 5
    extension_frames: Annotated[int, Within(0, 1000)] = 2

    def detect(self, audio: sb.Audio) -> sb.Segments:
        from speakerbench_plugins.vad.digital_silence import around_silence

        return around_silence(audio, self._detect)

    def _detect(self, audio: sb.Audio) -> sb.Segments:
        return self.speech_in(audio)

    def speech_in(self, signal: sb.Audio) -> sb.Segments:
        """Where the signal's smoothed energy stands clear of its quiet frames."""
        from speakerbench_plugins.dsp import energy

        length, hop = _length_and_hop(self, signal.sample_rate)
        energies = energy.frame_energies(signal.samples, length, hop)
        if not energies.any():
            return sb.Segments()
        energies = energy.smoothed(energies, self.smoothing_frames)
        threshold = energy.adaptive_threshold(
            energies, self.low_percentile, self.high_percentile, self.margin_db, self.share
        )
        runs = energy.runs_above(
            energies, threshold, self.shortest_frames, self.gap_frames, self.extension_frames
        )
        return energy.run_segments(runs, length, hop, signal)


@dataclass(frozen=True)
class Energy(EnergyRule):
    """Keep frames that are loud for this file.

    Speech lies above the level at `low_percentile` by `share` of the way to `high_percentile`, and
    by `margin_db` at least. Runs under `shortest_frames` are dropped, gaps of up to `gap_frames`
    are filled, and each run grows by `extension_frames` on both sides.
    """

    name: ClassVar[str] = "energy"


@dataclass(frozen=True)
class EnergyFixed(Bounded):
    """Keep frames above `share` of the mean frame energy: the traditional baseline."""

    name: ClassVar[str] = "energy_fixed"
    share: Annotated[float, Within(0, 100)] = 0.06
    frame_ms: Milliseconds = 20.0
    hop_ms: Annotated[float, Within(1, "frame_ms")] = 10.0

    def detect(self, audio: sb.Audio) -> sb.Segments:
        from speakerbench_plugins.dsp.energy import frame_energies, run_segments, runs_above

        length, hop = _length_and_hop(self, audio.sample_rate)
        energies = frame_energies(audio.samples, length, hop)
        if not len(energies):
            return sb.Segments()
        runs = runs_above(energies, self.share * energies.mean(), 1, 0, 0)
        return run_segments(runs, length, hop, audio)


def _length_and_hop(vad: EnergyRule | EnergyFixed, sample_rate: int) -> tuple[int, int]:
    framing = sb.Framing(vad.frame_ms, vad.hop_ms)
    return framing.frame_samples(sample_rate), framing.hop_samples(sample_rate)


@sb.hookimpl
def speakerbench_vads() -> list[type[sb.Vad]]:
    return [Energy, EnergyFixed]
