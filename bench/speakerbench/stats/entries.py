"""What a board stores: its frozen suite, its entries, and which of them were verified."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import Field, FiniteFloat

from speakerbench.results.record import (
    FORMAT_VERSION,
    MetricRecord,
    ProtocolRecord,
    Record,
    ScoreNorm,
    Status,
)
from speakerbench.stats.baseline import RoundedEstimate
from speakerbench.stats.estimates import Estimate
from speakerbench.stats.metrics import RunMetric

UNKNOWN, NO_TRAINING_DATA = "unknown", "none"
_UNSAID = re.compile(f"{UNKNOWN}|notknown|undisclosed|^(na)?$")

Name: TypeAlias = Annotated[str, Field(min_length=1, max_length=80)]
Text: TypeAlias = Annotated[str, Field(max_length=2000)]
Amount: TypeAlias = Annotated[FiniteFloat, Field(ge=0, le=1e9)]


class FrozenTask(Record):
    name: str
    corpus: str
    """Tasks on one corpus may share speakers, so their errors are not independent."""
    metric: MetricRecord
    conditions: dict[str, str]
    """By label, the kind of degradation, such as "noise"."""
    groups: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """By attribute, such as gender."""
    groups_fingerprint: str = ""
    """Of which trials are in which group."""
    speakers: tuple[str, ...]
    """In the order of every estimate's deviations."""
    protocol: ProtocolRecord
    """With the fingerprints of the audio, the trials and each condition."""

    @property
    def run_metric(self) -> RunMetric:
        return RunMetric(**dict(self.metric))


class FrozenSuite(Record):
    format: int = FORMAT_VERSION
    name: str
    description: str = ""
    credit: str = ""
    source: str = ""
    """The suite's file, from the board's folder. Empty for one that is built in."""
    pool_fingerprint: str = ""
    versions: dict[str, str] = Field(default_factory=dict)
    """Of the libraries that made its conditions."""
    corpora: dict[str, tuple[str, ...]]
    """By name, the other names by which training data may hold its speakers."""
    tasks: tuple[FrozenTask, ...]


class TaskEstimate(RoundedEstimate):
    """With all that its interval needs."""

    optimism: Amount = 0.0
    is_minimum: bool = False

    @classmethod
    def whole(cls, estimate: Estimate) -> Self:
        further = {"optimism": estimate.optimism, "is_minimum": estimate.is_minimum}
        return cls.of(estimate).model_copy(update=further)

    def in_metric(self, metric: RunMetric) -> Estimate:
        own = replace(self.estimate(), optimism=self.optimism, is_minimum=self.is_minimum)
        return metric.on_scale(own)


class EntryCell(Record):
    """One condition of one task."""

    task: str
    condition: str
    status: Status = "ok"
    reason: Text = ""
    score_norm: ScoreNorm = "none"
    seen_in_training: bool = False
    """The system was trained on this kind of noise."""
    estimate: TaskEstimate | None = None
    """None unless the cell is `ok`."""


class EntryGroup(Record):
    """A task's metric for one group, as the mean over its conditions."""

    task: str
    by: str
    group: str
    estimate: TaskEstimate


class Declaration(Record):
    """What the submitter says of a system. Nothing checks it."""

    name: Name
    authors: Text = ""
    description: Text = ""
    paper: Text = ""
    code: Text = ""
    licence: Text = ""
    training_data: tuple[Text, ...] = Field(default=(UNKNOWN,), min_length=1)
    """All that it learnt from, beside the suite's own enrolment and pool."""
    parameters: Annotated[int, Field(ge=0, le=10**15)] | None = None
    """How many weights it learnt from that data."""
    cost: Amount | None = None
    """Processor seconds for an hour of test audio."""


class Entry(Declaration):
    format: int = FORMAT_VERSION
    suite: str
    source: Literal["plugins", "embeddings", "scores"]
    system: dict[str, Text] = Field(default_factory=dict)
    """By stage, the methods that speakerbench ran."""
    plugins: tuple[str, ...] = ()
    """The files in the entry's folder that define them."""
    command: Annotated[str, Field(max_length=20_000)]
    versions: dict[str, Text] = Field(default_factory=dict)
    protocols: tuple[ProtocolRecord, ...]
    """What it met, each with its task's name as its label."""
    cells: tuple[EntryCell, ...]
    groups: tuple[EntryGroup, ...] = ()

    @property
    def has_unknown_training_data(self) -> bool:
        return any(_UNSAID.search(_letters(data)) for data in self.training_data)

    def trained_on(self, suite: FrozenSuite) -> list[str]:
        """The tasks' corpora that its training data name, or may name, as "VoxCeleb" does."""

        def is_named(corpus: str) -> bool:
            names = map(_letters, (corpus, *suite.corpora[corpus]))
            declared = list(filter(None, map(_letters, self.training_data)))
            return any(name in x or name.startswith(x) for name in names for x in declared)

        return list(filter(is_named, dict.fromkeys(task.corpus for task in suite.tasks)))


class Verification(Record):
    """A maintainer ran an entry again, and got its figures."""

    entry: str
    """The name of its folder."""
    digest: str
    """Of that folder's files. The mark lapses when they change."""
    tolerance: Amount = 0.0
    """How far a figure was allowed to differ."""


class Verifications(Record):
    format: int = FORMAT_VERSION
    verified: tuple[Verification, ...] = ()


@dataclass(frozen=True)
class Board:
    """Every entry fits the suite, though it may lack tasks or cells."""

    suite: FrozenSuite
    entries: Sequence[Entry]
    verified: Mapping[str, Verification]
    """By the entry's name. Any other is self-reported."""


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())
