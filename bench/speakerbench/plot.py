"""A run's figures for a paper or a notebook, as in `sb.plot.det(results)`.

Each function draws one panel and returns its matplotlib `Axes`. They share these parameters:

- `results`: the run to draw.
- `systems`: names in order, or a mapping from each to the name to print. By default the best eight.
- `protocol`: its label, in a run that has several.
- `ax`: axes to draw on, in your current style. Without it there is a new pyplot figure, 80 mm wide,
  in the report's style under your `matplotlibrc`.

They raise `InputError` for an unknown name, or where the run has no such data.
"""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from speakerbench.api.results import Results
from speakerbench.errors import InputError, suggestion
from speakerbench.report import document
from speakerbench.report.charts import plots
from speakerbench.report.charts.figure import Sheet
from speakerbench.report.charts.kinds import (
    Chart,
    HeatChart,
    IntervalChart,
    IntervalRow,
    LineChart,
    Plot,
)
from speakerbench.report.charts.palette import COLOURS
from speakerbench.report.charts.style import paper_style, user_settings
from speakerbench.report.choosing import Names, systems_named, view_named
from speakerbench.report.content import calibration, conditions, diagnosis
from speakerbench.report.content.det import det_chart
from speakerbench.report.content.view import NARROW_BAND, STAGE_NAMES, ProtocolView
from speakerbench.report.latex import COLUMN_POINTS

__all__ = ["bayes_error", "cost", "det", "heat_map", "leaderboard", "snr", "stage_effects"]

_Panel = TypeVar("_Panel")


def det(
    results: Results,
    systems: Names | None = None,
    *,
    condition: str | None = None,
    prior: float | None = None,
    protocol: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw DET curves, with their EER and minDCF points.

    `condition` is the label of the condition to draw, and is by default the first. `prior` is the
    target prior of minDCF. By default it is that of the run's own minDCF metric, or else 0.01.
    """
    view, names = _chosen(results, systems, protocol)
    if prior is not None and not 0 < prior < 1:
        raise InputError(f"prior is a probability between 0 and 1, not {prior}.")
    if "eer" not in view.grid.all_wrong:
        raise InputError("A DET curve needs both target and non-target trials.")
    label = _one_of({one.label: one.label for one in view.conditions}, condition, "condition")
    chart = det_chart(view, dict.fromkeys(names, 0), [label], prior)
    return _drawn(_only(chart, _condition_plot(view, chart), names, systems is not None), ax)


def snr(
    results: Results,
    systems: Names | None = None,
    *,
    noise: str | None = None,
    protocol: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the ranking metric against SNR for one `noise`, such as "awgn".

    By default, the noise is the first that has two or more SNRs.
    """
    view, names = _chosen(results, systems, protocol)
    chart = _chart_in(conditions.snr_curves(view), "no noise at two or more SNRs")
    plot = _one_of({p.title.removesuffix(NARROW_BAND): p for p in chart.plots}, noise, "noise")
    return _drawn(_only(chart, plot, names, systems is not None), ax)


def bayes_error(
    results: Results,
    systems: Names | None = None,
    *,
    condition: str | None = None,
    protocol: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the normalised Bayes error plot of the systems that give log-likelihood ratios.

    `condition` is the label of the condition to draw, and is by default the first.
    """
    view, names = _chosen(results, systems, protocol)
    if not (calibrated := calibration.calibrated_systems(view)):
        raise InputError("There is nothing to draw: the run has no log-likelihood ratios.")
    label = _one_of({label: label for label in calibrated}, condition, "condition")
    chart = calibration.bayes_chart(view, {label: calibrated[label]})
    return _drawn(_only(chart, _condition_plot(view, chart), names, systems is not None), ax)


def cost(
    results: Results,
    systems: Names | None = None,
    *,
    protocol: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the ranking metric against processor time."""
    view, names = _chosen(results, systems, protocol)
    chart = _chart_in(diagnosis.cost(view), "no costs of two or more systems")
    return _drawn(_only(chart, chart.plots[0], names, systems is not None), ax)


def leaderboard(
    results: Results,
    systems: Names | None = None,
    *,
    protocol: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each system's ranking metric, with its 95% interval."""
    view, names = _chosen(results, systems, protocol)
    estimates = {row["system"]: view.estimate(row) for row in view.board}
    rows = [
        IntervalRow(shown, *estimates[name], view.text(estimates[name][0], ""))
        for name, shown in names.items()
    ]
    return _drawn(IntervalChart(view.axis(), [("", rows)]), ax)


def heat_map(
    results: Results,
    systems: Names | None = None,
    *,
    protocol: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the ranking metric of each system under each condition. It must be a percentage."""
    view, names = _chosen(results, systems, protocol)
    if not view.metric.percent:
        raise InputError(f"A heat map shows percentages, and {view.metric.title} is not one.")
    chart = replace(conditions.heat_chart(view), rows=[*names.values()], values=view.values(names))
    return _drawn(chart, ax)


def stage_effects(
    results: Results,
    stage: str | None = None,
    *,
    protocol: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw how much each method of one stage adds, averaged over the whole grid.

    `stage` is a name such as "features". By default it is the first stage that has several methods.
    """
    view = view_named(results._analysis, protocol)
    chart = _chart_in(diagnosis.stage_effects(view), "no stage with two or more methods")
    varied = {row["stage"] for row in view.rows(view.analysis.effects)}
    groups = dict(zip((s for s in STAGE_NAMES if s in varied), chart.groups, strict=True))
    return _drawn(replace(chart, groups=[_one_of(groups, stage, "stage")]), ax)


def _chosen(
    results: Results, systems: Names | None, protocol: str | None
) -> tuple[ProtocolView, dict[str, str]]:
    view = view_named(results._analysis, protocol)
    names = systems_named(view, systems, len(COLOURS))
    # An optimistically biased figure says so wherever it is shown.
    biases = {row["system"]: view.bias(row) for row in view.board}
    return view, {
        name: f"{shown} ({biases[name]})" if biases[name] and shown == name else shown
        for name, shown in names.items()
    }


def _chart_in(blocks: Iterable[document.Block], lack: str) -> Any:
    for block in document.shown_in("page", blocks):
        if isinstance(block, document.Figure):
            return block.chart
    raise InputError(f"There is nothing to draw: the run has {lack}.")


def _one_of(panels: Mapping[str, _Panel], name: str | None, noun: str) -> _Panel:
    if name is not None and name not in panels:
        raise InputError(f"This figure has no {noun} '{name}'. {suggestion(name, panels)}")
    return next(iter(panels.values())) if name is None else panels[name]


def _condition_plot(view: ProtocolView, chart: LineChart) -> Plot:
    """A run's only condition needs no title."""
    (plot,) = chart.plots
    return Plot(plot.title * (len(view.conditions) > 1), plot.series)


def _only(chart: LineChart, plot: Plot, names: Mapping[str, str], need_all: bool) -> LineChart:
    """One plot, with these systems under their printed names."""
    found = {series.name: series for series in plot.series}
    lacking = [name for name in names if name not in found]
    if lacking and (need_all or len(lacking) == len(names)):
        raise InputError(f"'{lacking[0]}' has no data for this figure. See its row of the table.")
    series = [
        replace(found[name], name=shown, style=style)
        for style, (name, shown) in enumerate(names.items())
        if name in found
    ]
    return replace(chart, plots=[Plot(plot.title, series)])


class _PaperFigure(Figure):
    """matplotlib reads some settings only on saving, such as the kind of font that a PDF embeds."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with paper_style():
            super().savefig(*arguments, **options)


def _drawn(chart: Chart, ax: Axes | None) -> Axes:
    if ax is None:
        size = user_settings().get("figure.figsize")
        with paper_style():
            figure = Sheet(chart, size, pyplot.figure(FigureClass=_PaperFigure)).figure
        if not size and 72 * figure.get_figwidth() > COLUMN_POINTS:
            width = 25.4 * figure.get_figwidth()
            warnings.warn(
                f"This figure is {width:.0f} mm wide: it needs two columns.", stacklevel=3
            )
        return figure.axes[0]
    match chart:
        case LineChart():
            plots.draw_lines(ax, chart, chart.plots[0])
            plots.draw_legend(ax, chart)
        case IntervalChart():
            plots.draw_intervals(ax, chart, *chart.groups[0])
        case HeatChart():
            plots.draw_heat_map(ax, chart)
    return ax
