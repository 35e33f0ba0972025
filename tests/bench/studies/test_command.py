"""`speakerbench study`, from a corpus on disk to a folder that a stranger can repeat."""

import json
import re
import shutil
from contextlib import chdir
from pathlib import Path

import pandas as pd
import pytest

import speakerbench as sb
from speakerbench.cli.app import main
from speakerbench.engine.session import Options
from speakerbench.experiment import load_experiment
from speakerbench.registry.plugins import Registry
from speakerbench.report.content import appendix
from speakerbench.report.document import Bullets, Folded
from speakerbench.results.folder import read_run
from speakerbench.studies.declaration import Study, published_sources
from speakerbench.studies.detection import publish_detection
from speakerbench.studies.parts import StudyRequest, plan_parts
from speakerbench.studies.repeating import manifest_csv
from tests.bench.corpora import write_corpus, write_manifest

ARGUMENTS = "study-c", "--dataset", "corpus/words.csv", "--jobs", "1"


def study(*arguments: str) -> int:
    with pytest.raises(SystemExit) as leaving:
        main(["study", *arguments])
    return leaving.value.code


@pytest.fixture(scope="module")
def written(tmp_path_factory) -> Path:
    folder = tmp_path_factory.mktemp("study")
    rows = write_corpus(folder / "corpus", speakers=3, takes=16)
    words = [
        {"path": row["path"], "speaker": row["speaker"], "text": f"word {position % 2}"}
        for position, row in enumerate(rows)
    ]
    write_manifest(folder / "corpus/words.csv", words)
    (folder / "README.md").write_bytes(b"Mine\r\n<!-- findings -->\nold\n<!-- /findings -->\r\nEnd")
    with chdir(folder):
        assert study(*ARGUMENTS, "--findings", "README.md") == 0
    return folder


@pytest.fixture
def inside(written, monkeypatch) -> Path:
    monkeypatch.chdir(written)
    return written


def test_the_folder_has_no_scores_no_machine_path_and_no_broken_link(written):
    files = [path for path in (written / "reports").rglob("*") if path.is_file()]
    assert {path.suffix for path in files} == {".md", ".html", ".csv", ".svg", ".toml", ".json"}
    for path in files:
        assert str(written) not in path.read_text("utf-8")
    for page in [written / "README.md", *(written / "reports").rglob("*.md")]:
        links = re.findall(r"\]\(([^)]+)\)", page.read_text("utf-8"))
        assert links
        assert all((page.parent / link).is_file() for link in links)


def test_training_accuracy_is_labelled_and_stays_out_of_the_results(written):
    page = (written / "reports/study-c/README.md").read_text("utf-8")
    assert "On the training samples, not held out" in page
    assert re.search(r"\| a1\.\.a12 .*\(\d+ of 24\)", page)
    assert set(pd.read_csv(written / "reports/study-c/results.csv")["trials"]) == {24}
    assert len(re.findall(r"\(\d+ of \d+\)", page)) == 8
    assert "on the training samples that remain" in (written / "README.md").read_text("utf-8")


def test_a_note_for_each_text_is_folded_under_its_system(written):
    record = read_run(next(written.glob("runs/studies/study-c/*"))).record
    cell = record.cells[0].model_copy(update={"notes": tuple("abcde")})
    blocks = appendix.notes(record.model_copy(update={"cells": (cell, *record.cells[1:])}))
    assert Folded("5 notes on 1 cell of a1..a12", [Bullets(list("abcde"))]) in blocks


def test_only_the_marked_block_is_rewritten(written):
    text = (written / "README.md").read_bytes()
    assert text.startswith(b"Mine\r\n<!-- findings -->\n![")
    assert text.endswith(b".\n<!-- /findings -->\r\nEnd")


def test_a_stranger_gets_the_same_trials_and_results(written, tmp_path):
    copy = shutil.copytree(written / "corpus", tmp_path / "download")
    published = written / "reports/study-c"
    manifest = shutil.copy(published / "utterances.csv", copy)
    again = sb.run(published, dataset=manifest, jobs=1, progress=False)
    (first,) = written.glob("runs/studies/study-c/*/run.json")
    fingerprint = json.loads(first.read_text())["protocols"][0]["trials_fingerprint"]
    assert again.run.record.protocols[0].trials_fingerprint == fingerprint
    accuracies = pd.read_csv(published / "results.csv")["accuracy"]
    assert list(again.table["accuracy"]) == pytest.approx(list(accuracies))


def test_pages_are_rewritten_from_the_same_runs_only(inside, capsys):
    assert study(*ARGUMENTS, "--from-runs", "--out", "again") == 0
    first, again = (Path(out, "study-c/README.md").read_bytes() for out in ("reports", "again"))
    assert first == again
    assert study(*ARGUMENTS, "--from-runs", "--protocol", "speakers=2") == 2
    assert "differs in protocol" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("study-d",), "no study 'study-d'"),
        ((*ARGUMENTS, "--out", "."), "README.md was not written by"),
        ((*ARGUMENTS, "--findings", "corpus/words.csv"), "no block for the findings"),
        (("study-b", "--dataset", "corpus", "--noise", "nowhere"), "nowhere"),
    ],
)
def test_bad_input_is_refused_before_any_work(inside, capsys, arguments, message):
    before = Path("README.md").read_bytes()
    assert study(*arguments, "--runs", "unused") == 2
    assert message in capsys.readouterr().err
    assert Path("README.md").read_bytes() == before
    assert not Path("unused").exists()


def test_a_published_list_names_files_as_the_download_does():
    utterance = sb.Utterance(Path("/x/WAVE/a/../WAVE/S1/7.flac"), "s", role="test", id="7")
    assert manifest_csv([utterance], published_sources()["speechocean762"]).splitlines() == [
        "path,speaker,role",
        "WAVE/S1/7.WAV,s,test",
    ]


def test_a_study_of_detectors_holds_their_report(inside):
    Path("two.toml").write_text('vads = ["none", "energy"]')
    declared = Study(name="two", title="Two", introduction="", experiments=["two.toml"], corpora=[])
    request = StudyRequest(datasets=("corpus/words.csv",), options=Options(jobs=1, progress=False))
    plan = plan_parts(declared, request, Registry.load())
    assert publish_detection(declared, plan, request, Path("two"))
    assert "## Balanced accuracy" in Path("two/README.md").read_text("utf-8")
    assert load_experiment("two/experiment.toml").vads == load_experiment("two.toml").vads
    assert "50.0% for none" in Path("two/summary.json").read_text("utf-8")


@pytest.mark.parametrize("is_listed", [True, False])
def test_a_users_files_in_a_studys_folder_stay(inside, tmp_path, is_listed):
    unlisted = None if is_listed else shutil.ignore_patterns("speakerbench-files.json")
    out = shutil.copytree("reports", tmp_path / "reports", ignore=unlisted)
    mine = out / "study-c/figures/mine.svg", out / "study-c/tables/mine.csv"
    for path in mine:
        path.write_text("Mine")
    assert study(*ARGUMENTS, "--from-runs", "--out", str(out)) == 0
    assert [path.read_text() for path in mine] == ["Mine", "Mine"]
