"""Methods with one fault each. `FAILS` holds the check that must catch it, and the advice."""

import ctypes
import os
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

import numpy as np

import speakerbench as sb

SHAPES = "shapes and finite values"
UNCHANGED = "inputs left unchanged"
WORKER = "use in a worker"
FAILS = {}


def broken(check, advice):
    def declare(cls):
        cls.name = cls.__name__.lower()
        FAILS[cls] = check, advice
        return dataclass(frozen=True)(cls)

    return declare


def up_to(seconds):
    return sb.Segments([(0, seconds)])


@broken("ready to run", "pip install")
class Unready:
    def check(self):
        raise sb.InputError("pip install something")

    def detect(self, audio):
        return up_to(audio.seconds)


@broken(SHAPES, "in seconds")
class InSamples:
    def detect(self, audio):
        return up_to(len(audio.samples))


@broken(SHAPES, "return a method")
class FitsNothing:
    def fit(self, material):
        pass

    def detect(self, audio):
        return up_to(audio.seconds)


@broken(SHAPES, "keep the rate and the length")
class Shortens:
    def corrupt(self, audio, rng):
        return audio.with_samples(audio.samples[1:])


@broken(SHAPES, "finite")
class NotANumber:
    def extract(self, audio, speech):
        return sb.Features([[np.nan]], [0])


@broken(SHAPES, "same columns")
class Ragged:
    def extract(self, audio, speech):
        return sb.Features([audio.samples], [0])


@broken(UNCHANGED, ".copy()")
class InPlace:
    def corrupt(self, audio, rng):
        audio.samples[0] = 0
        return audio


@broken(UNCHANGED, ".copy()")
class Forces:
    def detect(self, audio):
        audio.samples.setflags(write=True)
        audio.samples[0] = 0
        return up_to(audio.seconds)


@broken("determinism", "`rng`")
class Unseeded:
    def corrupt(self, audio, rng):
        return audio.with_samples(audio.samples * np.random.default_rng().random())


@broken("probe independence", "Keep nothing")
class Remembers:
    peaks: list = field(default_factory=list, init=False)

    def corrupt(self, audio, rng):
        self.peaks.append(audio.samples.max() + 1)
        return audio.with_samples(audio.samples / max(self.peaks))


@broken("alignment", "10 ms late")
class Late:
    def enhance(self, audio):
        delayed = np.pad(audio.samples, (audio.sample_rate // 100, 0))
        return audio.with_samples(delayed[: len(audio.samples)])


@broken(SHAPES, "keep the rate and the length")
class Upsamples:
    def enhance(self, audio):
        return audio.resampled(48000)


@broken(SHAPES, "at least one")
class CropsToNothing:
    changes_length: ClassVar = True

    def corrupt(self, audio, rng):
        return audio.with_samples([])


@broken("batches", "Do not pad")
class Pads:
    def extract(self, audio, speech):
        return self.extract_batch([audio], [speech])[0]

    def extract_batch(self, audios, speeches):
        longest = max(len(audio.samples) for audio in audios)
        return [sb.Features([[np.abs(audio.samples).sum() / longest]], [0]) for audio in audios]


@broken("silence", "given all zeros")
class LogOfZero:
    def extract(self, audio, speech):
        return sb.Features([[np.log(np.abs(audio.samples).max())]], [0])


@broken("very short audio", "shorter than a frame")
class NeedsAFrame:
    def detect(self, audio):
        return up_to(audio.spectrum(sb.Framing()).times[-1])


@broken("other sample rates", "audio.sample_rate")
class FixedRate:
    def detect(self, audio):
        return up_to(len(audio.samples) / 16000 / 4)


@broken(WORKER, "hash()")
class Hashes:
    def extract(self, audio, speech):
        return sb.Features([[hash("seed") % 10**6]], [0])


@broken(WORKER, "functools.cache")
class Locked:
    lock: object = field(default_factory=threading.Lock, init=False)

    def detect(self, audio):
        return up_to(audio.seconds)


@broken("silence", "SIGSEGV")
class Segfaults:
    def detect(self, audio):
        if not audio.samples.any():
            ctypes.string_at(0)
        return up_to(audio.seconds)


@broken(SHAPES, "crashed its worker")
class Exits:
    def detect(self, audio):
        os._exit(7)


class Nearest:
    """A sound classifier, which is its own model."""

    def train(self, training):
        model = type(self)()
        vars(model)["means"] = np.stack([v.mean(axis=0) for v in training.vectors_by_model()])
        return model

    def score(self, probe, models):
        return -np.linalg.norm(self.means[models] - probe.vectors.mean(axis=0), axis=1)


@broken("ready to run", "`scores`")
class Misdeclared(Nearest):
    scores: ClassVar = "likelihood"


@broken(SHAPES, "one score for each")
class ScoresAll(Nearest):
    def score(self, probe, models):
        return super().score(probe, slice(None))


@broken("listed models", "positions in `models`")
class ScoresTheFirst(Nearest):
    def score(self, probe, models):
        return super().score(probe, slice(len(models)))


@broken("factors", "Make them agree")
class FactorsOfAnotherScore(Nearest):
    @property
    def factors(self):
        return self.means

    def factorise(self, embeddings):
        return embeddings


@broken(SHAPES, "one score for each trial")
class DropsATrial:
    def normalise(self, scores):
        return scores.values[1:]


@broken("higher is more alike", "Higher must still")
class Negates:
    def normalise(self, scores):
        return -scores.values


@broken("determinism", "Seed any random generator")
class Jitters:
    def normalise(self, scores):
        return scores.values + np.random.default_rng().normal(0, 1e-2)


@broken("probe independence", "from the dev trials")
class CentresOnTheTrials:
    def normalise(self, scores):
        return scores.values - scores.values.mean()


@broken("scores that never vary", "floor")
class DividesByNoDeviation:
    def summarise(self, cohort):
        return {"deviation": cohort.std(axis=1)}

    def normalise(self, scores):
        return scores.values / scores.probe["deviation"]


@broken("other enrolled speakers", "learnt_from_enrolment = True")
class CentresOnEnrolment(Nearest):
    scores: ClassVar = "comparable"

    def score(self, probe, models):
        centre = self.means.mean(axis=0)
        return (self.means[models] - centre) @ (probe.vectors.mean(axis=0) - centre)


@broken("higher is more alike", "minus a distance")
class Distance(Nearest):
    def score(self, probe, models):
        return -super().score(probe, models)


@broken(UNCHANGED, ".copy()")
class Overwrites(Nearest):
    def train(self, training):
        vectors = training.enrolment[0].features.vectors
        vectors.setflags(write=True)
        vectors[0] = 0
        return super().train(training)


@broken("determinism", "training.rng")
class RandomStart(Nearest):
    def train(self, training):
        model = super().train(training)
        vars(model)["means"] += np.random.default_rng().random()
        return model


@broken("probe independence", "Change nothing in `score`")
class Adapts(Nearest):
    def score(self, probe, models):
        scores = super().score(probe, models)
        vars(self)["means"] = 0.9 * self.means + 0.1 * probe.vectors.mean(axis=0)
        return scores


@broken("silence", "floor")
class Unfloored(Nearest):
    def score(self, probe, models):
        spread = np.ptp(probe.vectors, axis=0).min() if len(probe) > 1 else 1
        return super().score(probe, models) / spread


@broken("very short audio", "any length")
class NeedsTwoRows(Nearest):
    def score(self, probe, models):
        return super().score(probe, models) + probe.vectors[1, 0]


@broken("other sample rates", "audio.sample_rate")
class Narrowband(Nearest):
    def train(self, training):
        assert training.enrolment[0].audio().sample_rate == 8000
        return super().train(training)


@broken("no background speakers", "sb.NotApplicable")
class NeedsBackground(Nearest):
    def train(self, training):
        np.concatenate([example.features.vectors for example in training.background])
        return super().train(training)


@broken(WORKER, "cannot be sent to another worker")
class KeepsALock(Nearest):
    def train(self, training):
        model = super().train(training)
        vars(model)["lock"] = threading.Lock()
        return model


@dataclass(frozen=True)
class Files:
    """A sound reader."""

    path: Path

    def load(self):
        return sb.Corpus([self.row(file) for file in sorted(self.path.glob("*.wav"))])

    def row(self, file):
        return sb.Utterance(file, file.stem)


@broken(SHAPES, "strings")
class Numbered(Files):
    def row(self, file):
        return sb.Utterance(file, 7)


@broken(SHAPES, "positions in its `names`")
class BadTrials(Files):
    def load(self):
        trials = sb.TrialList(["a", "b"], np.array([0]), np.array([2]), None)
        return sb.Corpus(super().load().utterances, trials)


@broken("audio is there", "that exist")
class Absent(Files):
    def row(self, file):
        return sb.Utterance(file.with_suffix(".flac"), file.stem)


@broken(UNCHANGED, "sb.data_folder()")
class Litters(Files):
    def load(self):
        with (self.path / "index").open("a") as index:
            index.write("more")
        return super().load()


@broken("determinism", "Sort what is listed")
class Shuffled(Files):
    def row(self, file):
        return sb.Utterance(file, file.stem, session=os.urandom(8).hex())


@broken("an empty folder", "Raise sb.InputError")
class Trusting(Files):
    def load(self):
        return sb.Corpus([self.row(next(self.path.glob("*.wav")))])


@broken(WORKER, "the order of a set")
class HashedSessions(Files):
    def row(self, file):
        return sb.Utterance(file, file.stem, session=str(hash(file.stem)))
