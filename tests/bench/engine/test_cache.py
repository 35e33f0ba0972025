"""Work is shared, and the cache is never stale."""

import importlib
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest
import soundfile

import speakerbench as sb
from speakerbench.cache.keys import is_volatile
from speakerbench.cache.store import Store
from speakerbench.registry.fingerprint import Fingerprints
from tests.bench.corpora import RATE, cli, scores_of, voice, write_manifest, write_plugin

GAIN = """
from gain_table import SCALE

@dataclass(frozen=True)
class Gain:
    "Tilts the spectrum by the number in a file."
    name: ClassVar[str] = "gain"
    file: Path
    def corrupt(self, audio, rng):
        tilt = SCALE * float(self.file.read_text())
        return audio.with_samples(audio.samples + tilt * np.roll(audio.samples, 1))

@sb.hookimpl
def speakerbench_corruptors():
    return [Gain]
"""


def test_only_what_is_new_is_computed(run, calls):
    first = run(classifiers="nearest(power=[1,2])")
    assert calls() == {"detect": 24, "extract": 24, "train": 2, "score": 24}
    again = run(classifiers="nearest(power=[1,2])")
    assert calls() == {}
    assert calls.checks == 6
    assert again.run.record == first.run.record
    assert scores_of(again.run) == scores_of(first.run)
    run(classifiers="nearest(power=[1,2,3])")
    assert calls() == {"train": 1, "score": 12}
    run(conditions=["clean", "awgn(snr=10)"])
    assert calls() == {"detect": 12, "extract": 12, "score": 12}


def test_each_ingredient_of_a_key_is_seen_to_change(run, rows, light, calls, tmp_path, monkeypatch):
    corpus, number, table = tmp_path / "corpus", tmp_path / "number", tmp_path / "gain_table.py"
    number.write_text("0.5")
    table.write_text("SCALE = 1")
    keys = {
        "plugins": [light, write_plugin(tmp_path / "gain.py", GAIN)],
        "conditions": f'gain("{number}")',
    }
    seen = [scores_of(run(**keys).run)]
    probes_only, everything = (
        {"detect", "extract", "score"},
        {"detect", "extract", "train", "score"},
    )

    def expect(recomputed, changes_scores=True):
        calls()
        seen.append(scores_of(run(**keys).run))
        assert set(calls()) == recomputed
        assert (seen[-1] != seen[-2]) == changes_scores

    expect(set(), changes_scores=False)
    soundfile.write(corpus / "s0/5.wav", voice(0, 99), RATE)
    expect(probes_only)
    number.write_text("0.7")
    expect(probes_only)
    table.write_text("SCALE = -1")
    expect(probes_only)
    rows[0]["speaker"] = "s1"
    write_manifest(corpus / "split.csv", rows)
    expect({"train", "score"})
    keys["features"] = "bands(count=8)"
    expect({"extract", "train", "score"})
    light.write_text(light.read_text().replace("1e-9", "1e-1"))
    expect(everything)
    keys["sample_rate"] = 6000
    expect(everything)
    monkeypatch.setattr(Fingerprints, "version", lambda self, name: "99")
    expect(everything, changes_scores=False)


def test_a_fingerprint_covers_the_whole_package_and_the_harness(tmp_path, monkeypatch):
    package, library = tmp_path / "my_plugin", tmp_path / "site-packages"
    for folder in (package / "kernels", library / "my_library-1.dist-info"):
        folder.mkdir(parents=True)
    (library / "my_library.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.syspath_prepend(library)
    edits = (
        (package / "__init__.py", "def late():\n    import my_library\n"),
        (package / "kernels/inner.py", "x = 1"),
        (package / "weights.bin", "1"),
        (library / "my_library-1.dist-info/METADATA", "Name: my_library\nVersion: 1\n"),
        (library / "my_library-1.dist-info/METADATA", "Name: my_library\nVersion: 2\n"),
    )
    keys = []
    for path, text in edits:
        path.write_text(text)
        keys.append(Fingerprints().package("my_plugin"))
    assert len(set(keys)) == len(edits)

    from speakerbench.registry import fingerprint

    copy = shutil.copytree(fingerprint.Path(sb.__file__).parent, tmp_path / "speakerbench")
    before = Fingerprints().harness()
    monkeypatch.setattr(fingerprint, "__file__", str(copy / "registry/fingerprint.py"))
    assert Fingerprints().harness() == before
    (copy / "report/templates/page.css").write_text("")
    (copy / "stats/findings.py").write_text("")
    assert Fingerprints().harness() == before
    (copy / "engine/scoring.py").write_text("")
    assert Fingerprints().harness() != before


PART = """
from dataclasses import field
SHARE = 1

@dataclass(frozen=True)
class Part:
    name: ClassVar[str] = "part"
    weights: object = field(init=False, default=None)
    def detect(self, audio):
        return sb.Segments([(0, SHARE * audio.seconds)])
"""


@pytest.fixture
def module(tmp_path, monkeypatch):
    write_plugin(tmp_path / "my_part.py", PART)
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("my_part")
    del sys.modules["my_part"]


def test_a_key_covers_what_an_object_was_given_after_it_was_made(module):
    def key(weights):
        method = module.Part()
        object.__setattr__(method, "weights", weights)
        return Fingerprints().method(method)

    assert key(np.ones(3)) == key(np.ones(3)) != key(np.zeros(3))
    assert is_volatile(key(len))


def test_a_class_from_before_a_reload_has_no_lasting_key(module):
    old = module.Part
    importlib.reload(module)
    assert is_volatile(Fingerprints().code(old))
    assert not is_volatile(Fingerprints().code(module.Part))


def test_code_that_is_edited_during_a_run_is_not_cached_as_the_old(run, module, monkeypatch):
    source, fingerprint = Path(module.__file__), Fingerprints.method
    text = source.read_text()

    def then_edit(self, method):
        key = fingerprint(self, method)
        if isinstance(method, module.Part):
            source.write_text(text.replace("SHARE = 1", "SHARE = 0.0"))
        return key

    with monkeypatch.context() as patch:
        patch.setattr(Fingerprints, "method", then_edit)
        mixed = run(vads=module.Part)
    assert mixed.table.failed[0] == 12
    assert "my_part.py changed during this run" in (mixed.folder / "report.md").read_text()
    source.write_text(text)
    assert run(vads=module.Part).table.failed[0] == 0


def test_a_class_without_source_is_cached_for_one_run(run, calls):
    def keeping(share):
        @dataclass(frozen=True)
        class Part:
            name: ClassVar[str] = "part"

            def detect(self, audio):
                return sb.Segments([(0, share * audio.seconds)])

        return Part

    assert run(vads=keeping(1)).table.failed[0] == 0
    assert run(vads=keeping(0)).table.failed[0] == 12


def test_a_damaged_entry_is_a_miss(run, tmp_path):
    keys = {"conditions": ["clean", "awgn(snr=5)"]}
    whole = scores_of(run(**keys).run)
    entries = sorted(Path(entry.path) for entry in Store(tmp_path / "cache").entries())
    contents = [path.read_bytes() for path in entries]
    for n, (path, content) in enumerate(zip(entries, contents, strict=True)):
        flipped = content[:-1] + bytes([content[-1] ^ 1])
        path.write_bytes((b"", content[: len(content) // 2], flipped, contents[n - 1])[n % 4])
    assert len(entries) > 4
    assert scores_of(run(**keys).run) == whole


def test_the_cache_command_bounds_and_clears_only_its_own(tmp_path):
    store = Store(tmp_path)
    (tmp_path / "thesis.tex").write_text("mine")
    for key in ("old", "used", "new"):
        store.write(key, bytes(1000))
    for age, key in enumerate(("new", "used", "old")):
        os.utime(store._path(key), (1000 - age, 1000 - age))
    store.read("old")
    assert "2 entries" in cli("cache", "limit", "2.5kB", "--cache", tmp_path).stdout
    assert [store.has(key) for key in ("old", "used", "new")] == [True, False, True]
    assert "0 entries" in cli("cache", "clear", "--cache", tmp_path).stdout
    assert (tmp_path / "thesis.tex").exists()
    assert cli("cache", "limit", "lots", "--cache", tmp_path).returncode == 2


@pytest.mark.parametrize("limit", [0, 3000])
def test_a_run_keeps_the_cache_within_its_limit(run, tmp_path, limit):
    store = Store(tmp_path / "cache")
    store.set_limit(limit)
    assert run(conditions="awgn(snr=[0,10,20])").table.status.eq("ok").all()
    assert sum(entry.size for entry in store.entries()) <= limit
