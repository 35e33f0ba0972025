"""Outside systems as a whole run, which merges, gates and reports like any other."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from speakerbench.commands.export.record import export_of
from speakerbench.commands.metrics import metric_records
from speakerbench.commands.run import Finished
from speakerbench.commands.run_record import described_methods, installed_versions
from speakerbench.commands.saving import RUN, default_run_folder, require_room_for, save_run
from speakerbench.commands.score.back_ends import BackEnds
from speakerbench.commands.score.bare_list import listed_evaluation
from speakerbench.commands.score.evaluation import CellScores, Evaluation, SystemScores
from speakerbench.commands.score.exported import exported_evaluation
from speakerbench.commands.score.given_embeddings import given_embeddings
from speakerbench.commands.score.given_scores import given_scores
from speakerbench.commands.score.selection import chosen_on_dev
from speakerbench.commands.score.submission import Submission
from speakerbench.engine.normalisation import Normalised
from speakerbench.engine.outcome import set_back
from speakerbench.errors import InputError, suggestion
from speakerbench.registry.fingerprint import Fingerprints
from speakerbench.registry.plugins import Registry
from speakerbench.results.output_folder import output_folder
from speakerbench.results.record import Cell, RunRecord, SystemRecord
from speakerbench.results.run import Run

_UNSCORED = "no scores were given"


def score_submission(
    submission: Submission, registry: Registry, out: Path | None = None, overwrite: bool = False
) -> Finished:
    """`submission.trials` is a bare list, an export's folder, or a list in an export."""
    back_ends = BackEnds.of(submission, registry)
    export = export_of(submission.trials)
    evaluation = (
        exported_evaluation(export, submission)
        if export
        else listed_evaluation(submission, back_ends.needs_dev)
    )
    _require_known_noise(submission.met, evaluation.record, registry)
    record = _described(evaluation.record, submission, back_ends)
    folder = out or default_run_folder(record)
    with output_folder(folder, RUN, submission.inputs(), overwrite) as output:
        require_room_for(record, output)
        systems = list(_systems(evaluation, submission, back_ends))
        run = _assembled(record, evaluation, submission, systems)
        return Finished(folder, save_run(run, output, metrics=back_ends.metrics))


def _systems(
    evaluation: Evaluation, submission: Submission, back_ends: BackEnds
) -> Iterator[SystemScores]:
    """One file's embeddings are in memory at a time."""
    failed = submission.failures(evaluation.listed)
    for name in submission.embeddings:
        systems = list(
            given_embeddings(name, back_ends.classifiers, evaluation, submission, failed)
        )
        if back_ends.selected_by:
            dev = evaluation.dev[~failed[evaluation.dev]]
            systems = chosen_on_dev(systems, evaluation.target[dev], back_ends.selected_by)
        yield from systems
    for name in submission.scores:
        yield from given_scores(name, back_ends.normalisers, evaluation, submission, failed)


def _require_known_noise(met: Sequence[str], record: RunRecord, registry: Registry) -> None:
    """A misspelt kind would pass for one that the system has never seen."""
    if met:
        labels = " ".join(condition.label for condition in record.conditions)
        known = {entry.name for entry in registry.entries("corruptor")}
        known |= set(re.findall(r"(?:^|(?<=[ +(,]))\w+(?=$|[ +(,)])", labels))
        if faults := [
            f"--met {kind}: there is no such noise. {suggestion(kind, known)}"
            for kind in met
            if kind not in known
        ]:
            raise InputError(*faults)


def _described(record: RunRecord, submission: Submission, back_ends: BackEnds) -> RunRecord:
    fingerprints = Fingerprints()
    labels = [each.label for each in back_ends.asked]
    metrics = [each.label for each in back_ends.metrics]
    keys: dict[str, Any] = {"external": " + ".join(submission.systems), "back_ends": labels}
    if not record.experiment:
        keys |= {"files": submission.files(), "seed": submission.seed, "select": submission.select}
    commands = record.command, submission.command(labels, metrics)
    return record.model_copy(
        update={
            "name": submission.title,
            "experiment": record.experiment | keys,
            "command": "\n".join(filter(None, commands)),
            "versions": record.versions or installed_versions(fingerprints),
            "methods": record.methods | described_methods(back_ends.used, fingerprints),
            "notes": (*record.notes, *back_ends.notes),
            "metrics": metric_records(back_ends.metrics) or record.metrics,
        }
    )


def _assembled(
    record: RunRecord,
    evaluation: Evaluation,
    submission: Submission,
    systems: Sequence[SystemScores],
) -> Run:
    met = tuple(sorted({*evaluation.met, *submission.met} - {"clean"}))
    named = {(own := _system(each, submission, met)).name: (own, each) for each in systems}
    if len(named) < len(systems):
        raise InputError("Two systems have one name. Give each --embeddings and --scores its own.")
    results = {
        (protocol.label, name, condition.label): each.cells[protocol.label, condition.label]
        for protocol in record.protocols
        for name, (_, each) in named.items()
        for condition in record.conditions
    }
    done = {
        "finished": True,
        "notes": tuple(dict.fromkeys([*record.notes, *(n for x in systems for n in x.notes)])),
        "systems": tuple(own for own, _ in named.values()),
        "cells": tuple(_cell(*place, result) for place, result in results.items()),
    }
    scores = {place: own.scores for place, own in results.items() if isinstance(own, Normalised)}
    return Run(
        record.model_copy(update=done),
        evaluation.trials,
        lambda cell: scores[cell.protocol, cell.system, cell.condition],
    )


def _system(system: SystemScores, submission: Submission, met: tuple[str, ...]) -> SystemRecord:
    name, back_end = system.source, system.back_end
    stages: dict[str, Any] = {"vad": "", "features": "", "classifier": name}
    if back_end:
        stages |= {"features": name, "classifier": back_end.label, "parameters": back_end.swept}
        name = f"{name} / {back_end.label}" if submission.classifiers else name
    return SystemRecord(name=name, **stages, origin="external", met=met)


def _cell(protocol: str, system: str, condition: str, result: CellScores) -> Cell:
    cell = Cell(protocol=protocol, system=system, condition=condition)
    if result is None:
        return cell.model_copy(update={"status": "failed", "reason": _UNSCORED})
    if not isinstance(result, Normalised):
        return set_back(cell, [result])
    said = {"score_norm": result.score_norm, "llr": result.llr, "notes": result.notes}
    return cell.model_copy(update=said)
