"""A trial list's sides choose channels of the corpus."""

import numpy as np
import pytest
import soundfile

import speakerbench as sb
from speakerbench.protocol.verification import listed_utterances
from tests.bench.corpora import (
    LIGHT_GRID,
    LIGHT_METHODS,
    write_corpus,
    write_manifest,
    write_plugin,
)


@pytest.fixture
def listed(tmp_path):
    """Looks up both sides of `call` among utterances of one stereo file."""
    soundfile.write(tmp_path / "call.wav", np.zeros((800, 2)), 8000)
    (tmp_path / "key").write_text(
        "modelid segmentid side targettype\nann call a tgt\nann call b imp"
    )

    def listed(*parts):
        utterances = [
            sb.Utterance(tmp_path / "ann.wav", "ann", role="enrol"),
            *(sb.Utterance(tmp_path / "call.wav", "x", id=id, channel=at) for id, at in parts),
        ]
        return listed_utterances(utterances, sb.read_trial_list(tmp_path / "key"))

    return listed


@pytest.mark.parametrize("ids", [("call.wav:b", "call.wav:a"), ("call_B", "call_A"), ("u1", "u2")])
def test_a_side_is_its_channel_whatever_the_corpus_calls_it(listed, ids):
    assert listed(*zip(ids, (1, 0), strict=True)) == {"ann": [0], "call:a": [2], "call:b": [1]}


def test_a_side_is_never_both_channels_mixed(listed):
    with pytest.raises(sb.InputError, match=r"call:a, call:b\. .*column `channel`"):
        listed(("call", None))


def test_the_list_that_the_protocol_reads_is_not_called_unused(tmp_path):
    rows = write_corpus(tmp_path / "corpus")
    (tmp_path / "corpus/split.csv").unlink()
    pairs = "".join(f"{rows[0]['path']} {rows[n]['path']}\n" for n in (4, 10))
    for name in ("trials.txt", "trials-hard.txt"):
        (tmp_path / "corpus" / name).write_text(pairs)
    results = sb.run(
        dataset=write_manifest(tmp_path / "corpus/manifest.csv", rows),
        protocol={"trials": tmp_path / "corpus/trials.txt"},
        plugins=[write_plugin(tmp_path / "light.py", LIGHT_METHODS)],
        jobs=1,
        progress=False,
        **LIGHT_GRID,
    )
    assert results.run.record.caveats[0].startswith("Found and not used: trials-hard.txt. ")
