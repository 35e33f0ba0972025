"""Rows of a results table, traced to their run, and the paired test between two such sets."""

import uuid
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from speakerbench.errors import InputError, some_of
from speakerbench.results.comparability import other_noise, shared_protocols
from speakerbench.results.record import ProtocolRecord
from speakerbench.stats.estimates import Difference, Estimate, difference
from speakerbench.stats.findings import Analysis
from speakerbench.stats.jackknife import speakers_by_appearance

_ORIGIN = "speakerbench_run"
_CELL = ["protocol", "system", "condition"]
_REFUSAL = "The two sets of rows cannot be paired"


class _Origin(str):
    """Leads from a table to its run. pandas hands `attrs` on to each selection and copy.

    It is a string, and is saved as one, so that a table can still be pickled or go to Parquet.
    """

    analysis: Analysis

    def __deepcopy__(self, memo: Any) -> "_Origin":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)


@dataclass(frozen=True, eq=False)
class RowSelection:
    analysis: Analysis
    protocol: ProtocolRecord
    cells: list[tuple[str, str]]

    def mean(self, metric: str | None) -> Estimate:
        """With the speakers in an order that two runs on the same trials share."""
        label = self.protocol.label
        mean = self.analysis.grids[label].mean(self.cells, metric)
        order = speakers_by_appearance(self.analysis.run.trials[label])
        return replace(mean, deviations=mean.deviations[order])


def traceable_table(analysis: Analysis) -> pd.DataFrame:
    """A copy of the results table, whose rows `paired_test` can trace to this run."""
    origin, table = _Origin(uuid.uuid4().hex), analysis.table.copy()
    origin.analysis = analysis
    table.attrs[_ORIGIN] = origin
    return table


def paired_test(
    own: Analysis, first: pd.DataFrame, second: pd.DataFrame, metric: str | None
) -> Difference:
    """Rows that have lost their origin are taken to be of `own`, if their figures prove it."""
    one, two = _select(first, own), _select(second, own)
    if one.analysis is two.analysis and one.protocol != two.protocol:
        raise InputError(f"{_REFUSAL}: they are of two protocols. Select one for both.")
    require_comparable(one, two)
    metric = metric or one.analysis.metric(one.protocol.label)
    return difference(one.mean(metric), two.mean(metric))


def _select(rows: pd.DataFrame, own: Analysis) -> RowSelection:
    if not (isinstance(rows, pd.DataFrame) and set(_CELL) <= set(rows.columns)):
        raise InputError(f"paired_test needs rows of a run's table, with {', '.join(_CELL)}.")
    if rows["protocol"].nunique() != 1:
        raise InputError("paired_test needs rows on both sides, all of one protocol")
    origin = rows.attrs.get(_ORIGIN)
    analysis = origin.analysis if isinstance(origin, _Origin) else own
    cells = pd.MultiIndex.from_frame(rows[_CELL])
    known = analysis.table.set_index(_CELL)
    figures = [name for m in analysis.metrics.values() for name in m.columns if name in rows]
    # Selecting keeps the origin, and so does rounding. Joining two tables loses it.
    is_traced = bool(cells.isin(known.index).all())
    if is_traced and not isinstance(origin, _Origin):
        given, held = rows[figures].to_numpy(float), known.loc[cells, figures]
        is_traced = bool(figures) and np.allclose(given, held, equal_nan=True)
    if not is_traced:
        raise InputError(
            "paired_test cannot tell which run these rows are of. Select each side from the "
            "`table` of one run; `load_results(folder).table` gives that of a saved run."
        )
    (protocol,) = (p for p in analysis.record.protocols if p.label == rows["protocol"].iloc[0])
    return RowSelection(
        analysis, protocol, list(zip(rows["system"], rows["condition"], strict=True))
    )


def require_comparable(one: RowSelection, two: RowSelection) -> None:
    """Two runs must have the same trials, audio and noise."""
    if one.analysis is two.analysis:
        return
    first, second = (
        side.analysis.record.model_copy(update={"protocols": (side.protocol,)})
        for side in (one, two)
    )
    shared_protocols(first, second, _REFUSAL)
    conditions = {label for _, label in one.cells} & {label for _, label in two.cells}
    if differing := other_noise(one.protocol, two.protocol, sorted(conditions)):
        raise InputError(
            f"{_REFUSAL}: their noise differs under {some_of(differing)}. Run both with one seed "
            "and the same corruptors."
        )
