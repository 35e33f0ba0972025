"""The files of a study's folder and of the index, as the output guard needs to know them."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from speakerbench.commands.saving import REPORT_FILES
from speakerbench.commands.vad.folder import SCORING_FILES
from speakerbench.results.output_folder import Layout
from speakerbench.studies.folder import GENERATED, SUMMARY_FILE

PAGE = "README.md"

_COPIED = (
    name for name in (*REPORT_FILES, *SCORING_FILES) if name.endswith((".md", ".html", ".csv"))
)
_PART_FILES = "experiment.toml", "utterances.csv", *_COPIED
_FIGURES_OF_THE_HTML_ALONE = "figures/cost.svg", "figures/cost-[1-9]-*.svg"


def study_files(places: Iterable[Path]) -> list[str]:
    """The names that are known before the work, given each part's place in the folder."""
    parts = ((place / name).as_posix() for place in places for name in _PART_FILES)
    return [PAGE, SUMMARY_FILE, *parts]


def _unlisted_page(folder: Path) -> list[str]:
    opening = GENERATED.removesuffix("-->").encode()
    return [PAGE] if (folder / PAGE).read_bytes().startswith(opening) else []


def _unlisted_study(folder: Path) -> Iterator[str]:
    """Its pages and tables, and the figures that they show."""
    if not _unlisted_page(folder):
        return
    text = (folder / PAGE).read_text("utf-8", "replace")
    places = {Path(), *map(Path, re.findall(r"\]\(((?:[\w-][\w.-]*/)+)report\.md\)", text))}
    yield from study_files(places)
    yield from re.findall(r"\]\((noise\.csv)\)", text)
    for page in (Path(PAGE), *(place / "report.md" for place in places)):
        text = (folder / page).read_text("utf-8", "replace") if (folder / page).is_file() else ""
        shown = re.findall(r"\]\(((?:[\w-][\w.-]*/)*figures/[\w.-]+\.svg)\)", text)
        yield from ((page.parent / n).as_posix() for n in (*shown, *_FIGURES_OF_THE_HTML_ALONE))


INDEX = Layout("index", PAGE, _unlisted_page)
STUDY = Layout("study", PAGE, _unlisted_study)
