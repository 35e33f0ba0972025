"""Small corpora and plugin files that tests make."""

import csv
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import soundfile

RATE = 8000
PLUGIN_HEAD = """
import ctypes, os, time
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar
import numpy as np
import speakerbench as sb
"""


def voice(speaker: int, take: int, seconds: float = 1.0) -> np.ndarray:
    """Bursts of noise through a resonance that tells the speakers apart, but not always."""
    rng = np.random.default_rng([speaker, take])
    count = round(seconds * RATE)
    centre = 600 + 170 * speaker + rng.normal(0, 40)
    shape = 1 / (1 + ((np.fft.rfftfreq(count, 1 / RATE) - centre) / 150) ** 2)
    samples = np.fft.irfft(np.fft.rfft(rng.standard_normal(count)) * shape, count)
    samples *= 0.02 + (np.sin(np.arange(count) / RATE * 15) > -0.3)
    return np.round(samples / np.abs(samples).max() * 12000) / 32768


def write_corpus(folder: Path, speakers: int = 4, takes: int = 6) -> list[dict[str, str]]:
    """Writes `split.csv`, in which the first half of each speaker's takes enrols."""
    rows = []
    for speaker in range(speakers):
        (folder / f"s{speaker}").mkdir(parents=True)
        for take in range(takes):
            path, role = f"s{speaker}/{take}.wav", "enrol" if take < takes // 2 else "test"
            soundfile.write(folder / path, voice(speaker, take), RATE)
            rows.append({"path": path, "speaker": f"s{speaker}", "role": role})
    write_manifest(folder / "split.csv", rows)
    return rows


def write_manifest(path: Path, rows: list[dict[str, str]]) -> Path:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list({key: None for row in rows for key in row}))
        writer.writeheader()
        writer.writerows(rows)
    return path


def write_plugin(path: Path, *bodies: str) -> Path:
    path.write_text(PLUGIN_HEAD + "".join(map(textwrap.dedent, bodies)))
    return path


def cli(*arguments: object, **options: object) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", "speakerbench", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def scores_of(run) -> dict[tuple[str, str, str], bytes]:
    cells = (cell for cell in run.record.cells if cell.status == "ok")
    return {(c.protocol, c.system, c.condition): run.scores(c).tobytes() for c in cells}


# They need no compiled kernel, so a worker starts at once. Each call is logged, where asked:
# as "check" if it is on the cache's own sample, which is 4 s long and has frame features.
LIGHT_METHODS = """
def log(name):
    if "CALL_LOG" in os.environ:
        with open(os.environ["CALL_LOG"], "a") as file:
            file.write(name + "\\n")
    until = time.process_time() + float(os.environ.get("CALL_SECONDS", 0))
    while time.process_time() < until:
        pass

@dataclass(frozen=True)
class Everything:
    "All of it."
    name: ClassVar[str] = "everything"
    def detect(self, audio):
        log("detect" if audio.seconds != 4 else "check")
        return sb.Segments([(0, audio.seconds)])

@dataclass(frozen=True)
class Bands:
    "The mean log spectrum."
    name: ClassVar[str] = "bands"
    count: int = 16
    def extract(self, audio, speech):
        log("extract" if audio.seconds != 4 else "check")
        power = np.abs(np.fft.rfft(audio.samples, 4096)[:2048]) ** 2
        level = np.log(power.reshape(self.count, -1).mean(axis=1) + 1e-9)
        return sb.Features([level - level.mean()], [audio.seconds / 2])

@dataclass(frozen=True)
class Means:
    means: np.ndarray
    power: float
    def score(self, probe, models):
        log("score" if len(probe) == 1 else "check")
        return -(np.abs(self.means[models] - probe.vectors.mean(axis=0)) ** self.power).sum(axis=1)

@dataclass(frozen=True)
class Nearest:
    "The nearest mean."
    name: ClassVar[str] = "nearest"
    scores: ClassVar[str] = "comparable"
    power: float = 2.0
    def train(self, training):
        log("train" if len(training.enrolment[0].features) == 1 else "check")
        return Means(np.array([v.mean(axis=0) for v in training.vectors_by_model()]), self.power)

@sb.hookimpl
def speakerbench_vads():
    return [Everything]

@sb.hookimpl
def speakerbench_features():
    return [Bands]

@sb.hookimpl
def speakerbench_classifiers():
    return [Nearest]
"""
LIGHT_GRID = {"vads": "everything", "features": "bands", "classifiers": "nearest"}
LIGHT_FLAGS = "--vad", "everything", "--features", "bands", "--classifier", "nearest"
