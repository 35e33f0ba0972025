"""What the commands that write a run or a report share: their inputs, files and order of saving."""

import hashlib
import json
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from speakerbench.commands.metrics import with_measurements
from speakerbench.contracts.methods import NO_ENHANCER
from speakerbench.errors import InputError
from speakerbench.experiment import Experiment
from speakerbench.registry.spec import Choice
from speakerbench.results.folder import (
    COSTS_FILE,
    RECORD_FILE,
    SCORES_FOLDER,
    SUMMARY_FILE,
    holds_finished_run,
    read_record,
    score_files,
    write_run,
)
from speakerbench.results.json_files import write_json
from speakerbench.results.output_folder import Layout, OutputFolder, default_folder
from speakerbench.results.record import RunRecord
from speakerbench.results.run import Run

if TYPE_CHECKING:
    from speakerbench.report.charts.rendering import Renderer
    from speakerbench.stats import Analysis

_FIGURES = "bayes-error", "cost", "det", "heat-map", "protocols", "snr", "stage-effects"
_TABLES = "baseline", "conditions", "confusions", "leaderboard", "robustness", "stage-effects"
_FORMAT_1_REPORT = (
    "report.md", "report.html", "results.csv", "comparisons.csv", "tables/leaderboard.csv",
    "tables/stage-effects.csv", "tables/robustness.csv",
)  # fmt: skip
REPORT_FILES = (
    *_FORMAT_1_REPORT,
    "groups.csv",
    *(f"figures/{name}.{suffix}" for name in _FIGURES for suffix in ("svg", "pdf")),
    *(f"tables/{name}.tex" for name in _TABLES),
)
"""Those whose names are known before the work. A commit checks any others."""
SAVED_FILES = RECORD_FILE, COSTS_FILE, SUMMARY_FILE, f"{SCORES_FOLDER}/*"


def format_1_attachments(folder: Path) -> Iterator[str]:
    """The figures and tables that are still as format 1's own list of them says."""
    with suppress(OSError, ValueError, TypeError, KeyError, AttributeError):
        for name, entry in json.loads((folder / ".report-files.json").read_bytes()).items():
            if re.fullmatch(r"(figures|tables)/[\w.-]+", name) and (folder / name).is_file():
                content = (folder / name).read_bytes()
                spellings = content, content.replace(b"\r\n", b"\n")
                digests = (hashlib.blake2b(each, digest_size=12).hexdigest() for each in spellings)
                if entry["content"] in digests:
                    yield name
        yield ".report-files.json"


def format_1_report(folder: Path) -> list[str]:
    """The files of a report that was written without a list."""
    return [*_FORMAT_1_REPORT, *format_1_attachments(folder)]


def _saved_files(record: RunRecord) -> list[str]:
    return [RECORD_FILE, COSTS_FILE, SUMMARY_FILE, *score_files(record)]


RUN = Layout(
    "run",
    RECORD_FILE,
    lambda folder: [*_saved_files(read_record(folder)), *format_1_report(folder)],
)


def default_run_folder(record: RunRecord) -> Path:
    """`runs/NAME`, numbered if another experiment has that."""
    return default_folder(record.name, RUN, lambda folder: other_record(folder, record))


def require_room_for(record: RunRecord, output: OutputFolder, replace_run: bool = False) -> None:
    """Refuse another's files and, unless `replace_run`, another experiment's folder."""
    if not replace_run:
        output.require_same(other_record(output.folder, record))
    output.require_free([*_saved_files(record), *REPORT_FILES])


def other_record(
    folder: Path,
    record: RunRecord,
    layout: Layout = RUN,
    read: Callable[[Path], RunRecord] = read_record,
) -> str:
    """As `other_experiment`, of the record in the folder. One that is damaged is another's."""
    try:
        return other_experiment(folder, read(folder), record)
    except InputError as error:
        return str(error) if (folder / layout.record).exists() else ""


def other_experiment(folder: Path, held: RunRecord, record: RunRecord) -> str:
    """How the experiment that the folder holds differs, if it does."""
    trials = [[protocol.trials_fingerprint for protocol in r.protocols] for r in (held, record)]
    heard = [{"audio or trials": each} if all(trials) else {} for each in trials]
    defaults = Experiment.model_validate({"enhancers": NO_ENHANCER}).model_dump()
    # Allowing leaks, a metric or a grouping changes no score.
    old, new = (
        _given(r.experiment | {"allow_leaks": False, "metrics": None, "by": None}, defaults)
        for r in (held, record)
    )
    return other_keys(folder, old, dict.fromkeys(old) | new) or other_keys(folder, *heard)


def _given(value: Any, default: Any = None) -> Any:
    """Without the keys that are empty or at their default, which an older release may lack."""
    if isinstance(value, list):
        return [_given(item) for item in value]
    if not isinstance(value, dict):
        return value
    defaults = default or {}
    own = {key: _given(v, defaults.get(key)) for key, v in value.items() if v != defaults.get(key)}
    return {key: item for key, item in own.items() if item not in (None, [], {})}


def other_keys(folder: Path, held: Mapping[str, object], keys: Mapping[str, object]) -> str:
    """Which of `keys` have another value in the folder, if any do."""
    differing = ", ".join(key for key in keys if held.get(key) != keys[key])
    return differing and f"{folder} holds another experiment, which differs in {differing}."


def mark_begun(record: RunRecord, output: OutputFolder) -> None:
    """Give a new folder its experiment, so that the same command finds it again and resumes."""
    if not (output.folder / RECORD_FILE).exists():
        write_json(output.stage() / RECORD_FILE, record)
        output.commit()


def save_run(
    run: Run,
    output: OutputFolder,
    renderer: "Renderer | None" = None,
    metrics: Sequence[Choice] = (),
) -> "Analysis":
    """Save the scores, then measure them by the plugins in `metrics`, and report on them.

    A finished run in the folder stays whole until the new report is, and the new scores wait in
    the staging folder meanwhile. Either way, `speakerbench report` can finish from them.
    """
    write_run(run, output.stage())
    try:
        run = with_measurements(run, metrics)
        write_json(output.staging / RECORD_FILE, run.record)
        if not holds_finished_run(output.folder):
            output.commit()
        return finish_run(run, output, renderer=renderer)
    except Exception as error:
        command = shlex.join(["speakerbench", "report", str(output.folder)])
        saved = f"The scores are saved: once that is mended, `{command}` finishes the run."
        if isinstance(error, OSError | InputError):
            raise InputError(f"{error}\n{saved}") from error
        error.add_note(saved)
        raise


def finish_run(
    run: Run, output: OutputFolder, title: str = "", renderer: "Renderer | None" = None
) -> "Analysis":
    """Write the report of the run whose scores are staged, or else are in the folder."""
    from speakerbench.report.publish import publish
    from speakerbench.stats.baseline import summarise

    is_staged = holds_finished_run(output.staging)
    staging = output.staging if is_staged else output.stage()
    if is_staged or not (output.folder / SUMMARY_FILE).exists():
        write_json(staging / SUMMARY_FILE, summarise(run))
    titled = run.record.model_copy(update={"name": title or run.record.name})
    analysis = publish(replace(run, record=titled), staging, renderer)
    output.commit(keep=() if is_staged else SAVED_FILES)
    return analysis
