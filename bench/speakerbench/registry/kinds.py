"""The kinds of method, and what makes a class one of them."""

import dataclasses
import keyword
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from speakerbench.contracts import methods
from speakerbench.contracts.methods import Kind
from speakerbench.errors import InputError, suggestion
from speakerbench.registry import calls


@dataclass(frozen=True)
class Contract:
    noun: str
    hook: str
    protocol: type
    member: str
    signature: str
    needs: tuple[str, ...] = ()
    """Of a stage that works on each utterance: what it is given, and what it `gives`. Several
    methods that give what they need work in series. Others work side by side, and are joined."""
    gives: str = ""
    call: Callable[..., Any] | None = None
    """Calls a method with what it needs, and holds the result to the contract."""
    call_batch: Callable[..., list[Any]] | None = None
    """The same with a list of each, for a method that has the member with `_batch` after it."""


CONTRACTS: dict[Kind, Contract] = {
    "enhancer": Contract(
        "speech enhancer",
        "speakerbench_enhancers",
        methods.Enhancer,
        "enhance",
        "(self, audio) -> sb.Audio",
        needs=("audio",),
        gives="audio",
        call=calls.enhance,
    ),
    "vad": Contract(
        "VAD",
        "speakerbench_vads",
        methods.Vad,
        "detect",
        "(self, audio) -> sb.Segments",
        needs=("audio",),
        gives="speech",
        call=calls.detect,
    ),
    "features": Contract(
        "feature set",
        "speakerbench_features",
        methods.FeatureExtractor,
        "extract",
        "(self, audio, speech) -> sb.Features",
        needs=("audio", "speech"),
        gives="features",
        call=calls.extract,
        call_batch=calls.extract_batch,
    ),
    "corruptor": Contract(
        "corruptor",
        "speakerbench_corruptors",
        methods.Corruptor,
        "corrupt",
        "(self, audio, rng) -> sb.Audio",
        needs=("audio",),
        gives="audio",
        call=calls.corrupt,
    ),
    "classifier": Contract(
        "classifier",
        "speakerbench_classifiers",
        methods.Classifier,
        "train",
        "(self, training) -> sb.Model",
    ),
    "metric": Contract(
        "metric",
        "speakerbench_metrics",
        methods.Metric,
        "measure",
        "(self, scores, targets) -> float",
    ),
    "normaliser": Contract(
        "normaliser",
        "speakerbench_normalisers",
        methods.Normaliser,
        "normalise",
        "(self, scores) -> array",
    ),
    "dataset": Contract(
        "dataset", "speakerbench_datasets", methods.Dataset, "load", "(self) -> sb.Corpus"
    ),
}


def kind_named(word: str) -> Kind:
    """The kind that a user means, in the singular or plural. A condition is a corruptor."""
    stem = word.lower().removesuffix("s").replace("condition", "corruptor").replace("z", "s")
    for kind in CONTRACTS:
        if stem == kind.removesuffix("s"):
            return kind
    raise InputError(f"'{word}' is not a kind of method. {suggestion(word, CONTRACTS)}")


def kinds_of(cls: type) -> list[Kind]:
    """The kinds whose one required member the class has."""
    return [kind for kind, need in CONTRACTS.items() if callable(getattr(cls, need.member, None))]


def is_method(value: object) -> bool:
    cls = type(value)
    return dataclasses.is_dataclass(cls) and hasattr(cls, "name") and bool(kinds_of(cls))


def is_name(name: object) -> bool:
    """Whether a spec can spell this."""
    return (
        isinstance(name, str)
        and name.isascii()
        and name.isidentifier()
        and not keyword.iskeyword(name)
    )


def class_faults(cls: Any, kind: Kind) -> list[str]:
    """What to change for this to be a method of the kind."""
    need = CONTRACTS[kind]
    if not isinstance(cls, type):
        return [f"a {type(cls).__name__} is not a class: return the classes themselves, as [Loud]"]
    changes = []
    fields = [f.name for f in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
    if not getattr(getattr(cls, "__dataclass_params__", None), "frozen", False):
        changes.append("put @dataclass(frozen=True) above it")
    name = getattr(cls, "name", None)
    if name is None or "name" in fields:
        changes.append(f'give it `name: ClassVar[str] = "{name or cls.__name__.lower()}"`')
    elif not is_name(name):
        changes.append(f"change its name {name!r} to an identifier: letters, digits and _")
    if kind not in kinds_of(cls):
        others = " or ".join(CONTRACTS[other].noun for other in kinds_of(cls))
        instead = f", or use it as a {others}" if others else ""
        changes.append(f"give it `def {need.member}{need.signature}`{instead}")
    return [f"{cls.__name__} is not a {need.noun}: {change}" for change in changes]


def summary_of(cls: type) -> str:
    """The first line of the docstring, unless that is the signature that `dataclass` puts there."""
    text = (cls.__doc__ or "").strip()
    return "" if text.startswith(f"{cls.__name__}(") else text.partition("\n")[0]
