"""A verdict as text for a terminal, Markdown for a pull request, and JUnit XML for CI."""

import statistics
from collections.abc import Sequence
from xml.etree import ElementTree

from speakerbench.commands.compare.judging import LARGE_DROP
from speakerbench.commands.compare.verdict import GateCheck, GateVerdict
from speakerbench.report import escape
from speakerbench.report.document import Bullets, Listing, Paragraph
from speakerbench.report.markdown import markdown_blocks
from speakerbench.report.plain_text import plain_text
from speakerbench.report.tables import Header, ReportTable
from speakerbench.report.wording import counted
from speakerbench.stats.metrics import ACCURACY, METRICS, RunMetric

# Code hosts cut a comment off at about 65,000 characters.
_MOST_FAILURES = 50
_MOST_PASSES = 10
_COLUMNS = (
    Header("Outcome"),
    Header("System"),
    Header("Condition"),
    Header("Metric"),
    Header("Base", numeric=True),
    Header("New", numeric=True),
    Header("Worse by (95%)", numeric=True),
    Header("p (Holm)", numeric=True),
    Header("Detectable", numeric=True),
)


def as_text(verdict: GateVerdict) -> str:
    return plain_text([Paragraph(_headline(verdict)), *_body(verdict)])


def as_markdown(verdict: GateVerdict) -> str:
    body = "\n\n".join(filter(None, markdown_blocks(_body(verdict))))
    return f"### {_headline(verdict)}\n\n{body}\n"


def as_junit(verdict: GateVerdict) -> str:
    """One test case for each check."""
    counts = {
        "tests": str(len(verdict.checks)),
        "failures": str(len(verdict.failures)),
        "errors": "0",
    }
    suites = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(suites, "testsuite", counts, name="speakerbench compare")
    for check in verdict.checks:
        subject = check.evidence.metric.name if check.evidence else "status"
        case = ElementTree.SubElement(
            suite,
            "testcase",
            classname=escape.printable(check.system),
            name=escape.printable(f"{subject}: {check.condition} [{check.protocol}]"),
        )
        message = escape.printable(_sentence(check))
        if check.outcome == "pass":
            ElementTree.SubElement(case, "system-out").text = message
        else:
            ElementTree.SubElement(
                case, "failure", type=check.outcome, message=message
            ).text = message
    if said := "\n".join(map(escape.printable, (*verdict.cautions, *verdict.notes))):
        ElementTree.SubElement(suite, "system-out").text = said
    ElementTree.indent(suites)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(suites, "unicode")}\n'


def _body(verdict: GateVerdict) -> tuple[Listing, Bullets]:
    return Listing(ReportTable.of(_COLUMNS, _rows(verdict))), Bullets(_remarks(verdict))


def _headline(verdict: GateVerdict) -> str:
    checks = counted(len(verdict.checks), "check")
    if verdict.passed:
        return f"No regression in {checks}"
    return f"Regression: {len(verdict.failures)} of {checks} failed"


def _shown(verdict: GateVerdict) -> Sequence[GateCheck]:
    """The failures or, where there are none, the largest drops."""
    checks = verdict.failures or verdict.checks
    worst_first = sorted(checks, key=lambda c: -c.evidence.drop.value if c.evidence else -2)
    return worst_first[: _MOST_PASSES if verdict.passed else _MOST_FAILURES]


def _rows(verdict: GateVerdict) -> list[list[str]]:
    several = len({check.protocol for check in verdict.checks}) > 1
    rows = []
    for check in _shown(verdict):
        numbers = [""] * 6
        if found := check.evidence:
            drop, metric = found.drop, found.metric
            by, low, high = (_points(each, metric) for each in (drop.value, drop.low, drop.high))
            numbers = [
                metric.name,
                _value(found.base, metric),
                _value(found.new, metric),
                f"{by} ({low} to {high})",
                f"{found.p_holm:.2g}",
                _points(found.detectable, metric),
            ]
        condition = f"{check.condition} [{check.protocol}]" if several else check.condition
        rows.append([check.outcome, check.system, condition, *numbers])
    return rows


def _remarks(verdict: GateVerdict) -> list[str]:
    shown = _shown(verdict)
    remarks = [f"{check.outcome.capitalize()}: {check.reason}" for check in shown if check.reason]
    if len(shown) < len(verdict.failures or verdict.checks):
        remarks.append(f"These are the {len(shown)} worst. The JUnit file lists every check.")
    passes = (c.evidence for c in verdict.checks if c.evidence and c.outcome == "pass")
    drops = [found.drop.value for found in passes if found.metric.name in METRICS]
    if unproven := [drop for drop in drops if drop >= LARGE_DROP and drop > verdict.tolerance]:
        remarks.append(
            f"Warning: {counted(len(unproven), 'check')} passed with a drop of up to "
            f"{_points(max(unproven))} points, which so few trials cannot tell from chance. "
            "Add speakers or probes."
        )
    by_metric: dict[RunMetric, list[float]] = {}
    for found in filter(None, (check.evidence for check in verdict.checks)):
        by_metric.setdefault(found.metric, []).append(found.detectable)
    if any(metric.percent for metric in by_metric):
        remarks.append(
            f"Changes are in percentage points. The tolerance is {_points(verdict.tolerance)}."
        )
    if plain := [metric.name for metric in by_metric if not metric.percent]:
        remarks.append(
            f"In {', '.join(plain)}, changes are in the metric's own units, and the tolerance is "
            f"{verdict.tolerance:g}."
        )
    for metric, drops in by_metric.items():
        least, median, most = (_points(of(drops), metric) for of in (min, statistics.median, max))
        span = "" if least == most else f" in the median check, and from {least} to {most} over all"
        remarks.append(f"Smallest detectable drop, {metric.name}: {median}{span}.")
    return list(dict.fromkeys([*verdict.cautions, *remarks, *verdict.notes]))


def _sentence(check: GateCheck) -> str:
    if not (found := check.evidence):
        return f"{check.outcome}: {check.reason}"
    metric = found.metric
    base, new = _value(found.base, metric), _value(found.new, metric)
    detectable = _points(found.detectable, metric) + " points" * metric.percent
    return (
        f"{check.outcome}: {metric.name} went from {base} to {new} "
        f"(Holm p = {found.p_holm:.2g}; detectable drop {detectable})"
    )


def _value(value: float, metric: RunMetric) -> str:
    return format(value, ".2%" if metric.percent else "z.4g")


def _points(change: float, metric: RunMetric = ACCURACY) -> str:
    change = min(change, metric.limits[1] - metric.limits[0])
    return f"{100 * change:z.2f}" if metric.percent else f"{change:z.4g}"
