"""A scoring of voice detectors, as a report and as terminal text."""

import math
from collections.abc import Iterator, Sequence

import pandas as pd

from speakerbench.commands.vad.findings import METRICS, DetectorScores
from speakerbench.report.charts import kinds
from speakerbench.report.charts.palette import COLOURS
from speakerbench.report.content.appendix import fault_title
from speakerbench.report.content.view import Row
from speakerbench.report.document import (
    Block,
    Bullets,
    Code,
    Document,
    Either,
    Figure,
    Listing,
    Paragraph,
    Section,
)
from speakerbench.report.plain_text import plain_text
from speakerbench.report.tables import Header, ReportTable, TableEntry
from speakerbench.report.wording import (
    NO_SCORES,
    counted,
    difference_entry,
    listed,
    p_entry,
    percent,
    points,
    rate_entry,
)

_HEADINGS = dict(
    zip(METRICS, ("Miss", "False alarm", "Balanced accuracy", "Detection error"), strict=True)
)
_DEFINITIONS = (
    "Miss is the share of speech that a detector drops, and false alarm the share of non-speech "
    "that it keeps. Balanced accuracy is 100% minus their mean: keeping everything scores 50%.",
    "Detection error is missed and falsely kept time over the time of speech, and can pass 100%.",
    "Time is counted exactly and pooled over all recordings, with no collar at a label's edges.",
)
_BALANCED, _LOW, _HIGH = "balanced_accuracy", "balanced_accuracy_low", "balanced_accuracy_high"
_MOST_CHART_ROWS = 60


def document(scores: DetectorScores) -> Document:
    metrics = Listing(_every_metric(scores.table), "vad-metrics", "In percent, with 95% intervals.")
    sections = [
        Section("Misses and false alarms", _standings(scores.table)),
        Section("Balanced accuracy", [_overview(scores.table), *_figures(scores)]),
        Section("Paired tests", _comparisons(scores.comparisons)),
        Section("Every metric", [metrics]),
        Section("Rows without scores", list(_failures(scores))),
        Section(
            "How it was scored",
            [Bullets([*_DEFINITIONS[1:], *scores.remarks]), Code(scores.command, "sh")],
        ),
    ]
    detectors = list(dict.fromkeys(scores.table["vad"]))
    opening = [Paragraph(" ".join(_verdict(scores)), "answer", detectors)]
    opening += [Paragraph(text, "caveat") for text in scores.cautions]
    return Document(
        "Voice detectors",
        scores.facts,
        opening,
        sections,
        systems={vad: {} for vad in detectors},
        system_noun="Detector",
    )


def summary_text(scores: DetectorScores) -> str:
    table = _every_metric(scores.table, with_intervals=[_BALANCED])
    remarks = [
        *_verdict(scores),
        *_tally(scores.comparisons),
        *_reasons(scores.table),
        *scores.remarks[:2],
    ]
    listing = Listing(table, caption=f"{scores.facts}. In percent, with 95% intervals.")
    cautions = (Paragraph(text, "caveat") for text in scores.cautions)
    return plain_text([listing, Bullets(remarks), *cautions], width=80)


def _means(table: pd.DataFrame) -> pd.DataFrame:
    """Over the conditions, for each detector that has a figure under them all. Best first."""
    figures = table[["miss", "false_alarm", _BALANCED]]
    is_whole = figures.notna().groupby(table["vad"], sort=False).all()
    means = figures.groupby(table["vad"], sort=False).mean().where(is_whole).dropna(how="all")
    return means.sort_values(_BALANCED, ascending=False, kind="stable")


def _scope(table: pd.DataFrame) -> str:
    count = table["condition"].nunique()
    return f", averaged over {count} conditions" if count > 1 else ""


def _verdict(scores: DetectorScores) -> Iterator[str]:
    means, lead = _means(scores.table).dropna(), scores.lead
    if means.empty:
        return
    name = lead.leader if lead else means.index[0]
    miss, false_alarm, balanced = (percent(means[column][name]) for column in means.columns)
    yield (
        f"{name} misses {miss}% of speech and has false alarms on {false_alarm}% of "
        f"non-speech{_scope(scores.table)}."
    )
    if lead:
        gap = (lead.gap.value, lead.gap.low, lead.gap.high)
        value, low, high = (points(each).lstrip("+") for each in gap)
        yield (
            f"It has the highest balanced accuracy, {balanced}%, and leads {lead.runner_up} by "
            f"{value} points (95% interval {low} to {high})."
        )
        unclear = f"Its lead over {listed(lead.not_beaten)} is not significant."
        yield unclear if lead.not_beaten else "Its lead is significant."


def _standings(table: pd.DataFrame) -> list[Block]:
    means = _means(table)
    columns = [Header("Detector"), *(_metric_header(name) for name in means.columns)]
    rows = [[vad, *map(rate_entry, rates)] for vad, *rates in means.itertuples()]
    caption = f"In percent{_scope(table)}. {_DEFINITIONS[0]}"
    return [Listing(ReportTable.of(columns, rows), caption=caption)] if rows else []


def _metric_header(name: str) -> Header:
    return Header(_HEADINGS[name], True, descending=name == _BALANCED)


def _tally(tests: pd.DataFrame) -> Iterator[str]:
    if len(tests):
        clear = tests["difference"][tests["significant"]]
        losses = "1 loss" if (clear < 0).sum() == 1 else f"{(clear < 0).sum()} losses"
        yield (
            f"Of {counted(len(tests), 'paired test')} against {tests['reference'].iloc[0]}, "
            f"the significant ones are {counted((clear > 0).sum(), 'gain')} and {losses}."
        )


def _reasons(table: pd.DataFrame) -> Iterator[str]:
    unscored = table[table["status"] != "ok"]
    for _, rows in unscored.groupby("reason", sort=False):
        kind = "Failed" if rows["status"].iloc[0] == "failed" else "Not applicable"
        yield f"{kind} in {counted(len(rows), 'row')}: {rows['reason'].iloc[0]}"


def _failures(scores: DetectorScores) -> Iterator[Block]:
    if reasons := list(_reasons(scores.table)):
        yield Bullets(reasons)
    for fault in {each.traceback: each for each in scores.faults if each.traceback}.values():
        yield Paragraph(fault_title(fault), "heading")
        yield Code(fault.traceback)


def _entry(row: Row, metric: str, strong: bool = False) -> TableEntry:
    if row["status"] != "ok":
        return TableEntry(NO_SCORES[row["status"]])
    value, high = row[metric], row[f"{metric}_high"]
    entry = rate_entry(value, row[f"{metric}_low"], high, strong)
    if metric != "detection_error" or math.isnan(value):
        return entry
    # It is no share, so 99.96 may round to 100; and with one speaker nothing bounds it.
    text = f"{100 * value:.1f}" if value > 0.5 else entry.text
    return TableEntry(text, value, "unbounded" if high > 1e3 else entry.detail)


def _overview(table: pd.DataFrame) -> Either:
    vads, labels = (list(dict.fromkeys(table[key])) for key in ("vad", "condition"))
    best = table.groupby("condition")[_BALANCED].max()
    entries = {
        (row["vad"], row["condition"]): _entry(
            row, _BALANCED, len(vads) > 1 and row[_BALANCED] == best[row["condition"]]
        )
        for row in table.to_dict("records")
    }
    by_detector = ReportTable.of(
        ["Detector", *(Header(label, True, descending=True) for label in labels)],
        [[vad, *(entries[vad, label] for label in labels)] for vad in vads],
    )
    by_condition = ReportTable.of(
        ["Condition", *(Header(vad, True) for vad in vads)],
        [[label, *(entries[vad, label] for vad in vads)] for label in labels],
    )
    caption = "In percent, with 95% intervals. The highest under each condition is bold."
    # The page selects rows, and scrolls sideways. Markdown does neither.
    return Either(
        [Listing(by_detector, caption=caption)],
        [Listing(by_condition, "vad-balanced-accuracy", caption)],
    )


def _every_metric(table: pd.DataFrame, with_intervals: Sequence[str] = METRICS) -> ReportTable:
    def entry(row: Row, metric: str) -> TableEntry:
        whole = _entry(row, metric)
        return whole if metric in with_intervals else TableEntry(whole.text)

    columns = [Header("Condition"), Header("Detector"), *map(_metric_header, METRICS)]
    rows = [
        [row["condition"], row["vad"], *(entry(row, name) for name in METRICS)]
        for _, group in table.groupby("condition", sort=False)
        for row in group.to_dict("records")
    ]
    return ReportTable.of(columns, rows)


def _comparisons(tests: pd.DataFrame) -> list[Block]:
    if not len(tests):
        return []
    table = ReportTable.from_rows(
        {
            "Detector": row["vad"],
            "Condition": row["condition"],
            Header("Difference", True, descending=True): difference_entry(
                row["difference"], row["difference_low"], row["difference_high"], row["significant"]
            ),
            Header("p (Holm)", True): p_entry(row["p_holm"]),
        }
        for row in tests.to_dict("records")
    )
    caption = (
        f"Balanced accuracy minus that of {tests['reference'].iloc[0]}, in points, on the same "
        "audio and noise. Bold is significant after Holm's correction; intervals are uncorrected."
    )
    return [*map(Paragraph, _tally(tests)), Listing(table, "vad-comparisons", caption)]


def _figures(scores: DetectorScores) -> Iterator[Figure]:
    table = scores.table.dropna(subset=[_BALANCED])
    axis = kinds.Axis("Balanced accuracy (%)", "percent")
    vads = list(dict.fromkeys(table["vad"]))
    plots = []
    for family, rows in table.groupby(table["condition"].map(scores.families), sort=False):
        if rows["snr"].nunique() > 1 and len(vads) <= len(COLOURS):
            curves = ((vad, rows[rows["vad"] == vad].sort_values("snr")) for vad in vads)
            series = [
                kinds.Series(vad, each["snr"], each[_BALANCED], each[_LOW], each[_HIGH], style)
                for style, (vad, each) in enumerate(curves)
                if len(each)
            ]
            plots.append(kinds.Plot(str(family), series))
    if 0 < len(table) <= _MOST_CHART_ROWS:
        groups = [
            (str(condition), list(map(_estimate, rows.to_dict("records"))))
            for condition, rows in table.groupby("condition", sort=False)
        ]
        caption = "Bars are 95% intervals. The line at 50% is a detector that keeps everything."
        yield Figure(kinds.IntervalChart(axis, groups, 0.5), "vad-balanced-accuracy", caption)
    if plots:
        caption = "Balanced accuracy against SNR. Bands are 95% intervals."
        yield Figure(kinds.LineChart(kinds.Axis("SNR (dB)"), axis, plots), "vad-snr", caption)


def _estimate(row: Row) -> kinds.IntervalRow:
    value = row[_BALANCED]
    return kinds.IntervalRow(row["vad"], value, row[_LOW], row[_HIGH], percent(value))
