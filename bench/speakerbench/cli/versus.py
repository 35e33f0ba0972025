"""`speakerbench versus`."""

from pathlib import Path
from typing import Annotated

import typer

from speakerbench.errors import InputError


def command(
    arguments: Annotated[
        list[str],
        typer.Argument(
            metavar="RUN [RUN] A B", help="One run's folder, or A's and B's. Then two systems."
        ),
    ],
    metric: Annotated[str | None, typer.Option(help="By default, the one that ranks.")] = None,
    protocol: Annotated[str | None, typer.Option(help="Its label. By default, all.")] = None,
    difference: Annotated[
        float | None,
        typer.Option(help="Say how many speakers would find this difference, such as 0.02."),
    ] = None,
) -> None:
    """Test one system against another, over all conditions and under each.

    A system is given by its name, or by enough of its methods to tell it apart, as in 'mfcc / gmm'.
    Two runs must have the same trials, audio and noise.
    """
    if len(arguments) not in (3, 4):
        raise InputError("give one run or two, and then two systems. Quote a name that has spaces.")
    from speakerbench.report.versus_text import versus_text
    from speakerbench.results.folder import read_run
    from speakerbench.stats import analyse
    from speakerbench.stats.versus import system_pairs

    *folders, a, b = arguments
    runs = [analyse(read_run(Path(folder))) for folder in folders]
    found = system_pairs(runs[0], a, runs[-1], b, protocol, metric)
    print("\n\n".join(versus_text(pair, difference) for pair in found))
