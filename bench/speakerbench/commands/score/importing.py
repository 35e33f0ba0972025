"""Scores of an export's trials, as a run that joins the leaderboard."""

import re
import shlex
from pathlib import Path

import numpy as np

from speakerbench.commands.score.precision import moved_note, narrowed
from speakerbench.commands.export.record import (
    TRIALS_FILE,
    Export,
    ExportRecord,
    export_of,
    read_export,
)
from speakerbench.commands.score.submission import Submission
from speakerbench.commands.saving import RUN, default_run_folder, require_room_for, save_run
from speakerbench.contracts.arrays import Float32, Mask
from speakerbench.contracts.corpus import TrialList
from speakerbench.errors import InputError, some_of, suggestion
from speakerbench.io.score_files import join_scores, unscored
from speakerbench.results.folder import with_distinct_probes
from speakerbench.results.output_folder import output_folder
from speakerbench.results.record import Cell, RunRecord, SystemRecord
from speakerbench.results.run import Run
from speakerbench.stats import Analysis

_UNSCORED = "no scores were given"


def import_scores(
    trials: Path, submission: Submission, out: Path | None = None, overwrite: bool = False
) -> tuple[Path, Analysis]:
    """`trials` is an export's folder, or a trial list in it. Returns the run's folder too."""
    run = external_run(trials, submission)
    folder = out or default_run_folder(run.record)
    inputs = [*submission.scores, *filter(None, [submission.failed])]
    with output_folder(folder, RUN, inputs, overwrite) as output:
        require_room_for(run.record, output)
        return folder, save_run(run, output)


def external_run(trials: Path, submission: Submission) -> Run:
    """A cell has all its scores, or none. With none it has failed."""
    folder = export_of(trials) or trials
    export = read_export(folder)
    described, listed = export.record.run, _all_trials(export)
    _require_known_noise(submission, described)
    failed = submission.failures(listed)
    joined = join_scores(submission.scores, listed, failed)
    lacking, start = joined.missing.copy(), 0
    cells, scores = [], dict[tuple[str, str], Float32]()
    for protocol in described.protocols:
        for condition in described.conditions:
            own = slice(start, start := start + protocol.pairs)
            cell = Cell(protocol=protocol.label, system=submission.name, condition=condition.label)
            if (joined.missing[own] | (joined.scores[own] == -np.inf)).all():
                lacking[own] = False
                cells.append(cell.model_copy(update={"status": "failed", "reason": _UNSCORED}))
            elif not (joined.faults or lacking[own].any()):
                scores[cell.protocol, cell.condition], moved = narrowed(joined.scores[own])
                notes = (moved_note(moved),) if moved else ()
                said = {"score_norm": submission.norm, "llr": submission.llr, "notes": notes}
                cells.append(cell.model_copy(update=said))
    if faults := joined.faults + _unscored(export.record, submission, listed, lacking):
        raise InputError(*faults)
    if not scores:
        raise InputError(f"{submission.failed} says that every trial failed. Score some.")
    passed_over = f"{joined.unlisted:,} scores were of no trial in the export, and were not used."
    told = [f"Read {some_of(joined.readings, 3)}.", *([passed_over] if joined.unlisted else [])]
    record = _record(export.record, submission, folder, tuple(told))
    tried = {p.label: key.trials for p, key in zip(described.protocols, export.keys, strict=True)}
    return Run(
        with_distinct_probes(record, tried).model_copy(update={"cells": tuple(cells)}),
        tried,
        lambda cell: scores[cell.protocol, cell.condition],
    )


def _all_trials(export: Export) -> TrialList:
    """In the order of the export's whole list."""
    ids = [names.ravel() for key in export.keys for names in (key.models, key.probes)]
    names = np.unique(np.concatenate(ids))
    enrol, test, target = [], [], []
    for key in export.keys:
        models = names.searchsorted(key.models).astype(np.int32)[key.trials.model]
        for probes in names.searchsorted(key.probes).astype(np.int32):
            enrol.append(models)
            test.append(probes[key.trials.probe])
            target.append(key.trials.target)
    return TrialList(
        names.tolist(), np.concatenate(enrol), np.concatenate(test), np.concatenate(target)
    )


def _require_known_noise(submission: Submission, described: RunRecord) -> None:
    """A misspelt kind would pass for one that the system has never seen."""
    if submission.met:
        from speakerbench.registry.plugins import Registry

        labels = " ".join(condition.label for condition in described.conditions)
        known = {entry.name for entry in Registry.load().entries("corruptor")}
        known |= set(re.findall(r"(?:^|(?<=[ +(,]))\w+(?=$|[ +(,)])", labels))
        if faults := [
            f"--met {kind}: there is no such noise. {suggestion(kind, known)}"
            for kind in submission.met
            if kind not in known
        ]:
            raise InputError(*faults)


def _unscored(
    record: ExportRecord, submission: Submission, listed: TrialList, lacking: Mask
) -> list[str]:
    starts = np.cumsum([0, *(part.pairs for part in record.parts)])

    def place(trial: int) -> str:
        at = int(starts.searchsorted(trial, "right")) - 1
        return f"{record.parts[at].folder}/{TRIALS_FILE}, line {trial - starts[at] + 1}"

    faults = unscored(submission.scores, listed, lacking, place)
    if faults:
        faults[0] += " If the system failed on a probe or a model, list its id in a --failed file."
    return faults


def _record(
    export: ExportRecord, submission: Submission, folder: Path, notes: tuple[str, ...]
) -> RunRecord:
    run, name = export.run, submission.name
    met = tuple(sorted({*export.met, *submission.met} - {"clean"}))
    system = SystemRecord(
        name=name, vad="", features="", classifier=name, origin="external", met=met
    )
    words = ["speakerbench", "score", str(folder), *map(str, submission.scores), "--name", name]
    words += ["--norm", submission.norm, *(["--llr"] if submission.llr else [])]
    words += ["--failed", str(submission.failed)] if submission.failed else []
    words += [word for kind in submission.met for word in ("--met", kind)]
    return run.model_copy(
        update={
            "finished": True,
            "name": name,
            "experiment": run.experiment | {"external": name},
            "command": f"{run.command} --out {shlex.quote(str(folder))}\n{shlex.join(words)}",
            "notes": (*run.notes, *notes),
            "systems": (system,),
        }
    )
