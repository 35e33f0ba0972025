"""Metric plugins: what a run records of them, and the one time that they are called."""

import math
import numbers
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from pydantic import ValidationError

from speakerbench.contracts.arrays import Float32, Mask
from speakerbench.errors import ContractError, InputError
from speakerbench.registry.spec import Choice
from speakerbench.results.record import Cell, Measurement, MetricRecord
from speakerbench.results.run import Run

_DECLARED = ("higher_is_better", "percent", "needs_llr", "identification")


def metric_records(chosen: Sequence[Choice]) -> tuple[MetricRecord, ...]:
    """Raises `InputError` for a metric that declares what cannot be."""
    return tuple(metric_record(choice.label, *choice.parts) for choice in chosen)


def metric_record(label: str, method: Any) -> MetricRecord:
    from speakerbench.stats.formulas import OF_ROC
    from speakerbench.stats.leaderboard import LEADERBOARD_COLUMNS
    from speakerbench.stats.table import TABLE_COLUMNS

    formula, *arguments = getattr(method, "formula", None) or ("",)
    formulas = ("accuracy", *OF_ROC)
    if formula and formula not in formulas:
        raise InputError(f"metric {label}: `formula` is for built-in metrics. Rename that member.")
    if label != formula and label in (*TABLE_COLUMNS, *LEADERBOARD_COLUMNS):
        raise InputError(f"metric {label}: the results have a column of that name. Rename it.")
    match getattr(method, "limits", (-math.inf, math.inf)):
        case (numbers.Real() as low, numbers.Real() as high) if float(low) < float(high):
            lowest, highest = (None if math.isinf(x) else float(x) for x in (low, high))
        case limits:
            raise InputError(
                f"metric {label}: set `limits` to its lowest and highest values, as in (0, 1) or "
                f"(0, math.inf), not {limits!r}."
            )
    try:
        return MetricRecord(
            name=label,
            title=getattr(method, "title", label),
            lowest=lowest,
            highest=highest,
            formula=formula,
            arguments=tuple(arguments),
            **{name: getattr(method, name, False) for name in _DECLARED},
        )
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"metric {label}: `{fault['loc'][0]}`: {fault['msg']}.") from None


def call_metric(method: Any, scores: Float32, targets: Mask) -> float:
    """Raises `ContractError` unless it returns a finite number within its limits."""
    with np.errstate(all="ignore"):
        value = method.measure(scores, targets)
    if np.ndim(value) or np.asarray(value).dtype.kind not in "iuf":
        raise ContractError(f"measure must return one number, not a {type(value).__name__}.")
    low, high = getattr(method, "limits", (-math.inf, math.inf))
    if not math.isfinite(value):
        cause = " A failed trial's score is minus infinity." * bool(np.isinf(scores).any())
        raise ContractError(f"measure must return a finite number, not {value}.{cause}")
    # Rounding may take a sum of shares just past 1.
    within = float(min(max(value, low), high))
    if not math.isclose(value, within, rel_tol=1e-6, abs_tol=1e-9):
        raise ContractError(f"measure returned {value:g}, outside its limits, {low:g} to {high:g}.")
    return within


def with_measurements(run: Run, chosen: Sequence[Choice]) -> Run:
    """The run, its cells holding what each of these metrics found, unless that has a formula.

    A report does without the plugin, so its value in each group is kept too.
    """
    from speakerbench.stats.cells import Evaluator
    from speakerbench.stats.groups import group_subsets
    from speakerbench.stats.metrics import metrics_of

    methods = {choice.label: choice.parts[0] for choice in chosen}
    metrics = [m for m in metrics_of(metric_records(chosen)).values() if not m.formula]
    if not metrics:
        return run
    evaluators = {label: Evaluator.of(trials, metrics) for label, trials in run.trials.items()}
    subsets = {label: group_subsets(trials, metrics) for label, trials in run.trials.items()}

    def attempt(name: str, evaluator: Evaluator, scores: Float32) -> Measurement:
        try:
            statistic = partial(call_metric, methods[name])
            return evaluator.by_jackknife(evaluator.metrics[name], statistic, scores)
        except ContractError as error:
            return Measurement(fault=str(error).rstrip("."))
        except (Exception, SystemExit) as error:
            return Measurement(fault=f"it raised {type(error).__name__}: {error}".rstrip(". :"))

    def measured(cell: Cell) -> Cell:
        whole, scores, found = evaluators[cell.protocol], run.scores(cell), dict(cell.metrics)
        for name in (name for name, m in whole.metrics.items() if cell.llr or not m.needs_llr):
            found[name] = attempt(name, whole, scores)
            for each in subsets[cell.protocol]:
                if name in each.stored_as and not found[name].fault:
                    own = attempt(name, each.evaluator, scores[each.pairs])
                    # A group may be too small for a sound metric. It is then left blank.
                    found |= {} if own.fault else {each.stored_as[name]: own}
        return cell.model_copy(update={"metrics": found})

    cells = tuple(measured(cell) if cell.status == "ok" else cell for cell in run.record.cells)
    return replace(run, record=run.record.model_copy(update={"cells": cells}))
