import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

import speakerbench as sb
from speakerbench.cli.app import main
from speakerbench.protocol.clips import Clip
from speakerbench.protocol.scene import Scene
from speakerbench.registry.calls import corrupt
from speakerbench_plugins.corruptors.coloured import Awgn

RATE = 8000
PLUGIN = """
import os, time
from dataclasses import dataclass
import speakerbench as sb

@dataclass(frozen=True)
class Odd:
    "Answers by rote, or not at all."
    name = "odd"
    does: str = "answer"

    def detect(self, audio):
        if self.does == "raise":
            raise ValueError("<b>no</b>")
        if self.does == "crash":
            os._exit(3)
        if self.does == "hang":
            time.sleep(600)
        if self.does == "decline":
            raise sb.NotApplicable("not for this")
        return sb.Segments([(1, 3)])

@sb.hookimpl
def speakerbench_vads():
    return [Odd]
"""


def vad(*arguments):
    with pytest.raises(SystemExit) as ended:
        main(["vad", "--jobs", "1", *map(str, arguments)])
    return ended.value.code


def each(flag, *values):
    return [word for value in values for word in (flag, value)]


def score(dataset, out, vads="none", conditions="clean", jobs=1, **keys):
    return sb.score_detectors(dataset, vads, conditions, out=out, jobs=jobs, **keys)


@pytest.fixture
def talks(tmp_path):
    """Three recordings of 4, 5 and 6 s, each labelled as speech from 0.5 to 2.5 s."""
    folder = tmp_path / "talks"
    folder.mkdir()
    for seconds, name in enumerate("abc", 4):
        noise = np.random.default_rng(seconds).normal(0, 0.1, seconds * RATE)
        soundfile.write(folder / f"{name}.wav", noise, RATE)
    turns = (f"SPEAKER {name} 1 0.5 2 <NA> <NA> x <NA> <NA>\n" for name in "abc")
    (folder / "turns.rttm").write_text("".join(turns))
    return folder


def test_a_detector_that_breaks_fails_its_own_rows(talks, tmp_path, capsys):
    (tmp_path / "odd.py").write_text(PLUGIN)
    ways = (f'odd("{way}")' for way in ("raise", "crash", "hang", "decline"))
    flags = "--plugin", tmp_path / "odd.py", "--timeout", 2, "--out", tmp_path / "out"
    assert (
        vad("--dataset", talks, *each("--vad", "odd", *ways), "--condition", "clean", *flags) == 1
    )
    table = pd.read_csv(tmp_path / "out/vad.csv")
    assert list(table.status) == ["ok", "failed", "failed", "failed", "not_applicable"]
    for reason, words in zip(
        table.reason[1:], ("ValueError", "crashed", "time-out", "not for"), strict=True
    ):
        assert words in reason
    assert table.balanced_accuracy[1:].isna().all()
    figures = table.loc[0, ["miss", "false_alarm", "detection_error"]]
    assert list(figures) == pytest.approx([1.5 / 6, 1.5 / 9, 3 / 6])
    assert "Failed in 1 row" in capsys.readouterr().out
    assert "<b>no</b>" not in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize(
    ("rows", "complaint"),
    [
        ("a,0,1\nb,0,1\n", r"c\.wav has no labels"),
        ("a,0,1\nb,0,1\nc,,\nd,0,1\n", "match no recording: d"),
        ("a,0,1000\nb,0,1\nc,0,1\n", r"a\.wav ends at 4 s, and its labels at 1000"),
    ],
)
def test_labels_that_do_not_fit_are_named(talks, tmp_path, rows, complaint):
    (tmp_path / "mine.csv").write_text(f"path,start,end\n{rows}")
    with pytest.raises(sb.InputError, match=complaint):
        score(talks, tmp_path / "out", labels=tmp_path / "mine.csv")
    assert not (tmp_path / "out").exists()


def test_loose_files_without_labels_ask_for_them(talks, tmp_path):
    (talks / "turns.rttm").unlink()
    with pytest.raises(sb.InputError, match="--labels"):
        score(talks, tmp_path / "out")


def test_a_manifest_may_choose_parts_of_some_labelled_files(talks, tmp_path):
    (talks / "some.csv").write_text("path,speaker,start,end\na.wav,x,2,4\nb.wav,y,0,1\n")
    row = score(talks / "some.csv", tmp_path / "out").table.iloc[0]
    assert (row.speech_seconds, row.non_speech_seconds) == (1, 2)


def test_a_folder_that_is_anothers_is_spared(talks, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = score(talks, None).folder
    before = (first / "vad.csv").read_bytes()
    with pytest.raises(sb.InputError, match="differs in seed"):
        score(talks, first, seed=1)
    assert score(talks, None, seed=1).folder == Path("runs/vad-2")
    turns = talks / "turns.rttm"
    turns.write_text(turns.read_text().replace("0.5", "0.6"))
    with pytest.raises(sb.InputError, match="differs in audio_and_labels"):
        score(talks, first)
    assert (first / "vad.csv").read_bytes() == before
    (tmp_path / "report.md").write_text("mine")
    assert vad("--dataset", talks, "--out", ".") == 2
    assert (tmp_path / "report.md").read_text() == "mine"
    assert vad("--dataset", talks, "--vad", "none", "--out", first, "--overwrite") == 0
    assert (first / "vad.csv").read_bytes() != before


def test_what_learns_never_sees_the_audio_that_it_is_scored_on(talks, tmp_path):
    @dataclass(frozen=True)
    class Learner:
        """Knows recordings by their lengths."""

        name = "learner"
        credit = "Made by its makers."
        seen: tuple[float, ...] = ()

        def fit(self, material):
            return Learner(tuple(each.audio().seconds for each in material.enrolment))

        def detect(self, audio):
            assert self.seen
            assert audio.seconds not in self.seen
            return sb.Segments()

    for name in "def":
        (talks / f"{name}.wav").write_bytes((talks / "a.wav").read_bytes())
    for seconds, name in enumerate("ghij", 7):
        soundfile.write(
            talks / f"{name}.wav",
            np.random.default_rng(seconds).normal(0, 0.1, seconds * RATE),
            RATE,
        )
    (talks / "more.rttm").write_text("".join(f"SPEAKER {name} 1 0 1\n" for name in "defghij"))
    found = score(talks, tmp_path / "out", Learner, "babble")
    assert list(found.table.status) == ["ok"], found.faults
    assert any("synthetic voices" in remark for remark in found.remarks)
    assert Learner.credit in found.remarks


def test_babble_comes_from_background_speakers_who_are_not_scored(talks, tmp_path):
    rows = "path,speaker,role\na.wav,x,enrol\nb.wav,y,test\nc.wav,{},background\n"
    (talks / "roles.csv").write_text(rows.format("z"))
    found = score(talks / "roles.csv", tmp_path / "out", conditions="babble")
    assert found.table.speech_seconds[0] == 4
    assert "Babble is mixed from background speakers (1 of them)." in found.remarks
    (talks / "roles.csv").write_text(rows.format("x"))
    with pytest.raises(sb.InputError, match="background speaker x is also scored"):
        score(talks / "roles.csv", tmp_path / "other")


@pytest.mark.parametrize(("pauses", "ratio_db"), [((RATE, 2 * RATE), 10), ((), 16.02)])
def test_only_where_pauses_are_ours_is_the_snr_against_the_speech(pauses, ratio_db):
    word = np.random.default_rng(0).normal(0, 0.1, RATE)
    clean = sb.Audio(np.pad(word, (RATE, 2 * RATE)), RATE)
    scene = Scene("", "", Clip((), "key", RATE), sb.Segments([(1, 2)]), pauses)
    noise = corrupt(scene.adapted(Awgn(snr=10)), clean, 0).samples - clean.samples
    assert 10 * np.log10(np.mean(word**2) / np.mean(noise**2)) == pytest.approx(ratio_db, abs=0.01)


def test_scores_owe_nothing_to_the_workers_or_the_order(tmp_path):
    corpus = "synthetic(speakers=3,sessions=2,utterances=4)"
    vads, conditions = ["energy", "energy_fixed"], ["awgn(snr=5)", "babble(snr=5)"]
    one = score(corpus, tmp_path / "one", vads, conditions)
    two = score(corpus, tmp_path / "two", vads[::-1], conditions[::-1], jobs=2)
    pd.testing.assert_frame_equal(
        one.table, two.table[::-1].reset_index(drop=True), check_exact=True
    )
    assert one.table.balanced_accuracy[0] > 0.75
    gaps = one.table.balanced_accuracy[2:].to_numpy() - one.table.balanced_accuracy[:2].to_numpy()
    assert list(one.comparisons.difference) == pytest.approx(gaps)


def test_meetings_are_scored_by_the_labels_beside_them(corpora, tmp_path):
    meetings = corpora / "vad-meetings"
    found = score(meetings, tmp_path / "rttm", ["none", "energy"])
    spans = pd.read_csv(meetings / "segments.csv")
    assert found.table.speech_seconds[0] == pytest.approx((spans.end - spans.start).sum(), abs=0.05)
    assert found.table.balanced_accuracy[0] == pytest.approx(0.5)
    assert found.table.balanced_accuracy_low[1] > 0.5
    assert "14 recordings" in found.facts


def test_joined_digits_come_within_5_points_of_the_prototypes(corpora, tmp_path):
    files = sorted((corpora / "fsdd").rglob("*_[0-3].flac"))
    rows = "".join(f"{file},{file.stem.split('_')[1]}\n" for file in files)
    (tmp_path / "digits.csv").write_text(f"path,speaker\n{rows}")
    flags = each("--vad", "energy_fixed", "energy", "emd_zffpr", "zffpr")
    flags += each("--condition", "clean", "awgn(snr=[10,0])")
    assert vad("--dataset", tmp_path / "digits.csv", *flags, "--out", tmp_path / "out") == 0
    prototypes = np.ravel([(88, 50, 50), (93, 87, 82), (92, 87, 78), (92, 91, 84)])
    table = pd.read_csv(tmp_path / "out/vad.csv")
    np.testing.assert_array_less(prototypes - 5, 100 * table.balanced_accuracy)
    report = (tmp_path / "out/report.md").read_text()
    assert "joined with seeded pauses" in report
    assert "against the power of the speech alone" in report
    assert json.loads((tmp_path / "out/vad.json").read_text())["seed"] == 0
