"""How well log-likelihood ratios are calibrated: the normalised Bayes error plot."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import special

from speakerbench.report.charts.kinds import Axis, LineChart, Plot, Series
from speakerbench.report.content.view import ProtocolView
from speakerbench.report.document import Block, Figure

_PRIOR_LOG_ODDS = np.linspace(-7, 3, 41)
_MOST_CONDITIONS = 3


def calibrated_systems(view: ProtocolView) -> dict[str, list[str]]:
    """By condition, those that give log-likelihood ratios."""
    by_condition: dict[str, list[str]] = {}
    for system, condition in view.grid.measured:
        if view.grid.cells[system, condition].llr and not view.trials.target.all():
            by_condition.setdefault(condition, []).append(system)
    return by_condition


def bayes_chart(view: ProtocolView, by_condition: Mapping[str, Sequence[str]]) -> LineChart:
    priors, plots = special.expit(_PRIOR_LOG_ODDS), []
    for condition, systems in by_condition.items():
        series = []
        for system in systems:
            roc = view.roc(system, condition)
            actual, least = ([cost(p) for p in priors] for cost in (roc.act_dcf, roc.min_dcf))
            series.append(
                Series(system, _PRIOR_LOG_ODDS, actual, least, actual, view.styles.get(system))
            )
        plots.append(Plot(view.heading(condition), series))
    x, y = Axis("Prior log odds"), Axis("Normalised Bayes error", limits=(0, 1.2))
    return LineChart(x, y, plots, markers=False)


def bayes_errors(view: ProtocolView) -> list[Block]:
    by_condition = calibrated_systems(view)
    chart = bayes_chart(view, dict([*by_condition.items()][:_MOST_CONDITIONS]))
    caption = (
        "A line is the actual DCF at the Bayes threshold. Its band reaches down to minDCF, and is "
        "the loss from miscalibration. Above 1, the prior alone decides better. A prior of 0.01 "
        "is at −4.6. Only systems that give log-likelihood ratios are shown."
    )
    if len(by_condition) > _MOST_CONDITIONS:
        caption += f" These are the first {_MOST_CONDITIONS} conditions."
    return [Figure(chart, view.file_name("bayes-error"), caption)] if by_condition else []
