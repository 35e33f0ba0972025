"""The benchmark from Python."""

import atexit
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from speakerbench.experiment import load_experiment
from speakerbench.methods.registry import Registry
from speakerbench.planning.grid import resolve_grid
from speakerbench.results.folder import read_run
from speakerbench.results.run import Run
from speakerbench.running.benchmark import benchmark
from speakerbench.running.session import Options

if TYPE_CHECKING:
    import pandas as pd

    from speakerbench.analysis import Analysis


@dataclass(frozen=True, eq=False)
class Results:
    """A finished run."""

    folder: Path
    table: "pd.DataFrame" = field(repr=False)
    """One row a cell, as in `results.csv`."""
    comparisons: "pd.DataFrame" = field(repr=False)
    """The paired tests, as in `comparisons.csv`."""

    @cached_property
    def run(self) -> Run:
        """The record, the trials and every score."""
        return read_run(self.folder)

    def __repr__(self) -> str:
        from speakerbench.reporting.terminal import ranking_text

        return ranking_text(self._analysis)

    def _repr_html_(self) -> str:
        from speakerbench.reporting.notebook import notebook_html

        return notebook_html(self._analysis)

    @cached_property
    def _analysis(self) -> "Analysis":
        from speakerbench.analysis import analyse

        return analyse(self.run)


def run(
    experiment: str | PathLike[str] | Mapping[str, Any] | None = None,
    *,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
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
    grid = resolve_grid(load_experiment(source, keys), Registry.load(files))
    folder = Path(tempfile.mkdtemp(prefix="speakerbench-") if out is None else out).absolute()
    options = Options(
        folder, overwrite, jobs, cache if isinstance(cache, bool) else Path(cache), files, timeout,
        scheduler, skip_bad_files, progress,
    )  # fmt: skip
    try:
        analysis = benchmark(grid, options).analysis
    except BaseException:
        if out is None:
            shutil.rmtree(folder, ignore_errors=True)
        raise
    if out is None:
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Results(folder, analysis.table, analysis.comparisons)
