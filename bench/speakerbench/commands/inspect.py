"""A corpus as a run would see it."""

from collections.abc import Iterator

import numpy as np
from tabulate import tabulate

from speakerbench.engine.cautions import audio_cautions, sources_read
from speakerbench.engine.plan import Plan, open_corpus
from speakerbench.engine.session import Options, temporary_session
from speakerbench.errors import some_of
from speakerbench.protocol.clips import Take
from speakerbench.protocol.grid import Grid
from speakerbench.protocol.protocol import Protocol
from speakerbench.protocol.splitting import natural
from speakerbench.report.escape import printable

_MOST_ROWS = 50


def inspect(grid: Grid, options: Options) -> tuple[Grid, Plan]:
    grid, corpus = open_corpus(grid)
    with temporary_session(grid, options) as session:
        return grid, session.plan(corpus)


def describe_corpus(grid: Grid, plan: Plan) -> str:
    rate, takes = grid.experiment.sample_rate, list(plan.survey.takes.values())
    lines = [f"Dataset: {grid.dataset.label}", *filter(None, [plan.corpus.credit])]
    lines += [
        *sources_read(grid, plan.corpus),
        *audio_cautions(grid, plan.corpus, plan.survey).sentences,
    ]
    if takes:
        seconds = np.array([take.clip.samples for take in takes]) / rate
        lines.append(
            f"{len({take.speaker for take in takes}):,} speakers, {len(takes):,} utterances, "
            f"{_duration(seconds.sum())}. An utterance lasts from {seconds.min():.2f} to "
            f"{seconds.max():.2f} s, with a median of {np.median(seconds):.2f} s."
        )
    if silent := [take.name for take in takes if take.clip.silent]:
        lines.append(f"Silent, so failed trials if they are tested: {some_of(silent)}")
    for protocol in plan.protocols:
        lines += ["", *_split(protocol, rate)]
    for title, found in (
        ("Bad files", plan.survey.bad_files),
        ("Leaks and other faults", plan.faults),
    ):
        lines += ["", f"{title}: {len(found) or 'none'}", *(f"- {fault}" for fault in found)]
    return "\n".join(map(printable, lines))


def _split(protocol: Protocol, rate: int) -> Iterator[str]:
    record = protocol.record()
    yield (
        f"Protocol {record.label}: {record.speakers:,} enrolled speakers, {record.probes:,} "
        f"probes, {record.pairs:,} pairs"
    )
    yield from (*protocol.notes, *protocol.caveats)
    sides: dict[str, tuple[list[Take], list[Take]]] = {}
    for each in (each for each in protocol.rounds if not each.repeat):
        for side, takes in enumerate((each.enrolment, each.probes)):
            for take in takes:
                sides.setdefault(take.speaker, ([], []))[side].append(take)
    rows = [
        [printable(speaker), len({take.session for side in sides[speaker] for take in side})]
        + [
            figure
            for side in sides[speaker]
            for figure in (len(side), _duration(sum(take.clip.samples for take in side) / rate))
        ]
        for speaker in sorted(sides, key=natural)[:_MOST_ROWS]
    ]
    headings = "speaker", "sessions", "enrol", "of", "test", "of"
    alignment = "left", *["right"] * 5
    yield from tabulate(rows, headings, disable_numparse=True, colalign=alignment).splitlines()
    if len(sides) > _MOST_ROWS:
        yield f"... and {len(sides) - _MOST_ROWS:,} more speakers"
    if background := protocol.rounds[0].background:
        yield f"Background: {len({take.speaker for take in background}):,} speakers"


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
