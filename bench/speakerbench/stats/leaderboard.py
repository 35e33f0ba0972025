"""Each system's placing over all conditions."""

from speakerbench.errors import some_of
from speakerbench.stats.comparisons import POOLED, Placings, Row
from speakerbench.stats.grid import CLEAN, CellGrid, has_met
from speakerbench.stats.metrics import ACCURACY, EER, GROUPS
from speakerbench.stats.table import interval_columns, placing_columns, system_columns

LEADERBOARD_COLUMNS = (
    "protocol", "system", "vad", "features", "classifier", "origin",
    "status", "reason", "failed_cells", "metric", "rank", "tied",
    *ACCURACY.columns, *EER.columns, "eer_rank", "eer_tied", "score_norm",
    "clean", "noisy", "noisy_low", "noisy_high", "unmet", "met", "eer_group", "enhancer",
)  # fmt: skip


def leaderboard_rows(grid: CellGrid, placings: Placings) -> list[Row]:
    def place(name: str) -> tuple[int, int]:
        placing = placings.get((name, POOLED, grid.metric))
        return (grid.group(name, grid.metric), placing.rank) if placing else (len(GROUPS), 0)

    noisy = [label for label in grid.pooled if label != CLEAN]
    unmet = [c for c in noisy if not any(has_met(grid.systems[name], c) for name in grid.ranked)]
    rows = []
    for name in sorted(grid.systems, key=place):
        row = _description(grid, name) | placing_columns(grid, placings, name, POOLED)
        if (name, POOLED, grid.metric) in placings:
            for metric in grid.all_wrong:
                if grid.has(name, metric):
                    row |= interval_columns(metric, grid.pool(name, grid.pooled, metric))
            if CLEAN in grid.pooled:
                row["clean"] = grid.pool(name, [CLEAN]).value
            if noisy:
                row |= interval_columns("noisy", grid.pool(name, noisy))
            if unmet:
                row["unmet"] = grid.pool(name, unmet).value
        rows.append(row)
    return rows


def _description(grid: CellGrid, name: str) -> Row:
    system = grid.systems[name]
    cells = [grid.cells[name, c] for c in grid.conditions if (name, c) in grid.cells]
    failed = [cell for cell in cells if cell.status == "failed"]
    blocked = [] if name in grid.ranked else [c for c in cells if c.status == "not_applicable"]
    worst = next(iter(failed + blocked), None)
    status: str = worst.status if worst else "ok"
    reason = worst.reason if worst else ""
    lacking = [label for label in grid.pooled if (name, label) not in grid.cells]
    if lacking and name in grid.score_norms:
        status, reason = "partial", f"It was not run under {some_of(lacking)}."
    elif why := grid.why_lacking(name, grid.metric):
        status, reason = (
            "failed" if failed else "not_applicable",
            f"It has no {grid.metric}: {why}.",
        )
    elif not (blocked or name in grid.ranked) and name in grid.score_norms and grid.ranked:
        extra = some_of([cell.condition for cell in cells if cell.condition not in grid.pooled])
        status, reason = "partial", f"The ranked systems were not run under {extra}."
    return system_columns(grid, name, name in grid.score_norms) | {
        "origin": system.origin,
        "status": status,
        "reason": reason,
        "failed_cells": len(failed),
        "metric": grid.metric,
        "met": ", ".join(system.met),
    }
