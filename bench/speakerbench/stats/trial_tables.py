"""A run's trials as tables, with the user's ids: all of them, or the worst."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from speakerbench.contracts.arrays import Float32, Indices
from speakerbench.errors import InputError
from speakerbench.results.record import Cell
from speakerbench.results.run import Run
from speakerbench.results.trials import Trials
from speakerbench.stats.mistakes import KINDS, mistakes_of

_MOST_ROWS = 30_000_000


def scores_table(run: Run, cells: Sequence[Cell]) -> pd.DataFrame:
    """One row for each trial of each cell."""
    count = sum(len(run.trials[cell.protocol].probe) for cell in cells)
    if count > _MOST_ROWS and len(cells) > 1:
        raise InputError(
            f"These {len(cells):,} cells have {count:,} scores, which would fill the memory. Ask "
            "for one system or one condition at a time."
        )
    tables = [_rows(run.trials[c.protocol], c, run.scores(c), slice(None)) for c in cells]
    return pd.concat(tables, ignore_index=True)


def worst_trials(run: Run, cells: Sequence[Cell], most: int) -> pd.DataFrame:
    """The `most` of each kind of error that are wrong by the widest margin, over all the cells.

    Each row's label is its position among its protocol's trials.
    """
    if most < 1:
        raise InputError(f"most is {most}: ask for 1 error or more.")
    tables = []
    for cell in cells:
        trials, scores = run.trials[cell.protocol], run.scores(cell)
        for found in mistakes_of(trials, scores):
            margin = np.abs(scores[found.pairs] - found.needed)
            worst = np.argsort(-margin, kind="stable")[:most]
            table = _rows(trials, cell, scores, found.pairs[worst]).set_axis(found.pairs[worst])
            table.insert(0, "error", pd.Series(found.kind, table.index))
            after = list(table).index("score") + 1
            table.insert(after, "against", found.needed[worst])
            table.insert(after + 1, "margin", margin[worst])
            tables.append(table)
    table = pd.concat([each for each in tables if len(each)] or tables[:1])
    table = table.sort_values("margin", ascending=False, kind="stable")
    table = table.sort_values("error", key=lambda kinds: kinds.map(KINDS.index), kind="stable")
    return table.groupby("error").head(most)


def errors_by_speaker(run: Run, cells: Sequence[Cell]) -> pd.DataFrame:
    """A row for each speaker, those with the greatest share of the errors first.

    The cells are of one protocol. Each kind of error weighs the same in `share`, because false
    matches far outnumber the others.
    """
    trials = run.trials[cells[0].protocol]
    counts: dict[str, Any] = {}
    for cell in cells:
        for found in mistakes_of(trials, run.scores(cell)):
            column = found.kind.replace(" ", "_")
            counts[column] = counts.get(column, 0) + found.by_speaker(trials)
    shares = [own / own.sum() for own in counts.values() if own.any()]
    share = np.mean(shares, axis=0) if shares else 0.0
    probes = np.bincount(trials.probe_speaker, minlength=len(trials.speakers))
    columns = {"speaker": trials.speakers, "share": share, **counts, "probes": probes}
    table = pd.DataFrame(columns)
    return table.sort_values("share", ascending=False, kind="stable", ignore_index=True)


def _rows(trials: Trials, cell: Cell, scores: Float32, pairs: Indices | slice) -> pd.DataFrame:
    def texts(values: Any, positions: Any) -> Any:
        """Each distinct text is made once, however many rows have it."""
        return pd.Index(values.tolist()).take(positions)

    model, probe = trials.model[pairs], trials.probe[pairs]
    columns = {
        "protocol": cell.protocol,
        "system": cell.system,
        "condition": cell.condition,
        "model": texts(trials.models, model),
        "probe": texts(trials.probes, probe),
        "model_speaker": texts(trials.speakers, trials.model_speaker[model]),
        "probe_speaker": texts(trials.speakers, trials.probe_speaker[probe]),
        "target": trials.target[pairs],
        "score": scores[pairs],
    }
    for side, details, positions in (
        ("model", trials.model_details, model),
        ("probe", trials.probe_details, probe),
    ):
        if details.seconds is not None:
            columns[f"{side}_duration"] = details.seconds[positions]
        for name, values in details.attributes.items():
            columns.setdefault(f"{side}_{name}", texts(values, positions))
    return pd.DataFrame(columns)
