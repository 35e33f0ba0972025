"""A probe that is heard in several rounds counts once."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import speakerbench as sb
from speakerbench.commands.compare import compare
from tests.bench.corpora import write_corpus, write_manifest


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    rows = write_corpus(folder, speakers=6, takes=6)
    write_manifest(folder / "all.csv", [{k: row[k] for k in ("path", "speaker")} for row in rows])
    return folder


def run(manifest, **protocol):
    return sb.run(
        dataset=str(manifest), classifiers=["cosine"], conditions=["clean", "awgn(snr=-5)"],
        protocol=protocol, jobs=1, progress=False,
    )  # fmt: skip


@pytest.fixture(scope="module")
def once(corpus):
    return run(corpus / "split.csv")


@pytest.fixture(scope="module")
def repeated(corpus):
    return run(corpus / "split.csv", repeats=8)


def as_format_1(results, folder):
    """As 0.1.0 wrote it: no `original`, and every count as if no probe were repeated."""
    shutil.copytree(results.folder, folder)
    arrays = dict(np.load(folder / "scores/trials-0.npz"))
    del arrays["original"]
    np.savez(folder / "scores/trials-0.npz", **arrays)
    for name in ("run.json", "baseline.json"):
        content = json.loads((folder / name).read_text()) | {"format": 1}
        content["protocols"][0]["probes"] *= 8
        for cell in content["cells"]:
            for metric in cell.get("metrics", {}).values():
                metric["trials"] *= 8
        (folder / name).write_text(json.dumps(content))
    return folder


def clean_against_noisy(results, base=None):
    verdict = compare(base or results, results, match={"clean": "awgn(snr=-5)"})
    return [(c.outcome, pytest.approx(c.evidence.detectable, rel=1e-3)) for c in verdict.checks]


def test_identical_rounds_change_nothing(once, repeated):
    columns = once.table.columns.drop("protocol")
    pd.testing.assert_frame_equal(once.table[columns][:1], repeated.table[columns][:1])
    assert repeated.run.record.protocols[0].probes == 18
    assert "18 probes" in repr(repeated)


def test_identical_rounds_do_not_sharpen_a_test_or_the_gate(once, repeated):
    tests = [r.paired_test(r.table[:1], r.table[1:]) for r in (once, repeated)]
    assert tests[0].value > 0.1
    assert tests[0].p_value == pytest.approx(tests[1].p_value)
    assert clean_against_noisy(once) == clean_against_noisy(repeated)


def test_format_1_counts_each_probe_once_too(once, repeated, tmp_path):
    old = as_format_1(repeated, tmp_path / "old")
    pd.testing.assert_frame_equal(sb.load_results(old).table, repeated.table)
    assert "18 probes" in repr(sb.load_results(old))
    assert clean_against_noisy(repeated, old / "baseline.json") == clean_against_noisy(once)


@pytest.mark.parametrize("protocol", [{"speakers": 4}, {"split": "random"}])
def test_overlapping_rounds_count_their_distinct_probes(corpus, protocol):
    results = run(corpus / "all.csv", repeats=4, **protocol)
    (trials,) = results.run.trials.values()
    assert results.table.trials[0] == len(set(trials.probes)) < len(trials.probes)


def test_speech_that_each_round_cuts_anew_is_not_counted_again(corpus):
    results = run(corpus / "all.csv", repeats=12, split="random", test_seconds=0.7)
    there_is = 6 * 6 / 0.7
    assert len(results.run.trials[results.table.protocol[0]].probes) > 5 * there_is
    assert 0.8 * there_is < results.table.trials[0] < 1.3 * there_is
