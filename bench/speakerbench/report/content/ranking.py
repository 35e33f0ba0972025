"""A system's figures over all conditions, as both the leaderboard and a paper's table give them."""

import math
from statistics import fmean

import pandas as pd

from speakerbench.report.content.det import USUAL_PRIOR
from speakerbench.report.content.view import ProtocolView, Row
from speakerbench.report.tables import Header, TableEntry
from speakerbench.report.wording import counted
from speakerbench.stats.metrics import GROUPS, INDEPENDENT, RunMetric

MIN_DCF = f"min_dcf_{USUAL_PRIOR}"
COST_HEADERS = {
    "min_dcf_0.01": Header("minDCF 0.01", True),
    "min_dcf_0.05": Header("minDCF 0.05", True),
    "min_cllr": Header("minCllr", True),
    "cllr": Header("Cllr", True),
}


def measured_metrics(view: ProtocolView) -> list[RunMetric]:
    """Those in which some ranked system has a figure, the ranking metric first."""
    metrics = {view.metric.name: view.metric} | view.analysis.metrics
    return [m for name, m in metrics.items() if any(pd.notna(row[name]) for row in view.ranked)]


def metric_entry(
    view: ProtocolView, metric: RunMetric, row: Row, decimals: int | None = None
) -> TableEntry:
    """The best of the metric's first ranking is bold."""
    rank = row["rank" if metric == view.metric else f"{metric.name}_rank"]
    strong = bool(pd.notna(rank) and rank == 1)
    if strong:
        measured = (each for each in view.ranked if not math.isnan(each[metric.name]))
        first = min((metric.group(each["score_norm"]) for each in measured), key=GROUPS.index)
        strong = metric.group(row["score_norm"]) == first
    return view.entry(row, metric, strong, decimals)


def lacks_min_dcf(view: ProtocolView) -> bool:
    """Whether it is a trial list, whose tables give minDCF, and none of its metrics is that."""
    formulas = {metric.formula for metric in view.analysis.metrics.values()}
    return view.is_trial_list and "min_dcf" not in formulas


def pooled_column(view: ProtocolView, row: Row, column: str) -> float:
    """A ranked system's mean of a column that has no interval. A failed cell leaves it unknown."""
    if pd.isna(row["rank"]):
        return math.nan
    return fmean(view.cells[row["system"], label][column] for label in view.pooled)


def reservations(row: Row) -> list[str]:
    """What must go wherever a system's figures do."""
    remarks = []
    if row["failed_cells"]:
        remarks.append(counted(row["failed_cells"], "failed cell"))
    if row["status"] == "not_applicable":
        remarks.append("not applicable")
    if row["status"] == "partial":
        remarks.append("not ranked: run under other conditions")
    if row["eer_group"] not in ("", INDEPENDENT):
        remarks.append(f"EER: {row['eer_group']}")
    if row["met"]:
        remarks.append(f"seen in training: {row['met']}")
    return remarks
