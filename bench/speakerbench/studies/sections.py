"""A page's sections on claims and on declared tables."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from speakerbench.report.document import Block, Listing, Paragraph
from speakerbench.report.tables import BLANK, Header, ReportTable, TableEntry, TableRow
from speakerbench.report.wording import (
    counted,
    difference_entry,
    listed,
    p_entry,
    points,
    rate_entry,
)
from speakerbench.stats.estimates import Interval
from speakerbench.stats.planning import POWER
from speakerbench.studies.claims import VERDICTS, Judged
from speakerbench.studies.declaration import Tabulation
from speakerbench.studies.parts import StudyRun, pairs


@dataclass(frozen=True)
class Topic:
    """A section of a study's page, and the sentence that it adds to the study's findings."""

    title: str
    blocks: Sequence[Block]
    finding: str = ""


def tally(judged: Iterable[Judged]) -> dict[str, int]:
    """Of the paper's claims alone."""
    counts = Counter(one.verdict for one in judged if one.claim.paper)
    return {verdict: counts[verdict] for verdict in VERDICTS if counts[verdict]}


def tally_text(counts: Mapping[str, int]) -> str:
    """A sentence, or nothing where the paper made no claim."""
    verbs = {"holds": "hold", "does not hold": "do not hold"}
    total, phrases = sum(counts.values()), list[str]()
    compared = counted(total, "comparison")
    for verdict in (verdict for verdict in VERDICTS if counts.get(verdict)):
        count = str(counts[verdict])
        if not phrases:
            count = f"{'all' if counts[verdict] == total else f'{count} of'} {compared}"
        phrases.append(f"{verbs.get(verdict, f'are {verdict}')} in {count}")
    return f"The paper's claims {listed(phrases, len(VERDICTS))}." if phrases else ""


def claims_section(judged: Sequence[Judged], subject: str) -> Topic:
    tests = counted(sum(one.difference is not None for one in judged), "test")
    explanation = (
        "Differences are in points of accuracy, with uncorrected 95% intervals. A claim holds if a "
        "paired test over speakers finds a difference in its direction, and does not hold if it "
        f"finds one against it, at 5% after Holm's correction for these {tests}. Too close to call "
        "is no refutation: the interval shows how large an effect could have been missed. "
        "† marks a difference of the paper's that lies outside our interval."
    )
    if any(one.settled_by for one in judged):
        explanation += (
            f" The last column says how many such speakers would settle a claim, with {POWER:.0%} "
            "power after the correction, if the true difference is the one that we measured, or "
            "one point where that is smaller."
        )
    blocks: list[Block] = []
    several = len({one.part.source.key for one in judged}) > 1
    if papers := [one for one in judged if one.claim.paper]:
        blocks.append(Listing(_claims_table(papers, several)))
    if ours := [one for one in judged if not one.claim.paper]:
        caption = "These are our own questions, not the paper's."
        blocks.append(Listing(_claims_table(ours, several), caption=caption))
    phrases: dict[str, list[str]] = {}
    for one in judged:
        if one.claim.headline and one.difference:
            phrases.setdefault(one.part.source.title, []).append(_standing(one, one.difference))
    finding = " ".join(
        f"{subject.format(corpus=corpus)} {', and '.join(each)}."
        for corpus, each in phrases.items()
    )
    return Topic("Claim by claim", [Paragraph(explanation), *blocks], finding)


def _standing(one: Judged, difference: Interval) -> str:
    if one.verdict == "too close to call":
        interval = _difference(difference).detail
        why = " after Holm's correction" * (not difference.low <= 0 <= difference.high)
        return (
            f"is not significantly different from {one.claim.headline}{why} "
            f"(95% interval {interval} points)"
        )
    side = "ahead of" if one.verdict == "holds" else "behind"
    return f"is {100 * abs(difference.value):.1f} points {side} {one.claim.headline}"


def _claims_table(judged: Sequence[Judged], with_corpus: bool) -> ReportTable:
    return ReportTable.from_rows(
        {
            "Claim": one.claim.text,
            "Corpus": one.part.source.title if with_corpus else None,
            Header("Paper", True): _paper_entry(one) if one.claim.paper else None,
            Header("Ours", True): _difference(one.difference) if one.difference else BLANK,
            Header("p (Holm)", True): p_entry(one.p_holm) if one.difference else BLANK,
            "Verdict": TableEntry(one.verdict, strong=one.verdict in ("holds", "does not hold")),
            Header("Speakers to settle it", True): one.settled_by and _plan_entry(*one.settled_by),
        }
        for one in judged
    )


def _difference(found: Interval) -> TableEntry:
    return difference_entry(found.value, found.low, found.high)


def _plan_entry(speakers: int, gap: float) -> TableEntry:
    return TableEntry(f"{speakers:,}", speakers, f"for {100 * gap:.1f} points")


def _paper_entry(one: Judged) -> TableEntry:
    paper, ours = one.claim.paper, one.difference
    if isinstance(paper, str):
        return TableEntry(paper)
    is_outside = ours is not None and not ours.low <= paper / 100 <= ours.high
    return TableEntry(points(paper / 100) + " †" * is_outside)


def table_section(table: Tabulation, part: StudyRun) -> Topic:
    chosen = {heading: part.cells(table.where, own) for heading, own in table.columns.items()}
    chosen = {heading: cells for heading, cells in chosen.items() if not cells.empty}
    every = part.cells(table.where)
    # A value that the user's protocol does not sweep has no column.
    keys = {heading: column for heading, column in table.rows.items() if column in every}
    if every.groupby(["dataset", *keys.values()])["protocol"].nunique().max() > 1:
        keys["Protocol"] = "protocol"
    rows = []
    for values, group in every.groupby(list(keys.values()), sort=False):
        labels = [value if isinstance(value, str) else f"{value:g}" for value in values]
        row: TableRow = dict(zip(keys, labels, strict=True))
        for heading, cells in chosen.items():
            if heading in table.paper:
                figure = table.paper[heading].get(", ".join(labels))
                text = BLANK if figure is None else f"{figure:.{table.paper_decimals}f}"
                row[Header(f"{heading}, paper", True)] = text
            ours = Header(heading + ", ours" * (heading in table.paper), True)
            row[ours] = _mean_entry(part, cells[cells.index.isin(group.index)], table.intervals)
        rows.append(row)
    return Topic(table.title, [Listing(ReportTable.from_rows(rows), caption=table.caption)])


def _mean_entry(part: StudyRun, cells: pd.DataFrame, with_interval: bool) -> TableEntry:
    if cells.empty:
        return TableEntry(BLANK)
    mean = part.analysis.mean(cells["protocol"].iloc[0], pairs(cells))
    return rate_entry(mean.value, mean.low if with_interval else math.nan, mean.high)
