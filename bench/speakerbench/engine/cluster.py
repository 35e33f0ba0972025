"""The same tasks on Dask distributed, over a shared file system."""

import multiprocessing
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

from speakerbench.cache.keys import Key
from speakerbench.engine.workers import Supervision, Workers, dismiss
from speakerbench.errors import InputError
from speakerbench.registry.fingerprint import Fingerprints
from speakerbench.registry.sources import plugin_files_of, source_of

_CONNECT_SECONDS = 15
# A client that is killed dismisses nobody, and a Dask worker outlives it.
_IDLE_SECONDS = 60


@dataclass(frozen=True)
class _Needs:
    """What a worker must have in common with the client."""

    scratch: Path
    harness: Key
    packages: tuple[tuple[str, Key], ...]


@contextmanager
def cluster_workers(
    scheduler: Any, supervision: Supervision, classes: set[type], fingerprints: Fingerprints
) -> Iterator[Workers]:
    # The others are sent with their code.
    installed = (cls for cls in classes if source_of(cls) and not plugin_files_of(cls))
    names = sorted({cls.__module__.partition(".")[0] for cls in installed} - {"__main__"})
    packages = tuple((name, fingerprints.package(name)) for name in names)
    needs = _Needs(supervision.scratch, fingerprints.harness(), packages)
    with ExitStack() as stack:
        client = (
            stack.enter_context(_connect(scheduler)) if isinstance(scheduler, str) else scheduler
        )
        client.wait_for_workers(1)
        addresses = sorted(threads := client.nthreads())
        faults = [f"Dask worker {a} {lack}" for a in addresses for lack in _ask(client, a, needs)]
        if faults:
            raise InputError(*faults)
        executor = client.get_executor(pure=False)
        try:
            # More are queued than there are threads, for workers that join later.
            count = 2 * sum(threads.values())
            supervision = replace(supervision, idle_seconds=_IDLE_SECONDS)
            start = partial(executor.submit, _serve, needs)
            yield _ClusterWorkers(start, count, supervision, client, needs)
        finally:
            with suppress(Exception):
                executor.shutdown(wait=False)
                client.run(dismiss, supervision.scratch, on_error="ignore")


@dataclass(frozen=True)
class _ClusterWorkers(Workers):
    client: Any
    needs: _Needs

    def limited_to(self, most: int) -> Workers:
        machines: dict[str, dict[str, int]] = {}
        for address, threads in sorted(self.client.nthreads().items()):
            machines.setdefault(address.rpartition(":")[0], {})[address] = threads
        if all(sum(threads.values()) <= most for threads in machines.values()):
            return self
        chosen = [list(addresses)[:most] for addresses in machines.values()]
        # Others serve only when all of these have left.
        executor = self.client.get_executor(
            pure=False, workers=list(chain(*chosen)), allow_other_workers=True
        )
        supervision = replace(self.supervision, most_processes=most // max(map(len, chosen)))
        start = partial(executor.submit, _serve, self.needs)
        return Workers(start, most * len(machines), supervision)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install distributed") from None
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None


def _ask(client: Any, address: str, needs: _Needs) -> tuple[str, ...]:
    try:
        return tuple(client.run(_lacks, needs, workers=[address]).get(address, ()))
    except OSError:
        return ()  # it has left, and will be asked again if it comes back
    except Exception as error:
        return (f"cannot load speakerbench ({error}): install this version there",)


@cache
def _lacks(needs: _Needs) -> tuple[str, ...]:
    own, lacks = Fingerprints(), []
    if not needs.scratch.is_dir():
        lacks.append(
            f"cannot see {needs.scratch.parents[1]}: put the output on a shared file system"
        )
    if own.harness() != needs.harness:
        lacks.append("has another version of speakerbench, Python or a numerical library")
    for name, key in needs.packages:
        if not (found := own.package(name)):
            lacks.append(f"lacks the plugin package {name}: install it there")
        elif found != key:
            lacks.append(f"has another version of the plugin package {name}, or of what it imports")
    return tuple(lacks)


def _serve(needs: _Needs, call: Callable[[], Any]) -> Any:
    if lacks := _lacks(needs):
        from distributed import get_worker

        raise InputError(*(f"Dask worker {get_worker().address} {lack}" for lack in lacks))
    # Dask's nanny makes its worker a daemon, which may start no process.
    multiprocessing.current_process().daemon = False
    return call()
