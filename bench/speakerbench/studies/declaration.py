"""What a study declares: its experiments and corpora, and the paper's figures and claims."""

import re
import tomllib
from pathlib import Path
from typing import Literal, TypeAlias

from pydantic import BaseModel, ConfigDict

from speakerbench.errors import InputError, suggestion

NAMES = "leaderboard", "study-a", "study-b", "study-c", "crossed", "detectors"

_PAGES = Path(__file__).with_name("pages")

Selection: TypeAlias = dict[str, str]
"""Cells, by a shell pattern for each of some columns of `results.csv`."""


class _Declared(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class CorpusSource(_Declared):
    """A corpus, and where a reader gets it. Of a user's own, only the first three are known."""

    key: str
    title: str
    dataset: str
    download: str = ""
    credit: str = ""
    changes: str = ""
    root: str = ""
    """The folder of the official download that each listed path starts with."""
    suffix: str = ""
    """Of the official download's files."""


class Claim(_Declared):
    """That the cells of `higher` have a higher mean accuracy than those of `lower`."""

    text: str
    paper: float | str = ""
    """The paper's difference, in points or in words. Without one, this is a question of ours."""
    experiment: str = ""
    """By default, the study's first."""
    where: Selection = {}
    higher: Selection
    lower: Selection
    more_than_where: Selection | None = None
    """The claim is then that the difference is larger under `where` than here."""
    headline: str = ""
    """What the study's finding calls `lower`. Without it, the finding leaves this claim out."""


class Tabulation(_Declared):
    title: str
    caption: str
    experiment: str = ""
    where: Selection = {}
    rows: dict[str, str]
    """By heading, the column of `results.csv` whose values make the rows."""
    columns: dict[str, Selection]
    paper: dict[str, dict[str, float]] = {}
    """Percentages by column heading, and then by a row's values joined with ", "."""
    paper_decimals: int = 0
    intervals: bool = True


class Showing(_Declared):
    view: str
    """The name of one of `VIEWS`."""
    experiment: str = ""
    systems: list[str] = []
    """Those that the view singles out."""
    developed_on: str = ""
    """The key of a corpus that had a part in the design of the first of those systems."""
    paper: dict[str, float] = {}
    """Percentages by system."""


class Study(_Declared):
    name: str
    title: str
    question: str = ""
    """What the study's finding answers."""
    subject: str = ""
    """What the finding calls `higher` of the headline claims, with {corpus} for the corpus."""
    introduction: str
    """Markdown, as is `closing`. Neither may state a result."""
    closing: str = ""
    task: Literal["identification", "detection"] = "identification"
    experiments: list[str]
    corpora: list[str]
    recorded_noise: bool = False
    """Whether a folder of noise, if one is given, adds a condition."""
    claims: list[Claim] = []
    tables: list[Tabulation] = []
    views: list[Showing] = []


def load_study(name: str) -> Study:
    if name not in NAMES:
        raise InputError(f"there is no study '{name}'. {suggestion(name, NAMES)}")
    return Study.model_validate({"name": name} | _read(name))


def published_sources() -> dict[str, CorpusSource]:
    return {
        key: CorpusSource.model_validate({"key": key} | v) for key, v in _read("corpora").items()
    }


def sources_for(study: Study, datasets: list[str]) -> list[CorpusSource]:
    """The study's own corpora, unless others are given."""
    published = published_sources()
    if not datasets:
        return [published[key] for key in study.corpora]
    by_dataset = {source.dataset: source for source in published.values()}
    return [
        by_dataset.get(dataset)
        or CorpusSource(key=_key(dataset, at), title=dataset, dataset=dataset)
        for at, dataset in enumerate(dict.fromkeys(datasets), 1)
    ]


def _key(dataset: str, position: int) -> str:
    words = re.findall(r"[A-Za-z0-9]+", dataset)
    return "-".join([f"dataset{position}", *words[-3:]])[:60]


def _read(name: str) -> dict[str, dict[str, object]]:
    return tomllib.loads((_PAGES / f"{name}.toml").read_text("utf-8"))
