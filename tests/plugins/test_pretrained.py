"""The catalogue, against a server on loopback that answers as the hub does."""

import hashlib
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import speakerbench as sb
from speakerbench.engine.capacity import WarmUp
from speakerbench_plugins.features.catalogue import CATALOGUE
from tests.bench.corpora import cli, scores_of, write_corpus
from tests.plugins.test_onnx import network

ENTRY = CATALOGUE["campplus"]


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Gives the model that it serves. It has `campplus` alone, at the pinned revision."""
    model = network(tmp_path / "model.onnx", framework="3d-speaker")

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            is_known = self.path == f"/{ENTRY.repository}/resolve/{ENTRY.revision}/{ENTRY.file}"
            self.send_response(200 if is_known and model.exists() else 404)
            self.send_header("X-Repo-Commit", ENTRY.revision)
            self.send_header("ETag", '"1"')
            self.send_header("Content-Length", str(model.stat().st_size if model.exists() else 0))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(model.read_bytes())

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
        monkeypatch.setenv("SPEAKERBENCH_DATA", str(tmp_path / "data"))
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        monkeypatch.chdir(tmp_path)
        write_corpus(tmp_path / "corpus")
        yield model
        server.shutdown()


def run(*features):
    flags = [f"--features={each}" for each in features]
    return cli("run", "--dataset", "corpus/split.csv", *flags, "--jobs", 1, "--out", "run")


def test_a_download_scores_as_its_file_does_and_serves_offline(hub, tmp_path):
    spec = f'pretrained("campplus",sha256="{hashlib.sha256(hub.read_bytes()).hexdigest()}")'
    done = run(spec, 'onnx("model.onnx")')
    assert done.returncode == 0, done.stderr
    finished = sb.load_results("run").run
    by_name, by_file = scores_of(finished).values()
    assert by_name == by_file
    for fact in (ENTRY.licence, ENTRY.citation, ENTRY.training_data, ENTRY.front_end):
        assert fact in finished.record.credit
    assert os.listdir(tmp_path / "data" / "models") == [ENTRY.file]  # noqa: PTH208
    hub.unlink()
    sb.check_plugin(spec)
    with pytest.raises(sb.InputError, match=f"does not have the checksum {ENTRY.sha256}"):
        sb.run(features='pretrained("campplus")')


@pytest.mark.parametrize(
    ("name", "why"), [("campplus", "without the checksum"), ("resnet34", "could not be downloaded")]
)
def test_a_failed_download_leaves_nothing_and_says_where_to_put_the_file(hub, tmp_path, name, why):
    done, folder = run(f'pretrained("{name}")'), tmp_path / "data" / "models"
    assert done.returncode == 2
    assert why in done.stderr
    assert f"save it as {folder / CATALOGUE[name].file}" in done.stderr
    assert not list(folder.iterdir())


def test_a_network_is_loaded_only_for_embeddings_that_the_cache_lacks(hub, monkeypatch):
    loads, begin = [], WarmUp.__init__
    monkeypatch.setattr(WarmUp, "__init__", lambda *given: loads.append(begin(*given)))
    usual = {"dataset": "corpus/split.csv", "features": 'onnx("model.onnx")', "cache": "cache"}
    for more, count in (
        ({}, 1),
        ({}, 1),
        ({"classifiers": "cosine(lda=true)"}, 1),
        ({"conditions": "awgn(snr=10)"}, 2),
        # These embeddings are found by the audio that was heard, as a probe's that also enrols.
        ({"seed": 1}, 3),
        ({"seed": 1, "classifiers": "cosine(lda=true)"}, 3),
    ):
        results = sb.run(**usual, **more, jobs=1, device="cpu", progress=False)
        assert (len(loads), results.run.record.devices) == (count, ("cpu",))
    hub.write_text("no model")
    with pytest.raises(sb.InputError, match=r"model\.onnx cannot be loaded"):
        sb.run(**usual, jobs=1, progress=False)


def test_list_gives_each_entrys_terms():
    listing = " ".join(cli("list", "pretrained").stdout.split())
    for name, entry in CATALOGUE.items():
        assert f"{name}: {entry.title} ({entry.licence}), trained on" in listing
    with pytest.raises(sb.InputError, match=r"no 'camplus'.*campplus"):
        sb.run(features='pretrained("camplus")')
