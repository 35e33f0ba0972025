"""Voiced speech from empirical modes, a zero-frequency filter and a peaking resonator.

Rudramurthy, Pathak, Prasad and Kumaraswamy, "Speaker Identification Using Empirical Mode
Decomposition-Based Voice Activity Detection Algorithm under Realistic Conditions", Journal of
Intelligent Systems, 2014, doi:10.1515/jisys-2013-0089; the detector is from
doi:10.1515/jisys-2013-0036. The chain is the paper's. The decision rule is a reconstruction.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

import speakerbench as sb
from speakerbench_plugins.limits import Share, Within
from speakerbench_plugins.vad.energy import EnergyRule

# The modes of more samples than this are computed twice rather than held in memory.
_MOST_SAMPLES_HELD = 2**20
_HILBERT_STEP_SECONDS = 0.005
_HILBERT_BANDS = 160
_HILBERT_RANGE_DB = 60.0


@dataclass(frozen=True)
class _Resonance(EnergyRule):
    margin_db: float = 4.0
    bandwidth_hz: Annotated[float, Within(1, 1000)] = 100.0
    lowest_f0_hz: Annotated[float, Within(20, 1000)] = 60.0
    highest_f0_hz: Annotated[float, Within("lowest_f0_hz", 1000)] = 400.0
    lowpass_hz: Annotated[float, Within("highest_f0_hz", 48000)] = 900.0
    periodicity: Share = 0.5
    trend_periods: Annotated[float, Within(0.5, 10)] = 1.5
    dither_db: Annotated[float, Within(0, 120)] = 60.0
    analysis_hz: Annotated[int, Within(4000, 96000)] = 8000

    def _detect(self, audio: sb.Audio) -> sb.Segments:
        signal = self._dithered(audio)
        if signal is None:
            return sb.Segments()
        speech = self.speech_in(signal.with_samples(self._voicing(signal)))
        # Resampling may round the length up.
        return sb.Segments(speech.bounds.clip(max=audio.seconds))

    def _voicing(self, signal: sb.Audio) -> sb.Float32 | sb.Float64:
        raise NotImplementedError

    def _dithered(self, audio: sb.Audio) -> sb.Audio | None:
        """The audio at unit power, with no tied samples: those wreck EMD. None if it is blank."""

        def compute() -> sb.Audio | None:
            if np.ptp(audio.samples) == 0:
                return None
            centred = audio.samples - np.float32(audio.samples.mean(dtype=np.float64))
            centred /= np.ptp(centred)
            centred /= centred.std()
            signal = audio.with_samples(centred).resampled(min(audio.sample_rate, self.analysis_hz))
            dither = np.random.default_rng(0).standard_normal(len(signal.samples), np.float32)
            dither *= 10 ** (-self.dither_db / 20)
            return signal.with_samples(np.add(dither, signal.samples, out=dither))

        if audio.seconds * 1000 < self.frame_ms:
            return None
        return audio.memo((__name__, self.analysis_hz, self.dither_db), compute)

    def _fundamental_hz(self, signal: sb.Audio) -> float:
        from speakerbench_plugins.dsp.pitch import PitchSearch

        search = PitchSearch(
            self.lowest_f0_hz, self.highest_f0_hz, self.lowpass_hz, self.periodicity
        )
        return signal.memo(
            (search, self.trend_periods),
            lambda: search.fundamental_hz(signal.samples, signal.sample_rate, self.trend_periods),
        )

    def _resonated(self, samples: sb.Float32 | sb.Float64, signal: sb.Audio) -> sb.Float64:
        from speakerbench_plugins.dsp.resonator import resonate

        centre_hz = self._fundamental_hz(signal)
        return resonate(samples, centre_hz, self.bandwidth_hz, signal.sample_rate)


@dataclass(frozen=True)
class Zffpr(_Resonance):
    """Keep frames that are loud near the file's F0: `emd_zffpr` without the EMD.

    A zero-frequency filter finds F0, and the rule of `energy` judges what a resonator there passes.
    """

    name: ClassVar[str] = "zffpr"

    def _voicing(self, signal: sb.Audio) -> sb.Float64:
        return self._resonated(signal.samples, signal)


@dataclass(frozen=True)
class EmdZffpr(_Resonance):
    """Keep frames where the empirical mode that carries the file's F0 is loud.

    A zero-frequency filter finds F0. The mode that passes most energy through a resonator there is
    the characteristic one, and the rule of `energy` judges it. Audio above `analysis_hz` is
    resampled first, so that the modes reach down to F0 at any rate.
    """

    name: ClassVar[str] = "emd_zffpr"
    modes: Annotated[int, Within(1, 32)] = 8
    sifts: Annotated[int, Within(1, 1000)] = 10
    tolerance: Share = 0.2
    block_seconds: Annotated[float, Within(0.1, 600)] = 10.0
    context_seconds: Annotated[float, Within(0, "block_seconds")] = 0.1

    def panels(self, audio: sb.Audio, speech: sb.Segments) -> list[sb.Panel]:
        signal = self._dithered(audio)
        if signal is None:
            return []
        blocks = list(self._blocks(signal, self.modes))
        modes, fundamental_hz = np.hstack(blocks), self._fundamental_hz(signal)
        title = f"Empirical modes, the characteristic one marked (F0 {fundamental_hz:.0f} Hz)"
        times = np.arange(modes.shape[1]) / signal.sample_rate
        labels = tuple(f"mode {number + 1}" for number in range(self.modes))
        return [
            sb.Curves(title, times, modes, labels, self._characteristic(blocks, signal)),
            _hilbert_panel(modes, signal.sample_rate),
        ]

    def _voicing(self, signal: sb.Audio) -> sb.Float32:
        blocks: Iterable[sb.Float64] = self._blocks(signal, self.modes)
        held = len(signal.samples) <= _MOST_SAMPLES_HELD
        if held:
            blocks = list(blocks)
        chosen = self._characteristic(blocks, signal)
        if not held:
            blocks = self._blocks(signal, chosen + 1)
        return np.concatenate([block[chosen].astype(np.float32) for block in blocks])

    def _blocks(self, signal: sb.Audio, modes: int) -> Iterator[sb.Float64]:
        from speakerbench_plugins.dsp.emd import decompose_in_blocks

        block = round(self.block_seconds * signal.sample_rate)
        context = round(self.context_seconds * signal.sample_rate)
        blocks = decompose_in_blocks(
            signal.samples, block, context, modes, self.sifts, self.tolerance
        )
        return (rows[:modes] for rows in blocks)

    def _characteristic(self, blocks: Iterable[sb.Float64], signal: sb.Audio) -> int:
        """The mode that passes most energy through the resonator, over the whole file."""
        energies = np.zeros(self.modes)
        for block in blocks:
            for number, mode in enumerate(block):
                passed = self._resonated(mode, signal)
                energies[number] += passed @ passed
        return int(energies.argmax())


def _hilbert_panel(modes: sb.Float64, sample_rate: int) -> sb.Heatmap:
    from speakerbench_plugins.dsp.hilbert import hilbert_spectrum

    # A long file gets longer steps: no picture shows more than a few thousand.
    hop = max(1, round(_HILBERT_STEP_SECONDS * sample_rate), modes.shape[1] // 4000)
    power = hilbert_spectrum(modes, hop, _HILBERT_BANDS)
    relative = np.maximum(power / (power.max() or 1.0), 10 ** (-_HILBERT_RANGE_DB / 10))
    return sb.Heatmap(
        "Hilbert spectrum of the modes (dB)",
        (np.arange(len(power)) + 0.5) * hop / sample_rate,
        (np.arange(_HILBERT_BANDS) + 0.5) * sample_rate / 2 / _HILBERT_BANDS,
        10 * np.log10(relative),
        "Hz",
    )


@sb.hookimpl
def speakerbench_vads() -> list[type[sb.Vad]]:
    return [EmdZffpr, Zffpr]
