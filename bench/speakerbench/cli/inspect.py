"""`speakerbench inspect`."""

from typing import Annotated

import typer

from speakerbench.cli import flags


def command(
    dataset: Annotated[str, typer.Argument(help="A folder, a manifest or a dataset spec.")],
    protocol: flags.ProtocolSettings = None,
    seed: flags.Seed = None,
    sample_rate: flags.SampleRate = None,
    plugins: flags.Plugins = None,
    jobs: flags.Jobs = None,
) -> None:
    """Show a corpus's speakers, split, bad files and leaks.

    Exits with 2 if a run would refuse the corpus.
    """
    from speakerbench.commands.inspect import describe_corpus, inspect
    from speakerbench.engine.session import Options
    from speakerbench.experiment import load_experiment
    from speakerbench.protocol.grid import resolve_grid
    from speakerbench.registry.plugins import Registry

    keys = flags.experiment_keys(locals())
    grid = resolve_grid(load_experiment(None, keys), Registry.load(plugins or ()))
    grid, plan = inspect(grid, Options(jobs=jobs, skip_bad_files=True))
    print(describe_corpus(grid, plan))
    raise typer.Exit(2 if plan.faults or plan.survey.bad_files else 0)
