"""Any two entries: the estimates from which the page works out their paired tests."""

import math
from collections.abc import Sequence
from typing import Any

from speakerbench.report.board.view import BoardView
from speakerbench.report.content.pairs import packed
from speakerbench.report.document import Block, Either, PairPicker
from speakerbench.report.wording import capitalised
from speakerbench.stats.estimates import ALPHA
from speakerbench.stats.metrics import GROUPS
from speakerbench.stats.standings import RANKED_LEVELS, Scope, Standing


def pair_picker(view: BoardView) -> list[Block]:
    standings, metric = view.standings, view.metric
    names = list(standings.overall)
    if len(names) < 2:
        return []
    scopes = [scope for level in RANKED_LEVELS for scope in standings.at(level)]
    estimates = {
        "alpha": ALPHA,
        "systems": names,
        "metrics": [
            metric.model_dump(include={"name", "title", "percent"})
            | {"direction": metric.direction, "decimals": view.decimals}
        ],
        "scopes": [_scope(s, [standings.scopes[s][name] for name in names]) for s in scopes],
    }
    caption = (
        "A paired test on the same trials. Below the first row, p has Holm's correction for the "
        "number of rows. Nothing is corrected for the number of pairs that you try, so two systems "
        "may differ here though their rank ranges overlap."
    )
    return [Either(page=[PairPicker(estimates, caption)])]


def _scope(scope: Scope, rows: Sequence[Standing]) -> dict[str, Any]:
    first = rows[0].error
    return {
        "label": f"Task: {scope.name}" if scope.level == "task" else capitalised(scope.name),
        "span": first.highest if math.isfinite(first.highest) else None,
        "groups": [GROUPS.index(own.ranked_among) for own in rows],
        "weights": first.weights,
        "corpora": [packed(parts) for parts in zip(*(r.error.parts for r in rows), strict=True)],
    }
