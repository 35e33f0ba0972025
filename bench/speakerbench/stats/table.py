"""The rows of `results.csv`."""

from collections.abc import Mapping

import pandas as pd

from speakerbench.results.record import Cell, RunRecord
from speakerbench.stats.cells import DCF_PRIORS, OPEN_SET_FALSE_ALARMS
from speakerbench.stats.comparisons import Row, Standings
from speakerbench.stats.estimates import Estimate, interval
from speakerbench.stats.grid import Grid, has_met

_COUNTS = ("trials", "failed", "unknown")
_COLUMNS = (
    "dataset", "protocol", "system", "vad", "features", "classifier", "condition",
    "status", "reason", *_COUNTS,
    "accuracy", "accuracy_low", "accuracy_high", "top5", "speaker_accuracy",
    "eer", "eer_low", "eer_high", *DCF_PRIORS, "min_cllr", "cllr", *OPEN_SET_FALSE_ALARMS,
    "score_norm", "tied", "eer_tied", "met",
)  # fmt: skip


def interval_columns(name: str, estimate: Estimate) -> Row:
    bounds = interval(estimate)
    return {name: bounds.value, f"{name}_low": bounds.low, f"{name}_high": bounds.high}


def results_table(
    record: RunRecord, grids: Mapping[str, Grid], standings: Mapping[str, Standings]
) -> pd.DataFrame:
    rows = [
        {"dataset": record.dataset} | _row(cell, grids[cell.protocol], standings[cell.protocol])
        for cell in record.cells
    ]
    table = pd.DataFrame(rows, columns=_COLUMNS).astype(dict.fromkeys(_COUNTS, "Int64"))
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


def _row(cell: Cell, grid: Grid, standings: Standings) -> Row:
    system = grid.systems[cell.system]
    row: Row = {
        "protocol": cell.protocol,
        "system": cell.system,
        "vad": system.vad,
        "features": system.features,
        "classifier": system.classifier,
        "condition": cell.condition,
        "status": cell.status,
        "reason": cell.reason,
        "score_norm": cell.score_norm if cell.status == "ok" else "",
        "met": has_met(system, cell.condition),
    }
    for column, metric in (("tied", grid.metric), ("eer_tied", "eer")):
        standing = standings.get((cell.system, cell.condition, metric))
        row[column] = bool(standing and standing.tied)
    if measures := grid.measured.get((cell.system, cell.condition)):
        row |= measures.columns
        for metric, estimate in measures.estimates.items():
            row |= interval_columns(metric, estimate)
    return row
