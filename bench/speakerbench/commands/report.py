"""Report on runs that are already on disk."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from speakerbench.errors import InputError
from speakerbench.report.publish import publish
from speakerbench.results.folder import RECORD_FILE, read_run
from speakerbench.results.json_files import read_json, write_json
from speakerbench.results.merge import merge
from speakerbench.results.record import FORMAT_VERSION, Record
from speakerbench.results.run import Run
from speakerbench.stats import Analysis

_SOURCES_FILE = ".report-sources.json"
_REPORT_FILES = ("report.html", "report.md", "results.csv", "comparisons.csv")


class _Sources(Record):
    """Which runs a folder's report is of, where the folder is not a run's own."""

    format: int = FORMAT_VERSION
    runs: tuple[str, ...]


def report_on(
    folders: Sequence[Path], out: Path, title: str = "", overwrite: bool = False
) -> Analysis:
    """Write one report of the runs in `folders`. It copies no scores, so `out` can be published."""
    folders = list({folder.resolve(): folder for folder in folders}.values())
    runs = _read_all(folders)
    names = [folder.resolve().name for folder in folders]
    run = merge(runs, names)
    changes: dict[str, object] = {"name": title or run.record.name}
    if len(runs) > 1:
        changes |= {"command": _commands(runs, folders), "experiment": {}}
    run = replace(run, record=run.record.model_copy(update=changes))

    if [folder.resolve() for folder in folders] == [out.resolve()]:
        return publish(run, out)
    sources = _Sources(runs=tuple(map(_identity, runs)))
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give --out a folder.")
    if not overwrite:
        _check_replaceable(out, sources)
    write_json(out / _SOURCES_FILE, sources)
    return publish(run, out)


def _read_all(folders: Sequence[Path]) -> list[Run]:
    runs: list[Run] = []
    faults: list[str] = []
    for folder in folders:
        try:
            runs.append(read_run(folder))
        except InputError as error:
            faults += error.args
    if faults:
        raise InputError(*faults)
    return runs


def _commands(runs: Sequence[Run], folders: Sequence[Path]) -> str:
    """Those that make each run, in the folders from which the last one merges them."""
    # An absolute path would put the author's own folders on a public page.
    shown = [folder.name if folder.is_absolute() else folder.as_posix() for folder in folders]
    lines = []
    for run, folder in zip(runs, shown, strict=True):
        command = run.record.command
        homeless = command.startswith("speakerbench run") and " --out" not in command
        lines.append(f"{command} --out {shlex.quote(folder)}" if homeless else command)
    return "\n".join([*filter(None, lines), shlex.join(["speakerbench", "report", *shown])])


def _identity(run: Run) -> str:
    return " ".join([run.record.name, *(p.trials_fingerprint for p in run.record.protocols)])


def _check_replaceable(out: Path, sources: _Sources) -> None:
    """A leaderboard may be refreshed, or gain a run, without asking."""
    if (out / RECORD_FILE).exists():
        problem = "holds a run, whose own report would be replaced"
    elif not (found := [name for name in _REPORT_FILES if (out / name).exists()]):
        return
    elif not (out / _SOURCES_FILE).exists():
        problem = f"already has {', '.join(found)}"
    elif set(read_json(out / _SOURCES_FILE, _Sources).runs) <= set(sources.runs):
        return
    else:
        problem = "holds the report of other runs"
    raise InputError(f"{out} {problem}. Choose another folder with --out, or add --overwrite.")
