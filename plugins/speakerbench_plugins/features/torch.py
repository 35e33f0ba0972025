"""A user's own torch network, exported or built by their code, with no plugin written."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Annotated, Any, ClassVar

import speakerbench as sb
from speakerbench_plugins.dsp.network_inputs import FRONT_ENDS, FrontEndName, RawSamples
from speakerbench_plugins.extras import optional_library, require_installed
from speakerbench_plugins.features.network import ChunkSeconds, Network, NetworkExtractor
from speakerbench_plugins.features.torch_factory import Factory, load_checkpoint
from speakerbench_plugins.features.torch_network import TorchNetwork, TorchPrecision
from speakerbench_plugins.file_identity import FileIdentity
from speakerbench_plugins.limits import Within


@dataclass(frozen=True)
class Torch(NetworkExtractor):
    """The embedding of a torch `model`: an exported file, or "module:factory". Needs its extra.

    The factory is a class or a function that gives the network, and takes any other parameters.
    `model` may also be a Python file, with the name in `factory`. The network gets its weights from
    `checkpoint`, under the names that begin with `prefix`; `strict=false` allows unused ones.

    It takes what the `front_end` makes of audio at `rate` Hz. Where it returns several values,
    `output` is the embedding's position or key. A lower `precision` is faster and less exact.
    With `chunk_seconds`, longer speech is cut into equal chunks, which give a row each.
    """

    name: ClassVar[str] = "torch"
    model: Path | str
    checkpoint: Path | None = None
    front_end: FrontEndName = "waveform"
    bins: Annotated[int, Within(1, 128)] = 80
    rate: Annotated[int, Within(4000, 16000)] = 16000
    output: int | str | None = None
    factory: str | None = None
    prefix: str | None = None
    strict: bool = True
    precision: TorchPrecision = "float32"
    chunk_seconds: ChunkSeconds = None
    parameters: tuple[tuple[str, object], ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        # Found now, since a worker may be in another folder.
        if not self._factory and (self.checkpoint or self.parameters):
            given = "checkpoint" if self.checkpoint else self.parameters[0][0]
            raise ValueError(f'an exported model takes no `{given}`: that is for "module:factory"')

    @property
    def imports(self) -> tuple[str | Path, ...]:
        if not self._factory:
            return ("torch",)
        return "torch", self._factory.source or self._factory.module.partition(".")[0]

    def check(self) -> None:
        require_installed("torch", self.name)

    def warm_up(self) -> None:
        self.network().require_embedding(f"torch: {self.model}")

    def network(self) -> Network:
        files = self.checkpoint, self._factory.source if self._factory else Path(self.model)
        return _loaded(self, sb.device(), *(FileIdentity.of(file) for file in files if file))

    @cached_property
    def _factory(self) -> Factory | None:
        if self.factory:
            return Factory.find(self.model, self.factory)
        if Path(self.model).is_file() and Path(self.model).suffix != ".py":
            return None
        module, _, name = str(self.model).rpartition(":")
        if not module:
            raise ValueError(
                f"'{self.model}' is no exported model's file. Name one, or the code that builds "
                'the network, as "module:factory" or "file.py:factory"'
            )
        return Factory.find(module, name)


@lru_cache(maxsize=8)
def _loaded(method: Torch, device: str, *files: FileIdentity) -> Network:
    torch = optional_library("torch", method.name)
    try:
        module = (_built if method._factory else _exported)(torch, method, device)
    except sb.InputError:
        raise
    except Exception as error:  # the user's code may raise anything
        why = error if type(error) is ValueError else f"{type(error).__name__}: {error}"
        raise sb.InputError(f"torch: {method.model} cannot be loaded: {why}.") from error
    front_end = replace(FRONT_ENDS[method.front_end], sample_rate=method.rate)
    if not isinstance(front_end, RawSamples):
        front_end = replace(front_end, bins=method.bins)
    call = partial(_embeddings, torch, method, module)
    return TorchNetwork(front_end, device, torch, call, method.precision)


def _built(torch: Any, method: Torch, device: str) -> Any:
    assert method._factory
    # Weights that nothing replaces must be the same in every worker.
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        module = method._factory.build(dict(method.parameters))
    if not isinstance(module, torch.nn.Module):
        raise ValueError(f"it gave a {type(module).__name__}. Make it return a torch.nn.Module")
    if method.checkpoint:
        load_checkpoint(module, method.checkpoint, method.prefix, method.strict)
    return module.to(device).eval()


def _exported(torch: Any, method: Torch, device: str) -> Any:
    if Path(method.model).suffix == ".pt2":
        passes = optional_library("torch.export.passes", method.name)
        return passes.move_to_device_pass(torch.export.load(method.model), device).module()
    try:
        return torch.jit.load(method.model, device).eval()
    except RuntimeError as error:
        raise ValueError(
            "it is neither TorchScript nor a .pt2 file of torch.export. A checkpoint needs its "
            f'network\'s code: torch("module:factory",checkpoint="{Path(method.model).name}")'
        ) from error


def _embeddings(torch: Any, method: Torch, module: Any, tensor: Any) -> Any:
    if method.front_end == "nemo":
        returned = module(tensor, torch.full((len(tensor),), tensor.shape[2], device=tensor.device))
    else:
        returned = module(tensor)
    if isinstance(returned, torch.Tensor):
        return returned
    outputs = dict(returned if isinstance(returned, Mapping) else enumerate(returned))
    if method.output not in outputs:
        shapes = {key: list(getattr(value, "shape", ())) for key, value in outputs.items()}
        raise sb.InputError(
            f"torch: {method.model} returns values of the shapes {shapes}. Set `output` to the "
            "embedding's position or key."
        )
    return outputs[method.output]


@sb.hookimpl
def speakerbench_features() -> list[type[sb.FeatureExtractor]]:
    return [Torch]
