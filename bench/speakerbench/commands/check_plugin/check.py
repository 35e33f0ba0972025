"""What a check is, what it finds, and what all kinds of method are asked."""

import pickle
import textwrap
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias, get_args

import cloudpickle
import numpy as np

from speakerbench.contracts.methods import Kind, ScoreKind
from speakerbench.errors import ContractError
from speakerbench.registry.spec import walk

Outputs: TypeAlias = list[np.ndarray[Any, Any]]


@dataclass(frozen=True)
class Subject:
    """A method as a worker receives it."""

    kind: Kind
    pickled: bytes

    def fresh(self) -> Any:
        """A copy that has seen no audio."""
        return pickle.loads(self.pickled)


@dataclass(frozen=True)
class Check:
    """`run` raises `ContractError` saying what to change. `advice` is for any other exception."""

    name: str
    run: Callable[[Subject], object]
    advice: str


@dataclass(frozen=True)
class Checklist:
    basic: Check
    """If it fails the others would only repeat it."""
    others: tuple[Check, ...]
    sample: Callable[[Subject], Outputs]
    """Results that a second worker must reproduce."""


@dataclass(frozen=True)
class Finding:
    check: str
    problem: str = ""
    """What went wrong and what to change. Empty where the check passed."""
    fatal: bool = False
    """The worker died, so no more checks were tried."""

    def __str__(self) -> str:
        if not self.problem:
            return f"  ok      {self.check}"
        return f"  FAILED  {self.check}\n{textwrap.indent(self.problem, ' ' * 10)}"


@dataclass(frozen=True)
class Verdict:
    """What was found about one method."""

    title: str
    findings: tuple[Finding, ...] = ()
    unchecked: str = ""
    """Why no check was run, if none was."""

    @property
    def failures(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.problem)

    def __str__(self) -> str:
        if self.unchecked:
            return f"{self.title}: not checked, as {self.unchecked}"
        outcome = "FAILED" if self.failures else "passed"
        return "\n".join([f"{self.title}: {outcome}", *map(str, self.findings)])


def require(holds: object, change: str) -> None:
    if not holds:
        raise ContractError(change)


@contextmanager
def trying(case: str) -> Iterator[None]:
    """Name the input in whatever goes wrong."""
    try:
        yield
    except ContractError as error:
        raise ContractError(f"given {case}, {error}") from error
    except Exception as error:
        error.add_note(f"It was given {case}.")
        raise


def identical(first: Outputs, second: Outputs) -> bool:
    return len(first) == len(second) and all(map(np.array_equal, first, second))


def determinism(results: Callable[[Subject], Outputs], change: str) -> Check:
    def run(subject: Subject) -> None:
        require(identical(results(subject), results(subject)), change)

    return Check("determinism", run, "It must be able to do the same work a second time.")


def require_unchanged(arrays: Iterable[np.ndarray[Any, Any]], use: Callable[[], object]) -> None:
    given = list(arrays)
    before = [array.copy() for array in given]
    use()
    require(
        identical(before, given),
        "it wrote into an array that it was given, which other methods share. Work on a .copy().",
    )


def after_pickling(learnt: Any) -> Any:
    """What another worker would have of a trained model or fitted method."""
    try:
        return pickle.loads(cloudpickle.dumps(learnt))
    except Exception as error:
        raise ContractError(
            f"the {type(learnt).__name__} that it learnt cannot be sent to another worker "
            f"({error}). Keep arrays and plain values in it; open files and sessions in a "
            "function under functools.cache."
        ) from error


def _declarations(subject: Subject) -> None:
    method = subject.fresh()
    kinds = get_args(ScoreKind)
    require(
        subject.kind != "classifier" or getattr(method, "scores", "raw") in kinds,
        f"set `scores` to one of {', '.join(kinds)}.",
    )
    rate = getattr(method, "sample_rate", None)
    require(
        rate is None or (isinstance(rate, int) and rate >= 1000),
        f"set `sample_rate` to a whole number of hertz, such as 16000, not {rate!r}.",
    )
    require(
        getattr(method, "learns_from", "background") == "background",
        'set `learns_from` to "background", or remove it to learn from enrolment too.',
    )
    require(
        isinstance(getattr(method, "met", ()), tuple),
        'set `met` to a tuple of corruptors\' names, such as ("awgn",).',
    )
    for each in walk(method):
        if hasattr(each, "check"):
            each.check()
    if hasattr(method, "warm_up"):
        method.warm_up()


READY = Check("ready to run", _declarations, "Mend that first: nothing else could be checked.")
