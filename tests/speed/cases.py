"""One row of the speed table: a piece of work, our way of doing it, and the peers' ways."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Case:
    """Equal work for us and for each peer. A ratio is a peer's time over ours.

    Attributes:
        work: What is done, such as ``"MFCC"``.
        size: The input, such as ``"3 s"``.
        ours: Does the work once. Its input is made beforehand.
        peers: The same work by others, by name, or the seconds that it is known to take.
        at_least: The ratio to reach against the fastest peer.
        aim: The ratio hoped for against the fastest peer.
        at_least_by_peer: Ratios to reach against single peers, where they have their own.
    """

    work: str
    size: str
    ours: Callable[[], object]
    peers: Mapping[str, Callable[[], object] | float]
    at_least: float | None = None
    aim: float | None = None
    at_least_by_peer: Mapping[str, float] = field(default_factory=dict)
