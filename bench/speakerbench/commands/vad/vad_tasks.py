"""Runs each detector on each scene under each condition."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from speakerbench.commands.vad.scenes import Fold
from speakerbench.commands.vad.tally import Tally, tally
from speakerbench.contracts.arrays import Float64
from speakerbench.engine.fitting import learns_from_enrolment
from speakerbench.engine.guard import Inapplicable, Setback
from speakerbench.engine.session import Session
from speakerbench.engine.steps import Step
from speakerbench.protocol.clips import batches
from speakerbench.results.record import Fault

DetectorCell: TypeAlias = tuple[str, str]
"""The labels of a detector and of a condition."""


@dataclass(frozen=True)
class Tallies:
    cells: dict[DetectorCell, Float64 | Setback]
    """One `Tally` a row for each speaker or recording, in the order of their names."""
    notes: tuple[str, ...]


def run_detectors(session: Session, folds: Sequence[Fold]) -> Tallies:
    rate, steps = session.workspace.sample_rate, [_steps(session, fold) for fold in folds]
    found = session.compute(
        (batch.clips, cells.values())
        for fold, cells in zip(folds, steps, strict=True)
        for batch in batches(fold.scenes, rate)
    )
    scenes = [(scene, steps[at]) for at, fold in enumerate(folds) for scene in fold.scenes]
    scenes.sort(key=lambda pair: (pair[0].key, pair[0].name))
    units = {unit: row for row, unit in enumerate(sorted({scene.unit for scene, _ in scenes}))}

    def outcome(cell: DetectorCell) -> Float64 | Setback:
        if setbacks := session.setbacks({key for each in steps for key in each[cell].depends_on}):
            return setbacks[0]
        tallies = np.zeros((len(units), len(Tally._fields)))
        for scene, cells in scenes:
            speech = found(cells[cell], scene.key)
            if isinstance(speech, Fault):
                return speech.model_copy(update={"message": f"{speech.message} ({scene.name})"})
            if isinstance(speech, Inapplicable):
                return speech
            seconds = scene.samples / rate
            tallies[units[scene.unit]] += tally(scene.speech, speech, seconds, scene.scored)
        return tallies

    return Tallies({cell: outcome(cell) for cell in steps[0]}, session.notes)


def _steps(session: Session, fold: Fold) -> dict[DetectorCell, Step]:
    chains, known, steps = session.chains, fold.training_set, {}
    for vad in session.grid.choices("vad"):
        method = vad.parts[0]
        if learns_from_enrolment(method) and not known.enrolment and not known.background:
            reason = f"{vad.label} learns, and there is no other speaker or recording to learn from"
            session.dispatcher.fatal[chains.ready(method, known).key] = Inapplicable(reason)
        for condition in session.grid.conditions:
            steps[vad.label, condition.label] = chains.chain([condition, vad], known)["speech"]
    return steps
