"""`baseline.json`: all that the gate needs of a run, small enough to commit."""

import math
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import Field, FiniteFloat, JsonValue

from speakerbench.contracts.arrays import Indices
from speakerbench.errors import InputError
from speakerbench.results.consistency import repeats
from speakerbench.results.json_files import read_json
from speakerbench.results.record import (
    FORMAT_VERSION,
    MetricRecord,
    ProtocolRecord,
    Record,
    ScoreNorm,
    Status,
    SystemRecord,
)
from speakerbench.results.run import Run
from speakerbench.stats.cells import measure
from speakerbench.stats.estimates import Estimate
from speakerbench.stats.jackknife import speakers_by_appearance
from speakerbench.stats.metrics import METRICS, metrics_of

_DIGITS = 5


class RoundedEstimate(Record):
    """An `Estimate`, its deviations as whole numbers of `unit`."""

    value: FiniteFloat
    degrees: Annotated[FiniteFloat, Field(ge=0)]
    trials: Annotated[FiniteFloat, Field(ge=1)]
    unit: Annotated[FiniteFloat, Field(gt=0)]
    deviations: tuple[Annotated[int, Field(ge=-(10**_DIGITS), le=10**_DIGITS)], ...]

    @classmethod
    def of(cls, estimate: Estimate, order: Indices | slice = slice(None)) -> Self:
        largest = max(float(np.abs(estimate.deviations).max()), 1e-9)
        unit = float(f"1e{math.ceil(math.log10(largest)) - _DIGITS}")
        return cls(
            value=estimate.value,
            degrees=round(estimate.degrees, 3),
            trials=round(estimate.trials, 3),
            unit=unit,
            deviations=np.rint(estimate.deviations[order] / unit).astype(int).tolist(),
        )

    def estimate(self) -> Estimate:
        return Estimate(
            self.value, np.array(self.deviations) * self.unit, self.degrees, self.trials
        )


class BaselineCell(Record):
    protocol: str
    system: str
    condition: str
    status: Status
    reason: str
    """Of an `ok` cell: the first fault of a plugin on some probe, if there was one."""
    score_norm: ScoreNorm
    metrics: dict[str, RoundedEstimate]
    lacking: dict[str, str] = Field(default_factory=dict)
    """Why it has no figure in one of the run's metrics."""

    def shape(self) -> dict[str, int]:
        """The speakers in accuracy and the EER. Cells on the same trials agree in this."""
        return {m: len(found.deviations) for m, found in self.metrics.items() if m in METRICS}


class GateBaseline(Record):
    format: int = FORMAT_VERSION
    name: str
    dataset: str
    seed: int
    sample_rate: int
    systems: tuple[SystemRecord, ...]
    protocols: tuple[ProtocolRecord, ...]
    cells: tuple[BaselineCell, ...]
    methods: dict[str, JsonValue] = Field(default_factory=dict)
    """As in `run.json`. Format 1 has none."""
    metrics: tuple[MetricRecord, ...] = ()


def summarise(run: Run) -> GateBaseline:
    record, measured = run.record, measure(run)
    orders = {label: speakers_by_appearance(trials) for label, trials in run.trials.items()}
    cells = []
    for cell in record.cells:
        measures = measured[cell.protocol].cells.get((cell.system, cell.condition))
        estimates = measures.estimates if measures else {}
        fault = next((f"{fault.method}: {fault.message}" for fault in cell.faults), "")
        summary = BaselineCell(
            protocol=cell.protocol,
            system=cell.system,
            condition=cell.condition,
            status=cell.status,
            reason=fault if measures else cell.reason,
            score_norm=cell.score_norm,
            metrics={m: RoundedEstimate.of(e, orders[cell.protocol]) for m, e in estimates.items()},
            lacking=dict(measures.lacking) if measures else {},
        )
        cells.append(summary)
    shared = {name: getattr(record, name) for name in GateBaseline.model_fields}
    return GateBaseline.model_validate(shared | {"cells": tuple(cells)})


def read_summary(path: Path) -> GateBaseline:
    summary = read_json(path, GateBaseline)
    faults = list(repeats("cell", ((c.protocol, c.system, c.condition) for c in summary.cells)))
    protocols, systems = {p.label for p in summary.protocols}, {s.name for s in summary.systems}
    shapes: dict[str, dict[str, int]] = {}
    metrics = metrics_of(summary.metrics)
    for cell in summary.cells:
        name = f"the cell of {cell.system!r} under {cell.condition!r}"
        shape = cell.shape()
        if cell.protocol not in protocols or cell.system not in systems:
            faults.append(f"{name} names a protocol or system that is not listed")
        elif len({len(found.deviations) for found in cell.metrics.values()}) > 1 or (
            cell.status == "ok" and shapes.setdefault(cell.protocol, shape) != shape
        ):
            faults.append(f"{name} has other metrics or speakers than the rest")
        for metric in (metrics[own] for own in cell.metrics if own in metrics):
            low, high = metric.limits
            if not low <= cell.metrics[metric.name].value <= high:
                faults.append(f"the {metric.title} of {name} is outside {low:g} to {high:g}")
    if faults:
        raise InputError(*(f"{path} is damaged: {fault}. Copy it again." for fault in faults))
    return summary
