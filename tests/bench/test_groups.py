"""Groups of trials: who belongs, their figures, the gap, and what a run stores for them."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

import speakerbench as sb
from speakerbench.cli.app import main
from speakerbench.commands.metrics import with_measurements
from speakerbench.commands.saving import RUN
from speakerbench.results.attributes import with_attributes
from speakerbench.results.folder import read_run, write_run
from speakerbench.results.merge import merge
from speakerbench.results.output_folder import output_folder
from speakerbench.stats import analyse
from tests.bench.corpora import write_manifest
from tests.bench.fake_runs import fake_run
from tests.bench.group_simulation import LAYOUTS, gap_found
from tests.bench.test_metric_plugins import Auc, chosen, run_with, stranger

VALUES = "007", "=1+1", "NA", "<b>", "50%_a"
ONE = {"vads": ["none"], "features": ["mfcc"], "classifiers": ["gmm"]}
SPEAKERS = 27


def rows_of(trials):
    """Five speakers in each of five groups, one in a sixth, and one in none."""
    sites = [*np.repeat(VALUES, 5), "alone", ""]
    return [
        {
            "id": str(name), "speaker": str(trials.speakers[who]), "Site": sites[who],
            "phone": "ab"[at % 2], "duration": f"{1 + at % 8}", "diagnosis": "CONFIDENTIAL",
        }
        for at, (name, who) in enumerate(zip(trials.probes, trials.probe_speaker, strict=True))
    ]  # fmt: skip


def grouped(run, *by, change=lambda rows: rows):
    trials = run.trials["default"]
    rows = change(rows_of(trials))
    models = [[row for row in rows if row["speaker"] == name] for name in trials.models]
    return replace(
        run, trials={"default": with_attributes(trials, by, [[r] for r in rows], models, "rows")}
    )


def speakerbench(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(list(map(str, arguments)))
    return stop.value.code


def saved(run, folder):
    with output_folder(folder, RUN) as output:
        write_run(run, output.stage())
        output.commit()
    return folder


def eer_of(rows):
    false_alarms, hits, _ = roc_curve(rows["target"], rows["score"], drop_intermediate=False)
    return np.interp(0, false_alarms - (1 - hits), false_alarms)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """An identification run, grouped afterwards."""
    root = tmp_path_factory.mktemp("groups")
    run = fake_run(**ONE, snrs=[5], speakers=SPEAKERS, probes_each=8)
    table = write_manifest(root / "utterances.csv", rows_of(run.trials["default"]))
    by = ["--by", "site", "--by", "phone", "--by", "duration(3, 6)"]
    assert speakerbench("report", saved(run, root / "run"), "--utterances", table, *by) == 0
    return root / "run"


@pytest.fixture(scope="module")
def results(folder):
    return sb.load_results(folder)


def test_each_group_agrees_with_a_count_from_the_scores(results):
    scores = results.scores(condition="awgn(snr=5)")
    table = results.by().query("condition == 'awgn(snr=5)'")
    masks = {("Site", value): scores["probe_Site"] == value for value in VALUES}
    masks["phone", "a"] = scores["probe_phone"] == "a"
    masks["duration(3, 6)", "3 to 6 s"] = scores["probe_duration"].between(3, 6, "left")
    for (by, group), of_probe in masks.items():
        row = table.set_index(["by", "group"]).loc[by, group]
        probes = scores[of_probe]
        chosen = probes.loc[probes.groupby("probe")["score"].idxmax()]
        assert (row["accuracy"], row["trials"]) == (chosen["target"].mean(), len(chosen))
        own = probes[probes["model_Site"] == group] if by == "Site" else probes
        assert row["sides"] == ("both" if by == "Site" else "probe")
        assert row["eer"] == pytest.approx(eer_of(own))
        assert row["eer_low"] < row["eer"] < row["eer_high"]
        accepted = own["score"] >= row["threshold"]
        assert row["false_matches"] == (accepted & ~own["target"]).sum()
        assert row["miss_rate"] == pytest.approx((~accepted[own["target"]]).mean())
    (threshold,) = set(table["threshold"])
    rates = (scores["score"] >= threshold).groupby(scores["target"]).mean()
    assert rates[False] == pytest.approx(1 - rates[True], abs=1 / (8 * SPEAKERS))


def test_all_conditions_is_their_mean(results):
    table = results.by("phone").query("group == 'a'").set_index("condition")
    own = table.drop("all conditions")
    assert table.at["all conditions", "accuracy"] == pytest.approx(own["accuracy"].mean())
    assert table.at["all conditions", "misses"] == own["misses"].sum()


def test_a_small_group_says_so_and_is_not_tested(results, folder):
    table = results.by("Site")
    assert set(table.loc[table["too_small"], "group"]) == {"alone"}
    assert "alone" not in {*table["gap_higher"], *table["gap_lower"]}
    assert "too small to judge" in (folder / "report.md").read_text("utf-8")


def test_values_stay_text(results, folder):
    assert set(results.by("Site")["group"]) == {*VALUES, "alone"}
    assert set(results.scores()["probe_Site"]) == {*VALUES, "alone", ""}
    table = pd.read_csv(folder / "groups.csv", dtype=str, keep_default_na=False)
    assert {"007", "'=1+1", "NA", "<b>", "50%_a"} <= set(table["group"])
    page = (folder / "report.html").read_text("utf-8")
    assert "&lt;b&gt;" in page
    assert "<b>" not in page
    assert "007" in page
    latex = (folder / "tables/groups-1.tex").read_text("utf-8")
    assert all(text in latex for text in ("007", r"50\%\_a", r"\textless{}b\textgreater{}", "NA"))


def test_no_other_column_is_stored(folder):
    for path in filter(Path.is_file, folder.rglob("*")):
        for secret in ("CONFIDENTIAL", "diagnosis", str(folder.parent)):
            assert not any(
                secret.encode(way) in path.read_bytes() for way in ("utf-8", "utf-32-le")
            )
    assert list(read_run(folder).trials["default"].probe_details.attributes) == ["Site", "phone"]


def test_quartiles_hold_a_quarter_each(results):
    table = results.by("duration").query("condition == 'clean'")
    assert list(table["group"]) == [
        "under 2.75 s",
        "2.75 to 4.5 s",
        "4.5 to 6.25 s",
        "6.25 s or more",
    ]
    assert set(table["trials"]) == {2 * SPEAKERS}


def test_a_slip_in_one_row_leaves_an_attribute_the_speakers():
    def slip(rows):
        return [rows[0] | {"Site": "NA"}, *rows[1:]]

    run = fake_run(**ONE, snrs=[], speakers=SPEAKERS, identification=False)
    table = analyse(grouped(run, "site", change=slip)).groups
    assert set(table["sides"]) == {"both"}
    assert table.set_index("group").at["<b>", "trials"] == 5 * 10 * 5


def test_a_failed_cell_is_all_wrong_in_the_mean():
    run = fake_run(
        **ONE, snrs=[5], speakers=SPEAKERS, failed=[("none / mfcc / gmm", "awgn(snr=5)")]
    )
    table = analyse(grouped(run, "phone")).groups.query("group == 'a'")
    pooled, clean = table["accuracy"]
    assert pooled == pytest.approx(clean / 2)


def test_runs_merge_whichever_has_attributes():
    plain, other = (fake_run(["none"], ["mfcc"], [c], speakers=SPEAKERS) for c in ("gmm", "vq"))
    assert analyse(merge([plain, grouped(other, "site")])).groups["system"].nunique() == 2
    renamed = grouped(plain, "site", change=lambda rows: [r | {"Site": "x"} for r in rows])
    merged = merge([renamed, grouped(other, "site")])
    assert "disagree on some values of 'Site'" in merged.record.protocols[0].caveats[0]


def test_a_format_1_run_is_grouped_by_a_table_of_speakers(tmp_path):
    stored = Path(__file__).parents[1] / "stored/format-1"
    old = sb.load_results(shutil.copytree(stored, tmp_path / "old"))
    speakers = next(iter(old.run.trials.values())).speakers
    rows = [{"Speaker ID": name, "half": str(at % 2)} for at, name in enumerate(speakers)]
    table = old.by("half", utterances=write_manifest(tmp_path / "speakers.csv", rows))
    assert set(table["group"]) == {"0", "1"}
    with pytest.raises(sb.InputError, match="has not stored its probes' durations"):
        old.by("duration")
    by_duration = sb.load_results(stored.with_name("format-2"))
    assert set(by_duration.by("Half", utterances=tmp_path / "speakers.csv")["group"]) == {"0", "1"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--by", "sight", "--utterances", "TABLE"], "Did you mean 'Site'?"),
        (["--by", "diagnosis"], "without --utterances"),
        (["--by", "duration(short)"], "edges must be seconds"),
        (["--utterances", "TABLE"], "say which columns"),
        (["--by", "x", "--utterances", "STRANGERS"], "names none of the run's probes"),
    ],
)
def test_bad_groupings_change_nothing(folder, tmp_path, capsys, arguments, message):
    strangers = write_manifest(tmp_path / "other.csv", [{"id": "u", "speaker": "who", "x": "1"}])
    files = {"TABLE": folder.parent / "utterances.csv", "STRANGERS": strangers}
    before = {path: path.read_bytes() for path in folder.rglob("*.*")}
    assert speakerbench("report", folder, *(files.get(word, word) for word in arguments)) == 2
    assert message in capsys.readouterr().err
    assert before == {path: path.read_bytes() for path in folder.rglob("*.*")}


@pytest.mark.parametrize("metric", ["accuracy", "eer"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_equal_groups_seldom_differ(metric, layout):
    assert gap_found(metric, 200, **LAYOUTS[layout]) <= 0.07


def test_a_true_gap_is_found():
    assert gap_found("eer", 40, (20, 20), eer=0.05, loss=1.5) > 0.9


def test_a_run_with_unknown_speakers_is_not_grouped_afterwards(tmp_path):
    ids = ["cat", "dog", "elk", "fox"]
    trials = pd.DataFrame({"enrol": "cat", "test": ids[1:], "label": [True, False, False]})
    results = sb.score(trials, embeddings=(ids, np.eye(4) + 1))
    rows = [{"id": name, "speaker": name, "legs": "4"} for name in ids]
    with pytest.raises(sb.InputError, match="does not know who speaks"):
        results.by("legs", utterances=write_manifest(tmp_path / "table.csv", rows))


def test_real_embeddings_groups_agree_with_wespeaker(corpora):
    folder = corpora / "speechocean762-embeddings"
    results = sb.score(
        folder / "trials-test.txt",
        embeddings={"campplus": folder / "campplus.npz"},
        utterances=folder / "utterances.csv",
        by=["gender", "age_group"],
    )
    table, printed = results.by(), " ".join(str(results).split())
    assert f"{results.table['min_dcf_0.01'][0]:.3f}" in printed
    assert "By age_group: For campplus" in printed
    expected = pd.read_csv(Path(__file__).parents[1] / "reference/speechocean762-embeddings.csv")
    expected = expected[expected["group"] != "all"].set_index("group")
    found = table.set_index(table["by"] + "=" + table["group"]).loc[expected.index]
    assert list(found["trials"]) == list(expected["trials"])
    for column in ("eer", "min_dcf_0.01"):
        assert list(found[column]) == pytest.approx(list(expected[column]), abs=0.0002)
    assert found.at["age_group=child", "gap_p_value"] < 0.05


def test_a_plugins_own_metric_is_kept_for_each_group_and_for_no_other(tmp_path):
    def first_place(scores, targets):
        return targets[np.arange(len(scores)), scores.argmax(axis=1)].mean()

    specs = Auc, stranger(first_place, "first", identification=True, higher_is_better=True)
    plain = run_with(*specs, speakers=SPEAKERS, classifiers=["gmm"])
    run = with_measurements(grouped(plain, "site"), chosen(*specs))
    results = sb.load_results(saved(run, tmp_path / "run"))
    table, trials = results.by().set_index("group"), results.scores()
    for site in VALUES:
        own = trials[(trials.probe_Site == site) & (trials.model_Site == site)]
        assert table.auc[site] == pytest.approx(roc_auc_score(own.target, own.score))
        assert table.auc_low[site] < table.auc[site] <= table.auc_high[site]
    assert table["first"].tolist() == pytest.approx(table.accuracy.tolist())
    assert set(table.gap_metric) == {"auc"}

    def shifted(rows):
        return [
            row | {"Site": other["Site"]} for row, other in zip(rows, np.roll(rows, 1), strict=True)
        ]

    regrouped = analyse(grouped(results.run, "site", change=shifted)).groups
    assert regrouped["first"].isna().all()
