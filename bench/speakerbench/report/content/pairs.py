"""Any two systems: the estimates from which the page works out their paired tests."""

import base64
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from speakerbench.report.content.view import ProtocolView
from speakerbench.report.document import Block, Either, PairPicker
from speakerbench.report.wording import decimals_of
from speakerbench.stats.estimates import ALPHA, Estimate, t_quantile
from speakerbench.stats.metrics import RunMetric

# A page should stay under 5 MB, and each system also takes room in its tables and charts.
_MOST_BYTES, _LEAST_BYTES, _BYTES_A_SYSTEM = 2_200_000, 200_000, 1_200
_BYTES_AN_ESTIMATE, _BYTES_A_DEVIATION = 70, 16 / 3


def pair_picker(view: ProtocolView) -> list[Block]:
    grid = view.grid
    systems = [row["system"] for row in view.board if row["system"] in grid.score_norms]
    if len(systems) < 2 or not (view.ranked and view.knows_speakers):
        return []
    tried = {
        name: {
            label
            for label in grid.conditions
            if (cell := grid.cells.get((name, label))) and cell.status != "not_applicable"
        }
        for name in systems
    }
    # Each condition alone, and each set of conditions that two systems share.
    kinds = dict.fromkeys(map(frozenset, tried.values()))
    shared = (tuple(c for c in grid.conditions if c in a and c in b) for a in kinds for b in kinds)
    pools = list(dict.fromkeys([*((label,) for label in grid.conditions), *filter(None, shared)]))

    def size(count: int) -> float:
        width = min(count, len(grid.all_wrong[view.metric.name].deviations))
        return len(pools) * count * (_BYTES_AN_ESTIMATE + _BYTES_A_DEVIATION * width)

    share = _MOST_BYTES / len(view.analysis.record.protocols)
    room = max(share - _BYTES_A_SYSTEM * len(systems), min(share, _LEAST_BYTES))
    count = next((n for n in range(len(systems), 2, -1) if size(n) <= room), 2)
    names = list(dict.fromkeys([view.metric.name, *grid.all_wrong]))
    metrics = [grid.metrics[name] for name in names[: max(1, int(room // size(count)))]]
    caption = (
        "A paired test on the same trials. Each condition's p has Holm's correction for the number "
        "of conditions. Nothing is corrected for the number of pairs that you try, so a pair may "
        "differ here and not in the leaderboard."
    )
    if count < len(systems) or len(metrics) < len(names):
        caption += (
            " To keep this page small, some systems or metrics are left to the versus command."
        )
    kept = {name: tried[name] for name in systems[:count]}
    estimates = {
        "alpha": ALPHA,
        "systems": list(kept),
        "pools": [[view.heading(label) for label in pool] for pool in pools],
        "metrics": [_metric(view, metric, kept, pools) for metric in metrics],
    }
    return [Either(page=[PairPicker(estimates, caption)])]


def _metric(
    view: ProtocolView,
    metric: RunMetric,
    tried: Mapping[str, set[str]],
    pools: Sequence[Sequence[str]],
) -> dict[str, Any]:
    grid = view.grid
    known = {name for name in tried if grid.has(name, metric.name)}
    span = metric.limits[1] - metric.limits[0]
    return {
        "name": metric.name,
        "title": metric.title,
        "direction": metric.direction,
        "percent": metric.percent,
        "decimals": decimals_of(metric, view.is_trial_list),
        "span": span if math.isfinite(span) else None,
        "groups": [grid.group(name, metric.name) for name in tried],
        "pools": [
            packed(
                [
                    grid.pool(name, pool, metric.name)
                    if name in known and labels.issuperset(pool)
                    else None
                    for name, labels in tried.items()
                ]
            )
            for pool in pools
        ],
    }


def packed(estimates: Sequence[Estimate | None]) -> dict[str, Any]:
    """For each system its figures, and a row of deviations as 32-bit floats."""
    speakers = max((len(e.deviations) for e in estimates if e), default=0)
    deviations = np.array([e.deviations if e else np.zeros(speakers) for e in estimates])
    if speakers > len(estimates):
        # A test needs only the distances between rows, which this rotation keeps in fewer columns.
        deviations = np.linalg.qr(deviations.T).R.T
    return {
        "figures": [e and _figures(e) for e in estimates],
        "deviations": base64.b64encode(deviations.astype("<f4").tobytes()).decode(),
    }


def _figures(estimate: Estimate) -> list[float]:
    degrees = estimate.degrees
    quantile = t_quantile(degrees, 1 - ALPHA / 2) if degrees else 0
    rest = degrees, quantile, estimate.trials, estimate.cells, estimate.unit
    return [estimate.value, *(float(f"{number:.7g}") for number in rest)]
