"""The cache, scratch folder and workers that one command uses."""

import os
import shutil
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from speakerbench.cache.changed_files import changed_file, watch_files
from speakerbench.cache.keys import Key, is_volatile, key_of, volatile_key
from speakerbench.cache.parcels import Parcel
from speakerbench.cache.store import Store
from speakerbench.cache.workspace import Workspace, write_kept
from speakerbench.contracts import devices
from speakerbench.contracts.corpus import Corpus, Utterance
from speakerbench.engine.cache_check import CacheCheck
from speakerbench.engine.capacity import Capacity, import_libraries
from speakerbench.engine.chains import Chains
from speakerbench.engine.dispatch import Dispatcher, Task
from speakerbench.engine.guard import Setback
from speakerbench.engine.plan import Plan, make_plan
from speakerbench.engine.progress import Phase, showing_progress
from speakerbench.engine.sent_methods import SentMethod, send_methods
from speakerbench.engine.steps import Step
from speakerbench.engine.survey import Survey, survey
from speakerbench.engine.walk import Compute
from speakerbench.engine.workers import Supervision, local_workers
from speakerbench.errors import InputError
from speakerbench.locations import cache_folder
from speakerbench.protocol.clips import Playable
from speakerbench.protocol.grid import Grid
from speakerbench.registry.fingerprint import Fingerprints
from speakerbench.registry.sources import is_built_in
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

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"jobs is {self.jobs}: give 1 or more, or leave it out for all cores")
        if self.timeout is not None and not 0 < self.timeout <= _LONGEST_TIMEOUT:
            raise InputError(f"timeout is {self.timeout}: give seconds, from 0 to a million")


@dataclass(frozen=True)
class Session:
    """What every command asks of workers: to survey audio, to fit methods, and to compute steps."""

    grid: Grid
    options: Options
    workspace: Workspace
    dispatcher: Dispatcher
    harness: Key
    sent: dict[int, SentMethod]
    reports: dict[Key, Any] = field(default_factory=dict)
    """Of each fit and training that succeeded."""

    def survey(self, utterances: Sequence[Utterance]) -> Survey:
        root = key_of(self.harness, self.workspace.sample_rate)
        found = survey(utterances, root, self.workspace, self.dispatcher)
        # torch takes seconds to import, which workers can spend while this process plans.
        imports = (name for method in self._methods for name in getattr(method, "imports", ()))
        if libraries := sorted({name for name in imports if isinstance(name, str)}):
            for _ in range(self.dispatcher.workers.count):
                self.dispatcher.workers.submit(partial(import_libraries, libraries))
        return found

    def plan(self, corpus: Corpus) -> Plan:
        return make_plan(self.grid, corpus, self.survey, self.options.skip_bad_files)

    @cached_property
    def chains(self) -> Chains:
        """Its methods that are not built in have passed the cache's check."""
        if any(method.package for method in self._heavy):  # the check would load them anyway
            self.capacity.warm_up()
        foreign = {m.key: m for m in self.sent.values() if m.package and not is_volatile(m.key)}
        found = dict(self.capacity.run(CacheCheck(self.workspace, m) for m in foreign.values()))
        self.dispatcher.fatal.clear()  # a method that the sample defeats may do well on speech
        editions = {key: found.get(key) or volatile_key() for key in foreign}
        return Chains(
            self.workspace,
            {
                n: m.in_edition(editions[m.key]) if m.key in foreign else m
                for n, m in self.sent.items()
            },
        )

    @property
    def _methods(self) -> list[Any]:
        return [method for choice in self.grid.methods() for method in choice.parts]

    @cached_property
    def _heavy(self) -> tuple[SentMethod, ...]:
        heavy = (self.sent[id(method)] for method in self._methods if hasattr(method, "warm_up"))
        return tuple(dict.fromkeys(heavy))

    @cached_property
    def capacity(self) -> Capacity:
        return Capacity(self.workspace, self.dispatcher, self._heavy, self.options.progress)

    def fit(self, needed: Set[Key]) -> None:
        """Fit the methods that these keys name, and any other of which there is no report."""
        fits = self.chains.fits
        due = {key for key in fits if key in needed or key not in self.reports}
        if due:
            self.capacity.warm_up()
        # An enhancer that learns is fitted before what learns from its output.
        first = {key for each in due for key in fits[each].upstream if key in fits}
        for keys in filter(None, (first, due - first)):
            self.learn(Phase.FIT, [(f, f.training_set) for key, f in fits.items() if key in keys])

    def learn(self, phase: Phase, tasks: Sequence[tuple[Task[tuple[Key, Any]], Key]]) -> None:
        """Run fits or trainings, each given with the key of its training set."""
        for key in {key for _, key in tasks}:
            self.workspace.send(key, Parcel.of(self.chains.training_sets[key]))
        for key, outcome in self.dispatcher.run(phase, [task for task, _ in tasks]):
            (self.dispatcher.fatal if isinstance(outcome, Setback) else self.reports)[key] = outcome

    def compute(
        self, work: Iterable[tuple[Sequence[Playable], Iterable[Step]]], title: str = ""
    ) -> Callable[[Step, Key], Any]:
        """Fit, then take each batch through its steps. Gives a step's value or setback by clip."""
        self.capacity.warm_up()
        self.fit(set())
        tasks = [Compute(self.workspace, (*clips,), (*steps,)) for clips, steps in work]
        found: dict[tuple[Key, Key], Any] = {}
        for more in self.dispatcher.run(Phase.SCORE, tasks, title=title):
            found |= more

        def result(step: Step, clip: Key) -> Any:
            setbacks = self.setbacks(step.depends_on)
            return setbacks[0] if setbacks else found[step.key, clip]

        return result

    def setbacks(self, keys: Set[Key]) -> list[Setback]:
        """Why nothing that depends on these keys can be made, if that is so."""
        fatal = self.dispatcher.fatal
        return sorted((fatal[key] for key in fatal.keys() & keys), key=repr)

    def devices_used(self) -> tuple[str, ...]:
        """If the cache served in place of every network, those that they last ran on."""
        keys = [key_of("devices", method.key) for method in self._heavy]
        known = {key: tuple(self.workspace.fetch(key) or ()) for key in keys}
        used = devices.used(self.workspace.scratch)
        for key in keys:
            if used and used != known[key]:
                self.workspace.keep(key, list(used))
        return used or tuple(sorted(set().union(*known.values())))

    @property
    def notes(self) -> tuple[str, ...]:
        """What fits and trainings had to say."""
        return tuple(sorted({note for report in self.reports.values() for note in report.notes}))

    @property
    def cautions(self) -> tuple[str, ...]:
        name = changed_file(self.workspace.scratch)
        caution = f"{name} changed during this run, so scores may mix old and new: run it again."
        return (caution,) if name else ()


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
    workspace = Workspace(cache, scratch, grid.experiment.sample_rate, grid.experiment.seed)
    classes = {type(m) for c in grid.methods() for part in c.parts for m in walk(part)}
    kernels = cache.entries_folder if _is_writable(cache) else scratch
    environment = _numba_cache(classes, fingerprints, kernels, scratch)
    environment[devices.CHOICE_VARIABLE] = devices.choice()
    supervision = Supervision(scratch, options.timeout, environment)
    if options.scheduler is None:
        hiring = local_workers(options.jobs, supervision)
    else:
        from speakerbench.engine.cluster import cluster_workers

        hiring = cluster_workers(options.scheduler, supervision, classes, fingerprints)
    try:
        sent = send_methods(grid.methods(), workspace, fingerprints)
        watch_files(scratch, fingerprints.identities)
        with hiring as workers, showing_progress(options.progress) as progress:
            dispatcher = Dispatcher(workers, progress)
            yield Session(grid, options, workspace, dispatcher, fingerprints.harness(), sent)
    finally:
        with suppress(OSError):
            write_kept()
            cache.trim()


@contextmanager
def temporary_session(grid: Grid, options: Options) -> Iterator[Session]:
    """For a command that writes no folder."""
    with (
        tempfile.TemporaryDirectory(prefix="speakerbench-") as work,
        open_session(grid, options, Path(work), Fingerprints()) as session,
    ):
        yield session


def _is_writable(cache: Store) -> bool:
    try:
        cache.entries_folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=cache.entries_folder).close()
    except OSError as error:
        print(f"note: the cache in {cache.folder} is only read: {error.strerror}", file=sys.stderr)
        return False
    return True


def _numba_cache(
    classes: set[type], fingerprints: Fingerprints, lasting: Path, scratch: Path
) -> dict[str, str]:
    """numba misses an edit to a kernel in another file, so other code gets another folder."""
    foreign = [cls for cls in classes if not is_built_in(cls)]
    key = key_of(*sorted(map(fingerprints.code, foreign)))
    folders = {
        "NUMBA_CACHE_DIR": str((scratch if is_volatile(key) else lasting) / "numba" / key),
        "SPEAKERBENCH_KERNELS": os.environ.get("NUMBA_CACHE_DIR", ""),
    }
    return folders if foreign else {}
