import itertools
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread
from scipy.special import ndtri

from speakerbench.errors import InputError
from speakerbench.report.charts.files import write_chart
from speakerbench.report.charts.kinds import Axis, LineChart, Plot, Series, confusion_chart
from speakerbench.report.charts.layout import lay_out
from speakerbench.report.charts.marks import Shape, Text
from speakerbench.report.charts.palette import STYLES, shade
from tests.bench.report.test_escape import run_program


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
    chart = LineChart(Axis("x", scale), Axis("y"), [Plot("", [Series("s", values, [1, 2, 3])])])
    (panel,) = lay_out(chart).panels
    ticks = [
        m for m in panel.marks if isinstance(m, Text) and m.anchor == "middle" and m.size == 11
    ]
    labelled = np.array([float(tick.text.replace("−", "-")) for tick in ticks]) / unit
    fit = np.polynomial.Polynomial.fit([tick.x for tick in ticks], warp(labelled), 1)
    line = next(m for m in panel.marks if isinstance(m, Shape) and m.series and not m.fill)
    x, y = np.transpose(line.points)
    assert fit(x) == pytest.approx(warp(values))
    assert y[0] > y[1] > y[2]


def test_a_missing_point_leaves_a_gap():
    series = Series("s", range(5), [1, 2, np.nan, 2, 1])
    (panel,) = lay_out(LineChart(Axis("x"), Axis("y"), [Plot("", [series])])).panels
    lines = [m for m in panel.marks if isinstance(m, Shape) and m.series and not m.fill]
    assert [len(line.points) for line in lines] == [2, 2]


def test_nothing_depends_on_hue_alone():
    assert len({style.dash for style in STYLES}) == len(STYLES)
    assert len({(style.corners, style.turn_degrees) for style in STYLES}) == len(STYLES)
    shades = [[luminance(c) + 0.05 for c in shade(depth / 100, (0, 1))] for depth in range(101)]
    assert all(pale[0] > dark[0] for pale, dark in itertools.pairwise(shades))
    assert min(max(pair) / min(pair) for pair in shades) >= 4.5


def test_a_confusion_matrix_looks_the_same_as_pdf_and_png(tmp_path):
    chart = confusion_chart(["a$b$", "c"], [[3, 1, 0], [0, 0, 2]])
    for name in ("chart.svg", "chart.pdf", "chart.PNG"):
        write_chart(chart, tmp_path / name)
    tips = [e.text for e in ElementTree.parse(tmp_path / "chart.svg").findall(".//{*}title")]
    assert tips == ["a$b$, a$b$: 75.0", "a$b$, c: 25.0", "c, no answer: 100.0"]

    run_program("pdftoppm", "-png", "-singlefile", "chart.pdf", "printed", folder=tmp_path)
    sheet = lay_out(chart).sheet()
    cells = [(x, y, m) for x, y, m in sheet.flattened() if isinstance(m, Shape) and m.tip]
    for name in ("chart.PNG", "printed.png"):
        pixels = imread(tmp_path / name)
        zoom = pixels.shape[1] / sheet.width
        for left, top, cell in cells:
            x, y = cell.points[0]
            found = pixels[round(zoom * (top + y + 4)), round(zoom * (left + x + 4)), :3]
            assert found == pytest.approx(to_rgb(cell.fill), abs=0.01)


def test_an_unknown_kind_of_file_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"chart\.jpg.*\.svg, \.pdf or \.png"):
        write_chart(confusion_chart(["a"], [[1]]), tmp_path / "chart.jpg")
