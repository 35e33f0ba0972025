import pytest
from hypothesis import given
from hypothesis import strategies as st

from speakerbench.cache.keys import key_of
from speakerbench.errors import InputError
from speakerbench.protocol.clips import Clip, Source, Take
from speakerbench.protocol.identification import identification
from speakerbench.protocol.settings import Setting

RATE = 100


def take(speaker, number, session="", text="", role=None, seconds=2.0):
    name = f"{speaker}/{session}/{text}{number}"
    source = Source(name, 0, None, name, name, key_of(name), round(seconds * RATE))
    return Take(name, speaker, session, text, role, Clip.whole(source))


def corpus(speakers="ab", count=4, **labels):
    return [take(speaker, number, **labels) for speaker in speakers for number in range(count)]


def plan(takes, seed=0, **keys):
    return identification(takes, Setting(**keys), RATE, seed)


def names(takes, speaker="a"):
    return sorted(each.name for each in takes if each.speaker == speaker)


def test_sessions_are_kept_apart_and_a_lone_session_is_called_that():
    takes = corpus(count=2, session="x") + corpus(count=3, session="y") + corpus("c", session="x")
    protocol = plan(takes)
    (only,) = protocol.rounds
    assert names(only.enrolment) == ["a/x/0", "a/x/1"]
    assert names(only.probes) == ["a/y/0", "a/y/1", "a/y/2"]
    assert "1 of 3 speakers" in protocol.caveats[0]
    assert "within one session" in protocol.caveats[0]
    assert not plan(takes[:10]).caveats
    with pytest.raises(InputError, match=r"\(c\) have one session only"):
        plan(takes, split="session")


def test_contiguous_runs_follow_the_numbers_in_names():
    (only,) = plan(corpus(count=12), enrol_utterances=10).rounds
    assert names(only.probes) == ["a//10", "a//11"]


def test_a_split_between_repeated_words_says_so():
    words = corpus(text="open", count=8) + corpus(text="shut", count=8)
    assert "no test text is in the enrolment" in plan(words).caveats[-1]
    sentences = [take(speaker, 0, text=str(number)) for speaker in "ab" for number in range(8)]
    for other in plan(words, split="random"), plan(sentences), plan(corpus()):
        assert len(other.caveats) == 1


def test_seconds_are_exact():
    (only,) = plan(corpus(count=8), enrol_seconds=5, test_seconds=3).rounds
    assert [sum(t.clip.samples for t in model.takes) for model in only.models] == [500, 500]
    assert [probe.clip.samples for probe in only.probes] == [300] * 6


def test_one_recording_is_cut_only_when_asked_and_with_a_gap():
    takes = corpus(count=1, seconds=21)
    with pytest.raises(InputError, match='split = "within_recording"'):
        plan(takes)
    protocol = plan(takes, split="within_recording")
    (only,) = protocol.rounds
    assert (only.enrolment[0].clip.pieces[0].last, only.probes[0].clip.pieces[0].first) == (
        1000,
        1100,
    )
    assert "one recording" in protocol.caveats[0]


def test_each_population_holds_the_smaller_ones_and_repeats_differ():
    takes = corpus("abcdefghij", count=10)
    small, large = (plan(takes, speakers=count, repeats=3).rounds for count in (3, 6))
    assert all(one.speakers < other.speakers for one, other in zip(small, large, strict=True))
    assert len({frozenset(each.speakers) for each in small}) > 1
    rounds = plan(takes, repeats=3).rounds
    assert len({tuple(probe.name for probe in each.probes) for each in rounds}) == 3


def test_a_population_is_drawn_from_speakers_with_enough_audio():
    protocol = plan(corpus("ab", count=9) + corpus("wxyz", count=8), speakers=2, enrol_utterances=8)
    assert protocol.rounds[0].speakers == {"a", "b"}
    assert any("2 who have enough" in note for note in protocol.notes)


def test_a_probe_meets_models_of_its_own_text():
    trials = plan(corpus(text="open") + corpus(text="shut"), text_dependent=True).trials()
    assert len(trials.probes) == 8
    for probe, model in zip(trials.probes[trials.probe], trials.models[trials.model], strict=True):
        assert model.split("/")[1] in probe
    assert trials.target.sum() == 8
    assert len(trials.target) == 16


def test_a_tested_speaker_without_enrolment_is_an_unknown_voice():
    takes = corpus(role="enrol") + corpus("abz", count=1, session="later", role="test")
    trials = plan(takes).trials()
    assert (len(trials.probes), trials.target.sum()) == (3, 2)


@pytest.mark.parametrize(
    ("takes", "keys", "words"),
    [
        (corpus("a"), {}, "only one speaker"),
        (corpus(role="enrol"), {}, "no test audio"),
        (corpus(role="enrol") + corpus("xy", role="test"), {}, "of an enrolled speaker"),
        (corpus(role="enrol") + corpus("c"), {}, "these have none"),
        (corpus(role="enrol"), {"enrol_utterances": 2}, "enrol_utterances would split again"),
        (corpus(), {"enrol_utterances": 4}, "too little audio"),
        (corpus(), {"speakers": 3}, "only 2 speakers"),
        (corpus(), {"test_seconds": 60}, "test_seconds = 60"),
        (corpus(), {"text_dependent": True}, "each row's text"),
    ],
)
def test_what_is_lacking_is_named(takes, keys, words):
    with pytest.raises(InputError, match=words):
        plan(takes, **keys)


@given(
    st.lists(
        st.tuples(st.sampled_from("abc"), st.sampled_from("xyz"), st.integers(1, 9)), max_size=30
    ),
    st.sampled_from(["auto", "contiguous", "random", "within_recording"]),
    st.sampled_from([{}, {"enrol_seconds": 1.5}, {"enrol_utterances": 1}]),
    st.sampled_from([None, 0.5]),
    st.randoms(use_true_random=False),
)
def test_no_sample_is_on_both_sides_and_row_order_does_not_matter(rows, split, amount, cut, rng):
    takes = corpus("abc", count=2) + [take(s, n, x, seconds=t) for n, (s, x, t) in enumerate(rows)]
    keys = {"split": split, "test_seconds": cut, "repeats": 2, **amount}
    protocol = plan(takes, **keys)
    for each in protocol.rounds:
        used = [
            (piece.source.content, sample)
            for held in (*each.enrolment, *each.probes)
            for piece in held.clip.pieces
            for sample in range(piece.first, piece.last)
        ]
        assert len(used) == len(set(used))
    rng.shuffle(takes)
    assert plan(takes, **keys).record() == protocol.record()
