"""A whole export, from an experiment to its folder."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from speakerbench.cache.keys import Key
from speakerbench.commands.attributes import described_trials
from speakerbench.commands.export.audio_files import AUDIO_FILES, Written, write_audio
from speakerbench.commands.export.lists import LIST_FILES, write_lists
from speakerbench.commands.export.naming import NamedSet, name_set
from speakerbench.commands.export.record import (
    EXPORT_FILE,
    KEYS_FOLDER,
    ExportPart,
    ExportRecord,
    TrialKey,
    read_export_record,
    write_key,
)
from speakerbench.commands.inputs import inputs_of
from speakerbench.commands.run import with_effects, with_plan
from speakerbench.commands.run_record import describe, met_in_enrolment
from speakerbench.commands.saving import other_record
from speakerbench.contracts.arrays import Float32
from speakerbench.engine.condition_effects import measured
from speakerbench.engine.graph import Graph
from speakerbench.engine.plan import Plan, open_corpus
from speakerbench.engine.session import Options, open_session
from speakerbench.engine.steps import Step
from speakerbench.errors import InputError
from speakerbench.experiment import STAGE_KEYS, Experiment
from speakerbench.protocol.grid import Grid, resolve_grid
from speakerbench.protocol.protocol import Round
from speakerbench.registry.fingerprint import Fingerprints
from speakerbench.registry.plugins import Registry
from speakerbench.registry.spec import files_named
from speakerbench.results.json_files import write_json
from speakerbench.results.output_folder import Layout, folder_name, output_folder
from speakerbench.results.record import RunRecord

_NO_SYSTEMS: dict[str, object] = {
    **dict.fromkeys(STAGE_KEYS.values()), "baseline": None, "systems": [], "fusions": [],
}  # fmt: skip
_FILES = EXPORT_FILE, *LIST_FILES


def _unlisted_files(folder: Path) -> list[str]:
    record = read_export_record(folder)
    protocols = range(len(record.run.protocols))
    keys = [f"{KEYS_FOLDER}/{name}-{n}.npz" for name in ("trials", "ids") for n in protocols]
    sets = {part.folder.partition("/")[0] for part in record.parts}
    places = {f"{each}/{role}" for each in sets for role in ("enrol", "background")}
    places |= {".", "enrol", "background", "test", *(part.folder for part in record.parts)}
    lists = (path.relative_to(folder) for glob in _FILES for path in folder.glob(glob))
    # An export that broke off does not say which folders are its own.
    ours = (each for each in lists if not record.finished or each.parent.as_posix() in places)
    return [AUDIO_FILES, *keys, *(each.as_posix() for each in ours)]


_EXPORT = Layout("export", EXPORT_FILE, _unlisted_files)
_other_export = partial(other_record, layout=_EXPORT, read=lambda at: read_export_record(at).run)


def export(
    experiment: Experiment, registry: Registry, options: Options
) -> tuple[Path, ExportRecord]:
    """The experiment's systems play no part, and need not be installed."""
    grid = replace(resolve_grid(experiment.model_copy(update=_NO_SYSTEMS), registry), systems=[])
    fingerprints = Fingerprints()
    grid, corpus = open_corpus(grid)
    run = describe(grid, fingerprints, options.plugins, options.skip_bad_files, "export")
    folder = options.out or Path("exports", folder_name(run.name))
    _require_outside_corpus(folder, grid)
    inputs = inputs_of(grid, corpus, options.plugins)
    with output_folder(folder, _EXPORT, inputs, options.overwrite) as output:
        output.require_same(_other_export(folder, run))
        output.require_free([glob for glob in _FILES if "*" not in glob])
        with open_session(grid, options, output.work, fingerprints) as session:
            plan = session.plan(corpus)
            plan.require_sound(options.skip_bad_files)
            run = with_plan(run, plan, grid)
            output.require_same(_other_export(folder, run))
            if not (folder / EXPORT_FILE).exists():
                write_json(output.stage() / EXPORT_FILE, ExportRecord(run=run))
                output.commit()
            graph, staging = Graph.of(grid, plan.protocols, session.chains), output.stage()
            written, effect_of = write_audio(session, graph, staging)
            effects = (_effects(each.rounds, graph, effect_of) for each in plan.protocols)
            run = with_effects(run, effects, session)
            record = _listed(staging, run, plan, graph, written)
        write_json(staging / EXPORT_FILE, record)
        output.commit()
    return folder, record


def _require_outside_corpus(folder: Path, grid: Grid) -> None:
    for corpus in files_named(grid.dataset.parts[0]):
        if folder.resolve().is_relative_to(corpus.resolve()):
            raise InputError(
                f"{folder} lies inside the corpus, whose next run would take the exported audio "
                "for its own. Choose another --out."
            )


def _effects(
    rounds: Sequence[Round], graph: Graph, effect_of: Callable[[Step, Key], Float32]
) -> dict[str, Any]:
    def rows(label: str) -> list[Float32]:
        probes = ((graph.rounds[r].effects[label], p.clip.key) for r in rounds for p in r.probes)
        return [np.stack([effect_of(*each) for each in probes])]

    return measured({each.label: rows(each.label) for each in graph.grid.conditions})


def _listed(
    folder: Path, run: RunRecord, plan: Plan, graph: Graph, written: Written
) -> ExportRecord:
    parts = list[tuple[ExportPart, NamedSet, int]]()
    numbers = {each: number for number, each in enumerate(graph.rounds, 1)}
    for position, protocol in enumerate(plan.protocols):
        sets = [name_set(numbers[r], r, graph.rounds[r], written) for r in protocol.rounds]
        probes = []
        for at, condition in enumerate(run.conditions):
            probes.append([entry.id for named in sets for entry in named.probes[at]])
            words = "-".join(re.findall(r"-?\d[\d.]*\d|-?\w+", condition.label, re.ASCII))
            name = f"test-{at + 1}-{words.replace('--', '-minus')[:40]}".rstrip("-.")
            for named in sets:
                each, model = named.round, named.round.models[0]
                is_by_text = model.name.startswith(f"{model.speaker}/") and not each.pairs
                part = ExportPart(
                    folder=f"{named.folder}/{name}",
                    protocol=protocol.label,
                    repeat=each.repeat + 1,
                    text=each.probes[0].text if is_by_text else "",
                    condition=condition.label,
                    pairs=int(each.starts[-1]),
                )
                parts.append((part, named, at))
        models = np.array([model for named in sets for model in named.models])
        key = TrialKey(
            described_trials(protocol, plan.corpus, graph.grid.experiment.by, run.sample_rate),
            models,
            np.array(probes),
        )
        write_key(folder, position, key, run.protocols[position])
    write_lists(folder, parts, run.sample_rate)
    wavs = set(written.values())
    return ExportRecord(
        finished=True,
        files=len(wavs),
        seconds=sum(wav.samples for wav in wavs) / run.sample_rate,
        peak=max(wav.peak for wav in wavs),
        met=tuple(sorted(met_in_enrolment(graph.grid))),
        parts=tuple(part for part, _, _ in parts),
        run=run,
    )
