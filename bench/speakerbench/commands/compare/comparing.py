"""Pair the cells of two runs, and put each pair to the test."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Protocol, TypeAlias

from speakerbench.commands.compare.judging import TOLERANCE, Pair, judge, with_pooled
from speakerbench.commands.compare.matching import Matching
from speakerbench.commands.compare.rendering import as_text
from speakerbench.commands.compare.verdict import Check, Verdict
from speakerbench.errors import InputError, some_of, suggestion
from speakerbench.results.comparability import other_noise, shared_protocols
from speakerbench.results.folder import RECORD_FILE, read_run
from speakerbench.results.record import ProtocolRecord
from speakerbench.results.run import Run
from speakerbench.stats.baseline import CellSummary, Summary, read_summary, summarise
from speakerbench.stats.metrics import METRICS


class HasRun(Protocol):
    @property
    def run(self) -> Run: ...


Source: TypeAlias = str | os.PathLike[str] | Run | HasRun
"""A run's folder, its `baseline.json` under any name, or what `speakerbench.run` returned."""
_Twins: TypeAlias = tuple[str, CellSummary, CellSummary]
"""What to call the system, and its cell in each run."""
_COHORT_IN_ONE = "only one of the runs normalised its scores by a cohort, which flatters the EER"


def assert_no_regression(
    base: Source,
    new: Source,
    *,
    metric: str | Sequence[str] = (),
    tolerance: float = TOLERANCE,
    match: Mapping[str, str] | Iterable[str] = (),
) -> None:
    """Raise `AssertionError`, naming the cells, where `speakerbench compare` would exit with 1."""
    __tracebackhide__ = True
    verdict = compare(base, new, metric=metric, tolerance=tolerance, match=match)
    if not verdict.passed:
        raise AssertionError(as_text(verdict))


def compare(
    base: Source,
    new: Source,
    *,
    metric: str | Sequence[str] = (),
    tolerance: float = TOLERANCE,
    match: Mapping[str, str] | Iterable[str] = (),
) -> Verdict:
    """Test accuracy and EER, or only `metric`. Other trials are an `InputError`."""
    wanted = _metrics_named([metric] if isinstance(metric, str) else metric)
    if not 0 <= tolerance < 1:
        raise InputError(f"The tolerance is {tolerance:g}. Give a fraction: 0.02 is two points.")
    folder = getattr(base, "folder", None)
    if base is not new and folder and folder == getattr(new, "folder", None):
        raise InputError(f"The new run replaced the base in {folder}. Give each its own `out`.")
    before, after = _summary_of(base), _summary_of(new)
    if not any(cell.status == "ok" for cell in before.cells):
        raise InputError("No cell of the base run has scores. Give a base that ran properly.")
    protocols = shared_protocols(before, after, "The runs cannot be compared")
    twins, broken, unused = _pair_cells(before, after, protocols, Matching.of(before, after, match))
    pairs, incomparable = _pair_estimates(twins, wanted)
    notes = list(_differences(before, after, protocols, twins))
    if incomparable:
        notes.append(f"The EER of {some_of(incomparable)} is not compared: {_COHORT_IN_ONE}.")
    if unused:
        notes.append(f"Cells of the new run that have no base, and are not checked: {unused}.")
    return Verdict((*broken, *judge(with_pooled(pairs), tolerance)), tolerance, tuple(notes))


def _metrics_named(names: Sequence[str]) -> list[str]:
    lowered = [name.lower() for name in names]
    if unknown := [name for name in lowered if name not in METRICS]:
        raise InputError(
            *(f"The gate has no metric {n!r}. {suggestion(n, METRICS)}" for n in unknown)
        )
    return [metric for metric in METRICS if metric in lowered]


def _summary_of(source: Source) -> Summary:
    if not isinstance(source, str | os.PathLike):
        return summarise(source if isinstance(source, Run) else source.run)
    path = Path(source).expanduser()
    if not path.is_file():
        return summarise(read_run(path))
    return summarise(read_run(path.parent)) if path.name == RECORD_FILE else read_summary(path)


def _pair_cells(
    before: Summary, after: Summary, protocols: Mapping[str, ProtocolRecord], matching: Matching
) -> tuple[list[_Twins], list[Check], int]:
    """The cells scored in both; those missing or newly failed; how many new ones are left over."""
    cells = {(cell.protocol, cell.system, cell.condition): cell for cell in after.cells}
    unused = set(cells)
    twins, broken = [], []
    for old in before.cells:
        if old.status != "ok":
            continue
        system, twin = matching.systems[old.system], protocols.get(old.protocol)
        key = twin.label if twin else "", system, matching.conditions[old.condition]
        unused.discard(key)
        name = old.system if system == old.system else f"{old.system} -> {system}"
        place = old.protocol, name, old.condition
        young = cells.get(key) if twin else None
        if young is None:
            advice = "If it was renamed, say so with --match OLD=NEW."
            broken.append(Check(*place, "missing", reason=f"The new run lacks it. {advice}"))
            continue
        if young.status != "ok" or (young.reason and not old.reason):
            broken.append(Check(*place, "newly failed", reason=young.reason))
        if young.status == "ok":
            twins.append((name, old, young))
    return twins, broken, len(unused)


def _pair_estimates(twins: Sequence[_Twins], wanted: Sequence[str]) -> tuple[list[Pair], list[str]]:
    """Also the systems whose EERs mean different things in the two runs."""
    pairs = []
    incomparable: dict[str, None] = {}
    for name, old, young in twins:
        if old.shape() != young.shape():
            raise InputError(
                "The runs name the same trials but differ in speakers. One is damaged."
            )
        metrics = [metric for metric in wanted or old.metrics if metric in old.metrics]
        if not metrics:
            raise InputError(
                f"The trials of {old.protocol!r} give no {' or '.join(wanted) or 'metric'}. "
                "A trial list has only an EER."
            )
        if "eer" in metrics and (old.score_norm == "cohort") != (young.score_norm == "cohort"):
            metrics.remove("eer")
            incomparable[name] = None
            if wanted or not metrics:
                raise InputError(
                    f"The EER of {name!r} cannot be compared: {_COHORT_IN_ONE}. "
                    "Compare accuracy alone, or renew the base."
                )
        for metric in metrics:
            estimates = old.metrics[metric].estimate(), young.metrics[metric].estimate()
            pairs.append(Pair(old.protocol, name, old.condition, metric, *estimates))
    return pairs, list(incomparable)


def _differences(
    before: Summary,
    after: Summary,
    protocols: Mapping[str, ProtocolRecord],
    twins: Sequence[_Twins],
) -> Iterator[str]:
    """What else differs between the runs, and may explain a drop."""
    if before.seed != after.seed:
        yield f"The seeds differ ({before.seed} and {after.seed}), so chance has more room."
    if before.sample_rate != after.sample_rate:
        yield f"The sample rates differ ({before.sample_rate} and {after.sample_rate} Hz)."
    changed: dict[str, None] = {}
    for own in before.protocols:
        if own.label in protocols:
            same = (
                a.condition
                for _, a, b in twins
                if a.protocol == own.label and a.condition == b.condition
            )
            changed |= dict.fromkeys(other_noise(own, protocols[own.label], dict.fromkeys(same)))
    if changed and before.seed == after.seed:
        yield f"The seed is the same, but the noise differs under {some_of(list(changed))}."
