import os

import pytest
import torch

import speakerbench as sb
from tests.bench.corpora import write_corpus

# As in a worker. On shared cores, torch's threads spend their time waiting for one another.
torch.set_num_threads(1)


@pytest.fixture(scope="session", autouse=True)
def _without_torchaudio(tmp_path_factory):
    """SpeechBrain imports it, and nothing here calls it. PyPI's build loads only beside CUDA."""
    folder = tmp_path_factory.mktemp("site-packages", numbered=False)
    (folder / "torchaudio.py").write_text("__version__ = '2.11.0'\n")
    paths = filter(None, [str(folder), os.environ.get("PYTHONPATH")])
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        patch.setenv("PYTHONPATH", os.pathsep.join(paths))
        yield


@pytest.fixture
def run(tmp_path, monkeypatch):
    """`sb.run` on a small corpus, from a folder and with a cache of the test's own."""
    monkeypatch.chdir(tmp_path)
    write_corpus(tmp_path / "corpus")
    usual = {"dataset": "corpus/split.csv", "jobs": 1, "cache": "cache", "progress": False}
    return lambda **keys: sb.run(**usual | keys)
