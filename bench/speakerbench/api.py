"""The benchmark from Python."""

import atexit
import shutil
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from speakerbench.commands.attributes import with_groups
from speakerbench.commands.run import benchmark
from speakerbench.contracts.devices import choosing
from speakerbench.engine.session import Options
from speakerbench.errors import InputError
from speakerbench.experiment import load_experiment
from speakerbench.protocol.grid import resolve_grid
from speakerbench.registry.plugins import Registry
from speakerbench.report.choosing import Names, printed_names, systems_named, view_named
from speakerbench.report.content.paper import paper_table
from speakerbench.report.latex import latex_table
from speakerbench.report.notebook import notebook_html
from speakerbench.report.terminal import ranking_text
from speakerbench.results.folder import read_run
from speakerbench.results.run import Run
from speakerbench.stats import POOLED, Analysis, analyse
from speakerbench.stats.estimates import Difference
from speakerbench.stats.groups import groups_table
from speakerbench.stats.naming import cells_named, grid_named, own_cells
from speakerbench.stats.planning import POWER
from speakerbench.stats.selection import paired_test, traceable_table
from speakerbench.stats.trial_tables import errors_by_speaker, scores_table, worst_trials
from speakerbench.stats.versus import matches, versus_table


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

    def by(self, *columns: str, utterances: str | PathLike[str] | None = None) -> pd.DataFrame:
        """Each metric for each group, and the test of the gap between groups, as in `groups.csv`.

        `columns` are attributes that the run stored, `"duration"` or `"duration(2, 4)"`: by default
        those that it was given. With `utterances`, they are columns of that table, and the run's
        folder stays as it is.
        """
        run, by = self.run, [*columns]
        if utterances is not None:
            run, by = with_groups(run, by, Path(utterances).expanduser()), []
        elif not (by or any(trials.by for trials in run.trials.values())):
            raise InputError('This run was given no `by`. Name a grouping, as in by("duration").')
        return groups_table(run, self._analysis.grids, by or None)

    def scores(
        self, system: str | None = None, condition: str | None = None, protocol: str | None = None
    ) -> pd.DataFrame:
        """One row for each trial of each cell, with its ids, speakers and stored attributes.

        `system`, `condition` and `protocol` choose among the cells. A failed trial has minus
        infinity.
        """
        return scores_table(self.run, cells_named(self._analysis, protocol, system, condition))

    def errors(
        self,
        system: str | None = None,
        condition: str | None = None,
        protocol: str | None = None,
        *,
        by: Literal["trial", "speaker"] = "trial",
        most: int = 20,
    ) -> pd.DataFrame:
        """A system's worst trials or, with `by="speaker"`, each speaker's share of its errors.

        The system is by default the leader, under all its conditions. There are up to `most`
        trials for each kind of `error`, the widest `margin` first.
        """
        cells = own_cells(self._analysis, protocol, system, condition)
        if by not in ("trial", "speaker"):
            raise InputError(f"by is {by!r}: give 'trial' or 'speaker'. For groups, see `by()`.")
        if by == "speaker":
            return errors_by_speaker(self.run, cells)
        return worst_trials(self.run, cells, most).reset_index(drop=True)

    def versus(
        self,
        a: str,
        b: str,
        other: "Results | None" = None,
        *,
        metric: str | None = None,
        protocol: str | None = None,
    ) -> pd.DataFrame:
        """Paired tests of system `a` against `b`: over all conditions, and then under each.

        `b` is of the run `other`, if that is given, which must have the same trials, audio and
        noise. `metric` is by default the one that ranks. Each `difference` is `a` minus `b`, and
        each `verdict` is on `a`.
        """
        second = (other or self)._analysis
        return versus_table(matches(self._analysis, a, second, b, protocol, metric))

    def speakers_needed(
        self,
        a: str,
        b: str,
        difference: float = 0.02,
        *,
        other: "Results | None" = None,
        power: float = POWER,
        metric: str | None = None,
        condition: str | None = None,
        protocol: str | None = None,
    ) -> int:
        """How many speakers `versus` would need to find a true `difference` between two systems.

        They are speakers like this run's, with as many trials each. `power` is the chance of
        finding it, under `condition` or else over all conditions. The rest is as in `versus`.
        """
        label = grid_named(self._analysis, protocol).protocol
        (match,) = matches(self._analysis, a, (other or self)._analysis, b, label, metric)
        return match.speakers_needed(difference, power, condition or POOLED)

    def latex(
        self,
        rows: Names | None = None,
        columns: Names | None = None,
        decimals: int | Mapping[str, int] | None = None,
        *,
        intervals: bool | None = None,
        protocol: str | None = None,
    ) -> str:
        """Return a booktabs table for a paper. It fits an 80 mm column, or warns that it does not.

        `rows` are systems, by default all, best first. `columns` are metrics or conditions, by
        default the run's metrics. Each may be a mapping to the names to print. `decimals` is one
        number, or one by column. By default only the ranking metric has its interval.
        """
        view = view_named(self._analysis, protocol)
        headings = None if columns is None else printed_names(columns)
        systems = systems_named(view, rows, None)
        table = latex_table(paper_table(view, systems, headings, decimals, intervals))
        if table.too_wide:
            warnings.warn(f"This table does not fit 80 mm. {table.too_wide}", stacklevel=2)
        return table.source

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
    store = Path(cache).expanduser() if isinstance(cache, str | PathLike) else bool(cache)
    with _run_folder(out) as folder, choosing(device):
        options = Options(
            folder, overwrite, jobs, store, files, timeout,
            scheduler, skip_bad_files, progress,
        )  # fmt: skip
        analysis = benchmark(grid, options).analysis
    return Results(folder, replace(analysis, run=read_run(folder)))


def score(
    trials: Any,
    *,
    embeddings: Any = None,
    scores: Any = None,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    **flags: Any,
) -> Results:
    """Make a run of other toolkits' embeddings or scores. No audio is needed.

    `trials` is a trial list, an export's folder, or a DataFrame of `enrol`, `test` and `label`.
    `embeddings` and `scores` map each system's name to a path, or to the data. Embeddings may be
    `(ids, matrix)`, a mapping from id to vector, or a DataFrame indexed by id. Scores may be a
    DataFrame of `enrol`, `test` and `score`, or an array in the order of the trials.

    `flags` are the others of `speakerbench score`: `classifiers`, `metrics`, `by`, `utterances`,
    `dev_trials`, `enrolment` and so on. A table may be a DataFrame. Without `out`, the folder is
    removed when Python ends.

    Raises `InputError` for bad input. A back end that fails raises nothing: see `table.status`.
    """
    from speakerbench.commands.score.in_memory import submission_of
    from speakerbench.commands.score.scoring import score_submission

    with tempfile.TemporaryDirectory() as scratch, _run_folder(out) as folder:
        submission = submission_of(trials, embeddings, scores, flags, Path(scratch))
        registry = Registry.load(submission.plugins)
        return Results(folder, score_submission(submission, registry, folder, overwrite).analysis)


@contextmanager
def _run_folder(out: str | PathLike[str] | None) -> Iterator[Path]:
    if out is not None:
        yield Path(out).expanduser().absolute()
        return
    folder = Path(tempfile.mkdtemp(prefix="speakerbench-")).absolute()
    try:
        yield folder
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
