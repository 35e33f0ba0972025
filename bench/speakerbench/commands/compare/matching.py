"""Which system and condition of the new run stands for each of the base's."""

from collections.abc import Iterable, Mapping

from speakerbench.errors import InputError, suggestion
from speakerbench.report.escape import printable
from speakerbench.results.record import STAGES, SystemRecord
from speakerbench.results.system_names import system_name
from speakerbench.stats.baseline import GateBaseline


def new_names(
    base: GateBaseline, new: GateBaseline, match: Mapping[str, str] | Iterable[str]
) -> tuple[dict[str, str], dict[str, str]]:
    """Of the systems and of the conditions. `match` pairs old and new names, or holds "old=new"."""
    before, after = _names(base), _names(new)
    renamed: dict[str, dict[str, str]] = {kind: {} for kind in before}
    faults = []
    for readings in _readings(match):
        found = [
            (kind, before[kind][_squeezed(old)], after[kind][_squeezed(young)])
            for old, young in readings
            for kind in before
            if _squeezed(old) in before[kind] and _squeezed(young) in after[kind]
        ]
        if not found:
            faults.append(_unmatched(readings, before, after))
        for kind, old, young in found:
            if renamed[kind].setdefault(old, young) != young:
                faults.append(f"{old!r} is matched twice. Keep one of its matches.")
    if faults:
        raise InputError(*map(printable, faults))

    by_methods = {_methods(s): s.name for s in new.systems if s.origin == "grid"}
    systems = {}
    for system in base.systems:
        own = _methods(system)
        methods = tuple(renamed[s].get(m, m) for s, m in zip(STAGES, own, strict=True))
        moved = system.origin == "grid" and methods != own
        name = system_name(dict(zip(STAGES, methods, strict=True)))
        systems[system.name] = by_methods.get(methods, name) if moved else system.name
    conditions = {cell.condition: cell.condition for cell in base.cells}
    return systems | renamed["system"], conditions | renamed["condition"]


def _methods(system: SystemRecord) -> tuple[str, ...]:
    return tuple(getattr(system, stage) for stage in STAGES)


def _names(summary: GateBaseline) -> dict[str, dict[str, str]]:
    """By kind, each name under its spelling without spaces."""
    grid = [system for system in summary.systems if system.origin == "grid"]
    names = {stage: [getattr(system, stage) for system in grid] for stage in STAGES}
    names["system"] = [system.name for system in summary.systems]
    names["condition"] = [cell.condition for cell in summary.cells]
    return {kind: {_squeezed(name): name for name in listed} for kind, listed in names.items()}


def _squeezed(name: str) -> str:
    return "".join(name.split())


def _readings(match: Mapping[str, str] | Iterable[str]) -> list[list[tuple[str, str]]]:
    """Labels have equals signs of their own, so each match may be split in several ways."""
    if isinstance(match, Mapping):
        return [[pair] for pair in match.items()]
    texts = [match] if isinstance(match, str) else list(match)
    readings = [[(t[:n], t[n + 1 :]) for n, sign in enumerate(t) if sign == "="] for t in texts]
    if bare := [text for text, splits in zip(texts, readings, strict=True) if not splits]:
        raise InputError(*(f"The match {text!r} has no '='. Write OLD=NEW." for text in bare))
    return readings


def _unmatched(
    readings: list[tuple[str, str]],
    before: Mapping[str, Mapping[str, str]],
    after: Mapping[str, Mapping[str, str]],
) -> str:
    for old, young in readings:
        if kinds := [kind for kind in before if _squeezed(old) in before[kind]]:
            known = {name for kind in kinds for name in after[kind].values()}
            return f"The new run has no {young!r} to match with {old!r}. {suggestion(young, known)}"
    old = next((old for old, _ in readings if old.count("(") == old.count(")")), readings[0][0])
    known = {name for kind in before if kind != "system" for name in before[kind].values()}
    return f"The base run has no system, method or condition {old!r}. {suggestion(old, known)}"
