"""Whether the parts of a run agree with each other. Each function yields the faults."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator

import numpy as np

from speakerbench.results.record import ProtocolRecord, RunRecord
from speakerbench.results.trials import Trials


def repeats(noun: str, names: Iterable[Hashable]) -> Iterator[str]:
    for name, count in Counter(names).items():
        if count > 1:
            yield f"the {noun} {name!r} is listed {count} times"


def record_faults(record: RunRecord) -> Iterator[str]:
    listed = {
        "protocol": [p.label for p in record.protocols],
        "system": [s.name for s in record.systems],
        "condition": [c.label for c in record.conditions],
    }
    for noun, names in listed.items():
        yield from repeats(noun, names)
        for name in sorted({getattr(cell, noun) for cell in record.cells} - set(names)):
            yield f"a cell names the {noun} {name!r}, which is not listed"
    yield from repeats("cell", ((c.protocol, c.system, c.condition) for c in record.cells))
    if not record.cells:
        yield "it has no cells"


def trials_faults(trials: Trials, protocol: ProtocolRecord) -> Iterator[str]:
    for name in ("speakers", "models", "probes"):
        names = getattr(trials, name)
        if names.ndim != 1 or names.dtype.kind != "U" or not names.itemsize:
            yield f"'{name}' is not a list of names"
            return
    for names, details in (
        (trials.probes, trials.probe_details),
        (trials.models, trials.model_details),
    ):
        seconds = details.seconds
        if seconds is not None and (seconds.shape != names.shape or seconds.dtype != np.float32):
            yield f"the durations are not {len(names)} 32-bit floats"
        if any(values.shape != names.shape for values in details.attributes.values()):
            yield f"an attribute does not have {len(names)} values"
    positions = {
        "model_speaker": (len(trials.models), len(trials.speakers)),
        "probe_speaker": (len(trials.probes), len(trials.speakers)),
        "originals": (len(trials.probes), len(trials.probes)),
        "probe": (protocol.pairs, len(trials.probes)),
        "model": (protocol.pairs, len(trials.models)),
    }
    for name, (length, limit) in positions.items():
        values = getattr(trials, name)
        if values.shape != (length,) or values.dtype != np.int32 or not length:
            yield f"'{name}' is not {length} 32-bit integers"
            return
        if values.min() < 0 or values.max() >= limit:
            yield f"'{name}' has a position outside 0 to {limit - 1}"
            return
    if trials.target.shape != (protocol.pairs,) or trials.target.dtype != np.bool_:
        yield f"'target' is not {protocol.pairs} booleans"
        return
    steps = np.diff(trials.probe, prepend=np.int32(-1), append=np.int32(len(trials.probes)))
    if steps[0] != 1 or steps[-1] != 1 or steps.min() < 0 or steps.max() > 1:
        yield "the pairs are not sorted by probe, or a probe has none"
