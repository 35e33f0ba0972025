"""The optional libraries that some methods need."""

import re
from functools import lru_cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import speakerbench as sb
from speakerbench_plugins.file_identity import FileIdentity

if TYPE_CHECKING:
    # The cache reads import statements, to put these libraries' versions in its keys.
    import onnxruntime  # noqa: F401
    import openvino  # noqa: F401
    import webrtcvad  # noqa: F401

# In protobuf's encoding: the key "location", then the length of its value, a file's name.
_LOCATION_ENTRY = re.compile(rb"\x0a\x08location\x12([\x01-\x7f])")
_EXTRA_AND_PACKAGE = {
    "huggingface_hub": ("onnx", "huggingface-hub"),
    "onnxruntime": ("onnx", "onnxruntime"),
    "openvino": ("openvino", "openvino"),
    "safetensors": ("torch", "safetensors"),
    "speechbrain": ("speechbrain", "speechbrain"),
    "torch": ("torch", "torch"),
    "webrtcvad": ("webrtc", "webrtcvad-wheels"),
}
# By default it would time every algorithm for each new length, and double its memory as it grows.
_CUDA_SETTINGS = {
    "cudnn_conv_algo_search": "HEURISTIC",
    "arena_extend_strategy": "kSameAsRequested",
}


def optional_library(module: str, method: str) -> Any:
    """The module, or an `InputError` that says how to install it."""
    try:
        return import_module(module)
    except (ImportError, OSError) as error:
        extra, package = _EXTRA_AND_PACKAGE[module.partition(".")[0]]
        raise sb.InputError(
            f"{method} needs {package}, which cannot be imported ({error}). Run "
            f'`pip install {package}`, or `pip install ".[{extra}]"` in a clone of speakerbench.'
        ) from error


def require_installed(module: str, method: str) -> None:
    """As `optional_library`, without the seconds that an import takes."""
    if find_spec(module) is None:
        optional_library(module, method)


def external_data(model: Path) -> tuple[Path, ...]:
    """The files beside an ONNX model that hold its weights. Most models have none."""
    return _external_data(FileIdentity.of(model))


def onnx_session(model: Path, method: str, device: str = "cpu") -> Any:
    """The model, loaded once in each process, on one thread as the workers share the cores."""
    return _session(method, device, *map(FileIdentity.of, (model, *external_data(model))))


@lru_cache(maxsize=8)
def _external_data(model: FileIdentity) -> tuple[Path, ...]:
    content = model.path.read_bytes() if model.path.is_file() else b""
    names = {
        content[entry.end() : entry.end() + entry[1][0]].decode(errors="replace")
        for entry in _LOCATION_ENTRY.finditer(content)
    }
    paths = (model.path.parent / name for name in sorted(names))
    return tuple(path for path in paths if path.is_file())


@lru_cache(maxsize=8)
def _session(method: str, device: str, model: FileIdentity, *weights: FileIdentity) -> Any:
    runtime = optional_library("onnxruntime", method)
    _refuse_wrong_pooling(runtime.__version__, model.path, method)
    options = runtime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # a fault is raised as well, and reported from there
    providers: list[Any] = ["CPUExecutionProvider"]
    if gpu := device.partition(":")[2]:
        runtime.preload_dlls()
        providers.insert(0, ("CUDAExecutionProvider", {"device_id": int(gpu), **_CUDA_SETTINGS}))
    try:
        session = runtime.InferenceSession(str(model.path), options, providers)
    except Exception as error:  # onnxruntime's errors have no narrower base
        raise sb.InputError(
            f"{method}: {model.path} cannot be loaded ({error}). Name an ONNX model."
        ) from error
    if gpu and "CUDAExecutionProvider" not in session.get_providers():
        raise sb.InputError(
            f"{method}: onnxruntime cannot start its CUDA provider. Install the CUDA and cuDNN "
            "that it was built for, or give --device cpu."
        )
    return session


def _refuse_wrong_pooling(version: str, model: Path, method: str) -> None:
    """Before 1.29, an average over a last, partial window is divided by the whole window's length.

    The extra requires a later release, but users install onnxruntime-gpu by themselves.
    """
    if tuple(map(int, version.split(".")[:2])) < (1, 29):
        content = model.read_bytes()
        if all(word in content for word in (b"AveragePool", b"ceil_mode", b"count_include_pad")):
            raise sb.InputError(
                f"{method}: onnxruntime {version} may compute the average pooling in {model} "
                "wrongly, and so give wrong embeddings. Upgrade it to 1.29 or later."
            )
