"""Writes Kaldi's archives, as "Kaldi I/O mechanisms" in its documentation lays them out."""

import struct
from pathlib import Path

import numpy as np


def save_ark(path, arrays, scp=None, text=False):
    """`arrays` are vectors or matrices by id. `scp` is where to write their index."""
    index = []
    with Path(path).open("wb") as file:
        for name, array in arrays.items():
            file.write(f"{name} ".encode())
            index.append(f"{name} {path}:{file.tell()}\n")
            file.write(_as_text(array) if text else _as_binary(array))
    if scp:
        Path(scp).write_text("".join(index), "utf-8")


def _as_text(vector):
    return f" [ {' '.join(f'{value:.9g}' for value in vector)} ]\n".encode()


def _as_binary(array):
    kind = ("D" if array.dtype == np.float64 else "F") + " VM"[array.ndim]
    sizes = b"".join(struct.pack("<bi", 4, size) for size in array.shape)
    return b"\0B" + kind.encode() + b" " + sizes + array.tobytes()
