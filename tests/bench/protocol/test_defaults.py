"""What an experiment gets where it names nothing."""

from dataclasses import dataclass
from typing import ClassVar

import speakerbench as sb
from tests.bench.corpora import write_corpus


def test_an_embedding_gets_no_vad_and_the_cosine_whatever_is_beside_it(tmp_path):
    @dataclass(frozen=True)
    class Network:
        name: ClassVar[str] = "network"
        embedding: ClassVar = True

        def extract(self, audio, speech):
            return sb.Features([audio.spectrum(sb.Framing()).power.mean(axis=0)], [0.5])

    write_corpus(tmp_path)
    keys = {"dataset": tmp_path / "split.csv", "jobs": 1, "progress": False}
    named = [{"name": "mine", "features": Network}]
    record = sb.run(features=["mfcc", Network], systems=named, **keys).run.record
    assert [(s.vad, s.features, s.classifier) for s in record.systems] == [
        ("energy", "mfcc", "gmm"), ("none", "network", "cosine"), ("none", "network", "cosine"),
    ]  # fmt: skip
    again = sb.run(record.experiment, features=["mfcc", Network], systems=named, **keys)
    assert again.run.record.systems == record.systems
    chosen = sb.run(features=Network, vads="energy", **keys)
    assert chosen.table.system.tolist() == ["energy / network / cosine"]
