"""A torch module from the user's own code, with the weights of a checkpoint."""

import sys
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec
from operator import attrgetter
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

from speakerbench_plugins.extras import optional_library


@dataclass(frozen=True)
class Factory:
    """A function or class that gives a module."""

    module: str
    name: str
    source: Path | None
    """The file or package that `module` begins with. None for an installed library."""

    @classmethod
    def find(cls, module: str | Path, name: str) -> "Factory":
        """`module` is a Python file, or is in the current folder, or is installed."""
        if str(module).endswith(".py"):
            if not (file := Path(module).absolute()).is_file():
                raise ValueError(
                    f"there is no file {file}. To look from the experiment file, write "
                    f'torch("{module}",factory="{name}")'
                )
            return cls(file.stem, name, file)
        top = str(module).partition(".")[0]
        here = PathFinder.find_spec(top, [str(Path.cwd())])
        # As in Python, a folder with no __init__.py gives way to an installed package.
        spec = here if here and here.origin else find_spec(top) or here
        if spec is None:
            raise ValueError(f"there is no module '{top}', installed or in {Path.cwd()}")
        source = Path(next(iter(spec.submodule_search_locations or [spec.origin or ""])))
        is_installed = not {"site-packages", "dist-packages"}.isdisjoint(source.parts)
        return cls(str(module), name, None if is_installed else source)

    def build(self, arguments: Mapping[str, Any]) -> Any:
        if self.source is None:
            return attrgetter(self.name)(import_module(self.module))(**arguments)
        folder, before = self.source.parent, set(sys.modules)
        sys.path.insert(0, str(folder))
        # Bytecode is dated to the second, so it would hide a quick edit.
        wrote_none, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        try:
            return attrgetter(self.name)(import_module(self.module))(**arguments)
        finally:
            sys.dont_write_bytecode = wrote_none
            sys.path.remove(str(folder))
            sys.path.append(str(folder))
            # Another system of the run may have modules of the same names, in another folder.
            for name in set(sys.modules) - before:
                if _is_beside(name, folder):
                    del sys.modules[name]


def _is_beside(name: str, folder: Path) -> bool:
    module, stem = sys.modules[name], folder.joinpath(*name.split("."))
    places = [vars(module).get("__file__"), *getattr(vars(module).get("__path__"), "_path", ())]
    return not {f"{stem}.py", str(stem / "__init__.py"), str(stem)}.isdisjoint(places)


def load_checkpoint(module: Any, path: Path, prefix: str | None, strict: bool) -> None:
    """Give the module every one of its weights. No pickled code is run."""
    tensors, wanted = dict(_flattened(_read(path))), list(module.state_dict())
    if not wanted:
        raise ValueError(f"the network has no weights, so it cannot take {path}")
    if prefix is None:
        prefix = _prefix(wanted, tensors, path)
    own = {name.removeprefix(prefix): t for name, t in tensors.items() if name.startswith(prefix)}
    missing, unused = module.load_state_dict(own, strict=False)
    if missing:
        raise ValueError(f"{path} lacks {_some(missing)}. Name this network's own checkpoint")
    if unused and strict:
        raise ValueError(
            f"{path} also holds {_some(unused)}, which the network lacks. If they serve only for "
            "training, as a classifier does, set strict=false"
        )


class _Unread:
    """Stands in for a pickled class or function, which is neither imported nor called."""

    def __init__(self, *arguments: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        pass


class _UnreadDict:
    """The loader puts items into plain dictionaries alone."""

    def __new__(cls, *arguments: object) -> Any:
        return OrderedDict()


def _read(path: Path) -> Any:
    if path.suffix == ".safetensors":
        return optional_library("safetensors.torch", "torch").load_file(path)
    torch = optional_library("torch", "torch")
    try:
        # Trainers save their settings and best scores beside the weights, as objects of any class.
        serialization = torch.serialization
        names = serialization.get_unsafe_globals_in_checkpoint(path) if is_zipfile(path) else []
        stand_ins = [(_UnreadDict if x.lower().endswith("dict") else _Unread, x) for x in names]
        with serialization.safe_globals(stand_ins):
            saved = torch.load(path, "cpu", weights_only=True)
        return dict(saved)  # a whole network that was pickled is no mapping
    except Exception as error:  # a damaged file raises errors of many kinds
        raise ValueError(
            f"{path} is damaged, or holds Python objects besides tensors, which would run code as "
            "they load. If you trust it, load it yourself, and keep the weights alone: "
            "torch.save(network.state_dict(), 'weights.pt')"
        ) from error


def _flattened(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Trainers nest the weights, as under `state_dict`, and add to their names, as `module.`."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _flattened(item, f"{name}{key}.")
    elif hasattr(value, "shape"):
        yield name.removesuffix("."), value


def _prefix(wanted: list[str], tensors: Mapping[str, Any], path: Path) -> str:
    first = wanted[0]
    starts = [name.removesuffix(first) for name in tensors if f".{name}".endswith(f".{first}")]
    counts = {start: sum(start + name in tensors for name in wanted) for start in starts}
    best = [start for start, count in counts.items() if count == max(counts.values())]
    if len(best) > 1:
        raise ValueError(f"{path} holds the network more than once. Set `prefix` to one of {best}")
    return best[0] if best else ""


def _some(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
