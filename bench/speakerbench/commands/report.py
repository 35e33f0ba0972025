"""Report on runs that are already on disk."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from speakerbench.commands.attributes import with_groups
from speakerbench.commands.saving import REPORT_FILES, RUN, finish_run, format_1_report
from speakerbench.errors import InputError
from speakerbench.report.publish import publish
from speakerbench.results.folder import (
    RECORD_FILE,
    holds_finished_run,
    read_record,
    read_run,
    write_all_trials,
)
from speakerbench.results.json_files import read_json, write_json
from speakerbench.results.merge import merge
from speakerbench.results.output_folder import Layout, output_folder
from speakerbench.results.record import FORMAT_VERSION, Record
from speakerbench.results.run import Run
from speakerbench.stats import Analysis

_SOURCES_FILE = ".report-sources.json"
_REPORT = Layout("report", _SOURCES_FILE, lambda folder: [_SOURCES_FILE, *format_1_report(folder)])


class _ReportedRuns(Record):
    """Which runs a folder's report is of, where the folder is not a run's own."""

    format: int = FORMAT_VERSION
    runs: tuple[str, ...]


def report_on(
    folders: Sequence[Path],
    out: Path,
    title: str = "",
    overwrite: bool = False,
    by: Sequence[str] = (),
    utterances: Path | None = None,
) -> Analysis:
    """Write one report of the runs in `folders`. It copies no scores, so `out` can be published.

    `by` adds groupings, by what the runs have stored or by columns of the table `utterances`.
    """
    folders = list({folder.resolve(): folder for folder in folders}.values())
    if [folder.resolve() for folder in folders] == [out.resolve()]:
        return report_in_place(out, title, overwrite, by, utterances)
    runs = _read_all(folders)
    names = [folder.resolve().name for folder in folders]
    run = with_groups(merge(runs, names), by, utterances)
    changes: dict[str, object] = {"name": title or run.record.name}
    if len(runs) > 1:
        changes |= {"command": _commands(runs, folders), "experiment": {}}
    run = replace(run, record=run.record.model_copy(update=changes))

    sources = _ReportedRuns(runs=tuple(map(_identity, runs)))
    inputs = [folder / name for folder in folders for name in (RECORD_FILE, *REPORT_FILES)]
    inputs += [utterances] if utterances else []
    with output_folder(out, _REPORT, inputs, overwrite) as output:
        output.require_same(_other_report(out, sources))
        output.require_free(REPORT_FILES)
        analysis = publish(run, output.stage())
        write_json(output.staging / _SOURCES_FILE, sources)
        output.commit()
    return analysis


def report_in_place(
    folder: Path,
    title: str = "",
    overwrite: bool = False,
    by: Sequence[str] = (),
    utterances: Path | None = None,
) -> Analysis:
    """Rebuild a run's own report, or finish a run that broke off after its scores were saved.

    The run keeps the groupings `by`, and the columns that they name.
    """
    read_record(folder)
    with output_folder(folder, RUN, filter(None, [utterances]), overwrite) as output:
        output.require_free(REPORT_FILES)
        is_staged = holds_finished_run(output.staging)
        run = with_groups(read_run(output.staging if is_staged else folder), by, utterances)
        if by:
            write_all_trials(run, output.staging if is_staged else output.stage())
            if not is_staged:
                output.commit(keep=["*"])
        analysis = finish_run(run, output, title)
    return replace(analysis, run=replace(analysis.run, scores=read_run(folder).scores))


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


def _other_report(out: Path, sources: _ReportedRuns) -> str:
    """A leaderboard may be refreshed, or gain a run, without asking."""
    if (out / RECORD_FILE).exists():
        return f"{out} holds a run, whose own report would be replaced."
    try:
        held = read_json(out / _SOURCES_FILE, _ReportedRuns).runs
    except InputError:
        return ""
    return "" if set(held) <= set(sources.runs) else f"{out} holds the report of other runs."
