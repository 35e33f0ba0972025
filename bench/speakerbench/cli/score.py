"""`speakerbench score`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import typer

from speakerbench.cli import flags
from speakerbench.errors import InputError

if TYPE_CHECKING:
    from speakerbench.commands.score.submission import Submission


def _file(what: str) -> Any:
    return typer.Option(metavar="FILE", help=what)


def _system(what: str) -> Any:
    return typer.Option(metavar="NAME=FILE", help=f"A system's {what}. Repeatable.")


_Systems: TypeAlias = list[str] | None


def command(
    trials: Annotated[
        Path, typer.Argument(metavar="TRIALS", help="A trial list, or an export's folder.")
    ],
    score_files: Annotated[
        list[Path] | None, typer.Argument(metavar="[SCORES]...", help="One system's scores.")
    ] = None,
    embeddings: Annotated[_Systems, _system("embeddings: .npz, .ark, .scp or a folder")] = None,
    scores: Annotated[_Systems, _system("lines of 'enrol test score'")] = None,
    utterances: Annotated[
        Path | None, _file("A table of id and speaker, and perhaps role and attributes.")
    ] = None,
    speakers: Annotated[Path | None, _file("Or lines of 'utterance speaker'.")] = None,
    enrolment: Annotated[Path | None, _file("Lines of 'model utterance...'.")] = None,
    dev_trials: Annotated[Path | None, _file("Other speakers' trials, to calibrate on.")] = None,
    classifiers: flags.Classifiers = None,
    select: flags.Select = None,
    metrics: flags.Metrics = None,
    by: flags.By = None,
    name: Annotated[
        str | None, typer.Option(help="The report's title, and the name of the system of SCORES.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(help="The run's folder: runs/NAME. For SCORES on a bare list, or a CSV file."),
    ] = None,
    overwrite: flags.Overwrite = False,
    llr: flags.Llr = False,
    norm: flags.Norm = "none",
    failed: flags.Failed = None,
    met: flags.Met = None,
    seed: flags.Seed = None,
    plugins: flags.Plugins = None,
    allow_leaks: flags.AllowLeaks = None,
) -> None:
    """Make a run of other toolkits' embeddings or scores. No audio is needed.

    Kaldi's and VoxCeleb's columns are both read, and lines may come in any order. `score LIST
    SCORES` alone prints the metrics and writes no run.
    """
    given = {key: value for key, value in locals().items() if value is not None}
    from speakerbench.commands.export.record import export_of
    from speakerbench.commands.score.submission import DEFAULT_NAME, Submission

    given |= {"embeddings": _by_name(embeddings), "scores": _by_name(scores)}
    if score_files:
        given["scores"].setdefault(DEFAULT_NAME if name is None else name, []).extend(score_files)
    submission = Submission(**{k: v for k, v in given.items() if k in Submission.__match_args__})
    is_run = embeddings or scores or classifiers or dev_trials or select or metrics or by or met
    is_run = is_run or export_of(trials)
    is_table = out and out.suffix.lower() == ".csv" and not out.is_dir()
    if is_run and is_table:
        raise InputError("This makes a whole run, with its results.csv. Give --out a folder.")
    if is_run or (out and not is_table):
        _make_run(submission, out, overwrite)
    else:
        from speakerbench.commands.score.summary import score_list

        print(score_list(submission, out, overwrite))


def _by_name(assignments: _Systems) -> dict[str, list[Path]]:
    """A system may have several files. A file with no NAME= gives it its own name."""
    systems: dict[str, list[Path]] = {}
    for assignment in assignments or ():
        name, equals, file = assignment.partition("=")
        if not equals or Path(assignment).exists():
            name, file = Path(assignment).absolute().stem, assignment
            if name in systems:
                raise InputError(f"Two files would both name a system '{name}'. Write NAME=FILE.")
        if not file:
            raise InputError(f"'{assignment}' names no file. Write NAME=FILE.")
        systems.setdefault(name, []).append(Path(file).expanduser())
    return systems


def _make_run(submission: "Submission", out: Path | None, overwrite: bool) -> None:
    from speakerbench.commands.score.scoring import score_submission
    from speakerbench.report.escape import printable
    from speakerbench.report.terminal import print_ranking

    finished = score_submission(submission, flags.load_plugins(submission.plugins), out, overwrite)
    record = finished.analysis.record
    print_ranking(finished.analysis)
    for note in dict.fromkeys([*record.notes, *(n for cell in record.cells for n in cell.notes)]):
        print(f"note: {printable(note)}", file=sys.stderr)
    print(f"\nReport: {typer.format_filename(finished.folder / 'report.html')}")
    faults = (own.fault for cell in record.cells for own in cell.metrics.values())
    has_failed = any(cell.status == "failed" for cell in record.cells) or any(faults)
    raise typer.Exit(1 if has_failed else 0)
