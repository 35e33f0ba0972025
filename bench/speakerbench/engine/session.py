"""The cache, scratch folder and workers that one command uses."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from speakerbench.cache.edits import watch_sources
from speakerbench.cache.keys import is_volatile, key_of
from speakerbench.cache.store import Store
from speakerbench.cache.workspace import Workspace
from speakerbench.contracts.corpus import Corpus
from speakerbench.engine.dispatch import Dispatcher
from speakerbench.engine.graph import Graph
from speakerbench.engine.plan import Plan, make_plan
from speakerbench.engine.progress import showing_progress
from speakerbench.engine.survey import survey
from speakerbench.engine.workers import Supervision, local_workers
from speakerbench.errors import InputError
from speakerbench.locations import cache_folder
from speakerbench.protocol.grid import Grid
from speakerbench.registry.fingerprint import Fingerprints
from speakerbench.registry.spec import walk

_LONGEST_TIMEOUT = 10**6


@dataclass(frozen=True)
class Options:
    """How a run is carried out. Only `skip_bad_files` can change a score."""

    out: Path | None = None
    overwrite: bool = False
    jobs: int | None = None
    cache: Path | bool = True
    plugins: tuple[Path, ...] = ()
    timeout: float | None = None
    scheduler: Any = None
    """A Dask scheduler's address, or a client."""
    skip_bad_files: bool = False
    progress: bool = True
    allow_leaks: bool = False

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"jobs is {self.jobs}: give 1 or more, or leave it out for all cores")
        if self.timeout is not None and not 0 < self.timeout <= _LONGEST_TIMEOUT:
            raise InputError(f"timeout is {self.timeout}: give seconds, from 0 to a million")


@dataclass(frozen=True)
class Session:
    graph: Graph
    dispatcher: Dispatcher
    options: Options

    def plan(self, corpus: Corpus) -> Plan:
        graph = self.graph
        return make_plan(
            graph.grid,
            corpus,
            lambda utterances: survey(utterances, graph.root, graph.workspace, self.dispatcher),
            self.options.skip_bad_files,
        )


@contextmanager
def open_session(
    grid: Grid, options: Options, work: Path, fingerprints: Fingerprints
) -> Iterator[Session]:
    """The caller has `work` to itself. Without a cache, what a resumed run needs is left there."""
    for abandoned in work.glob("scratch-*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    scratch = work.absolute() / f"scratch-{uuid.uuid4().hex}"
    scratch.mkdir(parents=True)
    chosen = cache_folder() if options.cache is True else options.cache or work
    cache = Store(chosen.absolute())
    experiment = grid.experiment
    workspace = Workspace(cache, scratch, experiment.sample_rate, experiment.seed)
    graph = Graph(
        grid, workspace, fingerprints, key_of(fingerprints.harness(), experiment.sample_rate)
    )
    classes = {type(m) for c in grid.methods() for part in c.parts for m in walk(part)}
    supervision = Supervision(
        scratch, options.timeout, _numba_cache(classes, fingerprints, workspace)
    )
    if options.scheduler is None:
        hiring = local_workers(options.jobs, supervision)
    else:
        from speakerbench.engine.cluster import cluster_workers

        hiring = cluster_workers(options.scheduler, supervision, classes, fingerprints)
    try:
        cache.entries_folder.mkdir(parents=True, exist_ok=True)
        graph.send_methods()
        watch_sources(scratch, fingerprints.source_times)
        with hiring as workers, showing_progress(options.progress) as progress:
            yield Session(graph, Dispatcher(workers, progress), options)
    finally:
        with suppress(OSError):
            cache.trim()


def _numba_cache(
    classes: set[type], fingerprints: Fingerprints, workspace: Workspace
) -> dict[str, str]:
    """numba misses an edit to a kernel in another file, so other code gets another folder."""
    foreign = [cls for cls in classes if cls.__module__.partition(".")[0] != "speakerbench_plugins"]
    key = key_of(*sorted(map(fingerprints.code, foreign)))
    folder = workspace.scratch if is_volatile(key) else workspace.cache.entries_folder
    return {"NUMBA_CACHE_DIR": str(folder / "numba" / key)} if foreign else {}
