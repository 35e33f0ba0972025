"""A whole run, from a grid to its folder."""

import sys
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from speakerbench.commands.attributes import described_trials, require_columns
from speakerbench.commands.inputs import inputs_of
from speakerbench.commands.report_workers import loading_the_report, shared_renderer
from speakerbench.commands.run_record import describe
from speakerbench.commands.saving import (
    RUN,
    default_run_folder,
    mark_begun,
    require_room_for,
    save_run,
)
from speakerbench.commands.selection import selected
from speakerbench.engine.cautions import audio_cautions, sources_read
from speakerbench.engine.graph import Graph
from speakerbench.engine.outcome import Outcome
from speakerbench.engine.plan import Plan, open_corpus
from speakerbench.engine.runner import Runner
from speakerbench.engine.score_store import ScoreStore
from speakerbench.engine.session import Options, Session, open_session
from speakerbench.protocol.grid import Grid
from speakerbench.registry.fingerprint import Fingerprints
from speakerbench.report.escape import printable
from speakerbench.results.folder import RECORD_FILE
from speakerbench.results.output_folder import output_folder
from speakerbench.results.record import RunRecord
from speakerbench.results.run import Run

if TYPE_CHECKING:
    from speakerbench.stats import Analysis


@dataclass(frozen=True)
class Finished:
    folder: Path
    analysis: "Analysis"
    """Its scores were in scratch files: read the folder for more than it already holds."""


def benchmark(grid: Grid, options: Options, replace_run: bool = False) -> Finished:
    """With `replace_run`, another experiment in the folder gives way, but no file of a user's."""
    fingerprints = Fingerprints()
    grid, corpus = open_corpus(grid)
    require_columns(corpus, grid.experiment.by)
    if options.progress:
        print(*map(printable, sources_read(grid, corpus)), sep="\n", file=sys.stderr)
    record = describe(grid, fingerprints, options.plugins, options.skip_bad_files)
    folder = options.out or default_run_folder(record)
    inputs = inputs_of(grid, corpus, options.plugins)
    if not grid.experiment.overridden:
        # A run may be repeated from its own record, which then says the same afterwards.
        inputs = filter(lambda path: not _is_record_of(path, folder), inputs)
    with (
        output_folder(folder, RUN, inputs, options.overwrite) as output,
        tempfile.TemporaryFile(dir=output.work) as spill,
    ):
        require_room_for(record, output, replace_run)
        with open_session(grid, options, output.work, fingerprints) as session:
            plan = session.plan(corpus)
            plan.require_sound(options.skip_bad_files)
            for protocol in plan.protocols if grid.experiment.by else ():
                # A column that is blank for every probe is refused before the work.
                described_trials(protocol, corpus, grid.experiment.by, record.sample_rate)
            record = with_plan(record, plan, grid)
            require_room_for(record, output, replace_run)
            graph = Graph.of(grid, plan.protocols, session.chains)
            mark_begun(record, output)
            runner = Runner(session, graph, ScoreStore(spill))
            with loading_the_report():
                has_scored = runner.run()
            with shared_renderer(session, has_scored) as renderer:
                run = _assembled(record, plan, runner)
                return Finished(folder, save_run(run, output, renderer, grid.metrics))


def with_plan(record: RunRecord, plan: Plan, grid: Grid) -> RunRecord:
    cautions = audio_cautions(grid, plan.corpus, plan.survey)
    known = {
        "credit": f"{plan.corpus.credit} {record.credit}".strip(),
        "caveats": cautions.sentences,
        "notes": (*record.notes, *(f"The corpus was read from {x}." for x in plan.corpus.used)),
        "conditions": tuple(
            each.model_copy(update={"narrow_band": each.label in cautions.narrow_band})
            for each in record.conditions
        ),
        "skipped_files": tuple(plan.survey.bad_files),
        "protocols": tuple(protocol.record() for protocol in plan.protocols),
    }
    return record.model_copy(update=known)


def with_effects(
    record: RunRecord, effects: Iterable[Mapping[str, Any]], session: Session
) -> RunRecord:
    """`effects` has, for each protocol, what its conditions did to the probes."""
    protocols = tuple(
        held.model_copy(update=own) for held, own in zip(record.protocols, effects, strict=True)
    )
    caveats, used = (*record.caveats, *session.cautions), session.devices_used()
    return record.model_copy(update={"protocols": protocols, "caveats": caveats, "devices": used})


def _is_record_of(path: Path, folder: Path) -> bool:
    return path.name == RECORD_FILE and path.parent.resolve() == folder.resolve()


def _assembled(record: RunRecord, plan: Plan, runner: Runner) -> Run:
    grid = runner.graph.grid
    if grid.sweeps:
        record, grid = selected(record, runner, [each.dev for each in plan.protocols if each.dev])
    outcomes = {protocol.label: Outcome(runner, protocol, grid) for protocol in plan.protocols}
    done = {
        "finished": True,
        "cells": tuple(cell for outcome in outcomes.values() for cell in outcome.cells.values()),
    }
    by, rate = runner.session.grid.experiment.by, record.sample_rate
    effects = map(runner.condition_effects, plan.protocols)
    return Run(
        with_effects(record, effects, runner.session).model_copy(update=done),
        {each.label: described_trials(each, plan.corpus, by, rate) for each in plan.protocols},
        lambda cell: outcomes[cell.protocol].scores(cell.system, cell.condition),
        tuple(cost for outcome in outcomes.values() for cost in outcome.costs()),
    )
