"""What each method of a stage is worth, averaged over the rest of the grid."""

from speakerbench.results.record import STAGES
from speakerbench.stats.comparisons import Row
from speakerbench.stats.estimates import Estimate, difference, mean_of
from speakerbench.stats.grid import CellGrid
from speakerbench.stats.table import interval_columns

EFFECT_COLUMNS = (
    "protocol", "stage", "method", "metric", "mean", "mean_low", "mean_high",
    "effect", "effect_low", "effect_high", "systems",
)  # fmt: skip


def stage_effects(grid: CellGrid) -> list[Row]:
    # A crash in one classifier says nothing of the VAD before it, so only whole systems count.
    whole = [
        name
        for name in grid.ranked
        if grid.systems[name].origin == "grid"
        and all((name, label) in grid.measured for label in grid.pooled)
    ]
    first = min((grid.group(name, grid.metric) for name in whole), default=0)
    alike = [name for name in whole if grid.group(name, grid.metric) == first]
    pooled = {name: grid.pool(name, grid.pooled) for name in alike}
    return [row for stage in STAGES for row in _effects(grid, stage, pooled)]


def _effects(grid: CellGrid, stage: str, pooled: dict[str, Estimate]) -> list[Row]:
    by_method: dict[str, dict[tuple[str, ...], Estimate]] = {}
    for name, estimate in pooled.items():
        system = grid.systems[name]
        rest = tuple(getattr(system, other) for other in STAGES if other != stage)
        by_method.setdefault(getattr(system, stage), {})[rest] = estimate
    if len(by_method) < 2:
        return []
    shared = sorted(set.intersection(*(set(settings) for settings in by_method.values())))
    if not shared:
        return []
    means = {m: mean_of([settings[rest] for rest in shared]) for m, settings in by_method.items()}
    overall = mean_of(list(means.values()))
    rows: list[Row] = []
    direction = grid.metrics[grid.metric].direction
    for method in sorted(means, key=lambda m: -direction * means[m].value):
        effect = difference(means[method], overall)
        rows.append(
            {"protocol": grid.protocol, "stage": stage, "method": method, "metric": grid.metric}
            | interval_columns("mean", means[method])
            | {"effect": effect.value, "effect_low": effect.low, "effect_high": effect.high}
            | {"systems": len(shared)}
        )
    return rows
