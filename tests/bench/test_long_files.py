"""A long file of trials or scores reads as a short one does."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from speakerbench import InputError, read_trial_list
from speakerbench.io import pairs
from speakerbench.io.columns import sort_keys
from speakerbench.io.score_files import read_scores

PAIRS = [(f"é{a}/x.wav", f"{b}") for a in range(12) for b in range(a, 14)]
SCORES = np.random.default_rng(0).normal(size=len(PAIRS)) * 10.0 ** (np.arange(len(PAIRS)) % 21 - 9)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("long")


def text(template):
    rows = zip(PAIRS, SCORES, strict=True)
    return [template.format(a=a, b=b, x=x, bit=int(x > 0)) for (a, b), x in rows]


def outcome(folder, as_long):
    with pytest.MonkeyPatch.context() as patch:
        if as_long:
            patch.setattr(pairs, "BLOCK_BYTES", 500)
        try:
            trials = read_trial_list(folder / "trials")
            scores = read_scores(folder / "scores", trials).scores
        except InputError as error:
            return error.args
    arrays = trials.enrol, trials.test, trials.target, trials.lines, scores
    return trials.names, *(array.tolist() for array in arrays)


@pytest.mark.parametrize(
    ("header", "template"),
    [
        ("", "{a} {b} {x}\n"),
        ("\ufeff", "{x:.6f}\t{a}\t{b}\r\n\r\n"),
        ("# mine\n", "  {a}  {b} {x:+.8E} {bit}\n"),
        ("score,test,system,enrol\n", "{x},{b},mine,{a}\n"),
    ],
)
def test_regular_files_are_read_in_blocks(folder, header, template):
    (folder / "trials").write_text("".join(text("{bit} {a} {b}\n")).rstrip(), "utf-8")
    (folder / "scores").write_text(header + "".join(text(template)[::-1]), "utf-8", newline="")
    *found, scores = outcome(folder, as_long=True)
    assert found == list(outcome(folder, as_long=False)[:-1])
    exact = [
        float(f"{x:.6f}" if ".6f" in template else f"{x:.8E}" if "E" in template else x)
        for x in SCORES
    ]
    exact = [x for _, x in sorted(zip(PAIRS, exact, strict=True))]
    np.testing.assert_allclose(scores, exact, rtol=1e-15)


ODD = st.sampled_from(
    [
        *(
            "nan",
            "-inf",
            "1e999",
            "1e",
            "-",
            ".",
            "1.2.3",
            "1,5",
            "−2",
            "1_0",
            "0x1",
            '"0"',
            "",
            "a b",
        ),
        *("#x", "\ufeff1", "1\n", "1\r0", "\0", "\udcff", "1\u00a0", ".5", "5.", "1" + "0" * 25),
    ]
)


@given(
    st.sampled_from(["trials", "scores"]), st.integers(0, len(PAIRS) - 1), st.integers(0, 3), ODD
)
def test_an_odd_line_gives_the_same_result_or_fault(folder, damaged, row, column, cell):
    for name, template in {"trials": "{bit} {a} {b}", "scores": "{a} {b} {x:.3f}"}.items():
        rows = [line.split() for line in text(template)]
        if name == damaged and column < 3:
            rows[row][column] = cell
        elif name == damaged:
            rows.append(rows[row])
        lines = "".join(" ".join(cells) + "\n" for cells in rows)
        (folder / name).write_text(lines, "utf-8", "surrogateescape", newline="")
    assert outcome(folder, as_long=True) == outcome(folder, as_long=False)


@pytest.mark.parametrize(
    ("template", "last"),
    [
        ("{bit} {a} {b}\r", ""),
        ("{bit} {a} {b}\n", "1 a; b"),
        ("{bit} {a} {b}\n", "1\ra b"),
        ("{a},{b},{bit}\n", "my a,,1"),
    ],
)
def test_other_separators_give_the_same_result_or_fault(folder, template, last):
    (folder / "trials").write_text("".join(text(template)) + last, "utf-8", newline="")
    (folder / "scores").write_text("".join(text("{a} {b} {x:.3f}\n")), "utf-8")
    assert outcome(folder, as_long=True) == outcome(folder, as_long=False)


def test_a_fault_in_a_later_block_names_its_line(folder):
    lines = text("{bit} {a} {b}\n")
    lines[3], lines[90] = "\n", "1 my file b\n"
    (folder / "trials").write_text("".join(lines), "utf-8")
    (fault,) = outcome(folder, as_long=True)
    assert fault.startswith("trials, line 91: expected 3 columns")


@pytest.mark.parametrize("largest", [50, 2**62])
def test_keys_sort_stably_whatever_their_size(largest):
    keys = np.random.default_rng(0).choice([-1, 0, 7, largest], 100)
    ordered = keys.copy()
    np.testing.assert_array_equal(sort_keys(ordered), keys.argsort(kind="stable"))
    np.testing.assert_array_equal(ordered, np.sort(keys))
