"""The benchmark from Python."""

import atexit
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from speakerbench.commands.run import benchmark
from speakerbench.contracts.devices import choosing
from speakerbench.engine.session import Options
from speakerbench.experiment import load_experiment
from speakerbench.protocol.grid import resolve_grid
from speakerbench.registry.plugins import Registry
from speakerbench.report.notebook import notebook_html
from speakerbench.report.terminal import ranking_text
from speakerbench.results.folder import read_run
from speakerbench.results.run import Run
from speakerbench.stats import Analysis, analyse
from speakerbench.stats.estimates import Difference
from speakerbench.stats.selection import paired_test, traceable_table


@dataclass(frozen=True, eq=False)
class Results:
    """A finished run."""

    folder: Path
    _analysis: Analysis

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row a cell, as in `results.csv`."""
        return traceable_table(self._analysis)

    @property
    def comparisons(self) -> pd.DataFrame:
        """The paired tests, as in `comparisons.csv`."""
        return self._analysis.comparisons

    @property
    def leaderboard(self) -> pd.DataFrame:
        """One row a system and protocol, best first."""
        return self._analysis.leaderboard

    @property
    def run(self) -> Run:
        """The record, the trials and every score."""
        return self._analysis.run

    def paired_test(
        self, first: pd.DataFrame, second: pd.DataFrame, metric: str | None = None
    ) -> Difference:
        """Test the mean of the rows `first` against that of the rows `second`.

        Each is selected from the `table` of one run, this one or another. Two runs must have the
        same trials, audio and noise, or `InputError` says how they differ. `metric` is by default
        the one that ranks. Returns first minus second: `value`, `low`, `high` and an uncorrected
        `p_value`.
        """
        return paired_test(self._analysis, first, second, metric)

    def __repr__(self) -> str:
        return ranking_text(self._analysis)

    def _repr_html_(self) -> str:
        return notebook_html(self._analysis)


def load_results(folder: str | PathLike[str]) -> Results:
    """Open a run's folder, and compute its metrics from its scores."""
    found = Path(folder).expanduser()
    return Results(found.absolute(), analyse(read_run(found)))


def run(
    experiment: str | PathLike[str] | Mapping[str, Any] | None = None,
    *,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    device: str | None = None,
    cache: str | PathLike[str] | bool = True,
    plugins: Iterable[str | PathLike[str]] = (),
    timeout: float | None = None,
    scheduler: Any = None,
    skip_bad_files: bool = False,
    progress: bool = True,
    **keys: Any,
) -> Results:
    """Score an experiment: a file, a study's name, or a mapping of its keys.

    `keys` are those of an experiment file, and override it. A method is a spec, an object or a
    class, and a tuple of those is a chain. The other arguments are the flags of `speakerbench run`;
    `scheduler` may also be a Dask client. Without `out`, the folder is removed when Python ends.

    Raises `InputError` for bad input. A plugin that fails raises nothing: see `table.status`.
    """
    if isinstance(experiment, Mapping):
        source, keys = None, {**experiment, **keys}
    else:
        source = None if experiment is None else Path(experiment)
    files = tuple(map(Path, [plugins] if isinstance(plugins, str | PathLike) else plugins))
    with choosing(device):
        grid = resolve_grid(load_experiment(source, keys), Registry.load(files))
    folder = Path(tempfile.mkdtemp(prefix="speakerbench-") if out is None else out)
    folder = folder.expanduser().absolute()
    store = Path(cache).expanduser() if isinstance(cache, str | PathLike) else bool(cache)
    options = Options(
        folder, overwrite, jobs, store, files, timeout,
        scheduler, skip_bad_files, progress,
    )  # fmt: skip
    try:
        with choosing(device):
            analysis = benchmark(grid, options).analysis
    except BaseException:
        if out is None:
            shutil.rmtree(folder, ignore_errors=True)
        raise
    if out is None:
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Results(folder, replace(analysis, run=read_run(folder)))
