"""Worker processes. Each does one task at a time, so a crash costs one task and names its cause."""

import ctypes
import gc
import math
import os
import signal
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from loky import BrokenProcessPool, ProcessPoolExecutor, cpu_count

from speakerbench.cache.keys import Key
from speakerbench.cache.workspace import write_kept
from speakerbench.contracts import devices
from speakerbench.engine import guard
from speakerbench.registry.pickling import let_plugins_start_pools
from speakerbench.results.record import Fault

T = TypeVar("T")

_ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "NUMBA_NUM_THREADS",
    ),
    "1",
)
# glibc would hand each large array back to the system, and fault its pages in again for the next.
_KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**26)}
# loky takes the models that a worker holds for a leak, and would restart it with a warning.
_NO_RESTARTS = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}
# A worker ends by being killed, which would lose what a plugin had printed to a file or a pipe.
_PRINT_AT_ONCE = {"PYTHONUNBUFFERED": "1"}
_ENVIRONMENT = _ONE_THREAD | _KEEP_FREED_MEMORY | _NO_RESTARTS | _PRINT_AT_ONCE
_PR_SET_PDEATHSIG = 1


@dataclass(frozen=True)
class Supervision:
    """How the workers of one run are started and watched."""

    scratch: Path
    timeout: float | None = None
    """Seconds allowed for one call into a plugin."""
    environment: Mapping[str, str] = field(default_factory=dict)
    idle_seconds: float | None = None
    """After this long without a task, a worker ends."""
    most_processes: int | None = None
    """Of those that one process starts. Its other threads wait."""


@dataclass(frozen=True)
class Crash:
    """A worker died. `step` is empty if that was outside any `guard.step`."""

    step: Key
    fault: Fault
    timed_out: bool


@dataclass(frozen=True)
class Workers:
    start: Callable[[Callable[[], Any]], Future[Any]]
    """An executor's `submit`. Any will do, if its threads can start processes."""
    count: int
    supervision: Supervision

    def submit(self, task: Callable[[], T]) -> Future[T | Crash]:
        return self.start(partial(_isolated, task, self.supervision))

    def limited_to(self, most: int) -> "Workers":
        """With no more processes than that on a machine. Itself, if it has no more."""
        if most >= self.count:
            return self
        return Workers(self.start, most, replace(self.supervision, most_processes=most))


@contextmanager
def local_workers(jobs: int | None, supervision: Supervision) -> Iterator[Workers]:
    """Up to `jobs` processes on this machine, each started when it is first needed."""
    count = jobs or cpu_count()
    with ThreadPoolExecutor(count) as executor:
        try:
            yield Workers(executor.submit, count, supervision)
        finally:
            executor.shutdown(wait=False, cancel_futures=True)
            dismiss(supervision.scratch)


def dismiss(scratch: Path) -> None:
    """End the processes that this one started for a run, whatever they are doing."""
    with _pools_changed:
        pool = _pools.setdefault(scratch, _Pool())
        ending, pool.idle, pool.is_dismissed = [*pool.idle, *pool.busy], [], True
        _pools_changed.notify_all()
    # Together, as each takes a while to give up a GPU.
    with ThreadPoolExecutor(len(ending) or 1) as killers:
        list(killers.map(_Process.kill, ending))


class _Process:
    def __init__(self, supervision: Supervision) -> None:
        self.timeout, self.is_killed = supervision.timeout, False
        self.log = supervision.scratch / f"worker-{uuid.uuid4().hex}.log"
        self.pool = ProcessPoolExecutor(
            max_workers=1,
            timeout=supervision.idle_seconds,
            initializer=_begin_service,
            initargs=(os.getpid(), self.log, supervision.timeout),
            env=_ENVIRONMENT | dict(supervision.environment),
        )

    def kill(self) -> None:
        self.is_killed = True
        self.pool.shutdown(kill_workers=True)

    def post_mortem(self, error: Exception) -> Crash:
        self.kill()
        step, method, stack = guard.last_words(self.log)
        timed_out = stack.startswith("Timeout")
        if timed_out:
            message = f"gave no answer within the time-out of {self.timeout:g} s"
        else:
            ending = str(error).partition("exit codes of the workers are")[2].split("\n")[0]
            message = f"crashed its worker, with exit code {ending.strip(' {}') or 'unknown'}"
        return Crash(step, Fault(method=method, message=message, traceback=stack), timed_out)


@dataclass
class _Pool:
    idle: list[_Process] = field(default_factory=list)
    busy: set[_Process] = field(default_factory=set)
    is_dismissed: bool = False


_pools: dict[Path, _Pool] = {}
_pools_changed = threading.Condition()


@contextmanager
def _borrowed(supervision: Supervision) -> Iterator[_Process]:
    """The process that worked last, since it has most loaded, or else a new one."""
    most = supervision.most_processes or math.inf
    with _pools_changed:
        pool = _pools.setdefault(supervision.scratch, _Pool())
        _pools_changed.wait_for(lambda: pool.is_dismissed or len(pool.busy) < most)
        if pool.is_dismissed:
            raise RuntimeError("the run has ended")
        process = pool.idle.pop() if pool.idle else _Process(supervision)
        pool.busy.add(process)
        while len(pool.idle) + len(pool.busy) > most:
            pool.idle.pop(0).kill()
    try:
        yield process
    finally:
        with _pools_changed:
            pool.busy.remove(process)
            if not (process.is_killed or pool.is_dismissed):
                pool.idle.append(process)
            _pools_changed.notify_all()


def _isolated(task: Callable[[], T], supervision: Supervision) -> T | Crash:
    """A task as an executor runs it: in a process that the calling thread borrows."""
    with _borrowed(supervision) as process:
        try:
            future: Future[T] = process.pool.submit(_serve, task)
            return future.result()
        except BrokenProcessPool as error:
            return process.post_mortem(error)


def _serve(task: Callable[[], T]) -> T:
    result = task()
    write_kept()
    return result


def _begin_service(parent: int, log: Path, timeout: float | None) -> None:
    # Ctrl-C reaches the whole process group. The parent answers it, and ends its workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "linux":
        # Unlike the thread below, this also ends a plugin that hangs with the interpreter's lock.
        with suppress(OSError, AttributeError):
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    # Importing numba makes objects by the hundred thousand, and none of them garbage.
    gc.set_threshold(50_000)
    let_plugins_start_pools()
    devices.serve_run(log.parent)
    guard.start_watch(log, timeout)


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)
