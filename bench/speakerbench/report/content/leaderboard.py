"""The ranking, and each system against the baseline."""

import math
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from speakerbench.report.content.answer import RANKED_APART
from speakerbench.report.content.det import USUAL_PRIOR
from speakerbench.report.content.paper import paper_table
from speakerbench.report.content.ranking import (
    COST_HEADERS,
    MIN_DCF,
    lacks_min_dcf,
    measured_metrics,
    metric_entry,
    pooled_column,
    reservations,
)
from speakerbench.report.content.view import ENDS, MOST_ROWS, ProtocolView, Row, metric_header
from speakerbench.report.document import Block, Either, Listing, Paragraph
from speakerbench.report.tables import BLANK, Header, ReportTable, TableEntry, TableRow
from speakerbench.report.wording import difference_entry, listed, number_entry, p_entry
from speakerbench.results.record import STAGES
from speakerbench.results.system_names import system_name
from speakerbench.stats import POOLED
from speakerbench.stats.grid import CLEAN
from speakerbench.stats.metrics import INDEPENDENT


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


def paired_test(view: ProtocolView, test: Row | None) -> TableRow:
    """The columns of one of `baseline_tests`. The baseline itself has none."""
    difference = Header(f"Difference{view.in_points}", True, descending=view.higher_is_better)
    columns = difference, Header("p (Holm)", True), Header("Verdict")
    if test is None:
        return dict.fromkeys(columns, "")
    gap, low, high = (test[f"difference{end}"] for end in ENDS)
    is_clear = test["verdict"] != "tied"
    entries = (
        difference_entry(gap, low, high, False, view.metric, view.decimals),
        p_entry(test["p_holm"]),
        TableEntry(test["verdict"] if is_clear else "not significantly different", strong=is_clear),
    )
    return dict(zip(columns, entries, strict=True))


def against_baseline(view: ProtocolView) -> list[Block]:
    tests = baseline_tests(view)
    table = ReportTable.from_rows(
        {"System": test["system"], "Baseline": test["reference"], **paired_test(view, test)}
        for row in view.ranked
        if (test := tests.get(row["system"]))
    )
    caption = (
        f"Each system's {view.metric.title} minus its baseline's, {view.scope}. The verdict is "
        "corrected for the number of tests; the 95% interval is not."
    )
    return long_table(view, table, "baseline", caption, "comparisons.csv")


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
    leader, upward = view.ranked[0], view.higher_is_better
    has_unseen = not math.isnan(leader["unmet"]) and any(c["met"] for c in view.cells.values())
    others = [m for m in measured_metrics(view) if m != view.metric]
    has_remarks = any(_remarks(view, row) for row in rows)

    def entries(row: Row) -> TableRow:
        name = row["system"]
        rank = TableEntry(str(row["rank"]), places[name]) if name in places else BLANK
        own: TableRow = {
            Header("Rank", True): rank,
            "System": TableEntry(name, detail=_parts(row) * with_parts),
            metric_header(view.metric): view.entry(row, strong=view.is_best(row)),
        }
        if lacks_min_dcf(view):
            own[COST_HEADERS[MIN_DCF]] = number_entry(pooled_column(view, row, MIN_DCF))
        if not math.isnan(leader["clean"] + leader["noisy"]):
            failed = view.cells.get((name, CLEAN), {}).get("status") == "failed"
            clean = "failed" if failed else view.entry(row, column="clean")
            own[Header("Clean", True, "", upward)] = clean
            hint = "The mean over every other condition"
            noisy = replace(view.entry(row, column="noisy"), detail="")
            own[Header("Noisy", True, hint, upward)] = noisy
        if has_unseen:
            hint = "The mean over noise that no system saw in training"
            own[Header("Unseen noise", True, hint, upward)] = view.entry(row, column="unmet")
        own |= {metric_header(metric): metric_entry(view, metric, row) for metric in others}
        if with_cost and view.costs:
            hint = "Processor seconds for an hour of test audio"
            own[Header("Cost (s/h)", True, hint)] = _cost(view, row, "seconds_per_hour")
            own[Header("Training (s)", True)] = _cost(view, row, "training_seconds")
        own["Notes"] = _remarks(view, row) if has_remarks else None
        return own

    return ReportTable.from_rows(map(entries, rows))


def _parts(row: Row) -> str:
    """A named system's methods."""
    return system_name({stage: row[stage] for stage in STAGES}) if row["origin"] == "named" else ""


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
