"""How often the test of a gap fires, and whether the planned speakers give the planned power.

`python -m tests.bench.group_simulation` prints the figures in the docs.
"""

from dataclasses import replace

import numpy as np

from speakerbench.stats.cells import Evaluator
from speakerbench.stats.estimates import ALPHA, difference
from speakerbench.stats.gaps import clearest_gap
from speakerbench.stats.membership import Membership, among
from speakerbench.stats.metrics import METRICS
from speakerbench.stats.planning import POWER, speakers_needed
from tests.bench.fake_runs import fake_scores, fake_trials, skill_for_eer

LAYOUTS = {
    "two of 20 speakers": {"sizes": (20, 20)},
    "5 and 40 speakers": {"sizes": (5, 40)},
    "four of 5 to 20 speakers": {"sizes": (5, 8, 12, 20)},
    "four that share 20 speakers": {"sizes": (20,), "parts": 4, "probes": 20},
    "8 and 40, with a few bad speakers": {"sizes": (8, 40), "eer": 0.02, "bad": 0.08},
    "15 and 40, likewise": {"sizes": (15, 40), "eer": 0.02, "bad": 0.1, "probes": 20},
}


def gap_found(metric, samples, sizes, parts=1, probes=10, eer=0.15, bad=0.0, loss=0.0) -> float:
    """Groups of speakers or, with `parts`, of each one's probes. The first has a `loss` of skill.

    A share `bad` of all speakers make most of the errors.
    """
    metric = METRICS[metric]
    trials = fake_trials(sum(sizes), probes, identification=metric.identification)
    group = np.repeat(np.arange(len(sizes)), sizes)
    sides = group[trials.probe_speaker], group[trials.model_speaker]
    if parts > 1:
        sides = np.arange(len(trials.probes)) % parts, None
    membership = Membership(list(map(str, range(max(parts, len(sizes))))), *sides)
    groups = [
        (pairs, _evaluator(among(trials, pairs, metric.identification), metric))
        for pairs in membership.pairs(trials, by_probe=metric.identification)
    ]
    fired = 0
    for seed in range(samples):
        is_bad = np.random.default_rng([seed, 3]).random(sum(sizes)) < bad
        lost = 3 * is_bad[trials.probe_speaker] + loss * (sides[0] == 0)
        scores = fake_scores(trials, skill_for_eer(eer), [seed, 1], [seed, 2])
        scores -= trials.target * lost[trials.probe]
        estimates = {
            str(at): evaluator.measure(scores[pairs]).estimates[metric.name]
            for at, (pairs, evaluator) in enumerate(groups)
        }
        fired += clearest_gap(estimates).p_value < ALPHA
    return fired / samples


def planned_power(metric, samples, pilot=30, loss=0.2, pilots=20) -> tuple[float, int, float]:
    """The true difference of two systems, the median plan for it, and the power with that many.

    For accuracy each probe meets ten models however many speakers there are, so the task is fixed.
    """
    metric = METRICS[metric]

    def draws(speakers, count, offset):
        trials = fake_trials(speakers, 10, identification=metric.identification)
        if metric.identification:
            near = (trials.model - trials.probe_speaker[trials.probe]) % speakers < 10
            trials = among(trials, np.flatnonzero(near), True)
        evaluator = _evaluator(trials, metric)
        for seed in range(offset, offset + count):
            both = (
                fake_scores(trials, skill_for_eer(0.15) - lost, [seed, 1], [seed, 2, system])
                for system, lost in enumerate((0, loss))
            )
            yield [evaluator.measure(scores).estimates[metric.name] for scores in both]

    truth = float(np.mean([difference(*pair).value for pair in draws(pilot, 2 * samples, 0)]))
    plans = [speakers_needed(*pair, truth, pilot, POWER) for pair in draws(pilot, pilots, 10**5)]
    needed = int(np.median(plans))
    found = [difference(*pair).p_value < ALPHA for pair in draws(needed, samples, 10**6)]
    return truth, needed, float(np.mean(found))


def _evaluator(trials, metric) -> Evaluator:
    evaluator = Evaluator.of(trials, [metric])
    return replace(evaluator, verifier=None) if metric.identification else evaluator


if __name__ == "__main__":
    for name in METRICS:
        for title, layout in LAYOUTS.items():
            print(f"{name}, {title}: {gap_found(name, 2000, **layout):.1%}")
        print(f"{name}, a true gap: {gap_found(name, 1000, (20, 20), eer=0.05, loss=0.8):.1%}")
        print("{}: {:.4f} needs {} speakers, power {:.1%}".format(name, *planned_power(name, 1000)))
