"""The methods that `score` is asked for, found and checked."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from speakerbench.commands.score.submission import Submission
from speakerbench.contracts.methods import Kind
from speakerbench.engine.normalisation import cohort_sides
from speakerbench.errors import InputError
from speakerbench.experiment import Spec
from speakerbench.protocol.grid import EMBEDDING_DEFAULTS, check_method
from speakerbench.registry.labels import label_of
from speakerbench.registry.plugins import Registry
from speakerbench.registry.spec import Choice, choices

_ONLY_SCORES = (
    "With scores alone, --classifier takes only a normaliser that needs no embeddings, such as "
    "calibrate. For any other, give --embeddings."
)


@dataclass(frozen=True)
class BackEnds:
    asked: Sequence[Choice]
    classifiers: Sequence[Choice]
    """For embeddings, each with its normalisers."""
    normalisers: Sequence[Choice | None]
    """For scores: the part of each chain that needs no embeddings, or None if no part does."""
    metrics: Sequence[Choice]
    selected_by: Choice | None
    """The metric that chooses among classifiers on the dev trials."""
    notes: tuple[str, ...]

    @classmethod
    def of(cls, submission: Submission, registry: Registry) -> "BackEnds":
        def found(specs: Iterable[Spec], kind: Kind) -> list[Choice]:
            every = (each for spec in specs for each in choices(spec, kind, registry, Path.cwd()))
            return list({each.label: each for each in every}.values())

        classifiers, chains, notes = list[Choice](), list[Choice | None](), list[str]()
        if submission.embeddings:
            default = EMBEDDING_DEFAULTS["classifier"]
            classifiers = found(submission.classifiers or [default], "classifier")
            asked = classifiers if submission.classifiers else []
            chains += map(_without_embeddings, classifiers) if submission.scores else ()
            if submission.scores and any(cohort_sides(each.normalisers) for each in classifiers):
                notes.append("A file of scores has no cohort, so it is not normalised against one.")
        else:
            try:
                asked = found(submission.classifiers, "normaliser")
            except InputError as error:
                raise InputError(*error.args, _ONLY_SCORES) from None
            if needy := [each.label for each in asked if cohort_sides(each.parts)]:
                raise InputError(f"{needy[0]} needs a cohort. {_ONLY_SCORES}")
            chains += asked or [None]
        distinct = list({each and each.label: each for each in chains}.values())
        metrics = found(submission.metrics, "metric")
        if submission.select and len(classifiers) < 2:
            raise InputError("--select dev has nothing to choose among: sweep a classifier.")
        selected_by = (metrics or found(["eer"], "metric"))[0] if submission.select else None
        if selected_by and getattr(selected_by.parts[0], "identification", False):
            raise InputError(
                f"Dev trials have no {selected_by.label}. Give another --metric first."
            )
        notes += registry.failures
        back_ends = cls(asked, classifiers, distinct, metrics, selected_by, tuple(notes))
        for method in (method for each in back_ends.used for method in each.methods):
            if hasattr(method, "check"):
                check_method(method)
        return back_ends

    @property
    def needs_dev(self) -> bool:
        return bool(self.selected_by) or any(map(learns, self.used))

    @property
    def used(self) -> list[Choice]:
        return [*self.classifiers, *filter(None, self.normalisers), *self.metrics]


def learns(back_end: Choice) -> bool:
    """From dev trials."""
    return any(hasattr(each, "learn") for each in back_end.normalisers)


def _without_embeddings(classifier: Choice) -> Choice | None:
    parts = tuple(each for each in classifier.normalisers if not cohort_sides([each]))
    return Choice("normaliser", "+".join(map(label_of, parts)), parts) if parts else None
