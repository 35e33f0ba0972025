"""Dask, with a real scheduler and workers on loopback."""

import threading
import time

import psutil
import pytest
from distributed import Client, LocalCluster

import speakerbench as sb
from tests.bench.corpora import LIGHT_METHODS, scores_of, write_plugin

CONDITIONS = "awgn(snr=[0,5,10,15,20,25,30,35])"


@pytest.fixture
def cluster(calls, monkeypatch):
    monkeypatch.setenv("CALL_SECONDS", "0.005")
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as started:  # fmt: skip
        yield started


def test_a_cluster_that_loses_a_worker_gives_the_local_result(cluster, run, tmp_path, monkeypatch):
    log, victim, killed = tmp_path / "calls", cluster.workers[0].pid, []

    def kill_one_midway():
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline and not (log.exists() and "score" in log.read_text()):
            time.sleep(0.01)
        killed.extend([psutil.Process(victim), *psutil.Process(victim).children()])
        killed[0].kill()

    killer = threading.Thread(target=kill_one_midway)
    killer.start()
    remote = run(conditions=CONDITIONS, scheduler=cluster.scheduler_address, cache=False)
    killer.join()
    monkeypatch.delenv("CALL_SECONDS")
    assert scores_of(remote.run) == scores_of(run(conditions=CONDITIONS).run)
    assert all(p.status() == "zombie" for p in psutil.wait_procs(killed, timeout=5)[1])

    # Importable here, and absent or different there.
    here, there = tmp_path / "here", tmp_path / "there"
    for folder in (here, there):
        folder.mkdir()
        write_plugin(folder / "my_methods.py", LIGHT_METHODS, f"# {folder.name}")
    with Client(cluster, set_as_default=False) as client:
        client.wait_for_workers(2)
        monkeypatch.syspath_prepend(here)
        import my_methods

        keys = {"vads": my_methods.Everything, "features": "mfcc", "classifiers": "gmm"}
        keys |= {"plugins": [], "scheduler": client}
        with pytest.raises(sb.InputError, match=r"worker tcp://\S+ lacks the plugin package my_m"):
            run(**keys)
        client.run(lambda folder: __import__("sys").path.append(folder), str(there))
        with pytest.raises(sb.InputError, match="another version of the plugin package my_methods"):
            run(**keys)
