"""The baseline with no enhancer."""

from dataclasses import dataclass
from typing import ClassVar

import speakerbench as sb


@dataclass(frozen=True)
class NoEnhancer:
    """Leave the audio as it is. A system's name leaves this out."""

    name: ClassVar[str] = "none"

    def enhance(self, audio: sb.Audio) -> sb.Audio:
        return audio


@sb.hookimpl
def speakerbench_enhancers() -> list[type[sb.Enhancer]]:
    return [NoEnhancer]
