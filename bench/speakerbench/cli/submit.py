"""`speakerbench submit`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from speakerbench.cli import flags
from speakerbench.errors import InputError


def _text(what: str) -> Any:
    return typer.Option(metavar="TEXT", help=what)


def _method(what: str) -> Any:
    return typer.Option(metavar="SPEC", help=f"{what}.")


def command(
    suite: Annotated[str, typer.Argument(help="open-1, voxceleb-1, or a suite's TOML file.")],
    name: Annotated[str, typer.Option(help="The entry's name on the board.")],
    out: Annotated[Path, typer.Option(metavar="BOARD", help="The board's folder.")] = Path("board"),
    enhancer: Annotated[list[str] | None, _method("An enhancer")] = None,
    vad: Annotated[list[str] | None, _method("A voice activity detector")] = None,
    features: Annotated[list[str] | None, _method("A feature set or a network")] = None,
    classifier: Annotated[list[str] | None, _method("A classifier, and any normalisers")] = None,
    plugins: flags.Plugins = None,
    embeddings: flags.SuiteEmbeddings = None,
    scores: flags.SuiteScores = None,
    export: flags.SuiteExport = None,
    failed: flags.Failed = None,
    llr: flags.Llr = False,
    norm: flags.Norm = "none",
    met: flags.Met = None,
    authors: Annotated[str, typer.Option("--authors", "--author", help="Who enters it.")] = "",
    description: Annotated[str, _text("What it is, in a sentence or two.")] = "",
    paper: Annotated[str, _text("A citation or an address.")] = "",
    code: Annotated[str, _text("Where its code and weights are.")] = "",
    licence: Annotated[str, typer.Option("--licence", "--license", help="Of its code.")] = "",
    training_data: Annotated[
        list[str] | None, _text("A corpus that it learnt from, or none. Repeatable.")
    ] = None,
    parameters: Annotated[int | None, typer.Option(help="How many weights it has.")] = None,
    cost: Annotated[
        float | None, typer.Option(help="Of an outside system: CPU seconds for an hour of audio.")
    ] = None,
    attach: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Copy it into the entry. Repeatable.")
    ] = None,
    tasks: Annotated[
        list[str] | None,
        typer.Option("--task", help="Run only this task, for an unranked entry. Repeatable."),
    ] = None,
    corpora: flags.SuiteCorpora = None,
    overwrite: flags.Overwrite = False,
    jobs: flags.Jobs = None,
    device: flags.Device = None,
    cache: flags.Cache = None,
    no_cache: flags.NoCache = False,
    timeout: flags.Timeout = None,
) -> None:
    """Score one system on a suite, and write its entry into a board.

    Name its methods, or give the embeddings or scores that it made of `speakerbench export SUITE`.
    """
    given = dict(locals())
    from speakerbench.commands.board.entrant import Entrant
    from speakerbench.commands.board.folder import read_suite
    from speakerbench.commands.board.submitting import submit
    from speakerbench.commands.board.suite import load_suite
    from speakerbench.report.board.terminal import task_errors
    from speakerbench.report.escape import printable
    from speakerbench.results.record import STAGES
    from speakerbench.stats.entries import Declaration

    if repeated := [stage for stage in STAGES if len(given[stage] or ()) > 1]:
        raise InputError(f"An entry is one system: give --{repeated[0]} once.")
    stages = {stage: given[stage][0] for stage in STAGES if given[stage]}
    described: dict[str, Any] = {"llr": llr, "norm": norm, "met": met or ()}
    entrant = Entrant(stages, tuple(tasks or ()), **flags.suite_inputs(given), **described)
    declared = {key: given[key] for key in Declaration.model_fields}
    options = flags.options_from(given)
    registry = flags.load_plugins(options.plugins)
    folder, entry = submit(load_suite(suite), entrant, declared, registry, options, attach or ())
    faults = [f"{x.task} under {x.condition}: {x.reason}" for x in entry.cells if x.reason]
    lines = [
        *task_errors(read_suite(out), entry),
        *faults,
        f"Wrote {folder}, with {', '.join(sorted(x.name for x in folder.iterdir()))}.",
    ]
    if tasks or not all(cell.estimate for cell in entry.cells):
        lines.append("An entry is ranked only once it has a figure for every task and condition.")
    if entry.has_unknown_training_data:
        lines.append("Its training data are shown as unknown. --training-data declares them.")
    lines.append(f"Next: speakerbench leaderboard {shlex.quote(str(out))} --out site")
    print("\n".join(map(printable, lines)))
    raise typer.Exit(1 if faults else 0)
