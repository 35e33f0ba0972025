"""DET curves, each with its EER and minDCF points."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from speakerbench.report.charts.kinds import Axis, LineChart, Plot, Series
from speakerbench.report.content.view import ProtocolView
from speakerbench.report.document import Block, Figure
from speakerbench.stats.detection import Roc
from speakerbench.stats.metrics import EER

USUAL_PRIOR = 0.01
_TOPS = 0.5, 0.8, 0.95
_POINTS = 120
# A curve beyond the best eight has a share of these, so that a large run's page stays small.
_POINTS_OF_THE_CROWD, _FEWEST_POINTS, _MOST_POINTS = 20_000, 12, 40


def det_curves(view: ProtocolView) -> list[Block]:
    if not view.ranked or math.isnan(view.ranked[0][EER.name]):
        return []
    cells = [view.cells[view.ranked[0]["system"], label] for label in view.pooled]
    scored = sorted((cell for cell in cells if cell["status"] == "ok"), key=lambda c: c[EER.name])
    labels = list(dict.fromkeys(scored[at]["condition"] for at in (0, len(scored) // 2, -1)))
    styles = {row["system"]: view.styles.get(row["system"]) for row in view.board}
    whole = det_chart(view, styles, labels)
    best = [Plot(p.title, [s for s in p.series if s.style is not None]) for p in whole.plots]
    caption = (
        "Misses against false alarms as the threshold moves: lower left is better. A point beyond "
        "an axis, such as a rate of zero, is drawn on its edge."
    )
    if len(view.board) > len(view.styles):
        caption += f" These are the first {len(view.styles)} systems, unless others are selected."
    if len(scored) > len(labels):
        caption += " The conditions are the leader's easiest, median and hardest, by EER."
    return [Figure(replace(whole, plots=best), view.file_name("det"), caption, selectable=whole)]


def det_chart(
    view: ProtocolView,
    styles: Mapping[str, int | None],
    conditions: Sequence[str],
    prior: float | None = None,
) -> LineChart:
    """A plot for each condition. `prior` is by default that of the run's first minDCF metric."""
    priors = (m.arguments[0] for m in view.grid.metrics.values() if m.formula == "min_dcf")
    prior = prior or next(priors, USUAL_PRIOR)
    marks = "EER point", f"minDCF point (prior {prior:.3g})"
    share = _POINTS_OF_THE_CROWD // (len(styles) * len(conditions))
    crowd_points = min(max(share, _FEWEST_POINTS), _MOST_POINTS)

    def curve(system: str, condition: str) -> Series:
        roc = view.roc(system, condition)
        thinned = roc.det_curve(crowd_points if styles[system] is None else _POINTS)
        eer, (alarms, misses) = roc.eer(), _least_cost(roc, prior)
        # Where most trials failed, false alarms never rise as far as the EER.
        x = np.append([min(eer, thinned.false_alarm[0]), alarms], thinned.false_alarm)
        y = np.append([eer, misses], thinned.miss)
        along = np.argsort(y - x, kind="stable")
        marked = dict(zip(marks, along.argsort()[:2].tolist(), strict=True))
        return Series(system, x[along], y[along], style=styles[system], marked=marked)

    measured = view.grid.measured
    plots = [
        Plot(view.heading(label), [curve(s, label) for s in styles if (s, label) in measured])
        for label in conditions
    ]
    every = [series for plot in plots for series in plot.series]
    lowest = 0.0001 if view.protocol.pairs > 100_000 else 0.001

    def axis(label: str, side: str) -> Axis:
        marked = [np.take(getattr(series, side), [*series.marked.values()]) for series in every]
        highest = next((top for top in _TOPS if np.max(marked, initial=0) < top - 0.04), 0.99)
        return Axis(label, "probit", (lowest, highest))

    x, y = axis("False alarms (%)", "x"), axis("Misses (%)", "y")
    return LineChart(x, y, plots, markers=False, marks=marks)


def _least_cost(roc: Roc, prior: float) -> tuple[float, float]:
    """The false-alarm and miss rates at which minDCF is reached."""
    alarms, misses = roc.false_alarms / len(roc.nontargets), roc.misses / len(roc.targets)
    at = np.argmin(prior * misses + (1 - prior) * alarms)
    return alarms[at], misses[at]
