"""CAM++ as a researcher scores it without speakerbench: one utterance a call, and a cosine.

    python network_peers.py onnx MODEL.onnx TRIALS SNR...    onnxruntime, on two workers
    python network_peers.py torch CHECKPOINT TRIALS          torch and torchaudio, on a GPU

TRIALS has VoxCeleb's columns, with paths from its own folder. CAM++'s code is beside CHECKPOINT.
"""

import sys
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
from joblib import Parallel, delayed
from sklearn.metrics import roc_curve


@cache
def onnx_network(model):
    import kaldi_native_fbank
    import onnxruntime

    options, bank_options = onnxruntime.SessionOptions(), kaldi_native_fbank.FbankOptions()
    options.intra_op_num_threads = 1
    bank_options.frame_opts.dither, bank_options.mel_opts.num_bins = 0, 80
    session = onnxruntime.InferenceSession(model, options)

    def embed(samples):
        bank = kaldi_native_fbank.OnlineFbank(bank_options)
        bank.accept_waveform(16000, samples)
        bank.input_finished()
        frames = np.stack([bank.get_frame(n) for n in range(bank.num_frames_ready)])
        return session.run(None, {"x": (frames - frames.mean(0))[None]})[0][0]

    return embed


@cache
def torch_network(checkpoint):
    sys.path.append(str(Path(checkpoint).parent))
    import torch
    from camplusplus import CAMPPlus
    from torchaudio.compliance.kaldi import fbank

    network = CAMPPlus(embedding_size=192)
    network.load_state_dict(torch.load(checkpoint, "cpu"))
    network.cuda().eval()

    @torch.inference_mode()
    def embed(samples):
        frames = fbank(torch.from_numpy(samples)[None], num_mel_bins=80)
        return network((frames - frames.mean(0))[None].cuda())[0].cpu().numpy()

    return embed


def directions(library, model, file, snrs):
    """Of the clean audio, and then at each SNR."""
    embed = {"onnx": onnx_network, "torch": torch_network}[library](model)
    samples = soundfile.read(file, dtype="float32")[0]
    samples -= samples.mean()
    noise = np.random.default_rng(0).standard_normal(len(samples), np.float32) if snrs else 0
    noisy = (samples + noise * (samples.std() / 10 ** (snr / 20)) for snr in snrs)
    vectors = np.stack([embed(each) for each in (samples, *noisy)])
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def main(library, model, trials, *snrs):
    from network_peers import directions  # by name, so that a worker keeps its network

    targets, enrolled, tested = zip(
        *map(str.split, Path(trials).read_text().splitlines()), strict=True
    )
    wanted = dict.fromkeys(enrolled, ()) | dict.fromkeys(tested, tuple(map(int, snrs)))
    folder = Path(trials).parent
    jobs = (delayed(directions)(library, model, folder / n, s) for n, s in wanted.items())
    found = dict(zip(wanted, Parallel(2 if library == "onnx" else 1)(jobs), strict=True))
    scores = np.array([found[b] @ found[a][0] for a, b in zip(enrolled, tested, strict=True)])
    for column in scores.T:
        false_alarms, hits, _ = roc_curve(list(map(int, targets)), column)
        print("EER", np.interp(0, false_alarms - (1 - hits), false_alarms))


if __name__ == "__main__":
    main(*sys.argv[1:])
