"""What a reader must know of a run's audio: what was not read, was mixed down, or is narrow."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import median_low

from speakerbench.contracts.corpus import Corpus
from speakerbench.engine.survey import Survey
from speakerbench.errors import some_of
from speakerbench.io.audio import audio_seconds, read_audio
from speakerbench.protocol.bandwidth import effective_rate
from speakerbench.protocol.grid import Grid
from speakerbench.registry.spec import files_named

_MOST_NAMED = 3
_MEASURED_SECONDS = 5.0


@dataclass(frozen=True)
class Cautions:
    sentences: tuple[str, ...]
    narrow_band: frozenset[str]
    """The labels of conditions that draw on recordings narrower than the evaluated speech."""


def sources_read(grid: Grid, corpus: Corpus) -> list[str]:
    """Lines for the terminal: the lists and columns that the corpus came from, and the rate."""
    lists = [f"Read: {'; '.join(corpus.used)}"] if corpus.used else []
    return [*lists, f"Sample rate: {grid.experiment.sample_rate:,} Hz"]


def audio_cautions(grid: Grid, corpus: Corpus, survey: Survey) -> Cautions:
    run_rate, sentences = grid.experiment.sample_rate, list(corpus.caveats)
    if unused := [name for name in corpus.passed_over if not _is_the_trial_list(name, grid)]:
        sentences.append(
            f"Found and not used: {'; '.join(unused)}. A table of utterances is read if you name "
            "it as the dataset, and a list of pairs if you name it as the protocol's trials."
        )
    takes = survey.takes.values()
    if mixed := sorted(take.name for take in takes if take.source.channels_differ):
        sentences.append(
            f"In {len(mixed):,} of {len(takes):,} utterances the channels hold different sounds, "
            f"as the sides of a call do, and were mixed down: {some_of(mixed, _MOST_NAMED)}. Give "
            "each speaker's side in a manifest's `channel` column."
        )
    speech = [(t.name, t.source.effective_rate) for t in takes if t.role != "background"]
    background = [(t.name, t.source.effective_rate) for t in takes if t.role == "background"]
    for found, what in ((speech, "utterances"), (background, "background utterances")):
        if narrow := _narrower(found, what, run_rate):
            sentences.append(
                f"The run is at {run_rate:,} Hz, but {narrow}. The empty band can change scores "
                "greatly: a lower sample rate treats all files alike."
            )
    speech_rate = min(median_low([rate for _, rate in speech] or [run_rate]), run_rate)
    sentences += _methods_short_of_band(grid, speech_rate)
    narrow_band, measured = set(), cache(_measured)
    for condition in (*grid.conditions, *grid.enrol_conditions):
        for part in condition.methods:
            source = getattr(part, "draws_on", ())
            drawn = background if source == "background" else list(map(measured, source))
            if narrow := _narrower(drawn, "recordings that it draws on", speech_rate):
                narrow_band.add(condition.label)
                sentences.append(
                    f"{condition.family or condition.label} is narrow-band: {narrow}, and the "
                    f"speech is at {speech_rate:,} Hz. Noise then leaves the upper band clean, "
                    "and a room response removes it. Use wider recordings, or a lower sample rate."
                )
    return Cautions(tuple(dict.fromkeys(sentences)), frozenset(narrow_band))


def _is_the_trial_list(name: str, grid: Grid) -> bool:
    """A reader names the lists that it left, from its folder. The protocol may read one."""
    read = filter(None, (grid.experiment.trial_list, grid.experiment.dev_list))
    folders = (p if p.is_dir() else p.parent for p in files_named(grid.dataset.parts[0]))
    found = {os.path.realpath(folder / name) for folder in folders}
    return not found.isdisjoint(map(os.path.realpath, read))


def _narrower(rates: Sequence[tuple[str, int]], what: str, than: int) -> str:
    """A clause that names those whose effective rate is lower, if any is."""
    narrow = sorted((rate, name) for name, rate in rates if rate < than)
    if not narrow:
        return ""
    names = some_of([name for _, name in narrow], _MOST_NAMED)
    return (
        f"{len(narrow):,} of the {len(rates):,} {what} stop at about "
        f"{narrow[-1][0] // 2:,} Hz ({names})"
    )


def _methods_short_of_band(grid: Grid, speech_rate: int) -> Iterator[str]:
    is_lowered = speech_rate == grid.experiment.sample_rate
    for method in (method for choice in grid.methods() for method in choice.methods):
        if (declared := getattr(method, "sample_rate", None) or 0) > speech_rate:
            yield (
                f"{method.name} is made for audio at {declared:,} Hz, and gets nothing above "
                f"{speech_rate // 2:,} Hz, so it may score worse than it can."
                + " If the corpus is wider, raise the sample rate."
                * is_lowered
            )


def _measured(path: Path) -> tuple[str, int]:
    start = read_audio(path, 0.0, min(audio_seconds(path), _MEASURED_SECONDS))
    return path.name, effective_rate(start)
