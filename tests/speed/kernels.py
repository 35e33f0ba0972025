"""Kernels beside their peers, in one process and on one thread."""

from collections.abc import Iterator, Sequence
from importlib import import_module

from tests.speed.cases import Case
from tests.speed.table import Comparison
from tests.speed.timing import side_by_side


def rows(module: str) -> Iterator[tuple[str, ...]]:
    for case in import_module(f"tests.speed.{module}").cases():
        yield from case_rows(case)


def case_rows(case: Case) -> Iterator[tuple[str, ...]]:
    timed = iter(side_by_side([case.ours, *filter(callable, case.peers.values())]))
    ours, theirs = next(timed), [next(timed) if callable(x) else x for x in case.peers.values()]
    return (row.cells() for row in judged(case, ours, theirs))


def judged(case: Case, seconds: float, peer_seconds: Sequence[float]) -> Iterator[Comparison]:
    """One row for each peer. The case's own targets stand against the fastest."""
    for peer, theirs in zip(case.peers, peer_seconds, strict=True):
        at_least, aim = (case.at_least, case.aim) if theirs == min(peer_seconds) else (None, None)
        at_least = case.at_least_by_peer.get(peer, at_least)
        yield Comparison(case.work, case.size, seconds, peer, theirs, at_least, aim)
