"""A suite's file: its corpora, its pool of background and dev speakers, and its tasks."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationError

import speakerbench
from speakerbench.errors import InputError, suggestion
from speakerbench.experiment import Sweep, read_keys
from speakerbench.results.record import Record

BUILT_IN = Path(speakerbench.__file__).with_name("suites")
OTHER_KIND = ""
"""Of conditions that are given as a plain list. Each is then a kind of its own."""

_FolderName = Annotated[str, Field(pattern=r"^\w[\w.-]{0,59}$")]


def _by_kind(conditions: object) -> object:
    return conditions if isinstance(conditions, dict) else {OTHER_KIND: conditions}


class SuiteCorpus(Record):
    dataset: str = ""
    folder: str = ""
    """A local copy, which is preferred where it exists."""
    related: tuple[str, ...] = ()
    """Other corpora, or other names, that hold its speakers."""


class SuiteTask(Record):
    name: _FolderName
    corpus: str
    utterances: str = ""
    """A table of the corpus's utterances to use. By default, all."""
    protocol: dict[str, Any] = Field(default_factory=dict)
    conditions: Annotated[dict[str, Sweep[str]], BeforeValidator(_by_kind)] = Field(
        default_factory=lambda: {OTHER_KIND: ["clean"]}, min_length=1
    )
    metric: str
    by: Sweep[str] | None = None
    sample_rate: int | None = None


class Suite(Record):
    path: Path
    name: _FolderName
    description: str = ""
    seed: int = 0
    pool: str = ""
    corpora: dict[str, SuiteCorpus]
    tasks: list[SuiteTask] = Field(min_length=1)

    @property
    def is_built_in(self) -> bool:
        return self.path.parent == BUILT_IN

    @property
    def spelling(self) -> str:
        """As a command names it."""
        return self.name if self.is_built_in else self.path.name

    def tasks_named(self, names: tuple[str, ...]) -> list[SuiteTask]:
        """In the suite's order. With no names, all of them."""
        known = [task.name for task in self.tasks]
        if unknown := [name for name in names if name not in known]:
            raise InputError(
                *(f"{self.name} has no task '{x}'. {suggestion(x, known)}" for x in unknown)
            )
        return [task for task in self.tasks if task.name in (names or known)]


def is_suite(source: str) -> bool:
    """Rather than an experiment or a study."""
    path = Path(source)
    return "tasks" in read_keys(path)[0] if path.is_file() else source in built_in_suites()


def built_in_suites() -> dict[str, Path]:
    return {path.stem: path for path in BUILT_IN.glob("*.toml")}


def load_suite(source: str | Path) -> Suite:
    """From a file, or a built-in suite's name."""
    typed, known = Path(source).expanduser(), built_in_suites()
    if not (path := typed.absolute() if typed.is_file() else known.get(str(source))):
        raise InputError(f"{source}: there is no such suite. {suggestion(str(source), known)}")
    try:
        suite = Suite.model_validate(read_keys(path)[0] | {"path": path})
    except ValidationError as error:
        raise InputError(*(f"{source}: {_explained(each)}" for each in error.errors())) from None
    counts = Counter(task.name.casefold() for task in suite.tasks)
    faults = [f"two tasks are named '{name}'" for name, count in counts.items() if count > 1]
    faults += [
        f"the task '{task.name}' names no corpus of [corpora]. "
        + suggestion(task.corpus, suite.corpora)
        for task in suite.tasks
        if task.corpus not in suite.corpora
    ]
    if faults:
        raise InputError(*(f"{source}: {fault}" for fault in faults))
    return suite


def _explained(fault: Any) -> str:
    place = ".".join(str(x + 1) if isinstance(x, int) else x for x in fault["loc"])
    if fault["type"] == "string_pattern_mismatch":
        return f"{place}: use up to 60 letters, digits, '.', '-' and '_', as it names a folder"
    if fault["type"] != "extra_forbidden":
        return f"{place}: {fault['msg']}"
    tables: dict[str, type[Record]] = {"tasks": SuiteTask, "corpora": SuiteCorpus}
    keys = tables.get(fault["loc"][0], Suite).model_fields.keys() - {"path"}
    return f"unknown key '{place}'. {suggestion(fault['loc'][-1], keys)}"
