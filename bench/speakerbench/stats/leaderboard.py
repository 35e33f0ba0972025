"""Each system's standing over all conditions."""

from speakerbench.stats.comparisons import POOLED, Row, Standings
from speakerbench.stats.grid import CLEAN, Grid, has_met
from speakerbench.stats.table import interval_columns

LEADERBOARD_COLUMNS = (
    "protocol", "system", "vad", "features", "classifier", "origin",
    "status", "reason", "failed_cells", "metric", "rank", "tied",
    "accuracy", "accuracy_low", "accuracy_high",
    "eer", "eer_low", "eer_high", "eer_rank", "eer_tied", "score_norm",
    "clean", "noisy", "noisy_low", "noisy_high", "unmet", "met",
)  # fmt: skip


def leaderboard_rows(grid: Grid, standings: Standings) -> list[Row]:
    def place(name: str) -> tuple[int, int]:
        standing = standings.get((name, POOLED, grid.metric))
        return (grid.apart(name, grid.metric), standing.rank) if standing else (2, 0)

    noisy = [label for label in grid.pooled if label != CLEAN]
    unmet = [c for c in noisy if not any(has_met(grid.systems[name], c) for name in grid.ranked)]
    rows = []
    for name in sorted(grid.systems, key=place):
        row = _description(grid, name)
        for prefix, metric in (("", grid.metric), ("eer_", "eer")):
            standing = standings.get((name, POOLED, metric))
            row[f"{prefix}rank"] = standing.rank if standing else None
            row[f"{prefix}tied"] = bool(standing and standing.tied)
        if (name, POOLED, grid.metric) in standings:
            for metric in grid.all_wrong:
                row |= interval_columns(metric, grid.pool(name, grid.pooled, metric))
            if CLEAN in grid.pooled:
                row["clean"] = grid.pool(name, [CLEAN]).value
            if noisy:
                row |= interval_columns("noisy", grid.pool(name, noisy))
            if unmet:
                row["unmet"] = grid.pool(name, unmet).value
        rows.append(row)
    return rows


def _description(grid: Grid, name: str) -> Row:
    system = grid.systems[name]
    cells = [grid.cells[name, c] for c in grid.conditions if (name, c) in grid.cells]
    failed = [cell for cell in cells if cell.status == "failed"]
    blocked = [] if name in grid.ranked else [c for c in cells if c.status == "not_applicable"]
    worst = next(iter(failed + blocked), None)
    norm = next((cell.score_norm for cell in cells if cell.status == "ok"), "")
    return {
        "protocol": grid.protocol,
        "system": name,
        "vad": system.vad,
        "features": system.features,
        "classifier": system.classifier,
        "origin": system.origin,
        "status": worst.status if worst else "ok",
        "reason": worst.reason if worst else "",
        "failed_cells": len(failed),
        "metric": grid.metric,
        "score_norm": "cohort" if name in grid.cohort else norm,
        "met": ", ".join(system.met),
    }
