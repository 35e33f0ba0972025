import html
import re
import subprocess
import sys
from dataclasses import replace

import matplotlib
import numpy as np
import pandas as pd
import pytest

from speakerbench.report import escape
from speakerbench.report.content.outline import run_report
from speakerbench.report.markdown import markdown_text
from speakerbench.report.publish import publish
from speakerbench.report.terminal import ranking_text
from speakerbench.results.folder import write_run
from speakerbench.results.record import Fault
from speakerbench.stats import analyse
from tests.bench.fake_runs import fake_run, with_record
from tests.bench.report.hostile import FORMULA, LINK, SCRIPT, TEX

GMM, VQ = "energy / mfcc / gmm", "energy / mfcc / vq"


def pair(**settings):
    return fake_run(["energy"], ["mfcc"], **settings)


def markdown_of(run):
    return markdown_text(run_report(analyse(run)))


def opening_of(run):
    return markdown_of(run).partition("\n## ")[0]


def files_in(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*.*")}


def test_printed_accuracies_are_those_of_the_scores(tmp_path):
    run = pair(speakers=10, probes_each=10)
    analysis = publish(run, tmp_path)
    truth = run.trials["default"].probe_speaker
    hits = {
        (c.system, c.condition): (run.scores(c).reshape(100, 10).argmax(1) == truth).mean()
        for c in run.record.cells
    }
    saved = pd.read_csv(tmp_path / "results.csv").set_index(["system", "condition"])
    assert saved["accuracy"].to_dict() == pytest.approx(hits)
    texts = [
        (tmp_path / "report.md").read_text("utf-8").partition("## By condition")[2],
        (tmp_path / "tables/conditions.tex").read_text(),
        (tmp_path / "report.html").read_text("utf-8").partition('class="heat"')[2],
        ranking_text(analysis),
    ]
    for text in texts:
        for system in (GMM, VQ):
            line = next(line for line in text.splitlines() if system in line)
            printed = re.findall(r"\d+\.\d", re.sub("<small>[^<]*|<[^>]*>", " ", line))[-4:]
            assert printed == [f"{100 * v:.1f}" for (name, _), v in hits.items() if name == system]


def test_a_clear_winner_is_named_and_a_tie_is_called_a_tie():
    clear = opening_of(pair(skills={"gmm": -2.5}))
    assert f"{VQ} has the highest accuracy" in clear
    assert f"is significantly better than {GMM}." in clear
    close = opening_of(pair(skills={"vq": 0.35}))
    assert "but is not significantly different from" in close
    assert "significantly better" not in close
    equal = opening_of(pair(skills={"mfcc": 50}, snrs=()))
    assert f"{GMM} and {VQ} are equal, each with an accuracy of 100.0%" in equal


def test_caveats_come_before_any_table():
    run = pair(failed=[(VQ, "clean")])
    protocol = run.record.protocols[0].model_copy(update={"caveats": ("One session.",)})
    systems = tuple(s.model_copy(update={"met": ("awgn",)}) for s in run.record.systems)
    run = with_record(
        run, caveats=("Synthetic.",), protocols=(protocol,), systems=systems, skipped_files=("a",)
    )
    for text in (opening_of(run), " ".join(ranking_text(analyse(run)).split())):
        for caveat in (
            "Synthetic.",
            "One session.",
            "1 of 8 cells failed",
            "seen in its training",
            "bad file",
        ):
            assert caveat in text


def test_a_trial_list_is_ranked_by_eer_with_cohorts_apart():
    text = markdown_of(pair(identification=False, cohort=["vq"], skills={"vq": 3}))
    assert f"{GMM} has an EER of" in text
    assert "ranked only among themselves" in text
    assert "accuracy" not in text.lower()
    assert "## EER against SNR" in text


def test_a_run_of_nothing_but_failures_says_why(tmp_path):
    run = pair(snrs=(), failed=[(GMM, "clean"), (VQ, "clean")])
    fault = Fault(method="mfcc", message="It broke.", traceback="Traceback:\n  line 7, in extract")
    cells = tuple(cell.model_copy(update={"faults": (fault,)}) for cell in run.record.cells)
    analysis = publish(with_record(run, cells=cells), tmp_path)
    for name in ("report.md", "report.html"):
        text = (tmp_path / name).read_text("utf-8")
        assert "No system could be ranked" in text
        assert text.count(fault.traceback) == 1
    assert "Failed in 2 cells: mfcc: It broke." in ranking_text(analysis)


@pytest.mark.parametrize(
    "settings",
    [
        {"classifiers": ["gmm"], "snrs": ()},
        {"clean": False, "snrs": (5,)},
        {"speakers": 1},
        {"speakers": 2, "probes_each": 1},
        {"unknown": 3, "silent_probes": 5},
        {"silent_probes": 120},
        {"skills": {"mfcc": 500}},
        {"not_applicable": [GMM, VQ]},
        {"not_applicable": [GMM], "populations": (3, 5), "baseline": {"classifier": "gmm"}},
        {"failed": [(GMM, "awgn(snr=10)"), (VQ, "awgn(snr=10)"), (GMM, "clean")]},
        {"identification": False, "cohort": ["gmm", "vq"], "populations": (3, 5)},
    ],
    ids=str,
)
@pytest.mark.filterwarnings("error")
def test_odd_runs_print_no_nonsense(settings, tmp_path):
    printed = ranking_text(analysis := publish(pair(**settings), tmp_path))
    written = [
        content.decode() for name, content in files_in(tmp_path).items() if name[-3:] != "pdf"
    ]
    answer = "No system could be ranked" if analysis.leaderboard["rank"].isna().all() else "mfcc / "
    for text in (printed, *((tmp_path / f"report.{k}").read_text("utf-8") for k in ("md", "html"))):
        assert answer in text
    for text in (printed, *written):
        assert not re.search(r"\bnan\b|<NA>|&lt;NA|\bNone\b|\binf\b", text)
    for link in re.findall(r"\]\((.*?)\)", (tmp_path / "report.md").read_text("utf-8")):
        assert (tmp_path / link).is_file()


def test_users_text_is_in_every_format_and_only_as_text(hostile_folder):
    system = f"{SCRIPT} / [1] / {TEX}"
    page = (hostile_folder / "report.html").read_text("utf-8")
    assert SCRIPT not in page
    texts = {html.unescape(text) for text in re.split("<[^>]*>", page)}
    assert {system, SCRIPT, FORMULA, TEX, LINK} <= texts
    for name, escaped in (("report.md", escape.markdown), ("tables/leaderboard.tex", escape.latex)):
        text = (hostile_folder / name).read_text("utf-8")
        assert escaped(system) in text
        assert system not in text


def test_narrow_band_noise_is_marked_wherever_it_heads_a_figure(tmp_path):
    run = pair(snrs=(10, 0))
    marked = [
        c.model_copy(update={"narrow_band": c.snr is not None}) for c in run.record.conditions
    ]
    analysis = publish(with_record(run, conditions=tuple(marked)), tmp_path)
    figures = [f"figures/{name}.svg" for name in ("snr", "det", "heat-map")]
    for name in (*figures, "tables/conditions.tex", "tables/metrics.tex", "tables/robustness.tex"):
        assert ", narrow" in (tmp_path / name).read_text("utf-8")
    assert "clean, narrow" not in (tmp_path / "report.md").read_text("utf-8")
    assert ranking_text(analysis).count("awgn n") == 2


def test_the_terminal_keeps_to_its_width_and_loses_no_name():
    long_name = "mfcc(coefficients=19,filters=40)+sc+re"
    run = fake_run(features=[long_name], noises=["awgn", "mix(babble,pink)+telephone"])
    text = ranking_text(analyse(run), 80)
    assert max(map(len, text.splitlines())) <= 80
    assert long_name in text
    assert "[1] mix(babble,pink)+telephone" in text
    assert text.count(" dB") == 6


def test_another_process_writes_the_same_bytes_and_obeys_a_matplotlibrc(tmp_path):
    run = pair(baseline={"classifier": "vq"})
    write_run(run, tmp_path / "run")
    (tmp_path / "matplotlibrc").write_text("font.size: 11\ntext.color: 123456\n")
    with matplotlib.rc_context({"font.size": 11, "text.color": "#123456"}):
        publish(run, tmp_path / "here")
    code = (
        "import sys, pathlib; from speakerbench.report.publish import publish;"
        "from speakerbench.results.folder import read_run;"
        "publish(read_run(pathlib.Path('run')), pathlib.Path('there'));"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    files = files_in(tmp_path / "there")
    assert files == files_in(tmp_path / "here")
    assert b"#123456" in files["figures/snr.svg"]
    names = "snr", "heat-map", "stage-effects", "det", "cost"
    assert {f"figures/{name}.{kind}" for name in names for kind in ("svg", "pdf")} <= set(files)


def test_new_costs_change_only_what_shows_them(tmp_path):
    run = pair(snrs=())
    publish(run, tmp_path)
    before = files_in(tmp_path)
    costs = tuple(cost.model_copy(update={"seconds_per_hour": 777.0}) for cost in run.costs)
    publish(replace(run, costs=costs), tmp_path)
    changed = {name for name, content in files_in(tmp_path).items() if content != before[name]}
    assert changed == {"report.html", "figures/cost.svg", "figures/cost.pdf"}


def test_equal_scores_give_a_report():
    run = replace(pair(), scores=lambda cell: np.zeros(1440, np.float32))
    assert "are equal, each with an accuracy of 0.0%" in markdown_of(run)
