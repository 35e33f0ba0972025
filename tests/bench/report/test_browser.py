"""The page, driven as a reader would. No test may cause a request or a console message."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from speakerbench.report.publish import publish
from tests.bench.fake_runs import fake_run
from tests.bench.report.hostile import SCRIPT, TEX

NOT_RANKED = "none / mfcc / vq"


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        pytest.skip("there is no chromium on PATH: install it to test the report in a browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    complaints, requests, visited = [], [], []

    def open_report(folder, **settings):
        page = browser.new_page(offline=True, **settings)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda complaint: complaints.append(complaint))
        page.on("request", lambda request: requests.append(request.url))
        visited.append((folder / "report.html").as_uri())
        page.goto(visited[-1])
        return page

    yield open_report
    for context in browser.contexts:
        context.close()
    assert complaints == []
    assert requests == visited


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    folder = tmp_path_factory.mktemp("grid")
    run = fake_run(not_applicable=[NOT_RANKED], skills={"energy / mfcc+sc / vq": -2.5})
    return folder, publish(run, folder)


def systems_shown(page):
    return page.locator(".leaderboard tbody tr:visible td:nth-child(2)").all_inner_texts()


def sort_by(page, heading):
    page.locator(".leaderboard").get_by_role("button", name=heading).click()


def test_the_leaderboard_sorts_by_number_with_blanks_last(visit, grid):
    folder, analysis = grid
    page = visit(folder)
    in_rank_order = list(analysis.leaderboard["system"])
    assert systems_shown(page) == in_rank_order

    costs = sorted(analysis.run.costs, key=lambda cost: cost.seconds_per_hour)
    cheapest_first = [cost.system for cost in costs if cost.system != NOT_RANKED]
    sort_by(page, "Cost")
    assert systems_shown(page) == [*cheapest_first, NOT_RANKED] != in_rank_order
    sort_by(page, "Cost")
    by_name = {cost.system: cost.seconds_per_hour for cost in costs}
    *dearest_first, last = systems_shown(page)
    assert [by_name[n] for n in dearest_first] == [by_name[n] for n in cheapest_first[::-1]]
    assert last == NOT_RANKED

    sort_by(page, "System")
    assert [name.split()[0] for name in systems_shown(page)] == ["energy"] * 4 + ["none"] * 4
    sort_by(page, "Rank")
    assert systems_shown(page) == in_rank_order


def test_the_leaderboard_filters_by_words_and_by_tie(visit, grid):
    folder, analysis = grid
    page = visit(folder)
    box = page.get_by_role("searchbox").first
    box.fill("GMM mfcc+sc")
    assert set(systems_shown(page)) == {"energy / mfcc+sc / gmm", "none / mfcc+sc / gmm"}
    assert page.locator("output").first.inner_text() == "2 of 8"
    box.fill("(")
    assert systems_shown(page) == []
    box.fill("")
    page.locator(".picker summary").click()
    page.get_by_label("not significantly different from the leader").check()
    board = analysis.leaderboard
    assert systems_shown(page) == list(board["system"][board["tied"]])
    assert len(systems_shown(page)) < 7


def test_pointing_at_a_legend_picks_out_that_system(visit, grid):
    figure = visit(grid[0]).locator("figure").first
    entry = figure.locator("li").first
    entry.hover()
    assert figure.locator("g.dim").count() > 0
    lit = figure.locator("g[data-series]:not(.dim)").all()
    assert {line.get_attribute("data-series") for line in lit} == {entry.inner_text()}


def test_a_phone_without_scripts_shows_everything_within_its_width(visit, grid):
    page = visit(grid[0], viewport={"width": 360, "height": 700}, java_script_enabled=False)
    assert len(systems_shown(page)) == 8
    assert page.locator("figure:visible").count() == 4
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_one_protocol_shows_at_a_time(visit, tmp_path):
    board = publish(fake_run(populations=(6, 24), snrs=(0,)), tmp_path).leaderboard
    page = visit(tmp_path)
    for label in ("speakers=24", "speakers=6"):
        page.get_by_label("Protocol").select_option(label=label)
        assert systems_shown(page) == list(board["system"][board["protocol"] == label])


def test_hostile_names_stay_text_on_the_page(visit, hostile_folder):
    page = visit(hostile_folder, viewport={"width": 360, "height": 700})
    assert page.title() == page.locator("h1").inner_text() == SCRIPT
    assert page.locator("img, b").count() == 0
    assert page.locator("script").count() == 1
    page.get_by_role("searchbox").first.fill("onerror input")
    assert systems_shown(page) == [f"{SCRIPT} / [1] / {TEX}"]
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_two_thousand_cells_make_a_small_page_that_still_works(visit, tmp_path):
    stages = (["v0", "v1", "v2", "v3"], [f"f{n}" for n in range(5)], [f"c{n}" for n in range(5)])
    run = fake_run(*stages, snrs=range(19), speakers=4, probes_each=3)
    assert len(publish(run, tmp_path).table) == 2000
    assert (tmp_path / "report.html").stat().st_size < 5_000_000
    assert (tmp_path / "report.md").stat().st_size < 60_000
    page = visit(tmp_path)
    assert page.locator(".heat td.n").count() == 2000
    assert page.locator("figure").first.locator("li").all_inner_texts()[8:] == ["92 others"]
    page.get_by_role("searchbox").first.fill("v1 c3")
    sort_by(page, "System")
    assert systems_shown(page) == [f"v1 / f{n} / c3" for n in range(5)]
