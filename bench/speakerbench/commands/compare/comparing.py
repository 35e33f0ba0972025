"""Pair the cells of two runs, and put each pair to the test."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol, TypeAlias

from speakerbench.commands.compare.judging import TOLERANCE, Pair, judge, with_pooled
from speakerbench.commands.compare.matching import new_names
from speakerbench.commands.compare.rendering import as_text
from speakerbench.commands.compare.verdict import GateCheck, GateVerdict
from speakerbench.commands.metrics import metric_records
from speakerbench.errors import InputError, some_of, suggestion
from speakerbench.registry.plugins import Registry
from speakerbench.registry.spec import choices
from speakerbench.report.escape import printable
from speakerbench.results.comparability import other_noise, shared_protocols
from speakerbench.results.folder import RECORD_FILE, read_run
from speakerbench.results.method_changes import (
    PREDATES_DEFAULTS,
    MethodChange,
    described,
    method_changes,
)
from speakerbench.results.record import STAGES, MetricRecord, ProtocolRecord
from speakerbench.results.run import Run
from speakerbench.stats.baseline import BaselineCell, GateBaseline, read_summary, summarise
from speakerbench.stats.metrics import METRICS, RunMetric, metrics_of


class HasRun(Protocol):
    @property
    def run(self) -> Run: ...


GateSide: TypeAlias = str | os.PathLike[str] | Run | HasRun
"""A run's folder, its `baseline.json` under any name, or what `speakerbench.run` returned."""
_Twins: TypeAlias = tuple[str, BaselineCell, BaselineCell]
"""What to call the system, and its cell in each run."""


def assert_no_regression(
    base: GateSide,
    new: GateSide,
    *,
    metric: str | Sequence[str] = (),
    tolerance: float = TOLERANCE,
    match: Mapping[str, str] | Iterable[str] = (),
) -> None:
    """Check that a new run is no worse than a base, as `speakerbench compare` does.

    If it passes, it prints the gate's notes, and warns of a method whose parameters or version
    changed.

    Args:
        base: A run's folder, its `baseline.json`, or its `Results`.
        new: The run to check, in any of those forms.
        metric: Check only these metrics. By default, all that the base has.
        tolerance: A drop of up to this much passes. 0.005 is half a percentage point.
        match: Maps a name in the base to the name that replaces it in the new run.

    Raises:
        AssertionError: There is a regression. The message names the cells.
        InputError: The runs cannot be read, or cannot be compared.
    """
    __tracebackhide__ = True
    verdict = compare(base, new, metric=metric, tolerance=tolerance, match=match)
    if not verdict.passed:
        raise AssertionError(as_text(verdict))
    for note in verdict.notes:
        print(printable(note))
    if verdict.cautions:
        warnings.warn("\n".join(map(printable, verdict.cautions)), stacklevel=2)


def compare(
    base: GateSide,
    new: GateSide,
    *,
    metric: str | Sequence[str] = (),
    tolerance: float = TOLERANCE,
    match: Mapping[str, str] | Iterable[str] = (),
) -> GateVerdict:
    """Test every metric, or only `metric`. Other trials are an `InputError`."""
    folder = getattr(base, "folder", None)
    if base is not new and folder and folder == getattr(new, "folder", None):
        raise InputError(f"The new run replaced the base in {folder}. Give each its own `out`.")
    sides = _read(base), _read(new)
    own, theirs = (side.record.metrics if isinstance(side, Run) else side.metrics for side in sides)
    wanted = _metrics_named([metric] if isinstance(metric, str) else metric, (*own, *theirs))
    metrics = wanted or list(metrics_of(own).values())
    if not 0 <= tolerance < max(each.limits[1] - each.limits[0] for each in metrics):
        raise InputError(f"The tolerance is {tolerance:g}. Give a fraction: 0.02 is two points.")
    before, after = (_summary_of(side, metrics) for side in sides)
    if not any(cell.status == "ok" for cell in before.cells):
        raise InputError("No cell of the base run has scores. Give a base that ran properly.")
    protocols = shared_protocols(before, after, "The runs cannot be compared")
    twins, broken, unused = _pair_cells(before, after, protocols, match)
    changes = method_changes(before.methods, after.methods)
    changes += _system_changes(before, after)
    cautions = [*_formats(before, after), *described([c for c in changes if c.is_declared])]
    pairs, incomparable = _pair_estimates(
        twins, metrics, bool(wanted), (before.format, after.format)
    )
    notes = [*_differences(before, after, protocols, twins), *incomparable]
    notes += described([change for change in changes if not change.is_declared])
    if added := [each.name for each in theirs if not wanted and each.name not in metrics_of(own)]:
        notes.append(
            f"Metrics of the new run that the base lacks are not checked: {some_of(added)}."
        )
    if unused:
        notes.append(f"Cells of the new run that have no base, and are not checked: {unused}.")
    checks = (*broken, *_lost_metrics(twins, metrics), *judge(with_pooled(pairs), tolerance))
    return GateVerdict(checks, tolerance, tuple(notes), tuple(cautions))


def _system_changes(before: GateBaseline, after: GateBaseline) -> Iterator[MethodChange]:
    """A named system keeps its name when one of its methods is replaced."""
    systems = {system.name: system for system in after.systems}
    for old in before.systems:
        for stage in STAGES:
            was, now = getattr(old, stage), getattr(systems.get(old.name, old), stage)
            if was != now:
                yield MethodChange("system", old.name, f"{stage} was {was} and is {now}")


def _formats(before: GateBaseline, after: GateBaseline) -> Iterator[str]:
    if before.format == 1 != after.format:
        yield (
            f"The base {PREDATES_DEFAULTS} Check any change against that table, then replace the "
            "base with the new run's baseline.json."
        )
    elif after.format == 1 != before.format:
        yield f"The new run {PREDATES_DEFAULTS} Run it again."


def _metrics_named(names: Sequence[str], recorded: Sequence[MetricRecord]) -> list[RunMetric]:
    """By their labels in the runs. Only another spelling, or another metric, needs its plugin."""
    known = metrics_of(recorded)
    by_name = {name.lower(): metric for name, metric in known.items()} | known
    found: list[MetricRecord] = []
    for name in names:
        if metric := by_name.get(name) or by_name.get("".join(name.lower().split())):
            found.append(metric)
            continue
        try:
            found += metric_records(choices(name, "metric", Registry.load(), Path.cwd()))
        except InputError as error:
            unknown = f"The gate has no metric {name!r}. {suggestion(name, known)}"
            raise InputError(unknown, *error.args) from None
    every = metrics_of((*known.values(), *found))
    return [metric for name, metric in every.items() if name in {each.name for each in found}]


def _read(source: GateSide) -> Run | GateBaseline:
    if not isinstance(source, str | os.PathLike):
        return source if isinstance(source, Run) else source.run
    path = Path(source).expanduser()
    if not path.is_file():
        return read_run(path)
    return read_run(path.parent) if path.name == RECORD_FILE else read_summary(path)


def _summary_of(side: Run | GateBaseline, metrics: Sequence[RunMetric]) -> GateBaseline:
    """A run has its scores, so it can be measured by a standard metric that it did not name."""
    if isinstance(side, GateBaseline):
        return side
    own = side.record.metrics
    if added := [metric for metric in metrics if metric.name not in metrics_of(own)]:
        side = replace(side, record=side.record.model_copy(update={"metrics": (*own, *added)}))
    return summarise(side)


def _pair_cells(
    before: GateBaseline,
    after: GateBaseline,
    protocols: Mapping[str, ProtocolRecord],
    match: Mapping[str, str] | Iterable[str],
) -> tuple[list[_Twins], list[GateCheck], int]:
    """The cells scored in both; those missing or newly failed; how many new ones are left over."""
    cells = {(cell.protocol, cell.system, cell.condition): cell for cell in after.cells}
    systems, conditions = new_names(before, after, match)
    twins, broken, unused = [], [], set(cells)
    for old in before.cells:
        if old.status != "ok":
            continue
        system, twin = systems[old.system], protocols.get(old.protocol)
        key = twin.label if twin else "", system, conditions[old.condition]
        unused.discard(key)
        name = old.system if system == old.system else f"{old.system} -> {system}"
        place = old.protocol, name, old.condition
        young = cells.get(key) if twin else None
        if young is None:
            advice = "If it was renamed, say so with --match OLD=NEW."
            broken.append(GateCheck(*place, "missing", reason=f"The new run lacks it. {advice}"))
            continue
        if young.status != "ok" or (young.reason and not old.reason):
            broken.append(GateCheck(*place, "newly failed", reason=young.reason))
        if young.status == "ok":
            twins.append((name, old, young))
    return twins, broken, len(unused)


def _lost_metrics(twins: Sequence[_Twins], metrics: Sequence[RunMetric]) -> Iterator[GateCheck]:
    for name, old, young in twins:
        for metric in (each.name for each in metrics):
            if metric in old.metrics and metric not in young.metrics:
                why = young.lacking.get(metric, "give its folder, or run it with this --metric")
                reason = f"The new run has no {metric}: {why}."
                yield GateCheck(old.protocol, name, old.condition, "missing", reason=reason)


def _pair_estimates(
    twins: Sequence[_Twins], wanted: Sequence[RunMetric], is_named: bool, formats: tuple[int, int]
) -> tuple[list[Pair], list[str]]:
    """Also notes on the metrics that the base lacks, or that mean different things in the two."""
    pairs = []
    incomparable: dict[tuple[str, str], dict[str, None]] = {}
    for name, old, young in twins:
        if old.shape() != young.shape():
            raise InputError(
                "The runs name the same trials but differ in speakers. One is damaged."
            )
        metrics = [metric for metric in wanted if metric.name in old.metrics]
        lacking = [metric for metric in wanted if metric.name in old.lacking]
        for metric in lacking:
            why = f"the base has none, for {old.lacking[metric.name]}"
            incomparable.setdefault((metric.title, why), {})[name] = None
        if not (metrics or lacking):
            raise InputError(_not_in_base(wanted, old))
        for metric in (each for each in metrics if each.name in young.metrics):
            if not (why := _other_group(metric, old, young, formats)):
                found = (metric.on_scale(c.metrics[metric.name].estimate()) for c in (old, young))
                pairs.append(Pair(old.protocol, name, old.condition, metric, *found))
            elif is_named or not any(each.identification for each in metrics):
                raise InputError(
                    f"The {metric.title} of {name!r} cannot be compared: {why}. Compare accuracy "
                    "alone, or renew the base."
                )
            else:
                incomparable.setdefault((metric.title, why), {})[name] = None
    # To check nothing of a metric that was asked for is not to pass it.
    for metric in wanted if is_named and twins else ():
        if metric.name not in METRICS and not any(
            metric.name in old.metrics for _, old, _ in twins
        ):
            raise InputError(_not_in_base([metric], twins[0][1]))
    return pairs, [
        f"The {title} of {some_of(list(names))} is not compared: {why}."
        for (title, why), names in incomparable.items()
    ]


def _not_in_base(metrics: Sequence[RunMetric], cell: BaselineCell) -> str:
    names = " or ".join(metric.name for metric in metrics)
    if "accuracy" not in cell.metrics and all(metric.identification for metric in metrics):
        return f"The trials of {cell.protocol!r} give no {names}. A trial list has no accuracy."
    why = cell.lacking.get(metrics[0].name, "give its folder, or run it with this --metric")
    return f"The base has no {names}: {why}."


def _other_group(
    metric: RunMetric, old: BaselineCell, young: BaselineCell, formats: tuple[int, int]
) -> str:
    """Why the two cells would be ranked apart, or "" if they would not."""
    norms = old.score_norm, young.score_norm
    before, after = map(metric.group, norms)
    # Format 1 had no "enrolment", and called such a method "none".
    if before == after or set(zip(formats, norms, strict=True)) >= {
        (1, "none"),
        (max(formats), "enrolment"),
    }:
        return ""
    return f"the base is {norms[0]!r} ({before}), and the new run {norms[1]!r} ({after})"


def _differences(
    before: GateBaseline,
    after: GateBaseline,
    protocols: Mapping[str, ProtocolRecord],
    twins: Sequence[_Twins],
) -> Iterator[str]:
    """What else differs between the runs, and may explain a drop."""
    if before.format == after.format == 1 and not (before.methods and after.methods):
        yield (
            "Both are of format 1, whose baseline.json names no method's parameters and counts a "
            "probe again in each repeat. Their run folders have neither fault."
        )
    if before.seed != after.seed:
        yield f"The seeds differ ({before.seed} and {after.seed}), so chance has more room."
    changed: dict[str, None] = {}
    for own in (own for own in before.protocols if own.label in protocols):
        same = (a for _, a, b in twins if (a.protocol, a.condition) == (own.label, b.condition))
        conditions = dict.fromkeys(cell.condition for cell in same)
        changed |= dict.fromkeys(other_noise(own, protocols[own.label], conditions))
    if changed and before.seed == after.seed:
        yield f"The seed is the same, but the noise differs under {some_of(list(changed))}."
