"""How many workers fit a machine, by the memory that one took to load the run's methods."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module
from operator import methodcaller
from pathlib import Path
from typing import Self, TypeVar

from speakerbench.cache.keys import Key, key_of
from speakerbench.cache.workspace import Workspace
from speakerbench.contracts import devices
from speakerbench.engine.clip_cache import ClipCache
from speakerbench.engine.dispatch import Dispatcher, Task
from speakerbench.engine.progress import Phase
from speakerbench.engine.sent_methods import SentMethod
from speakerbench.engine.steps import Step
from speakerbench.errors import InputError
from speakerbench.protocol.clips import Playable
from speakerbench.results.record import Fault

T = TypeVar("T")

# Real batches take more than the short sample that is measured.
_RAM_HEADROOM = 1.5
_GPU_HEADROOM_BYTES = 3 * 10**9


@dataclass(frozen=True)
class Footprint:
    """One worker's memory in bytes, after a task."""

    process: int
    ram_at_start: int
    ram_taken: int
    ram_for_workers: int
    gpu: devices.Gpu | None
    gpu_taken: int


@dataclass
class Capacity:
    """Keeps a dispatcher to the workers that fit."""

    workspace: Workspace
    dispatcher: Dispatcher
    unloaded: tuple[SentMethod, ...]
    """The methods with weights that no worker has been asked to load."""
    is_announced: bool
    _footprints: list[Footprint] = field(default_factory=list)

    def warm_up(self) -> None:
        """Load the methods that have weights in one worker, before all do so at once."""
        methods, self.unloaded = self.unloaded, ()
        if methods and (objections := self.run([WarmUp(self.workspace, methods)])[0]):
            raise InputError(*objections)

    def warm_up_for(self, work: Iterable[tuple[Sequence[Playable], Iterable[Step]]]) -> None:
        """As `warm_up`, unless the cache holds all that those methods would give these clips."""
        keys = {method.key for method in self.unloaded}
        for clips, steps in work if keys else ():
            cache = ClipCache(self.workspace)
            upstream = {step for last in steps for step in last.lineage.values()}
            heavy = (step for step in upstream if step.method and step.method.key in keys)
            if not all(cache.holds(step, clip.key) for step in heavy for clip in clips):
                self.warm_up()
                return

    def run(self, tasks: Iterable[Task[T]]) -> list[T]:
        """The results of tasks that load methods. The memory that they take limits the workers."""
        done = list(self.dispatcher.run(Phase.CHECK, [_Measured(task) for task in tasks]))
        if done:
            self._footprints += (footprint for _, footprint in done)
            (most, memory), before = _workers_that_fit(self._footprints), self.dispatcher.workers
            self.dispatcher.workers = before.limited_to(most)
            if self.dispatcher.workers is not before and self.is_announced:
                print(f"note: workers are kept to {most}, to fit {memory}", file=sys.stderr)
        return [result for result, _ in done]


@dataclass(frozen=True)
class _Measured(Task[tuple[T, Footprint]]):
    task: Task[T]

    def __call__(self) -> tuple[T, Footprint]:
        start, result = _ram_at_start(), self.task()
        gpu = devices.gpu_in_use()
        on_gpu = max(0, gpu.free_bytes - devices.cuda().free_bytes(gpu.index)) if gpu else 0
        taken = max(0, _private_ram(os.getpid()) - start)
        return result, Footprint(os.getpid(), start, taken, _ram_for_workers(), gpu, on_gpu)

    def without(self, fatal: Set[Key]) -> Self | None:
        left = self.task.without(fatal)
        return replace(self, task=left) if left else None


@dataclass(frozen=True)
class WarmUp(Task[list[str]]):
    """Loads the methods in one worker. Gives what the user must mend: other faults fail cells."""

    workspace: Workspace
    methods: tuple[SentMethod, ...]

    def __call__(self) -> list[str]:
        objections = []
        for method in self.methods:
            outcome = method.attempt(self.workspace, _step(method), methodcaller("warm_up"))
            if isinstance(outcome, Fault) and outcome.message.startswith(InputError.__name__):
                objections.append(outcome.message.partition(": ")[2])
        return list(dict.fromkeys(objections))

    def without(self, fatal: Set[Key]) -> Self | None:
        return replace(self, methods=tuple(m for m in self.methods if _step(m) not in fatal))


def import_libraries(names: Iterable[str]) -> None:
    for name in names:
        with suppress(Exception):  # the method says so, when it is loaded
            import_module(name)


def _workers_that_fit(footprints: Iterable[Footprint]) -> tuple[int, str]:
    """The most on one machine, and the memory that sets it. Each worker loads every method."""
    last = {each.process: each for each in footprints}.values()
    ram = min(each.ram_at_start for each in last) + sum(each.ram_taken for each in last)
    limits = [(int(min(each.ram_for_workers for each in last) / (_RAM_HEADROOM * ram)), "the RAM")]
    if gpus := [each.gpu for each in last if each.gpu]:
        needed = sum(each.gpu_taken for each in last) + _GPU_HEADROOM_BYTES
        on_each = max(1, min(gpu.free_bytes for gpu in gpus) // needed)
        limits.append((on_each * gpus[0].siblings, "the GPU's memory"))
    count, memory = min(limits)
    return max(1, count), memory


def _step(method: SentMethod) -> Key:
    return key_of("warm-up", method.declared)


@cache
def _ram_at_start() -> int:
    return _private_ram(os.getpid())


def _private_ram(process: int) -> int:
    """Workers share the pages of their libraries."""
    import psutil

    with suppress(psutil.Error):
        memory = psutil.Process(process).memory_info()
        return int(memory.rss - getattr(memory, "shared", 0))
    return 0


def _ram_for_workers() -> int:
    """What is free, and what the run's workers already hold."""
    import psutil

    held = sum(_private_ram(each.pid) for each in psutil.Process(os.getppid()).children())
    return held + min([int(psutil.virtual_memory().available), *_room_in_control_groups()])


def _room_in_control_groups() -> Iterator[int]:
    """A container or a cluster's job has a limit of its own."""
    with suppress(OSError):
        group = Path(Path("/proc/self/cgroup").read_text().rpartition("::/")[2].strip())
        for folder in (Path("/sys/fs/cgroup", each) for each in (group, *group.parents)):
            with suppress(OSError, ValueError):  # no limit is spelt "max"
                used = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield int((folder / "memory.max").read_text()) - int(used.get("anon", 0))
