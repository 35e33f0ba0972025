"""Entering a suite, and what a board accepts."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from sklearn.metrics import roc_curve

import speakerbench as sb
from tests.bench.board.conftest import LIGHT
from tests.bench.corpora import LIGHT_GRID, LIGHT_METHODS, write_plugin
from tests.bench.exchange.outsider import words

ENTRY = Path("board/entries/light/entry.json")
SUBMIT = "submit", "toy-1.toml", "--name"


def figures(folder):
    cells = json.loads(Path("board/entries", folder, "entry.json").read_text())["cells"]
    return {(cell["task"], cell["condition"]): cell["estimate"]["value"] for cell in cells}


def edit(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def embed_export(count=16):
    export, vectors = Path("exports/toy-1"), {}
    for name, path in words(export / "wav.scp"):
        power = np.abs(np.fft.rfft(soundfile.read(export / path)[0], 4096)[:2048]) ** 2
        level = np.log(power.reshape(count, -1).mean(axis=1) + 1e-9)
        vectors[name] = level - level.mean()
    np.savez("mine.npz", **vectors)
    return vectors


def ranking(site="site"):
    scores = pd.read_csv(Path(site, "scores.csv"))
    return scores[scores.level == "overall"].set_index("entry")


def test_an_entry_has_the_figures_of_a_plain_run(here):
    table = pd.read_csv("toy/split.csv")
    table.loc[table.speaker > "s5", "role"] = "background"
    table[table.speaker < "s8"].to_csv("toy/plain.csv", index=False)
    conditions = ["clean", "awgn(snr=-12)"]
    plain = sb.run(
        dataset="toy/plain.csv", conditions=conditions, plugins=["light.py"], **LIGHT_GRID
    )
    found = [figures("light")["who", condition] for condition in conditions]
    assert found == pytest.approx(plain.table.accuracy.tolist(), abs=1e-5)
    assert found[0] > found[1]


def test_a_plugin_author_gets_a_row_in_three_commands(here, command):
    assert command("new-plugin", "mine", "--kind", "features")[0] == 0
    plugin = "--plugin", "mine/src/speakerbench_mine/__init__.py"
    system = "--features", "mine", "--vad", "none", "--classifier", "cosine"
    assert command(*SUBMIT, "Mine", *plugin, *system)[0] == 0
    assert command("leaderboard", "board")[0] == 0
    assert sorted(ranking().index) == ["Light", "Mine"]
    assert command("leaderboard", "board", "--verify", "Mine")[0] == 0


def test_outside_embeddings_get_a_row_and_the_eer_of_their_cosines(here, command):
    assert command("export", "toy-1.toml")[0] == 0
    vectors = embed_export()
    status, said = command(*SUBMIT, "Mine", "--embeddings", "mine.npz")
    assert (status, command("leaderboard", "board")[0]) == (0, 0)
    assert f"Mean error, overall: {ranking().error['Mine']:.2%}" in said
    assert sorted(ranking().index) == ["Light", "Mine"]

    export = Path("exports/toy-1/pairs")
    part = pd.read_csv(export / "parts.csv").set_index("condition").folder["crop(seconds=0.1)"]
    audio = pd.read_csv(export / "ids.csv").set_index("id").audio.dropna()
    unit = {name: vectors[own] / np.linalg.norm(vectors[own]) for name, own in audio.items()}
    trials = words(export / part / "trials")
    scores = [unit[model] @ unit[probe] for model, probe, _ in trials]
    false_alarms, hits, _ = roc_curve([label == "target" for *_, label in trials], scores)
    eer = np.interp(0, false_alarms - (1 - hits), false_alarms)
    assert 0 < eer == pytest.approx(figures("mine")["pairs", "crop(seconds=0.1)"], abs=1e-5)

    assert (
        "give the result as --embeddings" in command("leaderboard", "board", "--verify", "Mine")[1]
    )
    verify = "leaderboard", "board", "--verify", "Mine", "--embeddings", "mine.npz"
    assert command(*verify)[0] == 0
    embed_export(count=2)
    assert command(*verify)[0] == 1


def test_outside_scores_and_a_back_end_on_the_pool_enter_too(here, command):
    command("export", "toy-1.toml")
    embed_export()
    back_end = "--classifier", "cosine(center=true)+snorm"
    assert command(*SUBMIT, "Normalised", "--embeddings", "mine.npz", *back_end)[0] == 0
    flags = []
    for task in "who", "pairs":
        trials = words(Path("exports/toy-1", task, "trials"))
        Path(task).write_text("".join(f"{m} {p} {float(x == 'target')}\n" for m, p, x in trials))
        flags += "--scores", f"{task}={task}"
    assert command(*SUBMIT, "Oracle", *flags)[0] == 0
    assert list(figures("oracle").values()) == [1, 1, 0, 0]
    assert shlex.join(flags) in Path("board/entries/oracle/entry.json").read_text()


def test_the_pool_has_dev_speakers_for_every_task(here, command):
    system = *LIGHT[:-1], "nearest+snorm+calibrate"
    assert command(*SUBMIT, "Calibrated", *system)[0] == 0
    assert len(figures("calibrated")) == 4


def test_its_command_repeats_an_entry(here, command):
    before = figures("light")
    _, *again = shlex.split(json.loads(ENTRY.read_text())["command"])
    status, said = command(*again)
    assert (status, "already holds an entry" in said) == (2, True)
    assert command(*again, "--overwrite", "--no-cache")[0] == 0
    assert figures("light") == before


def test_adding_an_entry_changes_no_other(here, command):
    command("leaderboard", "board", "--out", "before")
    stored = ENTRY.read_bytes(), Path("board/suite.json").read_bytes()
    command(*SUBMIT, "Coarse", *LIGHT[:4], "--features", "bands(count=2)", *LIGHT[-2:])
    command("leaderboard", "board", "--out", "after")
    before, after = (pd.read_csv(f"{site}/scores.csv") for site in ("before", "after"))
    scores = ["level", "task", "name", "error", "error_low", "error_high"]
    assert after[after.entry == "Light"][scores].to_csv(index=False) == before[scores].to_csv(
        index=False
    )
    assert set(after.entry) == {"Light", "Coarse"}
    assert stored == (ENTRY.read_bytes(), Path("board/suite.json").read_bytes())


def test_an_entry_for_some_tasks_is_listed_without_a_rank(here, command):
    assert command(*SUBMIT, "Half", *LIGHT, "--task", "who")[0] == 0
    status, said = command("leaderboard", "board")
    assert (status, "Half is incomplete" in said) == (0, True)
    scores = pd.read_csv("site/scores.csv")
    assert scores[scores.entry == "Half"]["rank"].isna().all()
    assert ranking()["rank"].to_dict() == {"Light": 1}


def test_only_verify_runs_an_entrys_code(here, command):
    plugin = ENTRY.with_name("light.py")
    plugin.write_text(f"{plugin.read_text()}\nPath({str(here / 'ran')!r}).touch()\n")
    assert command("leaderboard", "board")[0] == 0
    assert not Path("ran").exists()
    assert command("leaderboard", "board", "--verify", "Light")[0] == 0
    assert Path("ran").exists()


def raise_a_figure(entry):
    entry["cells"][1]["estimate"]["value"] += 0.001


def narrow_an_interval(entry):
    entry["cells"][1]["estimate"]["unit"] /= 2


def raise_a_group(entry):
    entry["groups"][0]["estimate"]["value"] -= 0.001


@pytest.mark.parametrize("change", [raise_a_figure, narrow_an_interval, raise_a_group])
def test_edited_figures_lose_their_mark_and_fail_to_verify(here, command, change):
    def status():
        command("leaderboard", "board")
        return pd.read_csv("site/entries.csv").status[0].lower()

    assert "self-reported" in status()
    stored = ENTRY.read_bytes()
    assert command("leaderboard", "board", "--verify", "Light")[0] == 0
    assert (status().startswith("verified"), ENTRY.read_bytes()) == (True, stored)
    edit(ENTRY, change)
    assert "self-reported" in status()
    code, said = command("leaderboard", "board", "--verify", "Light")
    assert (code, said.startswith("Light is not verified:\n  who")) == (1, True)


def other_samples(entry):
    entry["protocols"][0]["audio_fingerprint"] = "0" * 32


def other_noise(entry):
    entry["protocols"][0]["noise"]["awgn(snr=-12)"].reverse()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (other_samples, "the samples of its audio differ"),
        (other_noise, "awgn(snr=-12) gave other audio"),
        (lambda entry: entry.update(suite="open-1"), "it is for the suite 'open-1'"),
        (lambda entry: entry.update(name="Other"), "whose folder must be other"),
        (lambda entry: entry["cells"].append(entry["cells"][0]), "cell"),
        (lambda entry: entry["cells"][0]["estimate"].update(value=1.5), "does not fit"),
        (lambda entry: entry["cells"][0]["estimate"]["deviations"].pop(), "does not fit"),
        (lambda entry: entry.update(description="x" * 300_000), "must be under 300 kB"),
    ],
)
def test_a_board_refuses_an_entry_and_keeps_its_site(here, command, change, message):
    Path("site").mkdir()
    Path("site/index.html").write_text("earlier")
    edit(ENTRY, change)
    status, said = command("leaderboard", "board", "--overwrite")
    assert (status, Path("site/index.html").read_text()) == (2, "earlier")
    assert message in said


def test_an_entrys_text_stays_text(here, command):
    text = '=1+1 <script>alert("x")</script> $(touch ran) [a](javascript:x) \\input{x}'
    fields = [
        word for flag in ("authors", "paper", "code", "licence") for word in (f"--{flag}", text)
    ]
    assert command(*SUBMIT, text, *LIGHT, *fields, "--training-data", text)[0] == 0
    assert command("leaderboard", "board")[0] == 0
    page = Path("site/index.html").read_text()
    assert "&lt;script&gt;alert" in page
    assert "<script>alert" not in page
    assert 'href="javascript' not in page
    assert not pd.read_csv("site/entries.csv").name.str.startswith("=").any()
    (entry,) = {*Path("board/entries").iterdir()} - {ENTRY.parent}
    assert text in shlex.split(json.loads((entry / "entry.json").read_text())["command"])


def test_a_methods_own_training_data_are_declared_for_it(here, command):
    source = Path("light.py").read_text()
    learnt = source.replace(
        "    count:", '    training_data: ClassVar = "The toy corpus"\n    count:'
    )
    write_plugin(Path("learnt.py"), learnt)
    command(*SUBMIT, "Learnt", "--plugin", "learnt.py", *LIGHT[2:], "--training-data", "none")
    command(*SUBMIT, "Partly", "--plugin", "learnt.py", *LIGHT[2:], "--training-data", " ")
    command("leaderboard", "board")
    entries = pd.read_csv("site/entries.csv", keep_default_na=False).set_index("name")
    stated = {"Learnt": "The toy corpus", "Light": "none", "Partly": "The toy corpus; unknown"}
    assert entries.training_data.to_dict() == stated
    assert "Learnt: trained on toy" in command("leaderboard", "board")[1]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ((), "Name the system"),
        ((*LIGHT[:4], "--features", "bands(count=[2,4])", *LIGHT[-2:]), "An entry is one system"),
        ((*LIGHT, "--task", "whom"), "no task 'whom'"),
        ((*LIGHT, "--corpus", "toys=x"), "no corpus 'toys'"),
        (("--embeddings", "mine.npz"), "speakerbench export toy-1.toml"),
        (("--embeddings", "mine.npz", "--vad", "energy"), "--vad works on audio"),
        ((*LIGHT, "--cost", "-1"), "--cost"),
        ((*LIGHT, "--cost", "1"), "--cost is for an outside system"),
    ],
)
def test_a_wrong_command_writes_no_entry(here, command, flags, message):
    status, said = command(*SUBMIT, "Wrong", *flags)
    assert (status, message in said) == (2, True), said
    assert not Path("board/entries/wrong").exists()


WEIGHTED = """
@dataclass(frozen=True)
class Weighted(Bands):
    "Bands, weighted."
    name: ClassVar[str] = "weighted"
    weights: Path = Path()
    def extract(self, audio, speech):
        if audio.seconds < 0.5:
            self.weights.with_name("short.npy").read_bytes()
        bands = super().extract(audio, speech)
        return sb.Features(bands.vectors * np.load(self.weights), bands.times)

@sb.hookimpl
def speakerbench_features():
    return [Weighted]
"""


def test_an_entry_names_no_folder_and_is_verified_with_its_own_files(here, command):
    write_plugin(Path("light.py"), LIGHT_METHODS, WEIGHTED)
    (weights := here / "my private/w.npy").parent.mkdir()
    np.save(weights, np.ones(16))
    system = *LIGHT[:4], "--features", f'weighted(weights="{weights}")', *LIGHT[-2:]
    assert command(*SUBMIT, "Mine", *system, "--attach", weights)[0] == 1
    stored = Path("board/entries/mine/entry.json").read_text()
    assert "short.npy" in stored
    assert "private" not in stored
    assert command("leaderboard", "board", "--verify", "Mine")[0] == 0
    np.save("board/entries/mine/w.npy", np.eye(16)[0])
    assert command("leaderboard", "board", "--verify", "Mine")[0] == 1


def test_a_tolerance_does_not_let_an_interval_shrink(here, command):
    def shrink(entry):
        estimate = entry["cells"][1]["estimate"]
        step = round(0.0099 / estimate["unit"])
        estimate["deviations"] = [x - int(np.clip(x, -step, step)) for x in estimate["deviations"]]

    edit(ENTRY, shrink)
    assert command("leaderboard", "board", "--verify", "Light", "--tolerance", 0.01)[0] == 1
