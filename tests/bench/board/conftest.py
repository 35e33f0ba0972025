import shutil
from contextlib import chdir

import pytest

from speakerbench.cli.app import main
from tests.bench.corpora import (
    LIGHT_FLAGS,
    LIGHT_METHODS,
    write_corpus,
    write_manifest,
    write_plugin,
)
from tests.bench.exchange.conftest import command  # noqa: F401

SUITE = """
name = "toy-1"
pool = "pool.csv"

[corpora.toy]
folder = "toy/split.csv"

[[tasks]]
name = "who"
corpus = "toy"
metric = "accuracy"
by = ["pitch"]
conditions = { clean = "clean", noise = "awgn(snr=-12)" }

[[tasks]]
name = "pairs"
corpus = "toy"
metric = "eer"
protocol = { trials = "trials.txt" }
conditions = ["clean", "crop(seconds=0.1)"]
"""
TEST_SPEAKERS, POOL_ROLES = 6, {"s6": "background", "s7": "background", "s8": "dev", "s9": "dev"}
LIGHT = "--plugin", "light.py", *LIGHT_FLAGS


def write_suite(folder):
    rows = write_corpus(folder / "toy", speakers=TEST_SPEAKERS + len(POOL_ROLES), takes=4)
    for row in rows:
        row |= {"id": row["path"][:-4].replace("/", "-")}
        row |= {"pitch": "low" if row["speaker"] < "s3" else "high"}
    write_manifest(folder / "toy/split.csv", rows)
    pool = [
        {"corpus": "toy", "id": row["id"], "speaker": row["speaker"], "role": role}
        for row in rows
        if (role := POOL_ROLES.get(row["speaker"]))
    ]
    write_manifest(folder / "pool.csv", pool)
    speakers = range(TEST_SPEAKERS)
    pairs = [(a, b, take) for a in speakers for b in speakers for take in (2, 3)]
    lines = (f"{int(a == b)} s{a}-0 s{b}-{take}\n" for a, b, take in pairs)
    (folder / "trials.txt").write_text("".join(lines))
    (folder / "toy-1.toml").write_text(SUITE)
    write_plugin(folder / "light.py", LIGHT_METHODS)


@pytest.fixture(scope="package")
def _first_entry(tmp_path_factory):
    write_suite(folder := tmp_path_factory.mktemp("suite"))
    with chdir(folder), pytest.raises(SystemExit, match="0"):
        main(["submit", "toy-1.toml", "--name", "Light", *LIGHT, "--training-data", "none"])
    return folder


@pytest.fixture
def here(_first_entry, tmp_path, monkeypatch):
    """The working folder. It has the suite, and a `board` with one entry, Light."""
    monkeypatch.chdir(shutil.copytree(_first_entry, tmp_path / "here"))
    return tmp_path / "here"
