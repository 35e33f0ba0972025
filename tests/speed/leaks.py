"""What the search for shared speech adds to a cold run."""

from pathlib import Path

from speakerbench.protocol.clips import Source, decode
from speakerbench.protocol.copies import find_copies
from speakerbench.protocol.landmarks import landmarks
from speakerbench_datasets.manifest import Manifest
from tests.speed.speech import RATE
from tests.speed.timing import once


def search_seconds(manifest: Path) -> float:
    """On one core, and without the decoding, which a run does anyway."""
    sources, heard = [], {}
    for each in Manifest(manifest).load().utterances:
        path = str(each.path)
        audio, content = decode(path, each.start, each.end, RATE)
        sources.append(Source(path, each.start, each.end, path, path, content, len(audio.samples)))
        heard[content] = audio
    return once(
        lambda: find_copies(sources, {key: landmarks(audio) for key, audio in heard.items()}, RATE)
    )
