from functools import cache

import kaldi_native_fbank
import librosa
import numpy as np
import onnx
import onnxruntime
import pytest
import soundfile
from onnx import TensorProto, helper, numpy_helper

import speakerbench as sb
from speakerbench.registry.fingerprint import Fingerprints
from speakerbench_plugins.extras import onnx_session
from speakerbench_plugins.features.onnx import Onnx

WHOLE = sb.Segments([(0, 1000)])
NEMO = ("audio_signal", "length", "embs")


def weights(bins, seed=0):
    return np.random.default_rng(seed).standard_normal((bins, 16), np.float32) / 9


def network(path, names=("x", "embedding"), bins=80, seed=0, **metadata):
    """The mean of relu(frames @ weights). With three names it has NeMo's inputs and outputs."""
    first, *length, output = names
    node, typed = helper.make_node, helper.make_tensor_value_info
    shape = ["B", bins, "T"] if length else ["B", "T", bins]
    inputs, outputs = [typed(first, TensorProto.FLOAT, shape)], [output]
    nodes = [
        node("Transpose", [first], ["frames"], perm=[0, 2, 1] if length else [0, 1, 2]),
        node("MatMul", ["frames", "weights"], ["projected"]),
        node("Relu", ["projected"], ["active"]),
    ]
    if length:
        inputs.append(typed(length[0], TensorProto.INT64, ["B"]))
        outputs.insert(0, "logits")
        nodes += [
            node("ReduceSum", ["active"], ["logits"], axes=[1], keepdims=0),
            node("Cast", length, ["count"], to=TensorProto.FLOAT),
            node("Div", ["logits", "count"], [output]),
        ]
    else:
        nodes.append(node("ReduceMean", ["active"], [output], axes=[1], keepdims=0))
    outputs = [typed(name, TensorProto.FLOAT, ["B", 16]) for name in outputs]
    constants = [numpy_helper.from_array(weights(bins, seed), "weights")]
    return saved(path, helper.make_graph(nodes, "net", inputs, outputs, constants), metadata)


def saved(path, graph, metadata=None):
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 12)], ir_version=8)
    helper.set_model_props(model, metadata or {})
    onnx.save(model, path)
    return path


def kaldi(samples, window="povey", scale=1, bins=80, rate=16000, rows=slice(None)):
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither, options.frame_opts.window_type = 0, window
    options.frame_opts.samp_freq, options.mel_opts.num_bins = rate, bins
    bank = kaldi_native_fbank.OnlineFbank(options)
    bank.accept_waveform(rate, samples * scale)
    bank.input_finished()
    energies = np.array([bank.get_frame(i) for i in range(bank.num_frames_ready)])[rows]
    return energies - energies.mean(0)


def wespeaker(samples, **settings):
    return kaldi(samples, "hamming", 32768, **settings)


def nemo(samples, bins=80, length=400):
    power = librosa.feature.melspectrogram(
        y=librosa.effects.preemphasis(samples, zi=[0]),
        sr=16000,
        n_fft=512,
        hop_length=160,
        win_length=length,
        window=np.hanning(length),
        pad_mode="reflect",
        n_mels=bins,
    )
    logs = np.log(power.T + 2**-24)
    return (logs - logs.mean(0)) / (logs.std(0, ddof=1) + 1e-5)


def pooled(frames):
    return [np.maximum(0, frames @ weights(frames.shape[1])).mean(0)]


@pytest.fixture(scope="module")
def speech(read_speech):
    """With digital silence, where the front ends' floors and scales show."""
    return read_speech.with_samples(np.pad(read_speech.samples[:47000], (1000, 0)))


@pytest.mark.parametrize(
    ("model", "front_end", "oracle"),
    [
        ({"names": ("feats", "embs")}, None, wespeaker),
        ({"names": ("feats", "embs"), "bins": 40}, None, lambda x: wespeaker(x, bins=40)),
        ({"framework": "wespeaker", "normalize_samples": "0"}, None, wespeaker),
        ({"framework": "wespeaker", "normalize_samples": "1"}, None, lambda x: kaldi(x, "hamming")),
        ({}, "wespeaker", wespeaker),
        ({"framework": "3d-speaker", "normalize_samples": "1"}, "wespeaker", wespeaker),
        ({"names": ("feature", "embedding")}, None, kaldi),
        ({"names": ("feats", "embs"), "framework": "3d-speaker"}, None, kaldi),
        (
            {"framework": "3d-speaker", "sample_rate": "8000"},
            None,
            lambda x: kaldi(sb.Audio(x, 16000).resampled(8000).samples, rate=8000),
        ),
        ({"names": NEMO}, None, nemo),
        ({"names": ("a", "b", "c")}, "nemo", nemo),
        (
            {"names": NEMO, "bins": 64, "framework": "nemo", "window_size_ms": "20"},
            None,
            lambda x: nemo(x, 64, 320),
        ),
    ],
)
def test_a_model_gets_its_own_front_end(tmp_path, speech, model, front_end, oracle):
    extractor = Onnx(network(tmp_path / "model.onnx", **model), front_end=front_end)
    extractor.warm_up()
    found = extractor.extract(speech, sb.Segments([(0, speech.seconds)])).vectors
    np.testing.assert_allclose(found, pooled(oracle(speech.samples)), atol=2e-4)
    assert np.isfinite(extractor.extract(sb.Audio(np.zeros(400), 16000), WHOLE).vectors).all()


@pytest.mark.parametrize("shape", [["B", "T"], ["B", 1, "T"]])
def test_a_waveform_model_gets_the_samples(tmp_path, speech, shape):
    graph = helper.make_graph(
        [helper.make_node("ReduceL1", ["wave"], ["size"], axes=[-1])],
        "net",
        [helper.make_tensor_value_info("wave", TensorProto.FLOAT, shape)],
        [helper.make_empty_tensor_value_info("size")],
    )
    extractor = Onnx(saved(tmp_path / "model.onnx", graph), front_end="waveform")
    extractor.warm_up()
    found = extractor.extract(speech, sb.Segments([(1, 2)])).vectors
    np.testing.assert_allclose(found, [[abs(speech.samples[16000:32000]).sum()]], 1e-5)


def test_only_the_speech_is_normalised_and_embedded(read_speech, onnx_model):
    features = Onnx(onnx_model).extract(read_speech, sb.Segments([(1.01, 2.01), (3.01, 3.51)]))
    expected = wespeaker(read_speech.samples[:64000], rows=np.r_[100:200, 300:350])
    np.testing.assert_allclose(features.vectors, pooled(expected), atol=1e-3)


def test_an_utterance_gives_one_row_unless_chunks_are_asked_for(read_speech, onnx_model):
    long = read_speech.with_samples(np.resize(read_speech.samples, 40 * 16000))
    found = Onnx(onnx_model).extract(long, WHOLE).vectors
    np.testing.assert_allclose(found, pooled(wespeaker(long.samples)), atol=1e-3)
    longer = long.with_samples(np.tile(long.samples, 4))
    np.testing.assert_allclose(Onnx(onnx_model).extract(longer, WHOLE).vectors, found, atol=0.02)
    extractor, start = Onnx(onnx_model, chunk_seconds=2), sb.Segments([(0, 6)])
    np.testing.assert_allclose(extractor.extract(read_speech, start).times, [1, 3, 5], 0.02)
    assert len(extractor.extract(sb.Audio(np.ones(480), 16000), start)) == 1
    assert len(extractor.extract(sb.Audio(np.ones(160), 16000), start)) == 0


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ({}, {}, "front end is not known.*Set `front_end`"),
        ({"names": ("feats", "embs"), "framework": "speechbrain"}, {}, "front end is not known"),
        ({"names": NEMO, "bins": 64}, {}, "window_size_ms"),
        ({"names": NEMO, "feature_normalize_type": "all_features"}, {}, "is 'all_features'"),
        ({"names": NEMO, "window_type": "bartlett"}, {}, "is 'bartlett'"),
        ({"framework": "wespeaker", "sample_rate": "48000"}, {}, "48000 Hz"),
        ({"framework": "wespeaker"}, {"bins": 40}, "has the inputs .*80.*`bins`"),
        ({}, {"front_end": "waveform"}, "has the inputs .*`front_end`"),
        ({}, {"front_end": "nemo"}, "has the inputs .*`front_end`"),
    ],
)
def test_a_model_that_cannot_be_placed_is_refused(tmp_path, model, settings, message):
    with pytest.raises(sb.InputError, match=f"model.onnx.*{message}"):
        Onnx(network(tmp_path / "model.onnx", **model), **settings).warm_up()


def test_a_file_that_gives_no_embedding_is_refused(tmp_path):
    (tmp_path / "text.onnx").write_text("not a model")
    with pytest.raises(sb.InputError, match=r"text\.onnx cannot be loaded"):
        Onnx(tmp_path / "text.onnx").warm_up()
    frame_level = onnx.load(network(tmp_path / "frames.onnx", ("x", "y"), framework="wespeaker"))
    frame_level.graph.output.append(helper.make_empty_tensor_value_info("active"))
    onnx.save(frame_level, tmp_path / "frames.onnx")
    with pytest.raises(sb.InputError, match=r"frames\.onnx grows with the audio"):
        Onnx(tmp_path / "frames.onnx").warm_up()


def test_new_weights_in_an_external_file_are_seen(tmp_path, speech):
    path = tmp_path / "model.onnx"
    model = onnx.load(network(path, framework="wespeaker"))
    onnx.save(model, path, save_as_external_data=True, location="weights.bin")
    before = Onnx(path).extract(speech, WHOLE).vectors
    (2 * weights(80)).tofile(tmp_path / "weights.bin")
    assert Onnx(path).files_read == (tmp_path / "weights.bin",)
    np.testing.assert_allclose(Onnx(path).extract(speech, WHOLE).vectors, 2 * before, 1e-5)


def test_with_nothing_set_a_published_model_gives_its_makers_scores(corpora, tmp_path):
    """Every score is compared, so a few files show what the whole list's EER would."""
    model, folder = corpora / "models" / "campplus.onnx", corpora / "speechocean762-16k"
    if not model.exists():
        pytest.skip("needs 3D-Speaker's CAM++ as models/campplus.onnx among the corpora")
    speakers = sorted((folder / "WAVE").iterdir())[:3]
    enrolled, tested = zip(*(sorted(own.glob("*.flac"))[:2] for own in speakers), strict=True)
    rows = [f"{file},{file.parent.name}\n" for file in (*enrolled, *tested)]
    (tmp_path / "utterances.csv").write_text("path,speaker\n" + "".join(rows))
    pairs = [(a, b) for a in enrolled for b in tested]
    lines = [f"{int(a.parent == b.parent)} {a} {b}\n" for a, b in pairs]
    (tmp_path / "trials.txt").write_text("".join(lines))
    session = onnxruntime.InferenceSession(model)

    @cache
    def direction(file):
        samples = soundfile.read(file, dtype="float32")[0]
        embedding = session.run(None, {"x": kaldi(samples - samples.mean())[None]})[0][0]
        return embedding / np.linalg.norm(embedding)

    sb.run(
        dataset=f"manifest({str(tmp_path / 'utterances.csv')!r})",
        protocol={"trials": tmp_path / "trials.txt"},
        features=[f"onnx({str(model)!r})"],
        conditions=["clean"],
        jobs=1,
        out=tmp_path / "run",
    )
    found = np.load(tmp_path / "run" / "scores" / "cell-0.npz")["scores"]
    expected = [direction(a) @ direction(b) for a, b in pairs]
    np.testing.assert_allclose(np.sort(found), np.sort(expected), atol=1e-4)


@pytest.mark.parametrize("model", [{"names": ("feats", "embs")}, {"names": NEMO}])
def test_a_batch_of_several_lengths_changes_no_embedding(tmp_path, speech, model):
    """The second model divides by its lengths in a way that suits one utterance alone."""
    extractor = Onnx(network(tmp_path / "model.onnx", **model))
    cuts = (0, 16000), (9000, 41000), (20000, 36000), (0, 100), (5000, 21000), (30000, 31000)
    audios = [speech.with_samples(speech.samples[first:last]) for first, last in cuts]
    speeches = [sb.Segments([(0.5, 1.5)]) if audio.seconds == 2 else WHOLE for audio in audios]
    together = extractor.extract_batch(audios, speeches)
    for found, audio, own in zip(together, audios, speeches, strict=True):
        np.testing.assert_allclose(found.vectors, extractor.extract(audio, own).vectors, atol=1e-5)


def test_a_partial_window_is_pooled_rightly_or_refused(tmp_path, monkeypatch):
    """As in CAM++, whose last window is shorter than the others."""
    settings = {"kernel_shape": [100], "strides": [100], "ceil_mode": 1, "count_include_pad": 1}
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in "xy")
    node = helper.make_node("AveragePool", ["x"], ["y"], **settings)
    graph = helper.make_graph([node], "pool", [x], [y])
    session = onnx_session(saved(tmp_path / "new.onnx", graph), "onnx")
    assert session.run(None, {"x": np.ones((1, 1, 150), np.float32)})[0].tolist() == [[[1, 1]]]

    monkeypatch.setattr(onnxruntime, "__version__", "1.28.0")
    with pytest.raises(sb.InputError, match=r"1\.28\.0 may compute.*1\.29 or later"):
        onnx_session(saved(tmp_path / "old.onnx", graph), "onnx")
    assert onnx_session(network(tmp_path / "unpooled.onnx"), "onnx").get_outputs()


def test_another_onnxruntime_gives_another_cache_key(tmp_path):
    class Upgraded(Fingerprints):
        def version(self, distribution):
            return "99" if distribution == "onnxruntime" else super().version(distribution)

    method = Onnx(network(tmp_path / "model.onnx"))
    assert Fingerprints().method(method) == Fingerprints().method(method)
    assert Fingerprints().method(method) != Upgraded().method(method)
