"""The rows of `results.csv`."""

import math
from collections.abc import Iterable, Mapping

import pandas as pd

from speakerbench.results.record import STAGES, Cell, RunRecord
from speakerbench.stats.comparisons import Placings, Row
from speakerbench.stats.estimates import Estimate, interval
from speakerbench.stats.grid import CellGrid, has_met
from speakerbench.stats.identification import OPEN_SET_FALSE_ALARMS
from speakerbench.stats.metrics import ACCURACY, EER, METRICS, RunMetric, metrics_of
from speakerbench.stats.verification import DCF_PRIORS

_COUNTS = ("trials", "failed", "unknown")
TABLE_COLUMNS = (
    "dataset", "protocol", "system", "vad", "features", "classifier", "condition",
    "status", "reason", *_COUNTS,
    *ACCURACY.columns, "top5", "speaker_accuracy", *EER.columns, *DCF_PRIORS, "min_cllr", "cllr",
    *OPEN_SET_FALSE_ALARMS,
    "score_norm", "tied", "eer_tied", "met", "eer_group", "narrow_band", "active_snr", "enhancer",
)  # fmt: skip
"""A new column goes last, since some programs read by position."""


def ranked_apart(metrics: Mapping[str, RunMetric]) -> list[str]:
    """The metrics whose rankings have columns of their own, which start with their names."""
    return [EER.name] if list(metrics) == list(METRICS) else list(metrics)


def with_metric_columns(
    columns: Iterable[str], metrics: Mapping[str, RunMetric], *parts: str
) -> list[str]:
    """A run's own metrics come after the columns that every run has."""
    added = (
        column
        for name in ranked_apart(metrics)
        for column in (*metrics[name].columns, *(f"{name}_{part}" for part in parts))
    )
    return list(dict.fromkeys((*columns, *added)))


def interval_columns(name: str, estimate: Estimate) -> Row:
    bounds = interval(estimate)
    return {name: bounds.value, f"{name}_low": bounds.low, f"{name}_high": bounds.high}


def system_columns(grid: CellGrid, name: str, scored: bool) -> Row:
    """What a system is made of and, if it has scores, what they owe to the evaluated speakers."""
    norm = grid.score_norms[name] if scored else None
    return (
        {"protocol": grid.protocol, "system": name}
        | {stage: getattr(grid.systems[name], stage) for stage in STAGES}
        | {"score_norm": norm or "", "eer_group": EER.group(norm) if norm else ""}
    )


def placing_columns(grid: CellGrid, placings: Placings, system: str, condition: str) -> Row:
    row: Row = {}
    prefixes = {"": grid.metric} | {f"{name}_": name for name in ranked_apart(grid.metrics)}
    for prefix, metric in prefixes.items():
        placing = placings.get((system, condition, metric))
        row[f"{prefix}rank"] = placing.rank if placing else None
        row[f"{prefix}tied"] = bool(placing and placing.tied)
    return row


def results_table(
    record: RunRecord, grids: Mapping[str, CellGrid], placings: Mapping[str, Placings]
) -> pd.DataFrame:
    rows = [
        {"dataset": record.dataset} | _row(cell, grids[cell.protocol], placings[cell.protocol])
        for cell in record.cells
    ]
    columns = with_metric_columns(TABLE_COLUMNS, metrics_of(record.metrics), "tied")
    table = pd.DataFrame(rows, columns=columns)
    for name in _COUNTS:
        # Int64, unless rounds that overlap make `failed` a fraction.
        table[name] = table[name].astype(float).convert_dtypes()
    active = {(p.label, c): snr for p in record.protocols for c, snr in p.active_snr.items()}
    table["active_snr"] = [active.get((c.protocol, c.condition), math.nan) for c in record.cells]
    swept = {
        "condition": {
            c.label: ({} if c.snr is None else {"snr": c.snr}) | c.parameters
            for c in record.conditions
        },
        "system": {s.name: s.parameters for s in record.systems},
        "protocol": {p.label: p.parameters for p in record.protocols},
    }
    for owner, parameters in swept.items():
        for name in dict.fromkeys(name for values in parameters.values() for name in values):
            by_label = {label: values.get(name) for label, values in parameters.items()}
            column = f"{owner}_{name}" if name in table else name
            table[column] = table[owner].map(by_label).astype(float)
    return table


def _row(cell: Cell, grid: CellGrid, placings: Placings) -> Row:
    row = system_columns(grid, cell.system, cell.status == "ok") | {
        "condition": cell.condition,
        "status": cell.status,
        "reason": cell.reason,
        "narrow_band": grid.conditions[cell.condition].narrow_band,
        "met": has_met(grid.systems[cell.system], cell.condition),
    }
    row |= placing_columns(grid, placings, cell.system, cell.condition)
    if measures := grid.measured.get((cell.system, cell.condition)):
        row |= measures.columns
        for metric, estimate in measures.estimates.items():
            row |= interval_columns(metric, estimate)
    return row
