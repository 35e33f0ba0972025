"""A layer of wav2vec 2.0 as features: a neural plugin in one file.

Baevski, Zhou, Mohamed and Auli, "wav2vec 2.0: A Framework for Self-Supervised Learning of Speech
Representations", 2020. The weights (380 MB) download on first use.

    pip install torch transformers
    speakerbench run --plugin docs/examples/wav2vec2.py --features wav2vec2 --classifier cosine
"""

import math
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from typing import Any, ClassVar

import numpy as np

import speakerbench as sb

HOP_SAMPLES = 320
FRAME_SAMPLES = 400
# Attention costs the square of the length, so long audio goes through in pieces.
LONGEST_PIECE_SECONDS = 20


@dataclass(frozen=True)
class Wav2Vec2:
    """The output of one transformer `layer`, every 20 ms. Layer 0 is the transformer's input."""

    name: ClassVar[str] = "wav2vec2"
    sample_rate: ClassVar[int] = 16000
    layer: int = 2
    model: str = "facebook/wav2vec2-base-960h"

    def check(self) -> None:
        if not (find_spec("torch") and find_spec("transformers")):
            raise sb.InputError("wav2vec2 needs two libraries: pip install torch transformers")
        from transformers import Wav2Vec2Config

        try:
            layers = Wav2Vec2Config.from_pretrained(self.model).num_hidden_layers
        except OSError as error:
            raise sb.InputError(f"wav2vec2 cannot load {self.model}: {error}") from error
        if not 0 <= self.layer <= layers:
            raise sb.InputError(f"wav2vec2: layer must be from 0 to {layers}, not {self.layer}")

    def extract(self, audio: sb.Audio, speech: sb.Segments) -> sb.Features:
        if len(audio.samples) < FRAME_SAMPLES:
            return sb.Features.empty()
        # Memoised, so that the network runs once however many VADs are in the grid.
        return audio.memo(self, lambda: self._all_frames(audio)).within(speech)

    def _all_frames(self, audio: sb.Audio) -> sb.Features:
        import torch

        network = load_network(self.model, self.layer)
        samples = (audio.samples - audio.samples.mean()) / (audio.samples.std() or 1)
        vectors, centres, start = [], [], 0
        for piece in np.array_split(samples, math.ceil(audio.seconds / LONGEST_PIECE_SECONDS)):
            with torch.inference_mode():
                output = network(torch.from_numpy(piece)[None], output_hidden_states=True)
            vectors.append(output.hidden_states[self.layer][0].numpy())
            centres.append(start + FRAME_SAMPLES / 2 + HOP_SAMPLES * np.arange(len(vectors[-1])))
            start += len(piece)
        return sb.Features(np.concatenate(vectors), np.concatenate(centres) / self.sample_rate)


@cache
def load_network(model: str, layer: int) -> Any:
    """Load the weights once in each worker, and drop the layers that are not needed."""
    import torch
    from transformers import Wav2Vec2Model, logging

    torch.set_num_threads(1)  # the workers already fill the cores
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    network = Wav2Vec2Model.from_pretrained(model).eval()
    # One layer more than is read, as some models normalise the output of their last.
    network.encoder.layers = network.encoder.layers[: layer + 1]
    return network


@sb.hookimpl
def speakerbench_features() -> list[type[sb.FeatureExtractor]]:
    return [Wav2Vec2]
