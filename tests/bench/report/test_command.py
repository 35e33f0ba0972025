import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from speakerbench.cli.app import main
from speakerbench.results.folder import write_run
from tests.bench.fake_runs import fake_run


@pytest.fixture(autouse=True)
def _runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("gmm", "vq", "lvq"):
        write_run(fake_run(["energy"], ["mfcc"], [name], snrs=(10,), name=name), Path(name))


@pytest.fixture
def report(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main(["report", *arguments])
        return stopped.value.code, "".join(capsys.readouterr())

    return run


def classifiers_in(folder):
    return set(pd.read_csv(Path(folder, "results.csv"))["classifier"])


def test_one_run_is_rebuilt_in_its_own_folder(report):
    record = Path("gmm/run.json").read_bytes()
    status, printed = report("gmm")
    assert status == 0
    assert "energy / mfcc / gmm has an accuracy" in printed
    assert str(Path("gmm/report.html")) in printed
    assert classifiers_in("gmm") == {"gmm"}
    assert Path("gmm/run.json").read_bytes() == record


def test_a_notebooks_backend_does_not_stop_the_figures():
    environment = os.environ | {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    command = [sys.executable, "-m", "speakerbench", "report", "gmm"]
    subprocess.run(command, env=environment, check=True)
    assert Path("gmm/figures/det.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize("backend", ["absent", "svg"])
def test_a_script_writes_figures_whatever_backend_it_inherits(backend):
    script = f"""
import os, pathlib
from speakerbench.commands.report import report_in_place
report_in_place(pathlib.Path("gmm"))
import matplotlib
assert os.environ["MPLBACKEND"] == {backend!r}
print(matplotlib.get_backend())
"""
    environment = os.environ | {"MPLBACKEND": backend}
    chosen = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert (chosen.strip() == "svg") == (backend == "svg")
    assert Path("gmm/figures/det.pdf").read_bytes().startswith(b"%PDF")


def test_runs_merge_into_a_folder_that_is_fit_to_publish(report, tmp_path):
    assert report("gmm", str(tmp_path / "vq"), "gmm/", "--title", "Our board")[0] == 0
    assert classifiers_in("runs/merged") == {"gmm", "vq"}
    page = Path("runs/merged/report.html").read_text("utf-8")
    assert "<h1>Our board</h1>" in page
    assert "speakerbench run --seed 0 --out vq\nspeakerbench report gmm vq" in page
    assert str(tmp_path) not in page
    assert not list(Path("runs/merged").rglob("*.npz"))


def test_a_leaderboard_gains_a_run_but_is_not_replaced_unasked(report):
    assert report("gmm", "vq", "--out", "site")[0] == 0
    assert report("gmm", "vq", "lvq", "--out", "site")[0] == 0
    status, printed = report("lvq", "--out", "site")
    assert (status, "--overwrite" in printed) == (2, True)
    assert classifiers_in("site") == {"gmm", "vq", "lvq"}
    assert report("lvq", "--out", "site", "--overwrite")[0] == 0
    assert classifiers_in("site") == {"lvq"}


@pytest.mark.parametrize(
    ("out", "problem"),
    [
        ("gmm", "holds a run"),
        ("mine", "report.md was not written"),
        ("mine/report.md", "is a file"),
    ],
)
def test_what_is_someone_elses_is_left_alone(report, out, problem):
    Path("mine").mkdir()
    Path("mine/report.md").write_text("My notes")
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    status, printed = report("gmm", "vq", "--out", out)
    assert (status, problem in printed) == (2, True)
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


def test_runs_on_other_noise_are_refused_before_anything_is_written(report):
    write_run(fake_run(["energy"], ["mfcc"], snrs=(10,), seed=1), Path("reseeded"))
    status, printed = report("gmm", "reseeded")
    assert (status, "noise differs" in printed) == (2, True)
    assert not Path("runs").exists()


def test_every_bad_folder_is_named_at_once(report):
    status, printed = report("missing", "gmm", "gmm/scores")
    assert status == 2
    assert "missing does not exist" in printed
    assert "is not a run's folder" in printed
