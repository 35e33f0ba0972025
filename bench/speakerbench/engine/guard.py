"""Inside a worker: what goes wrong in a plugin is pinned on that plugin."""

import faulthandler
import re
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TypeAlias, TypeVar

from speakerbench.cache.keys import Key
from speakerbench.contracts.meter import excuse
from speakerbench.errors import ContractError, NotApplicable
from speakerbench.results.record import Fault

T = TypeVar("T")

_STEP_BYTES = 1024


@dataclass(frozen=True)
class Inapplicable:
    reason: str


Setback: TypeAlias = Fault | Inapplicable


@dataclass
class _Watch:
    log: IO[bytes]
    """The step in hand, then whatever `faulthandler` says as the process dies."""
    timeout: float | None
    in_plugin: bool = False
    utterances: int = 1
    hears_numba: bool = False

    def mark(self, text: str) -> None:
        self.log.seek(0)
        self.log.write(text.encode(errors="replace")[:_STEP_BYTES].ljust(_STEP_BYTES))

    def set_alarm(self, wanted: bool) -> None:
        if wanted and self.timeout:
            faulthandler.dump_traceback_later(
                self.timeout * self.utterances, exit=True, file=self.log
            )
        elif self.timeout:
            faulthandler.cancel_dump_traceback_later()


_watch: _Watch | None = None


def start_watch(log: Path, timeout: float | None) -> None:
    """From now on this process leaves word in `log` of where it died."""
    global _watch
    _watch = _Watch(log.open("wb", buffering=0), timeout)
    _watch.mark("")
    faulthandler.enable(_watch.log, all_threads=False)


def last_words(log: Path) -> tuple[Key, str, str]:
    """The step that a dead worker was in, the method's label, and its stack."""
    content = log.read_bytes() if log.exists() else b""
    key, _, method = content[:_STEP_BYTES].decode(errors="replace").strip().partition(" ")
    return key, method, _without_folders(content[_STEP_BYTES:].decode(errors="replace"))


@contextmanager
def step(key: Key, method: str) -> Iterator[None]:
    """If the process dies in this block, `method` is blamed and all work with `key` is given up."""
    # Inside a plugin's call, as when a classifier uses its front end, that plugin stays to blame.
    watch = _watch if _watch and not _watch.in_plugin else None
    if watch:
        watch.mark(f"{key} {method}")
    try:
        yield
    finally:
        if watch:
            watch.mark("")


def attempt(method: str, call: Callable[[], T], utterances: int = 1) -> T | Setback:
    """Call into a plugin, under the time limit for that many utterances."""
    watch = _watch if _watch and not _watch.in_plugin else None
    if watch:
        if not watch.hears_numba and (watch.timeout or "numba" in sys.modules):
            _excuse_compilation(watch)
        watch.in_plugin, watch.utterances = True, utterances
        watch.set_alarm(True)
    try:
        return call()
    except NotApplicable as error:
        return Inapplicable(f"{method}: {error}")
    except ContractError as error:
        return Fault(method=method, message=str(error))
    except BaseException as error:
        if isinstance(error, KeyboardInterrupt) and not _watch:
            raise
        stack = _without_folders(traceback.format_exc())
        return Fault(method=method, message=f"{type(error).__name__}: {error}", traceback=stack)
    finally:
        if watch:
            watch.in_plugin = False
            watch.set_alarm(False)


def raised(setback: Setback) -> Exception:
    """A setback as the exception that hands it on to the plugin which asked for the work."""
    if isinstance(setback, Inapplicable):
        return NotApplicable(setback.reason)
    return ContractError(f"{setback.method}: {setback.message}")


def _excuse_compilation(watch: _Watch) -> None:
    """numba takes seconds over a kernel's first use on a machine, which is no hang and no cost."""
    from numba.core import event

    class Listener(event.Listener):  # type: ignore[misc]
        depth, started = 0, 0.0

        def on_start(self, _: object) -> None:
            if not self.depth:
                self.started = time.process_time()
            self.depth += 1
            watch.set_alarm(False)

        def on_end(self, _: object) -> None:
            self.depth -= 1
            if not self.depth:
                excuse(time.process_time() - self.started)
                watch.set_alarm(watch.in_plugin)

    watch.hears_numba = True
    event.register("numba:compiler_lock", Listener())


def _without_folders(stack: str) -> str:
    """Reports get published, and should not show the layout of their author's disk."""
    return re.sub(r'(?<=File ")[^"]*[/\\](?=[^"/\\]+")', "", stack)
