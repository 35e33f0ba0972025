"""Time, memory and disk on corpora the size of TIMIT and VoxCeleb, beside what --dry-run says."""

import csv
import re
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import psutil
import soundfile

from speakerbench.cache.store import spelt_size
from speakerbench_datasets.synthetic import Synthetic
from tests.speed.table import duration, row_of
from tests.speed.timing import user_environment

HEADINGS = "Work", "Time", "Memory", "--dry-run's", "Disk", "--dry-run's"
_SEED, _ENROLMENT = 3141, 8
_FEATURES = "mfcc", "mfcc+sc", "mfcc+sbe+re"
_CONDITIONS = "--condition", "clean", "--condition", "awgn(snr=[30,20,10])"
_UNITS = {"kB": 1e3, "MB": 1e6, "GB": 1e9}
_CLIP_RATE_HZ, _CLIP_SAMPLES, _CLIPS_A_SPEAKER = 8000, 2000, 125
_TRIVIAL_EMBEDDING = """
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import speakerbench as sb

@dataclass(frozen=True)
class Lags:
    name: ClassVar[str] = "lags"
    embedding: ClassVar[bool] = True

    def extract(self, audio, speech):
        return sb.Features([np.correlate(audio.samples, audio.samples[:-255])], [0])

@sb.hookimpl
def speakerbench_features():
    return [Lags]
"""


@dataclass(frozen=True)
class Usage:
    seconds: float
    memory_bytes: int
    """The peak resident size of the whole process tree, with shared pages counted in each."""
    disk_bytes: int
    said: str


def rows(folder: Path, share: float) -> Iterator[tuple[str, ...]]:
    """Each corpus has this `share` of its whole size. A pair of rows shows how the cost grows."""
    for work, count in (
        (_long_list, 36_250),
        (_long_list, 145_000),
        (partial(_identification, probes=2), 630),
        (partial(_identification, probes=10), 100),
        (partial(_identification, probes=50), 100),
        (_scoring, 1000),
    ):
        yield row_of(partial(work, folder, round(share * count)))


def _identification(folder: Path, speakers: int, probes: int) -> tuple[str, ...]:
    each = _ENROLMENT + probes
    corpus = Synthetic(speakers=speakers, sessions=2, utterances=each, words=5, seed=_SEED).load()
    listed = [
        (u.path, u.speaker, "enrol" if n % each < _ENROLMENT else "test")
        for n, u in enumerate(corpus.utterances)
    ]
    title = f"{speakers} speakers, {speakers * probes:,} probes, 3 feature sets x 4 conditions"
    return _run(title, _manifest(folder / f"{speakers}-{probes}.csv", listed), _FEATURES)


def _manifest(path: Path, listed: Sequence[tuple], last: str = "role") -> Path:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("path", "speaker", last), *listed])
    return path


def _run(title: str, manifest: Path, features: Sequence[str], *more: object) -> tuple[str, ...]:
    place = manifest.with_suffix("")
    flags = [word for name in features for word in ("--features", name)]
    arguments = "run", "--dataset", manifest, *flags, *(more or _CONDITIONS), "--jobs", 2
    said = _watch(place, *arguments, "--dry-run").said
    memory, disk = (float(n) * _UNITS[unit] for n, unit in re.findall(r"about (\S+) (\w+)", said))
    used = _watch(place, *arguments, "--out", place / "run", "--cache", place / "cache")
    sizes = used.memory_bytes, memory, used.disk_bytes, disk
    return title, duration(used.seconds), *map(spelt_size, sizes)


def _long_list(folder: Path, count: int) -> tuple[str, ...]:
    """As in VoxCeleb1-E, each utterance is in two target pairs and two others, on each side.

    A speaker is noise through a filter of their own.
    """
    rng, listed, per_speaker = np.random.default_rng(_SEED), [], _CLIPS_A_SPEAKER
    count -= count % per_speaker
    for speaker in range(count // per_speaker):
        (own := folder / f"clips/{speaker}").mkdir(parents=True, exist_ok=True)
        noise = np.convolve(rng.normal(0, 0.03, per_speaker * _CLIP_SAMPLES), rng.normal(size=8))
        for take, samples in enumerate(noise[7:].reshape(per_speaker, -1)):
            if not (path := own / f"{take}.wav").exists():  # a smaller list's clips serve again
                soundfile.write(path, samples, _CLIP_RATE_HZ)
            listed.append((path, speaker, f"u{len(listed)}"))
    with (trials := folder / f"long-{count}.txt").open("w") as file:
        for one, step in product(range(count), (1, 2)):
            same = one - one % per_speaker + (one + step) % per_speaker
            file.write(f"1 u{one} u{same}\n0 u{one} u{(one + step * per_speaker) % count}\n")
    (plugin := folder / "lags.py").write_text(_TRIVIAL_EMBEDDING)
    title = f"a list of {4 * count:,} pairs of {count:,} short clips, with a trivial embedding"
    manifest = _manifest(folder / f"long-{count}.csv", listed, "id")
    return _run(title, manifest, ["lags"], "--protocol", f"trials={trials}", "--plugin", plugin)


def _scoring(folder: Path, models: int) -> tuple[str, ...]:
    rng, trials, scores = np.random.default_rng(0), folder / "trials", folder / "scores"
    with trials.open("w") as listed, scores.open("w") as scored:
        for model in range(models):
            same = np.arange(10_000) % 1000 == model
            pairs = [f"spk{model} spk{probe % 1000}-utt{probe}" for probe in range(10_000)]
            labels, values = np.where(same, "target", "nontarget"), rng.normal(3 * same)
            listed.writelines(map("{} {}\n".format, pairs, labels.tolist()))
            scored.writelines(map("{} {:.6f}\n".format, pairs[::-1], values[::-1].tolist()))
    used = _watch(None, "score", trials, scores)
    title = f"`score` on {10_000 * models:,} trials"
    return title, duration(used.seconds), spelt_size(used.memory_bytes)


def _watch(place: Path | None, *arguments: object) -> Usage:
    return watch_python("-m", "speakerbench", *arguments, place=place)


def watch_python(*arguments: object, place: Path | None = None) -> Usage:
    """Run a process with a user's thread counts. Its disk is what it holds under `place`."""
    command = [sys.executable, *map(str, arguments)]
    started, memory, disk, next_look = time.perf_counter(), 0, 0, 0.0
    # A pipe would fill with a progress bar, and stop the process.
    with tempfile.TemporaryFile("w+") as output:
        process = psutil.Popen(command, stdout=output, stderr=output, env=user_environment())
        while process.poll() is None:
            with suppress(psutil.Error, OSError):
                tree = process, *process.children(recursive=True)
                memory = max(memory, sum(each.memory_info().rss for each in tree))
                if place and (now := time.perf_counter()) > next_look:
                    disk = max(disk, _disk_bytes(place, process))
                    # Listing a large cache takes seconds, which the run's workers would lose.
                    next_look = now + max(1, 20 * (time.perf_counter() - now))
            time.sleep(0.1)
        seconds = time.perf_counter() - started
        output.seek(0)
        said = output.read()
    if process.returncode:
        raise RuntimeError(said)
    return Usage(seconds, memory, disk, said)


def _disk_bytes(place: Path, process: psutil.Process) -> int:
    """With the scores' spill file, which has no name."""
    named = sum(path.stat().st_size for path in place.rglob("*"))
    held = [path.stat() for path in Path(f"/proc/{process.pid}/fd").glob("*")]
    return named + sum(status.st_size for status in held if not status.st_nlink)
