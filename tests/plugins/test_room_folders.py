"""A folder of impulse responses may hold other recordings too, as RIRS_NOISES does."""

import numpy as np
import pytest
import soundfile

import speakerbench as sb
from speakerbench_plugins.corruptors.reverb import Reverb

NOISE = np.random.default_rng(0).normal(0, 0.1, 16_000)
DECAY = NOISE * np.logspace(0, -3, 16_000)


@pytest.mark.parametrize("stray", [NOISE, np.pad(NOISE[:4000], (0, 40_000)), DECAY[::-1]])
def test_what_is_no_room_response_is_refused_by_name(tmp_path, stray):
    echoes = np.bincount([10, 4000], [0.5, 0.45])
    for name, samples in {"hall": DECAY + NOISE / 300, "echoes": echoes, "stray": stray}.items():
        soundfile.write(tmp_path / f"{name}.wav", samples, 8000, "FLOAT")
    with pytest.raises(sb.InputError, match=r"^reverb: \S*stray\.wav does not die away"):
        Reverb(tmp_path).check()
    (tmp_path / "stray.wav").unlink()
    Reverb(tmp_path).check()


def test_real_rooms_pass_and_real_noises_do_not(corpora):
    Reverb(corpora / "rir").check()
    with pytest.raises(sb.InputError) as refusal:
        Reverb(corpora / "noise").check()
    assert len(refusal.value.args) == len(sb.find_audio(corpora / "noise"))


def test_an_array_gives_the_response_of_its_first_microphone(tmp_path):
    soundfile.write(tmp_path / "array.wav", np.c_[DECAY, np.roll(DECAY, 5)], 8000, "FLOAT")
    soundfile.write(tmp_path / "first.wav", DECAY, 8000, "FLOAT")
    array, first = (
        Reverb(tmp_path / name).corrupt(sb.Audio(NOISE, 8000), np.random.default_rng(0)).samples
        for name in ("array.wav", "first.wav")
    )
    np.testing.assert_array_equal(array, first)
