"""What all embedding networks share: from speech to batches, and from batches to features."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, ClassVar, TypeAlias

import numpy as np

import speakerbench as sb
from speakerbench_plugins.dsp.network_inputs import Arrays, NetworkInput, Stretch
from speakerbench_plugins.limits import Bounded, Within

_FRAME_SECONDS = 0.025
# A network that strides over time and then takes a deviation gives NaN for less.
_SHORTEST_SECONDS = 0.25
# Every utterance of VoxCeleb1 goes in whole, as in the papers, and memory stays bounded.
_LONGEST_SECONDS = 150.0
# A larger batch leaves the processor's cache, and is slower.
_CPU_BATCH_SECONDS = 8.0
# Of an embedding's length. It leaves a cosine of 0.99995.
_ROUNDING = 0.01

ChunkSeconds: TypeAlias = Annotated[float | None, Within(_SHORTEST_SECONDS, 3600)]


@dataclass(frozen=True)
class Network:
    """A model that is loaded on a device, behind its front end."""

    front_end: NetworkInput
    device: str

    @property
    def inputs(self) -> str:
        """What it takes, in words for an error message."""
        return "other inputs"

    def forward(self, batches: Sequence[Sequence[Stretch]]) -> list[sb.Float32]:
        """The model's output for each batch."""
        raise NotImplementedError

    def embed(self, stretches: Sequence[Stretch]) -> list[sb.Float32]:
        """A vector for each. Padding would change it, so only equal lengths share a batch."""
        by_length: dict[int, list[int]] = {}
        for position, stretch in enumerate(stretches):
            by_length.setdefault(len(stretch.frames), []).append(position)
        batches = []
        for frames, positions in by_length.items():
            size = self._batch_size(len(positions), frames)
            batches += [positions[start : start + size] for start in range(0, len(positions), size)]
        outputs = self.forward([[stretches[position] for position in batch] for batch in batches])
        vectors: dict[int, sb.Float32] = {}
        for batch, output in zip(batches, outputs, strict=True):
            rows = output if len(batch) > 1 else [output]
            vectors |= dict(zip(batch, map(np.ravel, rows), strict=True))
        return [vectors[position] for position in range(len(stretches))]

    def require_embedding(self, model: str) -> None:
        """Raise `InputError` unless speech of any length gives one vector, always the same."""
        long, short = self._noise(2, 0.1), self._noise(_SHORTEST_SECONDS, 0.1)
        try:
            first, second, again = self.forward([[long], [short], [short]])
        except sb.InputError:
            raise
        except Exception as error:  # the libraries' errors have no narrower base
            shape = list(self.front_end.tensor([long], Arrays()).shape)
            raise sb.InputError(
                f"{model} has {self.inputs}, and its front end gives 2 s of audio the shape "
                f"{shape}. Set `front_end` or `bins`, or name a model that takes audio of any "
                f"length. The model said: {' '.join(str(error).split())}"
            ) from error
        if first.size != second.size:
            raise sb.InputError(
                f"{model} grows with the audio. Name a model whose output is one embedding."
            )
        if np.isfinite(second).all() and not agree(second, again):
            raise sb.InputError(
                f"{model} gives the same audio two embeddings. Export it in evaluation mode, "
                "without dropout or dither."
            )

    def _batch_size(self, count: int, frames: int) -> int:
        if self.device == "cpu":
            count = min(count, int(_CPU_BATCH_SECONDS * self.front_end.frames_per_second / frames))
        return count if count > 1 and self._takes_batches else 1

    @cached_property
    def _takes_batches(self) -> bool:
        """A model may be exported for one utterance, or take a mean over its whole input."""
        pair = [self._noise(1, 0.3), self._noise(1, 0.001, swell=30)]
        try:
            together, *alone = self.forward([pair, pair[:1], pair[1:]])
            return all(agree(a.ravel(), b.ravel()) for a, b in zip(alone, together, strict=True))
        except Exception:
            return False

    def _noise(self, seconds: float, level: float, swell: float = 1) -> Stretch:
        count = round(seconds * self.front_end.sample_rate)
        samples = np.random.default_rng(0).uniform(-level, level, count)
        signal, times = self.front_end.signal(
            (samples * np.geomspace(1, swell, count)).astype(np.float32)
        )
        return Stretch(signal, np.arange(len(times)))


class NetworkExtractor(Bounded):
    """A feature extractor that is a `Network`. A subclass is a dataclass that loads one."""

    sample_rate: ClassVar[int] = 16000
    embedding: ClassVar[bool] = True
    chunk_seconds: float | None

    def network(self) -> Network:
        """Loaded once in each process."""
        raise NotImplementedError

    def extract(self, audio: sb.Audio, speech: sb.Segments) -> sb.Features:
        return self.extract_batch([audio], [speech])[0]

    def extract_batch(
        self, audios: Sequence[sb.Audio], speeches: Sequence[sb.Segments]
    ) -> list[sb.Features]:
        network = self.network()
        cuts = [self._cut(network.front_end, *each) for each in zip(audios, speeches, strict=True)]
        vectors = iter(network.embed([stretch for stretches, _ in cuts for stretch in stretches]))
        found = []
        for stretches, times in cuts:
            rows = [next(vectors) for _ in stretches]
            if len(rows) > len(times):
                rows = [np.mean(rows, axis=0)]
            found.append(sb.Features(rows, times) if rows else sb.Features.empty())
        return found

    def _cut(
        self, front_end: NetworkInput, audio: sb.Audio, speech: sb.Segments
    ) -> tuple[list[Stretch], list[float]]:
        """The chunks of the speech, and the time of each row that they are to give."""
        if audio.seconds < _FRAME_SECONDS:
            return [], []
        signal, times = front_end.signal(audio.resampled(front_end.sample_rate).samples)
        kept = np.flatnonzero(speech.contains(times))
        if not len(kept):
            return [], []
        seconds = len(kept) / front_end.frames_per_second
        chunks = np.array_split(kept, math.ceil(seconds / (self.chunk_seconds or _LONGEST_SECONDS)))
        fewest = round(_SHORTEST_SECONDS * front_end.frames_per_second)
        stretches = [Stretch(signal, np.resize(each, max(fewest, len(each)))) for each in chunks]
        rows = chunks if self.chunk_seconds else [kept]
        return stretches, [times[each[len(each) // 2]] for each in rows]


def agree(first: sb.Float32, second: sb.Float32, rounding: float = _ROUNDING) -> bool:
    return bool(np.linalg.norm(first - second) <= rounding * np.linalg.norm(first))
