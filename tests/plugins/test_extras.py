import sys
from importlib import import_module
from unittest import mock

import kaldi_native_fbank
import numpy as np
import onnx
import pytest
import webrtcvad

import speakerbench as sb
from speakerbench_plugins.dsp.kaldi_fbank import FRAMING, log_mel_energies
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


def _kaldi(samples, bins=80):
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither = 0
    options.frame_opts.window_type = "hamming"
    options.mel_opts.num_bins = bins
    bank = kaldi_native_fbank.OnlineFbank(options)
    bank.accept_waveform(16000, (samples * 32768).tolist())
    bank.input_finished()
    return np.array([bank.get_frame(i) for i in range(bank.num_frames_ready)])


@pytest.mark.parametrize("bins", [80, 40])
def test_the_front_end_is_kaldis(read_speech, bins):
    samples = np.pad(read_speech.samples[:48000] + np.float32(0.01), 1000)
    ours = log_mel_energies(FRAMING.frames(samples, 16000), bins)
    np.testing.assert_allclose(ours, _kaldi(samples, bins), atol=5e-3)


def test_onnx_embeds_the_speech_alone_less_its_mean(read_speech, onnx_model, onnx_weights):
    extractor = Onnx(onnx_model)
    extractor.check()
    features = extractor.extract(read_speech, sb.Segments([(1.01, 2.01), (3.01, 3.51)]))
    energies = _kaldi(read_speech.samples[:64000])[np.r_[100:200, 300:350]]
    expected = np.maximum(0, (energies - energies.mean(0)) @ onnx_weights).mean(0)
    np.testing.assert_allclose(features.vectors, [expected], atol=1e-3)


def test_onnx_gives_a_row_a_chunk_and_none_for_no_frame(read_speech, onnx_model):
    extractor, everything = Onnx(onnx_model, chunk_seconds=2), sb.Segments([(0, 6)])
    np.testing.assert_allclose(extractor.extract(read_speech, everything).times, [1, 3, 5], 0.02)
    assert len(extractor.extract(sb.Audio(np.ones(480), 16000), everything)) == 1
    assert len(extractor.extract(sb.Audio(np.ones(160), 16000), everything)) == 0


def test_the_wrong_model_is_refused_by_name(tmp_path, onnx_model, silero_model):
    (tmp_path / "text.onnx").write_text("not a model")
    frame_level = onnx.load(onnx_model)
    frame_level.graph.output.append(onnx.helper.make_empty_tensor_value_info("active"))
    onnx.save(frame_level, tmp_path / "frames.onnx")
    for method, message in [
        (Onnx(tmp_path / "text.onnx"), "text.onnx cannot be loaded"),
        (Onnx(tmp_path / "frames.onnx"), "frames.onnx grows with the audio"),
        (Onnx(onnx_model, bins=40), "embedding.onnx has the inputs .*80.*`bins`"),
        (Onnx(silero_model), "silero_vad.onnx has the inputs"),
        (Silero(onnx_model), "embedding.onnx does not have the inputs"),
    ]:
        with pytest.raises(sb.InputError, match=message):
            method.check()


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
