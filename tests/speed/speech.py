"""Real speech for the benchmarks, from the folder that `SPEAKERBENCH_CORPORA` names."""

import os
from pathlib import Path

import numpy as np

import speakerbench as sb

RATE = 8000
SPLITS = ("librispeech-test-clean", "speechocean762")


def split(corpus: str) -> Path:
    manifest = Path(os.environ.get("SPEAKERBENCH_CORPORA", ""), corpus, "split.csv").absolute()
    if not manifest.is_file():
        raise sb.InputError(f"set SPEAKERBENCH_CORPORA to a folder that holds {corpus}/split.csv")
    return manifest


def speech(seconds: float) -> np.ndarray:
    """The start of the first corpus, its files joined in the order of their names."""
    parts, wanted = [], round(seconds * RATE)
    for file in sb.find_audio(split(SPLITS[0]).parent):
        parts.append(sb.read_audio(file, sample_rate=RATE).samples)
        if sum(map(len, parts)) >= wanted:
            return np.concatenate(parts)[:wanted]
    raise sb.InputError(f"{SPLITS[0]} holds under {seconds:g} s of speech")
