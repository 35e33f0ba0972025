"""Loading a plugin from one file, and finding where any method's code lives."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from types import ModuleType

from speakerbench.cache.global_generators import fixed_globals
from speakerbench.cache.keys import Key, volatile_key
from speakerbench.registry.hidden_inputs import HiddenInputs, noting

GROUP = "speakerbench"


@dataclass(frozen=True)
class _Home:
    module: ModuleType
    files: tuple[Path, ...]
    """The plugin file, then the files beside it that it imported."""
    data: tuple[Key, ...]
    """Of the hidden inputs that it read as it loaded."""


# A later load takes a module's place in `sys.modules`, while its classes may still be in use.
_homes: dict[type, _Home] = {}
_siblings: list[ModuleType] = []


def load_file(path: Path) -> ModuleType:
    """Run a plugin file afresh, so that its classes are sent to workers with their code."""
    import cloudpickle

    from speakerbench.registry.pickling import pickle_cached_functions_by_value

    pickle_cached_functions_by_value()
    for stale in _siblings:
        if sys.modules.get(stale.__name__) is stale:
            if stale.__name__ in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.unregister_pickle_by_value(stale)
            del sys.modules[stale.__name__]
    _siblings.clear()

    module = ModuleType(f"_plugin_{path.stem.replace('.', '_')}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    source, inputs = path.read_bytes(), HiddenInputs(module.__name__)
    with _importing_from(path.parent), noting(inputs), fixed_globals():
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))

    files = (path, *(Path(str(sibling.__file__)) for sibling in _siblings))
    data = tuple(key or volatile_key() for key in inputs.keys().values())
    for loaded in (module, *_siblings):
        # A whole package may be large and circular, so workers import it for themselves.
        if not loaded.__package__:
            cloudpickle.register_pickle_by_value(loaded)
        for value in vars(loaded).values():
            if isinstance(value, type) and value.__module__ == loaded.__name__:
                _homes[value] = _Home(loaded, files, data)
    return module


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """Let code import its siblings as a script would, and note which it does."""
    before, wrote_none = set(sys.modules), sys.dont_write_bytecode
    sys.path.insert(0, str(folder))
    # Bytecode is dated to the second, so it would hide a quick edit.
    sys.dont_write_bytecode = True
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.dont_write_bytecode = wrote_none
        sys.path.remove(str(folder))
        if str(folder) not in sys.path:
            sys.path.append(str(folder))  # for imports inside functions; local workers inherit it
        for name in sorted(set(sys.modules) - before):
            stem = folder.joinpath(*name.split("."))
            beside = (f"{stem}.py", str(stem / "__init__.py"))
            is_new = name.partition(".")[0] not in before
            if is_new and getattr(sys.modules[name], "__file__", None) in beside:
                _siblings.append(sys.modules[name])


def module_of(cls: type) -> ModuleType | None:
    return _homes[cls].module if cls in _homes else sys.modules.get(cls.__module__)


def source_of(cls: type) -> Path | None:
    """The file that defines a class. None in a notebook, or where a function's state shapes it."""
    file = getattr(module_of(cls), "__file__", None)
    if not file or "<locals>" in cls.__qualname__ or not Path(file).is_file():
        return None
    return Path(file).absolute()


def plugin_files_of(cls: type) -> tuple[Path, ...]:
    """For a class from a plugin file, that file and the siblings that it imported; else none."""
    return _homes[cls].files if cls in _homes else ()


def data_read_by(cls: type) -> tuple[Key, ...]:
    """For a class from a plugin file, a key for each hidden input read as it loaded."""
    return _homes[cls].data if cls in _homes else ()


def is_built_in(cls: type) -> bool:
    return cls.__module__.partition(".")[0] == "speakerbench_plugins"


def package_of(cls: type) -> tuple[str, str]:
    """The name and version of a class's distribution. A plugin file gives its name and ""."""
    if cls in _homes:
        return _homes[cls].files[0].name, ""
    top = cls.__module__.partition(".")[0]
    for point in entry_points():
        if point.module.partition(".")[0] == top:
            return distribution_of(point)
    return top, str(getattr(sys.modules.get(top), "__version__", ""))


def entry_points() -> tuple[metadata.EntryPoint, ...]:
    return _entry_points(tuple(sys.path))


def look_again() -> None:
    """Forget the installed plugins, as one may have been installed since."""
    _entry_points.cache_clear()


@cache
def _entry_points(_search_path: tuple[str, ...]) -> tuple[metadata.EntryPoint, ...]:
    return tuple(metadata.entry_points(group=GROUP))


def distribution_of(point: metadata.EntryPoint) -> tuple[str, str]:
    return _name_and_version(point.dist) if point.dist else (point.module, "")


@cache
def _name_and_version(distribution: metadata.Distribution) -> tuple[str, str]:
    fields = distribution.metadata
    return fields["Name"], fields["Version"]
