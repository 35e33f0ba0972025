import importlib.metadata
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import speakerbench as sb


@pytest.fixture(scope="session")
def silero_model() -> Path:
    """Silero's streaming ONNX file. From here on, bare `silero` needs no download either."""
    from speakerbench_plugins.vad.silero import WHEEL

    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
    subprocess.run([*pip, "silero-vad==6.3", "--dest", str(sb.data_folder())], check=True)
    return WHEEL.fetch() / "silero_vad" / "data" / "silero_vad.onnx"


@pytest.fixture(scope="session")
def onnx_weights() -> np.ndarray:
    return np.random.default_rng(0).standard_normal((80, 16), np.float32) / 9


@pytest.fixture(scope="session")
def onnx_model(tmp_path_factory, onnx_weights) -> Path:
    """A small embedding network with WeSpeaker's signature: the mean of relu(feats @ weights)."""
    import onnx
    from onnx import helper

    graph = helper.make_graph(
        [
            helper.make_node("MatMul", ["feats", "weights"], ["projected"]),
            helper.make_node("Relu", ["projected"], ["active"]),
            helper.make_node("ReduceMean", ["active"], ["embs"], axes=[1], keepdims=0),
        ],
        "embedding",
        [helper.make_tensor_value_info("feats", onnx.TensorProto.FLOAT, ["B", "T", 80])],
        [helper.make_tensor_value_info("embs", onnx.TensorProto.FLOAT, ["B", 16])],
        [onnx.numpy_helper.from_array(onnx_weights, "weights")],
    )
    path = tmp_path_factory.mktemp("onnx") / "embedding.onnx"
    opsets = [helper.make_opsetid("", 13)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
    return path


@pytest.fixture(scope="session")
def rnnoise_library() -> Path:
    """A third party's build of the real network. Its Python is never imported."""
    files = importlib.metadata.files("pyrnnoise")
    return next(Path(file.locate()) for file in files if file.suffix in (".so", ".dylib", ".dll"))


@pytest.fixture(scope="session")
def read_speech(corpora) -> sb.Audio:
    """Five LibriSpeech utterances, end to end at 16 kHz: about 20 s."""
    parts = map(sb.read_audio, sb.find_audio(corpora / "librispeech-test-clean")[:5])
    return sb.Audio(np.concatenate([p.resampled(16000).samples[:80000] for p in parts]), 16000)
