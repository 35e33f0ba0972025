"""A system that enters a suite, and its run on each task: from plugins, or from outside."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from speakerbench.commands.board.experiments import SuiteExperiments
from speakerbench.commands.board.exporting import default_export
from speakerbench.commands.board.folder import SUITE_FILE
from speakerbench.commands.board.freezing import frozen_suite, same_suite
from speakerbench.commands.board.suite import Suite
from speakerbench.commands.export.record import read_export
from speakerbench.commands.run import benchmark
from speakerbench.commands.score.scoring import score_submission
from speakerbench.commands.score.submission import Submission
from speakerbench.engine.session import Options
from speakerbench.errors import InputError, some_of
from speakerbench.experiment import STAGE_KEYS, Spec
from speakerbench.io.tables import read_lines
from speakerbench.protocol.grid import resolve_grid
from speakerbench.registry.plugins import Registry
from speakerbench.results.folder import read_run
from speakerbench.results.json_files import read_json
from speakerbench.results.record import ScoreNorm
from speakerbench.results.run import Run
from speakerbench.stats.entries import FrozenSuite

_ONE_SYSTEM = "An entry is one system. Give each method one value, and submit each system alone."


@dataclass(frozen=True)
class Evaluated:
    suite: FrozenSuite
    runs: dict[str, Run]
    """By task."""
    training_data: tuple[str, ...] = ()
    """What the system's own methods say that they learnt from."""
    declares_all: bool = False
    """Every method that the entrant named says that."""


@dataclass(frozen=True)
class Entrant:
    """The fields are named after the flags of `speakerbench submit`."""

    stages: Mapping[str, Spec] = field(default_factory=dict)
    tasks: tuple[str, ...] = ()
    corpora: Mapping[str, str] = field(default_factory=dict)
    embeddings: Sequence[str] = ()
    scores: Sequence[str] = ()
    """Each is FILE, or TASK=FILE for one task alone, as `embeddings` are."""
    export: Path | None = None
    failed: Path | None = None
    llr: bool = False
    norm: ScoreNorm = "none"
    met: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.embeddings and self.scores:
            raise InputError("An entry is one system. Give --embeddings or --scores, not both.")
        if self.source != "plugins":
            if idle := sorted(self.stages.keys() - {"classifier"}):
                raise InputError(
                    f"--{idle[0]} works on audio, so it cannot follow --{self.source}."
                )
        elif not self.stages:
            raise InputError(
                "Name the system: give --features, --classifier, --vad or --enhancer. For one that "
                "ran elsewhere, give its --embeddings or --scores of the suite's export."
            )
        elif self.export or self.failed or self.llr or self.met or self.norm != "none":
            raise InputError(
                "--export, --failed, --llr, --met and --norm describe --embeddings or --scores."
            )

    @property
    def source(self) -> Literal["plugins", "embeddings", "scores"]:
        return "embeddings" if self.embeddings else "scores" if self.scores else "plugins"

    def evaluate(
        self, suite: Suite, registry: Registry, options: Options, known: FrozenSuite | None
    ) -> Evaluated:
        """Each run's folder is under `options.out`. `known` has the fingerprints to be met."""
        assert options.out
        way = self._on_audio if self.source == "plugins" else self._on_export
        return way(suite, registry, options, known, options.out)

    def _on_audio(
        self,
        suite: Suite,
        registry: Registry,
        options: Options,
        known: FrozenSuite | None,
        out: Path,
    ) -> Evaluated:
        experiments = SuiteExperiments(suite, registry, self.corpora)
        keys = {
            key: self.stages[stage] for stage, key in STAGE_KEYS.items() if stage in self.stages
        }
        tasks = suite.tasks_named(self.tasks)
        grids = {task.name: resolve_grid(experiments.of(task, keys), registry) for task in tasks}
        if any(len(grid.systems) > 1 for grid in grids.values()):
            raise InputError(_ONE_SYSTEM)
        frozen, runs = frozen_suite(experiments, tasks, options, known), {}
        for name in _announced(list(grids), options):
            runs[name] = read_run(benchmark(grids[name], replace(options, out=out / name)).folder)
        chosen = grids[tasks[0].name].systems[0].stages.items()
        methods = [
            method for stage, own in chosen if stage in self.stages for method in own.methods
        ]
        learnt = [str(getattr(method, "training_data", "")) for method in methods]
        return Evaluated(frozen, runs, tuple(filter(None, learnt)), all(learnt))

    def _on_export(
        self,
        suite: Suite,
        registry: Registry,
        options: Options,
        known: FrozenSuite | None,
        out: Path,
    ) -> Evaluated:
        export = self.export or default_export(suite)
        if not (export / SUITE_FILE).exists():
            raise InputError(
                f"{export} holds no export of {suite.name}. Make one with `speakerbench export "
                f"{suite.spelling}`, or name it with --export."
            )
        frozen = read_json(export / SUITE_FILE, FrozenSuite)
        if frozen.name != suite.name or not same_suite(frozen, known or frozen):
            raise InputError(f"{export} has other audio than {suite.name} froze. Export it again.")
        names, runs = [task.name for task in suite.tasks_named(self.tasks)], {}
        failed = self._failed_by_task(export, names, out)
        for name in _announced(names, options):
            files = {str(self.source): _files_for(name, suite, self.embeddings or self.scores)}
            submission = Submission(
                export / name,
                scores=files if self.scores else {},
                embeddings=files if self.embeddings else {},
                classifiers=list(self.stages.values()),
                failed=failed.get(name),
                llr=self.llr,
                norm=self.norm,
                met=self.met,
                seed=suite.seed,
                metrics=[task.metric for task in suite.tasks_named((name,))],
            )
            runs[name] = read_run(score_submission(submission, registry, out / name).folder)
            if len(runs[name].record.systems) > 1:
                raise InputError(_ONE_SYSTEM)
        return Evaluated(known or frozen, runs)

    def _failed_by_task(self, export: Path, names: Sequence[str], out: Path) -> dict[str, Path]:
        """One list serves the suite, and each task takes its own ids from it."""
        if not self.failed:
            return {}
        listed, used, files = {name for _, name in read_lines(self.failed)}, set[str](), {}
        for name in names:
            (key,) = read_export(export / name).keys
            if own := listed.intersection([*key.models.tolist(), *key.probes.ravel().tolist()]):
                files[name], used = out / f"{name}.failed", used | own
                files[name].write_text("\n".join(sorted(own)))
        if unused := sorted(listed - used):
            raise InputError(f"{self.failed} names what is no probe or model: {some_of(unused)}")
        return files


def _announced(names: Sequence[str], options: Options) -> Iterator[str]:
    for number, name in enumerate(names, 1):
        if options.progress:
            print(f"Task {number} of {len(names)}: {name}", file=sys.stderr)
        yield name


def task_and_file(text: str, suite: Suite) -> tuple[str, Path]:
    """Of FILE or TASK=FILE. Any other name before `=` is the system's, as `score` takes it."""
    name, equals, file = text.partition("=")
    name, file = (name, file) if equals and not Path(text).exists() else ("", text)
    return name * any(name == task.name for task in suite.tasks), Path(file).expanduser()


def _files_for(task: str, suite: Suite, given: Sequence[str]) -> list[Path]:
    named = (task_and_file(text, suite) for text in given)
    if not (files := [file for name, file in named if name in ("", task)]):
        raise InputError(f"No file is given for {task}. Add {task}=FILE, or choose with --task.")
    return files
