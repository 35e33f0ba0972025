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
    """A finished run, as `run`, `score` and `load_results` return it. It prints as its ranking.

    Its methods take a system by its name, or by enough of its methods to tell it apart, such as
    `"mfcc / gmm"`. They take a condition or a protocol by its label.
    """

    folder: Path
    """The run's folder, which holds `report.html`."""
    _analysis: Analysis

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row for each cell, as in `results.csv`."""
        return traceable_table(self._analysis)

    @property
    def comparisons(self) -> pd.DataFrame:
        """The paired tests, as in `comparisons.csv`."""
        return self._analysis.comparisons

    @property
    def leaderboard(self) -> pd.DataFrame:
        """One row for each system and protocol, best first."""
        return self._analysis.leaderboard

    @property
    def run(self) -> Run:
        """The stored run, with its `record`, its `trials` by protocol, and `scores(cell)`."""
        return self._analysis.run

    def paired_test(
        self, first: pd.DataFrame, second: pd.DataFrame, metric: str | None = None
    ) -> Difference:
        """Test whether the mean of some cells differs from the mean of others.

        Args:
            first: Rows selected from the `table` of this run or another.
            second: The rows to compare them with, also from the `table` of one run.
            metric: By default, the one that ranks.

        Returns:
            First minus second as `value`, its 95% interval as `low` and `high`, and an uncorrected
            `p_value`.

        Raises:
            InputError: The two runs differ in their trials, audio or noise.
        """
        return paired_test(self._analysis, first, second, metric)

    def by(self, *columns: str, utterances: str | PathLike[str] | None = None) -> pd.DataFrame:
        """Break the results down by group, and test the gap between groups.

        Args:
            *columns: Attributes that the run stored, `"duration"` or `"duration(2, 4)"`. By
                default, those that the run was given as `by`.
            utterances: A table to read the columns from. The run's folder stays as it is.

        Returns:
            The rows of `groups.csv`.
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
        """List the trials with their scores.

        Args:
            system: Only this system. By default, all.
            condition: Only this condition. By default, all.
            protocol: Only this protocol. By default, all.

        Returns:
            One row for each trial of each cell, with its ids, speakers and stored attributes. A
            failed trial's score is minus infinity.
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
        """List a system's worst trials, or the speakers who cause its errors.

        Args:
            system: By default, the leader.
            condition: Only this condition. By default, all.
            protocol: Chooses one, in a run that has several.
            by: "trial" lists trials. "speaker" gives each speaker's share of the errors.
            most: How many trials to list for each kind of `error`.

        Returns:
            One row for each trial, the widest `margin` first, or one row for each speaker.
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
        """Compare two systems by a paired test.

        Args:
            a: A system of this run.
            b: The system to compare it with.
            other: The run that holds `b`, if not this one. It must have the same trials, audio and
                noise.
            metric: By default, the one that ranks.
            protocol: Only this protocol.

        Returns:
            One row for all conditions together, and one for each. `difference` is `a` minus `b`,
            and `verdict` is about `a`.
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
        """Estimate how many speakers `versus` would need to find a true difference.

        Args:
            a: A system of this run.
            b: The system to compare it with.
            difference: The true difference in the metric. 0.02 is two percentage points.
            other: The run that holds `b`, if not this one.
            power: The wanted probability of finding the difference.
            metric: By default, the one that ranks.
            condition: By default, the test is over all conditions.
            protocol: Chooses one, in a run that has several.

        Returns:
            The number of speakers, if they are like this run's and have as many trials each.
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
        """Make a table for a paper. A warning is given if it does not fit an 80 mm column.

        Args:
            rows: The systems, or a mapping from each to the name to print. By default, all, best
                first.
            columns: Metrics; conditions, for the ranking metric under each; or `min_dcf_0.01`,
                `min_dcf_0.05`, `min_cllr` and `cllr`. A mapping also gives the names to print. By
                default, the run's metrics, with minDCF for a trial list.
            decimals: One number, or a mapping by column. By default 1 for a percentage, 2 for a
                percentage on a trial list, and 3 for a cost.
            intervals: Whether the columns show their 95% intervals. By default only the ranking
                metric does.
            protocol: Chooses one, in a run that has several.

        Returns:
            The LaTeX source of a booktabs `tabular`.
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
    """Return the run that is stored in `folder`. Its metrics are computed from its scores."""
    found = Path(folder).expanduser()
    return Results(found.absolute(), analyse(read_run(found)))
