"""The optional libraries that some methods need."""

import re
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

import speakerbench as sb
from speakerbench_plugins.file_identity import FileIdentity

# In protobuf's encoding: the key "location", then the length of its value, a file's name.
_LOCATION_ENTRY = re.compile(rb"\x0a\x08location\x12([\x01-\x7f])")
_EXTRA_AND_PACKAGE = {
    "onnxruntime": ("onnx", "onnxruntime"),
    "webrtcvad": ("webrtc", "webrtcvad-wheels"),
}


def optional_library(module: str, method: str) -> Any:
    """The module, or an `InputError` that says how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        extra, package = _EXTRA_AND_PACKAGE[module]
        raise sb.InputError(
            f"{method} needs {package}, which cannot be imported ({error}). Run "
            f'`pip install {package}`, or `pip install ".[{extra}]"` in a clone of speakerbench.'
        ) from error


def external_data(model: Path) -> tuple[Path, ...]:
    """The files beside an ONNX model that hold its weights. Most models have none."""
    return _external_data(FileIdentity.of(model))


def onnx_session(model: Path, method: str) -> Any:
    """The model, loaded once in each process, on one thread as the workers share the cores."""
    return _session(method, *map(FileIdentity.of, (model, *external_data(model))))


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
def _session(method: str, model: FileIdentity, *weights: FileIdentity) -> Any:
    onnxruntime = optional_library("onnxruntime", method)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # a fault is raised as well, and reported from there
    try:
        return onnxruntime.InferenceSession(str(model.path), options, ["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors have no narrower base
        raise sb.InputError(
            f"{method}: {model.path} cannot be loaded ({error}). Name an ONNX model."
        ) from error
