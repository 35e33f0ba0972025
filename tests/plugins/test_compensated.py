from dataclasses import replace

import numpy as np
import pytest

import speakerbench as sb
from speakerbench_plugins.classifiers.cosine import Cosine
from speakerbench_plugins.compensated import Compensated
from speakerbench_plugins.corruptors.coloured import Awgn
from tests.plugins.test_robust import hum, training_on

PITCHES = (100, 120, 145, 175, 210, 250)
BACKGROUND = [(pitch, hum(pitch)) for pitch in (90, 133, 190)]
ENROLMENT = [(pitch, hum(pitch)) for pitch in PITCHES]
ALL = np.arange(len(PITCHES))


def embedding(audio):
    """The log spectrum's shape, which noise flattens."""
    bands = np.log(audio.spectrum(sb.Framing(64, 32)).power.mean(axis=0))
    return sb.Features([bands - bands.mean()], [audio.seconds / 2])


def scores_of(model, snr_db):
    rng = np.random.default_rng(1)
    probes = (Awgn(snr_db).corrupt(hum(pitch, 9), rng) for pitch in PITCHES)
    return np.array([model.score(embedding(probe), ALL) for probe in probes])


def margin(scores):
    return scores.diagonal().min() - scores[~np.eye(len(scores), dtype=bool)].max()


@pytest.mark.parametrize("background", [BACKGROUND, []], ids=["background", "none"])
def test_it_parts_targets_from_non_targets_in_noise_better_than_the_cosine(background):
    training = training_on(ENROLMENT, embedding, background)
    ours, plain = Compensated().train(training), Cosine().train(training)
    assert margin(scores_of(ours, 0)) > max(0, margin(scores_of(plain, 0)))
    assert margin(scores_of(ours, 100)) > 0
    assert ours.learnt_from_enrolment == (not background)


def test_scores_match_the_formula():
    def unit(vector):
        return vector / np.linalg.norm(vector)

    first, second, noisy, probe = np.random.default_rng(0).normal(size=(4, 5)).astype(np.float32)
    given = iter([first, second])
    training = training_on(ENROLMENT[:1], lambda _: sb.Features([next(given)], [0]), BACKGROUND[:1])
    model = Compensated().train(replace(training, front_end=lambda _: sb.Features([noisy], [0])))
    origin = (3 * unit(second) + unit(noisy)) / 4 / 9
    clean, copy = unit(unit(first) - origin), unit(unit(noisy) - origin)
    for vector in first, noisy, probe:
        cosines = np.array([clean, unit(clean + copy)]) @ unit(unit(vector) - origin)
        assert model.score(sb.Features([vector], [0]), ALL[:1]) == pytest.approx([cosines.max()])


def test_with_background_speakers_a_score_owes_nothing_to_the_other_models():
    whole, alone = (
        Compensated().train(training_on(enrolment, embedding, BACKGROUND))
        for enrolment in (ENROLMENT, ENROLMENT[-1:])
    )
    probe = embedding(Awgn(0).corrupt(hum(250, 9), np.random.default_rng(0)))
    assert whole.score(probe, ALL)[-1] == alone.score(probe, ALL[:1])[0]


@pytest.mark.parametrize(("recordings", "calls"), [(1, 4), (2, 4), (6, 6)])
def test_a_speaker_costs_four_calls_or_one_a_recording(recordings, calls):
    heard = []
    training = training_on([(0, hum(100, seed)) for seed in range(recordings)], embedding)
    Compensated().train(replace(training, front_end=lambda a: heard.append(a) or embedding(a)))
    assert len(heard) == calls


def test_copies_are_in_white_and_pink_noise_by_turns_at_the_snr():
    heard = []
    training = training_on(ENROLMENT[:1], embedding)
    Compensated(snr=6).train(replace(training, front_end=lambda a: heard.append(a) or embedding(a)))
    speech = ENROLMENT[0][1].samples
    noises = np.array([copy.samples - speech for copy in heard])
    np.testing.assert_allclose(10 * np.log10(speech.var() / noises.var(axis=1)), 6, atol=0.01)
    neighbours = [np.corrcoef(noise[1:], noise[:-1])[0, 1] for noise in noises]
    assert max(np.abs(neighbours[::2])) < 0.05
    assert min(neighbours[1::2]) > 0.5


def test_copies_without_speech_leave_the_clean_models():
    training = training_on(ENROLMENT, embedding)
    model = Compensated().train(replace(training, front_end=lambda _: sb.Features.empty()))
    np.testing.assert_allclose(model.directions[:, 0], model.directions[:, 1])
    assert margin(scores_of(model, 100)) > 0
