"""Checks for the methods that take audio: corruptors, enhancers, VADs and features."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from speakerbench.commands.check_plugin.check import (
    Check,
    Checklist,
    Outputs,
    Subject,
    after_pickling,
    determinism,
    identical,
    require,
    require_unchanged,
    trying,
)
from speakerbench.contracts.audio import Audio
from speakerbench.contracts.methods import Kind
from speakerbench.contracts.panels import Panel
from speakerbench.contracts.segments import Segments
from speakerbench.engine import specimens
from speakerbench.engine.specimens import RATE, UNHEARD_TAKE, voice
from speakerbench.errors import NotApplicable
from speakerbench.registry import calls
from speakerbench.registry.kinds import CONTRACTS

# Of a vector's length. It leaves a cosine of 0.9999.
_BATCH_ROUNDING = 0.014
# Half the usual hop of 10 ms, so that each frame is still the nearest to its own time.
_MOST_DELAY_MS = 5.0
# A filtered copy of the voice comes near 1, and another take of it about half.
_LEAST_LIKENESS = 0.7


@dataclass(frozen=True)
class _Stage:
    """A method that is ready for audio, called as a run calls it."""

    kind: Kind
    method: Any

    @classmethod
    def of(cls, subject: Subject, sample_rate: int = RATE) -> "_Stage":
        method = subject.fresh()
        if hasattr(method, "fit"):
            sees_enrolment = getattr(method, "learns_from", None) != "background"
            method = method.fit(specimens.material(sample_rate, sees_enrolment))
            member = CONTRACTS[subject.kind].member
            require(
                hasattr(method, member) and hasattr(method, "name"),
                f"fit returned {type(method).__name__}: return a method with `name` and "
                f"`{member}`, such as dataclasses.replace(self, ...).",
            )
        return cls(subject.kind, method)

    def __call__(self, audio: Audio, speech: Segments | None = None) -> Outputs:
        """Its results, with any times first."""
        if self.kind == "corruptor":
            return [calls.corrupt(self.method, audio, 0, side).samples for side in (False, True)]
        if self.kind == "enhancer":
            return [calls.enhance(self.method, audio).samples]
        if self.kind == "vad":
            return [calls.detect(self.method, audio).bounds.ravel()]
        features = calls.extract(self.method, audio, speech or _whole(audio))
        return [features.times, features.vectors]


def _whole(audio: Audio) -> Segments:
    return Segments([(0, audio.seconds)])


def _probe(speaker: int = 0, sample_rate: int = RATE) -> Audio:
    return voice(speaker, UNHEARD_TAKE, sample_rate)


def _shapes(subject: Subject) -> None:
    stage, audio = _Stage.of(subject), _probe()
    whole = stage(audio)
    shorter = stage(Audio(_probe(1).samples[:-3001], RATE), Segments([(0.2, 0.7), (0.8, 1.5)]))
    if subject.kind == "features":
        require(len(whole[0]), "it returned no rows for 2 s of clear voice: return at least one.")
        require(
            not len(shorter[0]) or whole[1].shape[1] == shorter[1].shape[1],
            f"it returned {whole[1].shape[1]} columns for one utterance and {shorter[1].shape[1]} "
            "for another. Give every utterance the same columns, with one row a frame.",
        )
    if hasattr(stage.method, "panels"):
        require(
            all(isinstance(panel, Panel) for panel in stage.method.panels(audio, _whole(audio))),
            "make `panels` return a list of sb.Curves, sb.Heatmap and sb.Spans.",
        )


def _inputs_unchanged(subject: Subject) -> None:
    stage, audio = _Stage.of(subject), _probe()
    speech = _whole(audio)
    require_unchanged([audio.samples, speech.bounds], lambda: stage(audio, speech))


def _independence(subject: Subject) -> None:
    first, second = _Stage.of(subject), _Stage.of(subject)
    alone = first(_probe())
    second(Audio(_probe(2).samples * 2, RATE))
    require(
        identical(alone, second(_probe())),
        "its result for one probe changed after it had seen another. Keep nothing from one call "
        "to the next: learn in `fit`, and share work through `audio.memo`.",
    )


def _batches(subject: Subject) -> None:
    method = _Stage.of(subject).method
    if not hasattr(method, "extract_batch"):
        return
    first, second = _probe().samples, _probe(1).samples
    cuts = first, second[:4000], np.resize(0.05 * second, len(first)), first[:100], second[:-3001]
    audios = [Audio(samples, RATE) for samples in cuts]
    speeches = [*map(_whole, audios[:-1]), Segments([(0.2, 0.7), (0.8, 1.5)])]
    together = calls.extract_batch(method, audios, speeches)
    for found, audio, speech in zip(together, audios, speeches, strict=True):
        alone = calls.extract(method, audio, speech)
        require(
            len(found) == len(alone) == 0
            or (
                found.vectors.shape == alone.vectors.shape
                and np.allclose(found.times, alone.times)
                and np.all(
                    np.linalg.norm(found.vectors - alone.vectors, axis=1)
                    <= _BATCH_ROUNDING * np.linalg.norm(alone.vectors, axis=1)
                )
            ),
            f"`extract_batch` and `extract` differ on {audio.seconds:.2g} s of audio. Do not pad: "
            "put only equal lengths through a network together. Take no mean over the batch, put "
            "the network in evaluation mode, and return the results in the order given.",
        )


def _alignment(subject: Subject) -> None:
    if subject.kind != "enhancer":
        return
    audio = _probe()
    (enhanced,) = _Stage.of(subject)(audio)
    size = 2 * len(enhanced)
    cross = np.fft.rfft(enhanced, size) * np.fft.rfft(audio.samples, size).conj()
    # Partly whitened, or a filter that tilts the spectrum would move the peak by a pitch period.
    cross /= np.sqrt(np.abs(cross) + 1e-12)
    likeness = np.abs(np.fft.irfft(cross))
    # A learnt enhancer may take the crude voice for noise, or synthesise another waveform.
    if likeness.max() <= _LEAST_LIKENESS * np.abs(cross).mean():
        return
    delay_ms = 1000 * ((int(likeness.argmax()) + size // 2) % size - size // 2) / RATE
    require(
        abs(delay_ms) <= _MOST_DELAY_MS,
        f"its output is {abs(delay_ms):.3g} ms {'late' if delay_ms > 0 else 'early'}. Remove its "
        "delay: pad the input's end by that much, and cut as much from the output's start.",
    )


def _survives(cases: Callable[[], Mapping[str, Audio]], subject: Subject) -> None:
    stage = _Stage.of(subject)
    for case, audio in cases().items():
        with trying(case):
            stage(audio)


def _sample_rates(subject: Subject) -> None:
    usual = _Stage.of(subject)(_probe())[0]
    for rate in specimens.OTHER_RATES:
        with trying(f"audio at {rate} Hz"), suppress(NotApplicable):
            times = _Stage.of(subject, rate)(_probe(0, rate))[0]
            if CONTRACTS[subject.kind].gives != "audio" and len(times) > 1 and len(usual) > 1:
                require(
                    not math.isclose(times[-1], usual[-1] * rate / RATE, rel_tol=0.05),
                    "its times grow with the sample rate. Divide by `audio.sample_rate`, not by a "
                    "fixed rate.",
                )


def _sample(subject: Subject) -> Outputs:
    stage = _Stage.of(subject)
    return replace(stage, method=after_pickling(stage.method))(_probe(3))


CHECKLIST = Checklist(
    Check("shapes and finite values", _shapes, "It must work on 2 s of voice at 8000 Hz."),
    (
        Check("inputs left unchanged", _inputs_unchanged, "Work on a .copy() of the samples."),
        determinism(
            lambda subject: _Stage.of(subject)(_probe()),
            "the same audio gave two results. Draw every random number from a corruptor's `rng`, "
            "from `material.rng` in `fit`, or from a fixed seed, and keep nothing between calls.",
        ),
        Check("probe independence", _independence, "Keep nothing from one call to the next."),
        Check("alignment", _alignment, "It must work on 2 s of voice at 8000 Hz."),
        Check("batches", _batches, "`extract_batch` must take utterances of several lengths."),
        Check(
            "silence",
            partial(_survives, specimens.silences),
            "Allow for audio with no power or no variation: return no segments, no rows, or the "
            "audio as it is.",
        ),
        Check(
            "very short audio",
            partial(_survives, specimens.snippets),
            "Allow for audio shorter than a frame: return no segments, sb.Features.empty(), or "
            "the audio as it is.",
        ),
        Check(
            "other sample rates",
            _sample_rates,
            "Size frames and filters from `audio.sample_rate`. An enhancer, VAD or feature set may "
            "instead declare `sample_rate: ClassVar[int]`, and is then given audio at that rate.",
        ),
    ),
    _sample,
)
