"""An experiment's methods, found and checked, with every sweep spelt out."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from math import prod
from typing import Any

from speakerbench.contracts.methods import Kind
from speakerbench.errors import InputError, suggestion
from speakerbench.experiment import Experiment, Fusion, Spec
from speakerbench.protocol.settings import Setting, count_settings, settings
from speakerbench.registry.datasets import choose_dataset
from speakerbench.registry.plugins import Registry
from speakerbench.registry.spec import Choice, choices

MOST_CELLS = 100_000

_STAGES: tuple[tuple[Kind, str, str], ...] = (
    ("vad", "vads", "energy"),
    ("features", "features", "mfcc"),
    ("classifier", "classifiers", "gmm"),
)


@dataclass(frozen=True)
class System:
    name: str
    vad: Choice
    features: Choice
    classifier: Choice
    is_named: bool = False

    @property
    def stages(self) -> tuple[Choice, Choice, Choice]:
        return self.vad, self.features, self.classifier


@dataclass(frozen=True)
class Grid:
    experiment: Experiment
    dataset: Choice
    systems: list[System]
    fusions: list[Fusion]
    """Each with its weights filled in."""
    conditions: list[Choice]
    enrol_conditions: list[Choice]
    settings: list[Setting]
    baseline: dict[str, str]
    notes: tuple[str, ...]

    @property
    def cell_count(self) -> int:
        return (len(self.systems) + len(self.fusions)) * len(self.conditions) * len(self.settings)

    def methods(self) -> Iterator[Choice]:
        """Each corruptor, VAD, feature set and classifier, once."""
        stages = (stage for system in self.systems for stage in system.stages)
        every = (*self.conditions, *self.enrol_conditions, *stages)
        return iter({id(choice): choice for choice in every}.values())


def resolve_grid(experiment: Experiment, registry: Registry) -> Grid:
    """Raises one `InputError` with every fault."""
    reader = _Reader(experiment, registry, list(experiment.faults))
    has_grid = not experiment.systems or any(getattr(experiment, key) for _, key, _ in _STAGES)
    axes = [
        reader.sweep(getattr(experiment, key) or [default], kind, key) if has_grid else []
        for kind, key, default in _STAGES
    ]
    conditions = reader.sweep(experiment.conditions, "corruptor", "conditions")
    enrol_conditions = reader.sweep(experiment.enrol_conditions, "corruptor", "enrol_conditions")
    rows = prod(map(len, axes)) + len(experiment.systems) + len(experiment.fusions)
    cells = max(rows, 1) * max(len(conditions), 1) * count_settings(experiment.protocol)
    if cells > MOST_CELLS:
        reader.faults.append(
            f"the grid has {cells:,} cells, and the limit is {MOST_CELLS:,}: shorten a sweep"
        )
        raise InputError(*reader.faults)
    systems = [System(f"{v.label} / {f.label} / {c.label}", v, f, c) for v, f, c in product(*axes)]
    for named in experiment.systems:
        stages = [reader.single(getattr(named, kind), kind, "systems") for kind, _, _ in _STAGES]
        if all(stages):
            (vad,), (features,), (classifier,) = stages
            systems.append(System(named.name, vad, features, classifier, is_named=True))
    dataset = reader.collecting(
        lambda: choose_dataset(experiment.dataset, registry, experiment.base("dataset"))
    )
    spelt_out = reader.collecting(lambda: settings(experiment.protocol))
    reader.raise_faults()
    fusions = [reader.fusion(fusion, systems) for fusion in experiment.fusions]
    names = Counter([*(system.name for system in systems), *(fusion.name for fusion in fusions)])
    reader.faults += [f"two systems are named '{name}'" for name, n in names.items() if n > 1]
    baseline = reader.baseline(systems, list(names))
    notes = (*registry.failures, *reader.notes)
    grid = Grid(
        experiment, dataset, systems, fusions, conditions, enrol_conditions, spelt_out, baseline,
        notes,
    )  # fmt: skip
    for choice in grid.methods():
        for part in choice.parts:
            if hasattr(part, "check"):
                reader.collecting(partial(_check, part))
    reader.raise_faults()
    return grid


def _check(method: Any) -> None:
    try:
        method.check()
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"{method.name}.check raised {type(error).__name__}: {error}") from error


@dataclass
class _Reader:
    experiment: Experiment
    registry: Registry
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def collecting(self, call: Any) -> Any:
        try:
            return call()
        except InputError as error:
            self.faults += error.args
            return None

    def raise_faults(self) -> None:
        if self.faults:
            raise InputError(*dict.fromkeys(self.faults))

    def sweep(self, specs: list[Spec], kind: Kind, key: str) -> list[Choice]:
        found: dict[str, Choice] = {}
        base = self.experiment.base(key)
        for spec in specs:
            spelt_out = self.collecting(lambda spec=spec: choices(spec, kind, self.registry, base))
            for choice in spelt_out or ():
                if found.setdefault(choice.label, choice).parts != choice.parts:
                    self.faults.append(
                        f"two different methods under '{key}' are both spelt {choice.label}: "
                        "give one of them another name"
                    )
            if len(found) > MOST_CELLS:
                break
        return list(found.values())

    def single(self, spec: Spec, kind: Kind, key: str) -> list[Choice]:
        found = self.sweep([spec], kind, key)
        if len(found) > 1:
            self.faults.append(f"{key}: {spec} is a sweep, where one method is needed")
        return found[:1]

    def fusion(self, fusion: Fusion, systems: list[System]) -> Fusion:
        names = [system.name for system in systems]
        self.faults += [
            f"the fusion '{fusion.name}' names no system '{name}'. {suggestion(name, names)}"
            for name in fusion.systems
            if name not in names
        ]
        count = len(fusion.systems)
        weights = fusion.weights or [1 / count] * count
        if len(weights) != count:
            self.faults.append(f"the fusion '{fusion.name}' needs one weight for each system")
        return fusion.model_copy(update={"weights": weights})

    def baseline(self, systems: list[System], names: list[str]) -> dict[str, str]:
        wanted, faults = self.experiment.baseline, []
        if wanted is None:
            return {}
        labels = {"system": wanted.system} if wanted.system else {}
        if wanted.system and wanted.system not in names:
            faults.append(f"no system '{wanted.system}'. {suggestion(wanted.system, names)}")
        for kind, _, _ in _STAGES:
            spec, used = getattr(wanted, kind), {getattr(s, kind).label for s in systems}
            for choice in self.single(spec, kind, "baseline") if spec is not None else ():
                labels[kind] = choice.label
                if choice.label not in used:
                    faults.append(f"no {kind} {choice.label}. {suggestion(choice.label, used)}")
        overridden = self.experiment.overridden
        replaced = "baseline" not in overridden and any(key in overridden for _, key, _ in _STAGES)
        if faults and replaced:
            self.notes.append("The experiment's baseline is not among the methods that were run.")
            return {}
        self.faults += [f"baseline: the grid has {fault}" for fault in faults]
        return labels
