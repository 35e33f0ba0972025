"""A plugin that goes wrong fails its own cells alone."""

import os
import time
from types import SimpleNamespace

import psutil
import pytest

import speakerbench as sb
from speakerbench.engine.workers import Supervision, local_workers
from speakerbench.results.folder import read_run
from tests.bench.corpora import LIGHT_FLAGS, cli, scores_of, write_plugin

BROKEN = """
@dataclass(frozen=True)
class Broken:
    "Goes wrong as told."
    name: ClassVar[str] = "broken"
    how: str = "raises"
    def extract(self, audio, speech):
        if self.how == "raises":
            raise RuntimeError("no luck")
        if self.how == "exits":
            os._exit(3)
        if self.how == "segfaults":
            ctypes.string_at(0)
        if self.how == "hangs":
            time.sleep(1000)
        if self.how == "declines":
            raise sb.NotApplicable("not today")
        return sb.Features([[np.nan]], [0.0])

@dataclass(frozen=True)
class Fussy:
    "Raises on some probes."
    name: ClassVar[str] = "fussy"
    def corrupt(self, audio, rng):
        if rng.random() < 0.3:
            raise ValueError("not this one")
        return audio

@dataclass(frozen=True)
class Fatal:
    "Kills its worker."
    name: ClassVar[str] = "fatal"
    def corrupt(self, audio, rng):
        os._exit(1)

@sb.hookimpl
def speakerbench_features():
    return [Broken]

@sb.hookimpl
def speakerbench_corruptors():
    return [Fussy, Fatal]
"""


def test_broken_plugins_leave_every_other_cell_whole(run, light, tmp_path):
    out, broken = tmp_path / "out", write_plugin(tmp_path / "broken.py", BROKEN)
    unloadable = write_plugin(tmp_path / "unloadable.py", "import no_such_library")
    done = cli(
        "run", "--dataset", tmp_path / "corpus/split.csv", *LIGHT_FLAGS, "--out", out, "--jobs", 2,
        "--plugin", light, "--plugin", broken, "--plugin", unloadable, "--timeout", 3,
        "--features", 'bands+broken(how=["raises","exits","segfaults","hangs","nan","declines"])',
        "--condition", "clean", "--condition", "fatal", "--condition", "awgn(snr=10)",
    )  # fmt: skip
    assert done.returncode == 1, done.stderr
    assert "no_such_library" in done.stderr
    assert "Traceback" not in done.stderr
    together = read_run(out)
    assert scores_of(together) == scores_of(run(conditions=["clean", "awgn(snr=10)"]).run)
    clean = [cell for cell in together.record.cells if cell.condition == "clean"][1:]
    expected = "no luck", "EXIT(3)", "SIGSEGV", "time-out of 3 s", "NaN", "not today"
    for cell, words in zip(clean, expected, strict=True):
        assert cell.reason.startswith("broken")
        assert words in cell.reason
    assert [cell.status for cell in clean] == ["failed"] * 5 + ["not_applicable"]
    assert all("in extract" in clean[n].faults[0].traceback for n in (0, 2, 3))
    assert together.record.cells[1].reason.startswith("fatal: crashed")
    assert "no luck" in (out / "report.md").read_text()
    assert str(tmp_path) not in clean[0].faults[0].traceback


def test_a_probe_on_which_a_plugin_raises_is_wrong_and_never_cached(run, light, calls, tmp_path):
    keys = {"plugins": [light, write_plugin(tmp_path / "broken.py", BROKEN)], "conditions": "fussy"}
    row = run(**keys).table.iloc[0]
    assert (row.status, row.trials) == ("ok", 12)
    assert 0 < row.failed < 12
    assert row.accuracy <= 1 - row.failed / 12
    assert f"on {row.failed} probes" in row.reason
    calls()
    assert run(**keys).table.iloc[0].failed == row.failed
    assert calls()["score"] == 12 - row.failed


AWKWARD = """
import threading

class Unloadable:
    def __init__(self, held):
        self.held = held
    def __setstate__(self, state):
        raise RuntimeError("no session")
    def score(self, probe, models):
        return models

@dataclass(frozen=True)
class Awkward:
    "Its model cannot travel."
    name: ClassVar[str] = "awkward"
    how: str = "locked"
    def check(self):
        assert self.how != "unchecked", "no weights"
    def train(self, training):
        print("training", self.how)
        return Unloadable(threading.Lock() if self.how == "locked" else 1)

@sb.hookimpl
def speakerbench_classifiers():
    return [Awkward]
"""


def test_a_model_that_cannot_travel_fails_alone(run, light, tmp_path, capfd, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    plugins = [light, write_plugin(tmp_path / "awkward.py", AWKWARD)]
    with pytest.raises(sb.InputError, match=r"awkward\.check raised AssertionError: no weights"):
        run(plugins=plugins, classifiers='awkward(how="unchecked")')
    table = run(plugins=plugins, classifiers=["nearest", 'awkward(how=["locked","packed"])']).table
    assert list(table.status) == ["ok", "failed", "failed"]
    assert table.reason[1:].str.contains("cannot be sent to another worker").all()
    assert "training packed" in capfd.readouterr().out


def test_a_worker_that_holds_large_models_is_not_taken_for_a_leak(tmp_path):
    def hold():
        psutil.Process.memory_info = lambda _: SimpleNamespace(rss=10**10)
        time.sleep(1.1)  # loky looks at a worker's memory once a second
        return os.getpid()

    with local_workers(1, Supervision(tmp_path)) as workers:
        tasks = os.getpid, hold, os.getpid
        assert len({workers.submit(task).result() for task in tasks}) == 1
