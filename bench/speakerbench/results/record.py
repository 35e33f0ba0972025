"""The content of `run.json`."""

from typing import Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, FiniteFloat, JsonValue

from speakerbench.contracts.methods import NO_ENHANCER

FORMAT_VERSION = 2
NO_AUDIO = 0
"""The sample rate of a run on a bare trial list."""
STAGES = ("enhancer", "vad", "features", "classifier")

Status: TypeAlias = Literal["ok", "failed", "not_applicable"]
ScoreNorm: TypeAlias = Literal["none", "background", "enrolment", "pooled", "cohort"]
"""What a score owes to speakers other than the trial's two. The last three learnt from the
evaluated speakers: a method did, or the harness did by pooled speech, or by T-norm over them."""


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Fault(Record):
    """A plugin raised, broke its contract, crashed or hung."""

    method: str
    message: str
    traceback: str = ""


class SystemRecord(Record):
    name: str
    """Unique in a run: "vad / features / classifier", after any enhancer, or the user's name."""
    enhancer: str = NO_ENHANCER
    vad: str
    features: str
    classifier: str
    origin: Literal["grid", "named", "fusion", "external"] = "grid"
    """A fusion or an external system has no VAD or features, and its name as its classifier."""
    parameters: dict[str, float] = {}
    """Swept values by column name, such as `components`."""
    met: tuple[str, ...] = ()
    """The kinds of noise that it saw in training, by corruptor name."""


class ConditionRecord(Record):
    label: str
    parameters: dict[str, float] = {}
    snr: float | None = None
    """In decibels, where the condition has exactly one."""
    family: str = ""
    """The label without its SNR: conditions of one family lie on one curve."""
    narrow_band: bool = False
    """Its noise or room responses span less of the spectrum than the probes do."""


class ProtocolRecord(Record):
    label: str
    parameters: dict[str, float] = {}
    speakers: int
    """Those who enrol. 0 where a bare trial list does not show who speaks."""
    probes: int
    pairs: int
    audio_fingerprint: str
    """Of the samples used, whatever their names, containers and roles."""
    trials_fingerprint: str
    """Of which audio enrols which model and meets which, and who speaks."""
    notes: tuple[str, ...] = ()
    caveats: tuple[str, ...] = ()
    """What biases every system optimistically, such as a split within one session."""
    leaks: int = 0
    """The leaks that it ran with, as a published list or by `--allow-leaks`. See its caveats."""
    noise: dict[str, tuple[float, ...]] = {}
    """By condition, a fingerprint of what it did to the probes: zeros where it did nothing.
    Machines round differently, so two are compared by their distance against their length."""
    active_snr: dict[str, float] = {}
    """By condition, the median probe's SNR in decibels, against its active speech level."""


class MetricRecord(Record):
    """All that ranking, printing and gating need to know of a metric."""

    name: str
    """Its label: its column in `results.csv`, and its name for `compare --metric`."""
    title: str
    """As it is written within a sentence."""
    higher_is_better: bool = False
    lowest: FiniteFloat | None = None
    highest: FiniteFloat | None = None
    percent: bool = False
    needs_llr: bool = False
    identification: bool = False
    formula: str = ""
    """The harness's own, which takes `arguments`. Without one, cells store their `Measurement`."""
    arguments: tuple[FiniteFloat, ...] = ()


class Measurement(Record):
    """What a plugin's metric found in one cell, or the `fault` that it had."""

    value: FiniteFloat = 0.0
    deviations: tuple[FiniteFloat, ...] = ()
    """Each group of speakers' part in its error, by the jackknife."""
    fault: str = ""


class Cell(Record):
    """One system under one condition and protocol, each given by its name or label."""

    protocol: str
    system: str
    condition: str
    status: Status = "ok"
    """Only an `ok` cell has scores. It may still have faults, on probes that count as wrong."""
    reason: str = ""
    score_norm: ScoreNorm = "none"
    llr: bool = False
    notes: tuple[str, ...] = ()
    diagnostics: dict[str, tuple[float, ...]] = {}
    """What its classifier measured in training, by name: a value for each round."""
    faults: tuple[Fault, ...] = ()
    metrics: dict[str, Measurement] = {}
    """By a plugin metric's label. For a group, a digest of its pairs follows the label."""


class Cost(Record):
    """Processor time as if the system ran alone. It varies, so it is kept out of `run.json`."""

    protocol: str
    system: str
    seconds_per_hour: float
    """Of enhancer, VAD, features and scoring, for an hour of test audio."""
    training_seconds: float


class RunRecord(Record):
    format: int = FORMAT_VERSION
    finished: bool = False
    name: str
    dataset: str
    seed: int = 0
    sample_rate: int
    experiment: dict[str, JsonValue] = {}
    """The experiment's keys with their defaults, and each sweep spelt out."""
    baseline: dict[str, str] = {}
    """Labels by stage, or a name by `system`."""
    command: str = ""
    """A command line that repeats the run."""
    versions: dict[str, str] = {}
    devices: tuple[str, ...] = ()
    """Those that plugins were given, such as `cuda:0 (NVIDIA H100)`. Empty if none asked."""
    methods: dict[str, JsonValue] = {}
    """By kind and label: every parameter, the package, and the fingerprint of its code."""
    credit: str = ""
    caveats: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    skipped_files: tuple[str, ...] = ()
    metrics: tuple[MetricRecord, ...] = ()
    """Those that the experiment names. Accuracy and the EER follow them."""
    systems: tuple[SystemRecord, ...] = ()
    conditions: tuple[ConditionRecord, ...] = ()
    protocols: tuple[ProtocolRecord, ...] = ()
    cells: tuple[Cell, ...] = ()
