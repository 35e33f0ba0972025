"""A frozen suite gives every entry the same audio."""

import io
import json
import tarfile
from pathlib import Path

import numpy as np
import pytest
import soundfile

from speakerbench.commands.board.experiments import SuiteExperiments
from speakerbench.commands.board.freezing import frozen_suite, published_fingerprints, same_suite
from speakerbench.commands.board.suite import load_suite
from speakerbench.engine.session import Options
from speakerbench.registry.plugins import Registry
from speakerbench_datasets import fsdd, librispeech, speechocean
from tests.bench.board.conftest import LIGHT, SUITE
from tests.bench.corpora import LIGHT_METHODS, RATE, voice, write_plugin
from tests.datasets.test_downloads import data, served, server  # noqa: F401

AGAIN = "submit", "toy-1.toml", "--name", "Again", *LIGHT, "--no-cache", "--jobs", 1


def wav(samples, rate):
    soundfile.write(content := io.BytesIO(), samples, rate, "PCM_16", format="WAV")
    return content.getvalue()


def archive(members):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz", compresslevel=0) as packed:
        for name, held in members.items():
            (info := tarfile.TarInfo(name)).size = len(held)
            packed.addfile(info, io.BytesIO(held))
    return content.getvalue()


def files(folder, prefix):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {f"{prefix}/{path.relative_to(folder)}": path.read_bytes() for path in paths}


def test_the_official_archives_give_the_fingerprints_of_open_1(corpora, server, monkeypatch):  # noqa: F811
    """The makers' archives hold more utterances than the suite lists, and so do these."""
    books = files(corpora / "librispeech-test-clean/LibriSpeech", "LibriSpeech")
    books["LibriSpeech/test-clean/1089/1/1089-1-0000.flac"] = wav(voice(0, 0), 16000)
    digits = files(corpora / "fsdd/recordings", "free-spoken-digit-dataset-1.0.10/recordings")
    learners = {"speechocean762/WAVE/SPEAKER0001/000010011.WAV": wav(voice(1, 0), 16000)}
    for path in (corpora / "speechocean762-16k").glob("WAVE/*/*.flac"):
        name = f"speechocean762/WAVE/{path.parent.name}/{path.stem}.WAV"
        learners[name] = wav(*soundfile.read(path, dtype="int16"))
    for known, key, members in (
        (librispeech.DOWNLOADS, "test-clean", books),
        (fsdd.DOWNLOADS, "1.0.10", digits),
        (vars(speechocean), "DOWNLOAD", learners),
    ):
        monkeypatch.setitem(known, key, served(server, archive(members), known[key]))
    monkeypatch.delenv("SPEAKERBENCH_CORPORA")

    suite = load_suite("open-1")
    experiments = SuiteExperiments(suite, Registry.load(), {})
    frozen = frozen_suite(experiments, suite.tasks, Options(cache=False, jobs=1), None)
    published = published_fingerprints("open-1")
    assert server.requests == 3
    assert same_suite(frozen, published)
    assert frozen.credit == published.credit


def test_voxceleb_1_runs_on_its_layout(corpora, data, tmp_path, monkeypatch, command):  # noqa: F811
    monkeypatch.chdir(tmp_path)

    def write(path, samples):
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, samples, 2 * RATE)

    def name(speaker, video):
        return f"id1000{speaker}/video_{video}/00001.wav"

    for speaker, video in np.ndindex(5, 2):
        write(Path("vox/wav", name(speaker, video)), voice(speaker, video, 2))
    for file, count in {"veri_test2": 3, "list_test_all2": 5, "list_test_hard2": 4}.items():
        lines = (f"{int(a == b)} {name(a, 0)} {name(b, 1)}\n" for a, b in np.ndindex(count, count))
        Path("vox", f"{file}.txt").write_text("".join(lines))
    for at, kind in enumerate(("noise", "music", "speech")):
        for take in range(8):
            write(data / f"musan/musan/{kind}/{take}.wav", voice(8 + at, take, 4))
    write_plugin(Path("light.py"), LIGHT_METHODS)

    submit = "submit", "voxceleb-1", "--name", "Light", *LIGHT
    assert "Give --corpus voxceleb1=FOLDER" in command(*submit)[1]
    status, said = command(*submit, "--corpus", "voxceleb1=vox")
    assert status == 0, said
    frozen = json.loads(Path("board/suite.json").read_text())
    assert [task["protocol"]["pairs"] for task in frozen["tasks"]] == [9, 25, 16, 9]
    assert len(json.loads(Path("board/entries/light/entry.json").read_text())["cells"]) == 9
    assert "unverified" in frozen["description"]


def test_a_noise_that_moves_with_a_library_is_refused(here, command):
    moved = SUITE.replace('"toy-1"', '"toy-1"\nseed = 1')
    Path("toy-1.toml").write_text(moved)
    status, said = command(*AGAIN)
    assert (status, "awgn(snr=-12) gave other audio" in said, "numpy" in said) == (2, True, True)
    assert not Path("board/entries/again").exists()


@pytest.mark.parametrize(
    "file", ["s0/3.wav", "s6/0.wav", "s9/0.wav"], ids=["test", "background", "dev"]
)
def test_other_samples_are_refused(here, command, file):
    samples, rate = soundfile.read(f"toy/{file}", dtype="int16")
    samples[100] += 1
    soundfile.write(f"toy/{file}", samples, rate)
    status, said = command(*AGAIN)
    assert (status, "is not as toy-1 froze it" in said) == (2, True)


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [("toy/split.csv", "s3-2,high", "s3-2,low"), ("pool.csv", "0,s6", "0,s7")],
)
def test_other_groups_or_pool_speakers_are_refused(here, command, file, old, new):
    Path(file).write_text(Path(file).read_text().replace(old, new))
    status, said = command(*AGAIN)
    assert (status, "toy-1" in said, "froze" in said) == (2, True, True)


def test_a_corpus_in_another_place_and_container_is_the_same(here, command):
    for path in Path("toy").rename("moved").glob("*/*.wav"):
        soundfile.write(path.with_suffix(".flac"), *soundfile.read(path, dtype="int16"))
    table = Path("moved/split.csv")
    table.write_text(table.read_text().replace(".wav", ".flac"))
    assert command(*AGAIN, "--corpus", f"toy={table}")[0] == 0


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("snr=-12", "snr=-11", "toy-1.toml has changed since toy-1 was frozen"),
        ('"toy-1"', '"toy-2"', "is a board of toy-1"),
        ('metric = "eer"', 'metrics = "eer"', "unknown key 'tasks.2.metrics'"),
        ('"pairs"', '"Who"', "two tasks are named 'who'"),
        ('"pairs"', '"../x"', "it names a folder"),
        ("trials.txt", "absent.txt", "needs the trial list absent.txt"),
    ],
)
def test_a_changed_or_faulty_suite_is_refused(here, command, old, new, message):
    Path("toy-1.toml").write_text(SUITE.replace(old, new))
    status, said = command(*AGAIN)
    assert (status, message in said) == (2, True), said


def test_a_board_cannot_redefine_a_built_in_suite(here, command):
    path = Path("board/suite.json")
    path.write_text(path.read_text().replace("toy-1", "open-1"))
    assert "fingerprints of open-1" in command("leaderboard", "board")[1]
