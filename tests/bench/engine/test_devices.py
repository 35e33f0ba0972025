"""Device choice and the count of workers, with a stand-in for the GPU's driver in each worker."""

from collections import Counter

import numpy as np
import pytest
from distributed import LocalCluster

import speakerbench as sb
from tests.bench.corpora import cli, write_plugin

NETWORK = """
from speakerbench.contracts import devices
from speakerbench.engine import capacity

class Driver:
    def __init__(self, count, gigabytes):
        self.count, self.gigabytes = count, gigabytes
    def name(self, index):
        return "Test GPU"
    def free_bytes(self, index):
        return (self.gigabytes - 2 * hasattr(devices, "weights")) * 10**9

@dataclass(frozen=True)
class Network:
    "Its weights take 2 GB of a GPU, and 100 MB of RAM."
    name: ClassVar[str] = "network"
    embedding: ClassVar[bool] = True
    gpus: int = 0
    gpu_gigabytes: int = 80
    ram_megabytes: int = 10**6
    def warm_up(self):
        devices.cuda = lambda: Driver(self.gpus, self.gpu_gigabytes)
        capacity._ram_for_workers = lambda: self.ram_megabytes * 10**6
        device = sb.device()
        if not hasattr(devices, "weights"):
            devices.weights = np.ones(10**8, np.uint8)
        return device
    def extract(self, audio, speech):
        with open(os.environ["DEVICE_LOG"], "a") as log:
            log.write(f"{os.getpid()} {self.warm_up()}\\n")
        time.sleep(0.02)
        return sb.Features([np.abs(np.fft.rfft(audio.samples, 64))], [0])

@sb.hookimpl
def speakerbench_features():
    return [Network]
"""


@pytest.fixture
def run_network(run, tmp_path, monkeypatch):
    """Gives the results, and how many workers used each device."""
    monkeypatch.setenv("DEVICE_LOG", str(log := tmp_path / "devices"))
    plugins = [write_plugin(tmp_path / "network.py", NETWORK)]

    def run_it(settings, **keys):
        log.write_text("")
        stages = {"vads": "none", "features": f"network({settings})", "classifiers": "cosine"}
        conditions = "awgn(snr=[0,10,20,30,40,50])"
        results = run(**stages, conditions=conditions, plugins=plugins, cache=False, **keys)
        return results, Counter(line.split()[1] for line in set(log.read_text().splitlines()))

    return run_it


def scores(results):
    return np.array([results.run.scores(cell) for cell in results.run.record.cells])


def test_workers_share_the_gpus_as_far_as_they_fit_and_the_report_says_which(run_network):
    shared, workers = run_network("gpus=2,gpu_gigabytes=8", jobs=4)
    assert workers == {"cuda:0": 1, "cuda:1": 1}
    assert shared.run.record.devices == ("cuda:0 (Test GPU)", "cuda:1 (Test GPU)")
    assert "cuda:1 (Test GPU)" in (shared.folder / "report.html").read_text("utf-8")
    on_cpu, workers = run_network("gpus=2,ram_megabytes=250", jobs=2, device="cpu")
    assert workers == {"cpu": 1}
    np.testing.assert_array_equal(scores(on_cpu), scores(shared))


def test_on_dask_too(run_network):
    with LocalCluster(
        n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as cluster:  # fmt: skip
        _, workers = run_network("gpus=2,gpu_gigabytes=8", scheduler=cluster.scheduler_address)
    assert workers == {"cuda:0": 1, "cuda:1": 1}


def test_a_device_that_is_not_there_stops_the_run_and_the_mended_one_goes_on(run_network, tmp_path):
    with pytest.raises(sb.InputError, match="cuda:2 is not there: give cuda:0 to cuda:1"):
        run_network("gpus=2", device="cuda:2", out=tmp_path / "run")
    assert run_network("gpus=3", device="cuda:2", out=tmp_path / "run")[1] == {"cuda:2": 1}


def test_the_flag_reaches_a_plugin(tmp_path):
    plugin = write_plugin(tmp_path / "network.py", NETWORK)
    flags = "--dataset", "synthetic(speakers=2)", "--plugin", plugin, "--features", "network"
    for device, message in (("cuda", "driver finds no GPU"), ("gpu", "give auto, cpu, cuda")):
        done = cli("run", *flags, "--device", device, "--jobs", 1, "--out", tmp_path / "run")
        assert (done.returncode, message in done.stderr) == (2, True), done.stderr
