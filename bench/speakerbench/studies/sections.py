"""A page's sections on claims and on declared tables, as Markdown."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from speakerbench.analysis.estimates import Interval
from speakerbench.reporting import escape
from speakerbench.reporting.charts.kinds import Chart
from speakerbench.reporting.tables import Column, Entry, markdown_table
from speakerbench.reporting.wording import BLANK, counted, listed, points, rate_entry
from speakerbench.studies.claims import VERDICTS, Judged
from speakerbench.studies.declaration import Tabulation
from speakerbench.studies.parts import Part, pairs


@dataclass(frozen=True)
class Section:
    """All of its text is Markdown."""

    title: str
    blocks: Sequence[str]
    charts: Mapping[str, Chart] = field(default_factory=dict)
    """By path within the study's folder."""
    finding: str = ""


def difference_entry(difference: Interval) -> Entry:
    interval = f"{points(difference.low)} to {points(difference.high)}"
    return Entry(points(difference.value), difference.value, interval)


def p_entry(p_value: float) -> Entry:
    return Entry("<0.001" if p_value < 0.001 else f"{p_value:.3f}")


def tally(judged: Iterable[Judged]) -> dict[str, int]:
    """Of the paper's claims alone."""
    counts = Counter(one.verdict for one in judged if one.claim.paper)
    return {verdict: counts[verdict] for verdict in VERDICTS if counts[verdict]}


def tally_text(counts: Mapping[str, int]) -> str:
    several = {"holds": "hold", "does not hold": "do not hold"}
    phrases = [] if counts.get("holds") else ["none holds"]
    for verdict in (verdict for verdict in VERDICTS if counts.get(verdict)):
        count = counts[verdict]
        plain = f"{'is' if count == 1 else 'are'} {verdict}"
        said = plain if verdict not in several else verdict if count == 1 else several[verdict]
        phrases.append(f"{count} {said}")
    return listed(phrases, len(VERDICTS))


def claims_section(judged: Sequence[Judged]) -> Section:
    tests = counted(sum(one.difference is not None for one in judged), "test")
    blocks = [
        "Differences are in points of accuracy, with 95% intervals. A claim **holds**, or **does "
        "not hold**, where a paired test over speakers finds a difference in its direction, or "
        f"against it, at 5% after Holm's correction for these {tests}. The verdict is on the "
        "direction alone, and the intervals are not corrected. † marks a difference of the "
        "paper's that lies outside our interval."
    ]
    several = len({one.part.source.key for one in judged}) > 1
    if papers := [one for one in judged if one.claim.paper]:
        blocks.append(_claims_table(papers, several))
    if ours := [one for one in judged if not one.claim.paper]:
        blocks += ["These are our own questions, not the paper's.", _claims_table(ours, several)]
    outcomes: dict[str, list[str]] = {}
    for one in judged:
        if one.claim.headline and one.difference:
            entry = difference_entry(one.difference)
            size = f"{entry.text} points, 95% interval {entry.detail}"
            outcome = f"{one.verdict} on {one.part.source.title} ({size})"
            outcomes.setdefault(one.claim.text, []).append(outcome)
    finding = " ".join(f'"{text}": {"; ".join(each)}.' for text, each in outcomes.items())
    return Section("Claim by claim", blocks, finding=escape.markdown(finding))


def _claims_table(judged: Sequence[Judged], with_corpus: bool) -> str:
    with_paper = bool(judged[0].claim.paper)
    columns: list[str | Column] = [
        "Claim",
        *["Corpus"] * with_corpus,
        *[Column("Paper", True)] * with_paper,
        Column("Ours", True),
        Column("p (Holm)", True),
        "Verdict",
    ]
    rows: list[list[str | Entry]] = [
        [
            one.claim.text,
            *[one.part.source.title] * with_corpus,
            *[_paper_entry(one)] * with_paper,
            difference_entry(one.difference) if one.difference else BLANK,
            p_entry(one.p_holm) if one.difference else BLANK,
            Entry(one.verdict, strong=one.verdict in ("holds", "does not hold")),
        ]
        for one in judged
    ]
    return markdown_table(columns, rows)


def _paper_entry(one: Judged) -> Entry:
    paper, ours = one.claim.paper, one.difference
    if isinstance(paper, str):
        return Entry(paper)
    is_outside = ours is not None and not ours.low <= paper / 100 <= ours.high
    return Entry(points(paper / 100) + " †" * is_outside)


def table_section(table: Tabulation, part: Part) -> Section:
    chosen = {heading: part.cells(table.where, own) for heading, own in table.columns.items()}
    chosen = {heading: cells for heading, cells in chosen.items() if not cells.empty}
    every = part.cells(table.where)
    # A value that the user's protocol does not sweep has no column.
    keys = {heading: column for heading, column in table.rows.items() if column in every}
    if every.groupby(["dataset", *keys.values()])["protocol"].nunique().max() > 1:
        keys["Protocol"] = "protocol"
    columns: list[str | Column] = list(keys)
    for heading in chosen:
        columns += [Column(f"{heading}, paper", True)] * (heading in table.paper)
        columns.append(Column(f"{heading}, ours" if heading in table.paper else heading, True))
    rows = []
    for values, group in every.groupby(list(keys.values()), sort=False):
        labels = [value if isinstance(value, str) else f"{value:g}" for value in values]
        row: list[str | Entry] = [*labels]
        for heading, cells in chosen.items():
            if heading in table.paper:
                figure = table.paper[heading].get(", ".join(labels))
                row.append(BLANK if figure is None else f"{figure:g}")
            own = cells[cells.index.isin(group.index)]
            if own.empty:
                row.append(BLANK)
                continue
            mean = part.analysis.mean(own["protocol"].iloc[0], pairs(own))
            row.append(rate_entry(mean.value, mean.low if table.intervals else math.nan, mean.high))
        rows.append(row)
    return Section(table.title, [table.caption, markdown_table(columns, rows)])
