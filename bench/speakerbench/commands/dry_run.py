"""What a run would take, from the corpus's headers and one clip's features."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from speakerbench.cache.store import spelt_size
from speakerbench.cache.workspace import HELD_BYTES
from speakerbench.contracts.audio import Audio
from speakerbench.contracts.segments import Segments
from speakerbench.engine.normalisation import cohort_sides
from speakerbench.engine.plan import make_plan, open_corpus
from speakerbench.engine.survey import MOST_DECODED_BYTES, glance
from speakerbench.protocol.grid import Grid
from speakerbench.protocol.protocol import Protocol, Round
from speakerbench.registry import calls
from speakerbench.registry.sources import is_built_in

# Measured on Linux: the interpreter with its libraries and kernels loaded.
_PARENT_BYTES, _WORKER_BYTES = 130e6, 190e6
_REPORT_BYTES = 1e6
_BYTES_AN_UTTERANCE = 2500
# The trials, and the sorted copies that the metrics make of one cell's scores.
_BYTES_A_PAIR = 50
# A sample, its corrupted copy, and the spectra and features of both.
_BYTES_A_SAMPLE_IN_HAND = 40
_BATCH_SECONDS = 240
# A mixture of the usual size, with its copies.
_MODEL_BYTES_A_COLUMN = 24 * 2 * 4
_SPEECH_SHARE = 0.8
_USUAL_FEATURES = 40, 100.0


@dataclass(frozen=True)
class DryRun:
    grid: Grid
    protocols: list[Protocol]
    workers: int
    memory_bytes: float
    folder_bytes: float
    working_bytes: float
    """Scratch files and cache entries."""

    def __str__(self) -> str:
        grid = self.grid
        factors = (
            (len(grid.systems) + len(grid.fusions), "system"),
            (len(grid.conditions), "condition"),
            (len(self.protocols), "protocol"),
        )
        product = " x ".join(f"{count:,} {noun}{'s' * (count != 1)}" for count, noun in factors)
        lines = [f"Cells: {grid.cell_count:,} = {product}"]
        lines.append(f"Sample rate: {grid.experiment.sample_rate:,} Hz")
        for record in (protocol.record() for protocol in self.protocols):
            counts = f"{record.speakers:,} speakers, {record.probes:,} probes"
            lines.append(f"Protocol {record.label}: {counts}, {record.pairs:,} pairs")
        return "\n".join(
            [
                *lines,
                f"Memory: about {spelt_size(self.memory_bytes)} with --jobs {self.workers}",
                f"Disk: about {spelt_size(self.folder_bytes + self.working_bytes)} while it runs, "
                f"of which {spelt_size(self.folder_bytes)} is the run's folder",
                "Only headers were read: `speakerbench inspect` also finds leaks and bad samples.",
            ]
        )


def estimate(grid: Grid, jobs: int | None, skip_bad_files: bool) -> DryRun:
    from loky import cpu_count

    grid, corpus = open_corpus(grid)
    rate, workers = grid.experiment.sample_rate, jobs or cpu_count()
    plan = make_plan(grid, corpus, lambda listed: glance(listed, rate), skip_bad_files)
    plan.require_sound(skip_bad_files)
    protocols = [*plan.protocols, *(protocol.dev for protocol in plan.protocols if protocol.dev)]
    rounds = [each for protocol in protocols for each in protocol.rounds]
    samples = [take.clip.samples for take in plan.survey.takes.values()]
    sets = [{t.clip.key: t.clip.samples for t in (*r.enrolment, *r.background)} for r in rounds]
    taught = sum({key: n for each in sets for key, n in each.items()}.values()) / rate
    copies = len(grid.enrol_conditions) * _SPEECH_SHARE
    largest_set = max(sum(each.values()) for each in sets) / rate * copies

    parts = {id(part): part for choice in grid.choices("features") for part in choice.parts}
    shapes = {
        key: _shape(part, rate, float(np.median(samples)) / rate) for key, part in parts.items()
    }
    front_ends = [
        ((s.stages["enhancer"].label, s.stages["vad"].label), s.stages["features"].parts)
        for s in grid.systems
    ]
    widths = [sum(shapes[id(part)][0] for part in joined) for _, joined in front_ends]
    rows = [shapes[id(joined[0])][1] for _, joined in front_ends]
    stored = {
        (*before, repr(part)): shapes[id(part)] for before, joined in front_ends for part in joined
    }
    features = sum((4 * width + 8) * per_second for width, per_second in stored.values())
    models = sum(len(each.models) for each in rounds) * sum(widths) * _MODEL_BYTES_A_COLUMN

    pairs = [protocol.pair_count for protocol in plan.protocols]
    scores = 4 * sum(pairs) * grid.cell_count / len(pairs)
    training = 2 * 4 * max(np.multiply(widths, rows)) * largest_set
    in_hand = _BYTES_A_SAMPLE_IN_HAND * max(*samples, _BATCH_SECONDS * rate / 2)
    worker = _WORKER_BYTES + max(training, in_hand + min(models, HELD_BYTES))
    parent = _PARENT_BYTES + _BYTES_AN_UTTERANCE * len(samples)
    memory = parent + max(workers * worker, _BYTES_A_PAIR * max(pairs) + 9 * sum(pairs))
    decoded = 4 * sum(samples)
    scratch = (decoded if decoded < MOST_DECODED_BYTES else 0) + features * taught * copies
    folder = _REPORT_BYTES + scores + 9 * sum(pairs)
    dev_scores = 4 * sum(dev.pair_count for dev in protocols[len(pairs) :]) * len(grid.systems)
    working = scratch + 2 * models + scores + dev_scores + _cohort_bytes(grid, rounds)
    return DryRun(grid, plan.protocols, workers, memory, folder, working)


def _cohort_bytes(grid: Grid, rounds: list[Round]) -> float:
    """Scores against the cohort, in scratch files and again in the cache."""
    sides = [side for system in grid.systems for side in cohort_sides(system.normalisers)]
    of_probes, of_models = sides.count("probe") * len(grid.conditions), sides.count("model")
    return 8 * sum(
        len({take.speaker for take in each.background})
        * (of_probes * len(each.probes) + of_models * len(each.models))
        for each in rounds
    )


def _shape(extractor: Any, sample_rate: int, seconds: float) -> tuple[int, float]:
    """Its columns, and its rows a second. Only a built-in is tried: another might crash or hang."""
    if not is_built_in(type(extractor)):
        return _USUAL_FEATURES
    seconds = float(np.clip(seconds, 0.5, 10))
    noise = np.random.default_rng(0).normal(0, 0.1, round(seconds * sample_rate))
    features = calls.extract(extractor, Audio(noise, sample_rate), Segments([(0, seconds)]))
    return features.vectors.shape[1], len(features) / seconds
