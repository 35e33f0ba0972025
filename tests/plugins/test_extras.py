import sys
from importlib import import_module
from unittest import mock

import numpy as np
import pytest
import webrtcvad

import speakerbench as sb
from speakerbench_plugins.features.onnx import Onnx
from speakerbench_plugins.vad.silero import Silero
from speakerbench_plugins.vad.webrtc import WebRtc


@pytest.mark.parametrize(
    ("rate", "mode", "frame_ms"), [(8000, 2, 30), (16000, 3, 10), (48000, 0, 20)]
)
def test_webrtc_gives_its_makers_frame_decisions(read_speech, rate, mode, frame_ms):
    pcm = (read_speech.resampled(rate).samples * 30000).astype(np.int16)
    size, theirs = rate * frame_ms // 1000, webrtcvad.Vad(mode)
    frames = pcm[: len(pcm) // size * size].reshape(-1, size)
    expected = [theirs.is_speech(frame.tobytes(), rate) for frame in frames]
    vad = WebRtc(mode, frame_ms)
    for _ in range(2):  # the first file leaves nothing behind for the second
        speech = vad.detect(sb.Audio(pcm / 32768, rate))
        assert speech.contains((np.arange(len(frames)) + 0.5) * size / rate).tolist() == expected
    assert 0.5 < np.mean(expected) < 1


def test_webrtc_takes_a_rate_that_its_makers_do_not(read_speech):
    seconds = WebRtc().detect(read_speech.resampled(22050)).seconds
    assert seconds == pytest.approx(WebRtc().detect(read_speech).seconds, rel=0.02)


@pytest.fixture(scope="module")
def makers(silero_model):
    """Silero's own code, from their wheel. This part of it imports torch but never calls it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(silero_model.parents[2])
        patch.setitem(sys.modules, "torch", mock.MagicMock())
        module = import_module("silero_vad.sequence_vad")
    return module, module.SileroVADSequence(silero_model.with_name("silero_vad_16k_sequence.onnx"))


def test_silero_gives_its_makers_frame_decisions(makers, silero_model, read_speech):
    expected = makers[1].audio_forward(read_speech.samples)
    assert len(expected) > 512, "the state must be carried from one block to the next"
    np.testing.assert_array_equal(Silero().probabilities(read_speech), expected)
    np.testing.assert_allclose(Silero(silero_model).probabilities(read_speech), expected, atol=1e-4)
    raw = Silero(hysteresis=0, min_speech_ms=0, min_silence_ms=0, pad_ms=0).detect(read_speech)
    decisions = raw.contains(np.arange(len(expected)) * 0.032 + 1e-5)
    np.testing.assert_array_equal(decisions, expected >= 0.5)


def _segments(stamps):
    return sb.Segments([(stamp["start"] / 16000, stamp["end"] / 16000) for stamp in stamps])


def test_silero_gives_its_makers_segments(makers, read_speech):
    module, model = makers
    expected = _segments(module.get_speech_timestamps_sequence(read_speech.samples, model))
    assert len(expected) > 2
    assert Silero().detect(read_speech) == expected


def test_silero_follows_its_makers_rule_for_any_probabilities(makers):
    rng, audio = np.random.default_rng(0), sb.Audio(np.zeros(60 * 512 - 100), 16000)
    for _ in range(200):
        values = rng.choice([0.1, 0.4, 0.9], 60, p=rng.dirichlet([2, 1, 1])).astype(np.float32)
        speech_ms, silence_ms, pad_ms = rng.choice([0, 30, 64, 100, 250], 3).tolist()
        stamps = makers[0].get_speech_timestamps_from_probs(
            values,
            min_speech_duration_ms=speech_ms,
            min_silence_duration_ms=silence_ms,
            speech_pad_ms=pad_ms,
            audio_length_samples=len(audio.samples),
        )
        vad = Silero(min_speech_ms=speech_ms, min_silence_ms=silence_ms, pad_ms=pad_ms)
        with mock.patch.object(Silero, "probabilities", return_value=values):
            assert vad.detect(audio) == _segments(stamps)


@pytest.mark.parametrize("count", [0, 80, 8000])
@pytest.mark.usefixtures("silero_model")
def test_silence_has_no_speech(count):
    for vad in (WebRtc(), Silero()):
        assert len(vad.detect(sb.Audio(np.zeros(count), 8000))) == 0


def test_silero_refuses_another_model(onnx_model):
    with pytest.raises(sb.InputError, match=r"embedding\.onnx does not have the inputs"):
        Silero(onnx_model).check()


def test_a_missing_extra_names_its_install_command(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    monkeypatch.setitem(sys.modules, "webrtcvad", None)
    (tmp_path / "model.onnx").touch()
    for method, commands in [
        (WebRtc(), r"pip install webrtcvad-wheels.*\[webrtc\]"),
        (Silero(), r"pip install onnxruntime.*\[onnx\]"),
        (Onnx(tmp_path / "model.onnx"), r"pip install onnxruntime.*\[onnx\]"),
    ]:
        with pytest.raises(sb.InputError, match=commands):
            method.check()
