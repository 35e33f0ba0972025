"""The optional libraries that some methods need."""

from functools import lru_cache
from importlib import import_module
from typing import Any

import speakerbench as sb
from speakerbench_plugins.file_identity import FileIdentity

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


@lru_cache(maxsize=8)
def onnx_session(model: FileIdentity, method: str) -> Any:
    """The model, loaded once in each process, on one thread as the workers share the cores."""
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
