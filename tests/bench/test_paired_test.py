"""`paired_test` knows which run its rows are of."""

import pickle

import pandas as pd
import pytest
from scipy import stats

import speakerbench as sb
from speakerbench.results.folder import write_run
from tests.bench.fake_runs import fake_run, with_record


@pytest.fixture
def results_of(tmp_path_factory):
    def saved(sample_rate=8000, **changes):
        folder = tmp_path_factory.mktemp("run")
        run = fake_run(["v"], ["f"], ["a", "b"], **{"snrs": [10]} | changes)
        write_run(with_record(run, sample_rate=sample_rate), folder)
        return sb.load_results(folder)

    return saved


def accuracy_by_speaker(results):
    run = results.run
    first = run.scores(run.record.cells[0]).reshape(120, 12).argmax(1)
    return (first == run.trials["default"].probe_speaker).reshape(12, 10).mean(1)


def test_two_runs_with_the_same_labels_are_told_apart(results_of):
    one, two = results_of(), results_of(skills={"f": -2})
    expected = stats.ttest_rel(accuracy_by_speaker(one), accuracy_by_speaker(two))
    for asked in (one, two):
        found = asked.paired_test(one.table[:1], two.table[:1])
        assert found.p_value == pytest.approx(expected.pvalue)
        assert (found.low, found.high) == pytest.approx(tuple(expected.confidence_interval()))


@pytest.mark.parametrize(
    "select",
    [
        lambda table: table.copy(),
        lambda table: table.query("status == 'ok'").sort_values("eer").reset_index(drop=True),
        lambda table: table[["protocol", "system", "condition"]],
        lambda table: table.round(2).assign(note="mine"),
        lambda table: pd.concat([table[:1], table[1:]]),
    ],
)
def test_rows_keep_their_run(results_of, select):
    one, rows = results_of(), select(results_of(skills={"f": -2}).table)
    expected = one.table.accuracy.mean() - results_of(skills={"f": -2}).table.accuracy.mean()
    assert one.paired_test(one.table, rows).value == pytest.approx(expected)


def test_rows_that_lost_their_run_must_prove_it(results_of, tmp_path):
    one, two = results_of(), results_of(skills={"f": -2})
    two.table.to_csv(tmp_path / "two.csv")
    both = pd.concat([one.table, two.table])
    for rows in (pd.read_csv(tmp_path / "two.csv"), pickle.loads(pickle.dumps(two.table))):
        assert two.paired_test(one.table, rows).value > 0.2
        for lost in (rows, rows[["protocol", "system", "condition"]], both):
            with pytest.raises(sb.InputError, match="cannot tell which run"):
                one.paired_test(one.table, lost)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"corpus_seed": 1}, "audio differs"),
        ({"unknown": 1}, "trials differ"),
        ({"seed": 1}, r"noise differs under awgn\(snr=10\)"),
        ({"sample_rate": 16000}, "--sample-rate 8000"),
    ],
)
def test_runs_that_differ_are_refused(results_of, changes, message):
    one = results_of()
    with pytest.raises(sb.InputError, match=message):
        one.paired_test(one.table, results_of(**changes).table)


def test_rows_must_be_cells_of_one_protocol(results_of):
    results = results_of(populations=[4, 6])
    table = results.table
    for first, second in ((table[:1], table[-1:]), (table, table), (table[:0], table[:1])):
        with pytest.raises(sb.InputError, match="protocol"):
            results.paired_test(first, second)
    with pytest.raises(sb.InputError, match="rows of a run's table"):
        results.paired_test(results.leaderboard, table)
