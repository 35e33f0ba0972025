import json
from dataclasses import replace
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest

import speakerbench as sb
from speakerbench.cli.app import main
from speakerbench.commands.compare import TOLERANCE, compare
from speakerbench.commands.compare.rendering import as_text
from speakerbench.results.folder import write_run
from speakerbench.results.json_files import write_json
from speakerbench.results.record import FORMAT_VERSION, Fault
from speakerbench.stats import POOLED, analyse
from speakerbench.stats.baseline import summarise
from speakerbench.stats.estimates import difference
from tests.bench.fake_runs import fake_run, with_record
from tests.bench.simulation import gate_failures

GMM = "energy / mfcc / gmm"


def run_of(classifier="gmm", **changes):
    return fake_run(["energy"], ["mfcc"], [classifier], **{"speakers": 30} | changes)


def outcomes(verdict):
    return {check.outcome for check in verdict.failures}


def exit_status(*arguments):
    with pytest.raises(SystemExit) as stopped:
        main(["compare", *map(str, arguments)])
    return stopped.value.code


def run_with_errors(*conditions):
    """Each condition lists how many of their 20 probes each speaker has wrong."""
    run = run_of(speakers=len(conditions[0]), probes_each=20, snrs=range(len(conditions) - 1))
    trials = run.trials["default"]

    def scores(cell):
        errors = np.array(conditions[run.record.cells.index(cell)])
        wrong = trials.probe % 20 < errors[trials.probe_speaker[trials.probe]]
        return (trials.target ^ wrong).astype(np.float32)

    return replace(run, scores=scores)


@pytest.mark.parametrize("speakers", [6, 30])
@pytest.mark.parametrize(("cells", "corpora", "shuffles"), [(1, 20, 20), (200, 2, 30)])
def test_false_alarms_are_rare(speakers, cells, corpora, shuffles):
    assert gate_failures(speakers, cells, corpora, shuffles, probes=10, tolerance=0)[0] <= 0.05


def test_a_real_drop_is_usually_caught():
    power, drop = gate_failures(40, 1, 5, 10, loss=0.3)
    assert drop < 0.1
    assert power >= 0.9


def test_other_noise_and_gains_pass():
    verdict = compare(run_of(), run_of(seed=1))
    assert verdict.passed
    assert "seeds differ" in verdict.notes[0]
    assert compare(run_of(), run_of(skills={"gmm": 1})).passed


def test_a_drop_too_small_for_any_cell_shows_when_pooled():
    base, new = run_with_errors(*[[0] * 30] * 6), run_with_errors(*np.eye(6).repeat(5, axis=1))
    verdict = compare(base, new, metric="accuracy")
    assert {check.condition for check in verdict.failures} == {POOLED}


def test_the_tolerance_is_inclusive():
    base, new = run_with_errors([0] * 30), run_with_errors([1] * 30)
    assert compare(base, new, metric="accuracy", tolerance=0.05).passed
    assert outcomes(compare(base, new, metric="accuracy", tolerance=0.049)) == {"regression"}


def test_a_large_drop_fails_even_with_few_speakers():
    base = run_with_errors([0, 0, 0])
    assert outcomes(compare(base, run_with_errors([20, 0, 0]))) == {"large drop"}
    assert compare(base, run_with_errors([3, 0, 0])).passed


def test_the_detectable_drop_divides_passes_from_failures():
    base = run_with_errors([0] * 12)
    seen = set()
    for errors in np.random.default_rng(0).poisson(np.arange(40)[:, None] / 20, (40, 12)):
        (check,) = compare(base, run_with_errors(errors), metric="accuracy").checks
        assert (check.outcome != "pass") == (check.evidence.drop.value > check.evidence.detectable)
        seen.add(check.outcome)
    assert seen == {"pass", "regression"}


def test_missing_and_newly_failed_cells():
    base, broken = run_of(), run_of(failed=[(GMM, "clean")])
    assert outcomes(compare(base, run_of(snrs=[20, 10]))) == {"missing"}
    assert outcomes(compare(run_of(populations=[6, 30]), base)) == {"missing"}
    assert outcomes(compare(base, broken)) == {"newly failed"}
    assert outcomes(compare(base, run_of(not_applicable=[GMM]))) == {"newly failed"}
    assert compare(broken, broken).passed
    assert "not checked: 1" in compare(broken, base).notes[0]


def test_a_plugin_that_begins_to_raise_on_a_probe_fails():
    base, faults = run_of(), (Fault(method="gmm", message="IndexError"),)
    new = with_record(
        base, cells=[c.model_copy(update={"faults": faults}) for c in base.record.cells]
    )
    assert {check.reason for check in compare(base, new).failures} == {"gmm: IndexError"}


@pytest.mark.parametrize(
    "match",
    [
        {"gmm(components=8)": "gmm(components=2)"},
        "gmm(components=8)=gmm(components = 2)",
        ["energy / mfcc / gmm(components=8)=energy/mfcc/gmm(components=2)"],
    ],
)
def test_matching_pairs_other_names(match):
    base, new = run_of("gmm(components=8)"), run_of("gmm(components=2)", skills={"mfcc": -0.6})
    assert outcomes(compare(base, new)) == {"missing"}
    assert outcomes(compare(base, new, match=match)) == {"regression"}


def test_matching_conditions():
    match = "awgn(snr=10)=awgn(snr=5)"
    (failure, *_) = compare(run_of(snrs=[10]), run_of(snrs=[5]), match=match).failures
    assert (failure.condition, failure.outcome) == ("awgn(snr=10)", "regression")


def test_a_cohort_eer_is_not_compared_with_an_honest_one():
    verdict = compare(run_of(), run_of(cohort=["gmm"]))
    assert {check.evidence.metric.name for check in verdict.checks} == {"accuracy"}
    assert "cohort" in verdict.notes[0]


@pytest.mark.parametrize(
    ("base", "new", "options", "message"),
    [
        ({}, {"unknown": 1}, {}, "trials differ"),
        ({}, {"corpus_seed": 1}, {}, "audio differs"),
        ({}, {}, {"tolerance": 2}, "fraction"),
        ({}, {}, {"tolerance": float("nan")}, "fraction"),
        ({}, {}, {"metric": "acuracy"}, "Did you mean 'accuracy'"),
        ({}, {}, {"match": "gmm"}, "OLD=NEW"),
        ({}, {}, {"match": "gm=gmm"}, "base run has no.*Did you mean 'gmm'"),
        ({}, {}, {"match": "gmm=vq"}, "new run has no 'vq'"),
        ({}, {"cohort": ["gmm"]}, {"metric": "eer"}, "cohort"),
        ({"not_applicable": [GMM]}, {}, {}, "No cell of the base"),
        (
            {"identification": False},
            {"identification": False},
            {"metric": "accuracy"},
            "has no accuracy",
        ),
    ],
)
def test_bad_input(base, new, options, message):
    with pytest.raises(sb.InputError, match=message):
        compare(run_of(**base), run_of(**new), **options)


def test_a_baseline_file_gives_the_verdict_of_its_folder(tmp_path):
    base, new = run_of(), run_of(seed=1, skills={"gmm": -0.3})
    write_run(base, tmp_path)
    baseline = tmp_path / "baseline.json"
    write_json(baseline, summarise(base))
    assert baseline.stat().st_size < 6000
    baseline.write_text(baseline.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert compare(baseline, new) == compare(tmp_path, new) == compare(tmp_path / "run.json", new)


def test_rounding_for_the_summary_keeps_the_test():
    run = fake_run(["energy"], ["mfcc"], ["gmm", "vq"], snrs=())
    grid = analyse(run).grids["default"]
    exact = difference(
        grid.estimate("energy / mfcc / vq", "clean", "eer"), grid.estimate(GMM, "clean", "eer")
    )
    found = compare(run, run, metric="eer", match="gmm=vq").checks[0].evidence.drop
    assert (found.low, found.high) == pytest.approx((exact.low, exact.high), abs=1e-5)


def test_the_order_of_speakers_names_does_not_matter():
    base, new = run_of(), run_of(seed=1)
    trials = new.trials["default"]
    turned = replace(
        trials, model_speaker=29 - trials.model_speaker, probe_speaker=29 - trials.probe_speaker
    )
    assert compare(base, replace(new, trials={"default": turned})) == compare(base, new)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda s: s.update(format=FORMAT_VERSION + 1), "newer speakerbench"),
        (
            lambda s: s["cells"][1]["metrics"]["eer"]["deviations"].pop(),
            "other metrics or speakers",
        ),
        (lambda s: s["cells"][0]["metrics"]["eer"].update(value=float("nan")), "damaged at"),
        (lambda s: s["cells"][0]["metrics"]["eer"].update(value=1.5), "outside 0 to 1"),
        (lambda s: s["systems"].clear(), "not listed"),
    ],
)
def test_a_bad_baseline_file(tmp_path, change, message):
    write_run(run_of(), tmp_path)
    write_json(tmp_path / "baseline.json", summarise(run_of()))
    summary = json.loads((tmp_path / "baseline.json").read_text())
    change(summary)
    (tmp_path / "baseline.json").write_text(json.dumps(summary))
    with pytest.raises(sb.InputError, match=message):
        compare(tmp_path / "baseline.json", tmp_path)


def test_the_assertion():
    base = SimpleNamespace(folder="a", run=run_of())
    sb.assert_no_regression(base, SimpleNamespace(folder="b", run=run_of(seed=1)))
    with pytest.raises(AssertionError, match=GMM):
        sb.assert_no_regression(base, run_of(skills={"gmm": -1}))
    with pytest.raises(sb.InputError, match="replaced the base"):
        sb.assert_no_regression(base, SimpleNamespace(folder="a", run=run_of()))


def test_a_large_drop_that_passes_for_want_of_trials_is_pointed_out():
    base, new = (run_of(speakers=3, probes_each=2, skills={"gmm": skill}) for skill in (0, -2))
    verdict = compare(base, new)
    assert verdict.passed
    assert "passed with a drop of up to" in as_text(verdict)
    assert "Warning" not in as_text(compare(base, new, tolerance=0.9))


def test_the_command(tmp_path, capsys):
    name = "<b>a|b</b> & \x1b[31m"
    base, new, summary, junit = (tmp_path / part for part in ("base", "new", "s.md", "j.xml"))
    write_run(run_of(name), base)
    write_json(base / "baseline.json", summarise(run_of(name)))
    write_run(run_of(name, skills={name: -1}), new)
    assert exit_status(base / "baseline.json", base) == 0
    assert "Smallest detectable drop" in capsys.readouterr().out
    assert exit_status(base, new, "--tolerance", "0.9") == 0
    assert exit_status(base, new, "--markdown", summary, "--junit", junit) == 1
    assert "\x1b" not in capsys.readouterr().out
    assert r"\<b\>a\|b\</b\>" in summary.read_text()
    suite = ElementTree.parse(junit).find("testsuite")
    assert len(suite.findall("testcase")) == int(suite.get("tests")) == 10
    assert len(suite.findall("testcase/failure")) == int(suite.get("failures")) > 0
    assert "<b>a|b</b> &" in suite.find("testcase").get("classname")
    assert exit_status(base, tmp_path / "nothing") == 2
    assert exit_status(base / "baseline.json", new, "--junit", base / "baseline.json") == 2
    assert exit_status(base, new, "--junit", new / "run.json") == 2
    (link := tmp_path / "link.md").symlink_to(summary)
    assert exit_status(base, base, "--markdown", link) == 0
    assert "No regression" in summary.read_text()
    assert exit_status("--help") == 0
    assert f"default: {TOLERANCE}" in " ".join(capsys.readouterr().out.split())


def test_on_read_speech(corpora):
    def run(seed, *classifiers):
        dataset = str(corpora / "librispeech-test-clean/split.csv")
        stages = {"vads": ["energy"], "features": ["mfcc"], "classifiers": list(classifiers)}
        return sb.run(
            dataset=dataset, conditions=["clean"], seed=seed, jobs=1, progress=False, **stages
        )

    base, new = run(0, "gmm"), run(1, "gmm", "gmm(components=2)")
    assert base.table.trials.tolist() == [660]
    assert compare(base, new).passed
    assert "regression" in outcomes(compare(base, new, match="gmm=gmm(components=2)"))
    assert outcomes(compare(new, base)) == {"missing"}
