"""A board's overall errors, alone and against cost."""

import math

from speakerbench.report.board.view import MARKS, BoardView, rank_range
from speakerbench.report.charts.kinds import (
    Axis,
    IntervalRow,
    LineChart,
    Plot,
    RankingChart,
    Series,
)
from speakerbench.report.charts.palette import COLOURS
from speakerbench.report.document import Block, Figure, Paragraph
from speakerbench.report.wording import listed
from speakerbench.stats.metrics import INDEPENDENT
from speakerbench.stats.standings import Standing

_MOST_ROWS = 30


def overall_errors(view: BoardView) -> list[Block]:
    groups = []
    for title, ranked in view.rankings.items():
        rows = [_row(view, own) for own in ranked[:_MOST_ROWS]]
        title = title or f"{view.suite.name}: mean error over all tasks"
        if len(ranked) > _MOST_ROWS:
            title += f", the best {_MOST_ROWS} of {len(ranked):,}"
        if any(row.name != row.subject for row in rows):
            title += " (* may have trained on a task's corpus)"
        groups.append((title, rows))
    caption = (
        "Bars are 95% intervals. Two systems whose bars overlap may still differ significantly, "
        "since both are tested on the same speakers."
    )
    axis = _axis(view, ", with 95% intervals. Lower is better")
    return [Figure(RankingChart(axis, groups, 0.0), "standings", caption)] if groups else []


def _row(view: BoardView, own: Standing) -> IntervalRow:
    entry = view.entries[own.entry]
    may_have_trained = entry.has_unknown_training_data or bool(entry.trained_on(view.suite))
    # SVG merges ordinary spaces. A figure space is as wide as a digit, so the ranks line up.
    error = view.text(own.interval.value, "%").rjust(6, "\N{FIGURE SPACE}")
    text = f"{error}\N{EM SPACE}rank {rank_range(own)}"
    return IntervalRow(own.entry + " *" * may_have_trained, *_ends(own), text, own.entry)


def _ends(own: Standing) -> tuple[float, float, float]:
    return own.interval.value, own.interval.low, own.interval.high


def cost(view: BoardView) -> list[Block]:
    overall = view.standings.overall
    costs = {name: spent for name in overall if (spent := view.entries[name].cost)}
    # In order of error, so each of these is cheaper than every better system.
    frontier, cheapest = [], math.inf
    for name, spent in costs.items():
        if spent < cheapest and overall[name].ranked_among == INDEPENDENT:
            frontier.append(name)
            cheapest = spent
    named = list(dict.fromkeys([*frontier, *costs]))[: len(COLOURS)]
    series = [
        Series(name, [spent], *_ends(overall[name]), style)
        for name, spent in costs.items()
        for style in [named.index(name) if name in named else None]
    ]
    caption = (
        "Costs are self-reported, and may come from different machines. Bars are 95% intervals. "
        "Colours go first to the systems that no other beats in both error and cost."
    )
    if biased := [name for name in costs if MARKS[overall[name].ranked_among]]:
        caption += f" Optimistically biased, and ranked apart: {listed(biased, len(biased))}."
    x = Axis("Processor seconds for an hour of audio", "log")
    chart = LineChart(x, _axis(view), [Plot("", series)], joined=False)
    blocks: list[Block] = [Figure(chart, "cost", caption)] if series else []
    if left_out := [name for name in overall if name not in costs]:
        text = f"Left out, as they give no cost: {listed(left_out, len(left_out))}."
        blocks.append(Paragraph(text, "caption"))
    return blocks


def _axis(view: BoardView, more: str = "") -> Axis:
    return Axis(f"Mean error{view.unit}{more}", "percent" if view.metric.percent else "linear")
