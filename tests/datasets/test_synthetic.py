import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

import speakerbench as sb
from speakerbench_datasets.synthetic import Synthetic
from speakerbench_plugins.synthesiser import voices

SMALL = Synthetic(speakers=3, sessions=2, utterances=4)


@pytest.fixture(autouse=True)
def _empty_data_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SPEAKERBENCH_DATA", str(tmp_path / "data"))


def contents(dataset):
    return {each.id: each.path.read_bytes() for each in dataset.load().utterances}


def test_every_session_repeats_the_same_phrases_and_no_take_repeats():
    corpus = SMALL.load()
    assert set(Counter((u.speaker, u.text) for u in corpus.utterances).values()) == {2}
    assert set(Counter((u.speaker, u.session) for u in corpus.utterances).values()) == {2}
    assert len(set(contents(SMALL).values())) == 12
    assert "no evidence about real speech" in corpus.caveats[0]
    assert len(Synthetic(speakers=2, sessions=3, utterances=10).load().utterances) == 20


def test_a_seed_fixes_the_files_and_a_larger_corpus_holds_a_smaller(tmp_path, monkeypatch):
    first = contents(SMALL)
    monkeypatch.setenv("SPEAKERBENCH_DATA", str(tmp_path / "elsewhere"))
    assert first.items() <= contents(Synthetic(speakers=4, sessions=2, utterances=4)).items()
    other = contents(Synthetic(speakers=3, sessions=2, utterances=4, seed=1))
    assert not set(first.values()) & set(other.values())


def test_only_missing_or_cut_files_are_written_again():
    before = contents(SMALL)
    gone, cut, whole = (each.path for each in SMALL.load().utterances[:3])
    gone.unlink()
    cut.write_bytes(cut.read_bytes()[:1000])
    written = whole.stat().st_mtime_ns
    assert contents(SMALL) == before
    assert whole.stat().st_mtime_ns == written


def test_two_processes_may_write_it_at_once(tmp_path, monkeypatch):
    SMALL.load()  # compiles the synthesiser once, for both
    monkeypatch.setenv("SPEAKERBENCH_DATA", str(tmp_path / "shared"))
    dataset = Synthetic(speakers=12)
    code = f"from speakerbench_datasets.synthetic import Synthetic; {dataset!r}.load()"
    writers = [subprocess.Popen([sys.executable, "-c", code]) for _ in range(2)]
    assert [writer.wait() for writer in writers] == [0, 0]
    shared = sorted(path.read_bytes() for path in sb.data_folder().glob("*/*/*/*/*"))
    monkeypatch.setenv("SPEAKERBENCH_DATA", str(tmp_path / "alone"))
    assert shared == sorted(contents(dataset).values())


def test_a_folder_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "data").touch()
    with pytest.raises(sb.InputError, match="SPEAKERBENCH_DATA"):
        SMALL.load()


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
def test_the_labels_are_exact(rate):
    rng = np.random.default_rng(0)
    voice = voices.Voice.drawn(rng)
    script = voices.Script.timed(voices.WORDS, voice, rate, rng)
    samples = voices.speak(script, voice, rng)
    labelled = script.speech.contains((np.arange(len(samples)) + 0.5) / rate)
    np.testing.assert_array_equal(samples != 0, labelled)
    assert len(script.speech) == len(voices.WORDS)
    assert np.abs(samples).max() < 15 * samples.std()


def test_the_files_match_their_labels():
    for utterance in SMALL.load().utterances:
        audio = sb.read_audio(utterance.path)
        speech = utterance.speech.contains(np.arange(len(audio.samples)) / audio.sample_rate)
        assert audio.samples[speech].std() > 30 * audio.samples[~speech].std() > 0


@pytest.mark.parametrize("size", [{"speakers": 0}, {"seed": -1}, {"speakers": 9999, "words": 99}])
def test_absurd_sizes_are_refused(size):
    with pytest.raises(ValueError, match=next(iter(size))):
        Synthetic(**size)
