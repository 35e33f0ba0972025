"""The page, driven as a reader would. No test may cause a request or a console message."""

import csv
import re
from dataclasses import replace
from io import BytesIO
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread

import speakerbench as sb
from speakerbench.commands.vad.findings import (
    DetectorScores,
    comparison_table,
    lead_of,
    score_table,
)
from speakerbench.commands.vad.report import document
from speakerbench.report.publish import publish
from speakerbench.report.writing import write_document
from speakerbench.results.record import MetricRecord
from speakerbench.stats.metrics import ACCURACY
from tests.bench.fake_runs import fake_run, with_record
from tests.bench.report.hostile import FORMULA, SCRIPT, TEX
from tests.bench.report.test_escape import run_program

NOT_RANKED = "none / mfcc / vq"
LAST = "none / ar / vq"
PAPERS = {"energy / mfcc / gmm": "paper A", "none / mfcc / gmm": "paper B", LAST: "paper C"}
PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True}


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    folder = tmp_path_factory.mktemp("grid")
    run = fake_run(not_applicable=[NOT_RANKED], skills={"energy / mfcc+sc / vq": -2.5})
    return folder, publish(run, folder)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Two protocols, 22 conditions and 12 systems, of which three have names and two are equal."""
    run = fake_run(
        features=["mfcc", "mfcc+sc", "ar"],
        snrs=range(21),
        populations=(5, 14),
        probes_each=4,
        failed=[("energy / ar / gmm", "awgn(snr=3)")],
        skills={LAST: -1},
        score_norms={"vq": "pooled"},
        name="experiment",
    )
    names, scores = {v: k for k, v in PAPERS.items()}, run.scores
    names["energy / mfcc+sc / gmm"] = names["paper A"]

    def renamed(record, key):
        return record.model_copy(update={key: PAPERS.get(old := getattr(record, key), old)})

    systems = [
        renamed(s, "name").model_copy(update={"origin": "named"}) if s.name in PAPERS else s
        for s in run.record.systems
    ]
    cells = [renamed(cell, "system") for cell in run.record.cells]
    lacking = "energy / ar / vq", "clean"
    min_dcf = MetricRecord(
        name="min_dcf", title="minDCF", formula="min_dcf", arguments=(0.05,), lowest=0, highest=1
    )
    run = with_record(
        replace(
            run,
            scores=lambda c: scores(c.model_copy(update={"system": names.get(c.system, c.system)})),
            costs=tuple(renamed(cost, "system") for cost in run.costs),
        ),
        dataset='manifest("corpora/voices/split.csv")',
        systems=tuple(systems),
        cells=tuple(cell for cell in cells if (cell.system, cell.condition) != lacking),
        metrics=(MetricRecord(**dict(ACCURACY)), min_dcf),
    )
    folder = tmp_path_factory.mktemp("study")
    return sb.Results(folder, publish(run, folder))


def figure_named(page, name):
    return page.locator(f"figure[data-name^={name}]:visible")


def saved(page, block, kind):
    with page.expect_download() as download:
        block.get_by_role("button", name=kind).click()
    return download.value.path()


def systems_shown(page):
    names = page.locator(".leaderboard tbody tr:visible td:nth-child(2)").all_inner_texts()
    return [name.partition("\n")[0].strip() for name in names]


def sort_by(page, heading):
    page.locator(".leaderboard:visible").get_by_role("button", name=heading).click()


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


def test_titles_are_for_people_and_a_name_has_its_parts(visit, study):
    page = visit(study.folder)
    assert page.title() == "Speaker recognition on voices"
    assert "manifest(" not in page.locator("header").inner_text()
    assert "paper B\nnone / mfcc / gmm" in page.locator(
        ".leaderboard:visible"
    ).inner_text().replace(" \n", "\n")


def test_the_headline_gives_the_runner_up_and_the_gap(visit, grid):
    folder, analysis = grid
    first, second = analysis.leaderboard["system"][:2]
    test = sb.Results(folder, analysis).versus(first, second).iloc[0]
    gap, low, high = (f"{100 * test[f'difference{end}']:.1f}" for end in ("", "_low", "_high"))
    answer = visit(folder).locator(".answer").inner_text().replace("−", "-")
    assert f"The runner-up, {second}, " in answer
    assert f"{gap} points behind (95% interval {low} to {high})" in answer


def test_one_selection_drives_every_table_and_chart(visit, study):
    page = visit(study.folder, "#protocol=speakers%3D14")
    box = page.get_by_role("searchbox")
    for query, found in {"paper A": ["paper A"], "paper D": [], "pap c": ["paper C"]}.items():
        box.fill(query)
        assert systems_shown(page) == found
    assert list(study.leaderboard.query("protocol == 'speakers=14'").system).index("paper C") > 7
    assert page.locator(".heat:visible tbody tr:visible").count() == 1
    for name in ("snr", "det", "cost", "protocols"):
        drawn = figure_named(page, name).locator("g[data-series]:visible")
        assert set(drawn.evaluate_all("all => all.map(g => g.dataset.series)")) == {"paper C"}
        assert figure_named(page, name).locator("li:visible").first.inner_text() == "paper C"
    assert page.get_by_label("System A").nth(1).input_value() == "paper C"

    page.get_by_role("button", name="Show all").click()
    page.locator(".picker summary").click()
    for method in ("mfcc", "ar", "gmm", "none"):
        page.get_by_label(method, exact=True).check()
    assert set(systems_shown(page)) == {"paper B", "none / ar / gmm"}
    page.keyboard.press("Escape")
    page.get_by_text("As a table").nth(1).click()
    methods = page.locator("details[open] tbody tr:visible td:nth-child(2)").all_inner_texts()
    assert set(methods) == {"none", "gmm"} < set(study._analysis.effects["method"])


def test_a_selected_system_is_drawn_where_matplotlib_drew_it(visit, study):
    page = visit(study.folder, "#system=paper+A")
    for name in ("snr", "det"):
        panel = figure_named(page, name).locator(".panel").last
        ours = panel.locator("polyline").get_attribute("points")
        theirs = panel.locator("g[data-series='paper A'] > path[style*='fill: none']").first
        ours, theirs = (
            np.array(re.findall(r"-?[\d.]+", text), float).reshape(-1, 2)
            for text in (ours, theirs.get_attribute("d"))
        )
        middle = theirs[len(theirs) // 3 : -len(theirs) // 3]
        assert np.linalg.norm(middle[:, None] - ours, axis=2).min(axis=1).max() < 0.1


def test_the_address_holds_the_view(visit, study):
    page, board = visit(study.folder), study.leaderboard
    for label in ("speakers=5", "speakers=14"):
        page.get_by_label("Protocol").select_option(label=label)
        assert systems_shown(page) == list(board["system"][board["protocol"] == label])
    page.get_by_role("searchbox").fill("gmm")
    sort_by(page, "Cost")
    page.get_by_label("System B").nth(1).select_option("paper C")
    page.get_by_role("link", name="DET curves").click()
    seen = page.locator("main").inner_text()
    page.reload()
    colleague = visit(study.folder, "#" + page.url.partition("#")[2])
    for each in (page, colleague):
        assert each.locator("main").inner_text() == seen
        assert each.get_by_label("Protocol").input_value() == "speakers=14"
    assert 0 < colleague.get_by_role("heading", name="DET curves").bounding_box()["y"] < 200


@pytest.mark.parametrize("protocol", ["speakers=5", "speakers=14"])
def test_the_pages_paired_test_equals_pythons(visit, study, protocol):
    page = visit(study.folder, f"#protocol={protocol}")
    block, verdicts = page.locator(".versus:visible"), set()
    words = {"A is better": "better", "B is better": "worse", "not significantly different": "tied"}
    others = "paper C", "energy / mfcc+sc / gmm", "energy / ar / gmm", "energy / ar / vq"
    pairs = [*(("paper A", other) for other in others), ("paper C", "paper B")]
    tests = """(block, [a, b, name]) => {
        const all = stored(block, "estimates"), metric = all.metrics.find((m) => m.name === name);
        return pairedTests(all, metric, all.systems.indexOf(a), all.systems.indexOf(b))
            .map((test) => [test.value, test.low, test.high, test.p ?? NaN, test.verdict]);
    }"""
    for metric in ("accuracy", "eer", "min_dcf"):
        for a, b in pairs:
            wanted = study.versus(a, b, protocol=protocol, metric=metric)
            found = block.evaluate(tests, [a, b, metric])
            numbers = wanted[["difference", "difference_low", "difference_high", "p_adjusted"]]
            assert np.array([row[:4] for row in found]) == pytest.approx(
                numbers.to_numpy(), abs=2e-6, nan_ok=True
            )
            assert [words.get(row[4], row[4]) for row in found] == list(wanted["verdict"])
            verdicts |= set(wanted["verdict"])
    assert verdicts >= {"better", "tied", "not comparable"}

    block.get_by_label("System A").select_option("paper C")
    block.get_by_label("System B").select_option("paper B")
    wanted = study.versus("paper C", "paper B", protocol=protocol)
    rows = list(csv.DictReader(saved(page, block, "CSV").read_text("utf-8-sig").splitlines()))
    assert [row["A minus B (points)"] for row in rows] == [
        f"{100 * gap:z.1f}" for gap in wanted["difference"]
    ]
    assert [words[row["Verdict"]] for row in rows] == list(wanted["verdict"])


def test_every_table_and_figure_can_be_saved_as_selected(visit, study):
    page = visit(study.folder, "#find=paper+C")
    assert page.locator("[data-save=csv]").count() == page.locator("table").count()
    assert page.locator("[data-save=svg]").count() == page.locator("figure").count()
    file = saved(page, page.locator(".listing:has(.heat):visible"), "CSV")
    (row,) = csv.DictReader(file.read_text("utf-8-sig").splitlines())
    cells = study.table.query("protocol == 'speakers=5' and system == 'paper C'")
    assert [row[label] for label in cells.condition] == [f"{100 * v:.1f}" for v in cells.accuracy]

    picture = ElementTree.parse(saved(page, figure_named(page, "det"), "SVG"))
    assert {g.get("data-series") for g in picture.iterfind(".//{*}g[@data-series]")} == {"paper C"}
    assert {"paper C", "EER point"} <= {text.text for text in picture.iterfind(".//{*}text")}
    assert saved(page, figure_named(page, "snr"), "PNG").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("means", ["mouse", "touch", "keyboard"])
def test_values_can_be_read_also_where_points_overlap(visit, study, means):
    page = visit(study.folder, "#system=paper+A&system=energy+/+mfcc%2Bsc+/+gmm", **PHONE)
    panel = figure_named(page, "snr").locator(".panel")
    panel.scroll_into_view_if_needed()
    if means == "keyboard":
        panel.focus()
        for key in ("ArrowRight", "ArrowRight", "ArrowDown"):
            page.keyboard.press(key)
    else:
        box = panel.locator(".drawn polygon").nth(2).bounding_box()
        touch = page.mouse.move if means == "mouse" else page.touchscreen.tap
        touch(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    cell = study.table.query("protocol == 'speakers=5' and system == 'paper A' and snr == 1").iloc[
        0
    ]
    value, low, high = (f"{100 * cell[f'accuracy{end}']:.4g}" for end in ("", "_low", "_high"))
    assert {" ".join(text.split()) for text in panel.locator(".readout p").all_inner_texts()} == {
        f"{name} Accuracy (%) {value} ({low} to {high}), SNR (dB) 1"
        for name in ("paper A", "energy / mfcc+sc / gmm")
    }
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_the_keyboard_alone_selects_and_a_dark_theme_is_dark(visit, grid):
    page = visit(grid[0], color_scheme="dark", **PHONE)
    for key in ("Tab", "Tab", "Enter", "Tab", "Space"):
        page.keyboard.press(key)
    assert {name.split()[0] for name in systems_shown(page)} == {"energy"}
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.keyboard.press("Escape")
    pixels = imread(BytesIO(figure_named(page, "snr").locator(".panel").screenshot()))[..., :3]
    assert np.median(pixels) < 0.15 < 0.85 < pixels.min(axis=2).max()


def test_print_keeps_every_column(visit, study, tmp_path):
    page = visit(study.folder, "#find=paper+B")
    page.pdf(path=tmp_path / "page.pdf", format="A4", margin={"left": "15mm", "right": "15mm"})
    text = " ".join(run_program("pdftotext", "-raw", "page.pdf", "-", folder=tmp_path).split())
    cells = study.table.query("protocol == 'speakers=5' and system == 'paper B'")
    assert len(cells) == 22
    assert "".join(f"{100 * value:.1f}" for value in cells.accuracy) in text.replace(" ", "")
    assert "Protocol: speakers=5" in text
    assert "1 of 12 systems" in text


def test_the_detectors_page_gives_errors_first_and_tests_the_lead(visit, tmp_path):
    def page_of(name, false_alarms):
        # Each row is a speaker's speech, non-speech, misses and false alarms, in seconds.
        outcomes = {
            (vad, condition): np.array([(10, 10, 1, alarms) for alarms in own], float)
            for vad, own in {"a": [1, 3] * 4, "b": false_alarms}.items()
            for condition in ("clean", "noisy")
        }
        conditions = [SimpleNamespace(label=label, snr=None) for label in ("clean", "noisy")]
        grid = SimpleNamespace(dataset=SimpleNamespace(label="x"), conditions=conditions)
        found = score_table(grid, outcomes), comparison_table(outcomes), lead_of(outcomes)
        scores = DetectorScores(tmp_path, "", *found, (), (), (), {}, "")
        write_document(document(scores), tmp_path / name)
        return visit(tmp_path / name)

    answer = page_of("close", [4, 1] * 4).locator(".answer").inner_text()
    assert answer.startswith("a misses 10.0% of speech and has false alarms on 20.0% of non-speech")
    assert "leads b by 2.5 points" in answer
    assert answer.endswith("Its lead over b is not significant.")
    page = page_of("clear", [6, 8] * 4)
    assert page.locator(".answer").inner_text().endswith("Its lead is significant.")
    page.get_by_role("searchbox").fill("b")
    assert page.locator("tbody tr:visible").first.inner_text().split() == [
        "b",
        "10.0",
        "70.0",
        "60.0",
    ]
    assert page.locator("tr[data-subject=a]:visible").count() == 0


def test_hostile_names_stay_text_on_the_page(visit, hostile_folder):
    page = visit(hostile_folder, viewport={"width": 360, "height": 700})
    assert page.title() == page.locator("h1").inner_text() == SCRIPT
    assert page.locator("img, b").count() == 0
    assert page.locator("script").count() == 1
    page.get_by_role("searchbox").first.fill("onerror input")
    assert systems_shown(page) == [f"{SCRIPT} / [1] / {TEX}"]
    page.get_by_role("searchbox").fill("SUM")
    file = saved(page, page.locator(".listing:has(.leaderboard)"), "CSV")
    rows = list(csv.DictReader(file.read_text("utf-8-sig").splitlines()))
    assert [row["System"].partition(" / ")[0] for row in rows] == [f"'{FORMULA}"] * 2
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
