"""The script a careful researcher writes today: librosa + scikit-learn, every result reused.

Independent of the product. It is the oracle for accuracy and the baseline for speed.
Usage: peer.py SPLIT.csv [--vads ..] [--features ..] [--snrs ..] [--jobs N] [--out CSV]
"""

import argparse
import pathlib
import warnings
import zlib

import librosa
import numpy as np
import pandas as pd
import soundfile
import soxr
from joblib import Parallel, delayed
from scipy.ndimage import binary_closing, binary_dilation, binary_opening, uniform_filter1d
from sklearn.metrics import roc_curve
from sklearn.mixture import GaussianMixture

RATE, FRAME, HOP = 8000, 240, 120
BANDS = [(9, 19), (19, 32), (32, 49), (49, 72), (72, 103)]
MEL = librosa.filters.mel(sr=RATE, n_fft=FRAME, n_mels=24, htk=True, norm=None)


def load(path):
    x, rate = soundfile.read(path, dtype="float32")
    x -= x.mean()
    return x if rate == RATE else soxr.resample(x, rate, RATE)


def add_noise(x, snr, key):
    if snr is None:
        return x
    noise = np.random.default_rng(zlib.crc32(key.encode())).standard_normal(len(x), np.float32)
    return x + noise * np.float32(np.sqrt(np.mean(x**2) / 10 ** (snr / 10)))


def speech_frames(x, vad, count):
    if vad == "none":
        return np.ones(count, bool)
    energy = (librosa.util.frame(x - x.mean(), frame_length=160, hop_length=80) ** 2).mean(0)
    level = 10 * np.log10(np.maximum(uniform_filter1d(energy, 5), 1e-12))
    low, high = np.percentile(level, [10, 95])
    keep = np.pad(level > low + max(1, 0.2 * (high - low)), 8)
    keep = binary_opening(keep, np.ones(3))
    keep = binary_dilation(binary_closing(keep, np.ones(6)), np.ones(5))[8:-8]
    return keep[np.minimum((np.arange(count) * HOP + FRAME // 2 - 40) // 80, len(keep) - 1)]


def subband(magnitude, name):
    columns = []
    for low, high in BANDS:
        a = magnitude[low:high] + 1e-10
        p, f = a**2, np.arange(low, high)[:, None] * (RATE / FRAME)
        if name in ("sc", "sbw"):
            centroid = (f * p).sum(0) / p.sum(0)
            value = centroid if name == "sc" else ((f - centroid) ** 2 * p).sum(0) / p.sum(0)
        elif name == "sbe":
            value = p.sum(0) / ((magnitude + 1e-10) ** 2).sum(0)
        elif name == "scf":
            value = p.max(0) / p.mean(0)
        elif name == "sfm":
            value = np.exp(np.log(p).mean(0)) / p.mean(0)
        else:
            q = a / a.sum(0)
            value = -np.log2((q**3).sum(0)) / 2 if name == "re" else -(q * np.log2(q)).sum(0)
        columns.append(value)
    return np.array(columns, np.float32)


def front_end(x, vads, feature_sets):
    emphasised = np.append(x[0], x[1:] - np.float32(0.97) * x[:-1])
    magnitude = np.abs(
        librosa.stft(emphasised, n_fft=FRAME, hop_length=HOP, window="hamming", center=False)
    )
    cepstra = librosa.feature.mfcc(S=np.log(MEL @ magnitude**2 + 1e-10), n_mfcc=15)[1:]
    delta = librosa.feature.delta(cepstra, width=5, mode="nearest")
    extra = {n for s in feature_sets for n in s.split("+")} - {"mfcc"}
    parts = {name: subband(magnitude, name) for name in extra}
    out = {}
    for vad in vads:
        keep = speech_frames(x, vad, cepstra.shape[1])
        if keep.any():
            parts["mfcc"] = np.vstack([cepstra - cepstra[:, keep].mean(1, keepdims=True), delta])
        for s in feature_sets:
            out[vad, s] = (
                np.vstack([parts[n] for n in s.split("+")]).T[keep] if keep.any() else None
            )
    return out


def analyse(path, snrs, vads, feature_sets):
    x = load(path)
    return {s: front_end(add_noise(x, s, path.name), vads, feature_sets) for s in snrs}


def train(frames):
    warnings.simplefilter("ignore")
    model = GaussianMixture(24, covariance_type="diag", reg_covar=0.01, random_state=0)
    return model.fit(frames.astype(np.float64))


def score(models, probes):
    kept = [p for p in probes if p is not None]
    stacked, starts = np.vstack(kept), np.cumsum([0] + [len(p) for p in kept[:-1]])
    sums = np.array([np.add.reduceat(m.score_samples(stacked), starts) for m in models]).T
    scores = np.full((len(probes), len(models)), np.nan)
    scores[[p is not None for p in probes]] = sums / np.array([len(p) for p in kept])[:, None]
    return scores


def measure(scores, truth):
    good = ~np.isnan(scores[:, 0])
    accuracy = (scores[good].argmax(1) == truth[good]).sum() / len(truth)
    target = np.arange(scores.shape[1]) == truth[good, None]
    false_alarm, hit, _ = roc_curve(target.ravel(), scores[good].ravel())
    return accuracy, np.interp(0, false_alarm - (1 - hit), false_alarm)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("split", type=pathlib.Path)
    parser.add_argument("--vads", nargs="+", default=["none", "energy"])
    parser.add_argument(
        "--features", nargs="+", default=["mfcc", "mfcc+sc", "mfcc+scf", "mfcc+sc+re"]
    )
    parser.add_argument("--snrs", nargs="*", type=int, default=[30, 20, 10])
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--out")
    args = parser.parse_args()
    table = pd.read_csv(args.split, dtype=str)
    enrol, test = table[table.role == "enrol"], table[table.role == "test"]
    speakers, snrs, run = sorted(set(enrol.speaker)), [None, *args.snrs], Parallel(args.jobs)
    truth = np.array([speakers.index(s) for s in test.speaker])
    root, stages = args.split.parent, (args.vads, args.features)
    known = run(delayed(analyse)(root / p, [None], *stages) for p in enrol.path)
    probes = run(delayed(analyse)(root / p, snrs, *stages) for p in test.path)
    rows = []
    for key in [(v, f) for v in args.vads for f in args.features]:

        def own(s, key=key):
            return [k[None][key] for k, who in zip(known, enrol.speaker, strict=False) if who == s]

        models = run(
            delayed(train)(np.vstack([f for f in own(s) if f is not None])) for s in speakers
        )
        scored = run(delayed(score)(models, [p[s][key] for p in probes]) for s in snrs)
        for snr, scores in zip(snrs, scored, strict=False):
            condition = "clean" if snr is None else f"awgn(snr={snr})"
            rows.append((*key, condition, len(truth), *measure(scores, truth)))
    result = pd.DataFrame(
        rows, columns=["vad", "features", "condition", "trials", "accuracy", "eer"]
    )
    print(result.pivot(index=["vad", "features"], columns="condition", values="accuracy").round(3))
    if args.out:
        result.round(4).to_csv(args.out, index=False)


if __name__ == "__main__":
    main()
