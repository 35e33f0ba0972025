"""How each system's accuracy falls along an SNR curve."""

import math
from collections.abc import Sequence

from speakerbench.stats.comparisons import Row
from speakerbench.stats.grid import CLEAN, CellGrid, has_met
from speakerbench.stats.metrics import ACCURACY
from speakerbench.stats.table import interval_columns

ROBUSTNESS_COLUMNS = (
    "protocol", "system", "family", "met", "clean_accuracy",
    "accuracy", "accuracy_low", "accuracy_high", "half_snr", "half_snr_is",
)  # fmt: skip


def robustness_rows(grid: CellGrid) -> list[Row]:
    if grid.metric != ACCURACY.name:
        return []
    curves: dict[str, dict[str, float]] = {}
    for label in grid.pooled:
        condition = grid.conditions[label]
        if condition.snr is not None:
            curves.setdefault(condition.family, {})[label] = condition.snr
    rows: list[Row] = []
    for name in grid.ranked:
        clean = grid.pool(name, [CLEAN]).value if (name, CLEAN) in grid.measured else math.nan
        for family, snrs in curves.items():
            points = [(snr, grid.pool(name, [label]).value) for label, snr in snrs.items()]
            # A crash says nothing of the SNR at which accuracy falls.
            whole = all((name, label) in grid.measured for label in snrs)
            snr, relation = half_snr(points, clean) if whole else (math.nan, "")
            rows.append(
                {"protocol": grid.protocol, "system": name, "family": family}
                | {"met": has_met(grid.systems[name], family), "clean_accuracy": clean}
                | interval_columns("accuracy", grid.pool(name, snrs))
                | {"half_snr": snr, "half_snr_is": relation}
            )
    return rows


def half_snr(points: Sequence[tuple[float, float]], clean: float) -> tuple[float, str]:
    """Where accuracy first reaches half of `clean` as the SNR falls. Points are (dB, accuracy)."""
    if not clean > 0:
        return math.nan, ""
    falling = sorted(points, reverse=True)
    for position, (snr, accuracy) in enumerate(falling):
        if accuracy <= clean / 2:
            if not position:
                return snr, "above"
            last_snr, last = falling[position - 1]
            return snr + (last_snr - snr) * (clean / 2 - accuracy) / (last - accuracy), "at"
    return falling[-1][0], "below"
