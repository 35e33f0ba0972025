"""Gives trials the attributes that `--by` names: from the corpus, or afterwards from a table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from speakerbench.contracts.corpus import Corpus, Utterance
from speakerbench.errors import InputError, some_of
from speakerbench.io.names import positions_among
from speakerbench.io.tables import read_table
from speakerbench.io.utterances import HEADINGS
from speakerbench.protocol.clips import Take
from speakerbench.protocol.protocol import Protocol
from speakerbench.results.attributes import DURATION, Grouping, Rows, column_named, with_attributes
from speakerbench.results.run import Run
from speakerbench.results.trials import Details, Trials

_CORPUS = "the corpus"


def require_columns(corpus: Corpus, by: Sequence[str]) -> None:
    """Refuse a misspelt column before any audio is read."""
    if named := [each.column for each in map(Grouping.parse, by) if each.column != DURATION]:
        columns = {name for utterance in corpus.utterances for name in _row(utterance)}
        tables = [name for name in corpus.passed_over if name.endswith(("csv", "tsv"))]
        unread = f", unless --dataset names {' or '.join(tables)}," * bool(tables)
        for name in named:
            column_named(name, columns | {DURATION}, _CORPUS + unread)


def described_trials(
    protocol: Protocol, corpus: Corpus, by: Sequence[str], sample_rate: int
) -> Trials:
    """The protocol's trials, with their durations and the attributes that `by` names."""
    probes = [(probe,) for each in protocol.rounds for probe in each.probes]
    models = [model.takes for each in protocol.rounds for model in each.models]
    probe, model = (
        Details(np.array([sum(t.clip.samples for t in own) / sample_rate for own in side], "f4"))
        for side in (probes, models)
    )
    trials = replace(protocol.trials(), probe_details=probe, model_details=model)
    if not by:
        return trials
    rows = {(str(u.path), u.start, u.end, u.channel): _row(u) for u in corpus.utterances}

    def rows_of(takes: Sequence[Take]) -> Rows:
        sources = (piece.source for take in takes for piece in take.clip.pieces)
        return [rows[each.path, each.start, each.end, each.channel] for each in sources]

    return with_attributes(trials, by, [*map(rows_of, probes)], [*map(rows_of, models)], _CORPUS)


def with_groups(run: Run, by: Sequence[str], utterances: Path | None) -> Run:
    """A finished run with further groupings, by what it has stored or by a table's columns."""
    if utterances and not by:
        raise InputError(f"say which columns of {utterances.name} to group by, as in --by gender.")
    if not by:
        return run
    if utterances and not all(protocol.speakers for protocol in run.record.protocols):
        raise InputError(
            "This run does not know who speaks, and its report cannot add that. Repeat `score` "
            f"with --utterances {utterances.name} and --by."
        )
    origin = utterances.name if utterances else "without --utterances, the run"
    trials = {
        label: with_attributes(
            own, by, *(_listed(utterances, own) if utterances else ([], [])), origin
        )
        for label, own in run.trials.items()
    }
    return replace(run, trials=trials)


def _listed(path: Path, trials: Trials) -> tuple[list[Rows], list[Rows]]:
    """The rows of the probes and of the models. What has none of its own has its speaker's."""
    table = read_table(path, {"speaker": HEADINGS["speaker"]}, {"id": HEADINGS["id"]})
    columns = {**table.others, **table.columns}
    by_id: dict[str, list[Mapping[str, str]]] = {}
    by_speaker: dict[str, list[Mapping[str, str]]] = {}
    for cells in zip(*columns.values(), strict=True):
        row = dict(zip(columns, cells, strict=True))
        by_id.setdefault(row.get("id", ""), []).append(row)
        # How long a speaker's other utterances are says nothing of this one.
        lasting = {name: cell for name, cell in row.items() if name.casefold() != DURATION}
        by_speaker.setdefault(row["speaker"], []).append(lasting)
    ids = list(by_id)

    def rows(names: list[str], speakers: list[str]) -> list[Rows]:
        found = zip(positions_among(ids, names).tolist(), speakers, strict=True)
        return [by_id[ids[at]] if at >= 0 else by_speaker.get(who, []) for at, who in found]

    probes = rows(trials.probes.tolist(), trials.speakers[trials.probe_speaker].tolist())
    if not any(probes):
        names, speakers = (some_of(own.tolist(), 2) for own in (trials.probes, trials.speakers))
        raise InputError(
            f"{path.name} names none of the run's probes ({names}) and none of its speakers "
            f"({speakers}). Give a table that spells them so."
        )
    return probes, rows(trials.models.tolist(), trials.speakers[trials.model_speaker].tolist())


def _row(utterance: Utterance) -> dict[str, str]:
    own = {"speaker": utterance.speaker, "session": utterance.session, "text": utterance.text}
    return {name: str(value) for name, value in {**own, **utterance.attributes}.items() if value}
