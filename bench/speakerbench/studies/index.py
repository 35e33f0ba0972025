"""The index of the studies, and their findings in a marked block of another page."""

import os
from collections import Counter
from pathlib import Path
from urllib.parse import quote

from speakerbench.errors import InputError
from speakerbench.results.json_files import read_json
from speakerbench.storage.atomic import write_text
from speakerbench.studies.declaration import NAMES
from speakerbench.studies.folder import GENERATED, SUMMARY_FILE, Summary
from speakerbench.studies.sections import tally_text

_OPEN, _CLOSE = b"<!-- findings -->", b"<!-- /findings -->"

_MOST_FINDINGS = 3
_INTRODUCTION = (
    "Three published studies repeated, their methods crossed, and a leaderboard. The papers' own "
    "corpora are private or not free, so compare the direction and size of effects, not digits. "
    "`speakerbench study` wrote every number and verdict of ours on these pages."
)


def write_index(out: Path) -> None:
    """Of every study that the folder holds, whenever it was written."""
    summaries = _summaries(out)
    findings = _findings(summaries, ".")
    pieces = [GENERATED, "# Reports", _INTRODUCTION, findings, "## The studies"]
    for name, summary in summaries.items():
        pieces.append(f"**[{summary.title}]({name}/README.md).**")
        if summary.verdicts:
            pieces[-1] += f" Of the paper's claims, {tally_text(summary.verdicts)}."
        if summary.finding not in findings:
            pieces[-1] += f" {summary.finding}"
    write_text(out / "README.md", "\n\n".join(filter(None, pieces)) + "\n")


def around_findings(page: Path) -> tuple[bytes, bytes]:
    """A page up to its marked block, and from the block's end."""
    before, opened, rest = page.read_bytes().partition(_OPEN)
    _, closed, after = rest.partition(_CLOSE)
    if not closed:
        raise InputError(
            f"{page} has no block for the findings: add the lines {_OPEN.decode()} and "
            f"{_CLOSE.decode()}"
        )
    return before + opened, closed + after


def write_findings(out: Path, page: Path) -> None:
    before, after = around_findings(page)
    way = quote(Path(os.path.relpath(out, page.parent)).as_posix())
    page.write_bytes(before + f"\n{_findings(_summaries(out), way)}\n".encode() + after)


def _summaries(out: Path) -> dict[str, Summary]:
    paths = {name: out / name / SUMMARY_FILE for name in NAMES}
    return {name: read_json(path, Summary) for name, path in paths.items() if path.is_file()}


def _findings(summaries: dict[str, Summary], way: str) -> str:
    """The first study's figure, the finding of each that tests no paper, and the papers' tally."""
    prefix = "" if way == "." else f"{way}/"
    figures = [
        f"![{summary.title}]({prefix}{name}/{summary.figure})"
        for name, summary in summaries.items()
        if summary.figure
    ]
    items = [
        f"- **[{summary.title}]({prefix}{name}/README.md).** {summary.finding}"
        for name, summary in summaries.items()
        if summary.finding and not summary.verdicts
    ]
    papers = {name: summary for name, summary in summaries.items() if summary.verdicts}
    if total := sum((Counter(summary.verdicts) for summary in papers.values()), Counter[str]()):
        links = ", ".join(
            f"[{summary.title.partition(':')[0]}]({prefix}{name}/README.md)"
            for name, summary in papers.items()
        )
        tested = f"Of {total.total()} tests of the papers' claims on free corpora"
        items.insert(1, f"- **{links}.** {tested}, {tally_text(total)}.")
    return "\n\n".join([*figures[:1], "\n".join(items[:_MOST_FINDINGS])]).strip()
