"""A network hears each distinct audio once, and may use what any program does."""

import itertools
import pickle

import numpy as np
import pytest

from speakerbench.cache.parcels import Parcel
from tests.bench.corpora import scores_of, write_plugin

NETWORKS = """
import multiprocessing, random

def heard(name, count=1):
    with open(os.environ["CALL_LOG"], "a") as file:
        file.write(f"{name}\\n" * count)

def embedded(audio):
    return sb.Features([np.log(audio.spectrum(sb.Framing()).power.mean(axis=0) + 1e-9)], [0.5])

class Weights:
    def __reduce__(self):
        heard("pickled")
        return dict, ()

WEIGHTS = Weights()

@dataclass(frozen=True)
class Network:
    "Fails on audio whose first sample is `bad`."
    name: ClassVar[str] = "network"
    embedding: ClassVar = True
    bad: float = 9

    def extract(self, audio, speech):
        heard("network" if audio.seconds < 2 else "check")
        assert WEIGHTS == {}
        if abs(audio.samples[0] - self.bad) < 1e-7:
            raise MemoryError("not this one")
        return embedded(audio)

@dataclass(frozen=True)
class Batched(Network):
    "Has room for `room` utterances."
    name: ClassVar[str] = "batched"
    room: int = 1000

    def extract_batch(self, audios, speeches):
        if len(audios) > self.room:
            raise MemoryError("out of memory")
        heard("batch")
        return [self.extract(*each) for each in zip(audios, speeches)]

@dataclass(frozen=True)
class Dithered:
    "Draws from the global generators."
    name: ClassVar[str] = "dithered"
    embedding: ClassVar = True

    def extract(self, audio, speech):
        return sb.Features(embedded(audio).vectors + np.random.rand(121) * random.random(), [0.5])

@dataclass(frozen=True)
class Pooled:
    "Trains in a pool of its own."
    name: ClassVar[str] = "pooled"
    start: str

    def train(self, training):
        with multiprocessing.get_context(self.start or None).Pool(1) as pool:
            return Jittery(np.array(pool.map(mean_row, training.vectors_by_model())))

def mean_row(vectors):
    return vectors.mean(axis=0)

@dataclass(frozen=True)
class Jittery:
    means: np.ndarray

    def score(self, probe, models):
        return np.random.rand() - np.abs(self.means[models] - probe.vectors[0]).sum(axis=1)

@sb.hookimpl
def speakerbench_features():
    return [Network, Batched, Dithered]

@sb.hookimpl
def speakerbench_classifiers():
    return [Pooled]
"""


@pytest.fixture
def score(run, light, calls, tmp_path):
    plugins = [light, write_plugin(tmp_path / "networks.py", NETWORKS)]
    usual = {"plugins": plugins, "vads": "none", "features": "network", "classifiers": "cosine"}
    return lambda **keys: run(**usual | keys)


def trial_list(path, rows):
    lines = (
        f"{int(a['speaker'] == b['speaker'])} {a['path']} {b['path']}\n"
        for a, b in itertools.permutations(rows, 2)
    )
    path.write_text("".join(lines))
    return {"trials": path}


@pytest.mark.parametrize("cache", [True, False])
def test_audio_is_heard_once_across_roles_and_systems(score, rows, calls, tmp_path, cache):
    keys = {"vads": ["none", "everything"], "classifiers": ["cosine", "nearest"]}
    listed = trial_list(tmp_path / "trials", rows[::2])
    score(**keys, protocol=listed, cache=cache and tmp_path / "cache", jobs=2)
    assert calls()["network"] == 12


def test_audio_is_heard_once_across_runs(score, rows, calls, tmp_path):
    score()
    assert calls()["network"] == 24
    score(protocol=trial_list(tmp_path / "trials", rows[::3]), seed=1)
    assert calls()["network"] == 0
    score(conditions=["clean", "awgn(snr=5)"], classifiers="nearest")
    assert calls()["network"] == 12


def test_a_bad_utterance_fails_alone_and_only_it_is_heard_again(score, calls, tmp_path):
    from speakerbench.protocol.clips import decode

    def failing_on(file):
        audio, _ = decode(str(tmp_path / "corpus" / file), 0, None, 8000)
        return f"batched(bad={float(audio.samples[0])!r})"

    assert score(features=failing_on("s0/5.wav")).table.failed.tolist() == [1]
    calls()
    assert score(features=failing_on("s0/5.wav")).table.failed.tolist() == [1]
    assert calls()["network"] == 1
    for _ in range(2):
        row = score(features=failing_on("s0/0.wav")).table.iloc[0]
        assert (row.status, row.failed) == ("ok", 0)
        assert "on 1 utterances, which training did without" in row.reason


def test_a_batch_changes_no_score_and_is_halved_until_it_fits(score, calls):
    keys = {"conditions": "awgn(snr=[0,5,10,15])"}
    single = [*scores_of(score(**keys).run).values()]
    calls()
    assert [*scores_of(score(**keys, features="batched").run).values()] == single
    counted = calls()
    assert counted["network"] == 60
    assert counted["batch"] <= 4
    assert [*scores_of(score(**keys, features="batched(room=5)").run).values()] == single


def test_global_generators_follow_the_seed(score):
    def scores(**keys):
        return scores_of(score(features="dithered", classifiers='pooled("")', **keys).run)

    first = scores()
    assert first
    assert scores(jobs=2, cache=False) == first
    assert scores(seed=1) == scores(seed=1, cache=False) != first


def test_a_plugin_may_start_a_pool(score):
    table = score(classifiers='pooled(["","fork","spawn"])').table
    assert table.status.tolist() == ["ok"] * 3


def test_a_modules_weights_are_pickled_once_for_a_sweep(score, calls):
    score(features="network(bad=[7,8,9])")
    assert calls()["pickled"] == 1


def test_a_large_array_is_stored_once_however_many_models_hold_it(tmp_path):
    weights = np.arange(10**6)
    parcels = [Parcel.of({"n": n, "weights": weights}).stored(tmp_path) for n in range(3)]
    assert len(list(tmp_path.iterdir())) == 1
    assert all(len(pickle.dumps(parcel)) < 1000 for parcel in parcels)
    np.testing.assert_array_equal(parcels[2].opened()["weights"], weights)


def test_a_huge_array_is_mapped_and_a_write_to_it_stays_in_its_process(tmp_path, monkeypatch):
    monkeypatch.setattr("speakerbench.cache.parcels._MAPPED_BYTES", 0)
    weights = Parcel.of(np.arange(10**6)).stored(tmp_path).opened()
    assert type(weights) is np.ndarray
    assert isinstance(weights.base, np.memmap)
    weights[0] = 7
    assert np.load(next(tmp_path.iterdir()))[0] == 0
