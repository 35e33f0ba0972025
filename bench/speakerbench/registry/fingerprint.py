"""Keys that change whenever a method could compute something else."""

import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from functools import cached_property
from importlib import metadata
from importlib.util import find_spec
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from speakerbench.cache.changed_files import file_identity
from speakerbench.cache.codec import Unencodable, encode
from speakerbench.cache.keys import Key, file_key, key_of, volatile_key
from speakerbench.registry.kinds import is_method
from speakerbench.registry.parameters import declared, values_of
from speakerbench.registry.sources import data_read_by, plugin_files_of, source_of

CORE_LIBRARIES = "numpy", "scipy", "numba", "llvmlite", "soundfile", "soxr"

_IMPORT = re.compile(
    r"^[ \t]*(?:from[ \t]+(\w+)[\w.]*[ \t]+import|import[ \t]+([\w., \t]+))"
    r"|import_module\([\"'](\w+)",
    re.MULTILINE,
)
# What can change a result. An edit to reports, statistics or commands leaves the cache whole.
_COMPUTING = "contracts", "cache", "io", "registry", "protocol", "engine"
# Asking which distribution holds an import takes a second, so the usual ones are spelt out.
_DISTRIBUTIONS = {"sklearn": "scikit-learn", "webrtcvad": "webrtcvad-wheels"}


@dataclass
class Fingerprints:
    """Made afresh for each run, since files change between runs in one process."""

    identities: dict[str, str] = field(default_factory=dict)
    """Of each file that is in a key, as it was when it was read."""
    _code: dict[tuple[Path, ...], Key] = field(default_factory=dict)
    _paths: dict[Path, Key] = field(default_factory=dict)
    _versions: dict[str, tuple[str, list[str]]] = field(default_factory=dict)
    _volatile: dict[int, Key] = field(default_factory=dict)

    def harness(self) -> Key:
        libraries = (f"{name} {self.version(name)}" for name in CORE_LIBRARIES)
        code = (self._content(Path(__file__).parents[1] / name) for name in _COMPUTING)
        return key_of(*code, sys.version.split()[0], *libraries)

    def method(self, method: Any) -> Key:
        """Its code, its parameters, and the files that they name."""
        values = [*(self._value(value) for _, value in values_of(method)), _state_key(method)]
        values.append(self._value(tuple(getattr(method, "files_read", ()))))
        values += map(self._import, getattr(method, "imports", ()))
        return key_of(self.code(type(method)), type(method).__qualname__, method.name, *values)

    def code(self, cls: type) -> Key:
        """Every file of its package, and whatever those import."""
        # A script's class may depend on the script's arguments, so it has no lasting key either.
        if source_of(cls) and cls.__module__ != "__main__":
            if files := plugin_files_of(cls):
                return key_of(cls.__module__, self._with_imports(files), *data_read_by(cls))
            # One from before a reload, or from a factory, is not what its file now says.
            if _is_importable(cls):
                return key_of(cls.__module__, self.package(cls.__module__.partition(".")[0]))
        return self._volatile.setdefault(id(cls), volatile_key())

    def package(self, name: str) -> Key:
        """Of a package or module that can be imported. Empty if it cannot."""
        roots = _roots(name)
        return self._with_imports(roots) if roots else ""

    def version(self, distribution: str) -> str:
        return self._distribution(distribution)[0]

    def _import(self, module: str | Path) -> Key:
        places = (module,) if isinstance(module, Path) else _roots(module)
        if isinstance(module, str) and all(map(_is_installed, places)):
            return key_of(*sorted(self._with_requirements({*self._distributions_of(module)})))
        return self._with_imports(places)

    def _value(self, value: Any) -> Key:
        match value:
            case np.generic():
                return self._value(value.item())
            case tuple() | list():
                return key_of(*map(self._value, value))
            case Path():
                return self._content(value)
            case str() if value.strip("./") and os.path.exists(value):  # noqa: PTH110 - never raises
                return key_of(repr(value), self._content(Path(value)))
            case None | bool() | int() | float() | str():
                return key_of(repr(value))
        if is_method(value):
            return self.method(value)
        return self._volatile.setdefault(id(value), volatile_key())

    def _content(self, path: Path) -> Key:
        if path not in self._paths:
            files = list(_files(path))
            for file in map(str, files):
                self.identities.setdefault(file, file_identity(file))
            listed = [f"{file.relative_to(path)} {file_key(file)}" for file in files]
            self._paths[path] = key_of(*(f" {line}" for line in listed))
        return self._paths[path]

    def _with_imports(self, roots: tuple[Path, ...]) -> Key:
        if roots in self._code:
            return self._code[roots]
        walked, waiting = dict.fromkeys(roots), list(roots)
        libraries: set[str] = set()
        while waiting:
            root = waiting.pop()
            sources = [file.read_text("utf-8", "replace") for file in _files(root, ".py")]
            found: list[Path] = []
            for name in _imported("\n".join(sources)):
                places = _beside(root, name) or _roots(name)
                is_library = all(map(_is_installed, places))
                if is_library and not name.startswith("speakerbench"):
                    libraries.update(self._distributions_of(name) if places else ())
                else:
                    found += places
            waiting += [path for path in dict.fromkeys(found) if path not in walked]
            walked |= dict.fromkeys(found)
        contents = sorted(self._content(path) for path in walked)
        self._code[roots] = key_of(*contents, *sorted(self._with_requirements(libraries)))
        return self._code[roots]

    def _distributions_of(self, module: str) -> list[str]:
        name = _DISTRIBUTIONS.get(module, module)
        return [name] if self.version(name) else metadata.packages_distributions().get(module, [])

    def _with_requirements(self, names: set[str]) -> set[str]:
        waiting, seen = list(names), set(names)
        while waiting:
            for required in set(self._distribution(waiting.pop())[1]) - seen:
                seen.add(required)
                waiting.append(required)
        return {f"{name} {self.version(name)}" for name in seen}

    def _distribution(self, name: str) -> tuple[str, list[str]]:
        if name not in self._versions:
            try:
                text = metadata.distribution(name).read_text("METADATA") or ""
            except metadata.PackageNotFoundError:
                text = ""
            # The standard parser would spend milliseconds on each long description.
            version = re.search(r"^Version: (.*)", text, re.MULTILINE)
            required = re.findall(r"^Requires-Dist: ([\w.-]+)(?!.*\bextra\b)", text, re.MULTILINE)
            self._versions[name] = version[1] if version else "", required
        return self._versions[name]


def _is_importable(cls: type) -> bool:
    try:
        return attrgetter(cls.__qualname__)(sys.modules[cls.__module__]) is cls
    except AttributeError:
        return False


def _state_key(method: Any) -> Key:
    """What an object holds besides its parameters, such as weights that a script gave it."""
    cls: type = type(method)
    names = {*getattr(method, "__dict__", ()), *(each.name for each in fields(method))}
    state = {
        name: getattr(method, name, None)
        for name in sorted(names - declared(cls).keys())
        if not isinstance(getattr(cls, name, None), cached_property)
    }
    try:
        return key_of(encode(state))
    except Unencodable:
        return volatile_key()


def _files(root: Path, suffix: str = "") -> Iterator[Path]:
    if root.is_file() and root.name.endswith(suffix):
        yield root
    visited = set()
    for folder, folders, names in os.walk(root, followlinks=True):
        is_new = (real := os.path.realpath(folder)) not in visited
        visited.add(real)
        folders[:] = sorted(n for n in folders if is_new and n != "__pycache__" and n[0] != ".")
        for name in sorted(names) if is_new else ():
            if name.endswith(suffix) and name[0] != "." and Path(folder, name).is_file():
                yield Path(folder, name)


def _imported(source: str) -> set[str]:
    names = set()
    for one, several, dynamic in _IMPORT.findall(source):
        names |= {one, dynamic, *re.findall(r"(?:^|,)\s*(\w+)", several)}
    return names - {"", "speakerbench"} - sys.stdlib_module_names


def _is_installed(path: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.parts)


def _beside(root: Path, name: str) -> tuple[Path, ...]:
    """A script's way of importing, which a plugin file shares."""
    candidates = root.parent / f"{name}.py", root.parent / name
    if _is_installed(root):
        return ()
    return tuple(path for path in candidates if any(_files(path, ".py")))


def _roots(name: str) -> tuple[Path, ...]:
    try:
        spec = find_spec(name)
    except (ImportError, ValueError):
        return ()
    if spec is None:
        return ()
    if spec.submodule_search_locations:
        return tuple(map(Path, spec.submodule_search_locations))
    return (Path(spec.origin),) if spec.has_location and spec.origin else ()
