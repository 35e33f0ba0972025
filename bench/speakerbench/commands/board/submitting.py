"""A system's entry: run on a suite, described, and written into a board."""

import os
import shlex
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from speakerbench.commands.board.entrant import Entrant, Evaluated, task_and_file
from speakerbench.commands.board.figures import cost_of, entry_cells, entry_groups
from speakerbench.commands.board.folder import (
    ENTRY_FILE,
    SUITE_FILE,
    entry_faults,
    entry_folder,
    read_suite,
    require_small,
)
from speakerbench.commands.board.freezing import published_fingerprints
from speakerbench.commands.board.paths import label_without_folders
from speakerbench.commands.board.suite import Suite
from speakerbench.engine.session import Options
from speakerbench.errors import InputError
from speakerbench.registry.plugins import Registry
from speakerbench.results.json_files import write_json
from speakerbench.results.output_folder import LIST_FILE, Layout, output_folder
from speakerbench.results.record import STAGES
from speakerbench.results.system_names import stated_stages
from speakerbench.stats.entries import NO_TRAINING_DATA, Declaration, Entry, FrozenSuite

_ENTRY = Layout("entry", ENTRY_FILE)


def submit(
    suite: Suite,
    entrant: Entrant,
    declared: Mapping[str, Any],
    registry: Registry,
    options: Options,
    attached: Sequence[Path] = (),
) -> tuple[Path, Entry]:
    """`options.out` is the board. `declared` has fields of a `Declaration`."""
    board, declaration = options.out or Path("board"), _declaration(declared)
    if declaration.cost is not None and entrant.source == "plugins":
        raise InputError("--cost is for an outside system. That of plugins is measured.")
    known = _fingerprints(suite, board)
    folder = entry_folder(board, declaration.name)
    files = _named_copies([*options.plugins, *attached])
    require_small(folder, list(files.values()))
    with output_folder(folder, _ENTRY, [suite.path], options.overwrite) as output:
        output.require_same(f"{folder} already holds an entry." * (folder / ENTRY_FILE).exists())
        output.require_free([ENTRY_FILE, *files])
        with tempfile.TemporaryDirectory() as runs:
            evaluated = entrant.evaluate(suite, registry, replace(options, out=Path(runs)), known)
            entry = entry_of(declaration, entrant, evaluated)
        if not any(cell.estimate for cell in entry.cells):
            raise InputError(f"The system has no figure to enter: {entry.cells[0].reason}")
        plugins = tuple(_named_copies(options.plugins))
        command = _command(suite, entry, entrant, plugins)
        entry = entry.model_copy(update={"plugins": plugins, "command": command})
        write_json(output.stage() / ENTRY_FILE, entry)
        for name, path in files.items():
            shutil.copyfile(path, output.staging / name)
        require_small(folder, list(output.staging.iterdir()))
        if not (board / SUITE_FILE).exists():
            source = (
                "" if suite.is_built_in else Path(os.path.relpath(suite.path, board)).as_posix()
            )
            write_json(board / SUITE_FILE, evaluated.suite.model_copy(update={"source": source}))
        output.commit()
    return folder, entry


def entry_of(declaration: Declaration, entrant: Entrant, evaluated: Evaluated) -> Entry:
    """It has no command and no plugins yet."""
    runs = {task.name: (task, evaluated.runs.get(task.name)) for task in evaluated.suite.tasks}
    done = [(task, run) for task, run in runs.values() if run]
    record = done[0][1].record
    stages = stated_stages({stage: getattr(record.systems[0], stage) for stage in STAGES})
    if entrant.source != "plugins":
        chosen = record.experiment["back_ends"]
        stages = {"classifier": str(chosen[0])} if isinstance(chosen, list) and chosen else {}
    stated = declaration.model_dump(exclude_unset=True)
    unstated = () if evaluated.declares_all else declaration.training_data
    learnt = dict.fromkeys((*evaluated.training_data, *stated.get("training_data", unstated)))
    stated["training_data"] = [x for x in learnt if x.lower() != NO_TRAINING_DATA] or [*learnt]
    stated.setdefault("cost", cost_of([run for _, run in done]))
    entry = Entry(
        **stated,
        suite=evaluated.suite.name,
        source=entrant.source,
        system={stage: label_without_folders(label) for stage, label in stages.items()},
        command="",
        versions=record.versions | ({"device": record.devices[0]} if record.devices else {}),
        protocols=tuple(
            run.record.protocols[0].model_copy(
                update={"label": task.name, "notes": (), "caveats": (), "active_snr": {}}
            )
            for task, run in done
        ),
        cells=tuple(cell for task, run in done for cell in entry_cells(task, run)),
        groups=tuple(group for task, run in done for group in entry_groups(task, run)),
    )
    if faults := list(entry_faults(entry, evaluated.suite)):
        raise InputError(*(f"The entry is refused: {fault}." for fault in faults))
    return entry


def _declaration(declared: Mapping[str, Any]) -> Declaration:
    named = [text.strip() for text in declared.get("training_data") or () if text.strip()]
    given = {**declared, "training_data": named}
    try:
        return Declaration(**{k: v for k, v in given.items() if v not in (None, "", [])})
    except ValidationError as error:
        faults = (f"--{x['loc'][0]}: {x['msg']}".replace("_", "-") for x in error.errors())
        raise InputError(*faults) from None


def _fingerprints(suite: Suite, board: Path) -> FrozenSuite | None:
    if not (board / SUITE_FILE).exists():
        return published_fingerprints(suite.name, suite.path)
    if (held := read_suite(board)).name != suite.name:
        raise InputError(f"{board} is a board of {held.name}. Give {suite.name} another --out.")
    return held


def _named_copies(paths: Sequence[Path]) -> dict[str, Path]:
    """By their names in the entry. A package's `__init__.py` takes the package's."""
    copies: dict[str, Path] = {}
    for path in dict.fromkeys(path.expanduser().resolve() for path in paths):
        name = f"{path.parent.name}.py" if path.name == "__init__.py" else path.name
        if not path.is_file():
            raise InputError(f"{path} is not a file.")
        if name in (*copies, ENTRY_FILE, LIST_FILE) or name.startswith("."):
            raise InputError(f"{path}: an entry cannot hold it under the name {name}. Rename it.")
        copies[name] = path
    return copies


def _command(suite: Suite, entry: Entry, entrant: Entrant, plugins: Sequence[str]) -> str:
    def words() -> Iterator[str]:
        yield from ("speakerbench", "submit", suite.spelling)
        given = (task_and_file(text, suite) for text in entrant.embeddings or entrant.scores or ())
        files = [f"{task}={file.name}" if task else file.name for task, file in given]
        flags = {
            "name": [entry.name],
            "plugin": plugins,
            entrant.source: files,
            **{stage: [label] for stage, label in entry.system.items()},
            "failed": [entrant.failed.name] if entrant.failed else [],
            "norm": [entrant.norm] * (entrant.norm != "none"),
            "met": entrant.met,
            "task": entrant.tasks,
        }
        for flag, values in flags.items():
            yield from (word for value in values for word in (f"--{flag}", value))
        yield from ["--llr"] * entrant.llr

    return shlex.join(words())
