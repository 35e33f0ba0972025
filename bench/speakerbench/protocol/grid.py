"""An experiment's methods, found and checked, with every sweep spelt out."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from itertools import product
from math import prod
from typing import Any, TypeAlias

from speakerbench.contracts.methods import NO_ENHANCER, Kind
from speakerbench.errors import InputError, suggestion
from speakerbench.experiment import STAGE_KEYS, Experiment, Fusion, Spec
from speakerbench.protocol.settings import Setting, count_settings, settings
from speakerbench.registry.datasets import choose_dataset
from speakerbench.registry.plugins import Registry
from speakerbench.registry.spec import Choice, choices
from speakerbench.results.system_names import sweeps_among, system_name

MOST_CELLS = 100_000

_Axes: TypeAlias = list[list[Choice]]
"""The methods at each stage."""

# Where the user names none. An embedding gets what its paper gives it.
_DEFAULTS: dict[Kind, str] = {
    "enhancer": NO_ENHANCER, "vad": "energy", "features": "mfcc", "classifier": "gmm",
}  # fmt: skip
EMBEDDING_DEFAULTS = _DEFAULTS | {"vad": "none", "classifier": "cosine"}


@dataclass(frozen=True)
class System:
    name: str
    stages: dict[Kind, Choice]
    """In the order of the chain."""
    is_named: bool = False

    @property
    def normalisers(self) -> tuple[Any, ...]:
        return self.stages["classifier"].normalisers

    @property
    def learns_on_dev(self) -> bool:
        return any(hasattr(normaliser, "learn") for normaliser in self.normalisers)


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
    metrics: list[Choice] = field(default_factory=list)

    @property
    def cell_count(self) -> int:
        return (len(self.systems) + len(self.fusions)) * len(self.conditions) * len(self.settings)

    @cached_property
    def sweeps(self) -> list[list[str]]:
        """The systems among which `select` chooses: all that are crossed, if no two are alike."""
        crossed = [system.name for system in self.systems if not system.is_named]
        return (sweeps_among(crossed) or [crossed]) if self.experiment.select else []

    @cached_property
    def chosen_on_dev(self) -> set[str]:
        return {name for sweep in self.sweeps for name in sweep}

    @cached_property
    def learnt_on_dev(self) -> set[str]:
        """The systems whose dev scores train a normaliser or a fusion."""
        fused = {name for f in self.fusions if f.weights == "dev" for name in f.systems}
        return fused | {system.name for system in self.systems if system.learns_on_dev}

    def choices(self, kind: Kind) -> list[Choice]:
        """What the systems have at one stage, once each."""
        return list({s.stages[kind].label: s.stages[kind] for s in self.systems}.values())

    def methods(self) -> Iterator[Choice]:
        """Each condition, and each stage of each system, once."""
        stages = (stage for system in self.systems for stage in system.stages.values())
        every = (*self.conditions, *self.enrol_conditions, *stages)
        return iter({id(choice): choice for choice in every}.values())


def resolve_grid(experiment: Experiment, registry: Registry) -> Grid:
    """Raises one `InputError` with every fault."""
    reader = _Reader(experiment, registry, list(experiment.faults))
    named = {kind: getattr(experiment, key) for kind, key in STAGE_KEYS.items()}
    axes = reader.axes(named, None) if any(named.values()) or not experiment.systems else []
    conditions = reader.sweep(experiment.conditions, "corruptor", "conditions")
    enrol_conditions = reader.sweep(experiment.enrol_conditions, "corruptor", "enrol_conditions")
    rows = sum(prod(map(len, each)) for each in axes)
    rows += len(experiment.systems) + len(experiment.fusions)
    cells = max(rows, 1) * max(len(conditions), 1) * count_settings(experiment.protocol)
    if cells > MOST_CELLS:
        reader.faults.append(
            f"the grid has {cells:,} cells, and the limit is {MOST_CELLS:,}: shorten a sweep"
        )
        raise InputError(*reader.faults)
    systems = [
        System(system_name({c.kind: c.label for c in chain}), {c.kind: c for c in chain})
        for each in axes
        for chain in product(*each)
    ]
    for system in experiment.systems:
        specs = {kind: [spec] for kind in STAGE_KEYS if (spec := getattr(system, kind)) is not None}
        for each in reader.axes(specs, "systems"):
            if all(each):
                systems.append(System(system.name, {c.kind: c for c, *_ in each}, is_named=True))
    dataset = reader.collecting(
        lambda: choose_dataset(experiment.dataset, registry, experiment.base("dataset"))
    )
    metrics = reader.sweep(experiment.metrics or [], "metric", "metrics")
    spelt_out = reader.collecting(lambda: settings(experiment.protocol))
    reader.raise_faults()
    fusions = [reader.fusion(fusion, systems) for fusion in experiment.fusions]
    names = Counter([*(system.name for system in systems), *(fusion.name for fusion in fusions)])
    reader.faults += [f"two systems are named '{name}'" for name, n in names.items() if n > 1]
    baseline = reader.baseline(systems, list(names))
    notes = (*registry.failures, *reader.notes)
    grid = Grid(
        experiment, dataset, systems, fusions, conditions, enrol_conditions, spelt_out, baseline,
        notes, metrics,
    )  # fmt: skip
    if experiment.select and len(grid.chosen_on_dev) < 2:
        reader.faults.append('select = "dev" has nothing to choose among: sweep a parameter')
    if experiment.dev_list and not (grid.learnt_on_dev or grid.chosen_on_dev):
        unused = "No system learnt from the dev trials, and none was chosen on them."
        grid = replace(grid, notes=(*notes, unused))
    for choice in (*grid.methods(), *metrics):
        for part in choice.parts:
            if hasattr(part, "check"):
                reader.collecting(partial(check_method, part))
    reader.raise_faults()
    return grid


def check_method(method: Any) -> None:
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

    def axes(self, named: Mapping[Kind, list[Spec] | None], key: str | None) -> list[_Axes]:
        """The methods to cross: apart for embeddings and other features, if their defaults differ.

        Under a `key`, each stage is one method.
        """

        @cache
        def axis(kind: Kind, default: str) -> list[Choice]:
            specs = named.get(kind) or [default]
            if key:
                return self.single(specs[0], kind, key)
            return self.sweep(specs, kind, STAGE_KEYS[kind])

        groups: dict[tuple[str, ...], list[Choice]] = {}
        for features in axis("features", _DEFAULTS["features"]):
            is_embedding = all(getattr(part, "embedding", False) for part in features.parts)
            defaults = EMBEDDING_DEFAULTS if is_embedding else _DEFAULTS
            unnamed = tuple("" if named.get(kind) else defaults[kind] for kind in STAGE_KEYS)
            groups.setdefault(unnamed, []).append(features)
        return [
            [
                features if kind == "features" else axis(kind, default)
                for kind, default in zip(STAGE_KEYS, unnamed, strict=True)
            ]
            for unnamed, features in (groups or {tuple(_DEFAULTS.values()): []}).items()
        ]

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
        if weights != "dev" and len(weights) != count:
            self.faults.append(f"the fusion '{fusion.name}' needs one weight for each system")
        return fusion.model_copy(update={"weights": weights})

    def baseline(self, systems: list[System], names: list[str]) -> dict[str, str]:
        wanted, faults = self.experiment.baseline, []
        if wanted is None:
            return {}
        labels = {"system": wanted.system} if wanted.system else {}
        if wanted.system and wanted.system not in names:
            faults.append(f"no system '{wanted.system}'. {suggestion(wanted.system, names)}")
        for kind in STAGE_KEYS:
            spec, used = getattr(wanted, kind), {s.stages[kind].label for s in systems}
            for choice in self.single(spec, kind, "baseline") if spec is not None else ():
                labels[kind] = choice.label
                if choice.label not in used:
                    faults.append(f"no {kind} {choice.label}. {suggestion(choice.label, used)}")
        overridden = self.experiment.overridden
        replaced = "baseline" not in overridden and any(
            k in overridden for k in STAGE_KEYS.values()
        )
        if faults and replaced:
            self.notes.append("The experiment's baseline is not among the methods that were run.")
            return {}
        self.faults += [f"baseline: the grid has {fault}" for fault in faults]
        return labels
