"""A whole run, from a grid to its folder."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from speakerbench.cache.edits import was_edited
from speakerbench.commands.run_record import describe
from speakerbench.engine.outcome import Outcome, protocol_noise
from speakerbench.engine.plan import Plan, open_corpus
from speakerbench.engine.runner import Runner
from speakerbench.engine.score_store import Ledger
from speakerbench.engine.session import Options, open_session
from speakerbench.errors import InputError
from speakerbench.protocol.grid import Grid
from speakerbench.registry.fingerprint import Fingerprints
from speakerbench.results.folder import RECORD_FILE, mark_unfinished, write_run
from speakerbench.results.output_folder import claimed, conflict, default_folder
from speakerbench.results.record import RunRecord
from speakerbench.results.run import Run

if TYPE_CHECKING:
    from speakerbench.stats import Analysis

_EDITED = (
    "Code was edited during this run, and a worker loaded the new version. The scores may mix the "
    "two: run it again."
)


@dataclass(frozen=True)
class Finished:
    folder: Path
    analysis: "Analysis"
    """Its scores were in scratch files: read the folder for more than it already holds."""


def benchmark(grid: Grid, options: Options) -> Finished:
    fingerprints = Fingerprints()
    grid, corpus = open_corpus(grid)
    record = describe(grid, fingerprints, options.plugins, options.skip_bad_files)
    folder = options.out or default_folder(record)
    _spare(folder, record, options)
    with claimed(folder) as work, tempfile.TemporaryFile(dir=work) as spill:
        with open_session(grid, options, work, fingerprints) as session:
            plan = session.plan(corpus)
            plan.require_sound(options.skip_bad_files)
            record = with_plan(record, plan)
            _spare(folder, record, options)
            # An earlier run stays readable until this one has all that replaces it.
            if not (folder / RECORD_FILE).exists():
                mark_unfinished(record, folder)
            session.graph.add(plan.protocols)
            runner = Runner(session.graph, session.dispatcher, Ledger(spill))
            runner.run()
            if was_edited(session.graph.workspace.scratch):
                record = record.model_copy(update={"notes": (*record.notes, _EDITED)})
        run = _assembled(record, plan, runner)
        from speakerbench.report.publish import publish

        mark_unfinished(record, folder)
        analysis = publish(run, folder)
        write_run(run, folder)
    return Finished(folder, analysis)


def with_plan(record: RunRecord, plan: Plan) -> RunRecord:
    known = {
        "credit": f"{plan.corpus.credit} {record.credit}".strip(),
        "caveats": tuple(plan.corpus.caveats),
        "skipped_files": tuple(plan.survey.bad_files),
        "protocols": tuple(protocol.record() for protocol in plan.protocols),
    }
    return record.model_copy(update=known)


def _spare(folder: Path, record: RunRecord, options: Options) -> None:
    if not options.overwrite and (reason := conflict(folder, record)):
        raise InputError(reason)


def _assembled(record: RunRecord, plan: Plan, runner: Runner) -> Run:
    outcomes = {protocol.label: Outcome(runner, protocol) for protocol in plan.protocols}
    done = {
        "finished": True,
        "protocols": tuple(
            held.model_copy(
                update={"noise": protocol_noise(runner.graph, protocol, runner.ledger.noise)}
            )
            for held, protocol in zip(record.protocols, plan.protocols, strict=True)
        ),
        "cells": tuple(cell for outcome in outcomes.values() for cell in outcome.cells.values()),
    }
    return Run(
        record.model_copy(update=done),
        {protocol.label: protocol.trials() for protocol in plan.protocols},
        lambda cell: outcomes[cell.protocol].scores(cell.system, cell.condition),
        tuple(cost for outcome in outcomes.values() for cost in outcome.costs()),
    )
