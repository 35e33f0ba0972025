"""Several runs as one, where they met the same trials, audio and noise."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, count
from typing import TypeAlias

import numpy as np
from pydantic import JsonValue

from speakerbench.contracts.arrays import Float32
from speakerbench.errors import InputError
from speakerbench.results.attributes import with_details_of
from speakerbench.results.comparability import other_noise, same_trials, shared_protocols
from speakerbench.results.method_changes import PREDATES_DEFAULTS, described, method_changes
from speakerbench.results.record import STAGES, Cell, Cost, ProtocolRecord, RunRecord, SystemRecord
from speakerbench.results.run import Run
from speakerbench.results.trials import Trials

_Place: TypeAlias = tuple[str, str]
"""A merged protocol's label, and a condition's."""
_Sources: TypeAlias = dict[_Place, tuple[Run, Cell]]


@dataclass(frozen=True, eq=False)
class _MergedSystem:
    """A system of the merged run."""

    system: SystemRecord
    first_name: str
    sources: _Sources
    costs: dict[str, Cost]


def merge(runs: Sequence[Run], names: Sequence[str] = ()) -> Run:
    """Raises `InputError` naming each difference that forbids one ranking.

    Systems of one name become one if their scores are the same wherever both have some. Otherwise
    the later one gets its run's name, from `names` or the record, in brackets.
    """
    if not runs:
        raise InputError("There is no run to report on. Give at least one run's folder.")
    if len(runs) == 1:
        return runs[0]
    titles: list[str] = []
    for name in names or [run.record.name for run in runs]:
        titles.append(_unused(name, titles))
    _check_comparable(dict(zip(titles, runs, strict=True)))

    protocols: dict[str, ProtocolRecord] = {}
    trials: dict[str, Trials] = {}
    merged: list[_MergedSystem] = []
    caveats = []
    earlier: dict[str, RunRecord] = {}
    for title, run in zip(titles, runs, strict=True):
        labels = _add_protocols(run, protocols, trials)
        known = len(merged)
        _add_systems(run, title, labels, merged)
        differences, affected = _differences(title, run.record, earlier)
        caveats += differences
        merged[known:] = [
            replace(e, system=_off_grid(e.system)) if e.first_name in affected else e
            for e in merged[known:]
        ]
        earlier[title] = run.record

    sources = {
        (protocol, held.system.name, condition): source
        for label in protocols
        for held in merged
        for (protocol, condition), source in held.sources.items()
        if protocol == label
    }
    cells = tuple(
        cell.model_copy(update={"protocol": protocol, "system": system})
        for (protocol, system, _), (_, cell) in sources.items()
    )

    def scores(cell: Cell) -> Float32:
        run, original = sources[cell.protocol, cell.system, cell.condition]
        return run.scores(original)

    parts = {"systems": tuple(e.system for e in merged), "protocols": tuple(protocols.values())}
    record = _joined([run.record for run in runs])
    record = record.model_copy(
        update=parts | {"cells": cells, "caveats": _distinct((*record.caveats, *caveats))}
    )
    return Run(record, trials, scores, tuple(cost for e in merged for cost in e.costs.values()))


def _differences(
    title: str, record: RunRecord, earlier: Mapping[str, RunRecord]
) -> tuple[list[str], set[str]]:
    """Caveats on what labels do not show, and the systems of this run that it sets apart."""
    if not earlier:
        return [], set()
    first_title, first = next(iter(earlier.items()))
    caveats = []
    if (enrolment := _enrolment(record)) != _enrolment(first):
        caveats.append(
            f"The systems of {title!r} enrolled under {enrolment}, and those of {first_title!r} "
            f"under {_enrolment(first)}. A gap between them may come from that, not from their "
            "methods."
        )
    if (record.format == 1) != (first.format == 1):
        caveats.append(
            f"The run {title if record.format == 1 else first_title!r} {PREDATES_DEFAULTS} Nor "
            "does it mark every method that was trained on the evaluated speakers. Run it again."
        )
    affected = {system.name for system in record.systems if caveats}
    for other_title, other in earlier.items():
        changes = method_changes(other.methods, record.methods)
        caveats += [f"From {other_title!r} to {title!r}. {text}" for text in described(changes)]
        changed = {(change.kind, change.label) for change in changes if change.is_declared}
        for system in record.systems:
            if any((stage, getattr(system, stage)) in changed for stage in STAGES):
                affected.add(system.name)
    return caveats, affected


def _check_comparable(runs: Mapping[str, Run]) -> None:
    faults: list[str] = []
    for first, second in combinations(runs, 2):
        refusal = f"The runs {first!r} and {second!r} cannot share a ranking"
        try:
            faults += _faults(runs[first], runs[second], refusal)
        except InputError as error:
            faults += error.args
    if not faults and not set.intersection(
        *({c.label for c in r.record.conditions} for r in runs.values())
    ):
        listed = "; ".join(
            f"{title!r} has {', '.join(c.label for c in run.record.conditions)}"
            for title, run in runs.items()
        )
        faults.append(
            f"The runs cannot share a ranking: their noise differs, for no condition is in all of "
            f"them ({listed}). Run them under the same conditions."
        )
    if faults:
        raise InputError(*faults)


def _faults(first: Run, second: Run, refusal: str) -> list[str]:
    one, two = first.record, second.record
    shared = shared_protocols(one, two, refusal)
    differing: list[str] = []
    for own in one.protocols:
        if twin := shared.get(own.label):
            if not np.array_equal(first.trials[own.label].target, second.trials[twin.label].target):
                return [
                    f"{refusal}: their trials differ in which pairs are targets. Run them again."
                ]
            scored = _scored_conditions(one, own) & _scored_conditions(two, twin)
            differing += other_noise(own, twin, sorted(scored))
    if not differing:
        return []
    if one.seed != two.seed:
        cause = f"seed {one.seed} against {two.seed}). Run both with one seed."
    else:
        cause = "the seeds agree, so a corruptor or its recordings changed). Run both again."
    return [f"{refusal}: their noise differs under {', '.join(dict.fromkeys(differing))} ({cause}"]


def _scored_conditions(record: RunRecord, protocol: ProtocolRecord) -> set[str]:
    return {c.condition for c in record.cells if c.protocol == protocol.label and c.status == "ok"}


def _add_protocols(
    run: Run, protocols: dict[str, ProtocolRecord], trials: dict[str, Trials]
) -> dict[str, str]:
    """Returns the merged label of each of the run's protocols."""
    labels: dict[str, str] = {}
    own_labels = {protocol.label for protocol in run.record.protocols}
    for own in run.record.protocols:
        free = [p for p in protocols.values() if p.label not in own_labels | set(labels.values())]
        twin = protocols.get(own.label) or next((p for p in free if same_trials(own, p)), own)
        scored = _scored_conditions(run.record, own)
        added = run.trials[own.label]
        trials[twin.label], disputed = with_details_of(trials.get(twin.label, added), added)
        disputes = tuple(
            f"The runs disagree on some values of '{name}'. Its groups follow the earlier run."
            for name in disputed
        )
        protocols[twin.label] = twin.model_copy(
            update={
                "noise": twin.noise | {c: found for c, found in own.noise.items() if c in scored},
                "active_snr": twin.active_snr | own.active_snr,
                "notes": _distinct(twin.notes + own.notes),
                "caveats": _distinct(twin.caveats + own.caveats + disputes),
            }
        )
        labels[own.label] = twin.label
    return labels


def _add_systems(
    run: Run, title: str, labels: Mapping[str, str], merged: list[_MergedSystem]
) -> None:
    by_system: dict[str, _Sources] = {system.name: {} for system in run.record.systems}
    for cell in run.record.cells:
        by_system[cell.system][labels[cell.protocol], cell.condition] = run, cell
    for system in run.record.systems:
        sources = by_system[system.name]
        namesakes = (e for e in merged if e.first_name == system.name)
        held = next((e for e in namesakes if _same_results(e.sources, sources)), None)
        if held is None:
            held = _MergedSystem(_kept_apart(system, title, merged), system.name, {}, {})
            merged.append(held)
        for place, source in sources.items():
            owner, cell = held.sources.get(place, source)
            # The scores are the same, so each run's metrics hold for both.
            measured = source[1].metrics | cell.metrics
            held.sources[place] = owner, cell.model_copy(update={"metrics": measured})
        for cost in run.costs:
            if cost.system == system.name and cost.protocol in labels:
                changes = {"protocol": labels[cost.protocol], "system": held.system.name}
                held.costs.setdefault(changes["protocol"], cost.model_copy(update=changes))


def _same_results(first: _Sources, second: _Sources) -> bool:
    shared = [(first[place], second[place]) for place in first if place in second]
    return bool(shared) and all(
        (one.status, one.score_norm) == (two.status, two.score_norm)
        and (one.status != "ok" or np.array_equal(run.scores(one), other.scores(two)))
        for (run, one), (other, two) in shared
    )


def _kept_apart(system: SystemRecord, title: str, merged: Sequence[_MergedSystem]) -> SystemRecord:
    taken = {held.system.name for held in merged}
    if system.name not in taken:
        return system
    return _off_grid(system).model_copy(update={"name": _unused(f"{system.name} [{title}]", taken)})


def _off_grid(system: SystemRecord) -> SystemRecord:
    """More than its methods' labels sets it apart, so it must not count in their effects."""
    return system.model_copy(update={"origin": "named"}) if system.origin == "grid" else system


def _enrolment(record: RunRecord) -> str:
    labels = record.experiment.get("enrol_conditions")
    return " and ".join(sorted(map(str, labels))) if isinstance(labels, list) else "clean"


def _joined(records: Sequence[RunRecord]) -> RunRecord:
    """The first record, with what the others add to its description."""
    labels = _distinct(c.label for r in records for c in r.conditions)
    conditions = {c.label: c for r in reversed(records) for c in r.conditions}
    methods: dict[str, JsonValue] = {}
    for record in reversed(records):
        for kind, labelled in record.methods.items():
            known = methods.get(kind)
            methods[kind] = labelled
            if isinstance(known, dict) and isinstance(labelled, dict):
                methods[kind] = known | labelled
    return records[0].model_copy(
        update={
            "name": " + ".join(_distinct(r.name for r in records)),
            "format": max(r.format for r in records),
            "baseline": next((r.baseline for r in records if r.baseline), {}),
            "command": "\n".join(_distinct(r.command for r in records)),
            "credit": " ".join(_distinct(r.credit for r in records)),
            "versions": {
                package: ", ".join(_distinct(r.versions.get(package, "") for r in records))
                for package in _distinct(package for r in records for package in r.versions)
            },
            "methods": methods,
            "metrics": tuple({m.name: m for r in records for m in r.metrics}.values()),
            "conditions": tuple(conditions[label] for label in labels),
            **{
                key: _distinct(text for r in records for text in getattr(r, key))
                for key in ("caveats", "devices", "notes", "skipped_files")
            },
        }
    )


def _distinct(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, texts)))


def _unused(name: str, taken: Iterable[str]) -> str:
    used = set(taken)
    return next(n for n in (name if k == 1 else f"{name} {k}" for k in count(1)) if n not in used)
