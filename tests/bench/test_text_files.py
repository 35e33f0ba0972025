"""Tables, trial lists, score files and speech labels."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from speakerbench import InputError, Segments, read_table, read_trial_list
from speakerbench.io import score_files
from speakerbench.io.labels import read_phones, read_speech_labels, segments_of
from speakerbench.io.tables import read_text


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    folder = tmp_path_factory.mktemp("text")

    def write(text, name="list.txt", encoding="utf-8"):
        (folder / name).write_text(text, encoding, newline="")
        return folder / name

    return write


def listed(trials):
    targets = [None] * len(trials.test) if trials.target is None else trials.target.tolist()
    return [
        (trials.names[enrol], trials.names[test], target)
        for enrol, test, target in zip(trials.enrol, trials.test, targets, strict=True)
    ]


def read_scores(path, trials):
    return score_files.read_scores(path, trials).scores


def speech_in(*files):
    recordings = read_speech_labels(files).recordings
    return {
        name: segments_of(span for spans in channels.values() for span in spans)
        for name, channels in recordings.items()
    }


def test_text_loses_its_mark_and_carriage_returns(write):
    assert read_text(write("\ufeffa = 1\r\nb = 2\r")) == "a = 1\nb = 2\n"


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_refused_with_the_remedy(write, encoding):
    with pytest.raises(InputError, match=r"list\.txt, line \d.*Save it as UTF-8"):
        read_text(write("path\nZoë\n", encoding=encoding))


CELLS = st.text("ab7 ,;\t\"'é=<|\n", min_size=1, max_size=6).map(lambda text: f"x{text}x")


@given(
    st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
)
def test_a_table_reads_back_what_the_csv_module_wrote(write, rows, separator, quoting):
    # Lines within quotes that hold the separator may as well be rows with stray quotes.
    assume(not any("\n" in cell and separator in cell for row in rows for cell in row))
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([("One", " two "), *rows])
    table = read_table(write(text.getvalue()), {"one": (), "two": ()})
    assert list(zip(table.cells("one"), table.cells("two"), strict=True)) == rows


@pytest.mark.parametrize(
    "sentences",
    [
        ['"We shall leave at dawn.', "A plain line.", 'And that was the end of it."', "No."],
        ['"Go," she said.', '"Never closed', 'A 12" record', '"'],
        ['"One', '"Two', 'Three"', '""Four"" is next'],
    ],
)
@pytest.mark.parametrize("last", ["", "\t2", '\t5 ft 2"'])
def test_quotes_are_text_in_a_tsv_that_quotes_nothing(write, sentences, last):
    rows = "".join(f"{at}.mp3\t{sentence}{last}\n" for at, sentence in enumerate(sentences))
    table = read_table(write(f"Path\tsentence\tUp votes\n{rows}"), {"path": ()})
    assert table.cells("path") == ["0.mp3", "1.mp3", "2.mp3", "3.mp3"]
    assert table.others == {"sentence": sentences, "Up votes": [last.strip()] * 4}
    assert (table.headings, table.lines) == ({"path": "Path"}, [2, 3, 4, 5])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "file is empty"),
        ("a,c\n1,2\n", "header line with the columns a, b. Line 1 reads 'a,c'"),
        ("a,b\n", "no rows"),
        ("a,b,A\n1,2,3\n", "two columns for 'a'"),
        ("a,b\n1,2\n\n1,2,5\n", "line 4 has more cells"),
        ('a,b\n1,2\n1,"2\n3,4\n', "line 3 opens a quote"),
        ('a,b\n1,"2\n3,"4 5\n', "line 2 opens a quote"),
        ('a,b\n1,"2\n3,4\n5,6"\n', "line 2 opens a quote"),
    ],
)
def test_table_faults(write, text, message):
    with pytest.raises(InputError, match=message):
        read_table(write(text), {"a": (), "b": ()})


@pytest.mark.parametrize(
    "text",
    [
        "s/a s/b target\ns/a t/c nontarget\n",
        "0 s/a t/c\n1 s/a s/b",
        "\ufeff# made by hand\r\ns\\a\tt\\c\tNontarget\r\n\r\n./s/a  s/b \tTARGET \r\n",
        "s/a,s/b,1,\ns/a, t/c, 0,\n,,,\n",
        'Trials\n\nLabel;Test;Enroll\n1;s/b;s/a\n0;"t/c";s/a\n',
        'enrol,test,label,note\ns/a,s/b,1,"two\nlines"\ns/a,t/c,0\n',
        'enrol\ttest\tlabel\ttext\ns/a\ts/b\t1\t"We go\ns/a\tt/c\t0\tat dawn."\n',
        "label enrol test\n1 s/a s/b\n0 s/a t/c\n1 s/a s/b\n",
    ],
)
def test_trial_lists_in_any_columns(write, text):
    assert listed(read_trial_list(write(text))) == [("s/a", "s/b", True), ("s/a", "t/c", False)]


def test_trials_may_have_no_labels_or_names_with_spaces(write):
    assert listed(read_trial_list(write("007 7\n"))) == [("007", "7", None)]
    assert listed(read_trial_list(write("1\tmy a\tmy b\n"))) == [("my a", "my b", True)]
    assert listed(read_trial_list(write("my a\tb\n"))) == [("my a", "b", None)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "is empty"),
        ("1 a b\n0 a\n0 a d\n", "line 2: expected 3 columns"),
        ("1 a b\n2 a c\n", "line 2: '2' is not a label"),
        ("a b target\na c nontraget\n", "line 2: 'nontraget' is not a label"),
        ("1 a b\n0 a c\n0 a b\n", "line 3 gives the pair of line 1 the opposite label"),
        ("1 5 0\n0 6 1\n", "could both be the labels"),
        ("enrol,test,truth\na,b,1\n", "no column 'label'"),
    ],
)
def test_trial_list_faults(write, text, message):
    with pytest.raises(InputError, match=message):
        read_trial_list(write(text))


NAMES = st.sampled_from(["a", "id1/x/1.wav", "007", "7", "NA", "1e3", "é"])


@given(
    st.dictionaries(
        st.tuples(NAMES, NAMES),
        st.tuples(st.booleans(), st.floats(-1e30, 1e30).filter(lambda x: x not in (0, 1, -1))),
        min_size=1,
    ),
    st.sampled_from(["{a} {b} {word}", "{bit} {a} {b}", "{a},{b},{bit}"]),
    st.sampled_from(["{a} {b} {x}", "{x}\t{a}\t{b}", "{a} {b} {x} {word}", "{a} {b} {bit} {x}"]),
    st.randoms(use_true_random=False),
)
def test_scores_join_trials_by_key(write, truth, trial_line, score_line, random):
    def lines(template):
        return "\n".join(
            template.format(a=a, b=b, x=x, bit=int(same), word="target" if same else "nontarget")
            for (a, b), (same, x) in random.sample(list(truth.items()), len(truth))
        )

    trials = read_trial_list(write(lines(trial_line)))
    scores = read_scores(write(lines(score_line), "scores.txt"), trials)
    joined = zip(listed(trials), scores, strict=True)
    assert [((a, b), (same, x)) for (a, b, same), x in joined] == sorted(truth.items())


@pytest.mark.parametrize(
    "text",
    [
        "a c -1,5\na b 2,25\n",
        "a;c;−1,5\n./a;.\\b;2,25\n",
        "score,test,enrol,system\n-1.5,c,a,x\n2.25,b,a,x\n",
        "a c -1.5\nb c 9\nx y 1\nx z 1\na b 225e-2\n",
    ],
)
def test_scores_as_people_save_them(write, text):
    trials = read_trial_list(write("1 a b\n0 a c\n"))
    assert read_scores(write(text, "scores.txt"), trials).tolist() == [2.25, -1.5]


@pytest.mark.parametrize(
    "text",
    [
        "a.wav c.wav -1.5 nontarget 21.1 19.3 0.2 0.1\na.wav b.wav 2.25 target 21.1 9.3 0.2 0.3\n",
        "a c 0 -1.5\na b 1 2.25\n",
    ],
    ids=["WeSpeaker normalised", "SpeechBrain"],
)
def test_scores_as_toolkits_write_them(write, text):
    trials = read_trial_list(write("1 a.wav b.wav\n0 a.wav c.wav\n"))
    assert read_scores(write(text, "scores.txt"), trials).tolist() == [2.25, -1.5]


def test_a_pair_that_is_listed_again_may_have_the_same_score_again(write):
    trials = read_trial_list(write("0 a d\n1 a b\n0 a c\n1 a b\n0 a d\n1 a b\n"))
    text = "a d 4\na b 2\na c 3\na b 2\na d 4\na b 2\n"
    assert read_scores(write(text, "scores.txt"), trials).tolist() == [2, 3, 4]
    for extra in ("a d 5", "a c 3"):
        with pytest.raises(InputError, match="line 7 scores the pair"):
            read_scores(write(text + extra, "scores.txt"), trials)


def test_every_fault_in_scores_names_its_line(write):
    trials = read_trial_list(write("0 b c\n0 a d\n1 a b\n0 a c\n"))
    with pytest.raises(InputError) as refusal:
        read_scores(write("a b 1\na c nan\na b 1\na d -inf\n", "scores.txt"), trials)
    assert refusal.value.args == (
        "scores.txt, line 2: the score 'nan' is not a finite number.",
        "scores.txt, line 4: the score '-inf' is not a finite number.",
        "scores.txt, line 3 scores the pair of line 1 again. Remove one.",
        "list.txt, line 1: 'b c' has no score in scores.txt. Add one.",
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("b a 0.5\n", "scores none of the listed trials"),
        ("a b 0.5 0.7\n", "unclear which holds the scores"),
        ("1 a b\n0 a c\n", "as a trial list does"),
    ],
)
def test_scores_that_cannot_be_placed(write, text, message):
    trials = read_trial_list(write("1 a b\n0 a c\n"))
    with pytest.raises(InputError, match=message):
        read_scores(write(text, "scores.txt"), trials)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.rttm",
            ";; turns\nSPKR-INFO m.1 1 <NA> <NA> <NA> unknown x <NA>\n"
            "SPEAKER m.1 1 3 1 <NA> <NA> x <NA> <NA>\nSPEAKER m.1 1 0.1 0.7 <NA> <NA> x <NA> <NA>\n"
            "SPEAKER\tm.1\t1\t0.8\t1.2\t<NA>\t<NA>\ty\t<NA>\n",
        ),
        ("a.csv", "path,start,end\nm.1.wav,3,4\nm.1.wav,0.1,2\n"),
        ("a.csv", "File;Start (s);Duration\r\ncalls\\m.1.WAV;0,1;1,9\r\ncalls/m.1.wav;3;1\r\n"),
        ("a.csv", "path,start,end,label\nm.1,0.1,2,speech\nm.1,2,3,silence\nm.1,3,4,Speech\n"),
    ],
)
def test_speech_labels(write, name, text):
    file, audio = write(text, name), [Path("/calls/m.1.flac"), Path("/calls/m.2.flac")]
    assert list(speech_in(file).values()) == [Segments([(0.1, 2), (3, 4)])]
    assert list(read_speech_labels([file]).match(audio)) == audio[:1]


def test_labels_tell_files_apart_or_say_that_they_cannot(write):
    files = [Path("/ann/1.wav"), Path("/bob/1.wav")]
    labels = read_speech_labels([write("path,start,end\nann/1.wav,0,1\nbob/1.wav,,\n", "a.csv")])
    speech = [segments_of(labels.match(files)[file][None]) for file in files]
    assert speech == [Segments([(0, 1)]), Segments()]
    assert labels.unused(files[:1]) == ["bob/1"]
    with pytest.raises(InputError, match="fit both"):
        read_speech_labels([write("path,start,end\n1.wav,0,1\n", "a.csv")]).match(files)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.rttm", "SPEAKER m 1 2 -1 <NA> <NA> x <NA> <NA>", "line 1"),
        ("a.rttm", "SPEAKER take 2 1 5 1 <NA> <NA> x <NA> <NA>", "line 1"),
        ("a.rttm", "", "no speech labels"),
        ("a.csv", "path,start,end\nm,2,1", "line 2"),
        ("a.csv", "path,start,end\nm,1,2\nTotal,1,2", "line 3 is a row of totals"),
        ("a.csv", "path,start,end\nm,2,", "line 2 has no end"),
        ("a.csv", "path,start,end\nm,0,nan", "line 2: end 'nan' is not a time"),
        ("a.csv", "path,start,end,label\nm,0,1,dog", "line 2: the label is 'dog'"),
    ],
)
def test_label_faults(write, name, text, message):
    with pytest.raises(InputError, match=message):
        speech_in(write(text, name))


def test_real_turns_equal_their_separately_merged_table(corpora):
    turns = speech_in(corpora / "vad-meetings/turns.rttm")
    table = speech_in(corpora / "vad-meetings/segments.csv")
    assert turns.keys() == table.keys()
    times = np.arange(0.0005, 30, 0.001)
    for name, speech in turns.items():
        np.testing.assert_array_equal(speech.contains(times), table[name].contains(times))


@given(st.lists(st.tuples(st.integers(0, 50), st.integers(0, 20)), min_size=1))
def test_every_label_format_covers_the_same_instants(write, turns):
    covered = [any(start <= at < start + length for start, length in turns) for at in range(70)]
    rttm = "".join(f"SPEAKER m 1 {a / 10} {n / 10} <NA> <NA> x <NA> <NA>\n" for a, n in turns)
    table = "path,start,end\n" + "".join(f"m,{a / 10},{(a + n) / 10}\n" for a, n in turns)
    phones = "0 9999999 h#\n" + "".join(f"{a * 1600} {(a + n) * 1600} aa\n" for a, n in turns)
    for speech in (
        speech_in(write(rttm, "a.rttm"))["m"],
        speech_in(write(table, "a.csv"))["m"],
        read_phones(write(phones)),
    ):
        assert speech.contains(np.arange(70) / 10 + 0.05).tolist() == covered


WORDS = st.sampled_from(
    [
        *(*'ab10,;\t"#|\0\r\ufeff\x0c', " ", " ", "\n", "\n", "nan", "1e999", "-1", "target", ":a"),
        *("SPEAKER m 1 ", "0.5\t1.5\t", "m 1 0 ", '"IntervalTier" "x" 0 1 ', "speech", "noise"),
    ]
)
HEADERS = st.sampled_from(
    [
        "",
        "",
        "enrol,test,label\n",
        "enrol test score\n",
        "path,start,end\n",
        "path\tstart\tend\tside\tkind\n",
        "modelid\tsegmentid\tside\tLLR\n",
        '"ooTextFile" "TextGrid" 0 1 ',
        "0.0\t1.0\t",
    ]
)


@pytest.mark.parametrize(
    "kind", ["trials", "scores", "phones", "csv", "rttm", "uem", "txt", "TextGrid"]
)
@given(header=HEADERS, words=st.lists(WORDS, max_size=20))
def test_any_text_is_read_or_refused_by_name(write, kind, header, words):
    trials = read_trial_list(write("1 a b\n"))
    readers = {
        "trials": read_trial_list,
        "scores": lambda path: read_scores(path, trials),
        "phones": read_phones,
    }
    try:
        readers.get(kind, speech_in)(write(header + "".join(words), f"odd.{kind}"))
        faults = ()
    except InputError as error:
        faults = error.args
    assert all(f"odd.{kind}" in fault for fault in faults)
