import subprocess
import sys

import numpy as np
import pytest
from scipy import signal

import speakerbench as sb
from speakerbench.registry.calls import enhance
from speakerbench_plugins.enhancers.rnnoise import RnNoise
from speakerbench_plugins.enhancers.wiener import Wiener
from tests.plugins.test_channels import lag, snr_db, wide_band_speech

# RNNoise's interface, on a filter whose output is known: half the input, some frames late.
STAND_IN = """
#include <stdlib.h>
#include <string.h>
void *rnnoise_create(void *model) { return calloc(480 * (LATE + 1), sizeof(float)); }
void rnnoise_destroy(void *state) { free(state); }
float rnnoise_process_frame(float *state, float *out, const float *in) {
    memmove(state, state + 480, 480 * LATE * sizeof(float));
    memcpy(state + 480 * LATE, in, 480 * sizeof(float));
    for (int i = 0; i < 480; i++) out[i] = state[i] / 2;
    return 0;
}
"""


@pytest.fixture(scope="module")
def speech(corpora):
    return wide_band_speech(corpora).samples[:80001]


def noisy(speech, decibels):
    noise = np.random.default_rng(0).standard_normal(len(speech))
    return sb.Audio(speech + noise * speech.std() * 10 ** (-decibels / 20), 16000)


def test_wiener_is_the_decision_directed_filter_on_scipys_transform(speech):
    audio = noisy(speech[:79872], 5)
    transform = signal.ShortTimeFFT(np.sqrt(signal.get_window("hann", 512)), 256, 16000)
    spectra = transform.stft(audio.samples.astype(np.float64)).T
    power = np.abs(spectra) ** 2
    inner = sorted(power[1:-1], key=np.sum)
    noise = np.mean(inner[: int(np.ceil(len(inner) / 10))], axis=0)
    estimate = np.maximum(power[0] - noise, 0)
    for frame in range(len(spectra)):
        prior = 0.98 * estimate / noise + 0.02 * np.maximum(power[frame] / noise - 1, 0)
        spectra[frame] *= np.maximum(prior / (1 + prior), 0.1)
        estimate = np.abs(spectra[frame]) ** 2
    expected = transform.istft(spectra.T, k1=len(audio.samples))
    np.testing.assert_allclose(Wiener().enhance(audio).samples, expected, atol=2e-5)


def test_wiener_takes_noise_out_of_real_speech_with_no_delay(speech):
    enhanced = Wiener().enhance(noisy(speech, 0)).samples
    assert snr_db(enhanced, speech) > 6
    assert lag(enhanced, speech) == 0


@pytest.mark.parametrize("count", [0, 1, 255, 256, 257, 4001])
def test_wiener_with_no_gain_under_one_gives_back_its_input(speech, count):
    audio = sb.Audio(speech[20000 : 20000 + count], 16000)
    np.testing.assert_allclose(Wiener(floor_db=0).enhance(audio).samples, audio.samples, atol=1e-6)


def test_wiener_heeds_neither_gain_nor_padding(speech):
    audio = noisy(speech, 0)
    plain = Wiener().enhance(audio).samples
    quiet = Wiener().enhance(audio.with_samples(audio.samples / 2**20)).samples
    np.testing.assert_allclose(quiet * 2**20, plain, atol=1e-6)
    padded = Wiener().enhance(audio.with_samples(np.pad(audio.samples, 25600))).samples
    assert snr_db(padded[25600:-25600], speech) == pytest.approx(snr_db(plain, speech), abs=0.2)


@pytest.mark.parametrize("frames_late", [1, 2])
def test_rnnoise_loses_the_delay_of_either_release(frames_late, speech, tmp_path):
    library = tmp_path / "librnnoise.so"
    build = ["cc", "-shared", "-fPIC", f"-DLATE={frames_late}", "-xc", "-", "-o", library]
    subprocess.run(build, input=STAND_IN, text=True, check=True)
    for rate in (16000, 44100, 48000):
        audio = sb.Audio(speech[:20011], 16000).resampled(rate)
        expected = audio.resampled(48000).resampled(rate).samples / 2
        enhanced = enhance(RnNoise(library), audio).samples
        assert len(enhanced) == len(audio.samples)
        np.testing.assert_allclose(enhanced[:-1], expected[: len(enhanced) - 1], atol=1e-6)


def test_a_real_rnnoise_takes_noise_out_of_real_speech_with_no_delay(rnnoise_library, speech):
    enhanced = enhance(RnNoise(rnnoise_library), noisy(speech, 0)).samples
    assert snr_db(enhanced, speech) > 6
    assert lag(enhanced, speech) == 0


@pytest.mark.parametrize(
    ("platform", "name"),
    [("linux", "librnnoise.so"), ("darwin", "librnnoise.dylib"), ("win32", "rnnoise.dll")],
)
def test_rnnoise_works_once_its_library_is_where_it_said(
    platform, name, rnnoise_library, tmp_path, monkeypatch
):
    monkeypatch.setattr(sb, "data_folder", lambda: tmp_path)
    monkeypatch.setattr(sys, "platform", platform)
    with pytest.raises(sb.InputError, match=f"-o {name}\nThen copy it to ") as error:
        RnNoise().check()
    assert f"copy it to {tmp_path / name}," in str(error.value)
    (tmp_path / name).symlink_to(rnnoise_library)
    RnNoise().check()


def test_rnnoise_without_a_library_stops_the_run(tmp_path):
    with pytest.raises(sb.InputError, match="git clone"):
        sb.run(enhancers="rnnoise")
    (tmp_path / "notes.so").write_text("no library")
    with pytest.raises(sb.InputError, match=r"notes\.so cannot be loaded"):
        RnNoise(tmp_path / "notes.so").check()
