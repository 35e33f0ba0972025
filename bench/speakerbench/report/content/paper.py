"""The table for a paper: chosen systems, by chosen metrics and conditions."""

from collections.abc import Mapping
from dataclasses import replace

from speakerbench.errors import InputError, suggestion
from speakerbench.report.content import ranking
from speakerbench.report.content.view import ProtocolView, Row, metric_header
from speakerbench.report.tables import Header, ReportTable, TableEntry
from speakerbench.report.wording import number_entry

_TIE = "†"


def paper_table(
    view: ProtocolView,
    systems: Mapping[str, str],
    columns: Mapping[str, str] | None = None,
    decimals: int | Mapping[str, int] | None = None,
    intervals: bool | None = None,
) -> ReportTable:
    """`systems` and `columns` map each name to its printed one, which "" leaves as it is."""
    metrics, labels = view.analysis.metrics, [condition.label for condition in view.conditions]
    costs = [*ranking.COST_HEADERS]
    if columns is None:
        usual = [metric.name for metric in ranking.measured_metrics(view)]
        columns = dict.fromkeys(usual + [ranking.MIN_DCF] * ranking.lacks_min_dcf(view), "")
    known = [*metrics, *costs, *labels]
    for name in (*columns, *(decimals if isinstance(decimals, Mapping) else ())):
        if name not in known:
            raise InputError(f"There is no metric or condition '{name}'. {suggestion(name, known)}")

    for places in decimals.values() if isinstance(decimals, Mapping) else [decimals or 0]:
        if not isinstance(places, int) or places < 0:
            raise InputError(f"decimals must be a whole number of 0 or more, not {places!r}.")

    def header(name: str) -> Header:
        if name in metrics:
            return metric_header(metrics[name])
        return ranking.COST_HEADERS.get(name) or Header(view.heading(name), True)

    def entry(row: Row, name: str) -> TableEntry:
        places = decimals.get(name) if isinstance(decimals, Mapping) else decimals
        if name in costs and name not in metrics:
            style = f".{3 if places is None else places}f"
            return number_entry(ranking.pooled_column(view, row, name), style)
        if name in metrics:
            found = ranking.metric_entry(view, metrics[name], row, places)
        else:
            found = view.cell_entry(row["system"], name, places)
        has_interval = name == view.metric.name if intervals is None else intervals
        return found if has_interval else replace(found, detail="")

    board = {row["system"]: row for row in view.board}
    rows = [
        [_system(board[system], shown), *(entry(board[system], name) for name in columns)]
        for system, shown in systems.items()
    ]
    headers = [Header(shown, True) if shown else header(name) for name, shown in columns.items()]
    notes = [
        f"{view.metric_heading} under each condition." * any(name in labels for name in columns),
        "Brackets give 95% intervals." * any(each.detail for row in rows for each in row[1:]),
        f"{_TIE} Not significantly different from the best."
        * any(_is_tied(board[system]) for system in systems),
    ]
    return ReportTable([Header("System"), *headers], rows, " ".join(filter(None, notes)))


def _is_tied(row: Row) -> bool:
    return bool(row["tied"] and row["rank"] > 1)


def _system(row: Row, shown: str) -> TableEntry:
    name = (shown or row["system"]) + _TIE * _is_tied(row)
    return TableEntry(name, detail="; ".join(ranking.reservations(row)))
