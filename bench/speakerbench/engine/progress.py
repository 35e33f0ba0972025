"""One display for a whole run, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum

_SECONDS_BETWEEN_LINES = 10.0
# The first tasks of a phase wait for workers to start and for kernels to load.
_WARM_UP_TASKS = 2


class Phase(Enum):
    """Each with its usual share of a run's time."""

    SURVEY = "Reading audio", 0.08
    CHECK = "Checking plugins against the cache", 0.0
    FIT = "Fitting methods", 0.02
    ENROL = "Analysing enrolment", 0.05
    TRAIN = "Training", 0.2
    SCORE = "Scoring", 0.65


@dataclass
class Progress:
    """With no display, it is silent."""

    display: Callable[[str, float, bool], None] | None = None
    """Is given a line, the share of the run that is done, and whether a phase has just begun."""
    phase: Phase = Phase.SURVEY
    warmed_up: float = 0.0
    done: int = 0
    count: int = 0
    title: str = ""

    def begin(self, phase: Phase, count: int, title: str = "") -> None:
        self.phase, self.done, self.count, self.title = phase, 0, count, title
        self._show()

    def advance(self) -> None:
        self.done += 1
        if self.done == _WARM_UP_TASKS:
            self.warmed_up = time.monotonic()
        self._show()

    def _show(self) -> None:
        if not self.display or not self.count:
            return
        title, share = self.phase.value
        phases = list(Phase)
        before = sum(phase.value[1] for phase in phases[: phases.index(self.phase)])
        reached = before + share * self.done / self.count
        text = f"{self.title or title} {self.done}/{self.count}"
        if self.done > _WARM_UP_TASKS:
            # One phase's pace says little of the next's, so only the one in hand is counted.
            pace = (time.monotonic() - self.warmed_up) / (self.done - _WARM_UP_TASKS)
            left = pace * (self.count - self.done)
            minutes, seconds = divmod(max(0, round(left)), 60)
            hedge = "about" if self.phase is phases[-1] else "at least"
            text += f", {hedge} {minutes}:{seconds:02} left"
        self.display(text, reached, not self.done)


@dataclass
class _Lines:
    printed: float = 0.0

    def __call__(self, text: str, share: float, is_new: bool) -> None:
        if is_new or time.monotonic() - self.printed > _SECONDS_BETWEEN_LINES:
            self.printed = time.monotonic()
            print(f"{share:4.0%} {text}", file=sys.stderr, flush=True)


@contextmanager
def showing_progress(wanted: bool = True) -> Iterator[Progress]:
    """A bar on a terminal, and plain lines elsewhere."""
    if not wanted or not sys.stderr.isatty():
        yield Progress(_Lines() if wanted else None)
        return
    from rich import console, progress

    columns = progress.BarColumn(), progress.TaskProgressColumn(), "{task.description}"
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        row = bar.add_task("Planning", total=1)
        yield Progress(
            lambda text, share, is_new: bar.update(row, description=text, completed=share)
        )
