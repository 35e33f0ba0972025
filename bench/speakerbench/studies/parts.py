"""Runs each of a study's experiments on each of its corpora."""

import json
import sys
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

import pandas as pd

from speakerbench.commands.report import report_in_place
from speakerbench.commands.run import benchmark
from speakerbench.commands.run_record import resolved_keys
from speakerbench.engine.session import Options
from speakerbench.errors import InputError
from speakerbench.experiment import load_experiment
from speakerbench.protocol.grid import Grid, resolve_grid
from speakerbench.registry.plugins import Registry
from speakerbench.report.content.view import ProtocolView
from speakerbench.results.folder import read_run
from speakerbench.stats import Analysis, analyse
from speakerbench.studies.declaration import CorpusSource, Selection, Study, sources_for

RECORDED_NOISE_DB = 10


@dataclass(frozen=True)
class StudyRequest:
    """What the user changes of the studies, and how they are carried out."""

    runs: Path = Path("runs/studies")
    datasets: tuple[str, ...] = ()
    noise: str | None = None
    protocol: dict[str, object] | None = None
    from_runs: bool = False
    options: Options = field(default_factory=Options)


@dataclass(frozen=True)
class PlannedRun:
    """One experiment on one corpus."""

    experiment: str
    source: CorpusSource
    grid: Grid
    run_folder: Path
    place: Path
    """Within the study's folder. The first part has the folder itself."""


@dataclass(frozen=True)
class StudyRun(PlannedRun):
    """A part of a study: one experiment on one corpus, with its results."""

    analysis: Analysis

    @cached_property
    def view(self) -> ProtocolView:
        """Of the first protocol."""
        return ProtocolView(self.analysis, self.analysis.record.protocols[0])

    def cells(self, *selections: Selection) -> pd.DataFrame:
        """The rows of the results that fit every selection, and can make sense."""
        table = self.analysis.table
        table = table[table["status"] != "not_applicable"]
        for column, pattern in (item for selection in selections for item in selection.items()):
            fitting = [value for value in set(table[column]) if fnmatchcase(value, pattern)]
            table = table[table[column].isin(fitting)]
        return table


def pairs(cells: pd.DataFrame) -> list[tuple[str, str]]:
    return list(zip(cells["system"], cells["condition"], strict=True))


def plan_parts(study: Study, request: StudyRequest, registry: Registry) -> list[PlannedRun]:
    """Finds every fault that can be found before any work."""
    planned = []
    for position, source in enumerate(sources_for(study, list(request.datasets))):
        for name in study.experiments:
            keys: dict[str, object] = {"dataset": source.dataset, "protocol": request.protocol}
            if study.recorded_noise and request.noise:
                folder = json.dumps(request.noise, ensure_ascii=False)
                recorded = f"noise({folder},snr={RECORDED_NOISE_DB})"
                keys["conditions"] = [*load_experiment(name).conditions, recorded]
            grid = resolve_grid(load_experiment(name, keys), registry)
            place = Path(
                source.key if position else "", "" if name == study.experiments[0] else name
            )
            planned.append(PlannedRun(name, source, grid, request.runs / name / source.key, place))
    return planned


def carry_out(planned: PlannedRun, request: StudyRequest) -> StudyRun:
    folder = planned.run_folder
    if not request.from_runs:
        if request.options.progress:
            print(f"{planned.experiment} on {planned.grid.dataset.label}", file=sys.stderr)
        benchmark(planned.grid, replace(request.options, out=folder), replace_run=True)
    run = read_run(folder)
    wanted = resolved_keys(planned.grid)
    if differing := [key for key in wanted if wanted[key] != run.record.experiment.get(key)]:
        raise InputError(
            f"{folder} holds a run that differs in {', '.join(differing)}: drop --from-runs"
        )
    overwrite = request.options.overwrite
    analysis = report_in_place(folder, "", overwrite) if request.from_runs else analyse(run)
    return StudyRun(**vars(planned), analysis=analysis)


def parts_of(parts: list[StudyRun], experiment: str) -> list[StudyRun]:
    """One for each corpus. No name means the study's first experiment."""
    return [part for part in parts if part.experiment == (experiment or parts[0].experiment)]
