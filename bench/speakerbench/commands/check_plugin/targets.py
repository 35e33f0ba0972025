"""The methods that a user means by a name, a spec, a file, a package or an object."""

import re
from dataclasses import MISSING, dataclass
from pathlib import Path
from typing import Any, TypeAlias

from speakerbench.commands.check_plugin.check import Finding, Verdict
from speakerbench.contracts.methods import Kind
from speakerbench.errors import InputError, suggestion
from speakerbench.registry.kinds import CONTRACTS, kinds_of
from speakerbench.registry.labels import label_of
from speakerbench.registry.parameters import declared
from speakerbench.registry.plugins import Offer, Registry
from speakerbench.registry.spec import choices


@dataclass(frozen=True)
class Candidate:
    kind: Kind
    label: str
    method: Any


Found: TypeAlias = Candidate | Verdict
"""A method that cannot be imported or made has its verdict already."""


def file_named(target: Any) -> Path | None:
    is_file = isinstance(target, Path) or (isinstance(target, str) and target.endswith(".py"))
    return Path(target).expanduser().resolve() if is_file else None


def resolve(target: Any, kind: Kind | None, registry: Registry) -> list[Found]:
    entries = registry.entries(kind)
    if file := file_named(target):
        return _all_of(str(file), kind, registry)
    if not isinstance(target, str):
        cls = target if isinstance(target, type) else type(target)
        if kinds := [kind] if kind else kinds_of(cls):
            return [found for each in kinds for found in _made(target, each, registry)]
        members = ", ".join(contract.member for contract in CONTRACTS.values())
        raise InputError(f"{cls.__name__} is not a method: give it one of {members}.")

    name = re.split(r"[\s(+,]", target.lstrip("[ "))[0]
    if named := [entry for entry in entries if entry.name == name]:
        if name == target.strip():
            return _require_some([_with_defaults(entry, registry) for entry in named], target)
        return _made_as_any(target, [entry.kind for entry in named], registry)
    packages = {item.package for item in registry.offered} | {f.package for f in registry.left_out}
    for package in packages:
        if _normalised(target) == _normalised(package):
            return _all_of(package, kind, registry)
    message = (
        f"no method or installed plugin package is named '{name}'. For a plugin that is not "
        f"installed, give its .py file. {suggestion(name, {entry.name for entry in entries})}"
    )
    raise InputError("\n  ".join([message, *registry.failures]))


def _all_of(package: str, kind: Kind | None, registry: Registry) -> list[Found]:
    found: list[Found] = [
        _failed(package, f.message) for f in registry.left_out if f.package == package
    ]
    found += [_with_defaults(e, registry) for e in registry.entries(kind) if e.package == package]
    return _require_some(found, package)


def _require_some(found: list[Found], target: str) -> list[Found]:
    """To check nothing is not to pass."""
    reasons = [f"{x.title}: {x.unchecked}" for x in found if isinstance(x, Verdict) and x.unchecked]
    if len(reasons) == len(found):
        raise InputError(*reasons or [f"{target} offers no method to check."])
    return found


def _with_defaults(entry: Offer, registry: Registry) -> Found:
    parameters = declared(entry.cls).values()
    needed = [p.name for p in parameters if p.default is MISSING]
    if entry.kind == "dataset" and not needed:
        # With no path a reader may download its corpus, which nobody expects of a check.
        needed = [p.name for p in parameters if Path in p.leaves and p.default is None][:1]
    title = f"{entry.kind} {entry.name}"
    if needed:
        example = f"{entry.name}({','.join(f'{name}=...' for name in needed)})"
        return Verdict(title, unchecked=f"it needs parameters. Check it as a spec: '{example}'")
    try:
        entry.cls()
        return _made(entry.name, entry.kind, registry)[0]
    except (ValueError, InputError) as error:
        return Verdict(title, unchecked=f"it refuses its defaults ({error}). Check it as a spec")
    except Exception as error:
        return _failed(entry.package, f"{title} cannot be made: {type(error).__name__}: {error}")


def _failed(package: str, problem: str) -> Verdict:
    return Verdict(package, (Finding("import", problem),))


def _made(spec: Any, kind: Kind, registry: Registry) -> list[Candidate]:
    return [
        Candidate(own, choice.label if len(choice.parts) == 1 else label_of(part), part)
        for choice in choices(spec, kind, registry, Path.cwd())
        for own, part in zip(choice.kinds, choice.parts, strict=True)
    ]


def _made_as_any(spec: str, kinds: list[Kind], registry: Registry) -> list[Found]:
    """Of the kinds that share a name, those that take these parameters."""
    found: list[Found] = []
    faults: list[str] = []
    for kind in kinds:
        try:
            found += _made(spec, kind, registry)
        except InputError as error:
            faults += error.args
    if not found:
        raise InputError(*faults)
    return found


def _normalised(package: str) -> str:
    return re.sub(r"[-_.]+", "-", package).lower()
