"""How often the intervals of the metrics that are not counts of errors cover the truth.

`python -m tests.bench.cost_simulation` prints the figures in the docs. A `Family`'s true value
comes from the laws of its scores, by quadrature, and owes nothing to the code under test.
"""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special, stats

from speakerbench.commands.metrics import metric_record
from speakerbench.stats.cells import Evaluator
from speakerbench.stats.estimates import interval
from speakerbench.stats.metrics import metrics_of
from speakerbench_plugins.metrics.standard import ActDcf, Cllr, Fnmr, MinCllr, MinDcf
from tests.bench.fake_runs import fake_trials

_GRID = np.linspace(-12, 20, 32_001)


@dataclass(frozen=True)
class Family:
    """Non-targets are standard normal, with parts shared by each speaker and by each pair.

    Targets have unit noise about their speaker's mean: `skill`, plus a normal draw of deviation
    `spread`, minus an exponential one of mean `tail`. Scores are scaled to rough log-likelihood
    ratios, and `shift` miscalibrates them.
    """

    skill: float
    spread: float = 0.5
    tail: float = 0.0
    shared: float = 0.25
    is_balanced: bool = True
    shift: float = 0.0

    def llr(self, scores):
        gap = self.skill - self.tail
        return 0.8 * gap * (scores - 0.48 * gap) + self.shift

    def trials(self, speakers, probes):
        rng = np.random.default_rng(0)
        uneven = np.ceil(probes * rng.lognormal(-0.125, 0.5, speakers)).astype(int)
        return fake_trials(speakers, probes if self.is_balanced else uneven, identification=False)

    def draw(self, trials, rng):
        count, voice = len(trials.speakers), trials.probe_speaker[trials.probe]
        means = rng.normal(self.skill, self.spread, count) - self.tail * rng.exponential(1, count)
        own, pair = rng.standard_normal(count), rng.standard_normal((count, count))
        likeness = self.shared * (own + own[:, None] + (pair + pair.T) / math.sqrt(2))
        noise = rng.standard_normal(len(voice))
        others = likeness[voice, trials.model] + math.sqrt(1 - 3 * self.shared**2) * noise
        return self.llr(np.where(trials.target, means[voice] + noise, others)).astype(np.float32)

    @cached_property
    def _laws(self):
        """Of target and non-target scores."""
        scale = math.hypot(1, self.spread)
        lowered = stats.exponnorm(max(self.tail, 1e-3) / scale, -self.skill, scale)
        return lowered.sf(-_GRID), stats.norm.sf(_GRID), lowered.pdf(-_GRID), stats.norm.pdf(_GRID)

    def truth(self, method) -> float:
        (miss, alarm, own, other), llr = self._laws, self.llr(_GRID)
        if method.name == "fnmr":
            return float(np.interp(stats.norm.isf(method.fmr), _GRID, miss))
        if method.name.endswith("dcf"):
            costs = miss + (1 / method.prior - 1) * alarm
            at_bayes = np.interp(-special.logit(method.prior), llr, costs)
            return float(costs.min() if method.name == "min_dcf" else at_bayes)
        if method.name == "min_cllr":
            # Far below the non-targets a wider law of targets is the likelier again.
            llr = np.minimum.accumulate(np.log(own / other)[::-1])[::-1]
        loss = own * np.logaddexp(0, -llr) + other * np.logaddexp(0, llr)
        return float(loss.sum() * (_GRID[1] - _GRID[0]) / (2 * math.log(2)))


@dataclass(frozen=True)
class Embeddings:
    """Cosines of noisy unit vectors. Speakers are of two sexes, and some are noisier than others.

    The truth is measured on 200,000 speakers, each against their own model and 15 others.
    """

    noise: float
    scale: float
    centre: float

    def trials(self, speakers, probes):
        return fake_trials(speakers, probes, identification=False)

    def _spoken(self, count, probe_speaker, rng):
        voices, noise = rng.standard_normal((count, 32)), self.noise * rng.lognormal(0, 0.2, count)
        voices[:, 0] += rng.choice([-2, 2], count)
        for who, share in ((np.arange(count), 0.6), (probe_speaker, 1)):
            heard = voices[who] + share * noise[who, None] * rng.standard_normal((len(who), 32))
            yield heard / np.linalg.norm(heard, axis=1, keepdims=True)

    def draw(self, trials, rng):
        models, probes = self._spoken(len(trials.speakers), trials.probe_speaker, rng)
        return (self.scale * (probes @ models.T - self.centre)).ravel().astype(np.float32)

    @cached_property
    def _population(self):
        models, probes = self._spoken(200_000, np.arange(200_000), np.random.default_rng(0))
        cosines = np.concatenate([np.vecdot(models, np.roll(probes, k, 0)) for k in range(16)])
        return self.scale * (cosines - self.centre), np.arange(len(cosines)) < len(models)

    def truth(self, method) -> float:
        return method.measure(*self._population)


FAMILIES = {
    "normal, EER 10%": Family(2.7),
    "normal, EER 2%": Family(4.35),
    "heavy tail, unbalanced": Family(5.3, spread=0.0, tail=0.7, is_balanced=False),
    "strong speaker effects, miscalibrated": Family(4.0, spread=1.0, shared=0.45, shift=1.5),
    "embeddings, good": Embeddings(0.6, 25, 0.42),
    "embeddings, noisy": Embeddings(0.9, 15, 0.33),
}


def coverages(family, methods, speakers: int, probes: int, samples: int) -> list[float]:
    trials, rng = family.trials(speakers, probes), np.random.default_rng(1)
    labels = [str(at) for at in range(len(methods))]
    metrics = metrics_of(map(metric_record, labels, methods))
    evaluator = Evaluator.of(trials, [metrics[label] for label in labels])
    truths, covered = [family.truth(method) for method in methods], []
    for _ in range(samples):
        found = evaluator.measure(family.draw(trials, rng), llr=True).estimates
        bounds = map(interval, found.values())
        covered.append([b.low <= truth <= b.high for b, truth in zip(bounds, truths, strict=True)])
    return np.mean(covered, axis=0).tolist()


def main():
    exact = [MinDcf(), MinDcf(prior=0.05), ActDcf(), Cllr()]
    print("minDCF(0.01), minDCF(0.05), actDCF(0.01), Cllr; then minCllr, FNMR at 1%")
    for (name, family), size in itertools.product(FAMILIES.items(), ((10, 20), (30, 8), (100, 4))):
        found = coverages(family, exact, *size, 1000)
        found += coverages(family, [MinCllr(), Fnmr()], *size, 200) if size[0] == 30 else []
        print(f"{name}, {size[0]} speakers:", *(f"{share:.1%}" for share in found), flush=True)


if __name__ == "__main__":
    main()
