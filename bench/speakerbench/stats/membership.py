"""Which trials belong to which group."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from speakerbench.contracts.arrays import Indices
from speakerbench.errors import InputError, suggestion
from speakerbench.results.attributes import DURATION, Grouping
from speakerbench.results.trials import Trials


@dataclass(frozen=True, eq=False)
class Membership:
    names: list[str]
    probe_group: Indices
    """For each probe, a position in `names`, or -1 where its value is unknown."""
    model_group: Indices | None
    """The same for each model, if the attribute is the speaker's. Else the probe alone decides."""

    @classmethod
    def of(cls, trials: Trials, grouping: Grouping) -> "Membership":
        """Raises `InputError` if the trials lack what the grouping needs."""
        stored = trials.probe_details.attributes
        if grouping.column == DURATION:
            return _by_duration(trials, grouping.edges)
        if grouping.column not in stored:
            raise InputError(
                f"The run has not stored the column '{grouping.column}'. Of those that it has: "
                f"{suggestion(grouping.column, stored)} To add one, use `speakerbench report RUN "
                "--utterances FILE --by COLUMN`."
            )
        probes, models = stored[grouping.column], trials.model_details.attributes[grouping.column]
        names = sorted(set(probes.tolist()) - {""}, key=_natural)
        position = {name: at for at, name in enumerate(names)}
        probe_group, model_group = (
            np.array([position.get(value, -1) for value in side.tolist()], np.intp)
            for side in (probes, models)
        )
        speakers = np.concatenate((trials.probe_speaker, trials.model_speaker))
        is_speakers = _follows_speaker(speakers, np.concatenate((probes, models)))
        return cls(names, probe_group, model_group if is_speakers else None)

    def pairs(self, trials: Trials, by_probe: bool = False) -> Iterator[Indices]:
        """Each group's pairs, in order. With `by_probe`, whichever model they have."""
        group = self.probe_group[trials.probe]
        if self.model_group is not None and not by_probe:
            group[group != self.model_group[trials.model]] = -1
        order = np.argsort(group, kind="stable")
        edges = group[order].searchsorted(np.arange(len(self.names) + 1))
        return (order[first:last] for first, last in pairwise(edges))


def among(trials: Trials, pairs: Indices, identification: bool) -> Trials:
    """Those pairs alone. Speakers keep their positions, so that two groups' estimates pair up."""
    probes, probe = np.unique(trials.probe[pairs], return_inverse=True)
    _, first, repeated = np.unique(trials.originals[probes], return_index=True, return_inverse=True)
    return Trials(
        speakers=trials.speakers,
        models=trials.models,
        model_speaker=trials.model_speaker,
        probes=trials.probes[probes],
        probe_speaker=trials.probe_speaker[probes],
        probe=probe.astype(np.int32),
        model=trials.model[pairs],
        target=trials.target[pairs],
        identification=identification,
        original=first[repeated].astype(np.int32),
    )


def _follows_speaker(speakers: NDArray[np.int32], values: NDArray[np.str_]) -> bool:
    """Whether most speakers have one value, so that a slip in a few rows changes nothing."""
    known = values != ""
    speakers, codes = speakers[known], np.unique(values[known], return_inverse=True)[1]
    distinct = np.bincount(np.unique(np.stack((speakers, codes)), axis=1)[0])
    several_times = np.bincount(speakers) > 1
    return bool(2 * (distinct > 1).sum() < max(several_times.sum(), 1))


def _by_duration(trials: Trials, edges: tuple[float, ...]) -> Membership:
    seconds = trials.probe_details.seconds
    if seconds is None or np.isnan(seconds).all():
        raise InputError(
            "The run has not stored its probes' durations. To add them, use `speakerbench report "
            "RUN --utterances FILE --by duration`, with a column `duration` in FILE."
        )
    if not edges:
        quartiles = np.nanquantile(seconds[np.unique(trials.originals)], (0.25, 0.5, 0.75))
        # Rounded, so that a group's name says exactly what it holds.
        edges = tuple(sorted({float(f"{edge:.3g}") for edge in quartiles}))
    names = [f"{low:g} to {high:g} s" for low, high in pairwise(edges)]
    names = [f"under {edges[0]:g} s", *names, f"{edges[-1]:g} s or more"]
    bins = np.array(edges, np.float32).searchsorted(seconds, "right")
    held = np.unique(bins[~np.isnan(seconds)])
    group = np.where(np.isnan(seconds), -1, held.searchsorted(bins))
    return Membership([names[at] for at in held], group, None)


def _natural(text: str) -> tuple[str, str]:
    """Age 9 comes before age 10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), text), text
