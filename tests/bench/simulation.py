"""How often intervals cover the truth, equal systems are called worse, and the gate fails.

`python -m tests.bench.simulation` prints the figures in the docs. The tests run smaller samples.
"""

import itertools

import numpy as np
from scipy import stats

from speakerbench.commands.compare.judging import TOLERANCE, Pair, judge, with_pooled
from speakerbench.stats.cells import Evaluator
from speakerbench.stats.detection import Roc
from speakerbench.stats.estimates import (
    ALPHA,
    Estimate,
    degrees_of_freedom,
    difference,
    holm,
    interval,
    model_confidence_set,
    speaker_deviations,
)
from speakerbench.stats.metrics import METRICS
from speakerbench.stats.verification import Verifier
from tests.bench.fake_runs import fake_scores, fake_trials, skill_for_eer


def coverage(estimates, truth: float) -> float:
    bounds = np.array([(i.low, i.value, i.high) for i in map(interval, estimates)])
    assert (np.diff(bounds, prepend=0, append=1) >= 0).all()
    return float(np.mean((bounds[:, 0] <= truth) & (truth <= bounds[:, 2])))


def accuracy_coverage(speakers, accuracy, correlation, samples, probes=(20, 20)) -> float:
    """Each speaker has an accuracy from a beta law, and a number of probes in the given range."""
    rng = np.random.default_rng(0)
    weight = 1 / correlation - 1
    own = rng.beta(weight * accuracy, weight * (1 - accuracy), (samples, speakers))
    trials = rng.integers(probes[0], probes[1] + 1, speakers)
    total, degrees = int(trials.sum()), degrees_of_freedom(trials)
    estimates = (
        Estimate(int(hits.sum()) / total, speaker_deviations(hits, trials), degrees, total)
        for hits in rng.binomial(trials, own)
    )
    return coverage(estimates, accuracy)


def eer_coverage(speakers, eer, samples, probes=20) -> float:
    trials = fake_trials(speakers, probes)
    verifier = Verifier.of(trials)
    draws = (fake_scores(trials, skill_for_eer(eer), [n, 1], [n, 2]) for n in range(samples))
    return coverage((verifier.eer(s, Roc.of(s, trials.target)) for s in draws), eer)


def heavy_tailed_coverage(samples, tail=0.7, probes=40, seed=1) -> tuple[float, float]:
    """The coverage of an EER of 1.5%, and the share of misses that the worst three speakers make.

    There are 40 speakers with unequal numbers of probes. Scores are normal about a mean, which for
    each speaker's targets is lowered by an exponential draw of mean `tail`.
    """
    rng, speakers, eer = np.random.default_rng(seed), 40, 0.015
    counts = np.ceil(probes * rng.lognormal(-0.125, 0.5, speakers)).astype(int)
    trials = fake_trials(speakers, counts)
    verifier = Verifier.of(trials)
    skill = stats.norm.isf(eer) + stats.exponnorm(tail).isf(eer)
    estimates, shares = [], []
    for means in skill - rng.exponential(tail, (samples, speakers)):
        scores = rng.standard_normal(len(trials.target), np.float32)
        scores[verifier.target_pairs] += means[verifier.target_speaker]
        estimates.append(verifier.eer(scores, Roc.of(scores, trials.target)))
        missed = scores[verifier.target_pairs].argsort()[
            : 1 + int(estimates[-1].value * counts.sum())
        ]
        shares.append(
            np.sort(np.bincount(verifier.target_speaker[missed]))[-3:].sum() / len(missed)
        )
    return coverage(estimates, eer), float(np.mean(shares))


def called_worse(systems, speakers, samples, probes=(5, 40), loss=0.0) -> tuple[float, float]:
    """How often any of some equal systems is called worse than the leader, and how often by Holm.

    Speakers differ, each system suits some of them better than others, and accuracy is near 75%.
    With a `loss` of skill for one system, it is how often the last is called worse.
    """
    rng = np.random.default_rng(0)
    trials = rng.integers(probes[0], probes[1] + 1, speakers)
    total, degrees = int(trials.sum()), degrees_of_freedom(trials)
    ease = rng.normal(0.8, 0.5, (samples, 1, speakers)) - loss * np.eye(systems, 1)
    chances = stats.norm.cdf(ease + rng.normal(0, 0.3, (samples, systems, speakers)))
    called = []
    for run in rng.binomial(trials, chances):
        leader, *others = (
            Estimate(hits.sum() / total, speaker_deviations(hits, trials), degrees, total)
            for hits in run[np.argsort(-run.sum(1))]
        )
        p_values = [difference(other, leader).p_value for other in others]
        corrected = model_confidence_set(leader, others), holm(p_values)
        called.append([(p[-1] if loss else p.min()) < ALPHA for p in corrected])
    ours, by_holm = np.mean(called, axis=0)
    return float(ours), float(by_holm)


def gate_failures(speakers, cells, corpora, shuffles, loss=0.0, probes=16, tolerance=TOLERANCE):
    """The share of comparisons that fail, and the mean loss of accuracy in the first cell.

    Both runs have the same speakers and probes under other noise, with five conditions to a system.
    The new run's first cell has `loss` less skill. Scoring is the slow part, so each corpus's cells
    are scored once and dealt out `shuffles` times.
    """
    trials = fake_trials(speakers, probes)
    scorer, rng = Evaluator.of(trials), np.random.default_rng(0)
    failures, drops = [], []

    def cell(corpus, draw, lost=0.0):
        scores = fake_scores(trials, skill_for_eer(0.08) - lost, corpus, [corpus, draw + 1])
        return scorer.measure(scores).estimates

    for corpus in range(corpora):
        bank = [cell(corpus, draw) for draw in range(max(2 * cells, shuffles))]
        for shuffle in range(shuffles):
            base, new = rng.permutation(bank)[: 2 * cells].reshape(2, cells)
            if loss:
                new[0] = cell(corpus, len(bank) + shuffle, loss)
            pairs = [
                Pair("", str(n // 5), str(n % 5), METRICS[metric], base[n][metric], new[n][metric])
                for n, metric in itertools.product(range(cells), ("accuracy", "eer"))
            ]
            checks = judge(with_pooled(pairs), tolerance)
            failures.append(any(check.outcome != "pass" for check in checks))
            drops.append(checks[0].evidence.drop.value)
    return float(np.mean(failures)), float(np.mean(drops))


def main():
    sizes = (6, 30, 100)
    print(f"Coverage with {sizes} speakers")
    for accuracy, correlation in itertools.product((0.6, 0.85, 0.97), (0.02, 0.1, 0.3)):
        shares = (f"{accuracy_coverage(n, accuracy, correlation, 4000):.1%}" for n in sizes)
        print(f"accuracy {accuracy}, correlation {correlation}:", *shares)
    for eer in (0.01, 0.03, 0.1, 0.25):
        shares = (f"{eer_coverage(n, eer, 1500, 20 if n < 100 else 5):.1%}" for n in sizes)
        print(f"EER {eer}:", *shares)
    for tail, probes in ((0.5, 40), (0.7, 40), (1.0, 20)):
        covered, share = heavy_tailed_coverage(2000, tail, probes)
        print(f"Heavy tail, three speakers making {share:.0%} of misses: {covered:.1%}")
    print(f"Any false 'worse' (and by Holm alone) with {sizes} speakers")
    for systems in (4, 8, 32, 100):
        found = (called_worse(systems, n, 2000) for n in sizes)
        print(f"{systems} systems:", *(f"{ours:.1%} ({by_holm:.0%})" for ours, by_holm in found))
    print("A system at 35% among others at 75% is called worse, with 6 and 28 speakers")
    for systems in (4, 8, 32):
        found = (called_worse(systems, n, 500, (50, 50), loss=1.25) for n in (6, 28))
        print(f"{systems} systems:", *(f"{ours:.0%} ({by_holm:.0%})" for ours, by_holm in found))
    print(f"False alarms with {sizes} speakers")
    for cells, corpora in ((1, 50), (200, 10)):
        found = (gate_failures(n, cells, corpora, 20, probes=16 if n < 100 else 5) for n in sizes)
        print(f"{cells} cells:", *(f"{share:.1%}" for share, _ in found))
    print("Power: speakers, cells, then each loss of accuracy and how often it fails")
    for speakers, cells in itertools.product((6, 40), (1, 32)):
        found = (gate_failures(speakers, cells, 10, 20, loss) for loss in (0.1, 0.2, 0.3, 0.5, 1))
        print(speakers, cells, *(f"{drop:.1%}: {power:.0%}" for power, drop in found), sep=" | ")


if __name__ == "__main__":
    main()
