"""An export, scored from outside, is the direct run."""

import json
import random
import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile

import speakerbench as sb
from speakerbench.commands.export.exporting import export
from speakerbench.engine.session import Options
from speakerbench.experiment import load_experiment
from speakerbench.registry.plugins import Registry
from speakerbench.results.folder import read_run
from speakerbench.results.merge import merge
from speakerbench.stats import analyse
from tests.bench.corpora import (
    LIGHT_GRID,
    LIGHT_METHODS,
    write_corpus,
    write_manifest,
    write_plugin,
)
from tests.bench.exchange import outsider
from tests.bench.exchange.outsider import parts, words

KEYS = {
    "conditions": ["clean", "awgn(snr=-12)", "babble(snr=5)"],
    "enrol_conditions": ["clean", "pink(snr=20)"],
    "protocol": {"speakers": [3, 4], "repeats": 2, "test_seconds": 1},
}
DIRECT = "energy / mfcc / mahalanobis"


def exported(folder, plugins=(), **keys):
    options = Options(folder, jobs=1, progress=False)
    return export(load_experiment(None, keys), Registry.load(plugins), options)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Holds an export that has been moved, its scores, and the direct run."""
    home = tmp_path_factory.mktemp("exchange")
    voices = Registry.load().find("dataset", "synthetic")(speakers=7, sessions=2, utterances=4)
    rows = [
        {"path": str(each.path), "speaker": f"=Ann {each.speaker}", "session": each.session}
        for each in voices.load().utterances
    ]
    keys = KEYS | {"dataset": str(write_manifest(home / "corpus.csv", rows))}
    exported(home / "first", **keys)
    (home / "first").rename(home / "moved here")
    lines, failed = outsider.score(home / "moved here")
    random.Random(0).shuffle(lines)
    (home / "scores").write_text("".join(lines))
    (home / "failed").write_text("".join(failed))
    sb.run(keys | outsider.GRID, out=home / "direct", jobs=1, progress=False)
    return home


@pytest.fixture
def folder(home):
    return home / "moved here"


@pytest.fixture
def into_run(home, tmp_path):
    return "--failed", home / "failed", "--out", tmp_path / "run"


@pytest.fixture
def score(command, folder, into_run, tmp_path):
    def score(lines, *flags):
        (tmp_path / "scores").write_text("".join(" ".join(line) + "\n" for line in lines))
        return command("score", folder, tmp_path / "scores", *into_run, *flags)

    return score


def test_it_gives_the_direct_runs_results_and_joins_its_leaderboard(
    command, home, folder, into_run, tmp_path
):
    flags = "--name", "mine", "--norm", "cohort", *into_run
    assert command("score", folder / "trials", home / "scores", *flags)[0] == 0
    direct, mine = read_run(home / "direct"), read_run(tmp_path / "run")
    assert mine.record.protocols == direct.record.protocols
    assert mine.record.systems[0].met == direct.record.systems[0].met == ("pink",)
    for own, other in zip(mine.record.cells, direct.record.cells, strict=True):
        np.testing.assert_allclose(mine.scores(own), direct.scores(other), atol=1e-4)

    assert command("report", home / "direct", tmp_path / "run", "--out", tmp_path / "both")[0] == 0
    table = pd.read_csv(tmp_path / "both/results.csv").set_index(
        ["system", "protocol", "condition"]
    )
    columns = ["trials", "accuracy", "accuracy_low", "failed", "eer", "score_norm"]
    pd.testing.assert_frame_equal(table[columns].loc["mine"], table[columns].loc[DIRECT])
    assert table.accuracy.min() < table.accuracy.max()
    assert (
        command("compare", home / "direct", tmp_path / "run", "--match", f"{DIRECT}=mine")[0] == 0
    )


def test_the_lists_agree_and_no_id_tells_a_speaker(folder):
    listed = [line for part in parts(folder) for line in words(folder / part["folder"] / "trials")]
    assert listed == words(folder / "trials")
    assert len({(model, probe) for model, probe, _ in listed}) == len(listed)
    enrolment, probes = (dict(words(folder / side / "wav.scp")) for side in ("enrol", "test"))
    assert {line[1] for line in listed} == probes.keys()
    assert {line[0] for line in listed} == {line[0] for line in words(folder / "enrol/spk2utt")}
    files = {path.relative_to(folder).as_posix() for path in folder.glob("audio/*/*")}
    assert files == {*probes.values(), *enrolment.values()}
    assert sorted(files) == [path for _, path in words(folder / "wav.scp")]
    assert len({(folder / path).read_bytes() for path in files}) == len(files)
    labels = {"1": "target", "0": "nontarget"}
    assert [[m, p, labels[t]] for t, m, p in words(folder / "trials-voxceleb.txt")] == listed
    for path in folder.rglob("utt2spk"):
        lines = words(path)
        assert lines == sorted(lines) == sorted(lines, key=lambda line: line[::-1])
        assert "Ann" not in path.read_text()


def test_samples_beyond_full_scale_are_kept(folder):
    peak = max(np.abs(soundfile.read(path)[0]).max() for path in folder.glob("audio/*/*"))
    assert 1 < peak == json.loads((folder / "export.json").read_text())["peak"]


def probes_under(folder, condition):
    chosen = (part["folder"] for part in parts(folder) if part["condition"] == condition)
    return {line[0] for name in chosen for line in words(folder / name / "wav.scp")}


def test_a_condition_with_no_scores_counts_as_wrong(score, command, home, folder, tmp_path):
    hard = probes_under(folder, "awgn(snr=-12)")
    status, text = score(line for line in words(home / "scores") if line[1] not in hard)
    assert (status, "no scores were given" in " ".join(text.split())) == (1, True)
    board = analyse(merge([read_run(home / "direct"), read_run(tmp_path / "run")])).leaderboard
    accuracy = board.groupby("system").accuracy.mean()
    assert accuracy["external"] < accuracy[DIRECT]


def test_a_missing_score_names_its_line_unless_the_probe_failed(score, home, folder, tmp_path):
    part = parts(folder)[3]["folder"]
    model, probe, _ = words(folder / part / "trials")[1]
    lines = [line for line in words(home / "scores") if line[:2] != [model, probe]]
    status, text = score(lines)
    assert (status, f"{part}/trials, line 2: '{model} {probe}' has no score" in text) == (2, True)
    assert not (tmp_path / "run").exists()

    (tmp_path / "failed").write_text((home / "failed").read_text() + probe)
    assert score([*lines, [model, probe, "nan"]], "--failed", tmp_path / "failed")[0] == 0
    run, failed = read_run(tmp_path / "run"), (tmp_path / "failed").read_text().split()
    rejected = np.concatenate([np.isneginf(run.scores(cell)) for cell in run.record.cells])
    assert rejected.tolist() == [line[1] in failed for line in words(folder / "trials")]


def test_scores_may_be_in_several_files_but_not_in_two(command, home, folder, into_run, tmp_path):
    lines = (home / "scores").read_text().splitlines(keepends=True)
    (tmp_path / "a").write_text("".join(lines[:50]))
    (tmp_path / "b").write_text("".join(lines[49:]))
    arguments = "score", folder, tmp_path / "a", tmp_path / "b", *into_run
    status, text = command(*arguments)
    assert (status, f"b, line 1 scores the pair of {tmp_path}/a, line 50" in text) == (2, True)
    (tmp_path / "b").write_text("".join(lines[50:]))
    assert command(*arguments)[0] == 0
    status, text = command(*arguments, "--name", "another")
    assert (status, "holds another experiment" in text) == (2, True)


def test_scores_that_differ_beyond_float32_keep_their_order(score, home, folder, tmp_path):
    trials = words(folder / "trials")
    _, text = score([m, p, str(1e9 + (label == "target"))] for m, p, label in trials)
    assert "moved just enough" in text
    table = pd.read_csv(tmp_path / "run/results.csv")
    # Every probe that has scores is right, in each round that it is in.
    failed, listed = set((home / "failed").read_text().split()), pd.read_csv(folder / "parts.csv")
    expected = []
    for _, cell in listed.groupby(["protocol", "condition"], sort=False):
        lines = [line for part in cell.folder for line in words(folder / part / "trials")]
        expected.append(np.mean([p not in failed for _, p, label in lines if label == "target"]))
    np.testing.assert_allclose(table.accuracy, expected)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--met", "babel"), "Did you mean 'babble'"),
        (("--norm", "as-norm"), "Choose from: background, cohort"),
        (("--speakers", "utt2spk"), "knows its speakers"),
    ],
)
def test_flags_that_make_no_sense(score, home, flags, message):
    status, text = score(words(home / "scores"), *flags)
    assert (status, message in text) == (2, True)


def test_a_damaged_export_is_refused_and_audio_is_not_needed(
    command, home, folder, into_run, tmp_path
):
    copy = shutil.copytree(
        folder, tmp_path / "copy", ignore=shutil.ignore_patterns("audio", "set*")
    )
    arguments = "score", copy, home / "scores", *into_run
    assert command(*arguments)[0] == 0
    shutil.copy(copy / "keys/ids-1.npz", copy / "keys/ids-0.npz")
    assert "ids-0.npz is damaged" in command(*arguments)[1]
    np.savez(copy / "keys/ids-0.npz", models=np.array([print], object), probes=[])
    assert "ids-0.npz is damaged" in command(*arguments)[1]


def test_nothing_is_overwritten_unasked(command, home, folder, tmp_path):
    flags = "export", "--dataset", home / "corpus.csv", "--jobs", 1, "--out"
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / "set-3/my scores").write_text("kept")
    assert "differs in conditions" in command(*flags, copy)[1]
    (tmp_path / "trials").write_text("mine")
    assert "trials was not written by this command" in command(*flags, tmp_path)[1]
    assert command(*flags, copy, "--overwrite")[0] == 0
    assert [path.name for path in (copy / "set-3").iterdir()] == ["my scores"]
    assert len(list(copy.glob("audio/*/*"))) == 28
    assert "scores none of the listed trials" in command("score", copy, home / "scores")[1]
    assert (
        "inside the corpus"
        in command("export", "--dataset", copy / "audio", "--out", copy / "audio/x")[1]
    )


def test_a_corruptor_that_raises_leaves_an_unfinished_export(command, home, tmp_path):
    body = """
    @dataclass(frozen=True)
    class Broken:
        "It raises."
        name: ClassVar[str] = "broken"
        def corrupt(self, audio, rng):
            raise OSError("no noise today")

    @sb.hookimpl
    def speakerbench_corruptors():
        return [Broken]
    """
    plugins = [write_plugin(tmp_path / "broken.py", body)]
    with pytest.raises(sb.InputError, match="broken: OSError: no noise today"):
        exported(tmp_path / "e", plugins, dataset=str(home / "corpus.csv"), conditions="broken")
    status, text = command("score", tmp_path / "e", home / "scores")
    assert (status, "unfinished export" in text) == (2, True)


def test_each_probe_is_corrupted_once(home, tmp_path):
    body = f"""
    @dataclass(frozen=True)
    class Counted:
        "It halves the audio."
        name: ClassVar[str] = "counted"
        def corrupt(self, audio, rng):
            with open({str(tmp_path / "calls")!r}, "a") as calls:
                calls.write("x")
            return audio.with_samples(audio.samples / 2)

    @sb.hookimpl
    def speakerbench_corruptors():
        return [Counted]
    """
    plugins = [write_plugin(tmp_path / "counted.py", body)]
    keys = {"dataset": str(home / "corpus.csv"), "conditions": "counted"}
    (protocol,) = exported(tmp_path / "e", plugins, **keys)[1].run.protocols
    # The cache's own check makes a few calls more.
    assert protocol.probes <= len((tmp_path / "calls").read_text()) < 2 * protocol.probes
    assert any(protocol.noise["counted"])


@pytest.mark.parametrize("protocol", ["texts", "list"])
def test_other_protocols_and_the_manifest(command, tmp_path, protocol):
    """With background, an unknown voice, and two probes that are the same silence."""
    rows = write_corpus(tmp_path / "corpus", speakers=5, takes=4)
    for number, row in enumerate(rows):
        row["text"] = f"text {number % 2}"
        row["role"] = {"s3": "test", "s4": "background"}.get(row["speaker"], row["role"])
    for path in ("s0/2.wav", "s1/2.wav"):
        soundfile.write(tmp_path / "corpus" / path, np.zeros(4000), 8000)
    listed = tmp_path / "list"
    listed.write_text("".join(f"s{a}/0.wav s{b}/3.wav\n" for a in range(3) for b in range(a + 2)))
    keys = {
        "dataset": str(write_manifest(tmp_path / "corpus/split.csv", rows)),
        "conditions": "awgn(snr=3)",
        "protocol": {"text_dependent": True} if protocol == "texts" else {"trials": str(listed)},
    }
    folder, record = exported(tmp_path / "e", **keys)
    assert [p.text for p in record.parts] == (["text 0", "text 1"] if protocol == "texts" else [""])
    assert len({line[0] for line in words(folder / "set-1/background/utt2spk")}) == 4
    trials = words(folder / "trials")
    (tmp_path / "scores").write_text(
        "".join(f"{m} {p} {t == 'target':.1f}\n" for m, p, t in trials)
    )
    assert command("score", folder, tmp_path / "scores", "--out", tmp_path / "run")[0] == 0
    assert pd.read_csv(tmp_path / "run/results.csv").eer.tolist() == [0]

    part = folder / record.parts[-1].folder
    again = sb.run(
        LIGHT_GRID,
        dataset=part / "manifest.csv",
        protocol={} if protocol == "texts" else {"trials": part / "trials"},
        plugins=[write_plugin(tmp_path / "light.py", LIGHT_METHODS)],
        jobs=1,
        progress=False,
    )
    (found,) = again.run.trials.values()
    labels = np.where(found.target, "target", "nontarget")
    pairs = np.stack((found.models[found.model], found.probes[found.probe], labels), 1)
    assert sorted(pairs.tolist()) == sorted(words(part / "trials"))


def test_embeddings_of_each_distinct_audio_come_back(command, home, folder, tmp_path):
    listed = dict(words(folder / "wav.scp"))
    vectors = {name: outsider.embed(folder / path) for name, path in listed.items()}
    np.savez(tmp_path / "net.npz", **vectors)
    assert (
        command("score", folder, "--embeddings", tmp_path / "net.npz", "--out", tmp_path / "a")[0]
        == 0
    )

    ids = pd.read_csv(folder / "ids.csv", keep_default_na=False)
    assert set(ids.audio) == {"", *listed}
    corpus = pd.read_csv(home / "corpus.csv")
    assert set(ids.speaker) <= set("'" + corpus.speaker)
    speaker, audio = (ids.set_index("id")[column].to_dict() for column in ("speaker", "audio"))
    trials = words(folder / "trials")
    assert all((speaker[m] == speaker[p]) == (label == "target") for m, p, label in trials)
    models = {
        model: np.mean([vectors[audio[name]] for name in names], axis=0)
        for model, *names in words(folder / "enrol/spk2utt")
    }
    expected = [models[m] @ vectors[audio[p]] / np.linalg.norm(models[m]) for m, p, _ in trials]
    run = merge([read_run(home / "direct"), read_run(tmp_path / "a")])
    found = [run.scores(cell) for cell in run.record.cells if cell.system == "net"]
    np.testing.assert_allclose(np.concatenate(found), expected, atol=1e-5)
