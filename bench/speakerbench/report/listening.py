"""The page that plays a system's worst trials. It is one file, with no script."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd
from scipy.io import wavfile

from speakerbench.contracts.audio import Audio
from speakerbench.contracts.segments import Segments
from speakerbench.report.page import page_template
from speakerbench.results.record import RunRecord, SystemRecord
from speakerbench.stats.mistakes import FALSE_MATCH, MISS, NO_SCORE, WRONG_SPEAKER

SIGNATURE = "speakerbench listen"
_LONGEST_SECONDS = 30
_MOST_SPEAKERS = 10
_OUTLINE_POINTS = 200
_KINDS = {
    WRONG_SPEAKER: ("Wrong speakers", "Another speaker's model scored at least as high."),
    MISS: ("Misses", "One speaker, scored below the threshold of the EER."),
    FALSE_MATCH: ("False matches", "Two speakers, scored at the threshold of the EER or above."),
    NO_SCORE: ("No score", "No speech was found, or a method failed."),
}


@dataclass(frozen=True)
class Heard:
    """A clip after its condition and any enhancer. None is what a method failed to make."""

    title: str
    name: str
    speaker: str
    condition: str
    audio: Audio | None
    speech: Segments | None


@dataclass(frozen=True)
class HeardTrial:
    error: Mapping[Any, Any]
    """Its row of `worst_trials`."""
    clips: Sequence[Heard]


def listening_page(
    record: RunRecord,
    system: SystemRecord,
    trials: Sequence[HeardTrial],
    speakers: pd.DataFrame,
    cautions: Sequence[str],
) -> str:
    template = page_template().environment.get_template("listen.html")
    sections = [
        (*texts, own)
        for kind, texts in _KINDS.items()
        if (own := [trial for trial in trials if trial.error["error"] == kind])
    ]
    return template.render(
        signature=SIGNATURE,
        record=record,
        system=system,
        sections=sections,
        speakers=speakers[speakers["share"] > 0].head(_MOST_SPEAKERS).to_dict("records"),
        counted={
            column: title
            for kind, (title, _) in _KINDS.items()
            if (column := kind.replace(" ", "_")) in speakers and speakers[column].any()
        },
        cautions=cautions,
        longest=_LONGEST_SECONDS,
        wav=_wav,
        outline=_outline,
    )


def _wav(audio: Audio) -> str:
    """In base 64. Only audio that would clip is turned down."""
    samples, file = audio.samples[: _LONGEST_SECONDS * audio.sample_rate], BytesIO()
    scale = 32767 / np.abs(samples).max(initial=1.0)
    wavfile.write(file, audio.sample_rate, np.round(samples * scale).astype(np.int16))
    return base64.b64encode(file.getvalue()).decode()


def _outline(audio: Audio) -> str:
    """The points of an SVG polygon: seconds across, and the peaks from -1 to 1."""
    blocks = np.array_split(np.abs(audio.samples), _OUTLINE_POINTS)
    peaks = np.array([block.max(initial=0) for block in blocks])
    peaks /= peaks.max() or 1
    times = np.linspace(0, audio.seconds, len(peaks))
    points = zip(np.append(times, times[::-1]), np.append(peaks, -peaks[::-1]), strict=True)
    return " ".join(f"{time:.3f},{peak:.2f}" for time, peak in points)
