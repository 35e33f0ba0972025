"""The hooks. Each returns method classes."""

from collections.abc import Iterable

import pluggy

from speakerbench.contracts.methods import (
    Classifier,
    Corruptor,
    Dataset,
    Enhancer,
    FeatureExtractor,
    Metric,
    Normaliser,
    Vad,
)

API_VERSION = 2
"""Grows when the API gains something. A plugin module may set `SPEAKERBENCH_API` to its need."""

hookspec = pluggy.HookspecMarker("speakerbench")
hookimpl = pluggy.HookimplMarker("speakerbench")


@hookspec
def speakerbench_enhancers() -> Iterable[type[Enhancer]]:
    """Speech enhancers, such as denoisers."""
    raise NotImplementedError


@hookspec
def speakerbench_vads() -> Iterable[type[Vad]]:
    """Voice activity detectors."""
    raise NotImplementedError


@hookspec
def speakerbench_features() -> Iterable[type[FeatureExtractor]]:
    """Feature extractors."""
    raise NotImplementedError


@hookspec
def speakerbench_corruptors() -> Iterable[type[Corruptor]]:
    """Noises and channels."""
    raise NotImplementedError


@hookspec
def speakerbench_classifiers() -> Iterable[type[Classifier]]:
    """Speaker classifiers."""
    raise NotImplementedError


@hookspec
def speakerbench_metrics() -> Iterable[type[Metric]]:
    """Figures of merit, from scores."""
    raise NotImplementedError


@hookspec
def speakerbench_normalisers() -> Iterable[type[Normaliser]]:
    """Score normalisation and calibration."""
    raise NotImplementedError


@hookspec
def speakerbench_datasets() -> Iterable[type[Dataset]]:
    """Corpus readers."""
    raise NotImplementedError
