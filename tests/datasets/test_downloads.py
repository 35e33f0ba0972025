"""Downloads, against a server on this machine that holds archives of the published layouts."""

import hashlib
import io
import socket
import tarfile
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

import speakerbench as sb
from speakerbench.registry.plugins import Registry
from speakerbench.registry.spec import choices, credits_of
from speakerbench_datasets import audiomnist, fsdd, librispeech, speechocean, vivos
from speakerbench_plugins import noise_sets


def tarred(*members):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for member in members:
            info = tarfile.TarInfo(member) if isinstance(member, str) else member
            info.size = 5 if info.isfile() else 0
            archive.addfile(info, io.BytesIO(b"audio"))
    return content.getvalue()


def zipped(*names):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name in names:
            archive.writestr(name, b"audio")
    return content.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        content = self.server.archives.get(self.path)
        self.send_response(200 if content else 404)
        self.send_header("Content-Length", str(len(content or b"")))
        self.end_headers()
        self.wfile.write(content or b"")

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.setenv("SPEAKERBENCH_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return tmp_path / "data"


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.archives, server.requests = {}, 0
        threading.Thread(target=server.serve_forever, args=(0.005,)).start()
        yield server
        server.shutdown()


TOY = sb.Download("toy", "toy.tar.gz", "sha256:", "Toy corpus. CC0.")


def served(server, content, like=TOY):
    name = "/" + like.url.rpartition("/")[2]
    server.archives[name] = content
    algorithm = like.checksum and like.checksum.partition(":")[0]
    checksum = algorithm and f"{algorithm}:{hashlib.new(algorithm, content).hexdigest()}"
    return replace(like, url=f"http://127.0.0.1:{server.server_port}{name}", checksum=checksum)


def visible(folder):
    return sorted(path.name for path in folder.iterdir() if path.suffix != ".lock")


def test_a_download_shows_credit_and_progress_and_happens_once(server, data, capsys):
    download = served(server, tarred("toy/a.wav"))
    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(sb.Download.fetch, [download] * 3)) == {data / "toy"}
    assert (data / "toy/toy/a.wav").read_bytes() == b"audio"
    assert (server.requests, visible(data)) == (1, ["toy"])
    shown = capsys.readouterr()
    assert "Toy corpus. CC0." in shown.err
    assert "100%" in shown.err
    assert not shown.out


def test_a_wrong_checksum_keeps_nothing(server, data):
    download = served(server, tarred("a.wav"))
    server.archives["/toy.tar.gz"] = tarred("b.wav")
    with pytest.raises(sb.InputError, match="without the checksum"):
        download.fetch()
    assert visible(data) == []


def test_a_missing_archive_is_told_from_a_missing_network(server):
    with pytest.raises(sb.InputError, match="answered 404"):
        served(server, b"").fetch()


def test_offline_the_message_says_what_to_fetch_and_where_to_put_it(server, data):
    content = tarred("a.wav")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/toy.tar.gz"
        download = replace(served(server, content), url=url)
        with pytest.raises(sb.InputError) as refusal:
            download.fetch()
        assert f"Fetch {url} another way, save it as {data / 'toy.tar.gz'}" in str(refusal.value)
        (data / "toy.tar.gz").write_bytes(content[:-9])
        with pytest.raises(sb.InputError, match="does not have the checksum"):
            download.fetch()
        (data / "toy.tar.gz").write_bytes(content)
        assert visible(download.fetch()) == ["a.wav"]
    assert visible(data) == ["toy", "toy.tar.gz"]


@pytest.mark.parametrize("name", ["../../../out.wav", "{}/out.wav", "a\\..\\..\\out.wav", "C:out"])
@pytest.mark.parametrize(("pack", "file"), [(tarred, "toy.tar.gz"), (zipped, "toy.whl")])
def test_no_member_is_written_outside(server, data, tmp_path, name, pack, file):
    download = served(server, pack("a.wav", name.format(tmp_path)), replace(TOY, url=file))
    with pytest.raises(sb.InputError, match="outside its folder"):
        download.fetch()
    assert not list(tmp_path.rglob("*.wav"))
    assert not (data / "toy").exists()


def test_links_are_left_out(server, tmp_path):
    link = tarfile.TarInfo("door")
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
    folder = served(server, tarred(link, "door/a.wav")).fetch()
    assert list(tmp_path.rglob("a.wav")) == [folder / "door/a.wav"]


def test_what_a_killed_unpacking_left_is_not_used(server, data):
    (data / ".partial-toy/files").mkdir(parents=True)
    (data / ".partial-toy/files/half.wav").touch()
    assert visible(served(server, tarred("a.wav")).fetch()) == ["a.wav"]


def test_a_page_in_place_of_an_unchecked_archive_is_refused(server, data):
    with pytest.raises(sb.InputError, match="not an archive"):
        served(server, b"<html>", replace(TOY, checksum=None)).fetch()
    assert visible(data) == []


@pytest.mark.parametrize(
    ("module", "key", "dataset", "member", "speaker"),
    [
        (fsdd, "1.0.10", fsdd.Fsdd(), "fsdd-1.0.10/recordings/7_theo_3.wav", "theo"),
        (
            *(librispeech, "test-clean", librispeech.LibriSpeech()),
            *("LibriSpeech/test-clean/61/70968/61-70968-0000.flac", "61"),
        ),
        (
            *(speechocean, None, speechocean.SpeechOcean762()),
            *("speechocean762/WAVE/SPEAKER0001/000010011.WAV", "0001"),
        ),
        (audiomnist, None, audiomnist.AudioMnist(), "AudioMNIST-master/data/07/1_07_0.wav", "07"),
        (
            vivos,
            None,
            vivos.Vivos(),
            "vivos/test/waves/VIVOSDEV19/VIVOSDEV19_266.wav",
            "VIVOSDEV19",
        ),
    ],
)
def test_corpora_download_by_name(server, monkeypatch, module, key, dataset, member, speaker):
    content = tarred(member, "README.TXT")
    if key:
        monkeypatch.setitem(module.DOWNLOADS, key, served(server, content, module.DOWNLOADS[key]))
    else:
        monkeypatch.setattr(module, "DOWNLOAD", served(server, content, module.DOWNLOAD))
    (utterance,) = dataset.load().utterances
    assert (utterance.speaker, utterance.path.read_bytes()) == (speaker, b"audio")


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("demand_car", zipped("TCAR/ch02.wav", "TCAR/ch01.wav"), ["ch01.wav"]),
        ("musan_noise", tarred("musan/noise/x/n.wav", "musan/music/x/m.wav"), ["n.wav"]),
        ("rirs_simulated", zipped("RIRS_NOISES/simulated_rirs/s/r.wav"), ["r.wav"]),
    ],
    ids=["demand", "musan", "rirs"],
)
def test_noise_sets_download_by_name(server, monkeypatch, name, content, expected):
    published = noise_sets.SETS[name]
    local = replace(published, download=served(server, content, published.download))
    monkeypatch.setitem(noise_sets.SETS, name, local)
    assert [path.name for path in noise_sets.recordings(name)] == expected


def test_a_noise_set_is_credited_once_wherever_it_is_named():
    specs = 'mix(noise(set="demand_car"),awgn)+reverb(set="rirs_simulated")', "babble"
    specs += ('noise(set="demand_bus",snr=[0,10])',)
    registry = Registry.load()
    named = [choice for spec in specs for choice in choices(spec, "corruptor", registry, Path())]
    assert credits_of(named) == [noise_sets.credit(n) for n in ("demand_car", "rirs_simulated")]
