"""On a machine with a GPU, these run there."""

import os
from argparse import Namespace
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

import speakerbench as sb
from speakerbench.cli.app import main
from speakerbench.contracts.devices import choosing
from speakerbench_plugins.features.onnx import Onnx
from speakerbench_plugins.features.torch import Torch
from tests import campplus
from tests.bench.corpora import voice

WHOLE = sb.Segments([(0, 1000)])
CODE = """
import torch
from layers import pooled

class Net(torch.nn.Module):
    def __init__(self, width=8):
        super().__init__()
        self.filters = torch.nn.Conv1d(1, width, 64, stride=32)
        self.dropout = torch.nn.Dropout()
    def forward(self, waveforms):
        return pooled(self.dropout(self.filters(waveforms[:, None])))

class Pair(Net):
    def forward(self, waveforms):
        return super().forward(waveforms), waveforms[:, :3]

class Mixing(Net):
    def forward(self, waveforms):
        return super().forward(waveforms / waveforms.abs().max())

class Hungry(Net):
    def forward(self, waveforms):
        if len(waveforms) > 2:
            raise torch.cuda.OutOfMemoryError("CUDA out of memory")
        return super().forward(waveforms)

class Moments(torch.nn.Module):
    def forward(self, frames, lengths=None):
        return (frames**3).mean(1) if lengths is None else (frames**3).sum(2) / lengths[:, None]
"""
LAYERS = "def pooled(frames):\n    return frames.std(2).log()\n"
AUDIOS = [sb.Audio(voice(n, 0, s) / (n + 1), 16000) for n, s in enumerate((1, 2, 1, 1, 0.1, 1))]


def embeddings(extractor, audios=AUDIOS):
    found = extractor.extract_batch(audios, [WHOLE] * len(audios))
    return np.concatenate([each.vectors for each in found])


def least_cosine(first, second):
    lengths = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    return ((first * second).sum(axis=1) / lengths).min()


def scores(results):
    assert set(results.table.status) == {"ok"} and not results.table.failed.any()  # noqa: PT018
    return np.array([results.run.scores(cell) for cell in results.run.record.cells])


@pytest.fixture
def network(tmp_path, monkeypatch):
    """Its code and its weights are in the current folder."""
    monkeypatch.chdir(tmp_path)
    Path("net.py").write_text(CODE)
    Path("layers.py").write_text(LAYERS)
    names = {}
    exec(LAYERS + CODE.replace("from layers import pooled", ""), names)
    torch.manual_seed(1)
    module = names["Net"]().eval()
    torch.save(module.state_dict(), "weights.pt")
    return module


def expected(network):
    # Under a quarter of a second, speech is repeated.
    waves = (np.resize(each.samples, max(4000, len(each.samples))) for each in AUDIOS)
    return np.concatenate([network(torch.tensor(each)[None]).detach() for each in waves])


def test_cam_plus_plus_agrees_with_its_onnx_export_alone_and_in_batches(corpora):
    campplus.torch_spec()
    in_torch = Torch(
        f"{campplus.CODE}:CAMPPlus",
        campplus.CHECKPOINT,
        "3d-speaker",
        parameters=(("embedding_size", 192),),
    )
    files = sb.find_audio(corpora / "speechocean762-16k")[::100]
    audios = [sb.read_audio(file, end=end) for file in files for end in (1.5, None)]
    model = corpora / "models" / "campplus.onnx"
    found, reference = embeddings(in_torch, audios), embeddings(Onnx(model), audios)
    assert least_cosine(found, reference) > 0.9999
    alone = np.concatenate([embeddings(in_torch, [audio]) for audio in audios])
    assert least_cosine(found, alone) > 0.9999
    assert least_cosine(embeddings(Onnx(model, precision="bfloat16"), audios), reference) > 0.995


@pytest.mark.parametrize("front_end", ["wespeaker", "nemo"])
def test_a_front_end_in_torch_equals_the_one_in_numpy(network, front_end):
    from speakerbench_plugins.dsp.network_inputs import FRONT_ENDS, Arrays, Stretch

    signal, times = FRONT_ENDS[front_end].signal(AUDIOS[0].samples)
    frames = FRONT_ENDS[front_end].tensor([Stretch(signal, np.arange(len(times)))], Arrays())[0]
    found = embeddings(Torch("net:Moments", front_end=front_end))[0]
    np.testing.assert_allclose(found, (frames**3).mean(int(front_end == "nemo")), atol=0.02)


@pytest.mark.filterwarnings("ignore")
def test_exported_models_and_checkpoints_as_trainers_save_them(network):
    weights, example = network.state_dict(), torch.rand(2, 8000)
    torch.jit.trace(network, example).save("traced.pt")
    shapes = [dict.fromkeys((0, 1), torch.export.Dim.AUTO)]
    torch.export.save(torch.export.export(network, (example,), dynamic_shapes=shapes), "net.pt2")
    safetensors.torch.save_file(weights, "weights.safetensors")
    nested = {f"module.encoder.{name}": value for name, value in weights.items()}
    torch.save({"epoch": 3, "state_dict": nested | {"module.head": torch.ones(2)}}, "nested.pt")
    torch.save({"ema": weights, "model": {k: 2 * v for k, v in weights.items()}}, "twice.pt")
    torch.save(weights | {"head": torch.ones(2)}, "headed.pt")
    settings = Namespace(data=Path("corpus"), counts=defaultdict(int, a=1), best=np.float64(0.1))
    inside = {f"model.{name}": value for name, value in weights.items()}
    torch.save({"state_dict": inside, "hyper_parameters": settings}, "lightning.ckpt")
    torch.save(weights, "old.pt", _use_new_zipfile_serialization=False)
    for extractor in (
        Torch("net:Net", Path("lightning.ckpt")),
        Torch("net:Net", Path("old.pt")),
        Torch("traced.pt"),
        Torch("net.pt2"),
        Torch("net.py:Net", Path("weights.safetensors")),
        Torch(Path("net.py"), Path("nested.pt"), factory="Net"),
        Torch("net:Net", Path("twice.pt"), prefix="ema."),
        Torch("net:Pair", Path("headed.pt"), strict=False, output=0),
    ):
        extractor.warm_up()
        np.testing.assert_allclose(embeddings(extractor), expected(network), atol=0.01)


class Command:
    def __reduce__(self):
        return os.mkdir, ("ran",)


@pytest.mark.filterwarnings("ignore")
def test_what_would_give_wrong_scores_or_run_code_is_refused(network):
    weights = network.state_dict()
    torch.save(weights | {"extra": Command()}, "pickled.pt")
    torch.save(torch.nn.Conv1d(1, 8, 64), "whole.pt")
    torch.save({"ema": weights, "model": weights}, "twice.pt")
    torch.save(weights | {"head": torch.ones(2)}, "headed.pt")
    torch.save({"filters.weight": weights["filters.weight"]}, "part.pt")
    torch.jit.trace(network.train(), torch.rand(2, 8000), check_trace=False).save("training.pt")
    for extractor, message in (
        (Torch("net:Net", Path("pickled.pt")), "pickled.pt .* would run code"),
        (Torch("net:Net", Path("whole.pt")), "whole.pt .* keep the weights alone"),
        (Torch("net:Net", Path("twice.pt")), "more than once.*'ema.', 'model.'"),
        (Torch("net:Net", Path("headed.pt")), "also holds head.*strict=false"),
        (Torch("net:Net", Path("part.pt"), strict=False), "lacks filters.bias"),
        (Torch("net:Net", Path("weights.pt"), parameters=(("width", 4),)), "size mismatch"),
        (Torch("net:Absent"), "no attribute 'Absent'"),
        (Torch("net:Pair"), "Set `output`"),
        (Torch("net:Net", front_end="wespeaker"), "Set `front_end`"),
        (Torch("weights.pt"), "A checkpoint needs its network's code"),
        (Torch("training.pt"), "evaluation mode"),
    ):
        with pytest.raises(sb.InputError, match=f"(?s){message}"):
            extractor.warm_up()
    assert not Path("ran").exists()


def test_a_network_that_mixes_its_batch_gets_one_utterance_at_a_time(network):
    extractor = Torch("net:Mixing", Path("weights.pt"))
    alone = np.concatenate([embeddings(extractor, [audio]) for audio in AUDIOS])
    np.testing.assert_allclose(embeddings(extractor), alone, atol=1e-5)


def test_two_folders_keep_their_own_modules(network):
    Path("other").mkdir()
    Path("other/net.py").write_text(CODE)
    Path("other/layers.py").write_text(LAYERS.replace("return ", "return -"))
    first, second = (Torch(f"{each}:Net", Path("weights.pt")) for each in ("net", "other/net.py"))
    np.testing.assert_allclose(embeddings(first), -embeddings(second), atol=1e-5)


def test_scores_agree_between_batches_workers_and_devices_and_follow_the_code(run, network):
    def of(factory, **keys):
        spec = f'torch("net:{factory}",checkpoint="weights.pt")'
        return scores(run(features=spec, conditions="awgn(snr=[0,10,20,30])", **keys))

    usual = of("Net")
    np.testing.assert_allclose(of("Hungry", jobs=2, device="cpu"), usual, atol=1e-4)
    # The cache's own sample is longer than these utterances, and does not see this edit.
    Path("layers.py").write_text(LAYERS.replace(".log()", ".log() + (frames.shape[2] < 600)"))
    assert np.abs(of("Net") - usual).max() > 1e-3


def test_lower_precision_is_close(network):
    with choosing("cpu"):
        found = embeddings(Torch("net:Net", Path("weights.pt"), precision="bfloat16"))
    assert 1e-4 < np.abs(found - expected(network)).max() < 0.1


def test_the_embedding_template_passes_its_checks(tmp_path):
    with pytest.raises(SystemExit, match="0"):
        main(["new-plugin", "mine", "--kind", "embedding", "--out", str(tmp_path)])
    assert '"torch"' in (tmp_path / "pyproject.toml").read_text()
    (source,) = tmp_path.glob("src/*/__init__.py")
    (verdict,) = sb.check_plugin(source.rename(tmp_path / "mine.py"))
    assert "batches" in [finding.check for finding in verdict.findings]
