"""The ranking, and each system against the baseline."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import pandas as pd

from speakerbench.report.content.answer import RANKED_APART
from speakerbench.report.content.det import USUAL_PRIOR
from speakerbench.report.content.paper import paper_table
from speakerbench.report.content.ranking import (
    COST_HEADERS,
    MIN_DCF,
    lacks_min_dcf,
    metric_entry,
    pooled_column,
    reservations,
)
from speakerbench.report.content.view import MOST_ROWS, ProtocolView, Row, metric_header
from speakerbench.report.document import Block, Either, Listing, Paragraph
from speakerbench.report.tables import Header, ReportTable, TableEntry
from speakerbench.report.wording import (
    BLANK,
    decimals_of,
    difference_entry,
    listed,
    number_entry,
    p_entry,
)
from speakerbench.results.record import STAGES
from speakerbench.results.system_names import system_name
from speakerbench.stats import POOLED
from speakerbench.stats.grid import CLEAN
from speakerbench.stats.metrics import ACCURACY, INDEPENDENT, RunMetric

_Field = tuple[Header, Callable[[Row], TableEntry]]


def leaderboard(view: ProtocolView) -> list[Block]:
    if not view.ranked:
        return []
    page = Listing(
        ranking_table(view, view.board, with_cost=True, with_parts=True),
        caption=f"{ranking_caption(view)} Select a heading to sort.",
        style="leaderboard",
    )
    table = ranking_table(view, view.board[:MOST_ROWS], with_cost=False)
    paper = paper_table(view, {row["system"]: "" for row in view.board[:MOST_ROWS]})
    short = Listing(table, view.file_name("leaderboard"), ranking_caption(view), paper=paper)
    return [Either([page], [short, *rest_are_in("tables/leaderboard.csv", len(view.board))])]


def ranking_caption(view: ProtocolView) -> str:
    intervals = ", with 95% intervals" * view.knows_speakers
    caption = f"Ranked by {view.metric.title} {view.scope}{intervals}. The best is bold."
    if lacks_min_dcf(view):
        caption += f" minDCF is at a target prior of {USUAL_PRIOR}."
    if left_out := [one.label for one in view.conditions if one.label not in view.pooled]:
        caption += (
            f" Not in the mean, for want of the ranked systems' results: {listed(left_out, 6)}."
        )
    if any(row["eer_group"] != INDEPENDENT for row in view.ranked):
        caption += f" {RANKED_APART}"
    return caption


def baseline_tests(view: ProtocolView) -> dict[str, Row]:
    """Each system's test against its baseline, over the pooled conditions."""
    frame = view.analysis.comparisons
    wanted = (frame["against"] == "baseline") & (frame["condition"] == POOLED)
    rows = view.rows(frame[wanted & (frame["metric"] == view.metric.name)])
    return {row["system"]: row for row in rows}


def paired_test_columns(view: ProtocolView) -> list[Header]:
    difference = Header(f"Difference{view.in_points}", True, descending=view.higher_is_better)
    return [difference, Header("p (Holm)", True), Header("Verdict")]


def paired_test_entries(
    test: Row, metric: RunMetric = ACCURACY, decimals: int | None = None
) -> list[TableEntry]:
    is_clear = test["verdict"] != "tied"
    return [
        difference_entry(
            test["difference"],
            test["difference_low"],
            test["difference_high"],
            metric=metric,
            decimals=decimals,
        ),
        p_entry(test["p_holm"]),
        TableEntry(test["verdict"] if is_clear else "not significantly different", strong=is_clear),
    ]


def against_baseline(view: ProtocolView) -> list[Block]:
    tests = baseline_tests(view)
    columns: list[str | Header] = ["System", "Baseline", *paired_test_columns(view)]
    rows = [
        [test["system"], test["reference"], *paired_test_entries(test, view.metric, view.decimals)]
        for row in view.ranked
        if (test := tests.get(row["system"]))
    ]
    caption = (
        f"Each system's {view.metric.title} minus its baseline's, {view.scope}. The verdict is "
        "corrected for the number of tests; the 95% interval is not."
    )
    return long_table(view, ReportTable.of(columns, rows), "baseline", caption, "comparisons.csv")


def long_table(
    view: ProtocolView, table: ReportTable, stem: str, caption: str, whole: str
) -> list[Block]:
    """All of it on the page, and its first rows elsewhere. `whole` is a CSV file that has all."""
    if not table.rows:
        return []
    short = Listing(
        ReportTable(table.columns, table.rows[:MOST_ROWS]), view.file_name(stem), caption
    )
    page = Listing(table, caption=caption)
    return [Either([page], [short, *rest_are_in(whole, len(table.rows))])]


def rest_are_in(file: str, rows: int) -> list[Block]:
    text = f"These are the first {MOST_ROWS} of {rows:,} rows. All are in report.html and {file}."
    return [Paragraph(text)] if rows > MOST_ROWS else []


def ranking_table(
    view: ProtocolView, rows: Sequence[Row], with_cost: bool, with_parts: bool = False
) -> ReportTable:
    places = {row["system"]: at for at, row in enumerate(view.ranked)}
    upward = view.higher_is_better
    fields: list[_Field] = [
        (Header("Rank", True), lambda row: _rank(row, places)),
        (Header("System"), lambda row: TableEntry(row["system"], detail=_parts(row) * with_parts)),
        (
            metric_header(view.metric),
            lambda row: view.entry(*view.estimate(row), strong=view.is_best(row)),
        ),
    ]
    leader = view.ranked[0]
    if lacks_min_dcf(view):
        fields.append(
            (COST_HEADERS[MIN_DCF], lambda row: number_entry(pooled_column(view, row, MIN_DCF)))
        )
    if not math.isnan(leader["clean"] + leader["noisy"]):
        fields += [
            (Header("Clean", True, "", upward), lambda row: _clean(view, row)),
            (
                Header("Noisy", True, "The mean over every other condition", upward),
                lambda row: view.entry(row["noisy"]),
            ),
        ]
    if not math.isnan(leader["unmet"]) and any(cell["met"] for cell in view.cells.values()):
        hint = "The mean over noise that no system saw in training"
        fields.append(
            (Header("Unseen noise", True, hint, upward), lambda r: view.entry(r["unmet"]))
        )
    fields += [
        (
            metric_header(metric),
            partial(metric_entry, view, metric, decimals=decimals_of(metric, view.is_trial_list)),
        )
        for metric in view.analysis.metrics.values()
        if metric != view.metric and not all(math.isnan(row[metric.name]) for row in view.ranked)
    ]
    if with_cost and view.costs:
        hint = "Processor seconds for an hour of test audio"
        fields += [
            (Header("Cost (s/h)", True, hint), lambda r: _cost(view, r, "seconds_per_hour")),
            (Header("Training (s)", True), lambda r: _cost(view, r, "training_seconds")),
        ]
    if any(_remarks(view, row) for row in rows):
        fields.append((Header("Notes"), lambda row: TableEntry(_remarks(view, row))))
    return ReportTable(
        [column for column, _ in fields], [[of(row) for _, of in fields] for row in rows]
    )


def _parts(row: Row) -> str:
    """A named system's methods."""
    return system_name({stage: row[stage] for stage in STAGES}) if row["origin"] == "named" else ""


def _rank(row: Row, places: dict[str, int]) -> TableEntry:
    return (
        TableEntry(BLANK)
        if pd.isna(row["rank"])
        else TableEntry(str(row["rank"]), places[row["system"]])
    )


def _clean(view: ProtocolView, row: Row) -> TableEntry:
    failed = view.cells.get((row["system"], CLEAN), {}).get("status") == "failed"
    return TableEntry("failed") if failed else view.entry(row["clean"])


def _cost(view: ProtocolView, row: Row, kind: str) -> TableEntry:
    cost = view.costs.get(row["system"])
    seconds = getattr(cost, kind) if cost and pd.notna(row["rank"]) else math.nan
    return number_entry(seconds, ",.0f" if seconds >= 100 else "#.3g" if seconds >= 1 else ".2f")


def _remarks(view: ProtocolView, row: Row) -> str:
    remarks = []
    if row["tied"] and row["rank"] > 1:
        remarks.append("not significantly different from rank 1")
    if row["origin"] == "fusion" or (row["origin"] == "external" and view.has_own_systems):
        remarks.append(row["origin"])
    return "; ".join([*remarks, *reservations(row)])
