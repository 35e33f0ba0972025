"""Listing a large Common Voice, and reading many M4A clips."""

import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

import speakerbench as sb
from speakerbench_datasets.commonvoice import CommonVoice

HEADINGS = "Work", "Input", "Time"
_COLUMNS = (
    "client_id path sentence_id sentence sentence_domain up_votes down_votes age gender accents "
    "variant locale segment"
)


def rows(folder: Path, listed: int = 250_000, clips: int = 250) -> Iterator[tuple[str, ...]]:
    yield "list Common Voice", f"{listed:,} rows", f"{_listing(folder, listed):.1f} s"
    yield "read M4A", f"{clips:,} clips of 5 s", f"{_reading(folder, clips):.1f} s"


def _listing(folder: Path, count: int) -> float:
    with (folder / "validated.tsv").open("w") as file:
        print(*_COLUMNS.split(), sep="\t", file=file)
        for row, clip in enumerate(np.random.default_rng(0).permutation(count)):
            sentence = '"' * (row % 20 == 0) + f"This is sentence {row}, as one of them read it."
            file.write(
                f"{row // 50:0128x}\tcommon_voice_en_{clip}.mp3\t{row:064x}\t{sentence}\t\t2\t0\t"
                "twenties\tfemale_feminine\tIrish English\t\ten\t\n"
            )
    started = time.perf_counter()
    corpus = CommonVoice(folder).load()
    assert len(corpus.utterances) == count
    return time.perf_counter() - started


def _reading(folder: Path, count: int) -> float:
    soundfile.write(folder / "a.wav", np.random.default_rng(0).normal(0, 0.1, 80_000), 16_000)
    subprocess.run(["ffmpeg", "-v", "error", "-i", "a.wav", "a.m4a"], cwd=folder, check=True)
    paths = [shutil.copy(folder / "a.m4a", folder / f"{clip}.m4a") for clip in range(count)]
    started = time.perf_counter()
    for path in paths:
        sb.read_audio(path)
    return time.perf_counter() - started
