"""What was found, as tables."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import pandas as pd

from speakerbench.commands.vad.metrics import Measures, balanced_accuracy, measures
from speakerbench.commands.vad.vad_tasks import DetectorCell, Tallies
from speakerbench.engine.guard import Inapplicable, Setback
from speakerbench.protocol.grid import Grid
from speakerbench.report.content.appendix import fault_title
from speakerbench.results.record import Fault
from speakerbench.stats.estimates import (
    ALPHA,
    Difference,
    Estimate,
    difference,
    holm,
    mean_of,
    model_confidence_set,
)

METRICS = tuple(each.name for each in fields(Measures))


@dataclass(frozen=True)
class Lead:
    """The best detector against the next, in balanced accuracy over all conditions."""

    leader: str
    runner_up: str
    gap: Difference
    not_beaten: tuple[str, ...]
    """Those that are not significantly different from the leader, allowing for its choice."""


@dataclass(frozen=True, eq=False)
class DetectorScores:
    folder: Path
    facts: str
    """The corpus and its size, in one line."""
    table: pd.DataFrame
    """One row for each detector and condition, as in `vad.csv`."""
    comparisons: pd.DataFrame
    """Each detector's balanced accuracy minus the first's, as in `vad-comparisons.csv`."""
    lead: Lead | None
    """None unless two detectors were scored under every condition."""
    faults: tuple[Fault, ...]
    cautions: tuple[str, ...]
    """What a reader must know before trusting the figures."""
    remarks: tuple[str, ...]
    """How the labels, the SNR and the intervals were made."""
    families: Mapping[str, str]
    """For each condition that has an SNR, its label without it."""
    command: str


def score_table(grid: Grid, outcomes: Tallies) -> pd.DataFrame:
    snrs = {condition.label: condition.snr for condition in grid.conditions}
    rows = []
    for (vad, condition), outcome in outcomes.items():
        row: dict[str, Any] = {"dataset": grid.dataset.label, "vad": vad, "condition": condition}
        row |= {"snr": snrs[condition], "status": "ok", "reason": ""}
        if isinstance(outcome, Fault):
            row |= {"status": "failed", "reason": fault_title(outcome)}
        elif isinstance(outcome, Inapplicable):
            row |= {"status": "not_applicable", "reason": outcome.reason}
        else:
            for name, found in vars(measures(outcome)).items():
                row |= {name: found.value, f"{name}_low": found.low, f"{name}_high": found.high}
            row["speech_seconds"], row["non_speech_seconds"] = outcome.sum(axis=0)[:2]
        rows.append(row)
    numbers = [name + suffix for name in METRICS for suffix in ("", "_low", "_high")]
    numbers += ["speech_seconds", "non_speech_seconds"]
    columns = ["dataset", "vad", "condition", "snr", "status", *numbers, "reason"]
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(["snr", *numbers], float))


def lead_of(outcomes: Tallies) -> Lead | None:
    by_detector: dict[str, list[Estimate | None]] = {}
    for (vad, _), accuracy in _accuracies(outcomes).items():
        by_detector.setdefault(vad, []).append(accuracy)
    means = {vad: mean_of([*filter(None, own)]) for vad, own in by_detector.items() if all(own)}
    if len(means) < 2:
        return None
    leader, *rivals = sorted(means, key=lambda vad: -means[vad].value)
    p_values = model_confidence_set(means[leader], [means[vad] for vad in rivals])
    not_beaten = tuple(vad for vad, p in zip(rivals, p_values, strict=True) if p >= ALPHA)
    return Lead(leader, rivals[0], difference(means[leader], means[rivals[0]]), not_beaten)


def comparison_table(outcomes: Tallies) -> pd.DataFrame:
    reference, accuracies = next(iter(outcomes))[0], _accuracies(outcomes)
    rows = []
    for (vad, condition), accuracy in accuracies.items():
        if vad != reference and accuracy and (other := accuracies[reference, condition]):
            found = difference(accuracy, other)
            rows.append(
                (vad, reference, condition, found.value, found.low, found.high, found.p_value)
            )
    numbers = ["difference", "difference_low", "difference_high", "p_value"]
    table = pd.DataFrame(rows, columns=["vad", "reference", "condition", *numbers])
    table["p_holm"] = holm(table["p_value"].to_numpy(float))
    table["significant"] = table["p_holm"] < ALPHA
    return table


def _accuracies(outcomes: Tallies) -> dict[DetectorCell, Estimate | None]:
    return {
        cell: None if isinstance(outcome, Setback) else balanced_accuracy(outcome)
        for cell, outcome in outcomes.items()
    }
