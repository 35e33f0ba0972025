"""The index of the studies, and their findings in a marked block of another page."""

import os
import shutil
from pathlib import Path, PurePosixPath
from urllib.parse import quote

from speakerbench.cache.atomic import replacing
from speakerbench.errors import InputError
from speakerbench.report.document import Document, Markdown
from speakerbench.results.json_files import read_json
from speakerbench.studies.declaration import NAMES
from speakerbench.studies.folder import SUMMARY_FILE, StudySummary, write_readme
from speakerbench.studies.sections import tally_text

_OPEN, _CLOSE = b"<!-- findings -->", b"<!-- /findings -->"

_MOST_FINDINGS = 3
_FIRST_SCREEN = "leaderboard", "study-b", "study-c"
_INTRODUCTION = (
    "Three published studies repeated, their methods crossed, and a leaderboard. The papers' own "
    "corpora are private or not free, so compare the direction and size of effects, not digits. "
    "`speakerbench study` wrote every number and verdict of ours on these pages."
)


def write_index(out: Path, staging: Path) -> None:
    """Of every study that the folder holds, whenever it was written."""
    summaries = _summaries(out)
    pieces = [_INTRODUCTION, _figure(summaries, ".")]
    if (out / "board/README.md").is_file():
        pieces.insert(0, "The [public leaderboard](board/README.md) has a page of its own.")
    for name, summary in summaries.items():
        asked = f"**{summary.question}**" if summary.question and summary.finding else ""
        text = " ".join(filter(None, [asked, summary.finding, tally_text(summary.verdicts)]))
        pieces += [f"## [{summary.title}]({name}/README.md)", text]
    write_readme(Document("Reports", "", [*map(Markdown, pieces)]), staging)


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
    with replacing(page.resolve()) as temporary:
        temporary.write_bytes(before + f"\n{_findings(_summaries(out), way)}\n".encode() + after)
        shutil.copymode(page, temporary)


def _summaries(out: Path) -> dict[str, StudySummary]:
    paths = {name: out / name / SUMMARY_FILE for name in NAMES}
    return {name: read_json(path, StudySummary) for name, path in paths.items() if path.is_file()}


def _findings(summaries: dict[str, StudySummary], way: str) -> str:
    """One figure, and a few questions with their answers."""
    items = [
        f"- **[{summary.question}]({way}/{name}/README.md)** {summary.finding}"
        for name in dict.fromkeys((*_FIRST_SCREEN, *summaries))
        if (summary := summaries.get(name)) and summary.finding
    ]
    return "\n\n".join([_figure(summaries, way), "\n".join(items[:_MOST_FINDINGS])]).strip()


def _figure(summaries: dict[str, StudySummary], way: str) -> str:
    """Of the first study that has one."""
    for name, summary in summaries.items():
        if summary.figure:
            return f"![{summary.title}]({PurePosixPath(way, name, summary.figure)})"
    return ""
