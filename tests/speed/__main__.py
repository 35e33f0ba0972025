"""Times speakerbench beside its peers, and prints the tables as Markdown.

Run it on a quiet machine with two cores or more, with SPEAKERBENCH_CORPORA set. A part that fails
says so in its table, and the others go on.
"""

import argparse
import os
import platform
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from tests.speed.table import COMPARISON_HEADINGS, LIMIT_HEADINGS, Table, duration, print_tables
from tests.speed.timing import once, use_one_thread

KERNELS = "emd", "gmm", "mfcc", "burg", "metrics"
PARTS = "startup", "grid", *KERNELS, "embeddings", "networks", "gpu"
PARTS += "commands", "board", "methods", "corpora", "scale"
_MODULES = {"startup": "commands", "board": "commands", "gpu": "networks"}
_MODULES |= dict.fromkeys(KERNELS, "kernels")


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m tests.speed", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="these parts alone")
    parser.add_argument(
        "--named", nargs="+", default=[], metavar="NAME", help="these methods and commands alone"
    )
    parser.add_argument(
        "--spec", action="append", default=[], help="a method with parameters, in its own place"
    )
    parser.add_argument(
        "--speakers", nargs="+", type=int, default=[8, 32], help="in the inputs, smallest first"
    )
    parser.add_argument(
        "--share", type=float, default=1, help="of the large corpora's sizes, from 0.05"
    )
    parser.add_argument(
        "--reuse-peer",
        action="store_true",
        help="take the script's time and results from an earlier run on this machine",
    )
    parser.add_argument(
        "--whole-wespeaker",
        action="store_true",
        help="run WeSpeaker's scripts on the whole list, which takes five minutes and 8 GB",
    )
    return parser.parse_args()


def _machine() -> str:
    import numpy  # noqa: F401  (it loads the BLAS)
    from llvmlite.binding import get_host_cpu_name
    from threadpoolctl import threadpool_info

    blas = {pool.get("architecture") or pool["internal_api"] for pool in threadpool_info()}
    libraries = (f"{name} {version(name)}" for name in ("numpy", "numba", "scikit-learn"))
    return (
        f"{os.cpu_count()} cores ({platform.machine()}, {get_host_cpu_name()}), "
        f"Python {platform.python_version()}, {', '.join(libraries)}, "
        f"BLAS kernels for {', '.join(sorted(blas))}."
    )


def _tables(part: str, options: argparse.Namespace, folder: Path) -> Iterator[Table]:
    from tests.speed.inputs import Input

    module = import_module(f"tests.speed.{_MODULES.get(part, part)}")
    inputs = [Input(speakers, folder / str(speakers)) for speakers in options.speakers]
    folder.mkdir()
    match part:
        case "startup":
            yield "Start-up", LIMIT_HEADINGS, module.startup_rows(folder)
        case "grid":
            yield from module.tables(folder, options.reuse_peer)
        case "embeddings":
            yield "Embeddings", module.HEADINGS, module.rows(folder, options.whole_wespeaker)
        case "networks":
            yield "Networks on the CPU", COMPARISON_HEADINGS, module.cpu_rows(folder)
        case "gpu":
            yield "Networks on a GPU", COMPARISON_HEADINGS, module.gpu_rows(folder)
        case "commands":
            yield "Commands", module.HEADINGS, module.rows(inputs, options.named)
        case "board":
            yield "A leaderboard's commands", module.HEADINGS, module.board_rows(folder)
        case "methods":
            yield from module.tables(inputs, options.spec, options.named)
        case "corpora":
            yield "Reading corpora", module.HEADINGS, module.rows(folder)
        case "scale":
            yield "Large corpora", module.HEADINGS, module.rows(folder, options.share)
        case _:
            yield f"Kernels: {part}", COMPARISON_HEADINGS, module.rows(part)


def main() -> None:
    options, failed = _options(), []
    use_one_thread()
    print(_machine())

    def run(part: str, folder: Path) -> None:
        if not print_tables(_tables(part, options, folder)):
            failed.append(part)

    with tempfile.TemporaryDirectory(prefix="speakerbench-speed-") as scratch:
        os.environ["SPEAKERBENCH_CACHE"] = str(Path(scratch, "cache"))
        for part in dict.fromkeys(options.only):
            seconds = once(partial(run, part, Path(scratch, part)))
            print(f"\n`--only {part}` took {duration(seconds)}.", flush=True)
    if failed:
        sys.exit(f"error: something failed in {', '.join(failed)}")


if __name__ == "__main__":
    main()
