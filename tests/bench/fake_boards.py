"""Seeded boards with no audio, whose entries are measured on simulated scores."""

import zlib
from functools import cache

from speakerbench.results.record import MetricRecord, ProtocolRecord
from speakerbench.stats.cells import Evaluator
from speakerbench.stats.entries import (
    Board,
    Entry,
    EntryCell,
    EntryGroup,
    FrozenSuite,
    FrozenTask,
    TaskEstimate,
    Verification,
)
from speakerbench.stats.estimates import mean_of
from speakerbench.stats.metrics import ACCURACY, EER
from tests.bench.fake_runs import fake_scores, fake_trials

PROBES_EACH = 8
CONDITIONS = {
    "clean": "clean",
    "awgn(snr=10)": "noise",
    "awgn(snr=0)": "noise",
    "reverb(rt60=0.6)": "reverberation",
    "codec(name=opus)": "codec",
    "bandwidth(hz=4000)": "narrow band",
    "crop(seconds=1)": "short",
}


def fake_task(name, corpus, metric, speakers, conditions=CONDITIONS, groups=None) -> FrozenTask:
    """`speakers` is a count or names."""
    trials = fake_trials(speakers, PROBES_EACH)
    protocol = ProtocolRecord(
        label=name,
        speakers=len(trials.speakers),
        probes=len(trials.probes),
        pairs=len(trials.target),
        audio_fingerprint="0123456789abcdef" * 2,
        trials_fingerprint="fedcba9876543210" * 2,
    )
    return FrozenTask(
        name=name,
        corpus=corpus,
        metric=MetricRecord(**dict(metric)),
        conditions=conditions,
        groups=groups or {},
        speakers=trials.speakers.tolist(),
        protocol=protocol,
    )


def fake_suite(*tasks: FrozenTask, **fields) -> FrozenSuite:
    """By default, tasks of the shape of open-1's."""
    few = dict(list(CONDITIONS.items())[:4])
    groups = {"gender": ("female", "male"), "age_group": ("adult", "child")}
    tasks = tasks or (
        fake_task("LibriSpeech identification", "LibriSpeech", ACCURACY, 28),
        fake_task("LibriSpeech verification", "LibriSpeech", EER, 28),
        fake_task("speechocean762 verification", "speechocean762", EER, 48, few, groups),
        fake_task("FSDD identification", "FSDD", ACCURACY, 6, few),
    )
    corpora = {task.corpus: () for task in tasks}
    return FrozenSuite(**{"name": "fake-1"} | fields, corpora=corpora, tasks=tasks)


@cache
def evaluator_of(speakers, *metrics) -> Evaluator:
    return Evaluator.of(fake_trials(speakers, PROBES_EACH), metrics or (ACCURACY, EER))


def fake_entry(suite: FrozenSuite, name: str, skill=4.0, cell=None, **fields) -> Entry:
    """`cell` has fields of every cell. Later conditions are harder."""
    cells, groups = [], []
    for task in suite.tasks:
        evaluator, found = evaluator_of(task.speakers, task.run_metric), []
        for at, label in enumerate(task.conditions):
            people, noise = (zlib.crc32(text.encode()) for text in (task.corpus, name + label))
            scores = fake_scores(evaluator.trials, skill - 0.4 * (at % 3) - 0.1 * at, people, noise)
            found.append(evaluator.measure(scores, llr=True).estimates[task.metric.name])
            estimate = TaskEstimate.whole(found[-1])
            cells.append(
                EntryCell(task=task.name, condition=label, estimate=estimate, **cell or {})
            )
        groups += [
            EntryGroup(task=task.name, by=by, group=g, estimate=TaskEstimate.whole(mean_of(found)))
            for by, names in task.groups.items()
            for g in names
        ]
    usual = {"source": "plugins", "command": "speakerbench submit", "training_data": ("none",)}
    protocols = [task.protocol for task in suite.tasks]
    return Entry(
        name=name, suite=suite.name, protocols=protocols, cells=cells, groups=groups,
        **usual | fields,
    )  # fmt: skip


def fake_board(suite: FrozenSuite, entries, tolerances=None) -> Board:
    """`tolerances` has those of the verified entries, by name."""
    marks = {
        name: Verification(entry="folder", digest="0", tolerance=tolerance)
        for name, tolerance in (tolerances or {}).items()
    }
    return Board(suite, list(entries), marks)
