"""What a run does about shared speech: refuses it, counts it, or goes on and is marked."""

import numpy as np
import pytest
import soundfile

import speakerbench as sb
from tests.bench.corpora import (
    LIGHT_FLAGS,
    LIGHT_GRID,
    LIGHT_METHODS,
    RATE,
    cli,
    voice,
    write_corpus,
    write_manifest,
    write_plugin,
)


@pytest.fixture
def plugin(tmp_path):
    return write_plugin(tmp_path / "light.py", LIGHT_METHODS)


@pytest.fixture
def run(plugin):
    return lambda dataset, **keys: sb.run(
        dataset=dataset, plugins=plugin, jobs=1, progress=False, **LIGHT_GRID, **keys
    )


@pytest.fixture
def rows(tmp_path):
    return write_corpus(tmp_path / "corpus", speakers=3, takes=4)


def test_a_shifted_cut_or_padded_probe_is_refused_also_from_the_cache(rows, run, tmp_path):
    probes = np.r_[np.zeros(80), voice(0, 0)], voice(1, 0)[2400:], np.pad(voice(2, 0), 2400)
    for speaker, samples in enumerate(probes):
        soundfile.write(tmp_path / f"corpus/s{speaker}/3.wav", samples, RATE)
    for _ in range(2):
        with pytest.raises(sb.InputError, match="--allow-leaks") as refusal:
            run(tmp_path / "corpus/split.csv", cache=tmp_path / "cache")
        assert len(refusal.value.args) == 3
        for speaker, fault in enumerate(refusal.value.args):
            assert f"s{speaker}/0.wav" in fault
            assert f"s{speaker}/3.wav" in fault


def test_allowed_leaks_mark_the_run_its_merges_and_its_export(rows, plugin, tmp_path):
    soundfile.write(tmp_path / "corpus/s0/3.wav", voice(0, 0)[80:], RATE)
    corpus = "--dataset", tmp_path / "corpus/split.csv", "--jobs", 1
    done = cli("run", *corpus, *LIGHT_FLAGS, "--plugin", plugin, "--allow-leaks", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    (folder,) = (tmp_path / "runs").iterdir()
    record = sb.load_results(folder).run.record
    assert record.command.endswith(" --allow-leaks")
    assert record.experiment["allow_leaks"] is True
    assert record.protocols[0].leaks == 1
    assert cli("report", folder, folder, "--out", tmp_path / "merged").returncode == 0
    assert cli("export", *corpus, "--out", tmp_path / "export").returncode == 2
    export = cli("export", *corpus, "--out", tmp_path / "export", "--allow-leaks")
    reports = ((place / "report.md").read_text() for place in (folder, tmp_path / "merged"))
    for text in (done.stdout, export.stdout, *reports):
        assert "In 1 of 18 trials, enrolment and test share speech" in " ".join(text.split())


def test_a_published_list_runs_with_its_leaks_counted_and_no_other_does(run, tmp_path):
    names = [f"id1000{who}/video{take}/00001.wav" for who in range(3) for take in range(2)]
    for number, name in enumerate(names):
        (tmp_path / "vox/wav" / name).parent.mkdir(parents=True)
        samples = voice(0, 0)[80:] if number == 1 else voice(*divmod(number, 2))
        soundfile.write(tmp_path / "vox/wav" / name, samples, RATE)
    lines = [f"{int(a[:7] == b[:7])} {a} {b}\n" for a in names[::2] for b in names[1::2]]
    for name, listed in (
        ("vox/veri_test2.txt", lines),
        ("same.txt", lines),
        ("own.txt", lines[:5]),
    ):
        (tmp_path / name).write_text("".join(listed))
    for protocol in ({}, {"trials": tmp_path / "same.txt"}):
        results = run(tmp_path / "vox", protocol=protocol)
        assert results.run.record.protocols[0].pairs == 9
        assert "In 1 of 9 trials" in (results.folder / "report.md").read_text()
    with pytest.raises(sb.InputError, match="copies of the same speech"):
        run(tmp_path / "vox", protocol={"trials": tmp_path / "own.txt"})


@pytest.mark.parametrize("shift", [0, 80])
def test_the_same_speech_under_two_speakers_is_refused(rows, run, tmp_path, shift):
    soundfile.write(tmp_path / "corpus/s1/0.wav", voice(0, 0)[shift:], RATE)
    with pytest.raises(sb.InputError, match=r"of speaker s[01] and .* of speaker s[01]"):
        run(tmp_path / "corpus/split.csv")


def test_two_sides_of_a_call_are_no_leak_but_a_side_and_the_mix_are(run, tmp_path):
    rows = []
    for take, roles in enumerate([("enrol", "test"), ("test", "enrol")]):
        call = np.column_stack([voice(0, take), voice(9, take)])
        soundfile.write(tmp_path / f"{take}.wav", call, RATE)
        rows += [
            {"path": f"{take}.wav", "speaker": side, "channel": side, "role": role}
            for side, role in zip("AB", roles, strict=True)
        ]
    assert run(write_manifest(tmp_path / "sides.csv", rows)).table.accuracy[0] == 1
    rows[1]["channel"] = ""
    with pytest.raises(sb.InputError, match="overlapping"):
        run(write_manifest(tmp_path / "mixed.csv", rows))
