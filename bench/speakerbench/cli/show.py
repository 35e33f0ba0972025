"""`speakerbench show`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from speakerbench.cli import flags


def command(
    audio: Annotated[Path, typer.Argument(metavar="AUDIO", help="An audio file.")],
    conditions: flags.Conditions = None,
    enhancers: flags.Enhancers = None,
    vads: flags.Vads = None,
    features: flags.FeatureSets = None,
    start: Annotated[float, typer.Option(help="In seconds.")] = 0.0,
    end: Annotated[
        float | None, typer.Option(help="In seconds. By default, at most 60 after the start.")
    ] = None,
    seed: flags.Seed = None,
    sample_rate: flags.SampleRate = None,
    out: Annotated[
        Path | None, typer.Option(help="A .png or .pdf file. By default AUDIO's name with .png.")
    ] = None,
    overwrite: flags.OverwriteFile = False,
    plugins: flags.Plugins = None,
    device: flags.Device = None,
) -> None:
    """Draw one file through chosen conditions, enhancers, voice detectors and features.

    Each condition is a column. Detectors hear the first enhancer's output, and features are those
    of the first detector's speech.
    """
    from speakerbench.commands.show.show import show
    from speakerbench.report.escape import printable

    options, keys = flags.options_from(locals()), flags.experiment_keys(locals())
    shown = show(audio, keys, options, start, end)
    for line in (*shown.notes, *(f"Failed: {fault}" for fault in shown.faults)):
        print(printable(line), file=sys.stderr)
    print(f"Picture: {printable(str(shown.path))}")
    raise typer.Exit(1 if shown.faults else 0)
