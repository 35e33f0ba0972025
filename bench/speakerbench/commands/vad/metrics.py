"""Miss, false alarm, balanced accuracy and detection error, with their intervals."""

import math
from dataclasses import dataclass

import numpy as np

from speakerbench.contracts.arrays import Float64
from speakerbench.stats.estimates import (
    ALPHA,
    Estimate,
    Interval,
    degrees_of_freedom,
    interval,
    mean_of,
    speaker_deviations,
    t_quantile,
)

# The spread between speakers sets an interval. This bounds it from below, where they all agree.
_DECISIONS_A_SECOND = 10
_UNDEFINED = Interval(math.nan, math.nan, math.nan)


@dataclass(frozen=True)
class Measures:
    """Each is NaN where the labels lack the speech, or the non-speech, that it is a share of."""

    miss: Interval
    false_alarm: Interval
    balanced_accuracy: Interval
    detection_error: Interval


def measures(tallies: Float64) -> Measures:
    """From one `Tally` a row, each of an independent speaker or recording."""
    speech, non_speech, missed, false_alarms = tallies.T
    rates = _rate(missed, speech), _rate(false_alarms, non_speech), balanced_accuracy(tallies)
    miss, false_alarm, balanced = (interval(rate) if rate else _UNDEFINED for rate in rates)
    return Measures(miss, false_alarm, balanced, _detection_error(tallies, miss, false_alarm))


def balanced_accuracy(tallies: Float64) -> Estimate | None:
    speech, non_speech, missed, false_alarms = tallies.T
    kept, rejected = _rate(speech - missed, speech), _rate(non_speech - false_alarms, non_speech)
    return mean_of([kept, rejected]) if kept and rejected else None


def _rate(part: Float64, whole: Float64) -> Estimate | None:
    if not whole.any():
        return None
    hits, trials = part * _DECISIONS_A_SECOND, whole * _DECISIONS_A_SECOND
    deviations = speaker_deviations(hits, trials)
    rate = float(part.sum() / whole.sum())
    return Estimate(rate, deviations, degrees_of_freedom(trials), float(trials.sum()))


def _detection_error(tallies: Float64, miss: Interval, false_alarm: Interval) -> Interval:
    """Errors over speech. It can pass 1, so its interval is Student's on the logarithm."""
    speech, non_speech, missed, false_alarms = tallies.T
    error = _rate(missed + false_alarms, speech)
    if error is None:
        return _UNDEFINED
    if not error.degrees:
        return Interval(error.value, 0.0, math.inf)
    spread = t_quantile(error.degrees, 1 - ALPHA / 2) * float(np.linalg.norm(error.deviations))
    with np.errstate(over="ignore"):
        factor = float(np.exp(spread / error.value)) if error.value else 1.0
    # Few errors say little of their own spread. The two rates' bounds allow for that.
    unseen = math.hypot(
        miss.high - miss.value,
        np.nan_to_num(false_alarm.high - false_alarm.value) * non_speech.sum() / speech.sum(),
    )
    high = max(error.value * factor, error.value + unseen)
    return Interval(error.value, error.value / factor, high)
