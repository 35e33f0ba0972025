"""A label that means another method in another run is never passed over in silence."""

import warnings
from pathlib import Path

import pytest

import speakerbench as sb
from speakerbench.cli.app import main
from speakerbench.commands.compare import compare
from speakerbench.results.folder import write_run
from speakerbench.results.json_files import write_json
from speakerbench.results.merge import merge
from speakerbench.stats import analyse
from speakerbench.stats.baseline import summarise
from tests.bench.fake_runs import fake_run, with_record

FORMAT_1 = Path(__file__).parents[1] / "stored/format-1"


def run_of(vad="energy", norm="none", identification=True, format=2, **changes):
    part = {"name": "cosine", "parameters": {"standardise": True}, "package": "p", "version": "1"}
    run = fake_run(
        [vad], ["mfcc"], ["cosine"], score_norms={"cosine": norm}, identification=identification
    )
    methods = {"classifier": {"cosine": [part | {"fingerprint": "a"} | changes]}}
    return with_record(run, methods=methods, format=format)


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"parameters": {"standardise": False}}, "standardise was true and is false"),
        ({"parameters": {"standardise": True, "center": 1}}, "center was absent and is 1"),
        ({"version": "2"}, 'version was "1" and is "2"'),
        ({"package": "q"}, 'package was "p" and is "q"'),
    ],
)
def test_the_gate_names_what_changed(tmp_path, capsys, changes, said):
    write_json(tmp_path / "baseline.json", summarise(run_of()))
    write_run(run_of(**changes), tmp_path / "new")
    base, new, summary = tmp_path / "baseline.json", tmp_path / "new", tmp_path / "summary.md"
    with pytest.raises(SystemExit, match="0"):
        main(["compare", str(base), str(new), "--markdown", str(summary)])
    for text in (capsys.readouterr().out, summary.read_text().replace("\\", "")):
        assert f"classifier cosine: {said}." in text
    with pytest.warns(UserWarning, match=said):
        sb.assert_no_regression(base, new)


def test_changed_code_is_said_without_a_warning_as_it_is_what_a_gate_is_for(capsys):
    with warnings.catch_warnings(action="error"):
        sb.assert_no_regression(run_of(), run_of())
        assert not capsys.readouterr().out
        sb.assert_no_regression(run_of(), run_of(fingerprint="b"))
    assert "classifier cosine: its code or libraries changed" in capsys.readouterr().out


def test_a_named_system_that_is_made_of_other_methods():
    base = run_of()
    new = with_record(base, systems=(base.record.systems[0].model_copy(update={"vad": "none"}),))
    with pytest.warns(UserWarning, match="vad was energy and is none"):
        sb.assert_no_regression(base, new)


def test_a_format_1_baseline_is_said_to_predate_the_defaults():
    new = with_record(sb.load_results(FORMAT_1).run, format=2)
    with pytest.warns(UserWarning, match="other defaults.*replace the base"):
        sb.assert_no_regression(FORMAT_1 / "baseline.json", new)


def test_a_format_1_run_says_that_its_unmarked_eers_may_be_biased():
    assert "An unmarked EER may be" in " ".join(repr(sb.load_results(FORMAT_1)).split())


def test_another_sample_rate_is_refused_with_the_flag_to_use():
    new = with_record(sb.load_results(FORMAT_1).run, sample_rate=16000)
    with pytest.raises(sb.InputError, match="--sample-rate 8000"):
        compare(FORMAT_1 / "baseline.json", new)


def test_a_method_that_begins_to_learn_from_the_evaluated_speakers_is_not_compared():
    learnt = run_of(norm="enrolment", identification=False)
    with pytest.raises(sb.InputError, match="trained on the evaluated speakers"):
        compare(run_of(identification=False), learnt)
    assert compare(run_of(identification=False, format=1), learnt).passed


@pytest.mark.parametrize(
    ("changes", "said"),
    [({"format": 1}, "'two' was written by speakerbench 0.1.0"), ({"version": "2"}, "cosine: ver")],
)
def test_a_merged_report_names_the_change_and_credits_no_stage_with_it(changes, said):
    merged = merge([run_of(), run_of("none", **changes)], names=["one", "two"])
    assert said in merged.record.caveats[0]
    assert analyse(merged).effects.empty
    assert len(analyse(merge([run_of(), run_of("none")])).effects) == 2
