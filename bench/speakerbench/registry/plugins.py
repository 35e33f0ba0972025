"""The methods on offer: those of installed packages and of plugin files."""

import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pluggy

from speakerbench import hookspecs
from speakerbench.contracts.methods import Kind
from speakerbench.errors import InputError, suggestion
from speakerbench.registry import sources
from speakerbench.registry.kinds import CONTRACTS, class_faults


@dataclass(frozen=True)
class Offer:
    kind: Kind
    name: str
    cls: type
    package: str
    """The distribution that offers it, or the plugin file's path."""
    version: str = ""


@dataclass(frozen=True)
class Failure:
    """A plugin, or one class of it, that was left out."""

    package: str
    message: str


@dataclass(frozen=True)
class Registry:
    offered: tuple[Offer, ...] = ()
    left_out: tuple[Failure, ...] = ()

    @classmethod
    def load(cls, files: Sequence[Path] = ()) -> "Registry":
        """Import every plugin. One that fails is listed in `failures`, and the others go on."""
        paths = dict.fromkeys(Path(file).expanduser().resolve() for file in files)
        if missing := [path for path in paths if not path.is_file()]:
            raise InputError(
                *(f"plugin {path}: no such file. Give a .py file." for path in missing)
            )
        sources.look_again()
        found: list[Offer | Failure] = []
        for point in sources.entry_points():
            package, version = sources.distribution_of(point)
            found += _offers(point.load, f"{point.value} of {package}", package, version)
        for path in paths:
            found += _offers(partial(sources.load_file, path), str(path), str(path), "")
        return cls(
            _one_for_each_name(item for item in found if isinstance(item, Offer)),
            tuple(item for item in found if isinstance(item, Failure)),
        )

    @property
    def failures(self) -> tuple[str, ...]:
        return tuple(failure.message for failure in self.left_out)

    def entries(self, kind: Kind | None = None) -> list[Offer]:
        """In the order of the kinds, then by name."""
        return [entry for entry in self.offered if kind in (None, entry.kind)]

    def find(self, kind: Kind, name: str) -> type:
        for entry in self.offered:
            if (entry.kind, entry.name) == (kind, name):
                return entry.cls
        advice = [suggestion(name, (entry.name for entry in self.entries(kind)))]
        advice += [
            f"'{name}' is a {CONTRACTS[entry.kind].noun}."
            for entry in self.offered
            if entry.name == name
        ]
        message = " ".join([f"there is no {CONTRACTS[kind].noun} named '{name}'.", *advice])
        raise InputError("\n  ".join([message, *self.failures]))


def _offers(
    load: Callable[[], object], title: str, package: str, version: str
) -> Iterator[Offer | Failure]:
    def failure(reason: str) -> Failure:
        return Failure(package, f"plugin {title}: {reason}")

    try:
        plugin = load()
        refusal = _api_refusal(getattr(plugin, "SPEAKERBENCH_API", 1))
        offers = [] if refusal else _call_hooks(plugin)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        yield failure(_why_not_loaded(error))
        return
    if refusal:
        yield failure(refusal)
    for kind, cls in offers:
        if faults := class_faults(cls, kind):
            yield from map(failure, faults)
        else:
            yield Offer(kind, cls.name, cls, package, version)


def _call_hooks(plugin: object) -> list[tuple[Kind, Any]]:
    """Each plugin has a manager to itself, so that its faults stay its own."""
    manager = pluggy.PluginManager("speakerbench")
    manager.add_hookspecs(hookspecs)
    manager.register(plugin)
    kinds = {contract.hook: kind for kind, contract in CONTRACTS.items()}
    hooks = manager.get_hookcallers(plugin)
    if not hooks:
        raise InputError(
            "it has no hook. Put @sb.hookimpl above a function that returns a list of its classes "
            f"and has one of these names: {', '.join(kinds)}"
        )
    offers: list[tuple[Kind, Any]] = []
    for hook in hooks:
        if hook.name not in kinds:
            if all(implementation.optionalhook for implementation in hook.get_hookimpls()):
                continue
            raise InputError(f"there is no hook '{hook.name}'. {suggestion(hook.name, kinds)}")
        [classes] = hook() or [None]
        if not isinstance(classes, Iterable):
            raise InputError(f"{hook.name} must return a list of classes, such as [Loud]")
        offers += [(kinds[hook.name], cls) for cls in classes]
    return offers


def _api_refusal(needed: object) -> str:
    if not isinstance(needed, int):
        return f"set SPEAKERBENCH_API to a whole number, not {needed!r}"
    if needed <= hookspecs.API_VERSION:
        return ""
    return (
        f"it needs plugin API {needed}, and this speakerbench has {hookspecs.API_VERSION}. "
        "Upgrade speakerbench."
    )


def _why_not_loaded(error: BaseException) -> str:
    frames = list(traceback.walk_tb(error.__traceback__))
    # A plugin for a newer API is likely to fail on a name that this version lacks.
    for frame, _ in frames:
        if refusal := _api_refusal(frame.f_globals.get("SPEAKERBENCH_API", 1)):
            return refusal
    if isinstance(error, InputError):
        return str(error)
    places = [
        f" ({frame.f_code.co_filename}, line {line})"
        for frame, line in frames
        if frame.f_globals.get("__name__", "").partition(".")[0]
        not in ("speakerbench", "importlib", "pluggy")
    ]
    return f"it failed to load, with {type(error).__name__}: {error}{''.join(places[-1:])}"


def same_definition(one: type, other: type) -> bool:
    """Whether two classes are one, perhaps loaded both from its file and from its package."""
    if one is other:
        return True
    files = [file.resolve() for file in map(sources.source_of, (one, other)) if file]
    return one.__qualname__ == other.__qualname__ and len(files) == 2 and files[0] == files[1]


def _one_for_each_name(entries: Iterable[Offer]) -> tuple[Offer, ...]:
    kept: dict[tuple[int, str], Offer] = {}
    clashes = []
    for entry in entries:
        key = list(CONTRACTS).index(entry.kind), entry.name
        if key in kept and not same_definition(kept[key].cls, entry.cls):
            clashes.append(
                f"{kept[key].package} and {entry.package} both offer a "
                f"{CONTRACTS[entry.kind].noun} named '{entry.name}'. Rename or uninstall one."
            )
        kept[key] = entry
    if clashes:
        raise InputError(*clashes)
    return tuple(kept[key] for key in sorted(kept))
