"""Nothing is lost to a kill, a full disk or a second run."""

import os
import random
import resource
import shlex
import signal
import subprocess
import sys
import time

import psutil
import pytest
import soundfile

import speakerbench as sb
from speakerbench.results.folder import read_record, read_run
from tests.bench.corpora import LIGHT_FLAGS, RATE, cli, scores_of, voice

CONDITIONS = "awgn(snr=[0,5,10,15,20,25,30,35,40,45])"
KILLS = 20


@pytest.fixture
def arguments(tmp_path, rows, light):
    return [
        "run", "--dataset", tmp_path / "corpus/split.csv", *LIGHT_FLAGS, "--plugin", light,
        "--condition", CONDITIONS, "--jobs", 2, "--out", tmp_path / "out",
    ]  # fmt: skip


def start(arguments):
    command = [sys.executable, "-m", "speakerbench", *map(str, arguments)]
    return subprocess.Popen(
        command,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A shell's background job ignores Ctrl-C, and so would its children.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def wait_for_calls(process, log, count):
    while process.poll() is None and (not log.exists() or len(log.read_text().split()) < count):
        time.sleep(0.005)


def assert_no_worker_outlives(process):
    def group():
        for other in psutil.process_iter(["status"]):
            try:
                if os.getsid(other.pid) == process.pid and other.info["status"] != "zombie":
                    yield other
            except ProcessLookupError:
                continue

    deadline = time.monotonic() + 20
    while list(group()) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not list(group())


def test_a_run_killed_at_random_moments_resumes_to_the_same_result(arguments, calls, tmp_path):
    unbroken, log = tmp_path / "unbroken", tmp_path / "calls"
    assert cli(*arguments, "--no-cache", "--out", unbroken).returncode == 0
    total, rng, done = calls().total(), random.Random(0), 0
    for kill in range(KILLS):
        process = start([*arguments, "--no-cache"])
        if kill % 4:
            wait_for_calls(process, log, rng.randint(1, total // 10))
        else:
            time.sleep(rng.uniform(0, 1.2))
        process.kill()
        process.communicate()
        assert_no_worker_outlives(process)
        done += calls().total()
    assert cli(*arguments, "--no-cache").returncode == 0
    for name in ("results.csv", "comparisons.csv", "run.json", "report.md"):
        assert (tmp_path / "out" / name).read_bytes() == (unbroken / name).read_bytes()
    assert scores_of(read_run(tmp_path / "out")) == scores_of(read_run(unbroken))
    assert done > 0
    assert sorted(os.listdir(tmp_path / "out")) == sorted(os.listdir(unbroken))  # noqa: PTH208


def test_ctrl_c_marks_the_run_unfinished_and_keeps_its_work(
    arguments, calls, tmp_path, monkeypatch
):
    monkeypatch.setenv("CALL_SECONDS", "0.005")
    process = start([*arguments, "--no-cache"])
    wait_for_calls(process, tmp_path / "calls", 200)
    os.killpg(process.pid, signal.SIGINT)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    assert_no_worker_outlives(process)
    assert not read_record(tmp_path / "out").finished
    calls()
    assert cli(*arguments, "--no-cache").returncode == 0
    assert calls()["score"] < 120


def test_a_full_disk_is_named_and_the_run_resumes(arguments, run, tmp_path):
    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    arguments += ["--cache", tmp_path / "other-cache"]
    refused = cli(*arguments, preexec_fn=small_files)
    assert refused.returncode == 2
    assert "File too large" in refused.stderr
    assert "Traceback" not in refused.stderr
    assert cli(*arguments).returncode == 0
    assert scores_of(read_run(tmp_path / "out")) == scores_of(run(conditions=CONDITIONS).run)


def test_two_runs_share_a_cache(arguments, run, tmp_path):
    folders = tmp_path / "one", tmp_path / "other"
    racing = [start([*arguments, "--cache", tmp_path / "shared", "--out", out]) for out in folders]
    alone = scores_of(run(conditions=CONDITIONS).run)
    for process, folder in zip(racing, folders, strict=True):
        process.communicate()
        assert process.returncode == 0
        assert scores_of(read_run(folder)) == alone


def test_another_experiments_folder_is_never_overwritten_unasked(run, tmp_path):
    out = tmp_path / "out"
    before = run(out=out).table
    with pytest.raises(sb.InputError, match="differs in features"):
        run(out=out, features="bands(count=4)")
    soundfile.write(tmp_path / "corpus/s0/5.wav", voice(0, 99), RATE)
    with pytest.raises(sb.InputError, match="differs in audio"):
        run(out=out)
    assert read_record(out).finished
    assert (
        run(out=out, features="bands(count=4)", overwrite=True).table.features[0]
        != before.features[0]
    )
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(sb.InputError, match=r"results\.csv was not written by"):
        run(out=tmp_path)


def test_a_run_is_repeated_by_its_command_and_by_its_record(arguments, light, tmp_path):
    assert cli(*arguments, "--protocol", "speakers=[2,3]").returncode == 0
    first = read_run(tmp_path / "out")
    for words in (
        shlex.split(first.record.command)[1:],
        ["run", "out/run.json", "--plugin", light],
    ):
        assert cli(*words, cwd=tmp_path).returncode == 0
        assert scores_of(read_run(tmp_path / "runs/experiment")) == scores_of(first)
