"""Whole runs on real speech, against an independent script and against chance."""

import csv
import random
from pathlib import Path

import pandas as pd
import pytest

import speakerbench as sb
from tests.bench.corpora import write_manifest

# What `tests/speed/peer.py`, a librosa and scikit-learn script, scores on each split.
REFERENCE = Path(__file__).with_name("reference")


@pytest.mark.parametrize("corpus", ["librispeech-test-clean", "speechocean762"])
def test_accuracy_agrees_with_an_independent_script(corpora, corpus):
    expected = pd.read_csv(REFERENCE / f"{corpus}.csv")
    systems = dict.fromkeys(zip(expected.vad, expected.features, strict=True))
    table = sb.run(
        dataset=corpora / corpus / "split.csv",
        systems=[{"name": f"{v} {f}", "vad": v, "features": f} for v, f in systems],
        conditions=expected.condition.unique().tolist(),
        sample_rate=8000,
        cache=False,
        progress=False,
    ).table
    both = expected.merge(table, on=["vad", "features", "condition"], suffixes=("_script", ""))
    difference = (both.accuracy - both.accuracy_script).abs()
    assert len(both) == len(expected)
    assert both.trials.tolist() == both.trials_script.tolist()
    assert difference.mean() <= 0.03
    assert difference.max() <= 0.07


def test_accuracy_falls_to_chance_when_speakers_are_shuffled(corpora, tmp_path):
    folder = corpora / "librispeech-test-clean"
    with (folder / "split.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["role"] != "background"]
    speakers = random.Random(0).sample([row["speaker"] for row in rows], len(rows))
    rows = [
        row | {"path": str(folder / row["path"]), "speaker": speaker}
        for row, speaker in zip(rows, speakers, strict=True)
    ]
    manifest = write_manifest(tmp_path / "shuffled.csv", rows)
    table = sb.run(dataset=manifest, jobs=1, progress=False).table
    assert table.accuracy[0] < 2 / len(set(speakers))
