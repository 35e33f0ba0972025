from collections import Counter

import pytest

import speakerbench as sb
from tests.bench.corpora import LIGHT_GRID, LIGHT_METHODS, write_corpus, write_plugin


@pytest.fixture
def rows(tmp_path):
    return write_corpus(tmp_path / "corpus")


@pytest.fixture
def light(tmp_path):
    return write_plugin(tmp_path / "light.py", LIGHT_METHODS)


@pytest.fixture
def run(tmp_path, rows, light):
    """`sb.run` on a small corpus with light methods, and a cache of the test's own."""
    usual = LIGHT_GRID | {"dataset": tmp_path / "corpus/split.csv", "plugins": [light]}
    usual |= {"jobs": 1, "cache": tmp_path / "cache", "progress": False}
    return lambda **keys: sb.run(**usual | keys)


@pytest.fixture
def calls(tmp_path, monkeypatch):
    """Counts the light methods' calls since it was last asked. They take time enough to cache."""
    log = tmp_path / "calls"
    monkeypatch.setenv("CALL_LOG", str(log))
    monkeypatch.setenv("CALL_SECONDS", "0.001")

    def since():
        counted = Counter(log.read_text().split()) if log.exists() else Counter()
        log.unlink(missing_ok=True)
        since.checks = counted.pop("check", 0)
        return counted

    return since
