"""The standard metrics, which any run can be measured by from its scores alone, with no plugin."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from speakerbench.contracts.arrays import Float32, Mask
from speakerbench.results.trials import Trials
from speakerbench.stats.detection import Roc
from speakerbench.stats.identification import Identifier

OF_ROC: Mapping[str, Callable[..., float]] = {
    "eer": Roc.eer,
    "min_dcf": lambda roc, *priors: float(np.mean([roc.min_dcf(prior) for prior in priors])),
    "act_dcf": lambda roc, *priors: float(np.mean([roc.act_dcf(prior) for prior in priors])),
    "cllr": Roc.cllr,
    "min_cllr": Roc.min_cllr,
    "fnmr": Roc.fnmr,
}


def standard_metric(scores: ArrayLike, targets: ArrayLike, name: str, *arguments: float) -> float:
    """Compute a built-in metric, for a metric of your own that builds on it.

    Args:
        scores: As `Metric.measure` gets them.
        targets: As `Metric.measure` gets them.
        name: "accuracy", "eer", "cllr", "min_cllr", "min_dcf", "act_dcf" or "fnmr".
        *arguments: For a DCF, the priors to average over. For "fnmr", the false match rate.

    Returns:
        The metric's value. A rate is a fraction.
    """
    given = np.asarray(scores, np.float32), np.asarray(targets, np.bool_)
    return _accuracy(*given) if name == "accuracy" else OF_ROC[name](Roc.of(*given), *arguments)


def _accuracy(scores: Float32, targets: Mask) -> float:
    probe, model = np.indices(scores.shape, np.int32).reshape(2, -1)
    probes, models = (np.zeros(count, np.int32) for count in scores.shape)
    names = np.array([""]), models.astype(str), models, probes.astype(str), probes
    identifier = Identifier.of(Trials(*names, probe, model, targets.ravel(), True))
    return identifier.measure(scores.ravel())[0].value if identifier else np.nan
