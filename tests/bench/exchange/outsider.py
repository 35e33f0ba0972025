"""A system that knows only the public API and an export's files."""

import csv
from pathlib import Path

import numpy as np
import soundfile

import speakerbench as sb
from speakerbench_plugins.classifiers.mahalanobis import Mahalanobis
from speakerbench_plugins.features.mfcc import Mfcc
from speakerbench_plugins.vad.energy import Energy

GRID = {"vads": "energy", "features": "mfcc", "classifiers": "mahalanobis"}


def words(path: Path) -> list[list[str]]:
    return [line.split() for line in path.read_text().splitlines()]


def parts(export: Path) -> list[dict[str, str]]:
    with (export / "parts.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def front_end(audio):
    speech = Energy().detect(audio)
    return Mfcc().extract(audio, speech) if len(speech) else sb.Features.empty()


def features(export: Path, folder: Path) -> dict[str, sb.Features]:
    listed = words(folder / "wav.scp") if folder.exists() else []
    return {
        name: front_end(sb.Audio(*soundfile.read(export / path, dtype="float32")))
        for name, path in listed
    }


def examples(export: Path, folder: Path) -> tuple[sb.Example, ...]:
    owner = dict(words(folder / "utt2spk")) if folder.exists() else {}
    found = features(export, folder).items()
    return tuple(sb.Example(model=owner[name], audio=None, features=own) for name, own in found)


def score(export: Path) -> tuple[list[str], list[str]]:
    """Lines of scores, standardised over the models as in a run, and of probes with no speech."""
    lines, failed = [], []
    for part in parts(export):
        folder = export / part["folder"]
        models = tuple(line[0] for line in words(folder.parent / "enrol/spk2utt"))
        training = sb.Training(
            models=models,
            enrolment=examples(export, folder.parent / "enrol"),
            background=examples(export, folder.parent / "background"),
            rng=np.random.default_rng(0),
            note=print,
            front_end=front_end,
        )
        trained, scores = Mahalanobis().train(training), {}
        for name, probe in features(export, folder).items():
            if not len(probe):
                failed.append(f"{name}\n")
                continue
            raw = trained.score(probe, np.arange(len(models)))
            scores[name] = dict(zip(models, (raw - raw.mean()) / raw.std(), strict=True))
        lines += [
            f"{m} {p} {scores[p][m]}\n" for m, p, _ in words(folder / "trials") if p in scores
        ]
    return lines, failed


def embed(path: Path) -> np.ndarray:
    """The log spectrum of the opening samples, at unit length."""
    spectrum = np.log(np.abs(np.fft.rfft(soundfile.read(path)[0], 64)) + 1e-6)
    return spectrum / np.linalg.norm(spectrum)
