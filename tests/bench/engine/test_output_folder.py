"""Nothing of a user's is lost, and a finished run stays whole until its successor is."""

import errno
import hashlib
import json
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

import speakerbench as sb
from speakerbench.cli.app import main
from speakerbench.results.folder import read_run
from speakerbench.results.output_folder import LIST_FILE, WORK_FOLDER, Layout, output_folder
from tests.bench.corpora import scores_of

NOTES = Layout("notes", "notes.txt")
TWO = ["clean", "awgn(snr=10)"]


@pytest.fixture
def command(capsys):
    def command(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(list(map(str, arguments)))
        return ended.value.code, "".join(capsys.readouterr())

    return command


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def put(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return files


def files_in(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and WORK_FOLDER not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


def write(folder, files, **options):
    with output_folder(folder, NOTES, **options) as output:
        put(output.stage(), files)
        output.commit()


def test_a_papers_folder_loses_nothing(run, calls, out):
    in_the_way = put(out, {"figures/det.pdf": b"mine", "tables/leaderboard.tex": b"mine"})
    beside = put(out, {"scores/trials-vox1.npz": b"mine", "scores/cell-99.npz": b"mine"})
    with pytest.raises(sb.InputError, match=r"(?s)det\.pdf.*leaderboard\.tex.*--overwrite"):
        run(out=out)
    assert not calls()
    assert files_in(out) == in_the_way | beside
    assert not (out / WORK_FOLDER).exists()

    run(out=out, conditions=TWO, overwrite=True)
    assert (out / "figures/det.pdf").read_bytes().startswith(b"%PDF")
    edited = put(out, {"scores/cell-1.npz": b"edited"})
    run(out=out, overwrite=True)
    assert files_in(out).items() >= (beside | edited).items()


def test_an_edited_report_is_the_users_but_a_copy_is_not_edited(run, command, out, tmp_path):
    run(out=out, conditions=TWO)
    assert str(tmp_path) not in (out / LIST_FILE).read_text()
    copy = shutil.copytree(out, tmp_path / "copy", ignore=shutil.ignore_patterns(".*"))
    for text in (*copy.glob("*.*"), *copy.glob("tables/*")):
        text.write_bytes(text.read_bytes().replace(b"\n", b"\r\n"))
    assert command("report", copy)[0] == 0
    run(out=copy, overwrite=True)
    assert not (copy / "scores/cell-1.npz").exists()

    put(out, {"report.md": b"My conclusions"})
    status, text = command("report", out)
    assert (status, "report.md was not written by this command, or was edited" in text) == (2, True)
    assert (out / "report.md").read_bytes() == b"My conclusions"


def test_a_folder_of_format_1_is_taken_over_without_the_users_files(run, command, out):
    shutil.copytree(Path(__file__).parents[2] / "stored/format-1", out)
    drawn = put(out, {"figures/det.pdf": b"drawn", "figures/snr.svg": b"drawn"})
    listed = {"source": "", "content": hashlib.blake2b(b"drawn", digest_size=12).hexdigest()}
    ledger = dict.fromkeys([*drawn, "figures/edited.svg"], listed)
    put(out, {".report-files.json": json.dumps(ledger).encode()})
    mine = put(out, dict.fromkeys(["figures/edited.svg", "scores/cell-4.npz", "notes.md"], b"mine"))
    baseline = (out / "baseline.json").read_bytes()
    assert command("report", out)[0] == 0
    assert (out / "baseline.json").read_bytes() == baseline
    run(out=out, overwrite=True)
    assert files_in(out).items() >= mine.items()
    assert not {"scores/cell-3.npz", "figures/snr.svg"} & files_in(out).keys()


def test_a_runs_inputs_are_never_replaced(run, out, tmp_path):
    put(out, {"results.csv": (tmp_path / "corpus/split.csv").read_bytes()})
    shutil.copytree(tmp_path / "corpus", out, dirs_exist_ok=True)
    (out / "link.csv").symlink_to("results.csv")
    before = files_in(out)
    for manifest in ("results.csv", "link.csv"):
        with pytest.raises(sb.InputError, match=r"results\.csv is an input"):
            run(dataset=out / manifest, out=out, overwrite=True)
    assert files_in(out) == before


def test_a_run_repeats_from_its_record_and_may_lie_in_its_corpus(run, light, tmp_path):
    out = tmp_path / "corpus/s0/run"
    for _ in range(2):
        run(dataset=tmp_path / "corpus", out=out)
    sb.run(out / "run.json", out=out, plugins=[light], jobs=1, progress=False)
    with pytest.raises(sb.InputError, match=r"run\.json is an input"):
        sb.run(out / "run.json", seed=1, out=out, plugins=[light], overwrite=True)


def test_an_export_spares_the_lists_that_it_reads(command, rows, out, tmp_path):
    ids = [(f"u{n}", tmp_path / "corpus" / r["path"], r["speaker"]) for n, r in enumerate(rows)]
    scp = "".join(f"{name} {path}\n" for name, path, _ in ids)
    utt2spk = "".join(f"{name} {speaker}\n" for name, _, speaker in ids)
    lists = put(out, {"test/wav.scp": scp.encode(), "test/utt2spk": utt2spk.encode()})
    status, text = command("export", "--dataset", out / "test", "--out", out, "--overwrite")
    assert (status, "wav.scp is an input" in text) == (2, True)
    assert files_in(out) == lists


def test_a_merge_spares_the_runs_that_it_reads(run, command, out, tmp_path):
    run(out=out)
    run(out=tmp_path / "other", features="bands(count=4)")
    before = files_in(out)
    status, text = command("report", out, tmp_path / "other", "--out", out, "--overwrite")
    assert (status, "is an input" in text, files_in(out)) == (2, True, before)


@pytest.mark.parametrize("has_predecessor", [False, True])
def test_a_failure_in_the_metrics_loses_no_score(run, command, out, monkeypatch, has_predecessor):
    def broken(*_):
        raise ZeroDivisionError

    before = files_in(run(out=out).folder) if has_predecessor else {}
    with monkeypatch.context() as patch:
        patch.setattr("speakerbench.stats.baseline.summarise", broken)
        with pytest.raises(ZeroDivisionError, match="speakerbench report"):
            run(out=out, conditions=TWO, overwrite=True)
    assert files_in(out).items() >= before.items()
    assert command("report", out)[0] == 0
    unbroken = run(conditions=TWO)
    assert files_in(out).keys() == files_in(unbroken.folder).keys()
    for name in ("run.json", "results.csv", "baseline.json", "scores/cell-1.npz"):
        assert (out / name).read_bytes() == (unbroken.folder / name).read_bytes()


@pytest.mark.parametrize("suffix", [".npz", ".json", ".csv", ".html"])
def test_a_full_disk_leaves_the_finished_run_and_is_named(run, out, monkeypatch, suffix):
    move = Path.replace

    def full(source, target):
        if source.suffix == suffix and f"{WORK_FOLDER}/staged" in source.as_posix():
            raise OSError(errno.ENOSPC, "No space left on device")
        return move(source, target)

    before = files_in(run(out=out).folder)
    monkeypatch.setattr(Path, "replace", full)
    with pytest.raises((OSError, sb.InputError), match=f"No space left on device: '{out}"):
        run(out=out, conditions=TWO, overwrite=True)
    assert files_in(out) == before


def test_a_kill_between_two_moves_leaves_a_whole_run(run, command, out, tmp_path, monkeypatch):
    move, moments = Path.replace, count()

    def copying(source, target):
        if "committed" in (*source.parts, Path(target).name):
            shutil.copytree(out, tmp_path / f"killed-{next(moments)}")
        return move(source, target)

    old = scores_of(run(out=out, conditions=TWO).run)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", copying)
        new = scores_of(run(out=out, features="bands(count=4)", overwrite=True).run)
    first, *later = (tmp_path / f"killed-{moment}" for moment in range(next(moments)))
    assert scores_of(read_run(first)) == old
    assert len(later) == len(files_in(out))
    assert all(scores_of(read_run(killed)) == new for killed in later)
    for killed in (first, later[0], later[len(later) // 2], later[-1]):
        assert command("report", killed)[0] == 0
        assert files_in(killed) == files_in(out)


def test_a_strangers_list_removes_nothing_outside_or_through_a_link(out, tmp_path):
    write(out, {"a": b"secret"})
    entry = json.loads((out / LIST_FILE).read_text())["a"]
    outside = put(tmp_path / "outside", {"a": b"secret"})
    put(out, {"real/a": b"secret"})
    links = {"far": tmp_path / "outside", "near": "real", "b": tmp_path / "outside/a"}
    for name, target in (links | {f"{WORK_FOLDER}/committed": tmp_path / "outside"}).items():
        (out / name).parent.mkdir(exist_ok=True)
        (out / name).symlink_to(target)
    names = "../outside/a", str(tmp_path / "outside/a"), "far/a", "near/a", "b", "", "\0"
    put(out, {LIST_FILE: json.dumps(dict.fromkeys(names, entry)).encode()})
    write(out, {"notes.txt": b"new"}, overwrite=True)
    assert files_in(tmp_path / "outside") == files_in(out / "real") == outside
    assert (out / "b").is_symlink()
    with pytest.raises(sb.InputError, match="far is a link"):
        write(out, {"far/a": b"new"}, overwrite=True)
    write(out, {"b": b"new"}, overwrite=True)
    assert files_in(tmp_path / "outside") == outside


def test_a_file_of_ours_is_not_removed_while_it_is_an_input(out, tmp_path):
    write(out, {"audio/a.wav": b"speech"})
    for name, target in {"noise": out / "audio", "project": out}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "link").symlink_to(target)
    for folder in (out / "audio", tmp_path / "noise"):
        with pytest.raises(sb.InputError, match="is an input"):
            write(out, {"notes.txt": b"new"}, inputs=[folder], overwrite=True)
    write(out, {"notes.txt": b"new"}, inputs=[tmp_path / "project"])
    assert sorted(path.name for path in out.iterdir()) == ["notes.txt", LIST_FILE]


def test_a_gates_summary_replaces_only_an_earlier_summary(run, command, out, tmp_path):
    run(out=out)
    notes, junit = tmp_path / "notes.md", out / "junit.xml"
    notes.write_text("Mine")
    gate = "compare", out, out, "--markdown", notes, "--junit", junit
    assert (command(*gate)[0], notes.read_text()) == (2, "Mine")
    assert command(*gate, "--overwrite")[0] == command(*gate)[0] == 0
    status, text = command(*gate[:3], "--junit", out / "scores/cell-0.npz", "--overwrite")
    assert (status, "is an input" in text) == (2, True)


def test_metrics_never_replace_the_scores_that_they_are_of(command, tmp_path):
    files = {"trials": b"a b target\na c nontarget\n", "scores.csv": b"a,b,1\na,c,0\n"}
    paths = [tmp_path / name for name in put(tmp_path, files)]
    status, text = command("score", *paths, "--out", paths[1], "--overwrite")
    assert (status, "is an input" in text, files_in(tmp_path)) == (2, True, files)


def test_a_run_and_an_export_share_a_folder(run, command, out, tmp_path):
    flags = "--dataset", tmp_path / "corpus/split.csv", "--jobs", 1, "--out", out, "--overwrite"
    before = files_in(run(out=out).folder)
    assert command("export", *flags)[0] == 0
    del before[LIST_FILE]
    assert files_in(out).items() >= before.items()
    run(out=out, overwrite=True)
    assert (out / "trials").exists()


def test_another_kind_of_output_spares_files_that_wait_to_be_finished(out):
    first, second = Layout("one", "one.json"), Layout("two", "two.json")
    with output_folder(out, first) as output:
        (output.stage() / first.record).write_text("old")
        output.commit()
    with suppress(KeyError), output_folder(out, first) as output:
        (waiting := output.stage() / first.record).write_text("new")
        raise KeyError
    with output_folder(out, second) as output:
        (output.stage() / second.record).write_text("other")
        output.commit()
    assert waiting.read_text() == "new"
