"""Tables and figures for a paper."""

import re
from dataclasses import replace

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from sklearn.metrics import det_curve

import speakerbench as sb
from speakerbench.report.publish import publish
from speakerbench.stats import analyse
from tests.bench.fake_runs import fake_run, with_record
from tests.bench.report.test_escape import run_program

FEATURES = ["mfcc", "mfcc(coefficients=19,filters=40)+sc+re", 'pretrained("campplus_voxceleb")']
GMM, VQ = "energy_fixed / mfcc / gmm(components=64)", "energy_fixed / mfcc / vq"
TWO_COLUMNS = r"""\documentclass[twocolumn]{article}
\usepackage{booktabs,graphicx}
\setlength{\textwidth}{170mm}\setlength{\columnsep}{10mm}
\begin{document}
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Six systems on a trial list."""
    run = fake_run(
        ["energy_fixed"], FEATURES, ["gmm(components=64)", "vq"], identification=False, speakers=20
    )
    folder = tmp_path_factory.mktemp("paper")
    return sb.Results(folder, publish(run, folder))


@pytest.fixture(autouse=True)
def no_window():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def test_a_two_column_paper_has_no_overfull_box(results, hostile_folder, tmp_path):
    sb.plot.det(results).figure.savefig(tmp_path / "det.pdf")
    sb.plot.snr(results).figure.savefig(tmp_path / "snr.pdf")
    narrow = [results.latex(), r"\includegraphics{det}", r"\includegraphics{snr}"]
    assert (results.folder / "tables/leaderboard.tex").read_text().count("fits one column") == 1
    wide = []
    for folder in (results.folder, hostile_folder):
        said = (folder / "report.md").read_text("utf-8").partition("these need two columns")[2]
        for path in folder.glob("tables/*.tex"):
            source = path.read_text()
            assert (path.name in said) == ("fits one column" not in source)
            if "wider than two" not in source:
                (wide if path.name in said else narrow).append(source)
        for path in folder.glob("figures/*.pdf"):
            if path.name != "heat-map.pdf":
                (wide if path.name in said else narrow).append(rf"\includegraphics{{{path}}}")
    assert len(wide) > 3
    floats = [
        rf"\begin{{{kind}}}\centering {source}\end{{{kind}}}\clearpage"
        for kind, sources in (("table", narrow), ("table*", wide))
        for source in sources
    ]
    (tmp_path / "paper.tex").write_text(TWO_COLUMNS + "\n".join([*floats, r"\end{document}"]))
    log = run_program("pdflatex", "-halt-on-error", "-no-shell-escape", "paper", folder=tmp_path)
    assert "Overfull" not in log
    assert "Type 3" not in run_program("pdffonts", "paper.pdf", folder=tmp_path)


def test_a_trial_list_has_two_decimals_of_eer_and_min_dcf_beside_it(results):
    eer, cost = results.table.query("system == @VQ")[["eer", "min_dcf_0.01"]].mean()
    for text in (results.latex(), (results.folder / "report.md").read_text("utf-8")):
        rows = (line for line in text.splitlines() if "fixed / mfcc / vq" in line)
        row = next(line for line in rows if "&" in line or line.startswith("|"))
        assert re.search(rf"{100 * eer:.2f}[^&|]*[&|] +{cost:.3f}", row)


def test_a_table_takes_rows_columns_and_decimals(results):
    cells = results.table.set_index(["system", "condition"])["eer"]
    source = results.latex(
        {VQ: "VQ & co", GMM: "GMM"}, {"awgn(snr=0)": "0 dB", "clean": ""}, {"clean": 3}
    )
    assert r"System & 0 dB & clean \\" in source
    rows = re.findall(r"^(VQ \\& co|GMM)\S* & \D*([\d.]+)\D* & \D*([\d.]+)", source, re.MULTILINE)
    assert rows == [
        (shown, f"{100 * cells[name, 'awgn(snr=0)']:.2f}", f"{100 * cells[name, 'clean']:.3f}")
        for name, shown in ((VQ, r"VQ \& co"), (GMM, "GMM"))
    ]
    with pytest.warns(UserWarning, match="needs two columns"):
        results.latex(columns=results.table["condition"].unique(), intervals=True)


def test_a_det_curve_marks_its_eer_and_min_dcf_on_the_given_axes(results):
    ax = Figure().subplots()
    assert sb.plot.det(results, {VQ: "VQ"}, condition="awgn(snr=10)", prior=0.05, ax=ax) is ax
    assert not pyplot.get_fignums()
    assert ax.get_legend().get_texts()[0].get_text() == "VQ"
    _, eer, least = (line.get_xydata() for line in ax.lines)
    cell = next(
        c for c in results.run.record.cells if (c.system, c.condition) == (VQ, "awgn(snr=10)")
    )
    alarms, misses, _ = det_curve(results.run.trials["default"].target, results.run.scores(cell))
    best, crossing = np.argmin(0.05 * misses + 0.95 * alarms), np.argmin(abs(misses - alarms))
    assert least[0] == pytest.approx([alarms[best], misses[best]])
    assert eer[0] == pytest.approx([alarms[crossing]] * 2, abs=0.003)


@pytest.mark.parametrize("name", ["det", "snr", "cost", "leaderboard", "heat_map"])
def test_a_plot_takes_systems_and_obeys_the_users_settings(results, name):
    with matplotlib.rc_context({"font.size": 7, "font.family": "serif"}):
        ax = getattr(sb.plot, name)(results, systems={VQ: "Ours", GMM: "Theirs"})
    texts = {text.get_text(): text for text in ax.figure.findobj(matplotlib.text.Text)}
    assert not any("mfcc" in text for text in texts)
    assert (texts["Ours"].get_fontsize(), texts["Theirs"].get_family()) == (7, ["serif"])
    assert 25.4 * ax.figure.get_figwidth() <= 80


def test_a_bayes_error_plot_draws_any_condition(tmp_path):
    run = fake_run(["none"], ["mfcc"], identification=False)
    cells = tuple(cell.model_copy(update={"llr": True}) for cell in run.record.cells)
    results = sb.Results(tmp_path, analyse(with_record(run, cells=cells)))
    last = cells[-1]
    ax = sb.plot.bayes_error(results, {last.system: "VQ"}, condition=last.condition)
    log_odds, drawn = ax.lines[0].get_xydata().T
    target, accepted = run.trials["default"].target, run.scores(last) >= -log_odds[:, None]
    prior = 1 / (1 + np.exp(-log_odds))
    risk = prior * (~accepted[:, target]).mean(1) + (1 - prior) * accepted[:, ~target].mean(1)
    assert drawn == pytest.approx(risk / np.minimum(prior, 1 - prior))
    assert last.condition in {ax.get_title(side) for side in ("left", "center")}


def test_an_axis_of_close_costs_has_a_scale(tmp_path):
    run = fake_run(["none"], ["mfcc"])
    costs = zip(run.costs, (0.7, 1.3), strict=True)
    close = tuple(cost.model_copy(update={"seconds_per_hour": s}) for cost, s in costs)
    ax = sb.plot.cost(sb.Results(tmp_path, analyse(replace(run, costs=close))))
    low, high = ax.get_xlim()
    assert sum(low <= tick <= high for tick in ax.get_xticks()) >= 2


def test_a_stage_is_chosen_by_its_name(results):
    ax = sb.plot.stage_effects(results, "classifier", ax=Figure().subplots())
    assert {"vq", "gmm(components=64)"} <= {text.get_text() for text in ax.texts}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: r.latex(["vq2"]), "no system 'vq2'"),
        (lambda r: r.latex(columns=["err"]), "no metric or condition 'err'.*eer"),
        (lambda r: r.latex(decimals=-1), "whole number"),
        (lambda r: sb.plot.det(r, []), "No system was chosen"),
        (lambda r: sb.plot.det(r, condition="clear"), "no condition 'clear'.*clean"),
        (lambda r: sb.plot.snr(r, noise="babble"), "no noise 'babble'"),
        (sb.plot.bayes_error, "no log-likelihood ratios"),
    ],
)
def test_a_wrong_choice_is_named(results, call, message):
    with pytest.raises(sb.InputError, match=message):
        call(results)
