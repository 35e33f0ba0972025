"""`speakerbench score`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from speakerbench.cli import flags
from speakerbench.errors import InputError, suggestion

if TYPE_CHECKING:
    from speakerbench.commands.score.submission import Submission


def command(
    trials: Annotated[
        Path, typer.Argument(metavar="TRIALS", help="A trial list, or an export's folder.")
    ],
    scores: Annotated[
        list[Path], typer.Argument(metavar="SCORES...", help="Lines of 'enrol test score'.")
    ],
    name: Annotated[str, typer.Option(help="The system's name.")] = "external",
    out: Annotated[
        Path | None,
        typer.Option(help="With an export, the run's folder: runs/NAME. Otherwise a CSV file."),
    ] = None,
    overwrite: flags.Overwrite = False,
    llr: Annotated[
        bool, typer.Option("--llr", help="The scores are natural-log likelihood ratios.")
    ] = False,
    norm: Annotated[
        str,
        typer.Option(
            help="What the scores were normalised against: none, background (other speakers), "
            "pooled (all enrolment as one) or cohort (the enrolled models)."
        ),
    ] = "none",
    failed: Annotated[
        Path | None, typer.Option(help="A list of the probes and models that have no scores.")
    ] = None,
    met: Annotated[
        list[str] | None,
        typer.Option(metavar="NOISE", help="With an export: noise seen in training. Repeatable."),
    ] = None,
    speakers: Annotated[
        Path | None, typer.Option(help="For a bare list: lines of 'utterance speaker'.")
    ] = None,
    allow_leaks: Annotated[
        bool,
        typer.Option(
            "--allow-leaks", help="Keep trials of a recording against itself, and mark the result."
        ),
    ] = False,
) -> None:
    """Measure another toolkit's scores. With an export, they become a run.

    Kaldi's and VoxCeleb's columns are both read, and lines may come in any order.
    """
    from speakerbench.commands.export.record import export_of
    from speakerbench.commands.score.submission import Submission
    from speakerbench.results.record import ScoreNorm

    norms: dict[str, Any] = {each: each for each in get_args(ScoreNorm)}
    if norm not in norms:
        raise InputError(f"--norm {norm} is not known. {suggestion(norm, norms)}")
    submission = Submission(tuple(scores), name, llr, norms[norm], failed, tuple(met or ()))
    if export_of(trials):
        if speakers:
            raise InputError("An export knows its speakers. Leave out --speakers.")
        _import(trials, submission, out, overwrite)
    else:
        if met:
            raise InputError(f"--met needs an export, and {trials} is in none.")
        _measure(trials, submission, speakers, out, overwrite, allow_leaks)


def _import(trials: Path, submission: "Submission", out: Path | None, overwrite: bool) -> None:
    from speakerbench.commands.score.importing import import_scores
    from speakerbench.report.escape import printable
    from speakerbench.report.terminal import print_ranking

    folder, analysis = import_scores(trials, submission, out, overwrite)
    record = analysis.record
    print_ranking(analysis)
    for note in dict.fromkeys([*record.notes, *(n for cell in record.cells for n in cell.notes)]):
        print(f"note: {printable(note)}", file=sys.stderr)
    print(f"\nReport: {typer.format_filename(folder / 'report.html')}")
    raise typer.Exit(1 if any(cell.status == "failed" for cell in record.cells) else 0)


def _measure(
    trials: Path,
    submission: "Submission",
    speakers: Path | None,
    out: Path | None,
    overwrite: bool,
    allow_leaks: bool,
) -> None:
    from speakerbench.commands.score.bare_list import score_list
    from speakerbench.report.plain_text import plain_text
    from speakerbench.results.output_folder import require_free_file

    if out and (out.is_dir() or out.suffix.lower() != ".csv"):
        raise InputError(
            f"{trials} is in no export, so its scores make no run. Give --out a .csv file for the "
            "metrics, or give the export's folder in place of the list."
        )
    if out:
        inputs = filter(None, (trials, *submission.scores, submission.failed, speakers))
        require_free_file(out, inputs, overwrite)
    metrics = score_list(trials, submission, speakers, allow_leaks)
    print(plain_text(metrics.blocks()))
    if out:
        metrics.write(out)
