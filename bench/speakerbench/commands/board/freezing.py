"""The fingerprints that hold a suite still, so that every entry meets the same audio."""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from io import BytesIO
from pathlib import Path

from speakerbench.cache.keys import key_of
from speakerbench.commands.attributes import described_trials
from speakerbench.commands.board.experiments import SuiteExperiments
from speakerbench.commands.board.suite import BUILT_IN, Suite, SuiteTask
from speakerbench.commands.metrics import metric_records
from speakerbench.engine.graph import Graph
from speakerbench.engine.plan import open_corpus
from speakerbench.engine.runner import Runner
from speakerbench.engine.score_store import ScoreStore
from speakerbench.engine.session import Options, open_session
from speakerbench.errors import InputError, some_of
from speakerbench.protocol.grid import Grid, resolve_grid
from speakerbench.registry.fingerprint import Fingerprints
from speakerbench.registry.spec import choices
from speakerbench.results.attributes import Grouping
from speakerbench.results.comparability import other_noise, same_trials
from speakerbench.results.json_files import read_json
from speakerbench.results.record import ProtocolRecord
from speakerbench.stats.entries import FrozenSuite, FrozenTask
from speakerbench.stats.membership import Membership

_LIBRARIES = "speakerbench", "numpy", "scipy", "soxr", "soundfile", "av"


def published_fingerprints(name: str, beside: Path | None = None) -> FrozenSuite | None:
    """Those of the built-in suite of this name, or else those `beside` a suite's own file."""
    built_in = (path for path in BUILT_IN.glob("*.json") if path.stem == name)
    path = next(built_in, beside and beside.with_suffix(".json"))
    return read_json(path, FrozenSuite) if path and path.exists() else None


def frozen_suite(
    experiments: SuiteExperiments,
    tasks: Sequence[SuiteTask],
    options: Options,
    known: FrozenSuite | None,
) -> FrozenSuite:
    """`known`, if `tasks` give its fingerprints here. Without it, the whole suite is frozen now."""
    suite = experiments.suite
    if known and [task.name for task in known.tasks] != [task.name for task in suite.tasks]:
        raise InputError(_changed(suite, "its tasks have other names"))
    if options.progress:
        print(f"Checking the audio of {suite.name}", file=sys.stderr)
    frozen, pools = list[FrozenTask](), list[str]()
    for task in tasks if known else suite.tasks:
        own, pool = _frozen_task(experiments, task, options)
        if known and (faults := list(_departures(suite, known, own, pool))):
            raise InputError(*faults)
        frozen.append(own)
        pools.append(pool)
    return known or FrozenSuite(
        name=suite.name,
        description=suite.description,
        credit=experiments.credit(),
        pool_fingerprint=pools[0],
        versions={name: Fingerprints().version(name) for name in _LIBRARIES},
        corpora={name: corpus.related for name, corpus in suite.corpora.items()},
        tasks=tuple(frozen),
    )


def same_suite(first: FrozenSuite, second: FrozenSuite) -> bool:
    return (
        (first.name, first.pool_fingerprint) == (second.name, second.pool_fingerprint)
        and list(map(_definition, first.tasks)) == list(map(_definition, second.tasks))
        and not any(map(other_audio, first.tasks, (task.protocol for task in second.tasks)))
    )


def other_audio(task: FrozenTask, met: ProtocolRecord) -> str:
    """How what a system met differs from the frozen task, if it does."""
    if task.protocol.audio_fingerprint != met.audio_fingerprint:
        return "the samples of its audio differ"
    if not same_trials(task.protocol, met):
        return "its trials differ"
    moved = other_noise(task.protocol, met, task.conditions)
    return f"{some_of(moved)} gave other audio" if moved else ""


def _frozen_task(
    experiments: SuiteExperiments, task: SuiteTask, options: Options
) -> tuple[FrozenTask, str]:
    """With the fingerprint of the pool, whose dev speakers are in no trial."""
    grid = resolve_grid(experiments.of(task, {}), experiments.registry)
    _require_rankable(task, grid)
    grid, corpus = open_corpus(replace(grid, systems=[]))
    with (
        tempfile.TemporaryDirectory() as work,
        open_session(grid, options, Path(work), Fingerprints()) as session,
    ):
        (plan := session.plan(corpus)).require_sound(skip_bad_files=False)
        pool = session.survey([each for own in experiments.pool.values() for each in own])
        graph = Graph.of(grid, plan.protocols, session.chains)
        (runner := Runner(session, graph, ScoreStore(BytesIO()))).run()
        (protocol,) = plan.protocols
        record = protocol.record().model_copy(update=runner.condition_effects(protocol))
    if unmade := [each.label for each in grid.conditions if each.label not in record.noise]:
        raise InputError(
            f"The task {task.name} cannot make {some_of(unmade)}. `speakerbench run` with that "
            "condition says why."
        )
    trials = described_trials(protocol, corpus, grid.experiment.by, grid.experiment.sample_rate)
    (metric,) = metric_records(grid.metrics)
    if metric.identification and not trials.identification:
        raise InputError(f"The task {task.name} has a trial list, which gives no {metric.title}.")
    base = experiments.suite.path.parent
    groups = {by: Membership.of(trials, Grouping.parse(by)) for by in trials.by}
    members = (pairs for own in groups.values() for pairs in own.pairs(trials))
    frozen = FrozenTask(
        name=task.name,
        corpus=task.corpus,
        metric=metric,
        conditions={
            each.label: kind or "+".join(part.name for part in each.parts)
            for kind, specs in task.conditions.items()
            for spec in specs
            for each in choices(spec, "corruptor", experiments.registry, base)
        },
        groups={by: tuple(own.names) for by, own in groups.items()},
        groups_fingerprint=key_of(*(each.astype("<i8").tobytes() for each in members)),
        speakers=tuple(trials.speakers.tolist()),
        protocol=record.model_copy(update={"label": task.name, "notes": ()}),
    )
    takes = (f"{x.role} {x.speaker} {x.clip.key}" for x in pool.takes.values())
    return frozen, key_of(*sorted(takes))


def _require_rankable(task: SuiteTask, grid: Grid) -> None:
    if len(grid.settings) > 1 or len(grid.metrics) > 1:
        raise InputError(f"The task {task.name} has a sweep. Give it one protocol and one metric.")
    (metric,) = metric_records(grid.metrics)
    if (metric.highest if metric.higher_is_better else metric.lowest) is None:
        raise InputError(f"The task {task.name} needs a metric whose `limits` give a best value.")


def _departures(suite: Suite, known: FrozenSuite, own: FrozenTask, pool: str) -> Iterator[str]:
    (task,) = (task for task in known.tasks if task.name == own.name)
    if pool != known.pool_fingerprint or not same_trials(task.protocol, own.protocol):
        why = other_audio(task, own.protocol) or "its pool differs"
        yield (
            f"The task {own.name} is not as {suite.name} froze it: {why}. Use the corpora as their "
            "makers publish them, neither resampled nor compressed, and the suite's own lists."
        )
    elif _definition(task) != _definition(own):
        yield _changed(
            suite, f"{own.name} has another corpus, metric, conditions, speakers or groups"
        )
    elif why := other_audio(task, own.protocol):
        versions = ", ".join(f"{name} {version}" for name, version in known.versions.items())
        yield (
            f"The task {own.name} is not as {suite.name} froze it: {why}. A library or a plugin "
            f"has changed that condition. The suite was frozen with {versions}: install those."
        )


def _definition(task: FrozenTask) -> object:
    return task.model_dump(exclude={"protocol"})


def _changed(suite: Suite, how: str) -> str:
    return (
        f"{suite.path.name} has changed since {suite.name} was frozen: {how}. Undo the change, or "
        "give the suite a new name and a new board."
    )
