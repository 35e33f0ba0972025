"""The enhancer stage, and conditions that change the length, through whole commands."""

import json
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pytest
import soundfile

import speakerbench as sb
from speakerbench.cli.app import main
from speakerbench.commands.show.show import show
from speakerbench.engine.session import Options
from speakerbench.results.comparability import other_noise
from tests.bench.corpora import (
    LIGHT_METHODS,
    RATE,
    scores_of,
    write_corpus,
    write_manifest,
    write_plugin,
)

ENHANCERS = """
@dataclass(frozen=True)
class Tilt:
    "A filter that can also be applied to the files."
    name: ClassVar[str] = "tilt"
    def enhance(self, audio):
        weight = np.float32(os.environ.get("TILT", 0.5))
        return audio.with_samples(audio.samples - weight * np.roll(audio.samples, 1))

@dataclass(frozen=True)
class LearntTilt(Tilt):
    name: ClassVar[str] = "learnt_tilt"
    learns_from: ClassVar[str] = "background"
    def enhance(self, audio):
        raise RuntimeError("not fitted")
    def fit(self, material):
        return Tilt()

@dataclass(frozen=True)
class Mute:
    name: ClassVar[str] = "mute"
    def enhance(self, audio):
        return audio.with_samples(audio.samples * 0)

@dataclass(frozen=True)
class Scaled(Bands):
    "Bands, over their size in the background audio."
    name: ClassVar[str] = "scaled"
    learns_from: ClassVar[str] = "background"
    scale: tuple[float, ...] = (1.0,)
    def fit(self, material):
        rows = [Bands().extract(each.audio(), None).vectors[0] for each in material.background]
        return Scaled(scale=tuple((1 + np.abs(rows).mean(axis=0)).tolist()))
    def extract(self, audio, speech):
        found = Bands().extract(audio, speech)
        return sb.Features(found.vectors / self.scale, found.times)

@sb.hookimpl
def speakerbench_enhancers():
    return [Tilt, LearntTilt, Mute]

@sb.hookimpl
def speakerbench_features():
    return [Bands, Scaled]
"""
PLAIN = "everything / bands / nearest"


@pytest.fixture
def light(tmp_path):
    return write_plugin(tmp_path / "light.py", LIGHT_METHODS, ENHANCERS)


def command(*words):
    with pytest.raises(SystemExit) as ending:
        main(list(map(str, words)))
    return ending.value.code


def by_system(results):
    return {cell.system: np.sort(results.run.scores(cell)) for cell in results.run.record.cells}


def test_an_enhancer_gives_the_scores_of_a_corpus_that_was_enhanced_on_disk(run, tmp_path):
    """So it reaches enrolment, background, probes and what a later stage learns from."""
    for name in ("raw", "tilted"):
        rows = write_corpus(tmp_path / name, speakers=5)
        for row in rows:
            row["role"] = "background" if row["speaker"] == "s4" else row["role"]
            if name == "tilted":
                samples = sb.read_audio(path := tmp_path / name / row["path"]).samples
                soundfile.write(path, samples - np.roll(samples, 1) / 2, RATE, "FLOAT")
        write_manifest(tmp_path / name / "split.csv", rows)
    keys = {"features": "scaled", "classifiers": ["nearest", "cosine(center=true)"]}
    expected = by_system(run(dataset=tmp_path / "tilted/split.csv", **keys))
    enhancers = ["none", "tilt", "learnt_tilt"]
    found = by_system(run(dataset=tmp_path / "raw/split.csv", enhancers=enhancers, **keys))
    assert len(found) == 3 * len(expected) == 6
    for name, scores in expected.items():
        for enhancer in enhancers[1:]:
            np.testing.assert_allclose(found[f"{enhancer} / {name}"], scores, rtol=2e-3, atol=2e-3)
        assert not np.allclose(found[name], scores, rtol=2e-3, atol=2e-3)


def test_it_has_a_column_a_baseline_and_an_effect_and_none_changes_nothing(run, tmp_path):
    before = run(out=tmp_path / "plain")
    assert run(enhancers="none", out=tmp_path / "plain").table.system.tolist() == [PLAIN]
    named = {"name": "mine", "enhancer": "tilt", "vad": "everything", "features": "bands"}
    results = run(
        enhancers=["none", "tilt"],
        systems=[named | {"classifier": "nearest"}],
        baseline={"enhancer": "none"},
    )
    table = results.table.set_index("system")
    assert table.enhancer.to_dict() == {PLAIN: "none", f"tilt / {PLAIN}": "tilt", "mine": "tilt"}
    assert scores_of(before.run).items() <= scores_of(results.run).items()
    assert f"tilt / {PLAIN}" in set(results.comparisons.query("reference == @PLAIN").system)
    assert set(results._analysis.effects.query("stage == 'enhancer'").method) == {"none", "tilt"}
    keys = json.loads((results.folder / "run.json").read_text())["experiment"]
    assert (keys["enhancers"], keys["systems"][0]["enhancer"]) == (["none", "tilt"], "tilt")


def test_the_cache_sees_a_hidden_change_in_an_enhancer(run, monkeypatch):
    first = scores_of(run(enhancers="tilt").run)
    monkeypatch.setenv("TILT", "0.9")
    assert scores_of(run(enhancers="tilt").run) != first


def test_detectors_hear_the_enhancer_and_decline_a_crop(light, tmp_path):
    table = sb.score_detectors(
        "synthetic(speakers=2,utterances=2,words=2)",
        "energy",
        ["clean", "crop(seconds=1)+awgn"],
        enhancers=["none", "mute"],
        plugins=light,
        out=tmp_path / "vad",
        jobs=1,
        progress=False,
    ).table
    clean, cropped = table[table.condition == "clean"], table[table.condition != "clean"]
    assert clean.vad.tolist() == ["energy", "mute / energy"]
    assert clean.miss.iloc[0] < 0.5 < clean.miss.iloc[1] == 1
    assert set(cropped.status) == {"not_applicable"}
    assert cropped.reason.str.contains("crop changes the length").all()


def test_show_draws_an_enhancer_and_a_crop(rows, tmp_path):
    def height_and_notes(**keys):
        keys |= {"conditions": "crop(0.5)", "vads": "none"}
        shown = show(tmp_path / "corpus/s0/0.wav", keys, Options(tmp_path / "shown.png"))
        assert not shown.faults
        return int.from_bytes(shown.path.read_bytes()[20:24]), shown.notes

    (plain, notes), (enhanced, _) = height_and_notes(), height_and_notes(enhancers=["wiener"])
    assert enhanced > plain + 150
    assert notes == (
        "crop(seconds=0.5) changes the length, so its times are not those of the file.",
    )


def test_crops_on_a_trial_list_are_exported_and_told_apart(run, rows, tmp_path):
    trials = tmp_path / "trials.txt"
    pairs = [(a, b) for a in rows[::6] for b in rows[5::6]]
    trials.write_text(
        "".join(f"{a['speaker'] == b['speaker']:d} {a['path']} {b['path']}\n" for a, b in pairs)
    )
    conditions = ["clean", "crop(seconds=[0.25,2])", "crop(seconds=0.5)+awgn(snr=10)"]
    keys = {"protocol": {"trials": trials}, "conditions": conditions}
    results = run(**keys, enrol_conditions="crop(seconds=0.75)")
    assert set(results.table.status) == {"ok"}
    assert not results.table.met.any()
    clean, short, whole, _ = scores_of(results.run).values()
    assert clean == whole != short
    (own,), (reseeded,) = results.run.record.protocols, run(**keys, seed=1).run.record.protocols
    labels = [condition.label for condition in results.run.record.conditions]
    assert other_noise(own, reseeded, labels) == labels[1::2]
    assert 10 <= own.active_snr[labels[3]] < 13

    flags = [f"--condition={each}" for each in conditions[1:]]
    flags += ["--enrol-condition=crop(seconds=0.75)", f"--protocol=trials={trials}", "--jobs=1"]
    assert (
        command(
            "export", "--dataset", tmp_path / "corpus/split.csv", *flags, "--out", tmp_path / "x"
        )
        == 0
    )
    lengths = {soundfile.info(f).frames for f in (tmp_path / "x").rglob("*.wav")}
    assert lengths == {2000, 4000, 6000, 8000}


def test_an_enhancer_that_keeps_little_of_the_checks_voice_is_not_called_late():
    @dataclass(frozen=True)
    class Resynthesises:
        name: ClassVar[str] = "resynthesises"

        def enhance(self, audio):
            return audio.with_samples(audio.samples[::-1] / 20)

    (verdict,) = sb.check_plugin(Resynthesises)
    assert not verdict.failures
