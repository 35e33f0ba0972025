"""A whole export, from an experiment to its folder."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from speakerbench.commands.exchange.audio_files import AUDIO_FILES, Written, write_audio
from speakerbench.commands.exchange.lists import LIST_FILES, write_lists
from speakerbench.commands.exchange.naming import NamedSet, name_set
from speakerbench.commands.exchange.record import (
    EXPORT_FILE,
    KEYS_FOLDER,
    ExportRecord,
    Key,
    Part,
    read_export_record,
    write_key,
)
from speakerbench.commands.run import with_plan
from speakerbench.commands.run_record import describe, met_in_enrolment
from speakerbench.engine.outcome import protocol_noise
from speakerbench.engine.plan import Plan, open_corpus
from speakerbench.engine.session import Options, Session, open_session
from speakerbench.errors import InputError
from speakerbench.experiment import Experiment
from speakerbench.protocol.grid import Grid, resolve_grid
from speakerbench.registry.fingerprint import Fingerprints
from speakerbench.registry.plugins import Registry
from speakerbench.registry.spec import files_named
from speakerbench.results.json_files import write_json
from speakerbench.results.output_folder import ADVICE, WORK_FOLDER, claimed, difference, folder_name
from speakerbench.results.record import RunRecord

_NO_SYSTEMS: dict[str, object] = {
    "vads": None, "features": None, "classifiers": None, "baseline": None, "systems": [],
    "fusions": [],
}  # fmt: skip
_OTHER_FILES = f"{KEYS_FOLDER}/trials-*.npz", f"{KEYS_FOLDER}/ids-*.npz", "audio/*/.partial-*.wav"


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
    _spare(folder, run, options)
    with claimed(folder) as work, open_session(grid, options, work, fingerprints) as session:
        plan = session.plan(corpus)
        plan.require_sound(options.skip_bad_files)
        run = with_plan(run, plan)
        _spare(folder, run, options)
        write_json(folder / EXPORT_FILE, ExportRecord(run=run))
        for pattern in (*LIST_FILES, *_OTHER_FILES, AUDIO_FILES):
            _remove(folder, pattern)
        session.graph.add(plan.protocols)
        written = write_audio(session.graph, session.dispatcher, folder)
        record = _listed(folder, _with_noise(run, plan, session, written), plan, session, written)
        write_json(folder / EXPORT_FILE, record)
    return folder, record


def _require_outside_corpus(folder: Path, grid: Grid) -> None:
    for corpus in files_named(grid.dataset.parts[0]):
        if folder.resolve().is_relative_to(corpus.resolve()):
            raise InputError(
                f"{folder} lies inside the corpus, whose next run would take the exported audio "
                "for its own. Choose another --out."
            )


def _spare(folder: Path, run: RunRecord, options: Options) -> None:
    if options.overwrite or not folder.is_dir():
        return
    if (folder / EXPORT_FILE).exists():
        try:
            reason = difference(folder, read_export_record(folder).run, run)
        except InputError as error:
            reason = f"{error} {ADVICE}"
    else:
        found = sorted(path.name for path in folder.iterdir() if path.name != WORK_FOLDER)
        reason = f"{folder} is no export's folder, and holds {found[0]}. {ADVICE}" if found else ""
    if reason:
        raise InputError(reason)


def _remove(folder: Path, pattern: str) -> None:
    """Only files that an export writes. The user's scores may lie among them."""
    for path in list(folder.glob(pattern)):
        if path.parent.resolve().is_relative_to(folder.resolve()):
            path.unlink()
            with suppress(OSError):
                for parent in path.relative_to(folder).parents[:-1]:
                    (folder / parent).rmdir()


def _with_noise(run: RunRecord, plan: Plan, session: Session, written: Written) -> RunRecord:
    protocols = tuple(
        record.model_copy(update={"noise": protocol_noise(session.graph, protocol, written.noise)})
        for record, protocol in zip(run.protocols, plan.protocols, strict=True)
    )
    return run.model_copy(update={"protocols": protocols})


def _listed(
    folder: Path, run: RunRecord, plan: Plan, session: Session, written: Written
) -> ExportRecord:
    graph, parts = session.graph, list[tuple[Part, NamedSet, int]]()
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
                part = Part(
                    folder=f"{named.folder}/{name}",
                    protocol=protocol.label,
                    repeat=each.repeat + 1,
                    text=each.probes[0].text if is_by_text else "",
                    condition=condition.label,
                    pairs=int(each.starts[-1]),
                )
                parts.append((part, named, at))
        models = np.array([model for named in sets for model in named.models])
        key = Key(protocol.trials(), models, np.array(probes))
        write_key(folder, position, key, run.protocols[position])
    write_lists(folder, parts, run.sample_rate)
    wavs = set(written.wavs.values())
    return ExportRecord(
        finished=True,
        files=len(wavs),
        seconds=sum(wav.samples for wav in wavs) / run.sample_rate,
        peak=max(wav.peak for wav in wavs),
        met=tuple(sorted(met_in_enrolment(graph.grid))),
        parts=tuple(part for part, _, _ in parts),
        run=run,
    )
