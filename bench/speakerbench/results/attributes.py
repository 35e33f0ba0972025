"""What `--by` names, and the attributes that a run stores for it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from speakerbench.contracts.arrays import Float32
from speakerbench.errors import InputError, some_of, suggestion
from speakerbench.io.tables import parse_number
from speakerbench.results.trials import Details, Trials

DURATION = "duration"
_WITH_EDGES = re.compile(r"duration\s*\(\s*(?:edges\s*=\s*)?\[?(.*?)\]?\s*\)", re.IGNORECASE)

Rows: TypeAlias = Sequence[Mapping[str, str]]
"""The utterances of one probe or model, each as its values by column."""


@dataclass(frozen=True)
class Grouping:
    """A column, or the probe's duration."""

    column: str
    edges: tuple[float, ...] = ()
    """Between the groups of `DURATION`, in seconds. Without them, its quartiles."""

    @classmethod
    def parse(cls, text: str) -> "Grouping":
        """From `gender`, `duration` or `duration(2, 4)`."""
        text = text.strip()
        if not (found := _WITH_EDGES.fullmatch(text)):
            return cls(DURATION if text.casefold() == DURATION else text)
        edges = sorted(set(map(parse_number, found[1].split(","))))
        if not all(0 < edge < np.inf for edge in edges):
            raise InputError(f"by {text}: the edges must be seconds above 0, as in duration(2, 4).")
        return cls(DURATION, tuple(edges))

    @property
    def label(self) -> str:
        edges = ", ".join(f"{edge:g}" for edge in self.edges)
        return f"{self.column}({edges})" if edges else self.column


def with_attributes(
    trials: Trials, by: Iterable[str], probes: Sequence[Rows], models: Sequence[Rows], origin: str
) -> Trials:
    """The trials with the groupings `by` added, and with no column that those do not name.

    `probes` and `models` hold, for each, the rows of its utterances: none where it has none. A
    column `duration` gives the seconds that the trials lack. `origin` names the table in errors.
    """
    known = dict.fromkeys(name for rows in (*probes, *models) for row in rows for name in row)
    labels, probe, model = list(trials.by), trials.probe_details, trials.model_details
    for grouping in map(Grouping.parse, by):
        is_stored = grouping.column in probe.attributes and grouping.column not in known
        if is_stored or (grouping.column == DURATION and probe.seconds is not None):
            labels.append(grouping.label)
            continue
        column = column_named(grouping.column, known, origin)
        if not any(row.get(column) for rows in probes for row in rows):
            raise InputError(f"{origin} has no value of '{column}' for any probe.")
        if grouping.column == DURATION:
            probe = replace(probe, seconds=_seconds(probes, column, origin))
            model = replace(model, seconds=_seconds(models, column, origin))
        else:
            grouping = Grouping(column)
            probe, model = _with_column(probe, probes, column), _with_column(model, models, column)
        labels.append(grouping.label)
    return replace(
        trials, by=tuple(dict.fromkeys(labels)), probe_details=probe, model_details=model
    )


def column_named(name: str, columns: Iterable[str], origin: str) -> str:
    """The column as the table spells it, which may be in another case."""
    columns = list(columns)
    alike = [column for column in columns if column.casefold() == name.casefold()]
    if name not in alike and len(alike) != 1:
        raise InputError(
            f"{origin} has no column '{name}' to group by. {suggestion(name, columns)}"
        )
    return name if name in alike else alike[0]


def with_details_of(trials: Trials, other: Trials) -> tuple[Trials, list[str]]:
    """Adds what another run stored of the same trials. Also gives the columns that disagree."""
    sides, disputed = {}, set[str]()
    for side in ("probe_details", "model_details"):
        own, theirs = getattr(trials, side), getattr(other, side)
        attributes = dict(own.attributes)
        for name, values in theirs.attributes.items():
            held = attributes.get(name, values)
            attributes[name] = np.where(held == "", values, held)
            if ((attributes[name] != values) & (values != "")).any():
                disputed.add(name)
        sides[side] = Details(theirs.seconds if own.seconds is None else own.seconds, attributes)
    by = tuple(dict.fromkeys(trials.by + other.by))
    probe, model = sides.values()
    return replace(trials, by=by, probe_details=probe, model_details=model), sorted(disputed)


def _with_column(details: Details, owners: Sequence[Rows], column: str) -> Details:
    values = ({row.get(column, "") for row in rows} - {""} for rows in owners)
    agreed = np.array([own.pop() if len(own) == 1 else "" for own in values])
    return replace(details, attributes={**details.attributes, column: agreed})


def _seconds(owners: Sequence[Rows], column: str, origin: str) -> Float32:
    texts = [[row.get(column, "") for row in rows] or [""] for rows in owners]
    if bad := sorted({t for own in texts for t in own if t and not 0 <= parse_number(t) < np.inf}):
        raise InputError(f"{origin}: the column '{column}' must hold seconds, not {some_of(bad)}.")
    return np.array([sum(map(parse_number, own)) for own in texts], np.float32)
