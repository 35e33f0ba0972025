"""Runs each detector on each scene under each condition."""

from collections.abc import Sequence
from itertools import product
from typing import TypeAlias

import numpy as np

from speakerbench.commands.vad.scenes import Fold
from speakerbench.commands.vad.tally import Tally, tally
from speakerbench.contracts.arrays import Float64
from speakerbench.engine.chains import Chain
from speakerbench.engine.fitting import learns_from_enrolment
from speakerbench.engine.guard import Inapplicable, Setback
from speakerbench.engine.session import Session
from speakerbench.engine.steps import Step
from speakerbench.engine.training_set import TrainingSet
from speakerbench.protocol.clips import batches
from speakerbench.registry.spec import Choice
from speakerbench.results.record import Fault
from speakerbench.results.system_names import system_name

DetectorCell: TypeAlias = tuple[str, str]
"""The labels of a detector, after any enhancer's, and of a condition."""


Tallies: TypeAlias = dict[DetectorCell, Float64 | Setback]
"""One `Tally` a row for each speaker or recording, in the order of their names."""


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

    return {cell: outcome(cell) for cell in steps[0]}


def _steps(session: Session, fold: Fold) -> dict[DetectorCell, Step]:
    chains, known, steps = session.chains, fold.training_set, {}
    for stages in product(session.grid.choices("enhancer"), session.grid.choices("vad")):
        name = system_name({stage.kind: stage.label for stage in stages})
        if not known.enrolment and not known.background:
            _refuse_to_learn(session, stages, known)
        for condition in session.grid.conditions:
            steps[name, condition.label] = chains.chain([condition, *stages], known)["speech"]
    return steps


def _refuse_to_learn(session: Session, stages: Sequence[Choice], nothing: TrainingSet) -> None:
    chain: Chain = {}
    for stage in stages:
        if learns_from_enrolment(method := stage.parts[0]):
            fitted = session.chains.ready(method, nothing, chain.get("enhanced"))
            reason = "learns, and there is no other speaker or recording to learn from"
            session.dispatcher.fatal[fitted.key] = Inapplicable(f"{stage.label} {reason}")
        chain = session.chains.chain([stage], nothing, chain)
