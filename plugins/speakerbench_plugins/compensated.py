"""Cosine scoring of embeddings against a clean and a noisy model of each speaker.

Noise moves an embedding partly in a way that all voices share, which centring removes, and partly
in a way of its own, which noisy copies of the enrolment foresee. The design is ours.
"""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

import speakerbench as sb
from speakerbench_plugins.classifiers.background import background_examples
from speakerbench_plugins.corruptors.coloured import Awgn, Pink
from speakerbench_plugins.limits import Bounded, Within
from speakerbench_plugins.models.pooling import Pooling
from speakerbench_plugins.models.projection import Projection, scale_to, standardising

_CHUNK_SECONDS = 0.25
_MOST_BACKGROUND_EXAMPLES = 200
# The mean of a few voices is largely their own, so it is shrunk as if this many more were at zero.
_PRIOR_SPEAKERS = 8
# Where the origin lies, from the mean of clean speech at 0 to that of noisy speech at 1.
_NOISY_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class CleanAndNoisyModels:
    projection: Projection
    origin: sb.Float64
    directions: sb.Float64
    """For each model, two rows: from clean speech, and from clean and noisy speech."""
    learnt_from_enrolment: bool

    def score(self, probe: sb.Features, models: sb.Indices) -> sb.Float64:
        direction = _centred(self.projection.of([probe]), self.origin)[0]
        return np.asarray(np.vecdot(self.directions[models], direction).max(axis=1))


@dataclass(frozen=True)
class Compensated(Bounded):
    """The cosine for noisy probes: the better of a speaker's clean and noise-augmented models.

    A speaker gets `copies` copies at `snr` dB, in white and pink noise by turns, and at least one
    of each recording. Embeddings are centred on a mean of clean and noisy speech, which is learnt
    from background speakers, or else from pooled enrolment. It needs the enrolment's audio.
    """

    name: ClassVar[str] = "compensated"
    scores: ClassVar[sb.ScoreKind] = "comparable"
    met: ClassVar[tuple[str, ...]] = ("awgn", "pink")
    copies: Annotated[int, Within(1, 256)] = 4
    snr: Annotated[float, Within(-100, 100)] = 0.0

    def train(self, training: sb.Training) -> CleanAndNoisyModels:
        pool = background_examples(training, "The mean of clean and noisy speech")
        projection = _unit_projection(Pooling.suited_to(training.enrolment, _CHUNK_SECONDS), pool)
        seed = int(training.rng.integers(2**63))

        def embedded(examples: Sequence[sb.Example]) -> tuple[sb.Float64, sb.Float64]:
            clean = [example.features for example in examples]
            noisy = self._noisy_features(examples, training, seed)
            # A VAD may find no speech in any copy.
            return projection.of(clean), projection.of(noisy or clean)

        speakers = [embedded(examples) for examples in training.by_model()]
        if training.background:
            pool = pool[:: math.ceil(len(pool) / _MOST_BACKGROUND_EXAMPLES)]
        origin = _mean_of([embedded(pool)] if training.background else speakers)
        origin /= 1 + _PRIOR_SPEAKERS / len({example.model for example in pool})
        directions = np.array([_directions(clean, noisy, origin) for clean, noisy in speakers])
        return CleanAndNoisyModels(projection, origin, directions, not training.background)

    def _noisy_features(
        self, examples: Sequence[sb.Example], training: sb.Training, seed: int
    ) -> list[sb.Features]:
        each, found = math.ceil(self.copies / len(examples)), list[sb.Features]()
        for example in examples:
            audio = example.audio()
            # Seeded by the audio, so that a speaker's copies do not depend on who else is enrolled.
            rng = np.random.default_rng([seed, zlib.crc32(audio.samples.tobytes())])
            for _ in range(each):
                noise = (Awgn, Pink)[len(found) % 2](self.snr)
                found.append(training.front_end(noise.corrupt(audio, rng)))
        return [features for features in found if len(features)]


def _unit_projection(pooling: Pooling, pool: Sequence[sb.Example]) -> Projection:
    """Pooled frames are standardised first, as for `cosine`."""
    if not pooling.chunk_frames:
        return Projection(pooling, length=1.0)
    scaling = standardising(pooling, pool, lda=False, dimensions=None)
    return Projection(pooling, scaling.origin, scaling.matrix, length=1.0)


def _mean_of(groups: list[tuple[sb.Float64, sb.Float64]]) -> sb.Float64:
    """A weighted mean of all the clean rows' mean and all the noisy rows' mean."""
    clean, noisy = (np.concatenate(rows).mean(axis=0) for rows in zip(*groups, strict=True))
    return np.asarray(clean + _NOISY_SHARE * (noisy - clean))


def _directions(clean: sb.Float64, noisy: sb.Float64, origin: sb.Float64) -> sb.Float64:
    own, in_noise = (_centred(rows, origin).mean(axis=0) for rows in (clean, noisy))
    return scale_to(1.0, np.array([own, own + in_noise]))


def _centred(rows: sb.Float64, origin: sb.Float64) -> sb.Float64:
    return scale_to(1.0, rows - origin)


@sb.hookimpl
def speakerbench_classifiers() -> list[type[sb.Classifier]]:
    return [Compensated]
