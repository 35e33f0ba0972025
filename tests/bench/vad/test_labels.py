"""Speech labels in every form, through the `vad` command."""

from dataclasses import dataclass

import numpy as np
import pytest
import soundfile

import speakerbench as sb

RATE = 8000


@dataclass(frozen=True)
class Loud:
    """Keeps each whole second that is loud."""

    name = "loud"

    def detect(self, audio):
        return sb.Segments.from_frames(audio.samples.reshape(-1, RATE).std(axis=1) > 0.01, 1.0)


@pytest.fixture
def scored(tmp_path, monkeypatch):
    """Scores `m.wav`, of 4 s and loud in the first and third, beside some files of labels.

    Gives seconds of speech and of non-speech, miss, false alarm, and what the command says.
    """
    # Drawing the report would take most of the time, and other tests read it.
    monkeypatch.setattr("speakerbench.commands.vad.benchmark.write_scores", lambda *_: None)
    home = tmp_path / "home"
    home.mkdir()

    def scored(files, loud=((1, 0, 1, 0),), dataset="", **paths):
        gains = np.repeat(loud, RATE, axis=1).T
        soundfile.write(
            home / "m.wav", np.random.default_rng(0).normal(0, 0.1, gains.shape) * gains, RATE
        )
        for name, text in files.items():
            (home / name).parent.mkdir(exist_ok=True)
            (home / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        found = sb.score_detectors(
            home / dataset, Loud, "clean", out=tmp_path / "out", overwrite=True, jobs=1,
            sample_rate=RATE, progress=False, **{key: home / name for key, name in paths.items()},
        )  # fmt: skip
        row = found.table.iloc[0]
        figures = row.speech_seconds, row.non_speech_seconds, row.miss, row.false_alarm
        return pytest.approx(figures), found.remarks[0]

    return scored


def turn(start, length, name="ann", channel=1):
    return f"SPEAKER m {channel} {start} {length} <NA> <NA> {name} <NA> <NA>\n"


def textgrid(tiers, long=True, end=4):
    """As Praat writes it. Each tier has a label for each second, and one tier has points."""
    items = [("xmin", 0), ("xmax", end), ("tiers? <exists>\nsize", len(tiers) + 1)]
    for name, labels in tiers.items():
        items += [("item [1]:\n class", '"IntervalTier"'), ("name", f'"{name}"'), *items[:2]]
        items.append(("intervals: size", len(labels)))
        for at, label in enumerate(labels):
            items += [(f"intervals [{at + 1}]:\n xmin", at), ("xmax", at + 1)]
            items.append(("text", f'"{label}"'))
    items += [("class", '"TextTier"'), ("name", '"bell"'), *items[:2], ("points: size", 1)]
    items += [("number", 1.5), ("mark", '"ding"')]
    lines = [f"{key} = {value} " if long else str(value) for key, value in items]
    lines[2] = lines[2] if long else f"<exists>\n{lines[2]}"
    return 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n' + "\n".join(lines)


TURNS = turn(0, 1) + turn(2, 1)
ROWS = "m.wav,0,1,{}\nm.wav,1,2,{}\nm.wav,2,3,{}\n".format
WORDS = {"ann": ['say ""2""!\n3', "", "", "sil"], "bob": ["", "[noise]", "ʃ", ""]}


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        (
            "labels.csv",
            "filename,onset,offset,event_label\n" + ROWS("speech", "noise", "speech"),
            "noise",
        ),
        ("labels.csv", "path,start,end,Art\n" + ROWS("CLEAN_SPEECH", "NO_SPEECH", "Speech"), "Art"),
        ("labels.csv", "path,start,end,speaker\n" + ROWS("0", "<sil>", "no"), "<sil>"),
        ("labels.csv", "path,start,end,word\nm,0,1,music\nm,2,3,speech\n", "not used: word"),
        (
            "a.rttm",
            turn(0, 1, "speech") + turn(1, 1, "non-speech") + turn(2, 1, "speech"),
            "non-speech",
        ),
        ("a.rttm", turn(0, 1, "0") + turn(2, 1, "NS") + turn(3, 1, "MUSIC"), "MUSIC"),
        (
            "m.txt",
            "0.000000\t1.000000\t\n\\\t-1.0\t634.5\n1.5\t1.5\tclick\n2.0\t3.0\thi there\n",
            "point",
        ),
        ("tracks/m.lab", "0,0 1,0 speech\r\n1,0 2,0 silence\r\n2,0 3,0 speech\r\n", "silence"),
        ("m.TextGrid", textgrid(WORDS), "tier ann, tier bob"),
        ("grids/m.textgrid", textgrid(WORDS, long=False).encode("utf-16"), "not used: tier bell"),
        (
            "m.TextGrid",
            textgrid({"topic": "xxxx", "silences": ["sounding", "silent"] * 2}),
            "silent",
        ),
    ],
    ids=lambda value: str(value)[:12],
)
def test_every_form_gives_the_same_speech_and_says_how_it_was_read(scored, name, text, said):
    figures, remark = scored({name: text})
    assert figures == (2, 2, 0, 0)
    assert name.split("/")[-1] in remark
    assert said in remark


@pytest.mark.parametrize(
    "files",
    [
        {"a.rttm": turn(0, 1), "a.uem": "m 1 0.00 2.00\n"},
        {"a.rttm": turn(0, 1), "uem/m.uem": ";; two\nm.wav 1 0 1\nm.wav 1 3 9\n"},
        {"a.rttm": turn(0, 1) + turn(2, 1), "a.uem": "m 1 1 3\n"},
        {"a.rttm": turn(0, 1) + "NOSCORE m 1 2 2 <NA> <NA> <NA> <NA>"},
        {"m.TextGrid": textgrid({"ann": ["yes", ""]}, end=2)},
    ],
)
def test_only_the_scored_regions_count(scored, files):
    assert scored(files)[0] == (1, 1, 0, 0)


@pytest.mark.parametrize(
    ("files", "message", "advice"),
    [
        ({"ref/a.rttm": TURNS, "sys/a.rttm": turn(0, 3)}, "both label 'm'", {"labels": "ref"}),
        ({"one/m.txt": "0\t1\n2\t3", "two/m.txt": "0\t2\n"}, "--labels", {"labels": "one/m.txt"}),
        ({"a.rttm": TURNS, "a.uem": "m 1 0 4", "b.uem": "m 1 0 1"}, "--uem", {"uem": "a.uem"}),
    ],
)
def test_files_that_disagree_are_refused_until_one_is_chosen(scored, files, message, advice):
    with pytest.raises(sb.InputError, match=message):
        scored(files)
    assert scored({}, **advice)[0] == (2, 2, 0, 0)


def test_labels_in_another_unit_are_refused_within_regions_too(scored):
    with pytest.raises(sb.InputError, match="Give times in seconds"):
        scored({"a.rttm": turn(0, 1000), "a.uem": "m 1 0 2\n"})


def test_copies_agree_and_other_forms_are_named(scored):
    files = {"all.rttm": TURNS, "each/m.rttm": TURNS, "m.txt": "0\t4\n", "events.csv": "x"}
    figures, remark = scored(files)
    assert figures == (2, 2, 0, 0)
    assert "Found and not used: events.csv, m.txt" in remark


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("labels.csv", "path,start,end,voiced\n" + ROWS(1, 0, 1), "name it 'label'"),
        ("labels.csv", "path,start,end,what\n" + ROWS("speech", "dog", "speech"), "what is 'dog'"),
        ("labels.csv", "path,start,end\nm,0,1\nhome/m,2,3\n", "labelled both as"),
        ("a.rttm", turn(0, 1, "speech") + turn(1, 1, "door"), "may not be speech: door"),
        ("m.txt", "0\t1\t1\n1\t2\t0\n", "may not be speech: 0, 1"),
        ("m.TextGrid", textgrid(WORDS)[:-40], "not a whole TextGrid"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_doubtful_labels_are_refused(scored, name, text, message):
    with pytest.raises(sb.InputError, match=message):
        scored({name: text})


SIDES = (1, 0, 0, 0), (0, 1, 1, 0)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.rttm", turn(0, 1) + turn(1, 2, channel=2)),
        ("a.rttm", turn(0, 1, channel=0) + turn(1, 2, channel=1)),
        ("labels.csv", "path,channel,start,end\nm,A,0,1\nm,B,1,3\n"),
    ],
)
def test_each_side_of_a_call_is_scored_by_its_own_labels(scored, name, text):
    assert scored({name: text}, SIDES)[0] == (3, 5, 0, 0)
    assert scored({"a.uem": "m 1 0 2\nm 2 0 4\n"}, SIDES)[0] == (3, 3, 0, 0)
    assert scored({"a.uem": "m 1 0 4\n"}, [(1, 1, 1, 0)])[0] == (3, 1, 0, 0)


def test_channel_1_alone_stands_for_the_whole_recording(scored):
    figures, remark = scored({"a.rttm": turn(0, 3)}, SIDES)
    assert figures == (3, 1, 0, 0)
    assert "channels of a file are mixed" in remark
