"""The kinds of method.

A method is a frozen dataclass: its fields are its parameters, its docstring is its help, and its
`__post_init__` raises `ValueError` for values that make no sense. A field typed `Path` names a file
or folder, whose content joins the cache key. These members are optional:

`check(self) -> None`
    Called before any work. Raises `InputError` for a missing extra or an unusable file.
`warm_up(self) -> None`
    Called in one worker before any work, to load weights. It may raise `InputError` too. The memory
    that it takes sets how many workers fit.
`imports: tuple[str | Path, ...]`
    Libraries, or Python files, that it imports as it works. They join the cache key, and workers
    import the libraries early.
`fit(self, material: Material) -> method`
    A method that takes audio and must learn first. What it returns is used in its place. With
    `learns_from: ClassVar = "background"` it sees no enrolment, and is fitted once.
`sample_rate: ClassVar[int]`
    An enhancer, VAD or feature extractor is handed audio at this rate.
`changes_length: ClassVar = True`
    A corruptor may return more or fewer samples. It is then not applicable under `vad`.
`files_read: tuple[Path, ...]`
    Files that it reads and no parameter names. Their content joins the cache key.
`for_enrolment(self) -> Corruptor`
    A corruptor that draws on recordings gives enrolment other samples than it gives probes.
`draws_on: Sequence[Path] | Literal["background"]`
    The recordings that a corruptor uses. If they are narrower than the speech, it is labelled so.
`panels(self, audio: Audio, speech: Segments) -> Sequence[Panel]`
    More pictures for `speakerbench show`.
`scores: ClassVar[ScoreKind]`
    What a classifier's or a normaliser's scores mean. It may be a property.
`embedding: ClassVar = True`
    A feature extractor gives one vector an utterance. By default it gets no VAD, and the cosine.
`extract_batch(self, audios, speeches) -> list[Features]`
    A feature extractor is given a few utterances at once, each under all its conditions.
`learnt_from_enrolment: bool`, of a trained model
    One speaker's score depends on other speakers' enrolment, so its EER is ranked apart.
`factors` and `factorise(self, embeddings: Float32) -> ArrayLike`, of a trained model
    A row for each model, and for each probe's embedding, whose inner product is their score.
    Embeddings held in arrays are then scored many at a time.
`summarise(self, cohort: Float32) -> Mapping[str, ArrayLike]`
    A normaliser's measures of each row: one model's or one probe's scores against the background
    speakers. `sides: ClassVar = ("probe",)` or `("model",)` asks for those rows alone.
`learn(self, dev: Scores, target: Mask) -> normaliser`
    A normaliser that trains on the dev trials. What it returns does the normalising.
`recognise(cls, path: Path) -> Dataset | None`, a class method
    A dataset that knows its layout on sight. One with `fallback: ClassVar = True` is asked last.
"""

from typing import ClassVar, Literal, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from speakerbench.contracts.arrays import Float32, Indices, Mask
from speakerbench.contracts.audio import Audio
from speakerbench.contracts.corpus import Corpus
from speakerbench.contracts.features import Features
from speakerbench.contracts.scores import Scores
from speakerbench.contracts.segments import Segments
from speakerbench.contracts.training import Training

Kind: TypeAlias = Literal[
    "enhancer", "vad", "features", "corruptor", "classifier", "normaliser", "metric", "dataset"
]

NO_ENHANCER = "none"
"""The default enhancer. A system that has it has no such step, and its name leaves it out."""

ScoreKind: TypeAlias = Literal["raw", "independent", "comparable", "llr"]
"""How scores are made fit for verification.

`raw`, the default
    They rank the models for one probe and no more. The harness standardises them over the enrolled
    models. That biases EER optimistically, so such cells are labelled `cohort` and ranked apart.
`independent`
    Each model is learnt from its own speech alone. The harness enrols one more, on pooled speech,
    and subtracts its score.
`comparable`
    They already compare across probes, and owe nothing to which other speakers are enrolled.
`llr`
    Comparable, and natural-log likelihood ratios, so Cllr is reported too.
"""


class Method(Protocol):
    name: ClassVar[str]
    """The name that users type, as in `--features NAME`."""


class Corruptor(Method, Protocol):
    """A noise or a channel. It makes a condition."""

    def corrupt(self, audio: Audio, rng: np.random.Generator) -> Audio:
        """Return `audio` degraded, at the same rate and length. All randomness comes from `rng`."""


class Enhancer(Method, Protocol):
    """A speech enhancer, such as a denoiser. It is the first stage of a system."""

    def enhance(self, audio: Audio) -> Audio:
        """Return `audio` enhanced, at the same rate and length, and with no delay."""


class Vad(Method, Protocol):
    """A voice activity detector."""

    def detect(self, audio: Audio) -> Segments:
        """Return the stretches of `audio` that are speech."""


class FeatureExtractor(Method, Protocol):
    """A front end that gives frame features or an embedding."""

    def extract(self, audio: Audio, speech: Segments) -> Features:
        """Compute the features of one utterance.

        Args:
            audio: The whole utterance, with its pauses.
            speech: What the VAD kept. It is never empty.

        Returns:
            The vectors for the speech, or `Features.empty()` if it is too short.
        """


class Model(Protocol):
    """What a classifier's `train` returns. It scores probes against the enrolled speakers."""

    def score(self, probe: Features, models: Indices) -> ArrayLike:
        """Score one probe.

        Args:
            probe: Its features, with at least one row.
            models: Distinct positions in `Training.models`, in rising order.

        Returns:
            One finite score for each of `models`. Higher means more alike.
        """


class Classifier(Method, Protocol):
    """A back end. It learns the enrolled speakers from their features."""

    def train(self, training: Training) -> Model:
        """Return a model of the speakers in `training`.

        A model that is a dataclass of arrays and plain values can be cached.
        """


class Metric(Method, Protocol):
    """A figure that is computed from scores.

    It may declare `higher_is_better`, `limits`, `percent`, `title`, `needs_llr` (log-likelihood
    ratios) and `identification` (it gets a row for each probe, and a column for each model).
    """

    def measure(self, scores: Float32, targets: Mask) -> float:
        """Compute the metric.

        Args:
            scores: One for each trial. A failed trial's score is minus infinity.
            targets: Whether each trial is a target trial.

        Returns:
            One finite number.
        """


class Normaliser(Method, Protocol):
    """Score normalisation or calibration. It follows a classifier."""

    def normalise(self, scores: Scores) -> ArrayLike:
        """Return a finite score for each trial of `scores`. No trial may affect another."""


class Dataset(Method, Protocol):
    """A corpus reader."""

    def load(self) -> Corpus:
        """Return the utterances, without decoding them. Raise `InputError` with every fault."""
