"""Other toolkits' embeddings and scores, and what their user says of them."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

import numpy as np

from speakerbench.contracts.arrays import Mask
from speakerbench.contracts.corpus import TrialList
from speakerbench.errors import InputError, suggestion
from speakerbench.experiment import Spec
from speakerbench.io.embeddings import EmbeddingTable, embedding_files
from speakerbench.io.names import name_finder
from speakerbench.io.tables import read_lines
from speakerbench.results.record import ScoreNorm

DEFAULT_NAME = "external"
FILE_FLAGS = "utterances", "speakers", "enrolment", "dev_trials", "failed"


@dataclass(frozen=True)
class Submission:
    """The fields are named after the flags of `speakerbench score`."""

    trials: Path
    scores: Mapping[str, Sequence[Path]] = field(default_factory=dict)
    """By system, as `embeddings` are."""
    embeddings: Mapping[str, Sequence[Path] | EmbeddingTable] = field(default_factory=dict)
    classifiers: Sequence[Spec] = ()
    utterances: Path | None = None
    speakers: Path | None = None
    enrolment: Path | None = None
    dev_trials: Path | None = None
    failed: Path | None = None
    """A list of the probes and models that the systems could not score, one a line."""
    llr: bool = False
    norm: ScoreNorm = "none"
    met: Sequence[str] = ()
    """The kinds of noise that the systems saw in training."""
    by: Sequence[str] = ()
    metrics: Sequence[Spec] = ()
    select: str | None = None
    allow_leaks: bool = False
    seed: int = 0
    name: str | None = None
    plugins: Sequence[Path] = ()
    is_in_memory: bool = False
    """Some input was given from Python, so no command repeats the run."""

    def __post_init__(self) -> None:
        if faults := list(self._faults()):
            raise InputError(*faults)

    def _faults(self) -> Iterator[str]:
        if not self.systems:
            yield "There is nothing to score. Give --embeddings NAME=FILE or --scores NAME=FILE."
        elif not all(0 < len(name.strip()) <= 200 for name in (*self.systems, self.title)):
            yield "A name needs from 1 to 200 characters."
        for name in self.embeddings.keys() & self.scores.keys():
            yield f"'{name}' names both embeddings and scores. Give each system its own name."
        if self.norm not in get_args(ScoreNorm):
            yield f"--norm {self.norm} is not known. {suggestion(self.norm, get_args(ScoreNorm))}"
        if (self.llr or self.norm != "none") and not self.scores:
            yield "--llr and --norm describe scores. For embeddings, use --classifier."
        if self.select not in (None, "dev"):
            yield f"--select {self.select} is not known. Write --select dev."
        if self.utterances and self.speakers:
            yield "Give --utterances or --speakers, not both."

    @property
    def systems(self) -> list[str]:
        return [*self.embeddings, *self.scores]

    @property
    def title(self) -> str:
        return " + ".join(self.systems)[:200] if self.name is None else self.name

    def files(self) -> list[str]:
        """Those that the scores depend on, as they were typed."""
        sources = *self.embeddings.values(), *self.scores.values()
        paths = [path for own in sources if isinstance(own, Sequence) for path in own]
        paths += filter(None, (self.enrolment, self.dev_trials, self.failed))
        return [] if self.is_in_memory else list(map(str, paths))

    def inputs(self) -> Iterator[Path]:
        """Every file that is read."""
        yield from filter(None, (self.trials, *(getattr(self, name) for name in FILE_FLAGS)))
        yield from (path for paths in (*self.scores.values(), self.plugins) for path in paths)
        for own in self.embeddings.values():
            if isinstance(own, Sequence):
                yield from (file for path in own for file in embedding_files(path))

    def command(self, classifiers: Sequence[str], metrics: Sequence[str]) -> str:
        """The command line that repeats it, with methods by their labels."""
        if self.is_in_memory:
            return ""
        flags: dict[str, Sequence[object]] = {
            **{
                kind: [f"{name}={x}" for name, own in getattr(self, kind).items() for x in own]
                for kind in ("embeddings", "scores")
            },
            **{
                name: [x]
                for name in (*FILE_FLAGS, "name", "seed", "select")
                if (x := getattr(self, name))
            },
            "classifier": classifiers,
            "metric": metrics,
            "norm": [self.norm] if self.norm != "none" else [],
            "met": self.met,
            "by": self.by,
            "plugin": self.plugins,
        }
        words = [w for flag, own in flags.items() for x in own for w in (_flag(flag), str(x))]
        words += [_flag(name) for name in ("llr", "allow_leaks") if getattr(self, name)]
        return shlex.join(["speakerbench", "score", str(self.trials), *words])

    def failures(self, trials: TrialList) -> Mask:
        """All of a probe's trials fail, or none: to lose only its rivals would make it right."""
        if self.failed is None:
            return np.zeros(len(trials.test), np.bool_)
        find = name_finder(trials.names)
        has_failed, faults = np.zeros(len(trials.names), np.bool_), []
        for line, name in read_lines(self.failed):
            if (at := find(name)) >= 0:
                has_failed[at] = True
            else:
                faults.append(
                    f"{self.failed.name}, line {line}: '{name[:80]}' is in no trial. Give one "
                    "probe or model a line, as the trial list spells it."
                )
        if faults:
            raise InputError(*faults)
        return np.asarray(has_failed[trials.enrol] | has_failed[trials.test])


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
