"""The plugins on the page that teaches them, as a reader would save them."""

import re
import shutil
from pathlib import Path

import pytest

import speakerbench as sb
from speakerbench.registry.plugins import Registry

PAGE = Path(__file__).parents[2] / "docs" / "reference" / "plugins.md"


def flat_corpus(folder):
    """Synthetic voices in one folder, as speaker_session_take.wav."""
    folder.mkdir()
    synthetic = Registry.load().find("dataset", "synthetic")(speakers=3, sessions=2, utterances=4)
    for take, each in enumerate(synthetic.load().utterances):
        shutil.copy(each.path, folder / f"{each.speaker}_{each.session}_{take}.wav")
    return folder


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flat_corpus(tmp_path / "audio")
    blocks = dict(re.findall(r"```python\n# (\w+\.py)\n(.*?)```", PAGE.read_text("utf-8"), re.S))
    for name, code in blocks.items():
        Path(name).write_text(code)
    return list(blocks)


def test_each_passes_the_checks(files):
    targets = ["loud.py", "tilt.py", "crackle(snr=10)", "spread.py", "margin.py", 'flat("audio")']
    kinds = [verdict.title.split()[0] for verdict in sb.check_plugin(*targets, plugins=files)]
    assert kinds == ["vad", "features", "corruptor", "classifier", "normaliser", "dataset"]


def test_together_they_make_a_run(files):
    table = sb.run(
        dataset='flat("audio")',
        vads=["loud"],
        features=["mfcc+tilt"],
        classifiers=["spread"],
        conditions=["crackle(snr=[40,0])"],
        plugins=files,
        jobs=2,
    ).table
    assert table[["condition", "snr", "status", "failed"]].to_numpy().tolist() == [
        ["crackle(snr=40)", 40, "ok", 0],
        ["crackle(snr=0)", 0, "ok", 0],
    ]
    assert table.accuracy[0] > 1 / 3
