"""Bad input is refused before any work, with every fault named."""

import os
import resource
import struct

import numpy as np
import pytest
import soundfile
import soxr

import speakerbench as sb
from speakerbench.experiment import load_experiment
from speakerbench.protocol.clips import decode
from tests.bench.corpora import RATE, cli, voice, write_corpus, write_manifest


@pytest.fixture
def rows(tmp_path):
    return write_corpus(tmp_path, speakers=3, takes=4)


def refusal(tmp_path, *arguments, **options):
    done = cli("run", "--out", tmp_path / "out", "--jobs", 1, *arguments, **options)
    assert done.returncode == 2, done.stderr
    assert "Traceback" not in done.stderr
    assert not (tmp_path / "out").exists()
    return done.stderr


def test_bad_files_and_leaks_are_listed_at_once(rows, tmp_path):
    (tmp_path / "s0/0.wav").unlink()
    (tmp_path / "s1/0.wav").write_bytes(b"")
    soundfile.write(tmp_path / "s2/0.wav", np.full(100, np.nan), RATE, "FLOAT")
    soundfile.write(tmp_path / "same.flac", voice(0, 1), RATE)
    soundfile.write(tmp_path / "lossy.ogg", 0.5 * soxr.resample(voice(1, 1), RATE, 16000), 16000)
    soundfile.write(tmp_path / "long.wav", voice(2, 9, seconds=4), RATE)
    rows += [
        {"path": "same.flac", "speaker": "s0", "role": "test"},
        {"path": "lossy.ogg", "speaker": "s1", "role": "test"},
        {"path": "long.wav", "speaker": "s2", "role": "enrol", "start": "0", "end": "2"},
        {"path": "long.wav", "speaker": "s2", "role": "test", "start": "1.5", "end": "3"},
        {"path": "long.wav", "speaker": "s2", "role": "test", "start": "2", "end": "4"},
    ]
    manifest = write_manifest(tmp_path / "split.csv", rows)
    lines = [x for x in refusal(tmp_path, "--dataset", manifest).splitlines() if x[:2] == "- "]
    wanted = (
        ("s0/0.wav", "line 2"), ("s1/0.wav", "empty"), ("s2/0.wav", "NaN"),
        ("s0/1.wav", "same.flac"), ("s1/1.wav", "lossy.ogg"), ("long.wav", "overlapping"),
    )  # fmt: skip
    assert len(lines) == len(wanted)
    assert all(any(one in line and other in line for line in lines) for one, other in wanted)
    inspected = cli("inspect", manifest, "--jobs", 1)
    assert inspected.returncode == 2
    assert "Bad files: 3" in inspected.stdout
    assert "other faults: 3" in inspected.stdout


def test_skipped_files_are_in_the_report(rows, tmp_path):
    (tmp_path / "s0/3.wav").write_text("not audio")
    results = sb.run(dataset=tmp_path / "split.csv", skip_bad_files=True, jobs=1, progress=False)
    assert results.table.trials[0] == 5
    assert "3.wav" in (results.folder / "report.md").read_text()


def test_a_background_speaker_may_not_be_enrolled(rows, tmp_path):
    rows[0]["role"] = "background"
    with pytest.raises(sb.InputError, match="background speaker s0"):
        sb.run(dataset=write_manifest(tmp_path / "split.csv", rows), jobs=1, progress=False)


def test_a_file_tried_against_itself_is_a_leak_however_it_is_spelt(rows, tmp_path):
    trials = tmp_path / "trials.txt"
    trials.write_text("1 s0/0.wav s0/0\n0 s1/0.wav s0/0.wav\n1 s2/0 s2/0.wav\n0 s1/0.wav s2/0\n")
    with pytest.raises(sb.InputError, match=r"(?s)leak: \S*s0/0.wav.*leak: \S*s2/0.wav"):
        sb.run(dataset=tmp_path / "split.csv", protocol={"trials": trials}, jobs=1, progress=False)


@pytest.mark.parametrize("sizes", [(2, 3), np.array([2, 3]), range(2, 4)])
def test_any_sequence_of_numbers_sweeps_the_protocol(sizes):
    assert load_experiment(None, {"protocol": {"speakers": sizes}}).protocol.speakers == [2, 3]


def test_a_letter_that_the_output_cannot_hold_is_escaped(tmp_path):
    done = cli(
        "cache", "--cache", tmp_path / "Łódź", env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert r"\u0141" in done.stdout


def test_every_misspelling_is_met_with_the_nearest_name(tmp_path):
    message = refusal(
        tmp_path, "--vad", "enrgy", "--classifier", "gmm(component=3)", "--protocol", "repeat=2"
    )
    assert "Did you mean 'repeats'" in message
    assert "Did you mean 'energy'" in message
    assert "Did you mean 'components'" in message


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("vad = ['energy']", "Did you mean 'vads'"),
        ("[protocol]\ntest_second = 7", "Did you mean 'test_seconds'"),
        ("speakers = 10", r"belongs under \[protocol\]"),
        ("[protocol]\nseed = 1", r"belongs above \[protocol\]"),
        ("[protocol]\nrepeats = true", "give a number"),
        ("[protocol]\ntest_seconds = nan", "finite"),
        ("vads = []", "at least 1"),
        ("name = \u201cstudy\u201d", "curly"),
        ('dataset = "C:\\Users\\me"', "single quotes"),
    ],
)
def test_a_fault_in_an_experiment_file_is_named(tmp_path, text, words):
    (tmp_path / "study.toml").write_text(text)
    with pytest.raises(sb.InputError, match=words):
        sb.run(tmp_path / "study.toml")


def test_paths_start_from_the_file_unless_a_flag_gave_them(rows, tmp_path):
    (tmp_path / "study.toml").write_bytes(b'\xef\xbb\xbfdataset = "split.csv"\r\nseed = 3\r\n')
    planned = cli("run", tmp_path / "study.toml", "--dry-run", "--vad", "none", "--vad", "energy")
    assert "Cells: 2 " in planned.stdout
    assert "3 speakers, 6 probes" in planned.stdout
    assert "split.csv" in refusal(tmp_path, tmp_path / "study.toml", "--dataset", "split.csv")


def test_limits_are_refused_under_a_memory_cap(rows, tmp_path):
    def capped():
        resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))

    sweep = str(list(range(1, 401)))
    grid = "--classifier", f"gmm(components={sweep})", "--condition", "awgn(snr=[0,10])"
    grid += "--protocol", f"test_seconds={sweep}"
    assert "100,000" in refusal(tmp_path, *grid, preexec_fn=capped)

    size = 5 * 3600 * RATE * 2
    header = b"RIFF", 36 + size, b"WAVEfmt ", 16, 1, 1, RATE, 2 * RATE, 2, 16, b"data", size
    with (tmp_path / "s0/0.wav").open("wb") as file:
        file.write(struct.pack("<4sI8sIHHIIHH4sI", *header))
        file.truncate(44 + size)
    assert "4 hours" in refusal(tmp_path, "--dataset", tmp_path / "split.csv", preexec_fn=capped)


@pytest.mark.parametrize(("gain", "offset"), [(1, 0.2), (1, -0.003), (1e-3, 0.01), (0, 0.3)])
def test_a_file_with_a_dc_offset_is_not_refused_and_reads_like_a_clean_one(tmp_path, gain, offset):
    clean = gain * (voice(0, 0) - voice(0, 0).mean())
    soundfile.write(tmp_path / "offset.wav", clean + offset, RATE, "FLOAT")
    audio, _ = decode(str(tmp_path / "offset.wav"), 0, None, RATE)
    np.testing.assert_allclose(audio.samples, clean, atol=1e-7 * gain + 1e-9 * bool(gain))
