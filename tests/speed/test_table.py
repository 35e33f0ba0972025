"""The benchmark's own arithmetic. Nothing here is timed."""

import pandas as pd
import pytest

from speakerbench.cli.app import COMMANDS
from speakerbench.registry.plugins import Registry
from speakerbench.registry.spec import choices
from tests.speed import commands, methods
from tests.speed.cases import Case
from tests.speed.grid import agreement
from tests.speed.inputs import Input
from tests.speed.kernels import judged
from tests.speed.table import Comparison, print_tables, timed


@pytest.mark.parametrize(
    ("theirs", "ratio", "verdict"),
    [(0.0158, "7.9×", "**short**"), (0.016, "8×", "met"), (3, "1,500×", "aim met")],
)
def test_a_ratio_is_their_time_over_ours(theirs, ratio, verdict):
    cells = Comparison("work", "size", 0.002, "peer", theirs, 8, 15).cells()
    assert (cells[2], *cells[5:]) == ("2 ms", ratio, "8×", "15×", verdict)


def test_targets_stand_against_the_fastest_peer_unless_one_has_its_own():
    peers = dict.fromkeys(("slow", "middling", "fast"), print)
    case = Case("work", "size", print, peers, 1.5, 2, {"slow": 3})
    targets = [(row.peer, row.at_least, row.aim) for row in judged(case, 1, [9, 5, 2])]
    assert targets == [("slow", 3, None), ("middling", None, None), ("fast", 1.5, 2)]


def test_agreement_falls_short_on_a_gap_other_trials_or_a_missing_cell():
    cells = {"vad": "none", "features": "mfcc", "condition": ["clean", "noisy"], "trials": 10}
    theirs = pd.DataFrame(cells | {"accuracy": [0.8, 0.4]})
    near = agreement(theirs.assign(accuracy=[0.81, 0.37]), theirs)
    assert near == ("2 of 2", "yes", "2.0", "3.0", "`none`, `mfcc`, `noisy`", "met")
    far, failed = (theirs.assign(accuracy=[0.8, other]) for other in (0.5, float("nan")))
    for ours in (far, failed, theirs.assign(trials=9), theirs[:1]):
        assert agreement(ours, theirs)[-1] == "**short**"


def test_a_table_is_markdown(capsys):
    assert print_tables([("Title", ["a", "b"], [("x|y", "two\nlines")])])
    expected = "\n### Title\n\n| a | b |\n| --- | --- |\n| x\\|y | two lines |\n"
    assert capsys.readouterr().out == expected


def test_a_failure_is_reported_and_costs_nothing_that_came_before(capsys):
    def rows():
        yield ("first",)
        raise RuntimeError("no corpus")

    assert not print_tables([("Title", ["a", "b"], rows())])
    assert capsys.readouterr().out.endswith("| first |  |\n\n**failed**: RuntimeError: no corpus\n")
    assert not print_tables([("Title", ["a", "b"], [(timed(lambda: 1 / 0), timed(lambda: 2))])])
    assert "division by zero | 2 s |" in capsys.readouterr().out


def test_every_command_kind_and_reader_has_an_input(tmp_path):
    corpus, registry = Input(2, tmp_path), Registry.load()
    titles = commands.arguments_of(corpus, tmp_path, tmp_path, tmp_path)
    titles |= commands.board_arguments(tmp_path, ())
    assert {title.split()[0] for title in titles} == set(COMMANDS)
    assert {entry.kind for entry in registry.entries()} == set(methods.FLAGS)
    for entry in registry.entries("dataset"):
        if entry.package == "speakerbench":
            (choice,) = choices(corpus.as_dataset(entry.name), "dataset", registry, tmp_path)
            utterances = choice.parts[0].load().utterances
            assert (len(utterances), len({each.speaker for each in utterances})) == (36, 2)
