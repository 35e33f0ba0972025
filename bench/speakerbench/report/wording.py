"""Numbers and lists as a report prints them."""

import math
from collections.abc import Sequence

from speakerbench.report.tables import TableEntry
from speakerbench.stats.metrics import ACCURACY, Metric

BLANK = "–"
NO_SCORES = {"failed": "failed", "not_applicable": "n/a"}


def percent(rate: float) -> str:
    """Without the sign. Only a rate of exactly 0 or 1 is printed as such."""
    if math.isnan(rate):
        return BLANK
    if 0 < rate < 0.0005 or 0.9995 <= rate < 1:
        return "<0.1" if rate < 0.5 else ">99.9"
    return f"{100 * rate:.1f}"


def metric_text(value: float, metric: Metric, sign: str = "") -> str:
    """A percentage, with `sign` after it, or else a plain number."""
    if metric.percent and 0 <= value <= 1:
        return percent(value) + sign
    return BLANK if math.isnan(value) else _digits(value, metric) + sign * metric.percent


def points(difference: float, metric: Metric = ACCURACY) -> str:
    """A signed difference: of rates, in percentage points."""
    return _digits(difference, metric, "+")


def _digits(value: float, metric: Metric, sign: str = "") -> str:
    if metric.percent:
        text = f"{100 * value:{sign}z.1f}"
    else:
        # A plugin's metric may be of any size.
        text = format(value, f"{sign}z{'.3f' if metric.formula else '.4g'}")
    return text.replace("-", "−").replace("inf", "∞")


def capitalised(phrase: str) -> str:
    """Unlike `str.capitalize`, it leaves "EER" whole."""
    return phrase[:1].upper() + phrase[1:]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], most: int = 3) -> str:
    """Such as "a, b and c", or "a, b and 5 others"."""
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def rate_entry(
    rate: float,
    low: float = math.nan,
    high: float = math.nan,
    strong: bool = False,
    metric: Metric = ACCURACY,
) -> TableEntry:
    if math.isnan(rate):
        return TableEntry(BLANK)
    ends = () if math.isnan(low) else (_digits(low, metric), _digits(high, metric))
    interval = (" to " if low < 0 else "–").join(ends)
    return TableEntry(metric_text(rate, metric), rate, interval, strong)


def difference_entry(
    difference: float, low: float, high: float, strong: bool = False, metric: Metric = ACCURACY
) -> TableEntry:
    interval = f"{points(low, metric)} to {points(high, metric)}"
    return TableEntry(points(difference, metric), difference, interval, strong)


def p_entry(p_value: float) -> TableEntry:
    return TableEntry("<0.001" if p_value < 0.001 else f"{p_value:.3f}", p_value)


def number_entry(value: float, style: str = ".3f") -> TableEntry:
    if math.isinf(value):
        return TableEntry("infinite")
    return TableEntry(BLANK) if math.isnan(value) else TableEntry(format(value, style), value)
