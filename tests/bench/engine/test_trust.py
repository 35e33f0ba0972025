"""Nothing is dropped, everyone meets the same noise, and probes are independent."""

import random
import shutil
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pytest
import soundfile

import speakerbench as sb
from tests.bench.corpora import RATE, scores_of, write_manifest

REAL_METHODS = {
    "vads": "energy",
    "features": ["mfcc", "mfcc+sc"],
    "classifiers": "gmm(components=4)",
    "conditions": ["clean", "awgn(snr=10)", "babble(snr=10)+telephone"],
    "cache": False,
}


def by_probe(results, cell=0):
    (trials,) = results.run.trials.values()
    scores = results.run.scores(results.run.record.cells[cell]).reshape(len(trials.probes), -1)
    return dict(zip(trials.probes.tolist(), scores.tolist(), strict=True))


def test_scores_owe_nothing_to_workers_place_row_order_or_the_rest_of_the_grid(run, rows, tmp_path):
    first = run(**REAL_METHODS)
    moved = shutil.move(tmp_path / "corpus", tmp_path / "elsewhere")
    random.Random(0).shuffle(rows)
    manifest = write_manifest(moved / "shuffled.csv", rows)
    wider = {"vads": ["none", "energy"], "conditions": [*REAL_METHODS["conditions"][::-1], "pink"]}
    second = run(**REAL_METHODS | wider, dataset=manifest, jobs=2)
    assert len(scores_of(first.run)) == 6
    assert scores_of(first.run).items() <= scores_of(second.run).items()
    one, other = first.run.record.protocols[0], second.run.record.protocols[0]
    assert one.trials_fingerprint == other.trials_fingerprint
    assert one.noise.items() <= other.noise.items()


def test_removing_a_probe_changes_no_other_score(run, rows, tmp_path):
    methods = REAL_METHODS | {"features": "mfcc", "conditions": "awgn(snr=10)"}
    whole = by_probe(run(**methods))
    fewer = by_probe(run(**methods, dataset=write_manifest(tmp_path / "corpus/a.csv", rows[:-1])))
    assert len(fewer) == len(whole) - 1
    assert fewer.items() <= whole.items()


def test_one_noise_is_scaled_along_a_curve_and_the_seed_changes_it(run):
    noise = run(conditions="awgn(snr=[20,0])").run.record.protocols[0].noise
    other = run(conditions="awgn(snr=0)", seed=1).run.record.protocols[0].noise["awgn(snr=0)"]
    loud = np.array(noise["awgn(snr=0)"])
    np.testing.assert_allclose(10 * np.array(noise["awgn(snr=20)"]), loud, atol=1e-3)
    assert np.linalg.norm(loud - other) > 0.5 * np.linalg.norm(loud)


def test_audio_without_speech_is_a_failed_trial(run, tmp_path):
    corpus = tmp_path / "corpus"
    soundfile.write(corpus / "s0/3.wav", np.zeros(RATE), RATE)
    soundfile.write(corpus / "s1/3.wav", np.full(RATE, 0.3), RATE)
    soundfile.write(corpus / "s2/3.wav", np.random.default_rng(0).normal(0, 0.1, 80), RATE)
    for take in range(3):
        soundfile.write(corpus / f"s3/{take}.wav", np.zeros(RATE), RATE)
    results = run(**REAL_METHODS | {"vads": ["none", "energy"]})
    table = results.table
    assert set(table.status) == {"ok"}
    assert set(table.trials) == {12}
    assert table.failed.min() >= 3
    assert table.accuracy.max() <= 6 / 12
    assert table[["accuracy", "eer"]].notna().all(axis=None)
    assert "no speech: s3" in (results.folder / "report.md").read_text()


def test_a_vad_that_rejects_everything_fails_every_trial(run):
    @dataclass(frozen=True)
    class Deaf:
        name: ClassVar[str] = "deaf"

        def detect(self, audio):
            return sb.Segments()

    row = run(vads=Deaf, jobs=2).table.iloc[0]
    assert (row.status, row.trials, row.failed, row.accuracy) == ("ok", 12, 12, 0)


def test_a_method_that_learns_sees_no_probe_and_enrolment_gets_other_noise(run, tmp_path):
    @dataclass(frozen=True)
    class Learner:
        name: ClassVar[str] = "learner"

        def fit(self, material):
            heard = sorted(
                round(float(each.audio().samples.std()), 5) for each in material.enrolment
            )
            material.note(f"heard {heard}")
            return self

        def detect(self, audio):
            return sb.Segments([(0, audio.seconds)])

    results = run(vads=Learner, enrol_conditions=["clean", "awgn(snr=10)"])
    files = sorted((tmp_path / "corpus").glob("*/[012].wav"))
    levels = sorted(round(float(soundfile.read(file)[0].std()), 5) for file in files)
    (note,) = results.run.record.cells[0].notes
    assert [float(x) for x in note[7:-1].split(",")] == pytest.approx(levels, abs=2e-5)
    assert results.run.record.systems[0].met == ("awgn",)


def test_enrolment_never_gets_a_probes_noise():
    from speakerbench.registry.calls import corrupt
    from speakerbench_plugins.corruptors.coloured import Awgn

    audio = sb.Audio(np.sin(np.arange(8000)), RATE)
    noises = [corrupt(Awgn(10), audio, 0, side).samples - audio.samples for side in (True, False)]
    assert abs(np.corrcoef(*noises)[0, 1]) < 0.05


def test_a_fusion_is_the_weighted_sum_of_named_systems(run):
    systems = [
        {"name": name, "vad": "everything", "features": features, "classifier": "nearest"}
        for name, features in (("coarse", "bands(count=4)"), ("fine", "bands(count=32)"))
    ]
    fusion = {"name": "both", "systems": ["coarse", "fine"], "weights": [1, 0.25]}
    results = run(vads=None, features=None, classifiers=None, systems=systems, fusions=[fusion])
    coarse, fine, both = map(results.run.scores, results.run.record.cells)
    np.testing.assert_allclose(both, coarse + 0.25 * fine, rtol=1e-6)


def test_listed_pairs_score_as_they_do_in_the_full_matrix(run, rows, tmp_path):
    whole = by_probe(run())
    tests = [row for row in rows if row["role"] == "test"]
    pairs = [(f"s{model}", row) for n, row in enumerate(tests) for model in {n % 4, n // 3}]
    listed = tmp_path / "trials"
    listed.write_text(
        "".join(
            f"{m} {r['path']} {'target' if m == r['speaker'] else 'nontarget'}\n" for m, r in pairs
        )
    )
    results = run(protocol={"trials": listed})
    (trials,), scores = results.run.trials.values(), results.run.scores(results.run.record.cells[0])
    found = dict(
        zip(
            zip(trials.models[trials.model], trials.probes[trials.probe], strict=True),
            scores,
            strict=True,
        )
    )
    assert found == {(m, row["path"]): whole[row["path"]][int(m[1])] for m, row in pairs}
    assert results.table.accuracy.isna().all()
    assert results.table.eer.notna().all()


def test_normalisation_keeps_each_probes_ranking(run):
    def classifier(kind):
        @dataclass(frozen=True)
        class Model:
            means: np.ndarray

            def score(self, probe, models):
                return -((self.means[models] - probe.vectors[0]) ** 2).sum(axis=1)

        @dataclass(frozen=True)
        class Plain:
            name: ClassVar[str] = kind
            scores: ClassVar[str] = kind

            def train(self, training):
                return Model(np.array([v.mean(axis=0) for v in training.vectors_by_model()]))

        return Plain

    results = run(classifiers=[classifier(kind) for kind in ("comparable", "raw", "independent")])
    plain, cohort, pooled = (np.array([*by_probe(results, n).values()]) for n in range(3))
    assert results.table.score_norm.tolist() == ["none", "cohort", "pooled"]
    standard = (plain - plain.mean(1, keepdims=True)) / plain.std(1, keepdims=True)
    np.testing.assert_allclose(cohort, standard, atol=1e-4)
    shift = pooled - plain
    assert np.ptp(shift, axis=1).max() < 1e-3 < shift.min()


def test_a_run_gives_the_snr_of_the_active_speech(run, rows, tmp_path):
    for row in rows:
        file = tmp_path / "corpus" / row["path"]
        noise = np.random.default_rng([*file.name.encode(), int(row["speaker"][1])]).normal(
            0, 0.1, 4 * RATE
        )
        soundfile.write(file, np.pad(noise, (0, 12 * RATE * (row["role"] == "test"))), RATE)
    results = run(conditions=["clean", "awgn(snr=10)", "awgn(snr=10)+telephone"])
    # Speech fills a quarter of each probe, and P.56 counts 0.3 s after it as active.
    expected = 10 + 10 * np.log10(16 / 4.3)
    assert results.table.active_snr.tolist() == pytest.approx(
        [np.nan, expected, expected], abs=0.2, nan_ok=True
    )
    assert "15.7 dB" in (results.folder / "report.md").read_text()


def test_a_system_whose_method_learnt_from_enrolment_says_so(run):
    def learner(label, side):
        @dataclass(frozen=True)
        class Learner:
            name: ClassVar[str] = label

            def fit(self, material):
                [each.audio() for each in getattr(material, side)]
                return self

            def detect(self, audio):
                return sb.Segments([(0, audio.seconds)])

        return Learner

    table = run(vads=[learner("open", "enrolment"), learner("blind", "background")]).table
    assert table.score_norm.tolist() == ["enrolment", "none"]
