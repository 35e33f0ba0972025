"""Verdicts, against scipy and statsmodels on each speaker's own accuracy."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from speakerbench.report.content.outline import run_report
from speakerbench.report.document import Section
from speakerbench.report.markdown import markdown_text
from speakerbench.stats import analyse
from speakerbench.studies.claims import judge
from speakerbench.studies.declaration import Claim, CorpusSource, Showing, Tabulation, load_study
from speakerbench.studies.folder import write_page
from speakerbench.studies.parts import StudyRun
from speakerbench.studies.sections import claims_section, table_section, tally, tally_text
from speakerbench.studies.views import VIEWS
from tests.bench.fake_runs import fake_run, with_record

SPEAKERS = 14
GOOD, BAD = "energy / mfcc / gmm", "energy / mfcc / vq"
NOISY = "awgn(snr=10)"


def part_of(run) -> StudyRun:
    source = CorpusSource(key="fake", title="Fake_*", dataset="fake")
    return StudyRun("fake", source, None, Path(), Path(), analyse(run))


@pytest.fixture(scope="module")
def part() -> StudyRun:
    return part_of(fake_run(speakers=SPEAKERS, probes_each=30, skills={"vq": -1.0}))


def by_speaker(part: StudyRun, system: str, condition: str) -> np.ndarray:
    run = part.analysis.run
    cell = next(c for c in run.record.cells if (c.system, c.condition) == (system, condition))
    trials = run.trials[cell.protocol]
    chosen = trials.model_speaker[run.scores(cell).reshape(-1, SPEAKERS).argmax(axis=1)]
    right = chosen == trials.probe_speaker
    return np.array([right[trials.probe_speaker == one].mean() for one in range(SPEAKERS)])


def rows_of(topic) -> list[list[str]]:
    return [[entry.text for entry in row] for row in topic.blocks[-1].table.rows]


def claim(higher: str, lower: str, condition: str = NOISY, **keys) -> Claim:
    sides = {"higher": {"system": higher}, "lower": {"system": lower}}
    return Claim(text="It wins", paper="+1", where={"condition": condition}, **sides, **keys)


def test_a_close_claim_says_how_many_speakers_would_settle_it(part):
    rival = "energy / mfcc+sc / gmm"
    settled, close = judge([claim(GOOD, BAD), claim(GOOD, rival, "awgn(snr=0)")], [part])
    assert (settled.settled_by, close.verdict) == (None, "too close to call")
    count, gap = close.settled_by
    apart = by_speaker(part, GOOD, "awgn(snr=0)") - by_speaker(part, rival, "awgn(snr=0)")
    assert gap == pytest.approx(max(abs(apart.mean()), 0.01))
    law = stats.nct(count - 1, gap / apart.std(ddof=1) * count**0.5)
    assert law.sf(stats.t.isf(0.05 / 4, count - 1)) == pytest.approx(0.8, abs=0.02)
    assert [row[-1] for row in rows_of(claims_section([settled, close], ""))] == ["–", f"{count:,}"]


def test_verdicts_follow_the_corrected_paired_test(part):
    claims = [claim(GOOD, BAD), claim(BAD, GOOD), claim(GOOD, GOOD), claim(GOOD, "absent")]
    judged = judge(claims, [part])
    assert [one.verdict for one in judged] == [
        "holds", "does not hold", "too close to call", "not tested",
    ]  # fmt: skip
    test = stats.ttest_rel(by_speaker(part, GOOD, NOISY), by_speaker(part, BAD, NOISY))
    corrected = multipletests([test.pvalue, test.pvalue, 1.0], method="holm")[1]
    assert [one.p_holm for one in judged[:3]] == pytest.approx(corrected)
    assert tally_text(tally(judged)) == (
        "The paper's claims hold in 1 of 4 comparisons, do not hold in 1, are too close to call "
        "in 1 and are not tested in 1."
    )
    assert tally_text({"holds": 3}) == "The paper's claims hold in all 3 comparisons."


def test_a_claim_that_one_gain_exceeds_another_tests_their_difference(part):
    (judged,) = judge([claim(GOOD, BAD, more_than_where={"condition": "clean"})], [part])
    gains = [by_speaker(part, GOOD, c) - by_speaker(part, BAD, c) for c in (NOISY, "clean")]
    test = stats.ttest_rel(*gains)
    assert judged.difference.value == pytest.approx(np.mean(gains[0] - gains[1]))
    assert judged.difference.p_value == pytest.approx(test.pvalue)
    assert (judged.difference.low, judged.difference.high) == pytest.approx(
        tuple(test.confidence_interval())
    )


def test_cells_of_several_protocols_are_not_tested_together():
    part = part_of(fake_run(populations=(6, 12)))
    assert judge([claim(GOOD, BAD)], [part])[0].verdict == "not tested"
    table = Tabulation(title="", caption="", rows={"VAD": "vad"}, columns={"All": {}})
    assert len(rows_of(table_section(table, part))) == 2 * 2


def test_our_own_questions_are_corrected_for_but_not_tallied(part):
    ours = claim(BAD, GOOD).model_copy(update={"paper": ""})
    judged = judge([claim(GOOD, BAD, headline="vq"), ours], [part])
    assert tally(judged) == {"holds": 1}
    assert judged[0].p_holm == pytest.approx(2 * judged[0].difference.p_value)


def test_a_finding_says_what_the_verdicts_say(part):
    sides = (GOOD, BAD), (BAD, GOOD), (GOOD, GOOD)
    judged = judge([claim(*pair, headline="that") for pair in sides], [part])
    gap = 100 * np.mean(by_speaker(part, GOOD, NOISY) - by_speaker(part, BAD, NOISY))
    assert claims_section(judged, "On {corpus} this").finding.startswith(
        f"On Fake_* this is {gap:.1f} points ahead of that, and is {gap:.1f} points behind "
        "that, and is not significantly different from that"
    )


def test_a_papers_difference_is_marked_only_outside_our_interval(part):
    ours = 100 * judge([claim(GOOD, BAD)], [part])[0].difference.value
    claims = [claim(GOOD, BAD).model_copy(update={"paper": paper}) for paper in (ours, -ours)]
    rows = rows_of(claims_section(judge(claims, [part]), ""))
    assert ["†" in row[1] for row in rows] == [False, True]


def test_a_table_sets_the_papers_figure_beside_ours(part):
    table = Tabulation(
        title="",
        caption="",
        where={"vad": "energy", "features": "mfcc"},
        rows={"Classifier": "classifier"},
        columns={"Noise": {"condition": NOISY}, "Absent": {"condition": "pink*"}},
        paper={"Noise": {"gmm": 12.5}},
        paper_decimals=1,
        intervals=False,
    )
    assert rows_of(table_section(table, part)) == [
        ["gmm", "12.5", f"{100 * by_speaker(part, GOOD, NOISY).mean():.1f}"],
        ["vq", "–", f"{100 * by_speaker(part, BAD, NOISY).mean():.1f}"],
    ]


def test_the_confusion_matrix_has_each_speakers_accuracy_on_its_diagonal(part):
    chart = VIEWS["confusions"](part, Showing(view="confusions", systems=[BAD])).blocks[0].chart
    assert np.diag(chart.values) == pytest.approx(by_speaker(part, BAD, "clean"))
    assert chart.values.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("winner", ["gmm", "vq"])
def test_findings_follow_the_results(winner):
    run = fake_run(["energy"], ["mfcc"], skills={winner: 2.0}, baseline={"system": GOOD})
    part, showing = part_of(run), Showing(view="standings", systems=[GOOD, BAD])
    ours, theirs = re.findall(r"([\d.]+)%", VIEWS["standings"](part, showing).finding)
    assert (float(ours) > float(theirs)) == (winner == "gmm")
    assert VIEWS["effects"](part, showing).blocks[0].chart.groups[0][1][0].name == winner
    verdicts = [row[-1] for row in rows_of(VIEWS["ablation"](part, showing))]
    assert verdicts == ["", "worse" if winner == "gmm" else "better"]


def test_training_accuracy_is_summed_from_the_diagnostics_and_not_from_a_note():
    run = fake_run(["energy"], ["mfcc"], snrs=())
    said = {"notes": ("It classifies 1 of its 2 training samples.",)}
    counts = {"diagnostics": {"training_correct": (9, 9), "training_samples": (10, 10)}}
    first, second = run.record.cells
    cells = first.model_copy(update=said | counts), second.model_copy(update=said)
    showing = Showing(view="training_accuracy", systems=[GOOD, BAD])
    topic = VIEWS["training_accuracy"](part_of(with_record(run, cells=cells)), showing)
    assert [row[2] for row in rows_of(topic)] == ["90.0", "–"]


def test_a_page_shows_the_reports_own_tables_and_keeps_names_as_text(tmp_path):
    run = fake_run(["energy"], ["mfcc", "_x|*y*"], baseline={"system": GOOD})
    part, study = part_of(run), load_study("leaderboard")
    systems = [GOOD, "energy / _x|*y* / gmm"]
    names = "standings", "baseline", "effects", "snr_curves"
    topics = [VIEWS[name](part, Showing(view=name, systems=systems)) for name in names]
    write_page(study, tmp_path, [topics[0].finding], [Section(t.title, t.blocks) for t in topics])
    page = (tmp_path / "README.md").read_text("utf-8")
    assert r"energy / \_x\|\*y\* / gmm" in page
    assert r"on Fake\_\*" in page
    ranking = markdown_text(run_report(part.analysis)).partition("## Leaderboard")[2]
    first = next(line for line in ranking.splitlines() if GOOD in line)
    assert "".join(first.split()[:14]) in "".join(page.split())
    figures = re.findall(r"\]\((figures/.*?)\)", page)
    assert [(tmp_path / figure).is_file() for figure in figures] == [True] * 3
