"""How many speakers a paired test would need."""

import math
from dataclasses import replace

from speakerbench.errors import InputError
from speakerbench.stats.estimates import ALPHA, Estimate, difference, t_quantile

POWER = 0.8


def speakers_needed(
    first: Estimate, second: Estimate, gap: float, speakers: int, power: float, alpha: float = ALPHA
) -> int:
    """With which the test of these two, now on `speakers`, would find a true difference `gap`.

    New speakers are taken to be like these, with as many trials each. The variance then falls as
    one over their number.
    """
    if not 0 < abs(gap) < first.limits[1] - first.limits[0]:
        raise InputError(
            f"difference is {gap:g}: give it in the metric's own unit, as 0.02 for two points."
        )
    if not 0.5 <= power < 1:
        raise InputError(f"power is {power:g}: give a chance from 0.5 to below 1, such as 0.8.")
    # The test's least variance depends on the difference, so it is taken at the one to be found.
    found = difference(replace(first, value=second.value + gap), second)
    if not found.degrees:
        raise InputError("One speaker does not show how speakers vary. Plan from a larger run.")

    def enough(count: int) -> int:
        """By the quantiles for `count` speakers."""
        degrees = max((found.degrees + 1) * count / speakers - 1, 1.0)
        quantiles = t_quantile(degrees, 1 - alpha / 2) + t_quantile(degrees, power)
        return math.ceil(speakers * (quantiles * found.standard_error / gap) ** 2)

    count = max(enough(10**12), 2)
    while count < enough(count):
        count += 1
    return count
