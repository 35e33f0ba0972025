"""Hands tasks to workers, and carries on past a plugin that kills one."""

from collections import deque
from collections.abc import Collection, Iterator, Set
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from typing import Any, Generic, Self, TypeVar

from speakerbench.cache.keys import Key
from speakerbench.engine.guard import Setback
from speakerbench.engine.progress import Phase, Progress
from speakerbench.engine.workers import Crash, Workers

T = TypeVar("T")

# A worker may be killed from outside, so a step is blamed only when it is seen to kill again.
_CRASHES_TO_BLAME = 2
_CRASHES_TO_GIVE_UP = 3


class Task(Generic[T]):
    """Work that needs nothing but its fields and the files that they name."""

    @property
    def depends_on(self) -> Set[Key]:
        """The steps without which none of it can be done."""
        return frozenset()

    def __call__(self) -> T:
        raise NotImplementedError

    def without(self, fatal: Set[Key]) -> Self | None:
        """This task without whatever depends on these steps, or None if nothing is left."""
        return self if fatal.isdisjoint(self.depends_on) else None


@dataclass
class Dispatcher:
    workers: Workers
    progress: Progress
    fatal: dict[Key, Setback] = field(default_factory=dict)
    """The steps that nothing can get past, such as those that crash or hang a worker."""

    def run(self, phase: Phase, tasks: Collection[Task[T]], title: str = "") -> Iterator[T]:
        """The results, in any order. A few tasks are under way at a time."""
        waiting = ((task, ()) for task in tasks)
        again: deque[tuple[Task[T], tuple[Key, ...]]] = deque()
        running: dict[Future[Any], tuple[Task[T], tuple[Key, ...]]] = {}
        self.progress.begin(phase, len(tasks), title)
        while True:
            while len(running) < 2 * self.workers.count:
                entry = again.popleft() if again else next(waiting, None)
                if entry is None:
                    break
                task, crashes = entry
                if left := task.without(self.fatal.keys()) if self.fatal else task:
                    running[self.workers.submit(left)] = left, crashes
                else:
                    self.progress.advance()
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                task, crashes = running.pop(future)
                result = future.result()
                if isinstance(result, Crash):
                    crashes += (result.step,)
                    self._judge(result, crashes.count(result.step))
                    again.append((task, crashes))
                else:
                    self.progress.advance()
                    yield result

    def _judge(self, crash: Crash, times: int) -> None:
        if crash.step and (crash.timed_out or times >= _CRASHES_TO_BLAME):
            self.fatal.setdefault(crash.step, crash.fault)
        elif times >= _CRASHES_TO_GIVE_UP:
            raise ChildProcessError(
                f"the same task {crash.fault.message} {times} times, outside any plugin. If "
                f"memory ran out, lower --jobs: the same command resumes.\n{crash.fault.traceback}"
            )
