"""`speakerbench vad`."""

from pathlib import Path
from typing import Annotated

import typer

from speakerbench.cli import flags


def command(
    dataset: Annotated[
        str, typer.Option(help="A folder, a manifest or a dataset spec.")
    ] = "synthetic()",
    labels: Annotated[
        Path | None,
        typer.Option(
            help="RTTM, TextGrid or Audacity labels, a folder of them, or a CSV. By default, "
            "those beside the audio."
        ),
    ] = None,
    uem: Annotated[
        Path | None,
        typer.Option(help="The regions to score. By default, UEM files with the labels or audio."),
    ] = None,
    enhancers: flags.Enhancers = None,
    vads: flags.Vads = None,
    conditions: flags.Conditions = None,
    seed: flags.Seed = None,
    sample_rate: flags.SampleRate = None,
    out: Annotated[
        Path | None, typer.Option(help="The report's folder. By default runs/vad.")
    ] = None,
    overwrite: flags.Overwrite = False,
    jobs: flags.Jobs = None,
    device: flags.Device = None,
    plugins: flags.Plugins = None,
    timeout: flags.Timeout = None,
    skip_bad_files: flags.SkipBadFiles = False,
) -> None:
    """Score voice detectors against speech labels, under each condition.

    A corpus without labels is taken to be trimmed utterances, and is joined with pauses. Each
    detector is tested against the first.
    """
    from speakerbench.commands.vad.benchmark import score_detectors
    from speakerbench.commands.vad.report import summary_text

    found = score_detectors(
        dataset, vads, conditions, labels, uem=uem, seed=seed, sample_rate=sample_rate, out=out,
        overwrite=overwrite, jobs=jobs, plugins=plugins or (), timeout=timeout,
        skip_bad_files=skip_bad_files, enhancers=enhancers,
    )  # fmt: skip
    print(f"{summary_text(found)}\n\nReport: {found.folder / 'report.html'}")
    raise typer.Exit(1 if found.faults else 0)
