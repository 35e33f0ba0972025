"""`speakerbench export`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from speakerbench.cli import flags
from speakerbench.errors import InputError

if TYPE_CHECKING:
    from speakerbench.engine.session import Options


def command(
    experiment: Annotated[
        str | None, typer.Argument(metavar="[EXPERIMENT]", help="A TOML file, a study or a suite.")
    ] = None,
    dataset: flags.Datasets = None,
    conditions: flags.Conditions = None,
    enrol_conditions: flags.EnrolConditions = None,
    protocol: flags.ProtocolSettings = None,
    by: flags.By = None,
    seed: flags.Seed = None,
    sample_rate: flags.SampleRate = None,
    out: Annotated[
        Path | None, typer.Option(help="The export's folder. By default exports/NAME.")
    ] = None,
    overwrite: flags.Overwrite = False,
    jobs: flags.Jobs = None,
    cache: flags.Cache = None,
    no_cache: flags.NoCache = False,
    plugins: flags.Plugins = None,
    timeout: flags.Timeout = None,
    skip_bad_files: flags.SkipBadFiles = False,
    allow_leaks: flags.AllowLeaks = None,
    corpora: flags.SuiteCorpora = None,
) -> None:
    """Write a run's noisy audio and trial lists, for a system that runs elsewhere.

    Give the same experiment, or flags, as to `run`. Then give its embeddings or scores to `score`.
    Those of a suite, such as open-1, go to `submit`.
    """
    from speakerbench.commands.board.suite import is_suite
    from speakerbench.commands.export.exporting import export
    from speakerbench.experiment import load_experiment
    from speakerbench.report.escape import printable
    from speakerbench.report.wording import counted

    if len(set(dataset or ())) > 1:
        raise InputError("an export holds one dataset: give --dataset once")
    options, keys = flags.options_from(locals()), flags.experiment_keys(locals())
    keys["dataset"] = dataset[0] if dataset else None
    if experiment and is_suite(experiment):
        if skip_bad_files or any(value is not None for value in keys.values()):
            raise InputError("A suite fixes its audio and trials, so no flag may change them.")
        _export_suite(experiment, flags.corpus_copies(corpora), options)
        return
    if corpora:
        raise InputError("--corpus is for a suite. For an experiment, give --dataset.")
    registry = flags.load_plugins(options.plugins)
    folder, record = export(load_experiment(experiment, keys), registry, options)
    run, trials = record.run, sum(part.pairs for part in record.parts)
    caveats = *run.caveats, *(caveat for each in run.protocols for caveat in each.caveats)
    lines = [
        *(f"Caution: {caveat}" for caveat in dict.fromkeys(caveats)),
        *(f"Skipped: {file}" for file in run.skipped_files),
        f"Wrote {counted(record.files, 'file')}, {record.seconds / 60:,.1f} minutes at "
        f"{run.sample_rate} Hz, and {counted(trials, 'trial')} under "
        f"{counted(len(run.conditions), 'condition')}.",
    ]
    if record.peak > 1:
        lines.append(f"The peak is {record.peak:.3g} of full scale: scale down for 16-bit tools.")
    score = f"speakerbench score {shlex.quote(str(folder))}"
    lines += [
        f"Embed {folder / 'wav.scp'}, then: {score} --embeddings NAME=FILE",
        f"Or score {folder / 'trials'}, then: {score} --scores NAME=FILE",
    ]
    print("\n".join(map(printable, lines)))


def _export_suite(source: str, corpora: dict[str, str], options: "Options") -> None:
    from speakerbench.commands.board.exporting import AUDIO_LIST, export_suite
    from speakerbench.commands.board.suite import load_suite
    from speakerbench.report.escape import printable

    registry = flags.load_plugins(options.plugins)
    folder, files = export_suite(load_suite(source), registry, corpora, options)
    submit = shlex.join(["speakerbench", "submit", source, "--export", str(folder)])
    print(printable(f"Embed the {files:,} files of {folder / AUDIO_LIST}, then:"))
    print(printable(f"  {submit} --name NAME --embeddings FILE"))
