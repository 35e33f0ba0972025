"""Runs a torch module as an embedding network, with its front end on the same device."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

import speakerbench as sb
from speakerbench_plugins.dsp.network_inputs import Arrays, Stretch
from speakerbench_plugins.features.network import Network

TorchPrecision: TypeAlias = Literal["float32", "float16", "bfloat16"]

# cuDNN plans again for each new length, which takes longer than so few utterances do without it.
_SMALLEST_CUDNN_BATCH = 4
# With less of the GPU free, a worker hands back what its allocator keeps for later.
_SPARE_SHARE = 0.25
_WAITS_FOR_MEMORY_SECONDS = 0.1, 0.3, 1, 3


@dataclass(frozen=True)
class _TorchArrays(Arrays):
    torch: Any
    device: str

    def put(self, values: np.ndarray) -> Any:
        return self.torch.from_numpy(values).to(self.device, non_blocking="cuda" in self.device)

    def windows(self, signal: Any, length: int) -> Any:
        return signal.unfold(0, length, 1)

    def rfft(self, frames: Any, size: int) -> Any:
        return self.torch.fft.rfft(frames, size)

    def log(self, values: Any) -> Any:
        return values.log()


@dataclass(frozen=True)
class TorchNetwork(Network):
    torch: Any
    call: Callable[[Any], Any]
    """From the front end's tensor to the embeddings."""
    precision: TorchPrecision

    def forward(self, batches: Sequence[Sequence[Stretch]]) -> list[sb.Float32]:
        """Out of memory, the harness halves a batch. One utterance waits for other workers."""
        cuda = self.torch.cuda
        for seconds in _WAITS_FOR_MEMORY_SECONDS:
            try:
                return self._outputs(batches)
            except cuda.OutOfMemoryError:
                if any(len(batch) > 1 for batch in batches):
                    raise
            finally:
                self._release_memory()
            time.sleep(seconds)
        return self._outputs(batches)

    def _outputs(self, batches: Sequence[Sequence[Stretch]]) -> list[sb.Float32]:
        # All are started before any is read, so that a GPU works while the next is prepared.
        with self.torch.inference_mode():
            started = [self._started(batch) for batch in batches]
            return [each.float().cpu().numpy() for each in started]

    def _started(self, batch: Sequence[Stretch]) -> Any:
        torch = self.torch
        tensor = self.front_end.tensor(batch, _TorchArrays(torch, self.device))
        lower = None if self.precision == "float32" else getattr(torch, self.precision)
        with (
            torch.backends.cudnn.flags(enabled=len(batch) >= _SMALLEST_CUDNN_BATCH),
            torch.jit.optimized_execution(False),  # it would compile again for each length
            torch.autocast(tensor.device.type, lower, enabled=bool(lower)),
        ):
            return self.call(tensor.contiguous())

    def _release_memory(self) -> None:
        if "cuda" in self.device:
            free, total = self.torch.cuda.mem_get_info(self.device)
            if free < _SPARE_SHARE * total:
                self.torch.cuda.empty_cache()
