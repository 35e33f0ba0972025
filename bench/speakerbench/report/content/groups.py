"""For whom the systems fail: each group's figures, and the gap between groups."""

import math
from collections.abc import Sequence

import pandas as pd

from speakerbench.report.content.view import MOST_ROWS, ProtocolView, Row, metric_header
from speakerbench.report.document import Block, Either, Folded, Listing, Paragraph
from speakerbench.report.tables import Header, ReportTable, TableEntry, TableRow
from speakerbench.report.wording import (
    counted,
    decimals_of,
    difference_entry,
    metric_text,
    p_entry,
    rate_entry,
)
from speakerbench.stats import POOLED
from speakerbench.stats.estimates import ALPHA
from speakerbench.stats.groups import FEWEST_SPEAKERS, FEWEST_TRIALS
from speakerbench.stats.metrics import EER

_TOO_SMALL = "too small to judge"
_MOST_COLUMNS = 6


def groups(view: ProtocolView) -> list[Block]:
    """The leader's groups, and then every ranked system's, over the leaderboard's conditions."""
    blocks: list[Block] = []
    for number, (by, ranked) in enumerate(_rows_by_grouping(view).items(), 1):
        name = view.file_name(f"groups-{number}")
        own, leader = _groups_table(view, ranked[0]), [view.ranked[0]["system"]]
        blocks += [
            Paragraph(f"By {by}", "heading"),
            Paragraph(_finding(view, ranked[0])),
            Listing(own, name, _caption(view, ranked[0]), subjects=leader * len(own.rows)),
        ]
        if len(ranked) > 1 and not math.isnan(ranked[0][0]["gap"]):
            page, markdown = (_every_system(view, some) for some in (ranked, ranked[:MOST_ROWS]))
            blocks.append(Folded("Every system", [Either([page], [markdown])]))
    note = (
        "A gap is between the two groups that differ most surely. Its p-value is corrected for the "
        "pairs of groups, but not for several systems or groupings. Groups may differ in other "
        "ways too, so a gap does not show its cause. groups.csv has every system and condition."
    )
    return [*blocks, Paragraph(note, "caption")] if blocks else []


def group_findings(view: ProtocolView) -> list[str]:
    """A sentence on the leader for each grouping."""
    found = _rows_by_grouping(view).items()
    return [f"By {by}: {_finding(view, ranked[0])}" for by, ranked in found]


def _rows_by_grouping(view: ProtocolView) -> dict[str, list[list[Row]]]:
    """Of each ranked system, best first."""
    if not view.ranked:
        return {}
    condition = POOLED if len(view.pooled) > 1 else view.pooled[0]
    table = view.analysis.groups
    families: dict[str, dict[str, list[Row]]] = {}
    for row in view.rows(table[table["condition"] == condition]):
        families.setdefault(row["by"], {}).setdefault(row["system"], []).append(row)
    return {by: [own[row["system"]] for row in view.ranked] for by, own in families.items()}


def _finding(view: ProtocolView, rows: Sequence[Row]) -> str:
    first = rows[0]
    opening = f"For {first['system']}, {view.scope},"
    if math.isnan(first["gap"]):
        return f"{opening} fewer than two groups are large enough to compare."
    metric = view.analysis.metrics[first["gap_metric"]]
    decimals = decimals_of(metric, view.is_trial_list)
    values = {row["group"]: metric_text(row[metric.name], metric, "%", decimals) for row in rows}
    higher, lower, gap = first["gap_higher"], first["gap_lower"], _gap(view, first)
    verdict = "significant" if first["gap_p_value"] < ALPHA else "not significant"
    if (judged := sum(not row["too_small"] for row in rows)) > 2:
        verdict += f" after correction for {math.comb(judged, 2):,} pairs of groups"
    p_value = f"p = {p_entry(first['gap_p_value']).text}".replace("= <", "< ")
    return (
        f"{opening} {metric.title} is {values[higher]} for “{higher}” and {values[lower]} for "
        f"“{lower}”. The gap of {gap.text}{' points' * metric.percent} (95% interval {gap.detail}) "
        f"is {verdict}: {p_value}."
    )


def _caption(view: ProtocolView, rows: Sequence[Row]) -> str:
    trials = view.trials
    rule = "A trial belongs to its probe's group."
    if rows[0]["sides"] == "both":
        rule = "A probe still meets every model for accuracy. " * trials.identification
        rule += "A verification trial belongs to a group when both its sides do."
    sentences = [
        f"{rows[0]['system']}, with 95% intervals.",
        rule,
        "False matches and misses are at one threshold for all groups: that of the EER over all "
        f"trials{' of each condition' * (len(view.pooled) > 1)}.",
    ]
    if outside := len(trials.probe) - sum(row["targets"] + row["nontargets"] for row in rows):
        sentences.append(f"{outside:,} of {counted(len(trials.probe), 'trial')} are in no group.")
    if any(row["too_small"] for row in rows):
        sentences.append(
            f"A group needs {FEWEST_SPEAKERS} speakers and {FEWEST_TRIALS} trials of each kind to "
            "be judged."
        )
    if len(rows) > MOST_ROWS:
        sentences.append(f"These are the {MOST_ROWS} largest of {len(rows):,} groups.")
    return " ".join(sentences)


def _groups_table(view: ProtocolView, rows: Sequence[Row]) -> ReportTable:
    if len(rows) > MOST_ROWS:
        rows = sorted(rows, key=lambda row: -row["trials"])[:MOST_ROWS]
    metrics = [m for m in view.analysis.metrics.values() if any(pd.notna(r[m.name]) for r in rows)]
    decimals = decimals_of(EER, view.is_trial_list)
    counts = {"speakers": "Speakers", "trials": "Trials" if view.is_trial_list else "Probes"}
    rates = {"false_match_rate": "False matches (%)", "miss_rate": "Misses (%)"}
    headers = {key: Header(text, True, descending=True) for key, text in (counts | rates).items()}
    any_small = any(row["too_small"] for row in rows)
    return ReportTable.from_rows(
        {
            "Group": row["group"],
            **{headers[key]: TableEntry(f"{row[key]:,}", row[key]) for key in counts},
            **{metric_header(metric): view.entry(row, metric) for metric in metrics},
            **{headers[key]: rate_entry(row[key], decimals=decimals) for key in rates},
            "Note": _TOO_SMALL * row["too_small"] if any_small else None,
        }
        for row in rows
    )


def _every_system(view: ProtocolView, systems: Sequence[Sequence[Row]]) -> Listing:
    metric = view.analysis.metrics[systems[0][0]["gap_metric"]]
    shown = len(systems[0]) if len(systems[0]) <= _MOST_COLUMNS else 0

    def entries(rows: Sequence[Row]) -> TableRow:
        first = rows[0]
        has_gap = first["gap_metric"] == metric.name and not math.isnan(first["gap"])
        gap = Header("Gap" + " (points)" * metric.percent, True, descending=True)
        return {
            "System": first["system"],
            **{Header(row["group"], True): view.entry(row, metric) for row in rows[:shown]},
            f"Higher {metric.title}": first["gap_higher"] if has_gap else None,
            f"Lower {metric.title}": first["gap_lower"] if has_gap else None,
            gap: _gap(view, first) if has_gap else None,
            Header("p", True): p_entry(first["gap_p_value"]) if has_gap else None,
        }

    caption = f"{metric_header(metric).heading} in each group, and the clearest gap."
    return Listing(ReportTable.from_rows(map(entries, systems)), caption=caption if shown else "")


def _gap(view: ProtocolView, row: Row) -> TableEntry:
    metric, is_significant = view.analysis.metrics[row["gap_metric"]], row["gap_p_value"] < ALPHA
    gap, low, high = row["gap"], row["gap_low"], row["gap_high"]
    decimals = decimals_of(metric, view.is_trial_list)
    return difference_entry(gap, low, high, is_significant, metric, decimals)
