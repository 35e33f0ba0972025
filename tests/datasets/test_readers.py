"""Readers list audio without opening it, so most files here are empty or absent."""

import csv
import gzip
import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import speakerbench as sb
from speakerbench_datasets.audiomnist import AudioMnist
from speakerbench_datasets.folder import Folder
from speakerbench_datasets.fsdd import Fsdd
from speakerbench_datasets.kaldi import Kaldi
from speakerbench_datasets.lhotse import Lhotse
from speakerbench_datasets.librispeech import LibriSpeech
from speakerbench_datasets.manifest import Manifest
from speakerbench_datasets.timit import Timit
from speakerbench_datasets.vivos import Vivos
from speakerbench_datasets.voxceleb import VoxCeleb

READERS = (Manifest, Kaldi, Lhotse, LibriSpeech, Fsdd, AudioMnist, Timit, VoxCeleb, Vivos)
# By lhotse 1.33: `to_file` on recordings, supervisions and trimmed cuts, and `export_to_kaldi`.
WRITTEN_BY_LHOTSE = Path(__file__).with_name("written_by_lhotse")


def lay_out(folder, files):
    for name, text in (files if isinstance(files, dict) else dict.fromkeys(files, "")).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8", newline="")
    return folder


def manifest(folder, text):
    return Manifest(lay_out(folder, {"list.csv": text}) / "list.csv").load()


def fields(corpus, *names):
    return [tuple(getattr(utterance, name) for name in names) for utterance in corpus.utterances]


def claims(path):
    return [type(claim) for reader in READERS if (claim := reader.recognise(path))]


def faults_of(load):
    with pytest.raises(sb.InputError) as refusal:
        load()
    return refusal.value.args


CLEAN = "path,speaker,start,end,role\na/1.wav,Zoë,0.5,2,enrol\nb/2 x.wav,Bob,,,test\n"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace("0.5", "0,5"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\n\n,,,,\n"),
        "List of path and speaker, 2024\n\n" + CLEAN,
        CLEAN.replace("path,speaker,start", " path ,Speaker,Start (s)"),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("a/", "./a/"),
        CLEAN.replace("enrol", "train"),
        CLEAN.replace("enrol", "Enroll"),
        CLEAN.replace("ë", "e\u0308"),
        CLEAN.replace(",,,", ",0,-1,"),
        CLEAN.replace("end", "duration").replace(",2,", ",1.5,"),
        "role,end,notes,start,speaker,path\ntest,,,,Bob,b/2 x.wav\nenrol,2,,.5,Zoë,a/1.wav",
    ],
)
def test_a_manifest_as_people_save_it(tmp_path, text):
    assert [replace(each, origin="") for each in manifest(tmp_path, text).utterances] == [
        sb.Utterance(tmp_path / "a/1.wav", "Zoë", "", "", 0.5, 2, "enrol", "a/1.wav@0.5-2"),
        sb.Utterance(tmp_path / "b/2 x.wav", "Bob", role="test", id="b/2 x.wav"),
    ]


def test_speakers_stay_text(tmp_path):
    speakers = ["007", "7", "NA", "None", "1e3", "<b>x</b>", "=1+1", "a|b", "a_b&c", "#1"]
    rows = "".join(f"{speaker},{at}.wav\n" for at, speaker in enumerate(speakers))
    corpus = manifest(tmp_path, "speaker,path\n" + rows)
    assert [utterance.speaker for utterance in corpus.utterances] == speakers
    assert not corpus.caveats


def test_speakers_spelt_almost_alike_earn_a_caveat(tmp_path):
    (caveat,) = manifest(tmp_path, "path,speaker\n1.wav,Bob\n2.wav,bob\n").caveats
    assert "'Bob' and 'bob'" in caveat


def test_a_manifest_may_name_its_utterances(tmp_path):
    corpus = manifest(tmp_path, "Title\nid,path,speaker\nz,1.wav,a\n\ny,2.wav,b\n")
    assert fields(corpus, "id", "origin") == [("y", "list.csv, line 5"), ("z", "list.csv, line 3")]


@pytest.mark.parametrize(
    ("headings", "message"),
    [
        ("onset,offset", "If one of offset says so, name it 'end'"),
        ("start,length", "If one of length says so"),
        ("segment_start,segment_end", "none named 'start'"),
        ("recording_session,gender", "none named 'session'"),
    ],
)
def test_a_column_that_may_decide_the_trials_is_not_passed_over(tmp_path, headings, message):
    (tmp_path / "manifest.csv").write_text(f"path,speaker,{headings}\na.wav,a,1,2\n")
    with pytest.raises(sb.InputError, match=message):
        Manifest(tmp_path).load()


def test_a_manifest_lists_all_its_faults(tmp_path):
    text = (
        "path,speaker,start,end,role,sesion\n1.wav,,,,test\n2.wav,a,1:30,,test\n3.wav,a,5,4,test\n"
        '4.wav,a,,,spare\n5.wav,a,,,\n6.wav,a,"1,250",,test\n7.wav,a,,,enrol\n./7.wav,a,,,test\n'
    )
    faults = faults_of(lambda: manifest(tmp_path, text))
    expected = ["'sesion'", "2 has no speaker", "3: start '1:30'", "4: end 4", "5: the role"]
    expected += ["6: the role", "7: start '1,250'", "9: '7.wav' is also listed at list.csv, line 8"]
    assert [sum(part in fault for fault in faults) for part in expected] == [1] * len(faults)


@given(st.permutations(["1.wav,a,0,1", "1.wav,a,1,2", "2.wav,b,,", "x/2.wav,b,3,"]))
def test_row_order_and_the_corpus_place_change_nothing(tmp_path_factory, rows):
    folder = tmp_path_factory.mktemp("moved")
    corpus = manifest(folder, "\n".join(["path,speaker,start,end", *rows]))
    assert fields(corpus, "id") == [("1.wav@0-1",), ("1.wav@1-2",), ("2.wav",), ("x/2.wav@3-",)]


def test_a_folder_gives_speakers_and_sessions(tmp_path):
    lay_out(
        tmp_path, ["Zoë B/1.WAV", "007/mon/1.flac", "007/._1.wav", "007/1.txt", "shortcuts.json"]
    )
    assert claims(tmp_path) == []
    assert fields(Folder.recognise(tmp_path).load(), "id", "speaker", "session", "role") == [
        ("007/mon/1.flac", "007", "mon", None),
        ("Zoë B/1.WAV", "Zoë B", "", None),
    ]


@pytest.mark.parametrize("pattern", ["{role}/{speaker}/1.wav", "{speaker}/{role}/1.wav"])
def test_folders_named_for_the_split_give_it(tmp_path, pattern):
    lay_out(tmp_path, [pattern.format(role=r, speaker=s) for r in ("Train", "test") for s in "ab"])
    assert set(fields(Folder(tmp_path).load(), "speaker", "role", "session")) == {
        (speaker, role, "") for speaker in "ab" for role in ("enrol", "test")
    }


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["notes.txt"], "no audio files"),
        (["a/1.wav", "b/1.wav", "2.wav"], r"2\.wav is not in a speaker's folder"),
        (["wav/a/1.wav", "wav/b/1.wav"], "one speaker, 'wav'"),
        (["train/a/1.wav", "test/a/1.wav", "dev/a/1.wav"], "other audio in .*dev"),
        (["a/train/1.wav", "a/test/1.wav", "b/dev/1.wav"], "other audio in .*b.dev"),
        (["train/a/1.wav", "val/b/1.wav"], "other audio in .*val"),
        (["1.wav", "2.wav", "3.wav"], r"^[^\n]*1\.wav is not .* nor are 2 more[^\n]*$"),
    ],
)
def test_folder_faults(tmp_path, files, message):
    with pytest.raises(sb.InputError, match=message):
        Folder(lay_out(tmp_path, files)).load()


@pytest.mark.parametrize(
    ("reader", "file", "expected"),
    [
        (LibriSpeech, "dev/84/121/84-121-0007.flac", ("84-121-0007", "84", "121", "")),
        (Fsdd, "recordings/7_theo_32.wav", ("7_theo_32", "theo", "", "seven")),
        (AudioMnist, "data/01/0_01_9.wav", ("0_01_9", "01", "", "zero")),
        (Timit, "TRAIN/DR1/FCJF0/SA1.WAV", ("FCJF0_SA1", "FCJF0", "", "SA1")),
        (Timit, "test/dr1/mdab0/sx49.wav", ("MDAB0_SX49", "MDAB0", "", "SX49")),
        (Vivos, "waves/VIVOSSPK01/VIVOSSPK01_R001.wav", ("VIVOSSPK01_R001", "VIVOSSPK01", "", "")),
        (VoxCeleb, "wav/id10270/x-6/00001.wav", ("id10270/x-6/00001.wav", "id10270", "x-6", "")),
    ],
)
def test_published_layouts(tmp_path, reader, file, expected):
    lay_out(tmp_path, [file, "README.TXT", "DOC/._x.wav"])
    for folder in (tmp_path, (tmp_path / file).parent):
        assert claims(folder) == [reader]
        corpus = reader.recognise(folder).load()
        assert fields(corpus, "id", "speaker", "session", "text") == [expected]
        assert reader.name in corpus.credit.lower().replace("free spoken digit", "fsdd")
    with pytest.raises(sb.InputError, match=r"stray\.wav is not named as in"):
        reader(lay_out(tmp_path, ["stray.wav"])).load()
    assert claims(lay_out(tmp_path, ["manifest.csv"])) == [Manifest]


def test_librispeech_picks_a_subset(tmp_path):
    lay_out(tmp_path, ["LibriSpeech/a/1/2/1-2-0000.flac", "LibriSpeech/b/3/4/3-4-0000.flac"])
    assert fields(LibriSpeech(tmp_path, "b").load(), "speaker") == [("3",)]
    with pytest.raises(sb.InputError, match="no folder 'c'"):
        LibriSpeech(tmp_path, "c").load()
    with pytest.raises(ValueError, match="needs a path"):
        LibriSpeech(subset="c")


def test_timit_phones_are_speech_labels_and_converted_copies_count_once(tmp_path):
    phones = "0 1600 h#\n1600 3200 bcl\n3200 8000 b\n8000 9600 pau\n9600 16000 iy\n16000 17000 h#\n"
    lay_out(tmp_path / "DR1/FCJF0", {"SA1.WAV": "", "SA1.WAV.wav": "", "SA1.PHN": phones})
    assert fields(Timit(tmp_path).load(), "speech") == [(sb.Segments([(0.1, 0.5), (0.6, 1)]),)]


def test_voxceleb_finds_its_trial_list(tmp_path):
    names = ["id10270/a/00001.wav", "id10271/b/00001.wav"]
    lay_out(tmp_path / "wav", names)
    lay_out(tmp_path, {"meta/veri_test.txt": f"0 {names[0]} {names[1]}\n"})
    corpus = VoxCeleb(tmp_path).load()
    assert corpus.trials.names == [utterance.id for utterance in corpus.utterances] == names
    corpus = VoxCeleb(tmp_path, trials=False).load()
    assert (corpus.trials, corpus.passed_over) == (None, ("meta/veri_test.txt",))
    assert corpus.published_lists == (tmp_path / "meta/veri_test.txt",)


@pytest.mark.parametrize(
    ("reader", "name", "column"),
    [(LibriSpeech, "librispeech-test-clean", "session"), (Fsdd, "fsdd", "text")],
)
def test_real_corpora_match_their_own_tables(corpora, reader, name, column):
    folder = corpora / name
    with (folder / "manifest.csv").open() as file:
        rows = {(folder / r["path"], r["speaker"], r[column]) for r in csv.DictReader(file)}
    assert set(fields(reader(folder).load(), "path", "speaker", column)) == rows
    assert set(fields(Manifest(folder).load(), "path", "speaker", column)) == rows


@pytest.fixture
def recipe(tmp_path):
    shutil.copytree(WRITTEN_BY_LHOTSE, tmp_path / "data")
    return lay_out(tmp_path, ["audio/meeting.wav", "audio/memo.wav"])


@pytest.mark.parametrize(
    "name",
    [
        *("kaldi", "kaldi/wav.scp", "manifests", "manifests/cuts.jsonl"),
        *("manifests/recordings.jsonl", "manifests/supervisions.jsonl"),
    ],
)
def test_files_written_by_lhotse(recipe, name):
    (reader,) = claims(recipe / "data" / name)
    corpus = reader(recipe / "data" / name).load()
    meeting, memo = recipe / "audio/meeting.wav", recipe / "audio/memo.wav"
    assert fields(corpus, "id", "path", "speaker", "text", "start", "end") == [
        ("meeting-1", meeting, "007", "good morning", 0.25, 1.75),
        ("meeting-2", meeting, "Zoë", "hello", 2.1, 3.3),
        ("memo-1", memo, "007", "note to self", 0, 4 if reader is Kaldi else None),
    ]


def test_lhotse_reads_gzip_and_sessions(tmp_path):
    packed = gzip.compress((WRITTEN_BY_LHOTSE / "manifests/cuts.jsonl").read_bytes())
    (tmp_path / "dev_cuts.jsonl.gz").write_bytes(packed)
    assert fields(Lhotse(tmp_path).load(), "session") == [("monday",), ("",), ("",)]
    (tmp_path / "dev_cuts.jsonl.gz").write_bytes(packed[:-20])
    with pytest.raises(sb.InputError, match="cannot be read as a lhotse manifest"):
        Lhotse(tmp_path).load()


def edited_cuts(folder, *changes):
    text = (WRITTEN_BY_LHOTSE / "manifests/cuts.jsonl").read_text("utf-8")
    for old, new in changes:
        text = text.replace(old, new)
    return Lhotse(lay_out(folder, {"cuts.jsonl": text}))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ([(', "speaker": "Zoë"', "")], "line 2: 'meeting-2' has no speaker"),
        ([('"sources"', '"transforms": [{"name": "Speed"}], "sources"')], r"altered .*\(Speed\)"),
        ([('"start": 2.1', '"start": NaN')], "line 2: nan to nan"),
        ([("[0]", "[0, 1, 2]"), ('"channel": 0', '"channel": [0, 1]')], "some of its file"),
    ],
)
def test_lhotse_faults(tmp_path, changes, message):
    with pytest.raises(sb.InputError, match=message):
        edited_cuts(tmp_path, *changes).load()


def test_no_command_in_a_list_is_run(tmp_path):
    command = f"touch {tmp_path}/ran"
    lay_out(tmp_path, {"wav.scp": f"a a.wav\nb {command} |\n", "utt2spk": "a x\nb y\n"})
    with pytest.raises(sb.InputError, match=r"wav\.scp, line 2 is a shell command"):
        Kaldi(tmp_path).load()
    with pytest.raises(sb.InputError, match="comes from a command"):
        edited_cuts(tmp_path, ('"file"', '"command"'), ("audio/memo.wav", command)).load()
    for path in (f"$({command}).m4a", f"{command} |"):
        (utterance,) = manifest(tmp_path, f"path,speaker\n{path},a\n").utterances
        with pytest.raises(sb.InputError, match="does not exist"):
            sb.read_audio(utterance.path)
    assert not (tmp_path / "ran").exists()


def test_kaldi_segments_sessions_and_trials(tmp_path):
    files = {
        "wav.scp": "\ufeffrec\tlong day.wav\r\n",
        "segments": "b rec 7000.5 -1\na rec 0 2\n",
        "utt2spk": "a 007\nb 7\n",
        "utt2session": "a am\nb pm\n",
        "trials": "a b nontarget\n",
    }
    corpus = Kaldi(lay_out(tmp_path, files)).load()
    assert fields(corpus, "path", "speaker", "session", "start", "end", "origin") == [
        (tmp_path / "long day.wav", "007", "am", 0, 2, "segments, line 2"),
        (tmp_path / "long day.wav", "7", "pm", 7000.5, None, "segments, line 1"),
    ]
    assert corpus.trials.target.tolist() == [False]


def test_kaldi_lists_all_its_faults(tmp_path):
    files = {
        "wav.scp": "r r.wav\nr s.wav\nq all.ark:120\n",
        "segments": "a r 2 1\nb x 0 1\nc r 0 1\n",
        "utt2spk": "a s\nb s\nd s\n",
    }
    faults = faults_of(Kaldi(lay_out(tmp_path, files)).load)
    assert [fault.partition(":")[0] for fault in faults] == [
        *("wav.scp, line 2", "wav.scp, line 3"),
        *("segments, line 1", "segments, line 2", "segments, line 3", "utt2spk, line 3"),
    ]


def assert_sound_or_refused(dataset):
    try:
        utterances = dataset.load().utterances
    except sb.InputError:
        return
    assert len({utterance.id for utterance in utterances}) == len(utterances) > 0
    for each in utterances:
        assert each.speaker
        assert each.origin
        assert 0 <= each.start < (1e300 if each.end is None else each.end)


WORDS = st.sampled_from(["a", "b", "0", "1.5", "-1", "nan", "1e999", "", "|", '"', "test", "~/"])
ROWS = st.lists(st.lists(WORDS, min_size=2, max_size=4), min_size=1, max_size=2)


@given(ROWS)
def test_any_manifest_or_kaldi_folder_is_sound_or_refused(tmp_path_factory, rows):
    files = {
        "manifest.csv": "\n".join(["path,speaker,start,end", *map(",".join, rows)]),
        "wav.scp": "a a.wav\nb b.wav",
        "utt2spk": "\n".join(" ".join(row[:2]) for row in rows),
        "segments": "\n".join(map(" ".join, rows)),
    }
    folder = lay_out(tmp_path_factory.getbasetemp() / "any-lists", files)
    assert_sound_or_refused(Manifest(folder))
    assert_sound_or_refused(Kaldi(folder))


@given(st.data(), st.sampled_from([None, True, -1, 10**400, "", "x", [], [[]], {}, {"a": 1}]))
def test_any_lhotse_value_is_sound_or_refused(tmp_path_factory, data, value):
    cut = json.loads((WRITTEN_BY_LHOTSE / "manifests/cuts.jsonl").read_bytes().splitlines()[0])
    parts = [cut, cut["supervisions"][0], cut["recording"], cut["recording"]["sources"][0]]
    part = parts[data.draw(st.integers(0, 3))]
    part[data.draw(st.sampled_from(sorted(part)))] = value
    folder = lay_out(tmp_path_factory.getbasetemp() / "any-cuts", {"cuts.jsonl": json.dumps(cut)})
    assert_sound_or_refused(Lhotse(folder))
