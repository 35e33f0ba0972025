"""Normalisers, the cohort and the dev role in runs from audio."""

import os
from collections import Counter
from itertools import combinations

import numpy as np
import pytest
import soundfile
from sklearn.linear_model import LogisticRegression

import speakerbench as sb
from speakerbench.commands.dry_run import estimate
from speakerbench.experiment import Experiment
from speakerbench.protocol.grid import resolve_grid
from speakerbench.registry.plugins import Registry
from speakerbench.results.folder import read_run
from tests.bench.corpora import (
    LIGHT_FLAGS,
    LIGHT_GRID,
    LIGHT_METHODS,
    RATE,
    cli,
    voice,
    write_manifest,
    write_plugin,
)

ROLES = ["test", "dev", "background"] * 4
TAKES = 4
NOISE = "awgn(snr=5)"
MORE = """
@dataclass(frozen=True)
class Embedding(Bands):
    name: ClassVar[str] = "embedding"
    embedding: ClassVar[bool] = True

@dataclass(frozen=True)
class Broken:
    name: ClassVar[str] = "broken"
    def normalise(self, scores):
        return scores.values * np.nan

@sb.hookimpl
def speakerbench_features():
    return [Bands, Embedding]

@sb.hookimpl
def speakerbench_normalisers():
    return [Broken]
"""


def speakers(role):
    return [speaker for speaker, own in enumerate(ROLES) if own == role]


def pairs(role):
    takes = [(speaker, take) for speaker in speakers(role) for take in range(TAKES)]
    return list(combinations(takes, 2))


def name(speaker, take):
    return f"{speaker}-{take}.wav"


def samples(speaker, take):
    """Neighbours are mixed in, so that every role has errors."""
    return (voice(speaker, take) + voice((speaker + 3 * take) % 12, take + 9)) / 2


def nearest(model, probe):
    return -((model - probe) ** 2).sum(axis=-1)


def embedding(folder, speaker, take):
    audio = soundfile.read(folder / name(speaker, take))[0]
    power = np.abs(np.fft.rfft(audio - audio.mean(), 4096)[:2048]) ** 2
    level = np.log(power.reshape(16, -1).mean(axis=1) + 1e-9)
    return level - level.mean()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("roles"), []
    for speaker, role in enumerate(ROLES):
        for take in range(TAKES):
            soundfile.write(folder / name(speaker, take), samples(speaker, take), RATE)
            rows.append({"path": name(speaker, take), "speaker": f"s{speaker}", "role": role})
    write_manifest(folder / "roles.csv", rows)
    write_manifest(folder / "test.csv", [row for row in rows if row["role"] == "test"])
    write_manifest(folder / "leak.csv", [rows[0] | {"role": "dev"}, *rows[1:]])
    enrol = [row | {"role": "enrol"} for row in rows[::2] if row["role"] == "test"]
    others = [row for at, row in enumerate(rows) if at % 2 or row["role"] != "test"]
    write_manifest(folder / "split.csv", enrol + others)
    for role in ("test", "dev"):
        lines = (f"{int(a[0] == b[0])} {name(*a)} {name(*b)}\n" for a, b in pairs(role))
        (folder / f"{role}.txt").write_text("".join(lines))
    write_plugin(folder / "light.py", LIGHT_METHODS, MORE)
    return folder


def run(folder, manifest="roles.csv", **keys):
    usual = LIGHT_GRID | {"dataset": folder / manifest, "plugins": [folder / "light.py"]}
    usual |= {"protocol": {"trials": folder / "test.txt"}, "features": "embedding"}
    return sb.run(**usual | keys, jobs=1, cache=folder / "cache", progress=False)


def system(classifier):
    return f"everything / embedding / {classifier}"


@pytest.fixture(scope="module")
def whole(folder):
    """One run, and how often each method was called in it."""
    chains = ["", "+asnorm(top=3)", "+znorm+tnorm", "+calibrate", "+broken"]
    fusion = {"name": "both", "systems": [system("nearest"), system("nearest+asnorm(top=3)")]}
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(os.environ, "CALL_LOG", str(folder / "calls"))
        results = run(
            folder,
            classifiers=[f"nearest{chain}" for chain in chains],
            conditions=["clean", NOISE],
            fusions=[fusion | {"weights": "dev"}],
            dev_trials=folder / "dev.txt",
        )
    return read_run(results.folder), Counter((folder / "calls").read_text().split())


def cell_of(found, system, condition="clean"):
    return next(c for c in found.record.cells if (c.system, c.condition) == (system, condition))


def in_list_order(found, system, condition="clean"):
    trials, scores = found.trials["trials"], found.scores(cell_of(found, system, condition))
    names = zip(trials.models[trials.model], trials.probes[trials.probe], strict=True)
    by_pair = dict(zip(names, scores, strict=True))
    return np.array([by_pair[name(*a), name(*b)] for a, b in pairs("test")])


def by_formula(folder, role):
    """The scores of the role's list by each chain, and its targets."""
    background = [[embedding(folder, s, t) for t in range(TAKES)] for s in speakers("background")]
    cohort = np.mean(background, axis=1)
    sides = np.array([[embedding(folder, *side) for side in pair] for pair in pairs(role)])
    raw, against = nearest(sides[:, 0], sides[:, 1]), nearest(sides[:, :, None], cohort)
    top = np.sort(against)[..., -3:]
    others = np.sort(nearest(cohort[:, None], cohort))[:, :-1]
    z = (raw - against[:, 0].mean(1)) / against[:, 0].std(1)
    z_cohort = (against[:, 1] - others.mean(1)) / others.std(1)
    scores = {
        "": raw,
        "+asnorm(top=3)": ((raw[:, None] - top.mean(2)) / top.std(2)).mean(1),
        "+znorm+tnorm": (z - z_cohort.mean(1)) / z_cohort.std(1),
    }
    return scores, np.array([a[0] == b[0] for a, b in pairs(role)])


def logistic(columns, target):
    peer = LogisticRegression(C=1e12, tol=1e-10, class_weight="balanced", max_iter=1000)
    return peer.fit(np.transpose(columns), target)


def test_cohort_normalisers_follow_their_formulas(folder, whole):
    for chain, expected in by_formula(folder, "test")[0].items():
        scores = in_list_order(whole[0], system(f"nearest{chain}"))
        np.testing.assert_allclose(scores, expected, rtol=1e-3, atol=1e-3, err_msg=chain)
    assert cell_of(whole[0], system("nearest+asnorm(top=3)")).score_norm == "background"


@pytest.mark.parametrize("condition", ["clean", NOISE])
def test_calibration_and_fusion_learn_from_clean_dev_trials(folder, whole, condition):
    (dev, target), found = by_formula(folder, "dev"), whole[0]
    for row, chains in ((system("nearest+calibrate"), [""]), ("both", ["", "+asnorm(top=3)"])):
        inputs = [in_list_order(found, system(f"nearest{chain}"), condition) for chain in chains]
        peer = logistic([dev[chain] for chain in chains], target)
        expected = peer.decision_function(np.transpose(inputs))
        np.testing.assert_allclose(in_list_order(found, row, condition), expected, atol=0.01)
        assert cell_of(found, row, condition).llr


def test_audio_is_heard_once_and_normalisers_share_their_training(whole):
    noisy_probes = len({probe for _, probe in pairs("test")})
    assert whole[1]["extract"] == len(ROLES) * TAKES + noisy_probes
    assert whole[1]["train"] == len(["test", "dev", "cohort"])


def test_a_broken_normaliser_fails_its_own_cells(whole):
    failed = [cell for cell in whole[0].record.cells if cell.status != "ok"]
    assert {cell.system for cell in failed} == {system("nearest+broken")}
    assert "broken.normalise returned NaN" in failed[0].reason


def test_silence_fails_its_own_trials_and_is_no_member_of_the_cohort(folder, whole):
    soundfile.write(folder / "silent.wav", np.zeros(RATE), RATE)
    soundfile.write(folder / "mute.wav", np.zeros(2 * RATE), RATE)
    more = "silent.wav,s0,test\nmute.wav,mute,background\n"
    (folder / "silence.csv").write_text((folder / "roles.csv").read_text() + more)
    lines = f"1 {name(0, 0)} silent.wav\n0 silent.wav {name(3, 1)}\n"
    (folder / "silence.txt").write_text((folder / "test.txt").read_text() + lines)
    chains = ["nearest+asnorm(top=3)", "nearest+znorm+tnorm", "nearest+calibrate"]
    protocol = {"trials": folder / "silence.txt", "dev_trials": folder / "dev.txt"}
    results = run(folder, "silence.csv", classifiers=chains, protocol=protocol)
    assert results.table.failed.tolist() == [2, 2, 2]
    for each in map(system, chains):
        np.testing.assert_array_equal(
            in_list_order(results.run, each), in_list_order(whole[0], each)
        )


def test_cohort_scores_that_are_too_many_to_hold_give_the_same_result(folder, monkeypatch):
    chains, mapped, load = ["+asnorm(top=3)", "+znorm+tnorm"], [], np.load
    monkeypatch.setattr("speakerbench.engine.runner._MOST_SCORES_HELD", 0)
    monkeypatch.setattr(np, "load", lambda *a, **k: mapped.append(k) or load(*a, **k))
    # Another seed, so that the cache does not answer.
    results = run(folder, classifiers=[f"nearest{chain}" for chain in chains], seed=7)
    assert {"mmap_mode": "r"} in mapped
    for chain in chains:
        scores = in_list_order(results.run, system(f"nearest{chain}"))
        np.testing.assert_allclose(scores, by_formula(folder, "test")[0][chain], 1e-3, 1e-3)


def test_a_dry_run_counts_the_scores_against_the_cohort(folder):
    def working_bytes(chain):
        keys = {"dataset": f"{folder}/roles.csv", "protocol": {"trials": f"{folder}/test.txt"}}
        experiment = Experiment(**keys, features=["mfcc"], classifiers=[chain])
        return estimate(resolve_grid(experiment, Registry.load()), 1, False).working_bytes

    each_side, cohort = len({probe for _, probe in pairs("test")}), len(speakers("background"))
    more = working_bytes("cosine+snorm") - working_bytes("cosine")
    assert more == pytest.approx(2 * 8 * each_side * cohort)


def test_without_a_cohort_or_dev_speakers_a_cell_says_so(folder):
    chains = ["nearest", "nearest+tnorm", "nearest+calibrate", "nearest(power=1)"]
    fusion = {"name": "both", "systems": [system(chains[0]), system(chains[3])], "weights": "dev"}
    results = run(folder, "test.csv", classifiers=chains, fusions=[fusion])
    table = results.table.set_index("classifier")
    assert table.status[chains[0]] == "ok"
    for row, lack in ((chains[1], "no cohort"), (chains[2], "no dev"), ("both", "no dev")):
        assert table.status[row] == "not_applicable"
        assert lack in table.reason[row]
    assert "picked on the test trials" in (results.folder / "report.md").read_text()


def test_a_sweep_is_chosen_on_dev_and_only_the_choice_is_reported(folder):
    sweep = {"features": "embedding(count=[2,16,64])"}
    on_dev = run(folder, **sweep, protocol={"trials": folder / "dev.txt"}).table
    best = on_dev.system[on_dev.eer.idxmin()]
    flags = *LIGHT_FLAGS[:2], *LIGHT_FLAGS[4:], "--features", sweep["features"], "--jobs", 1
    done = cli(
        "run", "--dataset", "roles.csv", "--protocol", "trials=test.txt", "--plugin", "light.py",
        "--dev-trials", "dev.txt", "--select", "dev", "--cache", "cache", "--out", "chosen", *flags,
        cwd=folder,
    )  # fmt: skip
    assert done.returncode == 0, done.stderr
    assert sb.load_results(folder / "chosen").table.system.tolist() == [best]
    report = (folder / "chosen/report.md").read_text()
    assert f"chosen on the dev trials by its mean EER ({on_dev.eer.min():.2%})" in report
    assert "picked on the test trials" not in report


@pytest.mark.parametrize(
    ("manifest", "protocol"), [("roles.csv", None), ("split.csv", {"repeats": 2})]
)
def test_dev_rows_alone_are_enough(folder, manifest, protocol):
    keys = {"protocol": protocol} if protocol else {}
    results = run(folder, manifest, classifiers="nearest+snorm+calibrate", **keys)
    [cell] = read_run(results.folder).record.cells
    # All pairs of 16 utterances; or twice, 8 probes against 4 models.
    assert f"learnt from {64 if protocol else 120} dev trials" in " ".join(cell.notes)
    assert np.isfinite(results.table.cllr[0])


@pytest.mark.parametrize(
    ("manifest", "dev_trials"), [("leak.csv", None), ("roles.csv", "test.txt")]
)
def test_a_speaker_in_two_roles_is_a_leak(folder, manifest, dev_trials):
    with pytest.raises(sb.InputError, match="the dev speaker s0 is also enrolled or tested"):
        run(folder, manifest, dev_trials=dev_trials and folder / dev_trials)
