"""The declared studies, and the reports that the repository holds."""

import re
import tomllib
from pathlib import Path

import pandas as pd
import pytest

from speakerbench.commands.board.folder import read_board
from speakerbench.commands.run_record import resolved_keys
from speakerbench.experiment import STUDIES, load_experiment
from speakerbench.protocol.grid import resolve_grid
from speakerbench.registry.plugins import Registry
from speakerbench.stats.standings import standings_of
from speakerbench.studies.declaration import NAMES, load_study, published_sources
from speakerbench.studies.views import VIEWS

REPORTS = Path(__file__).parents[3] / "reports"
BOARD = REPORTS / "board"
IDENTIFYING = [study for study in map(load_study, NAMES) if study.task == "identification"]


@pytest.fixture(scope="module")
def files() -> list[Path]:
    """But for the files that entrants attach, which the board's own check limits."""
    attached = {path for path in BOARD.glob("entries/*/*") if path.name != "entry.json"}
    found = [path for path in REPORTS.rglob("*") if path.is_file() and path not in attached]
    pages = "README.md", "report.md", "report.html", "summary.json"
    assert {REPORTS / name / page for name in NAMES for page in pages} <= set(found)
    return found


def test_every_experiment_that_ships_is_in_a_study():
    studies = [load_study(name) for name in NAMES]
    shipped = {path.stem for path in STUDIES.glob("*.toml")} - {"demo"}
    assert {name for study in studies for name in study.experiments} == shipped
    for study in studies:
        datasets = {load_experiment(name).dataset for name in study.experiments}
        assert datasets == {published_sources()[study.corpora[0]].dataset}


@pytest.mark.parametrize("study", IDENTIFYING, ids=lambda study: study.name)
def test_a_report_is_of_todays_experiment_which_needs_only_a_corpus(study):
    registry = Registry.load()
    for position, name in enumerate(study.experiments):
        grid = resolve_grid(load_experiment(name, {"dataset": "synthetic()"}), registry)
        folder = REPORTS / study.name / (name if position else "")
        published = tomllib.loads((folder / "experiment.toml").read_text("utf-8"))
        today = resolved_keys(grid)
        for key in ("vads", "features", "classifiers", "systems"):
            assert published.get(key) == (today[key] or None)
        assert set(today["conditions"]) <= set(published["conditions"])
    assert "not tested" not in (REPORTS / study.name / "README.md").read_text("utf-8")


def test_every_view_is_declared_by_some_study_and_no_other_is():
    assert {shown.view for name in NAMES for shown in load_study(name).views} == set(VIEWS)


@pytest.mark.parametrize("name", ["study-a", "study-b"])
def test_a_papers_differences_follow_from_its_figures(name):
    study = load_study(name)
    figures = study.tables[0].paper
    claims = [claim for claim in study.claims if isinstance(claim.paper, float)]
    assert claims
    for claim in claims:
        if name == "study-a":
            higher, lower = (figures["Clean"][s["features"]] for s in (claim.higher, claim.lower))
        else:
            row = ", ".join(re.findall(r"\d+", claim.where["protocol"] + claim.where["classifier"]))
            higher, lower = (figures[side["vad"]][row] for side in (claim.higher, claim.lower))
        assert claim.paper == pytest.approx(higher - lower, abs=0.051)


def test_reports_are_small_and_hold_no_scores_audio_or_machine_paths(files):
    sizes = [path.stat().st_size for path in files]
    assert max(sizes) < 10**6
    assert sum(sizes) < 10**7
    suffixes = {path.suffix for path in files if path != BOARD / "submit.sh"}
    assert suffixes <= {".md", ".html", ".csv", ".svg", ".toml", ".json"}
    for path in files:
        assert not re.search(r"""[\s"'(]/(home|work|tmp|root|Users)/""", path.read_text("utf-8"))


def test_every_link_in_the_reports_leads_to_a_file(files):
    for page in (path for path in files if path.suffix == ".md"):
        links = re.findall(r"\]\((?!<?https?:)([^)]+)\)", page.read_text("utf-8"))
        assert links, page
        for link in links:
            assert (page.parent / link).is_file(), f"{page}: {link}"


def test_the_board_accepts_its_entries_and_shows_their_errors():
    """An entry may have been added since the page was built."""
    shown = pd.read_csv(BOARD / "scores.csv").query("level == 'overall'").set_index("entry").error
    overall = standings_of(read_board(BOARD)).overall
    assert len(shown) > 20
    assert shown.tolist() == pytest.approx([overall[name].interval.value for name in shown.index])
