"""The rate that a corpus is run at where the user names none."""

import heapq
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from speakerbench.cache.keys import key_of
from speakerbench.contracts.corpus import Utterance
from speakerbench.errors import InputError
from speakerbench.experiment import HIGHEST_DEFAULT_RATE_HZ, LOWEST_RATE_HZ
from speakerbench.io.audio import audio_header
from speakerbench.protocol.grid import Grid

# So many draws all fall on a rate that is not the commonest once in a million corpora, at most.
_FIRST_HEADERS = 20
_MOST_HEADERS = 5000


def at_corpus_rate(grid: Grid, utterances: Sequence[Utterance]) -> Grid:
    """The grid, with the utterances' commonest rate unless its experiment names one."""
    if "sample_rate" in grid.experiment.model_fields_set:
        return grid
    settled = {"sample_rate": commonest_rate(utterances)}
    return replace(grid, experiment=grid.experiment.model_copy(update=settled))


def commonest_rate(utterances: Sequence[Utterance]) -> int:
    """Of the evaluated speech, with every rate over 16 kHz counted as that. A tie goes lower.

    The headers that are read are drawn by name, so the order of rows and the folder play no part.
    """
    evaluated = [each for each in utterances if each.role not in ("background", "dev")]
    drawn = heapq.nsmallest(
        _MOST_HEADERS,
        evaluated or utterances,
        key=lambda each: key_of(each.speaker, each.session, each.id, each.path.name, each.start),
    )
    header, counts = cache(audio_header), Counter[int]()
    for utterance in drawn:
        with suppress(InputError):  # the survey reports bad files
            rate = header(utterance.path).sample_rate
            counts[min(max(rate, LOWEST_RATE_HZ), HIGHEST_DEFAULT_RATE_HZ)] += 1
        if len(counts) == 1 and counts.total() == _FIRST_HEADERS:
            break
    return max(sorted(counts), key=counts.__getitem__, default=HIGHEST_DEFAULT_RATE_HZ)
