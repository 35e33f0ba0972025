"""How often a board's rank ranges hold the true ranks, and its intervals the true errors.

`python -m tests.bench.rank_simulation` prints the docs' figures. The tests run smaller samples.
"""

import itertools

import numpy as np
from scipy import stats

from speakerbench.stats.entries import EntryCell, TaskEstimate
from speakerbench.stats.estimates import Estimate, speaker_deviations
from speakerbench.stats.metrics import ACCURACY, EER
from speakerbench.stats.rank_intervals import MeanError, ranks
from speakerbench.stats.standings import standings_of
from tests.bench.fake_boards import evaluator_of, fake_board, fake_entry, fake_suite, fake_task
from tests.bench.fake_runs import fake_scores

TIED = (0.0,) * 6
NEAR_TIES = (0.0, 0.0, -0.02, -0.05, -0.1, -0.2)
APART = (0.0, 0.0, -1.0, -1.0, -2.0, -2.0)


def summary(found, true_errors) -> tuple[float, float]:
    """The coverage of the entry that is covered least, and how many ranks a range has on average.

    `found` has each sample's ranks. Where entries truly tie, a range must hold all their places.
    """
    best, worst = np.array([[(rank.best, rank.worst) for rank in own] for own in found]).T
    first, last = (stats.rankdata(true_errors, tie)[:, None] for tie in ("min", "max"))
    covered = (best <= first) & (last <= worst)
    return float(covered.mean(axis=1).min()), float(np.mean(worst - best + 1))


def board_coverage(corpora, gains, samples, skill=3.0) -> dict[str, tuple[float, float]]:
    """The `summary` of each ranked scope, from scores to standings. `corpora` count speakers.

    Each corpus has a task of accuracy and one of EER on the same scores, so the two are strongly
    correlated. Each entry suits some speakers better than others, and has a gain in skill.
    """
    tasks = [
        fake_task(f"{metric.name} {at}", f"corpus {at}", metric, speakers, {"clean": "clean"})
        for (at, speakers), metric in itertools.product(enumerate(corpora), (ACCURACY, EER))
    ]
    suite, rng, found = fake_suite(*tasks), np.random.default_rng(0), {}
    blank = fake_entry(suite, "blank")

    def cells(sample, gain):
        for at, own in enumerate(zip(tasks[::2], tasks[1::2], strict=True)):
            evaluator = evaluator_of(own[0].speakers)
            trials, suited = evaluator.trials, rng.normal(0, 0.4, len(own[0].speakers))
            scores = fake_scores(trials, skill + gain, [sample, at], rng)
            scores[trials.target] += suited[trials.probe_speaker]
            estimates = evaluator.measure(scores).estimates
            for task in own:
                estimate = TaskEstimate.whole(estimates[task.metric.name])
                yield EntryCell(task=task.name, condition="clean", estimate=estimate)

    for sample in range(samples):
        entries = [
            blank.model_copy(update={"name": str(at), "cells": tuple(cells(sample, gain))})
            for at, gain in enumerate(gains)
        ]
        standings = standings_of(fake_board(suite, entries))
        for scope in standings.at("overall") + standings.at("task"):
            own = [standings.scopes[scope][entry.name].rank for entry in entries]
            found.setdefault(scope.name, []).append(own)
    return {name: summary(own, np.negative(gains)) for name, own in found.items()}


def rate_coverage(corpora, errors, correlations, samples, probes=20) -> tuple[float, float, float]:
    """The `summary`, and the least coverage of an entry's mean error, for corpora of equal weight.

    A speaker's error rate has a beta law. The higher an entry's correlation, the fewer speakers
    make its errors. Half of what makes a speaker hard is the same for every entry.
    """
    rng, errors = np.random.default_rng(0), np.array(errors)[:, None]
    weight = 1 / np.broadcast_to(correlations, len(errors))[:, None] - 1
    law, counts = stats.beta(weight * errors, weight * (1 - errors)), []
    for speakers in corpora:
        shared, own = (rng.standard_normal((samples, n, speakers)) for n in (1, len(errors)))
        counts.append(rng.binomial(probes, law.ppf(stats.norm.cdf((shared + own) / np.sqrt(2)))))

    def estimate(wrong):
        trials = np.full(len(wrong), probes)
        deviations = speaker_deviations(wrong, trials)
        return Estimate(wrong.sum() / trials.sum(), deviations, len(wrong) - 1, trials.sum())

    found, covered, weights = [], [], [1 / len(corpora)] * len(corpora)
    for sample in zip(*counts, strict=True):
        means = [MeanError([*map(estimate, own)], weights) for own in zip(*sample, strict=True)]
        found.append(ranks(means))
        bounds = [mean.interval() for mean in means]
        covered.append([b.low <= e <= b.high for b, e in zip(bounds, errors.flat, strict=True)])
    return *summary(found, errors.ravel()), float(np.mean(covered, axis=0).min())


def main():
    sizes = (6,), (12,), (28,), (100,), (100, 6), (28, 48, 6)
    print("From scores: the least coverage of an entry in any scope, and the overall range's size")
    for corpora in sizes:
        for name, gains in (("tied", TIED), ("near ties", NEAR_TIES), ("apart", APART)):
            found = board_coverage(corpora, gains, 1000)
            least = min(covered for covered, _ in found.values())
            print(corpora, name, f"{least:.1%}", f"{found['overall'][1]:.1f}", sep=" | ")
    print("From rates: the least coverage of a rank, the range's size, and the least of an error")
    fields = {
        "2 tied": ([0.1] * 2, 0.1),
        "15 tied": ([0.1] * 15, 0.1),
        "15 near ties": (np.linspace(0.1, 0.11, 15), 0.1),
        "15 apart": (np.geomspace(0.01, 0.5, 15), 0.1),
        "6 tied, with unlike tails": ([0.1] * 6, np.geomspace(0.02, 0.3, 6)),
        "2 tied at 3%, with very unlike tails": ([0.03] * 2, [0.02, 0.3]),
    }
    for corpora, name in itertools.product(sizes, fields):
        rank, size, error = rate_coverage(corpora, *fields[name], 2000)
        print(corpora, name, f"{rank:.1%}", f"{size:.1f}", f"{error:.1%}", sep=" | ")


if __name__ == "__main__":
    main()
