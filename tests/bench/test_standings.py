"""A board's errors and ranks, against an oracle and in simulation."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from speakerbench.stats.entries import Entry, EntryCell, TaskEstimate
from speakerbench.stats.estimates import Estimate, difference, interval, mean_of
from speakerbench.stats.metrics import ACCURACY, EER, INDEPENDENT, TRAINED_ON_EVALUATED
from speakerbench.stats.rank_intervals import paired_p_values
from speakerbench.stats.standings import OVERALL, Scope, standings_of
from tests.bench.fake_boards import fake_board, fake_entry, fake_suite, fake_task
from tests.bench.rank_simulation import APART, NEAR_TIES, TIED, board_coverage, rate_coverage

CONDITIONS = {"clean": "clean", "white": "noise", "babble": "noise"}
# The second task has some of the first's speakers in another order. The third only shares names.
SUITE = fake_suite(
    fake_task("one", "A", ACCURACY, list("abcdefghijkl"), CONDITIONS),
    fake_task("two", "A", EER, list("nmlkjihgfe"), {"clean": "clean", "white": "noise"}),
    fake_task("three", "B", ACCURACY, list("abcdefg"), {"clean": "clean"}),
)


def standings(*entries, suite=SUITE):
    return standings_of(fake_board(suite, entries))


def entry_of(name, rates):
    """`rates` has each speaker's error by task and condition. A figure is their plain mean."""
    cells = []
    for task in SUITE.tasks:
        for label in task.conditions:
            own = rates[task.name, label][list(task.speakers)].to_numpy()
            own, count = 1 - own if task.metric.higher_is_better else own, len(own)
            deviations = (own - own.mean()) / math.sqrt(count * (count - 1))
            estimate = TaskEstimate.whole(Estimate(own.mean(), deviations, count - 1, 1e9))
            cells.append(EntryCell(task=task.name, condition=label, estimate=estimate))
    return fake_entry(SUITE, name).model_copy(update={"cells": cells})


def oracle(rates, tasks):
    """The mean over `tasks` and the p-value that it is zero, by Welch and Satterthwaite."""
    value, shares, degrees = 0.0, {}, {}
    for name, labels in tasks.items():
        task = next(task for task in SUITE.tasks if task.name == name)
        own = rates[name][labels].dropna().mean(axis=1)
        value += own.mean() / len(tasks)
        share = (own - own.mean()) / math.sqrt(len(own) * (len(own) - 1)) / len(tasks)
        shares[task.corpus] = share.add(shares.get(task.corpus, 0), fill_value=0)
        degrees[task.corpus] = min(len(own) - 1, degrees.get(task.corpus, math.inf))
    variances = pd.Series({corpus: (share**2).sum() for corpus, share in shares.items()})
    freedom = variances.sum() ** 2 / (variances**2 / pd.Series(degrees)).sum()
    return value, 2 * stats.t.sf(abs(value) / math.sqrt(variances.sum()), freedom)


@pytest.mark.parametrize(
    ("scope", "tasks"),
    [
        (OVERALL, {"one": [*CONDITIONS], "two": ["clean", "white"], "three": ["clean"]}),
        (Scope("kind", "noise"), {"one": ["white", "babble"], "two": ["white"]}),
        (Scope("task", "two"), {"two": ["clean", "white"]}),
    ],
)
def test_errors_tests_and_ranks_equal_an_oracles(scope, tasks):
    rng, rates = np.random.default_rng(0), []
    for handicap in (0, 0.005, 0.03, 0.06, 0.09, 0.2):
        own = pd.Series(rng.uniform(0, 0.1, 14) + handicap, list("abcdefghijklmn"))
        columns = {
            (task.name, label): own[list(task.speakers)] + rng.uniform(0, 0.1, len(task.speakers))
            for task in SUITE.tasks
            for label in task.conditions
        }
        rates.append(pd.DataFrame(columns))
    found = standings(*(entry_of(str(at), own) for at, own in enumerate(rates))).scopes[scope]
    rows = [found[str(at)] for at in range(6)]
    p_values = paired_p_values([row.error for row in rows])
    for at, row in enumerate(rows):
        assert row.interval.value == pytest.approx(oracle(rates[at], tasks)[0])
        others = [other for other in range(6) if other != at]
        tests = [oracle(rates[at] - rates[other], tasks) for other in others]
        assert p_values[at, others] == pytest.approx([p for _, p in tests], rel=2e-3)
        sure = []
        for gap, p_value in sorted(tests, key=lambda test: test[1]):
            if p_value < 0.025 / (5 - len(sure)):
                sure.append(gap)
        assert row.rank.value == 1 + sum(gap > 0 for gap, _ in tests)
        assert row.rank.best == 1 + sum(gap > 0 for gap in sure)
        assert row.rank.worst == 6 - sum(gap < 0 for gap in sure)
    assert 1 < np.mean([row.rank.worst - row.rank.best + 1 for row in rows]) < 5


@pytest.mark.parametrize("task", SUITE.tasks[:2], ids=["accuracy", "eer"])
def test_a_tasks_interval_and_test_are_those_of_a_run(task):
    entries, metric = [fake_entry(SUITE, "a", 3), fake_entry(SUITE, "b", 2.7)], task.run_metric
    a, b = (
        mean_of([c.estimate.in_metric(metric) for c in entry.cells if c.task == task.name])
        for entry in entries
    )
    found, wanted = standings(*entries).scopes[Scope("task", task.name)], interval(a)
    errors = sorted(abs(metric.best - end) for end in (wanted.low, wanted.value, wanted.high))
    assert sorted(vars(found["a"].interval).values()) == pytest.approx(errors)
    p_value = paired_p_values([found["a"].error, found["b"].error])[0, 1]
    assert p_value == pytest.approx(difference(a, b).p_value)


def test_adding_an_entry_changes_no_others_scores():
    held = [fake_entry(SUITE, "a", 3), fake_entry(SUITE, "b", 2)]
    partial = fake_entry(SUITE, "partial", 9)
    newcomers = fake_entry(SUITE, "0", 9), partial.model_copy(update={"cells": partial.cells[1:]})
    before, after = (standings(*own).table() for own in (held, [*newcomers, *held[::-1]]))
    scores = ["level", "task", "name", "entry", "error", "error_low", "error_high"]
    before, after = (t[t.entry.isin(["a", "b"])].sort_values(scores[:4]) for t in (before, after))
    assert before[scores].to_numpy().tolist() == after[scores].to_numpy().tolist()
    assert after[after.level == "overall"]["rank"].tolist() == [2, 3]


def test_equal_numbers_of_errors_share_a_rank_whichever_cells_they_fall_in():
    def entry(wrong):
        rates = dict.fromkeys(((t.name, c) for t in SUITE.tasks for c in t.conditions), 0.0)
        rates |= {("one", label): n / 96 for label, n in zip(CONDITIONS, wrong, strict=True)}
        return entry_of(str(wrong), pd.DataFrame(rates, list("abcdefghijklmn")))

    found = standings(*(entry((n, 2 * n, 30 - 3 * n)) for n in range(8))).overall.values()
    assert {(own.rank.value, own.rank.best, own.rank.worst) for own in found} == {(1, 1, 8)}


def test_an_incomplete_entry_has_its_figures_a_reason_and_no_rank():
    whole = fake_entry(SUITE, "partial", 9)
    failed = EntryCell(task="one", condition="clean", status="failed", reason="It broke.")
    partial = whole.model_copy(update={"cells": (failed, *whole.cells[1:-1])})
    found = standings(partial, fake_entry(SUITE, "a"))
    assert found.incomplete == {
        "partial": "No figure for one under clean: It broke. No figure for three: it was not run."
    }
    table = found.table().set_index("entry")
    own = table.loc["partial"]
    assert set(own.name[own.level != "condition"]) == {"two", "noise"}
    assert own["rank"].isna().all()
    assert set(table.loc["a", "rank_worst"].dropna()) == {1}


def test_biased_verification_is_ranked_apart_and_identification_is_not():
    biased = fake_entry(SUITE, "biased", 9, cell={"score_norm": "enrolment"})
    found = standings(biased, fake_entry(SUITE, "a", 2)).scopes
    for scope in (OVERALL, Scope("task", "two"), Scope("kind", "noise")):
        assert [(s.entry, s.ranked_among, s.rank.worst) for s in found[scope].values()] == [
            ("a", INDEPENDENT, 1),
            ("biased", TRAINED_ON_EVALUATED, 1),
        ]
    assert [s.rank.value for s in found[Scope("task", "one")].values()] == [1, 2]


def test_a_task_with_no_degrees_of_freedom_tells_no_entries_apart():
    def entry(name, skill):
        record = fake_entry(SUITE, name, skill).model_dump()
        record["cells"][-1]["estimate"]["degrees"] = 0
        return Entry(**record)

    found = standings(entry("a", 9), entry("b", 0)).table()
    overall = found[found.level == "overall"]
    assert overall[["rank_best", "rank_worst"]].to_numpy().tolist() == [[1, 2]] * 2
    # That task is a third of the mean, and its error may be anything.
    assert min(overall.error_high - overall.error_low) >= 1 / 3 - 1e-9


@pytest.mark.parametrize(("corpora", "gains"), [((6,), TIED), ((20, 6), NEAR_TIES), ((28,), TIED)])
def test_ranges_from_scores_hold_each_true_rank(corpora, gains):
    for covered, _ in board_coverage(corpora, gains, 200).values():
        assert covered >= 0.93


@pytest.mark.parametrize("corpora", [(6,), (28,), (100,), (100, 6), (28, 48, 6)], ids=str)
@pytest.mark.parametrize(
    ("errors", "correlations"),
    [([0.1] * 2, 0.1), (np.linspace(0.1, 0.105, 5), 0.1), ([0.1] * 4, [0.02, 0.05, 0.1, 0.3])],
    ids=["tied", "near ties", "unlike tails"],
)
def test_ranges_and_intervals_from_rates_hold_the_truth(corpora, errors, correlations):
    rank, _, error = rate_coverage(corpora, errors, correlations, 500)
    assert min(rank, error) >= 0.93


def test_ranges_are_narrow_where_entries_differ():
    # The entries tie in pairs, so a right range has at least two ranks.
    assert board_coverage((28, 6), APART, 15)["overall"][1] < 2.5
    assert rate_coverage((100,), np.geomspace(0.02, 0.5, 6), 0.1, 30)[1] < 1.2
