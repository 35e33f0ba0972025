"""A run's protocols side by side."""

from collections.abc import Sequence

from speakerbench.report.charts.kinds import Axis, LineChart, Plot, Series
from speakerbench.report.content.view import ProtocolView
from speakerbench.report.document import Block, Figure, Listing
from speakerbench.report.tables import BLANK, Header, ReportTable, TableEntry, TableRow


def protocol_table(views: Sequence[ProtocolView]) -> Listing:
    headings = " or ".join(dict.fromkeys(view.metric_heading for view in views))

    def entries(view: ProtocolView) -> TableRow:
        ties = sum(row["tied"] for row in view.rivals[1:])
        count = TableEntry(str(ties), ties)
        return {
            "Protocol": view.protocol.label,
            "First": view.ranked[0]["system"] if view.ranked else BLANK,
            Header(headings, True): view.entry(view.ranked[0]) if view.ranked else BLANK,
            Header("Not significantly different", True): count if view.ranked else BLANK,
        }

    return Listing(ReportTable.from_rows(map(entries, views)), "protocols")


def sweep(views: Sequence[ProtocolView]) -> list[Block]:
    """The metric along the protocol parameter that takes the most values."""
    settings = [view.protocol.parameters for view in views]
    shared = [name for name in settings[0] if all(name in one for one in settings)]
    # A mean over other conditions, or of another metric, would not lie on the same curve.
    if not shared or len({(view.metric, view.pooled) for view in views}) > 1:
        return []
    swept = max(shared, key=lambda name: len({one[name] for one in settings}))
    groups: dict[str, list[ProtocolView]] = {}
    for view in sorted(views, key=lambda view: view.protocol.parameters[swept]):
        others = (f"{k}={v:g}" for k, v in view.protocol.parameters.items() if k != swept)
        groups.setdefault(", ".join(others), []).append(view)
    last = next(iter(groups.values()))[-1]
    if len(groups) == len(views) or not last.ranked:
        return []
    plots = [Plot(title, _curves(group, swept, last)) for title, group in groups.items()]
    chart = LineChart(Axis(swept), last.axis(), plots)
    caption = f"Each system's {last.metric.title} {last.scope}. Bands are 95% intervals."
    return [Figure(chart, "protocols", caption)]


def _curves(views: Sequence[ProtocolView], swept: str, legend: ProtocolView) -> list[Series]:
    boards = [{row["system"]: row for row in view.ranked} for view in views]
    x = [view.protocol.parameters[swept] for view in views]
    names = dict.fromkeys(name for board in boards for name in board)
    return [legend.series(name, x, (board.get(name) for board in boards)) for name in names]
