"""The one model of an experiment, whether it came from a file, from flags or from Python."""

import json
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    ValidationError,
    field_validator,
)

from speakerbench.contracts.methods import Kind
from speakerbench.errors import InputError, suggestion
from speakerbench.locations import locate

STUDIES = Path(__file__).with_name("studies")
LOWEST_RATE_HZ, HIGHEST_DEFAULT_RATE_HZ = 4000, 16000

STAGE_KEYS: dict[Kind, str] = {
    "enhancer": "enhancers", "vad": "vads", "features": "features", "classifier": "classifiers",
}  # fmt: skip
"""A system's stages in order, each with the key that lists its methods."""

T = TypeVar("T")


def _listed(value: object) -> object:
    return list(value) if isinstance(value, list | range) else [value]


def _numbers_listed(value: object) -> object:
    """A tuple of methods is a chain, but a tuple or an array of numbers can only be a sweep."""
    value = value.tolist() if hasattr(value, "tolist") else value
    return list(value) if isinstance(value, tuple) else value


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("give a number")
    return value


Sweep: TypeAlias = Annotated[list[T], BeforeValidator(_listed), Field(min_length=1)]
Count: TypeAlias = Annotated[int, BeforeValidator(_not_boolean), Field(ge=1)]
Duration: TypeAlias = Annotated[float, BeforeValidator(_not_boolean), Field(ge=0.01, le=14400)]
Split: TypeAlias = Literal["auto", "session", "contiguous", "random", "within_recording"]
Spec: TypeAlias = Any
"""Text in the spec language or, from Python, a method, its class, or a tuple of them to chain."""


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class ProtocolKeys(_Table):
    speakers: Sweep[Annotated[Count, Field(ge=2)]] | None = None
    test_seconds: Sweep[Duration] | None = None
    enrol_utterances: Sweep[Count] | None = None
    enrol_seconds: Sweep[Duration] | None = None
    split: Sweep[Split] = ["auto"]
    repeats: Sweep[Annotated[Count, Field(le=1000)]] = [1]
    text_dependent: Sweep[bool] = [False]
    trials: str | None = None
    dev_trials: str | None = None

    _as_sweeps = field_validator("*", mode="before")(_numbers_listed)


class NamedSystem(_Table):
    name: str = Field(min_length=1)
    enhancer: Spec = None
    vad: Spec = None
    features: Spec = None
    classifier: Spec = None


class Fusion(_Table):
    name: str = Field(min_length=1)
    systems: list[str] = Field(min_length=2)
    weights: list[Annotated[float, Field(gt=0, le=1e6)]] | Literal["dev"] | None = None


class Baseline(_Table):
    enhancer: Spec = None
    vad: Spec = None
    features: Spec = None
    classifier: Spec = None
    system: str | None = None


class Experiment(_Table):
    name: str = Field("experiment", min_length=1, max_length=200)
    dataset: Spec = "synthetic()"
    seed: int = 0
    sample_rate: int = Field(HIGHEST_DEFAULT_RATE_HZ, ge=LOWEST_RATE_HZ, le=192000)
    """Where it is not given, `at_corpus_rate` lowers it to the corpus's."""
    allow_leaks: bool = False
    enhancers: Sweep[Spec] | None = None
    vads: Sweep[Spec] | None = None
    features: Sweep[Spec] | None = None
    classifiers: Sweep[Spec] | None = None
    conditions: Sweep[Spec] = ["clean"]
    enrol_conditions: Sweep[Spec] = ["clean"]
    metrics: Sweep[Spec] | None = None
    """The first ranks. Accuracy and the EER follow them."""
    by: Annotated[list[str], BeforeValidator(_listed), BeforeValidator(_numbers_listed)] = []
    baseline: Baseline | None = None
    select: Literal["dev"] | None = None
    protocol: ProtocolKeys = Field(default_factory=ProtocolKeys)
    systems: list[NamedSystem] = []
    fusions: list[Fusion] = []

    _source: str = PrivateAttr("")
    _folder: Path = PrivateAttr(default_factory=Path.cwd)
    _overridden: tuple[str, ...] = PrivateAttr(())
    _faults: tuple[str, ...] = PrivateAttr(())

    @property
    def faults(self) -> tuple[str, ...]:
        """Of keys that were left out. `resolve_grid` refuses them, with those of the methods."""
        return self._faults

    @property
    def source(self) -> str:
        """The file or study as the user named it, if there is one."""
        return self._source

    @property
    def overridden(self) -> tuple[str, ...]:
        """The keys given beside the file, with those of the protocol as `protocol.key`."""
        return self._overridden

    @property
    def trial_list(self) -> Path | None:
        """Where the protocol's `trials` leads, if it is given."""
        typed = self.protocol.trials
        return locate(Path(typed), self.base("protocol.trials")) if typed else None

    @property
    def dev_list(self) -> Path | None:
        """Where the protocol's `dev_trials` leads, if it is given."""
        typed = self.protocol.dev_trials
        return locate(Path(typed), self.base("protocol.dev_trials")) if typed else None

    def base(self, key: str) -> Path:
        """The folder that paths under this key are relative to."""
        return Path.cwd() if key in self._overridden else self._folder


def load_experiment(
    source: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    content: tuple[dict[str, Any], Path] | None = None,
) -> Experiment:
    """Read a file or a study by name, and lay other keys over it. With no grid at all, the demo.

    `content` stands for the file's keys, and the folder that their paths start from.
    """
    given = {key: value for key, value in (overrides or {}).items() if value is not None}
    if "dev_trials" in given:
        given["protocol"] = {**given.get("protocol", {}), "dev_trials": given.pop("dev_trials")}
    settings = {"name", "by", "seed", "sample_rate", "allow_leaks", "metrics", "protocol"}
    if source is None and given.keys() <= settings:
        source = "demo"
    keys, folder = content or (({}, Path.cwd()) if source is None else read_keys(Path(source)))
    overridden = [key for key in given if key != "protocol"]
    if isinstance(given.get("protocol"), Mapping) and isinstance(keys.get("protocol", {}), dict):
        overridden += [f"protocol.{key}" for key in given["protocol"]]
        protocol = {k: str(v) if isinstance(v, Path) else v for k, v in given["protocol"].items()}
        given["protocol"] = keys.get("protocol", {}) | protocol
    keys, faults = keys | given, []
    try:
        experiment = Experiment.model_validate(keys)
    except ValidationError as error:
        faults = [f"{source}: " * bool(source) + _explained(fault) for fault in error.errors()]
        unsound = {fault["loc"][0] for fault in error.errors()}
        experiment = Experiment.model_validate({k: keys[k] for k in keys.keys() - unsound})
    experiment._faults = tuple(faults)
    experiment._source, experiment._folder = str(source or ""), folder
    experiment._overridden = tuple(overridden)
    return experiment


def read_keys(path: Path) -> tuple[dict[str, Any], Path]:
    from speakerbench.io.tables import read_text

    folder = path.absolute().parent
    if not path.is_file():
        studies = {study.stem: study for study in STUDIES.glob("*.toml")}
        if str(path) in studies:
            path, folder = studies[str(path)], Path.cwd()
        elif (path / "experiment.toml").is_file():
            path, folder = path / "experiment.toml", path.absolute()
        elif path.is_dir():
            raise InputError(f"{path} holds no experiment.toml. For a corpus, use --dataset.")
        else:
            hint = suggestion(str(path), studies)
            raise InputError(f"{path}: there is no such experiment file or study. {hint}")
    text = read_text(path)
    try:
        if path.suffix == ".json":
            return dict(json.loads(text)["experiment"]), Path.cwd()
        return {"name": path.stem} | tomllib.loads(text), folder
    except (KeyError, TypeError, json.JSONDecodeError):
        raise InputError(f"{path} is not a run.json") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.{_toml_hint(path, text)}") from None


def _toml_hint(path: Path, text: str) -> str:
    if path.suffix.lower() in (".csv", ".tsv"):
        return " For a manifest, use --dataset."
    if any(quote in text for quote in "\u2018\u2019\u201c\u201d"):
        return " It has curly quotation marks: type straight ones."
    if "\u00a0" in text:
        return " It has no-break spaces: type plain ones."
    return " Put a path with backslashes in 'single quotes'." if "\\" in text else ""


def _explained(fault: Mapping[str, Any]) -> str:
    names = [part for part in fault["loc"] if isinstance(part, str)]
    if names[:2] == ["fusions", "weights"]:
        return 'fusions.weights: give a positive number for each system, or "dev" to learn them'
    if fault["type"] != "extra_forbidden":
        return f"{'.'.join(names)}: {fault['msg'].removeprefix('Value error, ')}"
    tables: dict[str, type[_Table]] = {
        "protocol": ProtocolKeys, "systems": NamedSystem, "fusions": Fusion, "baseline": Baseline,
    }  # fmt: skip
    key, table = names[-1], tables[names[0]] if len(names) > 1 else Experiment
    if table is Experiment and key in ProtocolKeys.model_fields:
        return f"the key '{key}' belongs under [protocol]"
    if table is ProtocolKeys and key in Experiment.model_fields:
        return f"the key '{key}' belongs above [protocol], not under it"
    return f"unknown key '{'.'.join(names)}'. {suggestion(key, table.model_fields)}"
