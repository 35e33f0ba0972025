"""Times speakerbench beside its peers, and prints the tables as Markdown.

Run it on a quiet machine with two cores or more, with SPEAKERBENCH_CORPORA set.
"""

import argparse
import os
import platform
import sys
import tempfile
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

import speakerbench as sb
from tests.speed.table import COMPARISON_HEADINGS, Comparison, print_table
from tests.speed.timing import use_one_thread

KERNELS = "emd", "gmm", "mfcc", "burg", "metrics"
PARTS = "grid", *KERNELS, "startup", "scale", "corpora", "commands", "methods", "networks", "gpu"
PARTS += ("embeddings",)
_SPEAKERS = 6, 96


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m tests.speed", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="these rows alone")
    parser.add_argument(
        "--named", nargs="+", default=[], metavar="NAME", help="these methods and commands alone"
    )
    parser.add_argument(
        "--spec", action="append", default=[], help="a method with parameters, in its own place"
    )
    parser.add_argument(
        "--reuse-peer",
        action="store_true",
        help="take the script's time and results from an earlier run on this machine",
    )
    return parser.parse_args()


def _machine() -> str:
    from llvmlite.binding import get_host_cpu_name
    from threadpoolctl import threadpool_info

    blas = {pool.get("architecture") or pool["internal_api"] for pool in threadpool_info()}
    libraries = (f"{name} {version(name)}" for name in ("numpy", "numba", "scikit-learn"))
    return (
        f"{os.cpu_count()} cores ({platform.machine()}, {get_host_cpu_name()}), "
        f"Python {platform.python_version()}, {', '.join(libraries)}, "
        f"BLAS kernels for {', '.join(sorted(blas))}."
    )


def _report(options: argparse.Namespace, scratch: Path) -> None:
    from tests.speed import commands, corpora, embeddings, grid, kernels, methods, networks, scale
    from tests.speed.inputs import Input
    from tests.speed.speech import SPLITS

    grids = [grid.Grid(corpus, scratch) for corpus in SPLITS if "grid" in options.only]
    modules = [name for name in KERNELS if name in options.only]
    inputs = [Input(speakers, scratch / str(speakers)) for speakers in _SPEAKERS]

    def comparisons() -> Iterator[Comparison]:
        for each in grids:
            yield from each.comparisons(options.reuse_peer)
        for module in modules:
            yield from kernels.comparisons(module)

    print(_machine())
    if grids or modules:
        print_table("Against peers", COMPARISON_HEADINGS, (row.cells() for row in comparisons()))
    if grids:
        rows = (each.agreement() for each in grids)
        print_table("Accuracy against the script", grid.AGREEMENT_HEADINGS, rows)
    if "startup" in options.only:
        print_table("Start-up", commands.STARTUP_HEADINGS, commands.startup_rows())
    if "scale" in options.only:
        print_table("Large corpora", scale.HEADINGS, scale.rows(scratch / "scale"))
    if "corpora" in options.only:
        print_table("Reading corpora", corpora.HEADINGS, corpora.rows(scratch))
    if "commands" in options.only:
        print_table("Commands", commands.HEADINGS, commands.rows(inputs, options.named))
    if "methods" in options.only:
        print_table("Methods", methods.HEADINGS, methods.rows(inputs, options.spec, options.named))
    if "embeddings" in options.only:
        print_table("Embeddings", embeddings.HEADINGS, embeddings.rows(scratch / "embeddings"))
    if "networks" in options.only:
        print_table("Networks on the CPU", COMPARISON_HEADINGS, networks.cpu_rows(scratch))
    if "gpu" in options.only:
        print_table("Networks on a GPU", COMPARISON_HEADINGS, networks.gpu_rows(scratch))


def main() -> None:
    options = _options()
    use_one_thread()
    with tempfile.TemporaryDirectory(prefix="speakerbench-speed-") as scratch:
        os.environ["SPEAKERBENCH_CACHE"] = str(Path(scratch, "cache"))
        try:
            _report(options, Path(scratch))
        except sb.InputError as error:
            sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
