"""Whether what is cached for a method that is not built in still holds.

No key can see weights that a plugin finds for itself, or an environment variable. So each run has
the method work on a small fixed sample. If the outputs are those of an earlier run, and none of
the hidden inputs seen then has changed, the method is in the same edition, and those results serve.
"""

import uuid
import warnings
from collections.abc import Iterator, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from speakerbench.cache.keys import Key, key_of
from speakerbench.cache.workspace import Workspace
from speakerbench.contracts.arrays import Float64
from speakerbench.contracts.features import Features
from speakerbench.contracts.segments import Segments
from speakerbench.engine import specimens
from speakerbench.engine.dispatch import Task
from speakerbench.engine.fitting import learns_from_enrolment
from speakerbench.engine.guard import Setback
from speakerbench.engine.sent_methods import SentMethod, editions_key
from speakerbench.registry import calls
from speakerbench.registry.hidden_inputs import content_key
from speakerbench.registry.kinds import CONTRACTS

_ROUNDING = 1e-4


@dataclass(frozen=True)
class CacheCheck(Task[tuple[Key, Key]]):
    """Gives the method's declared key and its edition: none if the sample says nothing."""

    workspace: Workspace
    method: SentMethod

    def __call__(self) -> tuple[Key, Key]:
        method, rate = self.method, self.workspace.sample_rate

        def sample(plugin: Any) -> list[Float64]:
            with warnings.catch_warnings(action="ignore"):
                return [np.array(each, np.float64) for each in _outputs(method, plugin, rate)]

        outputs = method.attempt(replace(self.workspace, seed=0), self._step, sample)
        if isinstance(outputs, Setback) or not any(each.size for each in outputs):
            return method.declared, ""
        records, key_now = self.workspace.fetch_all(editions_key(method)), cache(content_key)
        changed = {
            edition
            for edition, known in records
            if isinstance(known, dict) and any(key_now(name) != key for name, key in known.items())
        }
        for edition, known in records:
            if isinstance(known, list) and edition not in changed and _agree(known, outputs):
                return method.declared, edition
        edition = uuid.uuid4().hex
        self.workspace.keep(editions_key(method), [edition, outputs])
        return method.declared, edition

    @property
    def depends_on(self) -> Set[Key]:
        return {self._step}

    @property
    def _step(self) -> Key:
        return key_of("check", self.method.declared)


def _outputs(sent: SentMethod, method: Any, rate: int) -> Iterator[Any]:
    stage, heard = CONTRACTS[sent.kind], specimens.varied(rate)
    if sent.kind == "classifier":
        training = specimens.training(rate=rate)
        model = method.train(training)
        yield calls.score(model, specimens.front_end(heard), np.arange(len(training.models)))
        return
    if hasattr(method, "fit"):
        method = method.fit(specimens.material(rate, learns_from_enrolment(method)))
    given = {"audio": heard, "speech": Segments([(0, heard.seconds)])}
    inputs = [given[name] for name in stage.needs]
    assert stage.call
    if sent.kind == "corruptor":
        # One draw may leave the audio as it is, or fail.
        for seed in range(4):
            with suppress(Exception):
                yield calls.corrupt(method, heard, seed, enrolment=seed == 0).samples
        return
    if stage.call_batch and hasattr(method, f"{stage.member}_batch"):
        (result,) = stage.call_batch(method, *([each] for each in inputs))
    else:
        result = stage.call(method, *inputs)
    if isinstance(result, Features):
        yield from (result.vectors, result.times)
    else:
        # A detector that finds no speech in the sample would find none with other weights either.
        yield result.bounds if isinstance(result, Segments) else result.samples


def _agree(known: list[Float64], outputs: list[Float64]) -> bool:
    return [each.shape for each in known] == [each.shape for each in outputs] and all(
        np.allclose(new, old, _ROUNDING, _ROUNDING * float(np.median(np.abs(old))))
        for old, new in zip(known, outputs, strict=True)
        if old.size
    )
