"""Calls to methods, with what comes back held to the contract."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from speakerbench.cache.keys import Key, array_key, generator
from speakerbench.contracts.arrays import Float32, Float64, Indices, Mask, read_only
from speakerbench.contracts.audio import Audio
from speakerbench.contracts.features import Features
from speakerbench.contracts.methods import Corruptor, Enhancer, FeatureExtractor, Model, Vad
from speakerbench.contracts.scores import Scores
from speakerbench.contracts.segments import Segments
from speakerbench.errors import ContractError

T = TypeVar("T")

# A last, padded frame may reach past the end. Much further, and the unit is not seconds.
_OVERHANG_SECONDS = 1.0


def corrupt(
    corruptor: Corruptor,
    audio: Audio,
    seed: int,
    enrolment: bool = False,
    content: Key | None = None,
    earlier: int = 0,
) -> Audio:
    """It draws from the seed, its name, how often that came `earlier` in the condition, and the
    clean audio's `content`. Its parameters play no part, so one noise is scaled along an SNR curve.
    """
    call, is_free = f"{corruptor.name}.corrupt", changes_length(corruptor)
    rng = generator(seed, corruptor.name, earlier, content or array_key(audio.samples), enrolment)
    if enrolment and hasattr(corruptor, "for_enrolment"):
        corruptor = corruptor.for_enrolment()
    result = _expect(corruptor.corrupt(audio, rng), Audio, call)
    if not is_free or result.sample_rate != audio.sample_rate:
        advice = ", or declare `changes_length: ClassVar = True`"
        _require_same_shape(audio, result, call, advice * (result.sample_rate == audio.sample_rate))
    elif len(audio.samples) and not len(result.samples):
        raise ContractError(f"{call} returned no samples: return at least one")
    if result is not audio:
        _require_finite(result.samples, call)
    return result


def changes_length(corruptor: object) -> bool:
    return bool(getattr(corruptor, "changes_length", False))


def enhance(enhancer: Enhancer, audio: Audio) -> Audio:
    """The result is at the rate of `audio`, whatever rate the enhancer works at."""
    call, heard = f"{enhancer.name}.enhance", at_its_rate(enhancer, audio)
    result = _expect(enhancer.enhance(heard), Audio, call)
    _require_same_shape(heard, result, call)
    _require_finite(result.samples, call)
    if heard is audio:
        return result
    # Each change of rate rounds the length.
    samples = result.resampled(audio.sample_rate).samples[: len(audio.samples)]
    return audio.with_samples(np.pad(samples, (0, len(audio.samples) - len(samples))))


def detect(vad: Vad, audio: Audio) -> Segments:
    speech = _expect(vad.detect(at_its_rate(vad, audio)), Segments, f"{vad.name}.detect")
    if len(speech):
        _require_inside(speech.bounds[0, 0], speech.bounds[-1, 1], audio, f"{vad.name}.detect")
    return speech


def extract(extractor: FeatureExtractor, audio: Audio, speech: Segments) -> Features:
    if not len(speech):
        return Features.empty()
    found = extractor.extract(at_its_rate(extractor, audio), speech)
    return _checked_features(found, audio, f"{extractor.name}.extract")


def extract_batch(
    extractor: Any, audios: Sequence[Audio], speeches: Sequence[Segments]
) -> list[Features]:
    call, results = f"{extractor.name}.extract_batch", [Features.empty()] * len(audios)
    if spoken := [position for position, speech in enumerate(speeches) if len(speech)]:
        heard = [at_its_rate(extractor, audios[position]) for position in spoken]
        found = list(extractor.extract_batch(heard, [speeches[position] for position in spoken]))
        if len(found) != len(spoken):
            raise ContractError(
                f"{call} was given {len(spoken)} utterances and returned {len(found)} results: "
                "return one sb.Features for each, in their order"
            )
        for position, each in zip(spoken, found, strict=True):
            results[position] = _checked_features(each, audios[position], call)
    return results


def _checked_features(found: object, audio: Audio, call: str) -> Features:
    features = _expect(found, Features, call)
    if len(features):
        times = features.times
        if not features.vectors.shape[1]:
            raise ContractError(f"{call} returned rows with no columns: return at least one")
        _require_finite(features.vectors, call)
        if not (times[1:] >= times[:-1]).all():
            raise ContractError(f"{call} returned times that do not rise: sort the rows by time")
        _require_inside(times[0], times[-1], audio, call)
    return features


def score(model: Model, probe: Features, models: Indices) -> Float64:
    call = f"{type(model).__name__}.score"
    scores = np.array(model.score(probe, read_only(models, np.intp)), np.float64)
    if scores.shape != models.shape:
        raise ContractError(
            f"{call} was asked for {len(models)} models and returned the shape {scores.shape}: "
            "return one score for each of `models`"
        )
    _require_finite(scores, call)
    return scores


def factorise(model: Any, embeddings: Float32) -> Float32:
    found = model.factorise(read_only(embeddings, np.float32))
    shape = len(embeddings), np.shape(model.factors)[1]
    call, wanted = f"{type(model).__name__}.factorise", "a row as wide as `factors` for each"
    return _shaped(found, shape, call, wanted).astype(np.float32)


def summarise(normaliser: Any, cohort: Float32) -> dict[str, Float64]:
    call, wanted = f"{normaliser.name}.summarise", "a dict of arrays, with a value for each row"
    found = normaliser.summarise(read_only(cohort, np.float32))
    if not isinstance(found, Mapping):
        raise ContractError(f"{call} returned {type(found).__name__}: return {wanted}")
    return {name: _shaped(found[name], cohort.shape[:1], call, wanted) for name in found}


def learn(normaliser: Any, dev: Scores, target: Mask) -> Any:
    learnt = normaliser.learn(dev, target)
    if not callable(getattr(learnt, "normalise", None)):
        raise ContractError(
            f"{normaliser.name}.learn returned {type(learnt).__name__}: return an object with "
            "the method normalise(scores)"
        )
    return learnt


def normalise(normaliser: Any, scores: Scores, name: str) -> Float64:
    found = normaliser.normalise(scores)
    return _shaped(found, scores.values.shape, f"{name}.normalise", "one score for each trial")


def _shaped(found: Any, shape: tuple[int, ...], call: str, wanted: str) -> Float64:
    values = np.asarray(found, np.float64)
    if values.shape != shape:
        raise ContractError(f"{call} returned the shape {values.shape}, not {shape}: give {wanted}")
    _require_finite(values, call)
    return values


def at_its_rate(method: object, audio: Audio) -> Audio:
    return audio.resampled(getattr(method, "sample_rate", None) or audio.sample_rate)


def _expect(value: object, kind: type[T], call: str) -> T:
    if not isinstance(value, kind):
        raise ContractError(f"{call} returned {type(value).__name__}: return sb.{kind.__name__}")
    return value


def _require_same_shape(given: Audio, result: Audio, call: str, advice: str = "") -> None:
    if (result.sample_rate, len(result.samples)) != (given.sample_rate, len(given.samples)):
        raise ContractError(
            f"{call} was given {len(given.samples)} samples at {given.sample_rate} Hz and returned "
            f"{len(result.samples)} at {result.sample_rate} Hz: "
            f"keep the rate and the length{advice}"
        )


def _require_finite(values: np.ndarray[Any, Any], call: str) -> None:
    if not np.isfinite(values).all():
        raise ContractError(
            f"{call} returned NaN or infinity: keep every value finite, with a floor under each "
            "logarithm and divisor"
        )


def _require_inside(first: float, last: float, audio: Audio, call: str) -> None:
    if not (first >= -_OVERHANG_SECONDS and last <= audio.seconds + _OVERHANG_SECONDS):
        raise ContractError(
            f"{call} returned times from {first:g} to {last:g} for {audio.seconds:g} s of audio: "
            "give times in seconds, not in samples or frames"
        )
