"""`speakerbench run`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from speakerbench.cli import flags


def command(
    experiment: flags.ExperimentFile = None,
    dataset: flags.Datasets = None,
    enhancers: flags.Enhancers = None,
    vads: flags.Vads = None,
    features: flags.FeatureSets = None,
    classifiers: flags.Classifiers = None,
    conditions: flags.Conditions = None,
    enrol_conditions: flags.EnrolConditions = None,
    metrics: flags.Metrics = None,
    protocol: flags.ProtocolSettings = None,
    dev_trials: Annotated[
        Path | None, typer.Option(help="A trial list of dev speakers, to calibrate and select on.")
    ] = None,
    select: flags.Select = None,
    by: flags.By = None,
    seed: flags.Seed = None,
    sample_rate: flags.SampleRate = None,
    name: Annotated[str | None, typer.Option(help="The report's title.")] = None,
    out: Annotated[
        Path | None, typer.Option(help="The run's folder. By default runs/NAME.")
    ] = None,
    overwrite: flags.Overwrite = False,
    jobs: flags.Jobs = None,
    device: flags.Device = None,
    cache: flags.Cache = None,
    no_cache: flags.NoCache = False,
    plugins: flags.Plugins = None,
    timeout: flags.Timeout = None,
    scheduler: Annotated[str | None, typer.Option(help="A Dask scheduler's address.")] = None,
    skip_bad_files: flags.SkipBadFiles = False,
    allow_leaks: flags.AllowLeaks = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print cells, memory, disk.")] = False,
) -> None:
    """Score every combination of methods. Bare, it runs the offline demo.

    Flags stand in for the experiment file, or override it.
    """
    from speakerbench.commands.run import benchmark
    from speakerbench.experiment import load_experiment
    from speakerbench.protocol.grid import resolve_grid
    from speakerbench.registry.plugins import Registry

    options, keys = flags.options_from(locals()), flags.experiment_keys(locals())
    registry = flags.load_plugins(options.plugins)
    datasets: list[str | None] = list(dict.fromkeys(dataset or ())) or [None]
    grids = [
        resolve_grid(load_experiment(experiment, keys | {"dataset": each}), registry)
        for each in datasets
    ]
    has_faults = False
    for number, grid in enumerate(grids, 1):
        print(f"Dataset: {grid.dataset.label}", file=sys.stderr)
        if dry_run:
            from speakerbench.commands.dry_run import estimate

            print(estimate(grid, jobs, skip_bad_files))
            continue
        if number > 1 and plugins:
            # A key is made from the file as it is now, so the code must be loaded now too.
            grid = resolve_grid(grid.experiment, Registry.load(options.plugins))
        # Corpora cannot share a ranking, so each has a run of its own.
        folder = out / f"dataset-{number}" if out and len(grids) > 1 else out
        finished = benchmark(grid, replace(options, out=folder))
        from speakerbench.report.terminal import print_ranking

        print_ranking(finished.analysis)
        print(f"\nReport: {finished.folder / 'report.html'}")
        for cell in finished.analysis.record.cells:
            has_faults |= bool(cell.faults) or any(own.fault for own in cell.metrics.values())
    raise typer.Exit(1 if has_faults else 0)
