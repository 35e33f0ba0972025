"""The worst trials: as tables, and as the audio that the system heard."""

import base64
import io
import re
import shutil

import numpy as np
import pytest
import soundfile

import speakerbench as sb
from tests.bench.corpora import LIGHT_METHODS, write_corpus, write_manifest, write_plugin
from tests.bench.fake_runs import fake_run
from tests.bench.test_groups import saved, speakerbench

EAVESDROPPER = """
@dataclass(frozen=True)
class Overheard(Bands):
    "Keeps each clip that it is given."
    name: ClassVar[str] = "overheard"
    def extract(self, audio, speech):
        np.save(Path(__file__).with_name(f"heard-{hash(audio.samples.tobytes())}"), audio.samples)
        return super().extract(audio, speech)

@dataclass(frozen=True)
class Halved:
    "Turns the audio down."
    name: ClassVar[str] = "halved"
    def enhance(self, audio):
        return audio.with_samples(audio.samples / 2)

@sb.hookimpl
def speakerbench_features():
    return [Overheard]

@sb.hookimpl
def speakerbench_enhancers():
    return [Halved]
"""
EXPERIMENT = """
dataset = "split.csv"
by = ["site", "duration"]
enhancers = "halved"
vads = "everything"
features = "overheard"
classifiers = "nearest"
conditions = ["awgn(snr=-15)"]
enrol_conditions = ["pink(snr=10)"]
"""


def test_errors_are_the_worst_of_each_kind(tmp_path):
    run = fake_run(["none"], ["mfcc"], ["gmm", "vq"], snrs=[5], unknown=2, silent_probes=3)
    results = sb.load_results(saved(run, tmp_path / "run"))
    cell = "vq", "awgn(snr=5)"
    scores, errors = results.scores(*cell), results.errors(*cell, most=1000)
    assert len(scores) == 12 * 10 * 10
    assert len(results.scores()) == 4 * len(scores)
    kinds = dict(list(errors.groupby("error")))
    accuracy = results.table.query("classifier == 'vq' and snr == 5")["accuracy"].item()
    assert len(kinds["no score"]) == 3
    assert len(kinds["wrong speaker"]) + 3 == round(100 * (1 - accuracy))
    own = scores[scores["target"]].set_index("probe")["score"]
    assert list(kinds["wrong speaker"]["against"]) == list(own[kinds["wrong speaker"]["probe"]])
    worst = results.errors(*cell, most=2).groupby("error")["score"].agg(list)
    assert worst["miss"] == sorted(own[own > -np.inf])[:2]
    assert worst["false match"] == list(scores.query("not target")["score"].nlargest(2))

    speakers = results.errors(*cell, by="speaker").set_index("speaker")
    assert speakers["share"].sum() == pytest.approx(1)
    assert speakers["share"].is_monotonic_decreasing
    misses = kinds["miss"]["probe_speaker"].value_counts()
    assert dict(speakers.loc[misses.index, "miss"]) == dict(misses)
    assert speakers["false_match"].sum() == len(kinds["false match"])
    assert set(results.errors()["system"]) == {"none / mfcc / gmm"}


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    """A run from an experiment file in another folder than the one it was started in."""
    root = tmp_path_factory.mktemp("listen")
    rows = write_corpus(root / "corpus", takes=4)
    for row in rows:
        row |= {"site": "007" if row["speaker"] < "s2" else "NA", "diagnosis": "CONFIDENTIAL"}
    write_manifest(root / "corpus/split.csv", rows)
    (root / "corpus/noisy.toml").write_text(EXPERIMENT)
    write_plugin(root / "methods.py", LIGHT_METHODS, EAVESDROPPER)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        flags = "--plugin", "methods.py", "--jobs", 1
        assert speakerbench("run", "corpus/noisy.toml", "--out", "run", *flags) == 0
    return root


def test_a_run_stores_the_columns_asked_for_and_no_audio_or_path(place):
    results = sb.load_results(place / "run")
    scores = results.scores()
    assert set(scores["probe_site"]) == {"007", "NA"}
    assert "s0/2.wav" in set(scores["probe"])
    assert (set(scores["probe_duration"]), set(scores["model_duration"])) == ({1}, {2})
    assert set(results.by()["by"]) == {"site", "duration"}
    for path in (place / "run").rglob("*.*"):
        for secret in ("CONFIDENTIAL", str(place), "data:audio"):
            assert not any(
                secret.encode(way) in path.read_bytes() for way in ("utf-8", "utf-32-le")
            )


def test_listen_plays_what_the_system_heard(place, monkeypatch):
    monkeypatch.chdir(place)
    heard = [samples for path in place.glob("heard-*") if len(samples := np.load(path)) == 8000]
    assert speakerbench("listen", "run", "--most", 2, "--plugin", "methods.py", "--jobs", 1) == 0
    page = (place / "listen-run.html").read_text("utf-8")
    clips = re.findall(r'base64,([^"]+)"', page)
    assert len(clips) >= 9
    assert "True speaker" in page
    assert str(place) not in page
    for clip in clips:
        played = soundfile.read(io.BytesIO(base64.b64decode(clip)))[0]
        assert any(np.allclose(played, x / np.abs(x).max(initial=1), atol=1e-4) for x in heard)


def test_listen_refuses_other_audio_and_a_users_file(place, monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(place)
    flags = "--plugin", "methods.py", "--jobs", 1, "--out", tmp_path / "page.html"
    moved = shutil.copytree(place / "corpus", tmp_path / "moved")
    soundfile.write(moved / "s0/3.wav", soundfile.read(moved / "s0/3.wav")[0][::-1], 8000)
    assert speakerbench("listen", "run", "--dataset", moved / "split.csv", *flags) == 2
    assert "does not give this run's audio" in capsys.readouterr().err
    (tmp_path / "page.html").write_text("mine")
    assert speakerbench("listen", "run", *flags) == 2
    assert (tmp_path / "page.html").read_text() == "mine"


def test_a_misspelt_column_stops_a_run_before_it_starts(place, tmp_path, capsys):
    flags = "--dataset", place / "corpus/split.csv", "--out", tmp_path / "run"
    assert speakerbench("run", *flags, "--by", "sight") == 2
    assert "Did you mean 'site'?" in capsys.readouterr().err
    assert not (tmp_path / "run").exists()
