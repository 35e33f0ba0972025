"""Embeddings and scores on a bare trial list, as a whole run."""

import os
import pickle
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import speakerbench as sb
from speakerbench.io.embeddings import read_embeddings
from tests.kaldi_archives import save_ark

RNG = np.random.default_rng(5)
SPEAKER = np.arange(120) // 4
IDS = [f"{number:04}" for number in RNG.permutation(120)]
VECTORS = (1 + RNG.normal(size=(30, 12))[SPEAKER] + 0.8 * RNG.normal(size=(120, 12))).astype("f4")
BY_ID = dict(zip(IDS, VECTORS, strict=True))
UTTERANCES = pd.DataFrame(
    {
        "id": IDS,
        "speaker": [f"s{number}" for number in SPEAKER],
        "role": np.repeat(["test", "dev", "background"], [48, 32, 40]),
        "gender": np.where(SPEAKER % 2, "f", "m"),
    }
)


def pairs(first, last):
    one, other = (side + first for side in np.triu_indices(last - first, 1))
    ids, label = np.array(IDS), (SPEAKER[one] == SPEAKER[other]).astype(int)
    return pd.DataFrame({"label": label, "enrol": ids[one], "test": ids[other]})


TRIALS, DEV = pairs(0, 48), pairs(48, 80)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def cosines(trials):
    enrol, test = (unit(np.array([BY_ID[x] for x in trials[side]])) for side in ("enrol", "test"))
    return (enrol * test).sum(axis=1)


def stored(results, system, trials=TRIALS):
    """A system's scores, in the order of `trials`."""
    (own,) = results.run.trials.values()
    (cell,) = (cell for cell in results.run.record.cells if cell.system == system)
    found = pd.Series(results.run.scores(cell), [own.models[own.model], own.probes[own.probe]])
    return found[list(zip(trials.enrol, trials.test, strict=True))].to_numpy()


def write(name, frame):
    frame.to_csv(name, sep=" ", header=False, index=False)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("trials", TRIALS)
    write("dev", DEV)
    both = pd.concat([TRIALS, DEV])
    write("scores", both[["enrol", "test"]].assign(score=cosines(both)))
    UTTERANCES.to_csv("utterances.csv", index=False)
    np.savez("net.npz", ids=IDS, embeddings=VECTORS)


def test_several_systems_make_one_run_that_repeats_merges_and_gates(command):
    status, text = command(
        "score", "trials", "--embeddings", "net=net.npz", "--scores", "mine=scores",
        "--utterances", "utterances.csv", "--dev-trials", "dev", "--by", "gender",
        "--classifier", "cosine", "--classifier", "cosine+asnorm(top=5)",
        "--classifier", "cosine+calibrate", "--metric", "min_dcf(prior=0.2)", "--out", "a",
    )  # fmt: skip
    assert (status, "Hz" in text) == (0, False), text
    results = sb.load_results("a")
    np.testing.assert_allclose(stored(results, "net / cosine"), cosines(TRIALS), atol=1e-6)
    np.testing.assert_allclose(stored(results, "mine"), cosines(TRIALS), atol=1e-6)
    calibrated = (stored(results, x) for x in ("mine / calibrate", "net / cosine+calibrate"))
    np.testing.assert_allclose(*calibrated, atol=1e-3)
    cohort = unit(VECTORS[80:].reshape(10, 4, -1).mean(axis=1))
    best = dict(zip(IDS, np.sort(unit(VECTORS) @ cohort.T)[:, -5:], strict=True))
    sides = (np.array([best[x] for x in TRIALS[side]]) for side in ("enrol", "test"))
    expected = sum((cosines(TRIALS) - top.mean(axis=1)) / top.std(axis=1) for top in sides) / 2
    np.testing.assert_allclose(stored(results, "net / cosine+asnorm(top=5)"), expected, atol=1e-3)
    assert set(pd.read_csv("a/groups.csv").group) >= {"f", "m"}
    assert results.table["min_dcf(prior=0.2)"].notna().all()
    assert (results.table.eer_high < 0.5).all()
    assert command(*shlex.split(results.run.record.command)[1:], "--out", "again")[0] == 0
    assert Path("again/results.csv").read_text() == Path("a/results.csv").read_text()

    # Other lines and columns, other names for the speakers, and a worse network.
    shuffled = TRIALS.sample(frac=1, random_state=0)
    noisy = VECTORS + 2 * np.random.default_rng(0).normal(size=VECTORS.shape)
    worse = sb.score(
        shuffled[["test", "enrol", "label"]],
        embeddings={"worse": (IDS, noisy)},
        utterances=UTTERANCES.assign(speaker=99 - SPEAKER),
        out="b",
    )
    own = results.table[results.table.system == "mine"]
    assert results.paired_test(worse.table, own, "eer").p_value < 0.01
    assert command("report", "a", "b", "--out", "both")[0] == 0
    assert len(pd.read_csv("both/results.csv")) == 6
    status, text = command("compare", "a", "b", "--match", "mine=worse", "--metric", "eer")
    assert (status, "regression" in text.lower()) == (1, True)


def test_python_takes_what_a_notebook_holds():
    scores, named = cosines(TRIALS), TRIALS.set_index(["enrol", "test"])
    results = sb.score(
        TRIALS.to_numpy().tolist(),
        embeddings={
            "mapping": BY_ID,
            "frame": pd.DataFrame(VECTORS, IDS),
            "column": pd.DataFrame({"id": IDS, "embedding": list(VECTORS)}),
            "archive": np.load("net.npz"),
            "file": Path("net.npz"),
        },
        scores={
            "array": scores,
            "table": TRIALS.assign(score=scores)[::-1],
            "pairs": dict(zip(named.index, scores, strict=True)),
            "series": pd.Series(scores, named.index),
        },
    )
    assert len(results.table) == 9
    for system in results.table.system:
        np.testing.assert_allclose(stored(results, system), scores, atol=1e-6, err_msg=system)
    # These ids do not show who speaks, so nothing is claimed.
    assert results.table[["eer_low", "eer_high"]].drop_duplicates().to_numpy().tolist() == [[0, 1]]
    assert "There is no interval" in repr(results)
    assert "0 speakers" not in (results.folder / "report.md").read_text()
    with pytest.raises(sb.InputError, match="1,127 scores for 1,128"):
        sb.score(TRIALS, scores=scores[1:])
    with pytest.raises(sb.InputError, match="has no ids"):
        sb.score(TRIALS, embeddings=VECTORS)


def test_a_model_has_several_utterances_and_a_probe_may_fail(command):
    enrolment = {f"s{n}": IDS[4 * n : 4 * n + 3] for n in range(12)}
    trials = pd.DataFrame([(m, p) for m in enrolment for p in IDS[3:48:4]], None, ["enrol", "test"])
    table = UTTERANCES.assign(
        role=UTTERANCES.role.mask((SPEAKER < 12) & (np.arange(120) % 4 < 3), "enrol")
    )
    vectors = BY_ID | {IDS[3]: np.full(12, np.nan)}
    results = sb.score(
        trials, embeddings=vectors, utterances=table, failed=[IDS[3]],
        classifiers=["cosine", "cosine+calibrate"],
    )  # fmt: skip
    models = {
        m: unit(unit(np.array([BY_ID[x] for x in own])).sum(0)) for m, own in enrolment.items()
    }
    expected = [
        -np.inf if p == IDS[3] else models[m] @ unit(BY_ID[p]) for m, p in trials.to_numpy()
    ]
    np.testing.assert_allclose(stored(results, "external / cosine", trials), expected, atol=1e-6)
    assert results.table.status.tolist() == ["ok", "ok"]  # The dev speakers' trials were drawn.

    write("trials", trials)
    Path("models").write_text(
        "".join(f"{m} {a} {b} {IDS[3 + 4 * int(m[1:])]}\n" for m, (a, b, _) in enrolment.items())
    )
    flags = "--embeddings", "net.npz", "--utterances", "utterances.csv"
    assert "no embedding for s0, s1, s10" in command("score", "trials", *flags)[1]
    assert "(12 such trials" in command("score", "trials", *flags, "--enrolment", "models")[1]


def test_a_speaker_in_two_roles_is_a_leak(command):
    flags = "score", "trials", "--embeddings", "net=net.npz", "--out", "run"
    status, text = command(*flags, "--dev-trials", "trials")
    assert (status, "leak: the dev and test trials share" in text) == (2, True)
    UTTERANCES.replace({"speaker": {"s29": "s0", "s12": "s1"}}).to_csv("leaky.csv", index=False)
    status, text = command(*flags, "--utterances", "leaky.csv")
    assert (status, "background speaker s0" in text, "dev speaker s1" in text) == (2, True, True)
    assert not Path("run").exists()
    status, text = command(
        *flags, "--utterances", "leaky.csv", "--allow-leaks", "--classifier", "cosine+snorm"
    )
    assert (status, "Optimistically biased" in text) == (0, True)
    assert sb.load_results("run").run.record.protocols[0].leaks == 2


def test_a_leak_shows_however_the_lists_spell_their_ids(command):
    def spelt(trials, names):
        return trials.assign(enrol=trials.enrol.map(names), test=trials.test.map(names))

    flags = "score", "trials", "--embeddings", "net.npz"
    write("dev", spelt(TRIALS, "{}.wav".format))
    assert "the dev and test trials share" in command(*flags, "--dev-trials", "dev")[1]

    paths = dict(zip(IDS, UTTERANCES.speaker + "/" + UTTERANCES.id, strict=True))
    write("trials", spelt(TRIALS, lambda name: f"wav/{paths[name]}"))
    write("dev", spelt(pairs(44, 80), lambda name: f"more/{paths[name]}"))
    assert "leak: the dev speaker s11 " in command(*flags, "--dev-trials", "dev")[1]
    UTTERANCES[80:].replace("s29", "s3").to_csv("cohort.csv", index=False)
    assert "leak: the background speaker s3 " in command(*flags, "--utterances", "cohort.csv")[1]


def test_what_a_back_end_lacks_is_said_and_never_borrowed(command):
    write("scores", TRIALS[["enrol", "test"]].assign(score=cosines(TRIALS)))
    results = sb.score(
        "trials", embeddings={"net": "net.npz"}, scores={"mine": "scores"}, dev_trials="dev",
        classifiers="cosine+snorm+calibrate",
    )  # fmt: skip
    assert results.table.status.tolist() == ["not_applicable", "ok", "not_applicable"]
    reasons = [cell.reason for cell in results.run.record.cells]
    assert ("no cohort" in reasons[0], "no scores for the dev" in reasons[2]) == (True, True)
    assert "give --embeddings" in command("score", "trials", "scores", "--classifier", "snorm")[1]


def folder_of_arrays(path, vectors):
    for name, vector in vectors.items():
        (file := Path(path, f"{name}.npy")).parent.mkdir(parents=True, exist_ok=True)
        np.save(file, vector[None])


def moved_index(path, vectors):
    Path("exp").mkdir()
    save_ark("exp/x.ark", vectors, scp="exp/x.scp")
    Path("exp").rename("elsewhere")


FORMS = {
    "a.npz": lambda path, own: np.savez(path, **own),
    "b.npz": lambda path, own: np.savez(
        path, ids=np.array([*own], "S"), embeddings=[*own.values()]
    ),
    "c.ark": save_ark,
    "d.ark": lambda path, own: save_ark(path, own, text=True),
    "e.ark": lambda path, own: save_ark(path, {k: np.float64([v]) for k, v in own.items()}),
    "f.scp": lambda path, own: save_ark("f.ark", own, scp=path),
    "g.scp": lambda path, own: save_ark("g.ark", own, scp=path, text=True),
    "elsewhere/x.scp": moved_index,
    "folder": folder_of_arrays,
}


@pytest.mark.parametrize("name", FORMS)
def test_every_format_gives_the_same_vectors(name):
    vectors = {f"id{n}/vidéo/{n}.wav": np.float32([0, *VECTORS[n]]) for n in range(5)}
    vectors = {key.replace("é", "e"): x for key, x in vectors.items()} if "b." in name else vectors
    FORMS[name](name, vectors)
    table = read_embeddings(Path(name))
    assert table.ids == list(vectors)
    np.testing.assert_allclose(table.vectors, [*vectors.values()], rtol=1e-6)


class Trap:
    def __reduce__(self):
        return os.mkdir, ("ran",)


def cut_short(path):
    save_ark(path, BY_ID)
    Path(path).write_bytes(Path(path).read_bytes()[:-8])


def changed(**vectors):
    return lambda path: np.savez(path, **{k: v for k, v in (BY_ID | vectors).items() if len(v)})


@pytest.mark.parametrize(
    ("name", "save", "said"),
    [
        ("x.npz", changed(**{IDS[7]: []}), f"no embedding for {IDS[7]}."),
        ("x.npz", changed(**{IDS[99]: []}), f"no embedding for {IDS[99]}."),
        ("x.npz", changed(**{IDS[7]: [np.nan] * 12}), f"all zeros, for {IDS[7]}."),
        ("x.npz", changed(**{IDS[7]: [0.0] * 12}), f"all zeros, for {IDS[7]}."),
        ("x.npz", changed(**{IDS[0]: np.ones(11)}), f"12 values, but {IDS[0]} has 11"),
        ("x.npz", changed(**{IDS[7]: np.ones((3, 4))}), f"{IDS[7]} (shape (3, 4)"),
        ("x.npz", lambda p: np.savez(p, ids=IDS[:1] * 2, embeddings=VECTORS[:2]), f"for {IDS[0]}."),
        ("x.npz", lambda p: np.savez(p, ids=IDS, embeddings=VECTORS.T), "120 ids and 12 emb"),
        ("x.npz", lambda p: np.savez(p, ids=[Trap()], embeddings=VECTORS), "pickle is never"),
        ("x.npz", lambda p: Path(p).write_bytes(Path("net.npz").read_bytes()[:999]), "damaged"),
        ("x.pkl", lambda p: Path(p).write_bytes(pickle.dumps(Trap())), "Give an .npz"),
        ("x.npy", lambda p: np.save(p, VECTORS), "Give an .npz"),
        (
            "x.ark",
            lambda p: Path(p).write_bytes(b"a PKL" + pickle.dumps(Trap())),
            "pickle is never",
        ),
        ("x.ark", cut_short, f"damaged at '{IDS[-1]}'"),
        ("x.scp", lambda p: Path(p).write_text("a mkdir ran |\n"), "never run"),
        ("x.scp", lambda p: Path(p).write_text("a gone.ark:2\n"), "gone.ark does not exist"),
        ("x", lambda p: folder_of_arrays(p, {"a": np.array([Trap()])}), "pickle is never"),
        ("x.npz", lambda p: None, "does not exist"),
    ],
)
def test_bad_embeddings_are_refused_by_name(command, name, save, said):
    save(name)
    status, text = command(
        "score", "trials", "--embeddings", name, "--utterances", "utterances.csv"
    )
    assert (status, said in text) == (2, True), text
    assert not Path("ran").exists()
    assert not Path("runs").exists()


def test_an_index_may_rename_its_entries_but_is_refused_for_another_archive(command):
    save_ark("x.ark", BY_ID, scp="x.scp")
    lines = Path("x.scp").read_text().splitlines(keepends=True)
    Path("renamed.scp").write_text("".join(f"vox1-{line}" for line in lines))
    np.testing.assert_array_equal(read_embeddings(Path("renamed.scp")).vectors, VECTORS)
    save_ark("x.ark", dict(sorted(BY_ID.items())))
    status, text = command("score", "trials", "--embeddings", "x.scp")
    assert (status, f"seeks '{IDS[0]}' where" in text, "holds '0000'" in text) == (2, True, True)


def test_one_embedding_does_not_stand_for_both_sides_of_a_call(command):
    Path("trials").write_text("model segment side label\nm x a target\nm x b nontarget\n")
    np.savez("net.npz", m=VECTORS[0], x=VECTORS[1])
    assert "no embedding for x:a, x:b" in command("score", "trials", "--embeddings", "net.npz")[1]


def test_a_sweep_is_chosen_on_the_dev_trials():
    sweep = [f"cosine+asnorm(top={top})" for top in (2, 9, 3)]
    given = {"embeddings": "net.npz", "classifiers": sweep}
    on_dev = sb.score(DEV, utterances=UTTERANCES[48:].replace("dev", "test"), **given).table
    assert on_dev.eer.nunique() > 1
    results = sb.score(TRIALS, dev_trials=DEV, utterances=UTTERANCES, select="dev", **given)
    assert results.table.system.tolist() == [on_dev.system[on_dev.eer.idxmin()]]
    assert f"({on_dev.eer.min():.4g})" in " ".join(results.run.record.notes)
