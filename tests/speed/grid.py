"""The 32-cell grid as a whole process: against the script, against its own cache, on one worker."""

import hashlib
import json
import os
import platform
import shutil
import statistics
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib.metadata import version
from itertools import chain
from pathlib import Path

import pandas as pd
import platformdirs

import speakerbench as sb
from tests.speed.leaks import search_seconds
from tests.speed.speech import RATE, SPLITS, split
from tests.speed.table import COMPARISON_HEADINGS, LIMIT_HEADINGS, Comparison, Table, against_limits
from tests.speed.timing import command_seconds, once, python

_AGREEMENT_HEADINGS = "Corpus", "Cells", "Same trials", "Mean gap, points", "Widest gap", "At", ""
_PEER = Path(__file__).with_name("peer.py")
_CELL = ["vad", "features", "condition"]
_MOST_MEAN_GAP = 3
# A run of ten seconds varies by a tenth on a shared host. The script is long enough to even out.
_TURNS = 2, 1, 2, 1, 2
_FEWEST_COLD_RUNS = 2
_GRID = (
    *("--sample-rate", RATE),  # the script's
    *("--vad", "none", "--vad", "energy", "--classifier", "gmm"),
    *("--features", "mfcc", "--features", "mfcc+sc"),
    *("--features", "mfcc+scf", "--features", "mfcc+sc+re"),
    *("--condition", "clean", "--condition", "awgn(snr=[30,20,10])"),
)


def tables(folder: Path, reuse_peer: bool) -> Iterator[Table]:
    first, *_ = grids = [Grid(corpus, folder, reuse_peer) for corpus in SPLITS]
    rows = chain(first.own_comparisons(), (each.against_the_script() for each in grids))
    yield "The 32-cell grid", COMPARISON_HEADINGS, (row.cells() for row in rows)
    yield "Accuracy against the script", _AGREEMENT_HEADINGS, (each.agreement() for each in grids)
    undivided = 2 * statistics.median(first.cold[2]) - statistics.median(first.cold[1])
    work = "twice the cold grid's time on 2 workers, minus its time on 1"
    yield (
        "What does not divide among workers",
        LIMIT_HEADINGS,
        [against_limits(work, undivided, 1.5, 1)],
    )


@dataclass(frozen=True)
class Grid:
    corpus: str
    scratch: Path
    reuse_peer: bool
    cold: dict[int, list[float]] = field(default_factory=lambda: defaultdict(list))
    """The seconds of its runs with an empty cache, by the number of workers."""

    def own_comparisons(self) -> Iterator[Comparison]:
        manifest = split(self.corpus)
        # Kernels are compiled once for each install, which is not what is timed here.
        self._seconds("synthetic(speakers=2)", jobs=1)
        for jobs in _TURNS:
            self._run_cold(jobs)
        cold, alone = (statistics.median(self.cold[jobs]) for jobs in (2, 1))
        yield Comparison("2 workers", self.corpus, cold, "1 worker", alone, 1.7, 1.9)
        warm = self._seconds(manifest, jobs=2)
        yield Comparison("the same again", self.corpus, warm, "our cold run", cold, 4, 10)
        leaks = search_seconds(manifest)
        yield Comparison("its leak check", self.corpus, leaks, "our cold run", cold, 11)

    def against_the_script(self) -> Comparison:
        if self.reuse_peer and not self._peer_seconds_file().exists():
            raise sb.InputError(
                f"the script has no timing on {self.corpus} from this machine and these library "
                "versions: run the grid once without --reuse-peer"
            )
        while len(self.cold[2]) < _FEWEST_COLD_RUNS:
            self._run_cold(jobs=2)
        if not self.reuse_peer:
            self._run_peer()
        peer = json.loads(self._peer_seconds_file().read_text())
        script = "the script" + ", from an earlier run" * self.reuse_peer
        return Comparison(
            "cold", self.corpus, statistics.median(self.cold[2]), script, peer, 14, 20
        )

    def agreement(self) -> tuple[str, ...]:
        ours = pd.read_csv(self.scratch / self.corpus / "run" / "results.csv")
        theirs = pd.read_csv(self._peer_seconds_file().with_suffix(".csv"))
        return self.corpus, *agreement(ours, theirs)

    def _run_cold(self, jobs: int) -> None:
        shutil.rmtree(self.scratch / self.corpus, ignore_errors=True)
        self.cold[jobs].append(self._seconds(split(self.corpus), jobs))

    def _seconds(self, dataset: str | Path, jobs: int) -> float:
        folder = self.scratch / self.corpus
        places = "--cache", folder / "cache", "--out", folder / "run"
        return command_seconds("run", "--dataset", dataset, *_GRID, "--jobs", jobs, *places)

    def _run_peer(self) -> None:
        record = self._peer_seconds_file()
        record.parent.mkdir(parents=True, exist_ok=True)
        arguments = split(self.corpus), "--jobs", 2, "--out", record.with_suffix(".csv")
        record.write_text(json.dumps(once(lambda: python(_PEER, *arguments))))

    def _peer_seconds_file(self) -> Path:
        """Named after all that the script's time depends on."""
        libraries = [version(name) for name in ("librosa", "numpy", "scikit-learn", "scipy")]
        machine = platform.uname(), os.cpu_count(), platform.python_version(), libraries
        inputs = _PEER.read_bytes() + split(self.corpus).read_bytes() + repr(machine).encode()
        name = f"{self.corpus}-{hashlib.sha256(inputs).hexdigest()[:16]}.json"
        return platformdirs.user_cache_path("speakerbench") / "speed" / name


def agreement(ours: pd.DataFrame, theirs: pd.DataFrame) -> tuple[str, ...]:
    """How far our accuracy is from the script's, over the script's cells."""
    both = theirs.merge(ours, on=_CELL, suffixes=("_theirs", ""), validate="one_to_one")
    gaps = 100 * (both.accuracy - both.accuracy_theirs).abs()
    same_trials = (both.trials == both.trials_theirs).all()
    met = len(both) == len(theirs) and same_trials and gaps.mean(skipna=False) <= _MOST_MEAN_GAP
    return (
        f"{len(both)} of {len(theirs)}",
        "yes" if same_trials else "no",
        f"{gaps.mean():.1f}",
        f"{gaps.max():.1f}",
        ", ".join(f"`{name}`" for name in both.loc[gaps.idxmax(), _CELL]),
        "met" if met else "**short**",
    )
