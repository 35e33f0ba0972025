"""What a metric is asked."""

import math

import numpy as np

from speakerbench.commands.check_plugin.check import (
    Check,
    Checklist,
    Outputs,
    Subject,
    determinism,
    require,
    trying,
)
from speakerbench.commands.metrics import call_metric, metric_record
from speakerbench.contracts.arrays import Float32, Mask


def _trials(skill: float = 3.0) -> tuple[Float32, Mask]:
    """A row for each probe. The scores are calibrated log-likelihood ratios."""
    targets = np.tile(np.eye(10, dtype=np.bool_), (40, 1))
    scores = np.random.default_rng(0).normal(skill**2 * (targets - 0.5), skill)
    return scores.astype(np.float32), targets


def _measure(subject: Subject, scores: Float32, targets: Mask) -> float:
    method = subject.fresh()
    if not metric_record(method.name, method).identification:
        scores, targets = scores.ravel(), targets.ravel()
    return call_metric(method, scores.copy(), targets.copy())


def _sample(subject: Subject) -> Outputs:
    return [np.array(_measure(subject, *_trials()))]


def _order(subject: Subject) -> None:
    scores, targets = _trials()
    values = _measure(subject, scores, targets), _measure(subject, scores[::-1], targets[::-1])
    require(
        math.isclose(*values, rel_tol=1e-4, abs_tol=1e-6),
        "the same trials in another order gave another value.",
    )


def _direction(subject: Subject) -> None:
    good, poor = (_measure(subject, *_trials(skill)) for skill in (4.0, 0.5))
    higher_is_better = getattr(subject.fresh(), "higher_is_better", False)
    require(
        good == poor or (good > poor) == higher_is_better,
        f"a good system got {good:g} and a poor one {poor:g}, so it would rank them backwards. "
        f"Set `higher_is_better: ClassVar = {not higher_is_better}`.",
    )


def _awkward_scores(subject: Subject) -> None:
    scores, targets = _trials()
    with trying("tied scores"):
        _measure(subject, scores.round(), targets)
    with trying("a failed probe, whose scores are minus infinity"):
        scores[0] = -np.inf
        # The cost of a log-likelihood ratio of minus infinity may rightly be infinite.
        if not getattr(subject.fresh(), "needs_llr", False):
            _measure(subject, scores, targets)


CHECKLIST = Checklist(
    Check("one number", _sample, "It gets float32 scores and boolean targets, of one shape."),
    (
        determinism(_sample, "the same trials gave two values. Seed any random generator."),
        Check("order of trials", _order, "Depend on no trial's position."),
        Check("direction", _direction, "It must measure good and poor systems alike."),
        Check(
            "ties and failed trials",
            _awkward_scores,
            "Count a failed trial as rejected, for instance by raising it to a floor.",
        ),
    ),
    _sample,
)
