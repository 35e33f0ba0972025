"""Numbers and lists as a report prints them."""

import math
from collections.abc import Sequence

from speakerbench.report.tables import BLANK, TableEntry
from speakerbench.stats.metrics import ACCURACY, RunMetric

NO_SCORES = {"failed": "failed", "not_applicable": "n/a"}


def percent(rate: float, decimals: int = 1) -> str:
    """Without the sign. Only a rate of exactly 0 or 1 is printed as such."""
    if math.isnan(rate):
        return BLANK
    step = 10.0**-decimals
    if 0 < rate < step / 200 or 1 - step / 200 <= rate < 1:
        return f"<{step:.{decimals}f}" if rate < 0.5 else f">{100 - step:.{decimals}f}"
    return f"{100 * rate:.{decimals}f}"


def decimals_of(metric: RunMetric, is_trial_list: bool = False) -> int | None:
    """As the field prints them. A plugin's metric may be of any size, so it has no fixed number."""
    if metric.percent:
        return 2 if is_trial_list else 1
    return 3 if metric.formula else None


def metric_text(
    value: float, metric: RunMetric, sign: str = "", decimals: int | None = None
) -> str:
    """A percentage, with `sign` after it, or else a plain number."""
    if metric.percent and 0 <= value <= 1:
        return percent(value, 1 if decimals is None else decimals) + sign
    return BLANK if math.isnan(value) else _digits(value, metric, decimals) + sign * metric.percent


def points(difference: float, metric: RunMetric = ACCURACY, decimals: int | None = None) -> str:
    """A signed difference: of rates, in percentage points."""
    return _digits(difference, metric, decimals, "+")


def _digits(value: float, metric: RunMetric, decimals: int | None, sign: str = "") -> str:
    decimals = decimals_of(metric) if decimals is None else decimals
    style = f"{sign}z.4g" if decimals is None else f"{sign}z.{decimals}f"
    text = format(100 * value if metric.percent else value, style)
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
    comma = "; " if any(", " in name for name in names) else ", "
    return " and ".join(filter(None, [comma.join(names[:-1]), *names[-1:]]))


def rate_entry(
    rate: float,
    low: float = math.nan,
    high: float = math.nan,
    strong: bool = False,
    metric: RunMetric = ACCURACY,
    decimals: int | None = None,
) -> TableEntry:
    if math.isnan(rate):
        return TableEntry(BLANK)
    ends = () if math.isnan(low) else (_digits(end, metric, decimals) for end in (low, high))
    interval = (" to " if low < 0 else "–").join(ends)
    return TableEntry(metric_text(rate, metric, "", decimals), rate, interval, strong)


def difference_entry(
    difference: float,
    low: float,
    high: float,
    strong: bool = False,
    metric: RunMetric = ACCURACY,
    decimals: int | None = None,
) -> TableEntry:
    value, *ends = (points(each, metric, decimals) for each in (difference, low, high))
    return TableEntry(value, difference, " to ".join(ends), strong)


def p_entry(p_value: float) -> TableEntry:
    return TableEntry("<0.001" if p_value < 0.001 else f"{p_value:.3f}", p_value)


def number_entry(value: float, style: str = ".3f") -> TableEntry:
    if math.isinf(value):
        return TableEntry("infinite")
    return TableEntry(BLANK) if math.isnan(value) else TableEntry(format(value, style), value)
