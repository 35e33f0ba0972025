"""A finished run, and what can be asked of it."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Literal

import pandas as pd

from speakerbench.commands.attributes import with_groups
from speakerbench.errors import InputError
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
from speakerbench.stats.versus import system_pairs, versus_table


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
            ungrouped = {label: replace(trials, by=()) for label, trials in run.trials.items()}
            run = with_groups(replace(run, trials=ungrouped), by, Path(utterances).expanduser())
            by = []  # as the table spells them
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
        return versus_table(system_pairs(self._analysis, a, second, b, protocol, metric))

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
        (pair,) = system_pairs(self._analysis, a, (other or self)._analysis, b, label, metric)
        return pair.speakers_needed(difference, power, condition or POOLED)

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
