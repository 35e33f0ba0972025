"""Keeps background, dev and test speakers apart."""

from collections.abc import Set

from speakerbench.protocol.leaks import Leak


def role_leaks(background: Set[str], dev: Set[str], test: Set[str]) -> list[Leak]:
    """One leak for each speaker who has two of the roles."""
    return [
        Leak(
            f"leak: the {role} speaker {who} is also {other}: drop one role",
            f"the {role} speaker {who}",
            is_of_the_audio=False,
        )
        for role, other, both in (
            ("background", "enrolled or tested", background & test),
            ("dev", "enrolled or tested", dev & test),
            ("background", "a dev speaker", background & dev),
        )
        for who in sorted(both)
    ]
