"""How often intervals cover the truth, and how often the gate fails.

`python -m tests.bench.simulation` prints the figures in the docs. The tests run smaller samples.
"""

import itertools

import numpy as np

from speakerbench.commands.compare.judging import TOLERANCE, Pair, judge, with_pooled
from speakerbench.stats.cells import Evaluator
from speakerbench.stats.detection import Roc
from speakerbench.stats.estimates import (
    Estimate,
    degrees_of_freedom,
    interval,
    speaker_deviations,
)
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
                Pair("", str(n // 5), str(n % 5), metric, base[n][metric], new[n][metric])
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
