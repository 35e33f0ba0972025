"""An experiment as `run.json` records it."""

import json
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from speakerbench.cache.keys import is_volatile
from speakerbench.commands.metrics import metric_records
from speakerbench.contracts.methods import Kind
from speakerbench.experiment import STAGE_KEYS
from speakerbench.protocol.grid import Grid, System
from speakerbench.registry.fingerprint import CORE_LIBRARIES, Fingerprints
from speakerbench.registry.labels import parameters_of
from speakerbench.registry.sources import package_of
from speakerbench.registry.spec import Choice, credits_of, files_named, walk
from speakerbench.results.record import ConditionRecord, RunRecord, SystemRecord
from speakerbench.results.system_names import stated_stages
from speakerbench.version import __version__

FLAGS = {
    "dataset": "--dataset", "enhancers": "--enhancer", "vads": "--vad", "features": "--features",
    "classifiers": "--classifier", "conditions": "--condition",
    "enrol_conditions": "--enrol-condition", "seed": "--seed", "sample_rate": "--sample-rate",
    "name": "--name", "by": "--by", "metrics": "--metric", "select": "--select",
}  # fmt: skip


def describe(
    grid: Grid,
    fingerprints: Fingerprints,
    plugins: tuple[Path, ...],
    skip_bad_files: bool,
    command: str = "run",
) -> RunRecord:
    """The record of a run that has yet to start."""
    experiment, keys = grid.experiment, resolved_keys(grid)
    systems = {system.name: _system(system, grid) for system in grid.systems}
    for fusion in grid.fusions:
        met = sorted({kind for name in fusion.systems for kind in systems[name].met})
        systems[fusion.name] = SystemRecord(
            name=fusion.name, vad="", features="", classifier=fusion.name, origin="fusion",
            met=tuple(met),
        )  # fmt: skip
    flags = [word for path in plugins for word in ("--plugin", str(path))]
    flags += ["--skip-bad-files"] if skip_bad_files else []
    flags += ["--allow-leaks"] if experiment.allow_leaks else []
    return RunRecord(
        name=experiment.name,
        dataset=grid.dataset.label,
        seed=experiment.seed,
        sample_rate=experiment.sample_rate,
        experiment=keys,
        baseline=grid.baseline,
        command=shlex.join(["speakerbench", command, *_arguments(grid, keys), *flags]),
        versions=installed_versions(fingerprints),
        methods=described_methods((*grid.methods(), *grid.metrics), fingerprints),
        credit=" ".join(credits_of(grid.methods())),
        notes=grid.notes,
        metrics=metric_records(grid.metrics),
        systems=tuple(systems.values()),
        conditions=tuple(
            ConditionRecord(label=c.label, parameters=dict(c.swept), snr=c.snr, family=c.family)
            for c in grid.conditions
        ),
    )


def installed_versions(fingerprints: Fingerprints) -> dict[str, str]:
    own = {"speakerbench": __version__, "python": sys.version.split()[0]}
    return own | {name: fingerprints.version(name) for name in (*CORE_LIBRARIES, "scikit-learn")}


def described_methods(chosen: Iterable[Choice], fingerprints: Fingerprints) -> dict[str, Any]:
    """By kind and label."""
    methods: dict[str, Any] = {}
    for choice in chosen:
        parts = [_method(part, fingerprints) for part in choice.parts]
        methods.setdefault(choice.kind, {})[choice.label] = parts
    return methods


def resolved_keys(grid: Grid) -> dict[str, Any]:
    """Keys that load as the same experiment, with every method by its label."""
    experiment = grid.experiment
    crossed = [system for system in grid.systems if not system.is_named]

    def labels(choices: Any) -> list[str] | None:
        return list(dict.fromkeys(choice.label for choice in choices)) or None

    def stage_labels(kind: Kind) -> list[str] | None:
        found = labels(system.stages[kind] for system in crossed)
        # Defaults that differ with the features would be crossed, if they were listed.
        is_stated = len(found or ()) == 1 and kind != "enhancer"
        return found if getattr(experiment, STAGE_KEYS[kind]) or is_stated else None

    return {
        "name": experiment.name,
        "dataset": grid.dataset.label,
        "seed": experiment.seed,
        "sample_rate": experiment.sample_rate,
        **({"allow_leaks": True} if experiment.allow_leaks else {}),
        **{key: stage_labels(kind) for kind, key in STAGE_KEYS.items()},
        "conditions": labels(grid.conditions),
        "enrol_conditions": labels(grid.enrol_conditions),
        **({"metrics": labels(grid.metrics)} if grid.metrics else {}),
        **({"select": experiment.select} if experiment.select else {}),
        **({"by": list(experiment.by)} if experiment.by else {}),
        "baseline": grid.baseline or None,
        "protocol": experiment.protocol.model_dump(
            exclude=None if experiment.dev_list else {"dev_trials"}
        ),
        "systems": [
            {"name": system.name, **stated_stages({k: c.label for k, c in system.stages.items()})}
            for system in grid.systems
            if system.is_named
        ],
        "fusions": [fusion.model_dump() for fusion in grid.fusions],
    }


def _arguments(grid: Grid, keys: dict[str, Any]) -> list[str]:
    experiment = grid.experiment
    words = [experiment.source] if experiment.source else []
    for key in experiment.overridden:
        if key.startswith("protocol."):
            name = key.removeprefix("protocol.")
            words += ["--protocol", f"{name}={_toml(keys['protocol'][name])}"]
        elif key in FLAGS:
            values = keys[key] if isinstance(keys[key], list) else [keys[key]]
            words += [word for value in values for word in (FLAGS[key], str(value))]
        elif key != "allow_leaks":
            return ["run.json"]
    return words


def _toml(value: Any) -> str:
    if isinstance(value, list):
        return _toml(value[0]) if len(value) == 1 else json.dumps(value, separators=(",", ":"))
    return value if isinstance(value, str) else json.dumps(value)


def _method(method: Any, fingerprints: Fingerprints) -> dict[str, Any]:
    package, version = package_of(type(method))
    code = fingerprints.code(type(method))
    return {
        "name": method.name,
        "parameters": _without_folders(parameters_of(method), files_named(method)),
        "package": package,
        "version": version,
        "fingerprint": None if is_volatile(code) else code,
    }


def _without_folders(value: Any, paths: list[Path]) -> Any:
    """The label has each path as it was typed. Where it led on this machine is private."""
    if isinstance(value, dict):
        return {name: _without_folders(item, paths) for name, item in value.items()}
    if isinstance(value, list):
        return [_without_folders(item, paths) for item in value]
    return next((path.name for path in paths if str(path) == value), value)


def _system(system: System, grid: Grid) -> SystemRecord:
    stages = list(system.stages.values())
    swept = [(stage.kind, *item) for stage in stages for item in stage.swept.items()]
    names = [name for _, name, _ in swept]
    met = {kind for stage in stages for part in stage.methods for kind in getattr(part, "met", ())}
    labels: dict[str, Any] = {stage.kind: stage.label for stage in stages}
    return SystemRecord(
        name=system.name,
        **labels,
        origin="named" if system.is_named else "grid",
        parameters={n if names.count(n) == 1 else f"{kind}_{n}": v for kind, n, v in swept},
        met=tuple(sorted(met | met_in_enrolment(grid))),
    )


def met_in_enrolment(grid: Grid) -> set[str]:
    methods = (method for condition in grid.enrol_conditions for method in condition.methods)
    # A crop leaves the sound as it was, so there is nothing in it for a system to learn.
    return {method.name for method in methods if len(walk(method)) == 1} - {"clean", "crop"}
