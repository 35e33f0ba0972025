"""Any classifier of scikit-learn, on pooled features."""

import warnings
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, ClassVar

import numpy as np

import speakerbench as sb
from speakerbench_plugins.limits import Bounded, Within
from speakerbench_plugins.models.pooling import Pooling


@dataclass(frozen=True, eq=False)
class Votes:
    """A fitted estimator, whose classes are the models' positions."""

    learnt_from_enrolment: ClassVar[bool] = True
    pooling: Pooling
    estimator: Any
    count: int

    def score(self, probe: sb.Features, models: sb.Indices) -> sb.Float64:
        chunks = self.pooling.chunks(probe)
        if hasattr(self.estimator, "decision_function"):
            votes = self.estimator.decision_function(chunks)
            if votes.ndim == 1:
                votes = np.column_stack((-votes, votes))
        elif hasattr(self.estimator, "predict_proba"):
            votes = self.estimator.predict_proba(chunks)
        else:
            votes = self.estimator.predict(chunks)[:, None] == np.arange(self.count)
        if votes.shape[1] != self.count:
            raise ValueError(f"the estimator gave {votes.shape[1]} scores for {self.count} models")
        return np.asarray(votes.mean(axis=0)[models], np.float64)


@dataclass(frozen=True)
class Sklearn(Bounded):
    """A scikit-learn classifier by its name, as in sklearn("SVC", C=10).

    Other keywords go to the estimator. From Python, `estimator` may be any estimator object; it is
    cloned, and seeded where its `random_state` is unset. It sees the features' means and deviations
    over chunks of `chunk_seconds`, or with 0 each frame. A probe's score is the mean over its
    chunks of the decision function, else of the probability, else of the votes.
    """

    name: ClassVar[str] = "sklearn"
    estimator: Any = "LogisticRegression"
    chunk_seconds: Annotated[float, Within(0, 3600)] = 1.0
    standardise: bool = True
    parameters: tuple[tuple[str, object], ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        usable = all(hasattr(self.estimator, member) for member in ("fit", "get_params"))
        if isinstance(self.estimator, type) or not (usable or isinstance(self.estimator, str)):
            raise ValueError(
                'estimator must be a name in quotes, such as "SVC", or an estimator object, '
                f"such as SVC(), not {self.estimator!r}"
            )

    def check(self) -> None:
        self._unfitted()

    def train(self, training: sb.Training) -> Votes:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        if len(training.models) < 2:
            raise sb.NotApplicable("a scikit-learn classifier needs at least two enrolled models")
        pooling = Pooling(0)
        if self.chunk_seconds:
            pooling = Pooling.suited_to(training.enrolment, self.chunk_seconds)
        samples, labels = pooling.labelled(training.by_model())
        estimator = _seeded(self._unfitted(), training.rng)
        if self.standardise:
            estimator = make_pipeline(StandardScaler(), estimator)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ConvergenceWarning)
            estimator.fit(samples, labels)
        for message in dict.fromkeys(str(warning.message).split("\n")[0] for warning in caught):
            training.note(f"scikit-learn warned: {message}")
        return Votes(pooling, estimator, len(training.models))

    def _unfitted(self) -> Any:
        from sklearn.base import clone, is_classifier

        named = isinstance(self.estimator, str)
        estimator = _named(self.estimator) if named else clone(self.estimator)
        title, known = type(estimator).__name__, estimator.get_params()
        if not is_classifier(estimator):
            raise sb.InputError(f"sklearn: {title} is not a classifier")
        faults = [
            f"sklearn: {title} has no parameter '{key}'. {sb.suggestion(key, known)}"
            for key, _ in self.parameters
            if key not in known
        ]
        if faults:
            raise sb.InputError(*faults)
        estimator.set_params(**dict(self.parameters))
        _require_valid(estimator)
        return estimator


@cache
def _classifiers() -> dict[str, Any]:
    from sklearn.utils import all_estimators

    return dict(all_estimators(type_filter="classifier"))


def _named(name: str) -> Any:
    if name not in _classifiers():
        advice = sb.suggestion(name, _classifiers())
        raise sb.InputError(f"sklearn: scikit-learn has no classifier '{name}'. {advice}")
    try:
        return _classifiers()[name]()
    except TypeError as error:
        raise sb.InputError(
            f"sklearn: {name} wraps other estimators: build it in Python and pass the object"
        ) from error


def _require_valid(estimator: Any) -> None:
    for key, value in estimator.get_params().items():
        # With three models these scores have the right shape, and would pass for the wrong thing.
        if key.endswith("decision_function_shape") and value == "ovo":
            raise sb.InputError(f'sklearn: {key}="ovo" scores pairs, not speakers: use "ovr"')
    # The check that `fit` makes, brought forward to before any work.
    if hasattr(estimator, "_parameter_constraints") and hasattr(estimator, "_validate_params"):
        try:
            estimator._validate_params()
        except ValueError as error:
            raise sb.InputError(f"sklearn: {error}") from error


def _seeded(estimator: Any, rng: np.random.Generator) -> Any:
    settings = estimator.get_params()
    unset = [key for key in settings if key.endswith("random_state") and settings[key] is None]
    return estimator.set_params(**{key: int(rng.integers(2**31)) for key in sorted(unset)})


@sb.hookimpl
def speakerbench_classifiers() -> list[type[sb.Classifier]]:
    return [Sklearn]
