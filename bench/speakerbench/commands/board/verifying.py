"""Runs an entry again. This alone runs an entry's code, so a maintainer must ask for it."""

import math
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from speakerbench.commands.board.entrant import Entrant
from speakerbench.commands.board.folder import (
    ENTRIES_FOLDER,
    VERIFIED_FILE,
    entry_digest,
    entry_files,
    entry_folder,
    read_entry,
    read_marks,
    read_suite,
)
from speakerbench.commands.board.paths import label_with_files
from speakerbench.commands.board.submitting import entry_of
from speakerbench.commands.board.suite import load_suite
from speakerbench.engine.session import Options
from speakerbench.errors import InputError, suggestion
from speakerbench.registry.plugins import Registry
from speakerbench.results.json_files import write_json
from speakerbench.stats.entries import Declaration, Entry, TaskEstimate, Verification, Verifications

_ROUNDING = 1e-5
# Flipped trials also move the effective counts, to which an interval is not sensitive.
_SIZE_TOLERANCE = 0.05


def verify(
    board: Path,
    name: str,
    given: Mapping[str, Any],
    options: Options,
    suite_file: str | None = None,
    tolerance: float = 0.0,
) -> list[str]:
    """Returns how the entry differs from its rerun. It is marked if it does not, else unmarked.

    `given` has fields of an `Entrant`: where the corpora are, and an outside system's files.
    """
    if not 0 <= tolerance < 1:
        raise InputError(f"--tolerance is {tolerance}: give a fraction, such as 0.01.")
    frozen, folder = read_suite(board), entry_folder(board, name)
    if not folder.is_dir():
        known = (path.name for path in (board / ENTRIES_FOLDER).glob("[!.]*/"))
        raise InputError(f"{board} has no entry {name!r}. {suggestion(name, known)}")
    entry, digest = read_entry(folder, frozen), entry_digest(folder)
    if entry.source != "plugins" and not given.get(entry.source):
        raise InputError(
            f"{entry.name!r} was made from outside {entry.source}. Run its code on the suite's "
            f"export, and give the result as --{entry.source} FILE."
        )
    tasks = tuple(protocol.label for protocol in entry.protocols)
    suite = load_suite(suite_file or (board / frozen.source if frozen.source else frozen.name))
    with tempfile.TemporaryDirectory() as scratch:
        # From a copy, so that nothing but the files that the mark covers can be imported.
        copies = {path.name: Path(shutil.copy(path, scratch)) for path in entry_files(folder)}
        if lacking := set(entry.plugins) - copies.keys():
            raise InputError(f"{folder} lacks its plugin {min(lacking)!r}.")
        stages = {stage: label_with_files(label, copies) for stage, label in entry.system.items()}
        # Calling scores likelihood ratios changes no figure. It only lets Cllr be measured.
        entrant = Entrant(stages, tasks, llr=entry.source == "scores", **given)
        plugins = (*(copies[name] for name in entry.plugins), *options.plugins)
        options = replace(options, out=Path(tempfile.mkdtemp(dir=scratch)), plugins=plugins)
        evaluated = entrant.evaluate(suite, Registry.load(plugins), options, frozen)
        again = entry_of(Declaration(name=entry.name), entrant, evaluated)
    differences = list(_differences(entry, again, tolerance + _ROUNDING))
    if omitted := set(evaluated.training_data) - set(entry.training_data):
        differences.append(f"its training data leave out {min(omitted)}")
    marks = {own: mark for own, mark in read_marks(board).items() if own != folder.name}
    if not differences:
        marks[folder.name] = Verification(entry=folder.name, digest=digest, tolerance=tolerance)
    in_order = tuple(marks[own] for own in sorted(marks))
    write_json(board / VERIFIED_FILE, Verifications(verified=in_order))
    return differences


def _differences(entry: Entry, again: Entry, tolerance: float) -> Iterator[str]:
    stated, found = map(_figures, (entry, again))
    for place in stated | found:
        claim, truth = stated.get(place), found.get(place)
        if not (claim and truth):
            if claim or truth:
                yield f"{place}: only the {'entry' if claim else 'rerun'} has a figure"
        elif abs(claim.value - truth.value) > tolerance:
            yield f"{place}: the entry has {claim.value:.5f}, and the rerun {truth.value:.5f}"
        elif not _same_error(claim, truth, tolerance):
            yield f"{place}: the speakers' parts in the error differ"
    # What outside scores learnt from, and the noise that an outside system saw, are only declared.
    claims = {"plugins": {"score_norm", "seen_in_training"}, "embeddings": {"score_norm"}}
    cells = {(cell.task, cell.condition): cell for cell in again.cells}
    for cell in entry.cells:
        for key in sorted(claims.get(entry.source, ())):
            if (own := getattr(cells[cell.task, cell.condition], key)) != getattr(cell, key):
                yield f"{cell.task} under {cell.condition}: the rerun's {key} is {own}"


def _figures(entry: Entry) -> dict[str, TaskEstimate | None]:
    return {f"{x.task} under {x.condition}": x.estimate for x in entry.cells} | {
        f"{x.task}, {x.by} {x.group}": x.estimate for x in entry.groups
    }


def _same_error(claim: TaskEstimate, truth: TaskEstimate, tolerance: float) -> bool:
    """The distance between the deviations bounds the change in any standard error."""
    distance = math.dist(claim.estimate().deviations, truth.estimate().deviations)
    stated, found = ((x.degrees, x.trials, x.optimism, x.is_minimum) for x in (claim, truth))
    is_close = distance <= tolerance + truth.unit
    return is_close and np.allclose(stated, found, _SIZE_TOLERANCE, tolerance)
