"""Metrics that an experiment names: their values, intervals, rankings, merging and gating."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from llreval.bayes_error_rate import fast_Bayes_error_rate
from llreval.cllr import cllr, min_cllr
from llreval.pav_rocch import PAV
from scipy import special
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score, roc_curve, top_k_accuracy_score

import speakerbench as sb
from speakerbench.cli.app import main
from speakerbench.commands.check_plugin import metrics as checks
from speakerbench.commands.check_plugin.check import Subject
from speakerbench.commands.compare import compare
from speakerbench.commands.compare.rendering import as_junit, as_text
from speakerbench.commands.metrics import metric_records, with_measurements
from speakerbench.errors import ContractError
from speakerbench.registry.plugins import Registry
from speakerbench.registry.spec import choices
from speakerbench.report.publish import publish
from speakerbench.report.terminal import ranking_text
from speakerbench.results.folder import read_run, write_run
from speakerbench.results.json_files import write_json
from speakerbench.results.merge import merge
from speakerbench.stats import analyse
from speakerbench.stats.baseline import summarise
from speakerbench.stats.estimates import difference, interval
from tests.bench.cost_simulation import FAMILIES, coverages
from tests.bench.fake_runs import fake_run, with_record

REGISTRY = Registry.load()
GMM, VQ = "energy / mfcc / gmm", "energy / mfcc / vq"


@dataclass(frozen=True)
class Gap:
    """Has no limits, is far from 1, and higher is better."""

    name: ClassVar[str] = "gap"
    higher_is_better: ClassVar = True
    scale: float = 100.0

    def measure(self, scores, targets):
        return self.scale * (scores[targets].mean(dtype=float) - scores[~targets].mean(dtype=float))


@dataclass(frozen=True)
class Auc:
    name: ClassVar[str] = "auc"
    higher_is_better: ClassVar = True
    limits: ClassVar = (0, 1)

    def measure(self, scores, targets):
        return roc_auc_score(targets, scores)


def stranger(measure, name="odd", **declared):
    members = {"name": name, "measure": lambda self, *trials: measure(*trials), **declared}
    return dataclass(frozen=True)(type("Odd", (), members))


def chosen(*specs):
    return [each for spec in specs for each in choices(spec, "metric", REGISTRY, Path.cwd())]


def run_with(*specs, llr=(), snrs=(), classifiers=("gmm", "vq"), **options):
    run = fake_run(["energy"], ["mfcc"], classifiers, snrs=snrs, **options)
    cells = tuple(c.model_copy(update={"llr": c.system in llr}) for c in run.record.cells)
    run = with_record(run, metrics=metric_records(chosen(*specs)), cells=cells)
    return with_measurements(run, chosen(*specs))


def value_of(spec, scores, targets):
    return chosen(spec)[0].parts[0].measure(scores, targets)


def estimate_of(run, metric, system=GMM):
    return analyse(run).grids["default"].estimate(system, "clean", metric)


@pytest.mark.parametrize("step", [1e-4, 0.5])
def test_values_agree_with_llreval_and_scikit_learn(step):
    targets = np.arange(5000) < 700
    drawn = np.random.default_rng(0).normal(9 * (targets - 0.5), 3)
    scores = (np.round(drawn / step) * step).astype(np.float32)
    exact, labels = scores.astype(float), targets.astype(int)
    alarms, hits, _ = roc_curve(targets, exact, drop_intermediate=False)

    def actual(prior):
        error = fast_Bayes_error_rate(exact, labels, special.logit([prior]))
        return float(error[0]) / min(prior, 1 - prior)

    def least(prior, c_miss=1):
        costs = c_miss * prior * (1 - hits) + (1 - prior) * alarms
        return costs.min() / min(c_miss * prior, 1 - prior)

    expected = {
        "min_dcf": least(0.01),
        "min_dcf(prior=0.9)": least(0.9),
        "min_dcf(c_miss=10)": least(0.01, 10),
        "act_dcf(prior=0.05)": actual(0.05),
        "act_dcf(prior=0.8)": actual(0.8),
        "act_dcf(prior=0.5,c_fa=9)": actual(0.1),
        "c_primary": (actual(0.01) + actual(0.005)) / 2,
        "c_primary(priors=(0.01,0.05),minimum=true)": (least(0.01) + least(0.05)) / 2,
        "cllr": cllr(exact[targets], exact[~targets]),
        "min_cllr": min_cllr(PAV(exact, labels)),
        **{f"fnmr(fmr={fmr})": 1 - hits[alarms <= fmr].max() for fmr in (0, 0.001, 0.01, 0.3)},
    }
    assert {spec: value_of(spec, scores, targets) for spec in expected} == pytest.approx(expected)


def test_values_on_real_speech(corpora):
    folder = corpora / "speechocean762-embeddings"
    with np.load(folder / "campplus.npz") as saved:
        unit = saved["embeddings"] / np.linalg.norm(saved["embeddings"], axis=1, keepdims=True)
        vectors = pd.DataFrame(unit, saved["ids"])

    def cosines(name):
        label, enrol, test = np.loadtxt(folder / name, str).T
        return (vectors.loc[enrol].values * vectors.loc[test].values).sum(1), label == "1"

    (dev, dev_targets), (scores, targets) = cosines("trials-dev.txt"), cosines("trials-test.txt")
    fitted = LogisticRegression(C=np.inf, class_weight="balanced", tol=1e-8)
    llr = fitted.fit(dev[:, None].astype(float), dev_targets).decision_function(scores[:, None])
    # From an independent script, on CAM++ embeddings.
    expected = {"eer": 0.0252, "min_dcf": 0.38857, "act_dcf": 0.4034, "cllr": 0.10503}
    found = {name: value_of(name, llr, targets) for name in expected}
    assert found == pytest.approx(expected, abs=2e-4)


@pytest.mark.parametrize("family", ["normal, EER 10%", "heavy tail, unbalanced"])
def test_intervals_of_min_dcf_and_cllr_cover_the_truth(family):
    methods = [each.parts[0] for each in chosen("min_dcf(prior=0.05)", "cllr")]
    for share in coverages(FAMILIES[family], methods, speakers=30, probes=8, samples=500):
        assert 0.90 <= share <= 0.98


def test_a_min_dcf_that_is_often_perfect_by_luck_is_still_covered():
    # A fifth of these samples separate fully, though the cost of all such speakers is 0.029.
    methods = [each.parts[0] for each in chosen("min_dcf(prior=0.05)")]
    (share,) = coverages(FAMILIES["embeddings, good"], methods, speakers=20, probes=8, samples=300)
    assert share >= 0.90


@pytest.mark.parametrize("speakers", [30, 120])
@pytest.mark.parametrize("spec", ["cllr", "act_dcf(prior=0.3)"])
def test_the_jackknife_agrees_with_the_exact_deviations(spec, speakers):
    copy = stranger(chosen(spec)[0].parts[0].measure)
    run = run_with(spec, copy, llr=[GMM], classifiers=["gmm"], speakers=speakers, probes_each=3)
    exact, found = estimate_of(run, spec), estimate_of(run, "odd")
    assert found.value == pytest.approx(exact.value)
    if speakers <= 50:
        assert found.deviations == pytest.approx(exact.deviations, rel=0.02, abs=1e-4)
    assert math.hypot(*found.deviations) == pytest.approx(math.hypot(*exact.deviations), rel=0.25)


def test_an_identification_metric_gets_a_row_for_each_probe():
    top1 = stranger(
        lambda s, t: top_k_accuracy_score(t.argmax(1), s, k=1, labels=range(12)),
        identification=True,
    )
    run = run_with(top1, "accuracy", classifiers=["gmm"], skills={"gmm": -2})
    exact, found = estimate_of(run, "accuracy"), estimate_of(run, "odd")
    assert found.value == exact.value
    assert found.deviations == pytest.approx(exact.deviations)
    scores, targets = run.scores(run.record.cells[0]), run.trials["default"].target
    assert value_of("accuracy", scores.reshape(-1, 12), targets.reshape(-1, 12)) == exact.value


def test_the_size_of_a_metric_changes_no_test():
    run = run_with(Gap(1e-6), Gap(1e6))
    small, large = (
        difference(*(estimate_of(run, metric.name, system) for system in (GMM, VQ)))
        for metric in run.record.metrics
    )
    assert small.p_value == pytest.approx(large.p_value)
    assert small.p_value < 0.05
    assert large.high == pytest.approx(1e12 * small.high)


def test_the_first_metric_ranks_and_the_usual_columns_stay(tmp_path):
    backwards = stranger(Gap().measure)
    options = {"snrs": (20, 10), "failed": [], "baseline": {"classifier": "gmm"}}
    write_run(run_with(backwards, "min_dcf(prior=0.05)", "cllr", llr=[GMM], **options), tmp_path)
    analysis, usual = publish(read_run(tmp_path), tmp_path), analyse(run_with(llr=[GMM], **options))
    assert list(analysis.leaderboard["system"]) == [VQ, GMM]
    assert list(analysis.leaderboard["accuracy_rank"]) == [2, 1]
    kept = usual.table.drop(columns="tied")
    pd.testing.assert_frame_equal(analysis.table[kept.columns], kept)
    assert list(analysis.table["min_dcf(prior=0.05)"]) == pytest.approx(list(kept["min_dcf_0.05"]))
    assert set(analysis.comparisons["metric"]) == {"odd", "min_dcf(prior=0.05)", "accuracy", "eer"}
    mean, report = analysis.leaderboard["odd"][0], (tmp_path / "report.md").read_text("utf-8")
    assert f"has the lowest odd, {mean:.4g} averaged" in ranking_text(analysis, 500)
    assert "minDCF(0.05)" in report.replace("\\", "")
    assert "(points)" not in report
    assert "needs log-likelihood ratios" in report
    assert (tmp_path / "figures/bayes-error.svg").exists()


def test_scores_that_are_not_calibrated_have_no_actual_cost():
    some, none = analyse(run_with("act_dcf", llr=[VQ])), analyse(run_with("act_dcf"))
    assert list(some.leaderboard["status"]) == ["ok", "not_applicable"]
    assert "log-likelihood ratios" in some.leaderboard["reason"][1]
    assert none.metric("default") == "accuracy"
    assert none.table["act_dcf"].isna().all()
    assert f"There is no act_dcf for {GMM} and {VQ}: it needs log-l" in ranking_text(none, 500)


def test_failing_never_helps_a_mean():
    options = {"llr": [GMM, VQ], "snrs": (20,), "failed": [(GMM, "clean")]}
    costs = analyse(run_with("act_dcf", **options)).leaderboard
    assert list(costs["system"]) == [VQ, GMM]
    assert costs["act_dcf"][1] > 50
    bits = analyse(run_with("cllr", **options)).leaderboard
    assert list(bits["system"]) == [VQ, GMM]
    assert pd.isna(bits["rank"][1])
    silent = analyse(run_with("cllr", "act_dcf", llr=[GMM, VQ], silent_probes=1))
    assert silent.metric("default") == "act_dcf"
    assert np.isinf(silent.table["cllr"]).all()


@pytest.mark.parametrize("speakers", [2, 3])
@pytest.mark.parametrize("skill", [-4, 40])
def test_intervals_keep_within_limits_at_the_extremes(speakers, skill):
    specs = "min_dcf", "act_dcf", "cllr", "min_cllr", "fnmr", Gap
    run = run_with(*specs, llr=[GMM, VQ], speakers=speakers, skills={"mfcc": skill})
    for metric in analyse(run).metrics.values():
        found = interval(estimate_of(run, metric.name))
        assert metric.limits[0] <= found.low <= found.value <= found.high <= metric.limits[1]
        assert found.low < found.high
    assert "nan" not in ranking_text(analyse(run))


@pytest.mark.parametrize(
    ("measure", "said"),
    [
        (lambda *_: 1 / 0, "it raised ZeroDivisionError"),
        (lambda *_: math.nan, "a finite number, not nan"),
        (lambda scores, _: scores, "one number"),
        (lambda *_: None, "one number"),
        (lambda *_: 2, "outside its limits"),
        (lambda scores, _: scores.fill(0) or exit(3), "it raised SystemExit"),
    ],
)
def test_a_faulty_metric_costs_only_its_own_figures(measure, said):
    analysis = analyse(run_with(stranger(measure, limits=(0, 1)), "min_dcf"))
    assert analysis.metric("default") == "min_dcf"
    assert list(analysis.table["eer"]) == list(analyse(run_with()).table["eer"])
    assert said in ranking_text(analysis, 500)


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ("min_dcf(prior=1)", "between 0 and 1"),
        ("act_dcf(c_fa=0)", "above 0"),
        ("fnmr(fmr=5)", "a fraction"),
        ("mindcf", "min_dcf"),
        (stranger(max, "trials"), "a column of that name"),
        (stranger(max, limits=(1, 0)), "lowest and highest"),
    ],
)
def test_a_metric_that_makes_no_sense_is_refused(spec, said):
    with pytest.raises(sb.InputError, match=said):
        metric_records(chosen(spec))


def test_a_merge_measures_what_it_can_and_names_the_rest():
    first = run_with(Gap, "min_dcf", classifiers=["gmm"], name="first")
    merged = analyse(merge([first, run_with(classifiers=["vq"], name="second")]))
    assert merged.table["min_dcf_low"].notna().all()
    assert list(merged.table["gap"].notna()) == [True, False]
    assert f"no gap for {VQ}: the run did not measure it" in ranking_text(merged, 500)
    same = analyse(merge([run_with(classifiers=["gmm"]), first]))
    assert list(same.table["gap"]) == [merged.table["gap"][0]]


def test_the_gate_holds_any_metric(tmp_path):
    base = run_with(Gap, "min_dcf(prior=0.05)", speakers=30)
    write_json(tmp_path / "baseline.json", summarise(base))
    for name in ("gap", "min_dcf( prior=0.05 )"):
        better, worse = (
            compare(
                tmp_path / "baseline.json",
                run_with(Gap, speakers=30, seed=1, skills={"vq": change}),
                metric=name,
            )
            for change in (1, -1)
        )
        assert better.passed
        assert [(c.system, c.outcome) for c in worse.failures] == [(VQ, "regression")]
        assert "own units" in as_text(worse)
        assert "%" not in as_junit(worse)
    assert compare(
        base, run_with(Gap, speakers=30, skills={"vq": -1}), metric="gap", tolerance=200
    ).passed
    lost = compare(base, run_with(speakers=30))
    assert {check.outcome for check in lost.failures} == {"missing"}
    assert "no gap" in as_text(lost)


def test_the_gate_measures_runs_that_did_not_name_a_standard_metric(tmp_path):
    base, worse = run_with(speakers=30), run_with(speakers=30, skills={"vq": -1})
    assert not compare(base, worse, metric="fnmr(fmr=0.1)").passed
    write_json(tmp_path / "baseline.json", summarise(base))
    with pytest.raises(sb.InputError, match="The base has no min_dcf"):
        compare(tmp_path / "baseline.json", worse, metric=["eer", "min_dcf"])
    with pytest.raises(sb.InputError, match="log-likelihood ratios"):
        compare(base, worse, metric="cllr")


@pytest.mark.parametrize(
    ("method", "failing"),
    [(Auc(), "ties and failed trials"), (stranger(Gap().measure)(), "direction")],
)
def test_the_checks_find_a_metric_s_fault(method, failing):
    (check,) = (each for each in checks.CHECKLIST.others if each.name == failing)
    with pytest.raises((ContractError, ValueError)):
        check.run(Subject("metric", cloudpickle.dumps(method)))


PLUGIN = """
from dataclasses import dataclass
from typing import ClassVar
import speakerbench as sb

@dataclass(frozen=True)
class Lowest:
    name: ClassVar[str] = "lowest"
    higher_is_better: ClassVar = True
    power: int = 1

    def measure(self, scores, targets):
        return float(scores[targets].min()) * (1 / self.power)

@sb.hookimpl
def speakerbench_metrics():
    return [Lowest]
"""


def test_a_run_stores_a_plugin_s_metric_for_commands_without_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("lowest.py").write_text(PLUGIN)

    def command(*words):
        with pytest.raises(SystemExit) as ending:
            main(list(words))
        return ending.value.code, capsys.readouterr().out

    grid = "--dataset=synthetic(speakers=4,utterances=4)", "--classifier=vq", "--jobs=1"
    status, said = command(
        "run", *grid, "--plugin=lowest.py", "--metric=lowest(power=[1,0])", "--out=run"
    )
    assert status == 1
    assert "ZeroDivisionError" in said
    Path("lowest.py").unlink()
    results = sb.load_results("run")
    scores, targets = (
        results.run.scores(results.run.record.cells[0]),
        results.run.trials["default"].target,
    )
    assert results.table["lowest"][0] == scores[targets].min() > results.table["lowest_low"][0]
    assert json.loads(Path("run/run.json").read_text())["experiment"]["metrics"][0] == "lowest"
    assert command("compare", "run/baseline.json", "run", "--metric=lowest")[0] == 0
