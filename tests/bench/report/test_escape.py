import csv
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from speakerbench.report import escape
from speakerbench.report.notebook import notebook_html
from speakerbench.report.tables import ReportTable
from speakerbench.report.terminal import print_ranking
from speakerbench.stats import analyse
from tests.bench.report.hostile import FORMULA, LINK, SCRIPT, SPEAKERS, TEX, hostile_run

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
SYNTAX = st.text(r"\`*_[]()<>|&~$#!:;.-+=1a " + "\n", min_size=1, max_size=12)


def run_program(name, *arguments, folder):
    if not shutil.which(name):
        pytest.skip(f"install {name} to check this output")
    done = subprocess.run([name, *arguments], cwd=folder, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr
    assert not done.stderr
    return done.stdout


def plain_text(inline):
    assert {child.type for child in inline.children} <= {"text"}
    return "".join(child.content for child in inline.children)


@given(SYNTAX.filter(str.strip))
def test_markdown_renders_as_the_text_itself(text):
    expected = escape.printable(text).strip()
    opening, inline, _ = MARKDOWN.parse(escape.markdown(text))
    assert (opening.type, plain_text(inline)) == ("paragraph_open", expected)
    tokens = MARKDOWN.parse(ReportTable.of(["a", "b"], [[text, "c"]]).markdown())
    assert [plain_text(t) for t in tokens if t.type == "inline"] == ["a", "b", expected, "c"]


@pytest.mark.parametrize("text", ["69.9", "+2.7", "-0.5", "gmm_ubm(components=8)", "mfcc+sc"])
def test_ordinary_text_reads_the_same_in_raw_markdown(text):
    assert escape.markdown(text) == text


def test_markdown_mentions_nobody():
    assert "@team" not in escape.markdown("ask @team")


def test_hostile_names_stay_text_in_markdown(hostile_folder):
    tokens = MARKDOWN.parse((hostile_folder / "report.md").read_text("utf-8"))
    children = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in children} == {"text", "strong_open", "strong_close", "image"}
    assert all(c.attrs["src"].startswith("figures/") for c in children if c.type == "image")
    assert not any("<img" in token.content for token in tokens if token.type == "html_block")
    assert sum(token.tag == "h1" for token in tokens) == 2
    texts = {child.content for child in children}
    assert {SCRIPT, FORMULA, TEX, LINK} <= texts


def test_no_csv_field_is_a_formula(hostile_folder):
    fields = set()
    for path in hostile_folder.rglob("*.csv"):
        with path.open(encoding="utf-8", newline="") as file:
            fields |= {field for row in csv.reader(file) for field in row}
    assert {f"'{FORMULA}", SCRIPT, TEX} <= fields
    for field in fields:
        if field.startswith(("=", "+", "-", "@")):
            assert float(field) < 0


def test_hostile_names_stay_text_in_svg(hostile_folder):
    paths = list(hostile_folder.glob("figures/*.svg"))
    elements = [element for path in paths for element in ElementTree.parse(path).iter()]
    tags = {element.tag.rpartition("}")[2] for element in elements}
    assert tags == {"svg", "defs", "style", "clipPath", "rect", "g", "path", "use", "text", "title"}
    assert {TEX, LINK, FORMULA} <= {element.text for element in elements}


def test_hostile_names_stay_text_in_pdf(hostile_folder):
    text = run_program("pdftotext", "figures/stage-effects.pdf", "-", folder=hostile_folder)
    assert TEX in text
    assert FORMULA in text


def test_every_table_and_figure_compiles_with_names_as_text(hostile_folder, tmp_path):
    shutil.copytree(hostile_folder, tmp_path, dirs_exist_ok=True)
    body = [rf"\input{{tables/{path.name}}}\par" for path in tmp_path.glob("tables/*.tex")]
    body += [rf"\includegraphics{{figures/{p.name}}}\par" for p in tmp_path.glob("figures/*.pdf")]
    assert len(body) > 10
    body += [rf"{escape.latex(name)}\par" for name in SPEAKERS]
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}\pdfpagewidth=80cm\begin{document}"
        + "\n".join([*body, r"\end{document}"])
    )
    log = run_program("pdflatex", "-halt-on-error", "-no-shell-escape", "paper", folder=tmp_path)
    assert "pdfTeX warning" not in log
    assert "Type 3" not in run_program("pdffonts", "paper.pdf", folder=tmp_path)
    text = run_program("pdftotext", "paper.pdf", "-", folder=tmp_path)
    for shown in (SCRIPT, r"\input{x}", "[a](b) *c*", "[U+8A71][U+8005]"):
        assert shown in text


def test_the_terminal_gets_no_control_character(capsys):
    print_ranking(analyse(hostile_run()))
    printed = capsys.readouterr().out
    assert all(line.isprintable() for line in printed.split("\n"))
    assert TEX in printed
    assert r"\x1b[2J" in printed


def test_the_notebook_gets_only_our_own_elements():
    root = ElementTree.fromstring(notebook_html(analyse(hostile_run())))
    tables = {"table", "thead", "tbody", "tr", "th", "td"}
    assert {element.tag for element in root.iter()} == {
        "div",
        "h4",
        "p",
        "strong",
        "small",
    } | tables
    assert f"{SCRIPT} / [1] / {TEX}" in {cell.text for cell in root.iter("td")}
