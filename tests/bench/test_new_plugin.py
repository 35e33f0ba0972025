import csv
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from speakerbench.cli.app import main
from speakerbench.commands.new_plugin import write_plugin
from speakerbench.registry.kinds import CONTRACTS
from speakerbench.registry.plugins import Registry
from tests.bench.test_plugins_page import flat_corpus

ROOT = Path(__file__).parents[2]


def new_plugin(capsys, *arguments):
    with pytest.raises(SystemExit) as ending:
        main(["new-plugin", *arguments])
    return ending.value.code, "".join(capsys.readouterr())


def shell(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_each_kind_installs_beside_a_wheel_and_reaches_the_results(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    for kind in CONTRACTS:
        assert new_plugin(capsys, f"my-{kind}", "--kind", kind)[0] == 0
    projects = [f"my-{kind}" for kind in CONTRACTS]
    for project in (ROOT, *projects):
        build = ["hatchling", "build", "--target", "wheel", "--directory", tmp_path / "wheels"]
        shell(sys.executable, "-m", *build, cwd=project)

    uv = [sys.executable, "-m", "uv", "--offline", "--no-cache"]
    shell(*uv, "venv", "--python", sys.executable, "clean")
    python = Path("clean", "Scripts" if os.name == "nt" else "bin", "python").absolute()
    shell(*uv, "pip", "install", "--python", python, "--no-deps", *Path("wheels").iterdir())
    # The libraries are borrowed, not downloaded. Their folder's own .pth files are not read, so
    # an editable speakerbench stays out, and the wheel comes before any other.
    packages = shell(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))").strip()
    Path(packages, "libraries.pth").write_text(sysconfig.get_path("purelib"))
    assert shell(python, "-c", "import speakerbench as sb; print(sb.__file__)").startswith(packages)

    program = [python, "-m", "speakerbench"]
    listing = shell(*program, "list")
    for kind in CONTRACTS:
        assert f"my_{kind}  [speakerbench-my-{kind} 0.1.0]" in listing
    assert f"{len(CONTRACTS) + 1} passed" in shell(
        python, "-m", "pytest", "--disable-plugin-autoload", *projects
    )
    shell(*program, "new-plugin", "from_the_wheel", "--kind", "vad")

    flat_corpus(tmp_path / "audio")
    methods = {
        "dataset": 'my_dataset("audio")',
        "enhancer": "my_enhancer",
        "vad": "my_vad",
        "features": "my_features",
        "classifier": "my_classifier",
        "condition": "my_corruptor(snr=30)",
    }
    flags = [f"--{flag}={label}" for flag, label in methods.items()]
    shell(*program, "run", *flags, "--out", "run", "--jobs", "1")
    with Path("run/results.csv").open(encoding="utf-8-sig") as results:
        [row] = csv.DictReader(results)
    assert {column: row[column] for column in methods} == methods
    assert (row["status"], row["failed"]) == ("ok", "0")
    assert float(row["accuracy"]) > 0.5


@pytest.mark.parametrize(
    ("name", "kind", "message"),
    [
        ("../up", "vad", "cannot name a method"),
        ("class", "vad", "cannot name a method"),
        ("2fast", "vad", "cannot name a method"),
        ("energy", "vad", "already has a VAD named 'energy'"),
        ("mine", "vda", "not a kind of method"),
        ("taken", "vad", "README.md already exists"),
    ],
)
def test_a_refusal_writes_nothing(tmp_path, monkeypatch, capsys, name, kind, message):
    monkeypatch.chdir(tmp_path)
    Path("taken").mkdir()
    Path("taken/README.md").write_text("Mine")
    status, output = new_plugin(capsys, name, "--kind", kind)
    assert status == 2
    assert message in output
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["README.md", "taken"]


@pytest.mark.parametrize("name", ["path", "none", "datasets", "MyCorpus"])
def test_a_name_that_python_or_speakerbench_uses_still_works(tmp_path, name):
    package = write_plugin(name, "dataset", tmp_path)
    assert package.source.parent.name != "speakerbench_datasets"
    assert Registry.load([package.source]).find("dataset", name).__name__ != "Path"
