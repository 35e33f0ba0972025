"""However a plugin finds its weights, a change to them is seen."""

import json
import os
from pathlib import Path

import pytest

from speakerbench.cache.store import Store
from tests.bench.corpora import scores_of, write_plugin

TILTED = """
import functools, json
HERE = Path(__file__).parent
ON_IMPORT = float((HERE / ("import" + "ed")).read_text())

def by_c(path):
    "As onnxruntime opens a file: Python does not hear of it."
    libc, text = ctypes.CDLL(None), ctypes.create_string_buffer(20)
    libc.read(libc.open(bytes(path), 0), text, 19)
    return float(text.value)

@functools.cache
def weight(way):
    return {
        "f-string": lambda: float(Path(f"{HERE}/weights-{1 + 1}.txt").read_text()),
        "config": lambda: float((HERE / json.loads((HERE / "a.json").read_text())).read_text()),
        "glob": lambda: float(max(HERE.glob("weights-*")).read_text()),
        "native": lambda: by_c(HERE / f"weights-{1 + 1}.txt"),
        "environment": lambda: float(os.environ["WEIGHT"]),
        "import": lambda: ON_IMPORT,
    }[way]()

@dataclass(frozen=True)
class Tilted:
    "A spectrum, scaled by a weight."
    name: ClassVar[str] = "tilted"
    way: str
    only_short: bool = False

    def extract(self, audio, speech):
        scale = 1 if self.only_short and audio.seconds > 2 else weight(self.way)
        return sb.Features([scale * audio.spectrum(sb.Framing()).power.mean(axis=0)], [0.5])

@dataclass(frozen=True)
class Swapper:
    "Replaces its own file as it meets the corpus."
    name: ClassVar[str] = "swapper"
    file: Path

    def corrupt(self, audio, rng):
        if "SWAP" in os.environ and audio.seconds < 2:
            self.file.write_text("0.9")
        return audio.with_samples(audio.samples + by_c(self.file) * np.roll(audio.samples, 1))

@sb.hookimpl
def speakerbench_features():
    return [Tilted]

@sb.hookimpl
def speakerbench_corruptors():
    return [Swapper]
"""


@pytest.fixture
def weigh(tmp_path, monkeypatch):
    (tmp_path / "a.json").write_text(json.dumps("weights-2.txt"))

    def weigh(weight):
        monkeypatch.setenv("WEIGHT", str(weight))
        for name in ("weights-2.txt", "imported"):
            (tmp_path / name).write_text(str(weight))

    return weigh


@pytest.fixture
def plugins(tmp_path, light):
    return [light, write_plugin(tmp_path / "tilted.py", TILTED)]


@pytest.mark.parametrize(
    "features",
    [
        *(f'tilted("{way}")' for way in ("native", "environment", "import")),
        # The check's sample does not reach these weights, so only their files can tell.
        'tilted(["f-string","config","glob"],only_short=true)',
    ],
)
def test_new_weights_give_new_scores(run, plugins, weigh, features):
    weigh(1)
    old = scores_of(run(plugins=plugins, features=features).run)
    weigh(2)
    new = scores_of(run(plugins=plugins, features=features).run)
    assert old
    assert all(new[cell] != scores for cell, scores in old.items())


def test_a_file_replaced_during_a_run_poisons_no_entry(run, plugins, weigh, tmp_path, monkeypatch):
    weigh(0.1)
    keys = {"plugins": plugins, "conditions": f'swapper("{tmp_path}/weights-2.txt")'}
    with monkeypatch.context() as patch:
        patch.setenv("SWAP", "1")
        swapped = run(**keys)
    assert "weights-2.txt changed during this run" in swapped.run.record.caveats[-1]
    weigh(0.1)
    true = scores_of(run(**keys, cache=False).run)
    assert scores_of(run(**keys).run) == true != scores_of(swapped.run)


def test_a_cache_that_cannot_be_written_is_still_read(run, calls, tmp_path, capsys):
    first = scores_of(run().run)
    for entry in Store(tmp_path / "cache").entries():
        Path(entry.path).chmod(0o444)
    # Root writes whatever the permissions, but not into a file as if it were a folder.
    (blocked := tmp_path / "blocked").write_text("")
    assert scores_of(run(cache=blocked / "cache").run) == first
    assert "is only read" in capsys.readouterr().err
    calls()
    for folder, _, _ in os.walk(tmp_path / "cache"):
        os.chmod(folder, 0o555)  # noqa: PTH101
    assert len(run(conditions=["clean", "awgn(snr=10)"]).table) == 2
    assert calls() == {"detect": 12, "extract": 12, "score": 12}
