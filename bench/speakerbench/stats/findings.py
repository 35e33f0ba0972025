"""All that a report shows of a run."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import pandas as pd

from speakerbench.errors import InputError, suggestion
from speakerbench.results.record import RunRecord
from speakerbench.results.run import Run
from speakerbench.stats.cells import measure
from speakerbench.stats.comparisons import COMPARISON_COLUMNS, compare_systems
from speakerbench.stats.effects import EFFECT_COLUMNS, stage_effects
from speakerbench.stats.estimates import Interval, interval
from speakerbench.stats.grid import CellGrid
from speakerbench.stats.groups import groups_table
from speakerbench.stats.identification import count_confusions
from speakerbench.stats.leaderboard import LEADERBOARD_COLUMNS, leaderboard_rows
from speakerbench.stats.metrics import RunMetric, metrics_of
from speakerbench.stats.robustness import ROBUSTNESS_COLUMNS, robustness_rows
from speakerbench.stats.table import ranked_apart, results_table, with_metric_columns


@dataclass(frozen=True, eq=False)
class Analysis:
    """Rates are fractions. `_low` and `_high` bound a 95% interval with speakers as the unit.

    A number that does not apply is NaN, and text is "". Every frame has its columns even when it
    has no rows. Costs are in `run.costs`.
    """

    run: Run = field(repr=False)

    table: pd.DataFrame
    """`results.csv`, as in docs/reference/formats.md: a row for each cell, in order."""

    comparisons: pd.DataFrame
    """`comparisons.csv`, as in docs/reference/formats.md: `system` against `reference`."""

    leaderboard: pd.DataFrame
    """A row for each system in each protocol, best first, pooled over its grid's `pooled`.

    protocol, system, vad, features, classifier, origin
    status, reason, failed_cells
        A `failed` system has a failed cell, whose every trial counts as wrong. One with no scores
        at all, with a cell that is not applicable, or with other conditions (`partial`), has no
        rank and no numbers, and comes last.
    metric, rank (nullable integer), tied
        The ranking metric is the first of `metrics` that the trials allow. In verification, each
        `eer_group` follows the last and counts from 1 again.
        `tied` is true of the leader too.
    accuracy, accuracy_low, accuracy_high
    eer, eer_low, eer_high, eer_rank, eer_tied, score_norm, eer_group
        The mean of the conditions' EERs. Each `eer_group` is ranked apart.
    clean, noisy, noisy_low, noisy_high
        The ranking metric under `clean`, and its mean over the other conditions.
    unmet, met
        Its mean over the noisy conditions that no system saw in training; the kinds that this one
        met, joined by ", ".
    """

    effects: pd.DataFrame
    """A row for each method of each stage that the grid varies, best first within a stage.

    protocol, stage ("vad", "features", "classifier"), method, metric
    mean, mean_low, mean_high
        Over the pooled conditions, and those settings of the other stages that every method ran.
    effect, effect_low, effect_high
        That mean minus the mean of the stage's methods.
    systems
        How many systems are in the mean.
    """

    robustness: pd.DataFrame
    """A row for each ranked system on each SNR curve. There are none for a trial list.

    protocol, system, family, met
    clean_accuracy, accuracy, accuracy_low, accuracy_high
        Under `clean` (NaN if the run has none), and the mean along the curve.
    half_snr, half_snr_is ("at", "below", "above", "")
        The SNR in dB at which half the clean accuracy is lost, by linear interpolation. It is
        "below" the lowest SNR tested if that never happens, and "above" the highest if it already
        has. Without a clean accuracy, or with a failed cell on the curve, it is NaN and "".
    """

    groups: pd.DataFrame
    """`groups.csv`, as in docs/reference/groups.md. It has no rows without `--by`."""

    grids: dict[str, CellGrid] = field(repr=False)

    @property
    def record(self) -> RunRecord:
        return self.run.record

    @property
    def metrics(self) -> dict[str, RunMetric]:
        """Those that the experiment names, and then accuracy and the EER."""
        return metrics_of(self.record.metrics)

    def metric(self, protocol: str) -> str:
        """What the protocol is ranked by."""
        return self.grid(protocol).metric

    def confusions(
        self, protocol: str, system: str, conditions: Iterable[str] | None = None, most: int = 20
    ) -> pd.DataFrame:
        """Who is taken for whom, commonest first, over the system's `ok` cells unless told which.

        The columns are speaker, taken_for, count, and share (of that speaker's probes). It reads
        the cells' scores. There are no rows for a trial list.
        """
        grid = self.grid(protocol)
        if conditions is None:
            conditions = [label for name, label in grid.measured if name == system]
        scores = (self.run.scores(grid.scored_cell(system, label)) for label in conditions)
        rows = count_confusions(self.run.trials[protocol], scores)[:most]
        return pd.DataFrame(rows, columns=["speaker", "taken_for", "count", "share"])

    def mean(
        self, protocol: str, cells: Iterable[tuple[str, str]], metric: str | None = None
    ) -> Interval:
        """The mean of some cells, each given as (system, condition): `value`, `low`, `high`."""
        return interval(self.grid(protocol).mean(cells, metric))

    def grid(self, protocol: str) -> CellGrid:
        if protocol not in self.grids:
            raise InputError(
                f"There is no protocol '{protocol}'. {suggestion(protocol, self.grids)}"
            )
        return self.grids[protocol]


def analyse(run: Run) -> Analysis:
    """Compute every metric from the scores, holding one cell's at a time."""
    measured = measure(run)
    grids = {p.label: CellGrid.of(run, p.label, measured) for p in run.record.protocols}
    comparisons, leaderboard, effects, robustness = [], [], [], []
    placings = {}
    for label, grid in grids.items():
        tests, placings[label] = compare_systems(grid, run.record.baseline)
        comparisons += tests
        leaderboard += leaderboard_rows(grid, placings[label])
        effects += stage_effects(grid)
        robustness += robustness_rows(grid)
    metrics = metrics_of(run.record.metrics)
    columns = with_metric_columns(LEADERBOARD_COLUMNS, metrics, "rank", "tied")
    ranks = dict.fromkeys(["rank", *(f"{name}_rank" for name in ranked_apart(metrics))], "Int64")
    return Analysis(
        run=run,
        table=results_table(run.record, grids, placings),
        comparisons=pd.DataFrame(comparisons, columns=COMPARISON_COLUMNS),
        leaderboard=pd.DataFrame(leaderboard, columns=columns).astype(ranks),
        effects=pd.DataFrame(effects, columns=EFFECT_COLUMNS),
        robustness=pd.DataFrame(robustness, columns=ROBUSTNESS_COLUMNS),
        groups=groups_table(run, grids),
        grids=grids,
    )
