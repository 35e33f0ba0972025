"""Wall-clock times of calls and of whole processes."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

_ROUNDS = 3
_LEAST_BATCH_SECONDS = 0.1
_THREAD_COUNTS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "RAYON_NUM_THREADS",
)


def use_one_thread() -> None:
    """For this process. The libraries read these as they load."""
    os.environ.update(dict.fromkeys(_THREAD_COUNTS, "1"))


def once(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def side_by_side(works: Sequence[Callable[[], object]]) -> list[float]:
    """Each call's median seconds after a warm-up. They take turns, so that all meet one load."""
    for work in works:
        work()
    times: list[list[float]] = [[] for _ in works]
    for _ in range(_ROUNDS):
        for work, own in zip(works, times, strict=True):
            ending = time.perf_counter() + _LEAST_BATCH_SECONDS
            while time.perf_counter() < ending:
                own.append(once(work))
    return [statistics.median(own) for own in times]


def user_environment() -> dict[str, str]:
    return {key: value for key, value in os.environ.items() if key not in _THREAD_COUNTS}


def python(*arguments: str | int | Path, **environment: str) -> None:
    """Run a process to its end, with the thread counts that a user's would have."""
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(
        command, env=user_environment() | environment, capture_output=True, text=True
    )
    if done.returncode:
        said = (done.stdout + done.stderr)[-2000:]
        raise RuntimeError(f"{' '.join(command)} exited with {done.returncode}:\n{said}")


def command_seconds(*arguments: str | int | Path, **environment: str) -> float:
    return once(lambda: python("-m", "speakerbench", *arguments, **environment))
