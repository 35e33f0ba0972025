import json
import shutil

import numpy as np
import pytest

from speakerbench.errors import InputError
from speakerbench.results.folder import read_record, read_run, write_run
from speakerbench.stats import analyse
from tests.bench.fake_runs import fake_run, with_record


def small_run(**changes):
    return fake_run(["energy"], ["mfcc"], ["gmm"], **{"snrs": [10], "speakers": 4} | changes)


@pytest.fixture
def folder(tmp_path):
    write_run(small_run(), tmp_path / "run")
    return tmp_path / "run"


def files_in(folder):
    return {
        p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()
    }


def read_everything(folder):
    run = read_run(folder)
    return [run.scores(cell).tolist() for cell in run.record.cells]


def change_arrays(path, **changes):
    with np.load(path) as archive:
        arrays = dict(archive)
    np.savez(path, **arrays | {name: change(arrays[name]) for name, change in changes.items()})


def test_a_run_comes_back_whole_and_names_stay_out_of_paths(tmp_path):
    run = fake_run(
        ["../../x"], ["/a\\b"], ["é\n<b>", "con"], speakers=["007", "7", "NA", "=1+1"], snrs=[10],
        silent_probes=1, failed=[("../../x / /a\\b / con", "clean")],
    )  # fmt: skip
    run = with_record(run, skipped_files=("caf\udce9.wav",))
    write_run(run, tmp_path / "run")
    back = read_run(tmp_path / "run")
    assert (back.record, back.costs) == (run.record, run.costs)
    assert back.trials["default"].speakers.tolist() == ["007", "7", "NA", "=1+1"]
    assert analyse(back).table.equals(analyse(run).table)
    scores = [f"scores/{name}.npz" for name in ("cell-0", "cell-1", "cell-3", "trials-0")]
    assert sorted(files_in(tmp_path / "run")) == ["costs.json", "run.json", *scores]


def test_an_unfinished_run_is_refused(folder):
    write_run(with_record(small_run(), finished=False), folder)
    assert not read_record(folder).finished
    with pytest.raises(InputError, match="unfinished"):
        read_run(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda r: r | {"format": 9, "novel": 1}, "format 9, from a newer speakerbench.*Upgrade"),
        (lambda r: [r], "not written by speakerbench"),
        (lambda r: r | {"seed": "many"}, "damaged at 'seed'"),
        (lambda r: r | {"systems": []}, "names the system 'energy / mfcc / gmm'"),
        (lambda r: r | {"cells": r["cells"] * 2}, "listed 2 times"),
        (lambda r: r | {"cells": r["cells"][::-1]}, "scores of another cell"),
    ],
)
def test_a_bad_record_is_refused(folder, change, message):
    path = folder / "run.json"
    path.write_text(json.dumps(change(json.loads(path.read_text()))))
    with pytest.raises(InputError, match=message):
        read_everything(folder)


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("cell-0", {"scores": lambda s: s[1:]}, "not 160 32-bit floats"),
        ("cell-0", {"scores": lambda s: s * np.nan}, "NaN"),
        ("cell-0", {"scores": lambda s: s.astype(object)}, "pickle"),
        ("trials-0", {"probe": lambda p: p[::-1]}, "not sorted"),
        ("trials-0", {"model": lambda m: m - 1}, "position outside"),
        ("trials-0", {"target": lambda t: t.astype(int)}, "booleans"),
        ("trials-0", {"speakers": lambda s: s[0]}, "list of names"),
        ("trials-0", {"fingerprint": lambda _: "other"}, "another protocol"),
    ],
)
def test_bad_arrays_are_refused(folder, name, changes, message):
    change_arrays(folder / f"scores/{name}.npz", **changes)
    with pytest.raises(InputError, match=f"{name}.npz is damaged: .*{message}"):
        read_everything(folder)


@pytest.mark.parametrize("name", ["run.json", "scores/cell-1.npz", "scores/trials-0.npz"])
def test_a_cut_or_missing_file_is_named(folder, name):
    path = folder / name
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(InputError, match=path.name):
        read_everything(folder)
    path.unlink()
    with pytest.raises(InputError, match=path.name):
        read_run(folder)


def test_a_changed_byte_never_changes_a_score(folder):
    path, expected = folder / "scores/cell-0.npz", read_everything(folder)[0]
    whole, run, refused = path.read_bytes(), read_run(folder), 0
    for position in range(0, len(whole), 3):
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 0x15]) + whole[position + 1 :])
        try:
            assert run.scores(run.record.cells[0]).tolist() == expected
        except InputError:
            refused += 1
    assert refused > len(whole) / 4


def test_links_out_of_the_folder_are_not_followed(folder, tmp_path):
    shutil.move(folder / "scores", tmp_path / "elsewhere")
    (folder / "scores").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(InputError, match="leads outside"):
        read_run(folder)


def test_what_is_not_a_folder(folder):
    with pytest.raises(InputError, match="is a file"):
        read_run(folder / "run.json")
    with pytest.raises(InputError, match="does not exist"):
        read_run(folder / "nothing")
