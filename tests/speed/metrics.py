"""A cell's metrics and intervals at the size of VoxCeleb1-E, beside libraries' bare values."""

import numpy as np

from speakerbench.results.trials import Trials
from speakerbench.stats.cells import Evaluator
from speakerbench.stats.estimates import interval
from tests.speed.cases import Case

TRIALS, SPEAKERS, UTTERANCES = 580_000, 1250, 145_000


def listed_trials() -> Trials:
    """Each utterance is tried against two of its own speaker's, and two others."""
    rng, who = np.random.default_rng(0), np.arange(UTTERANCES, dtype=np.int32) % SPEAKERS
    probe = np.arange(TRIALS, dtype=np.int32) // (TRIALS // UTTERANCES)
    is_target = np.arange(TRIALS) % 2 == 0
    apart = np.where(
        is_target, SPEAKERS * rng.integers(1, 99, TRIALS), rng.integers(1, 999, TRIALS)
    )
    model = ((probe + apart) % UTTERANCES).astype(np.int32)
    names, speakers = np.arange(UTTERANCES).astype(str), np.arange(SPEAKERS).astype(str)
    return Trials(speakers, names, who, names, who, probe, model, who[probe] == who[model], False)


def cases() -> list[Case]:
    from llreval.cllr import cllr, min_cllr
    from llreval.pav_rocch import PAV
    from sklearn.metrics import roc_curve

    trials = listed_trials()
    target = trials.target
    scores = np.random.default_rng(1).normal(20 * (target - 0.5), 4.5).astype(np.float32)

    def ours():
        return [*map(interval, Evaluator.of(trials).measure(scores, llr=True).estimates.values())]

    def theirs():
        bits = cllr(scores[target], scores[~target]), min_cllr(PAV(scores, target.astype(int)))
        return roc_curve(target, scores), bits

    size = f"{TRIALS:,} trials of {SPEAKERS:,} speakers"
    return [Case("Default metrics", size, ours, {"scikit-learn and llreval": theirs}, at_least=1)]
