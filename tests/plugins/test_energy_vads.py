import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import speakerbench as sb
from speakerbench_plugins.dsp.energy import runs_above
from speakerbench_plugins.vad.energy import Energy, EnergyFixed
from speakerbench_plugins.vad.none import NoVad


def frame_energies(samples):
    frames = np.lib.stride_tricks.sliding_window_view(samples - samples.mean(), 160)[::80]
    return (frames**2).mean(1)


def tidied(keep):
    keep = ndimage.binary_opening(np.pad(keep, 8), np.ones(3))
    return ndimage.binary_dilation(ndimage.binary_closing(keep, np.ones(6)), np.ones(5))[8:-8]


@pytest.fixture(scope="module")
def recordings(corpora):
    paths = sorted((corpora / "librispeech-test-clean").rglob("*.flac"))[::60]
    paths += sorted((corpora / "fsdd").rglob("*.flac"))[::100]
    read = [soundfile.read(path, dtype="float32") for path in paths]
    return [sb.Audio(soxr.resample(samples, rate, 8000), 8000) for samples, rate in read]


def holds_digital_silence(samples):
    return ndimage.morphological_gradient(samples, 480).min() < 2e-5 * samples.std()


def test_energy_keeps_the_feature_frames_that_scipy_does(recordings):
    recordings = [audio for audio in recordings if not holds_digital_silence(audio.samples)]
    assert len(recordings) > 40
    for audio in recordings:
        level = 10 * np.log10(ndimage.uniform_filter1d(frame_energies(audio.samples), 5) + 1e-15)
        low, high = np.percentile(level, [10, 95])
        keep = tidied(level > low + max(1, 0.2 * (high - low)))
        times = audio.spectrum(sb.Framing()).times
        nearest = np.minimum((np.arange(len(times)) * 120 + 80) // 80, len(keep) - 1)
        np.testing.assert_array_equal(Energy().detect(audio).contains(times), keep[nearest])


def test_energy_fixed_keeps_frames_above_a_share_of_the_mean(recordings):
    for audio in recordings:
        energies = frame_energies(audio.samples)
        found = EnergyFixed().detect(audio).contains(np.arange(len(energies)) * 0.01 + 0.01)
        np.testing.assert_array_equal(found, energies > 0.06 * energies.mean())


@given(st.lists(st.integers(1, 8), min_size=1, max_size=12), st.booleans())
def test_runs_are_tidied_as_by_morphology(lengths, first):
    keep = np.repeat(np.arange(len(lengths)) % 2 == first, lengths)
    runs = runs_above(keep.astype(float), 0.5, 3, 5, 2)
    assert sb.Segments(runs) == sb.Segments.from_frames(tidied(keep), 1.0)


def test_none_keeps_everything():
    assert list(NoVad().detect(sb.Audio(np.zeros(4000), 8000))) == [(0.0, 0.5)]


@pytest.mark.parametrize(
    "wrong", [{"share": float("nan")}, {"hop_ms": 0}, {"hop_ms": 30}, {"high_percentile": 5}]
)
def test_nonsense_is_refused_by_name(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        Energy(**wrong)
