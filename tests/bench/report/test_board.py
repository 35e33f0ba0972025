"""A board's site, in every format and in a browser."""

import csv
import re
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from speakerbench.report import escape
from speakerbench.report.board import print_standings, publish_board
from speakerbench.stats.estimates import difference, holm
from speakerbench.stats.metrics import ACCURACY, EER, RunMetric
from speakerbench.stats.rank_intervals import paired_p_values
from speakerbench.stats.standings import RANKED_LEVELS
from tests.bench.fake_boards import fake_board, fake_entry, fake_suite, fake_task
from tests.bench.report.hostile import FORMULA, LINK, SCRIPT, TEX
from tests.bench.report.test_escape import MARKDOWN

CONDITIONS = {"clean": "clean", "awgn(snr=0)": "noise", "crop(seconds=1)": "short"}
SUITE = fake_suite(
    fake_task("books id", "Books", ACCURACY, 14, CONDITIONS),
    fake_task("books pairs", "Books", EER, 20, CONDITIONS, {"gender": ("f", "m")}),
    fake_task("digits", "Digits", ACCURACY, 6, {"clean": "clean", "pink": "noise"}),
)
PAPER = "https://example.org/a_b(c)?d=1&e=2"
NAMES = SCRIPT, FORMULA, TEX, LINK, "Zoë\x1b[31m\nnext 話者", "__proto__"
NOT_LINKS = "javascript:alert(1)", "https://a.org/>[x](y)", 'https://a.org/" onclick="x', "//a.org"


def published(folder, entries, suite=SUITE, tolerances=None):
    standings = publish_board(fake_board(suite, entries, tolerances), folder)
    texts = {
        path.relative_to(folder).as_posix(): path.read_text("utf-8")
        for path in folder.rglob("*.*")
        if path.suffix != ".pdf"
    }
    return SimpleNamespace(folder=folder, standings=standings, texts=texts)


def partial(entry):
    return entry.model_copy(update={"cells": entry.cells[:-1]})


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    entries = [
        fake_entry(SUITE, "weak", 1.5, cost=2, training_data=["unknown"]),
        fake_entry(SUITE, "strong", 4, cost=300, paper=PAPER, authors="Ada", licence="MIT"),
        fake_entry(SUITE, "close", 3.95, training_data=["Books, train"], parameters=7_200_000),
        fake_entry(SUITE, "biased", 6, cost=5, cell={"score_norm": "enrolment"}),
        partial(fake_entry(SUITE, "partial", 9)),
    ]
    return published(tmp_path_factory.mktemp("site"), entries, tolerances={"strong": 0.001})


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    task = fake_task(SCRIPT, FORMULA, EER, 6, {TEX: LINK, FORMULA: SCRIPT}, {LINK: (SCRIPT,)})
    suite = fake_suite(task, name=SCRIPT, description=LINK, credit=TEX)
    entries = []
    for at, name in enumerate(NAMES):
        texts = dict.fromkeys(("authors", "description", "licence"), name)
        links = dict.fromkeys(("paper", "code"), NOT_LINKS[at % 4])
        further = {"training_data": [name], "system": {name: name}, "command": f"```\n{name}"}
        cost = (0, 1e-300, 1e9, 1, 1, 1)[at]
        entries.append(fake_entry(suite, name, 1 + at, cost=cost, **texts, **links, **further))
    failed = entries[0].cells[0].model_copy(update={"estimate": None, "reason": SCRIPT})
    entries.append(entries[0].model_copy(update={"name": "@team", "cells": [failed]}))
    return published(tmp_path_factory.mktemp("hostile"), entries, suite)


def rows_of(markdown, section):
    text = markdown.partition(f"\n## {section}\n")[2].partition("\n## ")[0]
    lines = [line for line in text.splitlines() if line.startswith("| ")]
    return [[cell.strip(" *") for cell in line.split("|")[1:-1]] for line in lines]


def test_every_format_prints_the_standings(site, capsys):
    print_standings(site.standings)
    saved = pd.read_csv(site.folder / "scores.csv").query("level == 'overall'")
    assert saved.entry.tolist()[2:] == ["weak", "biased"]
    assert saved.error.tolist() == pytest.approx(
        [own.error.value for own in site.standings.overall.values()]
    )
    latex = site.texts["tables/standings.tex"] + site.texts["tables/standings-2.tex"]
    page = re.sub("<[^>]*>", " ", site.texts["index.html"].partition("<tbody>")[2])
    for text in (
        site.texts["README.md"].partition("## Ranking")[2],
        latex,
        page,
        capsys.readouterr().out,
    ):
        for row in saved.itertuples():
            line = next(x for x in text.splitlines() if re.search(rf"\d.* {row.entry} .*\d", x))
            ranks = row.rank, *dict.fromkeys((row.rank_best, row.rank_worst))
            errors = (f"{100 * e:.2f}" for e in (row.error, row.error_low, row.error_high))
            wanted = [*(f"{rank:.0f}" for rank in ranks), *errors]
            assert re.findall(r"[\d.]+", line)[: len(wanted)] == wanted
    for row in saved.itertuples():
        assert f"{100 * row.error:.2f}%\N{EM SPACE}rank" in site.texts["figures/standings.svg"]


def test_the_tables_by_task_and_kind_have_each_error_and_rank(site):
    saved = pd.read_csv(site.folder / "scores.csv").query("entry == 'weak'")
    for level, section in (("task", "By task"), ("kind", "By kind of degradation")):
        headings, *rows = rows_of(site.texts["README.md"], section)
        own, shown = saved[saved.level == level], next(row for row in rows if row[0] == "weak")
        assert [heading.lower() for heading in headings[1::2]] == own.name.tolist()
        assert [text.split()[0] for text in shown[1::2]] == [f"{100 * e:.2f}" for e in own.error]
        assert [float(text.split()[0]) for text in shown[2::2]] == own["rank"].tolist()
    assert rows_of(site.texts["README.md"], "Groups")[0] == ["System", "gender: f", "gender: m"]


def test_status_flags_and_details_are_shown(site):
    readme = site.texts["README.md"]
    assert {row[2]: row[5:] for row in rows_of(readme, "Ranking") if row[0] != "Rank"} == {
        "strong": ["verified", "300", "–"],
        "close": ["self-reported", "–", "trained on Books"],
        "weak": ["self-reported", "2", "training data unknown"],
        "biased": ["self-reported", "5", "† trained on the evaluated speakers"],
    }
    assert "could also be first" in readme.partition("\n## ")[0]
    assert "biased" not in readme.partition("\n## ")[0]
    assert rows_of(readme, "Incomplete")[1][:3] == [
        "partial",
        "No figure for digits under pink: it was not run.",
        "books id, books pairs",
    ]
    for text in ("Ada", f"<{PAPER}>", "MIT", "7,200,000", "verified to within 0.001"):
        assert f":** {text}\n" in readme
    labels = {
        element.text
        for element in ElementTree.fromstring(site.texts["figures/standings.svg"]).iter()
    }
    assert {"strong", "close *", "weak *", "biased"} <= labels


@pytest.mark.parametrize(
    ("entries", "answer"),
    [
        ([], "This board has no entries yet."),
        ([partial(fake_entry(SUITE, "a"))], "No entry is complete"),
        ([fake_entry(SUITE, "a", 50, cost=1)], "a has the lowest mean error, 0.00%."),
    ],
    ids=["empty", "incomplete", "perfect"],
)
@pytest.mark.filterwarnings("error")
def test_a_small_board_prints_no_nonsense(entries, answer, tmp_path, capsys):
    site = published(tmp_path, entries)
    print_standings(site.standings)
    assert answer in site.texts["README.md"]
    for text in (capsys.readouterr().out, *site.texts.values()):
        assert text.strip()
        assert not re.search(r"\bnan\b|<NA>|\bNone\b|\binf\b", text)
    for link in re.findall(r"\]\((.*?)\)", site.texts["README.md"]):
        assert (tmp_path / link).is_file()


def test_a_metric_that_is_no_percentage_is_printed_as_it_is(tmp_path):
    cllr = RunMetric(name="cllr", title="Cllr", formula="cllr", lowest=0, needs_llr=True)
    suite = fake_suite(fake_task("costs", "A", cllr, 8, CONDITIONS), SUITE.tasks[2])
    site = published(tmp_path, [fake_entry(suite, "a"), fake_entry(suite, "b", 2)], suite)
    headings, *rows = rows_of(site.texts["README.md"], "Ranking")
    assert headings[3] == "Error"
    assert [r[3] for r in rows] == [f"{s.error.value:.4f}" for s in site.standings.overall.values()]


def test_text_stays_text_in_markdown(hostile):
    tokens = MARKDOWN.parse(hostile.texts["README.md"])
    children = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in children} == {"text", "strong_open", "strong_close", "image"}
    assert {*map(escape.printable, NAMES)} <= {child.content for child in children}
    for token in (token for token in tokens if token.type == "html_block"):
        assert set(re.findall(r"</?(\w*)", token.content)) <= {"details", "summary"}


def test_text_stays_text_in_csv_svg_latex_and_the_terminal(hostile, capsys):
    for name in ("scores.csv", "entries.csv"):
        fields = {field for row in csv.reader(hostile.texts[name].splitlines()) for field in row}
        assert {f"'{FORMULA}", SCRIPT, TEX} <= fields
        assert not any(field.startswith(("=", "+", "-", "@")) for field in fields)
    for name in ("figures/standings.svg", "figures/cost.svg"):
        elements = list(ElementTree.fromstring(hostile.texts[name]).iter())
        assert {TEX, LINK} <= {element.text for element in elements}
        assert not {element.tag.rpartition("}")[2] for element in elements} & {"img", "script", "a"}
    assert escape.latex(TEX) in hostile.texts["tables/standings.tex"].replace(r"\allowbreak{}", "")
    assert r"\input" not in hostile.texts["tables/standings.tex"]
    print_standings(hostile.standings)
    printed = capsys.readouterr().out
    assert all(line.isprintable() for line in printed.split("\n"))
    assert TEX in printed


def test_text_stays_text_on_the_page(visit, hostile):
    page = visit(hostile.folder, name="index.html", viewport={"width": 360, "height": 700})
    assert page.locator("img, b, dl a").count() == 0
    assert page.locator("script").count() == 1
    assert set(NOT_LINKS) <= set(page.locator("dd").all_text_contents())
    for name in map(escape.printable, NAMES[:-1]):
        page.get_by_label("System B").select_option(name)
        assert name in page.locator(".finding strong").all_text_contents()
    page.get_by_role("searchbox").fill("onerror")
    assert page.locator("main details[data-subject*='e']:visible summary").all_text_contents() == [
        SCRIPT
    ]
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_pages_comparison_equals_pythons(visit, site):
    page, standings, verdicts = visit(site.folder, name="index.html"), site.standings, set()
    assert [link.get_attribute("href") for link in page.locator("dl a").all()] == [PAPER]
    scopes = [standings.scopes[scope] for level in RANKED_LEVELS for scope in standings.at(level)]
    rows = """(rows) => rows.map((row) => [...row.cells].map(
        (cell) => cell.dataset.order ? Number(cell.dataset.order) : cell.textContent))"""
    for a, b in (("strong", "close"), ("weak", "close"), ("close", "weak"), ("biased", "weak")):
        page.get_by_label("System A").select_option(a)
        page.get_by_label("System B").select_option(b)
        shown = page.locator(".versus tbody tr").evaluate_all(rows)
        p_values = np.array([paired_p_values([s[a].error, s[b].error])[0, 1] for s in scopes])
        p_values[1:] = holm(p_values[1:])
        for (_, gap, verdict, p, *sides), own, wanted in zip(shown, scopes, p_values, strict=True):
            errors = [own[name].error.value for name in (a, b)]
            assert [gap, *sides] == pytest.approx([errors[0] - errors[1], *errors], abs=1e-6)
            if own[a].ranked_among == own[b].ranked_among:
                assert p == pytest.approx(wanted, abs=1e-5)
                better = f"{'AB'[gap > 0]} is better"
                assert verdict == (better if wanted < 0.05 else "not significantly different")
            else:
                assert (verdict, p) == ("not comparable", "–")
            verdicts.add(verdict)
        task = difference(*(scopes[1][name].error.parts[0] for name in (a, b)))
        ends = page.locator(".versus tbody small").nth(1).inner_text().replace("−", "-")
        assert ends == f"{100 * task.low:+.2f} to {100 * task.high:+.2f}"
    assert len(verdicts) == 4
