"""The nearest speaker by Mahalanobis distance, with stepwise selection and pruning.

Novikov and Trubitsyn, Journal of Science and Technology on Information Security, No 2.CS (10),
2019. The outline is the paper's; the values are ours.
"""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import speakerbench as sb
from speakerbench_plugins.limits import Bounded, Share, Within
from speakerbench_plugins.models.discriminant import (
    Discriminant,
    fit_discriminant,
    prune_samples,
    select_columns,
)
from speakerbench_plugins.models.pooling import Pooling


@dataclass(frozen=True, eq=False)
class MahalanobisModel:
    learnt_from_enrolment: ClassVar[bool] = True
    pooling: Pooling
    columns: sb.Indices
    discriminant: Discriminant

    def score(self, probe: sb.Features, models: sb.Indices) -> sb.Float64:
        vector = self.pooling.chunks(probe).mean(0)[self.columns]
        return -self.discriminant.squared_distances(vector, models)


@dataclass(frozen=True)
class Mahalanobis(Bounded):
    """Minus the squared distance to each speaker's mean, under one pooled covariance.

    Frame features are first pooled to means and deviations over `chunk_seconds`. `select` drops
    columns by backward stepwise discriminant analysis. `prune` drops misclassified enrolment
    samples, keeping `keep_share` of each speaker's. `shrinkage` is the weight of the covariance's
    diagonal; by default it is estimated where samples are few, and 0 otherwise.
    """

    name: ClassVar[str] = "mahalanobis"
    select: bool = False
    prune: bool = False
    shrinkage: Annotated[float | None, Within(0, 1)] = None
    chunk_seconds: Annotated[float, Within(0.01, 3600)] = 0.25
    select_quantile: Share = 0.95
    keep_share: Share = 0.5

    def train(self, training: sb.Training) -> MahalanobisModel:
        pooling = Pooling.suited_to(training.enrolment, self.chunk_seconds)
        samples, labels = pooling.labelled(training.by_model())
        columns, findings = pooling.varying_columns(samples), []
        if self.select:
            columns, finding = self._selected(samples, labels, columns, pooling)
            findings.append(finding)
            training.diagnostics["selected_columns"] = len(columns)
        samples = samples[:, columns]
        if self.prune:
            kept = prune_samples(samples, labels, self.shrinkage, self.keep_share)
            findings.append(f"pruned {len(samples) - len(kept)} of {len(samples)} samples")
            training.diagnostics["pruned_samples"] = len(samples) - len(kept)
            samples, labels = samples[kept], labels[kept]
        discriminant = fit_discriminant(samples, labels, self.shrinkage)
        # The paper's figure counts whole utterances. For chunks it would compare with nothing.
        if not pooling.chunk_frames:
            findings.append(self._training_accuracy(training, discriminant.errors(samples, labels)))
        if findings:
            training.note(f"{_subject(training)} {'; '.join(findings)}.")
        return MahalanobisModel(pooling, columns, discriminant)

    def _training_accuracy(self, training: sb.Training, errors: sb.Float64) -> str:
        right = int((errors < 0).sum())
        training.diagnostics.update(
            training_correct=right,
            training_samples=len(errors),
            training_accuracy=right / len(errors),
        )
        return (
            f"classifies {right} of its {len(errors)} {'surviving ' * self.prune}training samples "
            f"correctly ({right / len(errors):.1%}, which is not a held-out figure)"
        )

    def _selected(
        self, samples: sb.Float64, labels: sb.Indices, columns: sb.Indices, pooling: Pooling
    ) -> tuple[sb.Indices, str]:
        speakers, width = int(labels[-1]) + 1, samples.shape[1]
        if speakers < 2 or len(samples) < speakers + len(columns):
            return columns, "had too few samples or speakers to select columns"
        chosen = select_columns(samples[:, columns], labels, self.shrinkage, self.select_quantile)
        numbers = ", ".join(str(column + 1) for column in columns[chosen]) or "none"
        layout = " (means, then deviations)" if pooling.chunk_frames else ""
        return columns[chosen], f"kept columns {numbers} of {width}{layout}"


def _subject(training: sb.Training) -> str:
    """A text-dependent run trains once for each text."""
    first, *others = {example.text for example in training.enrolment}
    return f"For the text '{first}', the model" if first and not others else "The model"


@sb.hookimpl
def speakerbench_classifiers() -> list[type[sb.Classifier]]:
    return [Mahalanobis]
