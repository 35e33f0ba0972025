"""The baseline with no detector."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import speakerbench as sb


@dataclass(frozen=True)
class NoVad:
    """Keep all of the audio."""

    name: ClassVar[str] = "none"

    def detect(self, audio: sb.Audio) -> sb.Segments:
        return sb.Segments([(0.0, audio.seconds)])


@sb.hookimpl
def speakerbench_vads() -> list[type[sb.Vad]]:
    return [NoVad]
