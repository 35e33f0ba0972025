"""Channels, toolkits' lists, published layouts, and the lists that lie beside the audio."""

import json
import shlex
import subprocess

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

import speakerbench as sb
from speakerbench.registry.datasets import choose_dataset
from speakerbench.registry.plugins import Registry
from speakerbench_datasets.cnceleb import CnCeleb
from speakerbench_datasets.commonvoice import CommonVoice
from speakerbench_datasets.kaldi import Kaldi
from speakerbench_datasets.manifest import Manifest
from speakerbench_datasets.nemo import Nemo
from speakerbench_datasets.speechbrain import SpeechBrain
from tests.datasets.test_readers import assert_sound_or_refused, edited_cuts, fields, lay_out


def load(path):
    """As `--dataset PATH` would, so that two readers that claim one list fail the test."""
    return choose_dataset(path, Registry.load(), path.parent).parts[0].load()


def record(path, seconds=1.0, rate=8000, channels=1):
    path.parent.mkdir(parents=True, exist_ok=True)
    noise = np.random.default_rng(0).normal(0, 0.1, (round(seconds * rate), channels))
    soundfile.write(path, noise, rate)


def with_channels(folder, heading, cells, channels=2):
    rows = [f"{at}.wav,s{at},{cell}" for at, cell in enumerate(cells)]
    for at in range(len(cells)):
        record(folder / f"{at}.wav", 0.1, channels=channels)
    return load(lay_out(folder, {"a.csv": "\n".join([f"path,speaker,{heading}", *rows])}) / "a.csv")


@pytest.mark.parametrize(
    ("heading", "cells", "expected"),
    [
        ("channel", ["A", "b", ""], [0, 1, None]),
        ("Side", ["Right", "left", "mix"], [1, 0, None]),
        ("channel", ["0", "1.0"], [0, 1]),
        ("Channel ID", ["2", "1"], [1, 0]),
        ("Speaker Channel", ["[0]", "[1]"], [0, 1]),
        ("chan", ["ch2", "ch2"], [1, 1]),
    ],
)
def test_a_manifest_names_channels(tmp_path, heading, cells, expected):
    corpus = with_channels(tmp_path, heading, cells)
    assert [each.channel for each in corpus.utterances] == expected
    assert corpus.utterances[0].id == f"0.wav:{'ab'[expected[0]]}"
    assert (corpus.used, corpus.passed_over) == ((f"a.csv (path, speaker, {heading})",), ())


@pytest.mark.parametrize(("cells", "channels"), [(["1", "1"], 2), (["1", "2"], 4)])
def test_channel_numbers_that_could_count_either_way_are_refused(tmp_path, cells, channels):
    with pytest.raises(sb.InputError, match=r"from 0 or from 1\. Write A"):
        with_channels(tmp_path, "channel", cells, channels)


@pytest.mark.parametrize(("cells", "channels"), [(["A", "B"], 1), (["phone", "studio"], 2)])
def test_a_channel_column_that_picks_nothing_is_an_attribute(tmp_path, cells, channels):
    corpus = with_channels(tmp_path, "channel", cells, channels)
    assert fields(corpus, "channel", "attributes") == [(None, {"channel": cell}) for cell in cells]
    assert "column 'channel'" in corpus.passed_over[0]


@pytest.mark.parametrize("heading", ["track", "From", "tmin", "subset"])
def test_a_column_that_may_mean_more_than_an_attribute_is_named(tmp_path, heading):
    assert f"column '{heading}'" in with_channels(tmp_path, heading, ["0", "1"]).passed_over[0]


def test_further_columns_are_attributes_and_dev_is_a_role(tmp_path):
    text = "path,speaker,split,Gender,Age Group\n1.wav,a,valid,f,\n2.wav,b,dev,m,child\n"
    corpus = load(lay_out(tmp_path, {"manifest.csv": text}))
    assert fields(corpus, "role", "attributes") == [
        ("dev", {"gender": "f"}),
        ("dev", {"gender": "m", "age_group": "child"}),
    ]


def kaldi(folder, entry, **files):
    return Kaldi(lay_out(folder, {"wav.scp": f"u {entry}", "utt2spk": "u s"} | files)).load()


@pytest.mark.parametrize(
    ("command", "channel"),
    [
        ("flac -c -d -s F", None),
        ("flac -cds F", None),
        ("cat F", None),
        ("sox -c 1 -t wavpcm -e signed-integer F -r 8000 -t wavpcm -", None),
        ("mpg123 -q -w - F", None),
        ("/opt/kaldi/tools/sph2pipe_v2.5/sph2pipe -f wav -p -c 2 F", 1),
        ("sph2pipe -f rif -c1 F | sox -t wav - -t wav - remix 1", 0),
        ("sph2pipe -f wav F|sox -t wav - -r 16k -t wav - remix 2", 1),
        ("sox F -t wav - remix 2 rate 8000", 1),
        ("sox -t mp3 F -c 1 -b 16 -e signed-integer -t wav - 2>/dev/null", None),
        ("sox F -c 1 -t wav - remix 2", 1),
        ("ffmpeg -v 8 -i F -f wav -acodec pcm_s16le -", None),
        ("ffmpeg -threads 1 -i F -ar 16000 -map_channel 0.0.1 -f wav -threads 1 pipe:1", 1),
        ('ffmpeg -nostdin -i F -af "pan=mono|c0=c0" -f wav -', 0),
    ],
)
@pytest.mark.parametrize("name", ["audio/a.sph", "my calls/a|b $1.sph"])
def test_a_pipe_that_only_converts_gives_its_file_and_channel(tmp_path, command, channel, name):
    corpus = kaldi(tmp_path, command.replace("F", shlex.quote(name)) + " |")
    assert fields(corpus, "path", "channel") == [(tmp_path / name, channel)]
    assert bool(corpus.passed_over) == any(word in command for word in ("-r ", "rate", "-ar"))


@pytest.mark.parametrize(
    "command",
    [
        *("sox F -t wav - speed 0.9", "sox -v 0.5 F -t wav -", "sox F -t wav - trim 0 5"),
        *("sox F -t wav - remix 2 1", "sox -m F G -t wav -", "sox F G -t wav -"),
        *("sox F -e u-law -t wav -", "sox F -b 8 -t wav -", "sox -r 8000 F -t wav -"),
        *("sox F -t mp3 - | sox -t mp3 - -t wav -", "sox F -t wav - reverse"),
        *("ffmpeg -ss 3 -i F -f wav -", "ffmpeg -i F -af volume=0.5 -f wav -"),
        *("ffmpeg -i F -acodec pcm_mulaw -f wav -", "sph2pipe -t 0:5 F", "flac -cd --skip=9 F"),
        *("cat F | wav-reverberate - -", "cat $ROOT/F", "cat F; touch ran", "cat 'F", "cat", ""),
    ],
)
def test_a_pipe_that_may_change_the_sound_is_refused(tmp_path, command):
    with pytest.raises(sb.InputError, match=r"line 1 is a shell command .* save its output"):
        kaldi(tmp_path, f"{command} |")


def test_kaldi_segments_may_name_a_channel_and_end_late(tmp_path):
    record(tmp_path / "a.wav", channels=2)
    (each,) = kaldi(tmp_path, "a.wav", segments="u u 0.5 1.45 1").utterances
    audio = sb.read_audio(each.path, each.start, each.end, channel=each.channel)
    np.testing.assert_array_equal(audio.samples, soundfile.read(each.path)[0][4000:, 1])
    with pytest.raises(sb.InputError, match="leaves only one"):
        kaldi(tmp_path, "sph2pipe -c 1 a.wav |")


@pytest.mark.parametrize(
    ("name", "mixed", "advised"),
    [
        ("wav.scp", "u a.wav\nv cat a.wav |", "u sph2pipe -c 1 a.wav |\nv sph2pipe -c 2 a.wav |"),
        ("a.csv", "id,path,spk\nu,a.wav,s\nv,a.wav,t", "path,spk,channel\na.wav,s,A\na.wav,t,B"),
    ],
)
def test_one_call_under_two_speakers_needs_its_sides(tmp_path, name, mixed, advised):
    record(tmp_path / "a.wav", channels=2)
    with pytest.raises(sb.InputError, match=r"gives 't' the audio that .* gives 's'"):
        load(lay_out(tmp_path, {"utt2spk": "u s\nv t", name: mixed}) / name)
    corpus = load(lay_out(tmp_path, {name: advised}) / name)
    assert fields(corpus, "speaker", "channel") == [("s", 0), ("t", 1)]


def test_kaldi_attributes_and_unused_lists(tmp_path):
    files = {"spk2gender": "s f", "spk2age": "s 7", "utt2lang": "u en", "spk2utt": "s u"}
    corpus = kaldi(tmp_path, "a.wav", **files, **{"trials/core.lst": "u v nontarget"})
    assert fields(corpus, "attributes") == [({"gender": "f", "age": "7", "lang": "en"},)]
    assert corpus.used == ("wav.scp", "utt2spk", "spk2gender", "spk2age", "utt2lang")
    assert corpus.passed_over == ("trials/core.lst",)


def test_chapters_as_speakers_earn_a_caveat(tmp_path):
    files = {"wav.scp": "19-198-0001 flac -c -d -s a.flac |", "utt2spk": "19-198-0001 19-198"}
    assert "each chapter a speaker" in load(lay_out(tmp_path, files)).caveats[0]


def test_lhotse_supervisions_on_two_sides_of_a_call(tmp_path):
    changes = ("[0]", "[0, 1]"), ('0, "text": "hello"', '1, "text": "hi", "gender": "f"')
    corpus = edited_cuts(tmp_path, *changes).load()
    assert fields(corpus, "channel", "attributes") == [(0, {}), (1, {"gender": "f"}), (0, {})]


def test_a_lhotse_channel_is_found_by_its_place_in_its_file(tmp_path):
    corpus = edited_cuts(tmp_path, ("[0]", "[4, 5]"), ('"channel": 0', '"channel": 5')).load()
    assert set(fields(corpus, "channel")) == {(1,)}


COMMON_VOICE = (
    "client_id\tpath\tsentence\tup_votes\tage\tgender\taccents\n"
    'c1\t1.mp3\t"We leave at dawn.\t2\tforties\tfemale\tWelsh\n'
    'c2\t2.mp3\tSo it ended."\t2\t\t\t\n'
)


@pytest.mark.parametrize("named", ["", "validated.tsv", "train.tsv"])
def test_common_voice(tmp_path, named):
    lay_out(tmp_path, {"validated.tsv": COMMON_VOICE, "train.tsv": COMMON_VOICE, "clips/1.mp3": ""})
    corpus = load(tmp_path / named)
    assert fields(corpus, "path", "speaker", "attributes") == [
        (tmp_path / "clips/1.mp3", "c1", {"age": "forties", "gender": "female", "accent": "Welsh"}),
        (tmp_path / "clips/2.mp3", "c2", {}),
    ]
    assert "up_votes" in corpus.passed_over[0]
    assert ("train.tsv" in corpus.passed_over) == (not named)


SPEECHBRAIN = (
    "ID,duration,wav,start,stop,spk_id\n"
    "a,3,$data_root/wav/a.wav,8000,16000,ann\nb,3,{data_root}/wav/b.wav,8000,16000,bob\n"
)


def test_speechbrain_counts_samples_at_each_files_own_rate(tmp_path):
    record(tmp_path / "wav/a.wav", 3, 8000)
    record(tmp_path / "wav/b.wav", 3, 16_000)
    corpus = load(lay_out(tmp_path, {"save/train.csv": SPEECHBRAIN}) / "save/train.csv")
    assert fields(corpus, "id", "path", "speaker", "start", "end") == [
        ("a", tmp_path / "wav/a.wav", "ann", 1, 2),
        ("b", tmp_path / "wav/b.wav", "bob", 0.5, 1),
    ]


def test_seconds_under_speechbrains_headings_are_refused_with_advice_that_works(tmp_path):
    text = "ID,duration,wav,start,stop,spk_id\na,3,a.wav,1,3,ann\n"
    with pytest.raises(sb.InputError, match="rename `stop` to `end`"):
        load(lay_out(tmp_path, {"a.csv": text}) / "a.csv")
    corpus = load(lay_out(tmp_path, {"a.csv": text.replace("stop", "end")}) / "a.csv")
    assert fields(corpus, "start", "end") == [(1, 3)]


NEMO = "\n".join(
    json.dumps(entry)
    for entry in [
        {"audio_filepath": "a.wav", "duration": 1.5, "label": 0, "gender": "f"},
        {"audio_filepath": "b.wav", "offset": 2, "duration": 1, "label": "bob"},
        {"audio_filepath": "c.wav", "offset": 0, "duration": None, "label": "bob"},
    ]
)


@pytest.mark.parametrize("name", ["dev.json", "dev.jsonl", "dev.txt"])
def test_nemo(tmp_path, name):
    corpus = load(lay_out(tmp_path, {name: NEMO}) / name)
    assert fields(corpus, "id", "speaker", "start", "end", "attributes") == [
        ("a.wav", "0", 0, 1.5, {"gender": "f"}),
        ("b.wav@2-3", "bob", 2, 3, {}),
        ("c.wav", "bob", 0, None, {}),
    ]


def test_nemo_counts_its_channel_selector_from_zero(tmp_path):
    lines = []
    for name, channel in (("a.wav", 1), ("b.wav", "average")):
        record(tmp_path / name, channels=2)
        lines += [json.dumps({"audio_filepath": name, "label": name, "channel_selector": channel})]
    corpus = load(lay_out(tmp_path, {"a.json": "\n".join(lines)}) / "a.json")
    assert fields(corpus, "channel") == [(1,), (None,)]


def test_cn_celeb(tmp_path):
    lay_out(tmp_path, ["data/id00800/live_broadcast-01-001.flac"])
    lay_out(tmp_path / "eval", ["enroll/id00800-enroll.flac", "test/id00801-singing-02-001.flac"])
    lay_out(tmp_path, {"eval/lists/trials.lst": "id00800-enroll test/id00801-singing-02-001.wav 0"})
    corpus = load(tmp_path)
    assert list(corpus.trials.names) == [each.id for each in corpus.utterances]
    assert fields(corpus, "speaker") == [("id00800",), ("id00801",)]
    assert corpus.passed_over == ("data/",)
    assert fields(CnCeleb(tmp_path, trials=False).load(), "speaker", "session", "attributes") == [
        ("id00800", "live_broadcast-01", {"genre": "live_broadcast"})
    ]


@pytest.mark.parametrize("named", ["", "WAVE", "train"])
def test_speechocean762(tmp_path, named):
    audio = "WAVE/SPEAKER0001/000010011.WAV"
    lists = {"spk2age": "0001\t6", "spk2gender": "0001\tm", "text": "000010011\tWE CALL"}
    lists |= {"wav.scp": f"000010011\t{audio}", "utt2spk": "000010011 0001"}
    lay_out(lay_out(tmp_path, [audio]) / "train", lists)
    assert fields(load(tmp_path / named), "id", "path", "speaker", "text", "attributes") == [
        ("000010011", tmp_path / audio, "0001", "WE CALL", {"gender": "m", "age": "6"})
    ]


@pytest.mark.parametrize(
    ("audio", "name", "text", "expected"),
    [
        (
            *("wav/id10001/x/00001.wav", "vox1_meta.csv"),
            "VoxCeleb1 ID\tVGGFace1 ID\tGender\tNationality\tSet\nid10001\tA_B\tm\tIreland\tdev",
            {"gender": "m", "nationality": "Ireland"},
        ),
        (
            *("aac/id00012/x/00001.m4a", "meta/vox2_meta.csv"),
            "VoxCeleb2 ID ,VGGFace2 ID ,Gender ,Set \r\nid00012 ,n000012 ,m ,dev \r\n",
            {"gender": "m"},
        ),
        (
            *("dev/60/1/60-1-0001.flac", "SPEAKERS.TXT"),
            ";ID |SEX| SUBSET |MINUTES| NAME\n60   | M | dev | 20.18 | |CBW|Reader",
            {"gender": "m"},
        ),
        ("waves/VIVOSSPK01/VIVOSSPK01_R001.wav", "genders.txt", "VIVOSSPK01 f", {"gender": "f"}),
        ("data/01/7_01_3.wav", "data/audioMNIST_meta.txt", '{"01": {"age": 30}}', {"age": "30"}),
        ("TRAIN/DR4/FCJF0/SA1.WAV", "README", "", {"gender": "f", "accent": "DR4"}),
    ],
)
def test_published_corpora_keep_their_attributes(tmp_path, audio, name, text, expected):
    lay_out(tmp_path, {audio: "", name: text})
    for folder in (tmp_path, tmp_path / audio.partition("/")[0]):
        corpus = load(folder)
        assert (fields(corpus, "attributes"), corpus.passed_over) == ([(expected,)], ())


def test_metadata_csv_gives_the_speakers(tmp_path):
    text = "file_name,speaker_id\nyes/1.wav,ann\nno/1.wav,bob\n"
    corpus = load(lay_out(tmp_path, {"yes/1.wav": "", "no/1.wav": "", "metadata.csv": text}))
    assert fields(corpus, "speaker") == [("bob",), ("ann",)]
    assert corpus.used == ("metadata.csv (file_name, speaker_id)",)


@pytest.mark.parametrize("audio", ["{}/00001.wav", "id1000{}/x/00001.wav"])
@pytest.mark.parametrize(
    "name",
    [
        "iden_split.txt",
        "../our.csv",
        "trials/core",
        "../lists/a.lst",
        "metadata.csv",
        "a.list",
        "a.xlsx",
    ],
)
def test_a_list_that_is_not_used_is_named(tmp_path, audio, name):
    clutter = {"README.txt": "a.wav", "notes.txt": "hello", "../other.csv": "elsewhere.wav,1"}
    folder = lay_out(tmp_path / "wav", [audio.format(1), audio.format(2)])
    lay_out(folder, {name: f"3 {audio.format(1)}\n"} | clutter)
    assert load(folder).passed_over == (name,)


@pytest.mark.parametrize("copy", ["{}/1.mp3", "{}/1.wav.flac", "{}/ogg/1.ogg"])
def test_a_clip_in_two_formats_counts_once(tmp_path, copy):
    for name in ("{}/1.wav", copy):
        record(tmp_path / name.format("ann"))
        record(tmp_path / name.format("bob"), 1 if name == copy else 2)
    corpus = load(tmp_path)
    assert {each.id for each in corpus.utterances} == {"ann/1.wav", "bob/1.wav", copy.format("bob")}
    assert copy.format("ann") in corpus.passed_over[0]


@pytest.mark.parametrize(("second", "count"), [("ann,enrol", 1), ("ann,test", 2), ("bob,enrol", 2)])
def test_a_manifest_that_lists_a_clip_in_two_formats_counts_it_once(tmp_path, second, count):
    for name in ("wav/1.wav", "mp3/1.mp3"):
        record(tmp_path / name)
    text = f"path,speaker,role\nmp3/1.mp3,{second}\nwav/1.wav,ann,enrol"
    corpus = load(lay_out(tmp_path, {"a.csv": text}) / "a.csv")
    assert (len(corpus.utterances), corpus.utterances[-1].id) == (count, "wav/1.wav")
    assert ("mp3/1.mp3" in str(corpus.passed_over)) == (count == 1)


def test_a_kaldi_folder_that_lists_a_clip_in_two_formats_counts_it_once(tmp_path):
    for name in ("a.wav", "a.ogg"):
        record(tmp_path / name)
    corpus = kaldi(tmp_path, "a.ogg\nv a.wav", utt2spk="u s\nv s")
    assert fields(corpus, "id") == [("v",)]
    assert "a.ogg" in corpus.passed_over[0]


@pytest.mark.parametrize("tree", ["aac", "wav"])
def test_voxceleb_converted_to_wav_counts_once(tmp_path, tree):
    lay_out(tmp_path, [f"{tree}/id00012/x/00001.m4a", "wav/id00012/x/00001.wav"])
    assert fields(load(tmp_path), "id") == [("id00012/x/00001.wav",)]


LISTS = [
    (CommonVoice, "a.tsv", COMMON_VOICE),
    (SpeechBrain, "a.csv", SPEECHBRAIN),
    (Nemo, "a.json", NEMO),
    (Manifest, "a.csv", "path,speaker,channel,start,end,age\na.wav,s,A,0,1,3\na.wav,t,2,0,1,\n"),
    (Kaldi, "wav.scp", "u sph2pipe -c 2 'a b.sph' | sox - -r 8k -t wav - remix 1 |"),
    (Kaldi, "segments", "u u 0.5 1.5 1"),
    (Kaldi, "spk2gender", "s f"),
]
SCRAPS = [
    *"\"'\\|,;\t\n {}[]$-.0~",
    "~/",
    "",
    "",
    "nan",
    "1e999",
    "9" * 5000,
    "null",
    "é",
    "\\ud800",
]


@pytest.mark.parametrize(("reader", "name", "text"), LISTS, ids=range(len(LISTS)))
@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 300), st.integers(0, 9), st.sampled_from(SCRAPS))))
def test_a_mangled_list_is_sound_or_refused(tmp_path_factory, reader, name, text, edits):
    for at, length, scrap in edits[:4]:
        at %= len(text) + 1
        text = text[:at] + scrap + text[at + length :]
    folder = tmp_path_factory.getbasetemp() / f"mangled-{reader.name}-{name}"
    record(folder / "a.wav", 0.01, channels=2)
    lay_out(folder, {"wav.scp": "u a.wav", "utt2spk": "u s", name: text})
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(subprocess, "Popen")
        patch.delattr("os.system")
        assert_sound_or_refused(reader(folder / name))
