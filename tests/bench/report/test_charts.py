import itertools
import pickle
from xml.etree import ElementTree

import matplotlib.style
import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.image import imread
from scipy.special import ndtri

from speakerbench.cache.store import Store
from speakerbench.report.charts import plots
from speakerbench.report.charts.kinds import (
    Axis,
    HeatChart,
    IntervalChart,
    IntervalRow,
    LineChart,
    Plot,
    Series,
    confusion_chart,
)
from speakerbench.report.charts.palette import COLOURS, DASHES, MARKERS, shade
from speakerbench.report.charts.rendering import Renderer
from speakerbench.report.charts.style import styled
from speakerbench.report.charts.svg import cut_up
from tests.bench.report.test_escape import run_program

NAMES = ["_first", r"$\frac{a$ $b", r"a\$b 100%", "話者"]


def curves(*series, scale="linear"):
    return LineChart(Axis("x", scale), Axis("y"), [Plot("", series)])


def rendered(chart, renderer=None):
    ((_, files),) = (renderer or Renderer()).start({"chart": chart})
    return files


def texts_in(svg):
    return [element.text for element in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def luminance(colour):
    """As WCAG 2 defines it."""
    channels = np.array(to_rgb(colour))
    linear = np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)
    return linear @ [0.2126, 0.7152, 0.0722]


@pytest.mark.parametrize(
    ("scale", "values", "warp", "unit"),
    [
        ("linear", [-5, 3, 20], np.asarray, 1),
        ("percent", [0.13, 0.5, 0.97], np.asarray, 100),
        ("log", [0.3, 7, 450], np.log, 1),
        ("probit", [0.002, 0.03, 0.4], ndtri, 100),
    ],
)
def test_values_can_be_read_back_from_the_tick_labels(scale, values, warp, unit):
    svg, _ = rendered(curves(Series("s", values, [1, 2, 3]), scale=scale))
    root = ElementTree.fromstring(svg)
    ticks = list(itertools.takewhile(lambda e: e.text != "x", root.iterfind(".//{*}text")))
    labelled = np.array([float(tick.text.replace("−", "-")) for tick in ticks]) / unit
    fit = np.polynomial.Polynomial.fit([float(tick.get("x")) for tick in ticks], warp(labelled), 1)
    markers = root.findall(".//{*}g[@data-series='s']//{*}use")
    x, y = np.array([[marker.get("x"), marker.get("y")] for marker in markers], float).T
    assert fit(x) == pytest.approx(warp(values), abs=0.01)
    assert y[0] > y[1] > y[2]
    assert markers[1][0].text == f"s: y 2, x {unit * values[1]:g}"


def test_a_missing_point_leaves_a_gap_and_a_lone_point_keeps_its_interval():
    y = np.array([1, 2, np.nan, 2])
    chart, ax = curves(Series("s", range(4), y, y - 0.5, y + 0.5)), Figure().subplots()
    line, _, bar = plots.draw_lines(ax, chart, chart.plots[0])
    assert np.isnan(line.get_ydata()).tolist() == [False, False, True, False]
    assert np.array(bar.get_segments()).tolist() == [[[3, 1.5], [3, 2.5]]]


def test_nothing_depends_on_hue_alone():
    assert len(set(DASHES)) == len(set(MARKERS)) == len(COLOURS)
    shades = [[luminance(c) + 0.05 for c in shade(depth / 100, (0, 1))] for depth in range(101)]
    assert all(pale[0] > dark[0] for pale, dark in itertools.pairwise(shades))
    assert min(max(pair) / min(pair) for pair in shades) >= 4.5


def test_each_cell_of_a_confusion_matrix_has_its_shade_and_number(tmp_path):
    chart = confusion_chart(["a", "c"], [[3, 1, 0], [0, 0, 2]])
    with styled({}):
        ax = (figure := Figure()).subplots()
        plots.draw_heat_map(ax, chart)
        figure.savefig(tmp_path / "chart.png")
    pixels, cells = imread(tmp_path / "chart.png"), {(0, 0): 0.75, (1, 0): 0.25, (2, 1): 1.0}
    for (column, row), share in cells.items():
        x, y = ax.transData.transform((column + 0.2, row + 0.2)).astype(int)
        assert pixels[-y, x, :3] == pytest.approx(to_rgb(shade(share, (0, 1))[0]), abs=0.01)
    printed = {label.get_position(): label.get_text() for label in ax.texts[:3]}
    assert printed == {(0.5, 0.5): "75.0", (1.5, 0.5): "25.0", (2.5, 1.5): "100.0"}


@pytest.mark.parametrize(
    "chart",
    [
        curves(*(Series(name, [0, 1], [0, at], style=at) for at, name in enumerate(NAMES))),
        LineChart(Axis("x"), Axis("y"), [Plot(n, [Series("s", [0], [0])]) for n in NAMES]),
        IntervalChart(Axis("x"), [("", [IntervalRow(name, 1, 0, 2) for name in NAMES])]),
        HeatChart("x", NAMES, ["y"], np.ones((4, 1))),
    ],
    ids=["legend", "titles", "intervals", "heat"],
)
@pytest.mark.filterwarnings("error")
def test_names_stay_text_whatever_the_users_settings(chart, tmp_path):
    with matplotlib.rc_context({"text.usetex": True, "svg.fonttype": "path"}):
        svg, pdf = rendered(chart)
    assert set(NAMES) <= set(texts_in(svg))
    (tmp_path / "chart.pdf").write_bytes(pdf)
    printed = run_program("pdftotext", "chart.pdf", "-", folder=tmp_path)
    assert {*NAMES[:3], "[U+8A71][U+8005]"} <= set(printed.splitlines())


def test_a_job_carries_the_users_style():
    jobs = []
    chart = curves(Series("s", [0, 1], [0, 1]))
    style = {"axes.prop_cycle": "cycler(color=['#123456'])", "figure.figsize": (5, 4)}
    with matplotlib.rc_context(style):
        here = rendered(chart, Renderer(lambda given: jobs.extend(given) or [given[0]()]))
    assert b"#123456" in here[0]
    assert b'width="360pt"' in here[0]
    assert pickle.loads(pickle.dumps(jobs[0]))() == here != rendered(chart)


@pytest.mark.parametrize("style", ["dark_background", "classic", "grayscale"])
def test_each_panel_of_a_page_keeps_the_ground_of_a_users_style(style):
    series = [Series("s", [0, 1], [0, 1])]
    with matplotlib.style.context(style):
        ground = "#000000" if style == "dark_background" else "#ffffff"
        svg, _ = rendered(LineChart(Axis("x"), Axis("y"), [Plot("a", series), Plot("b", series)]))
    panels, legend = cut_up(svg, "caption")
    assert list(legend) == ["s"]
    fills = [ElementTree.fromstring(panel)[0][0].get("style", "fill: #000000") for panel in panels]
    assert fills == [f"fill: {ground}"] * 2


def test_only_new_data_or_a_new_style_is_drawn_again(tmp_path):
    drawn = []
    renderer = Renderer(lambda jobs: drawn.extend(jobs) or [j() for j in jobs], Store(tmp_path))
    first = rendered(curves(Series("s", [0, 1], [0, 1])), renderer)
    assert rendered(curves(Series("s", np.arange(2), [0, 1])), renderer) == first
    assert len(drawn) == 1
    assert rendered(curves(Series("s", [0, 1], [0, 2])), renderer) != first
    with matplotlib.rc_context({"font.size": 12}):
        assert rendered(curves(Series("s", [0, 1], [0, 1])), renderer) != first
