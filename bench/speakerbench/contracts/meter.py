"""Processor time by piece of work, so that each system is charged as if it ran alone."""

import time
from collections.abc import Callable, Hashable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeAlias, TypeVar

T = TypeVar("T")
Charges: TypeAlias = dict[Hashable, float]


@dataclass
class _Account:
    charges: Charges = field(default_factory=dict)
    nested_seconds: float = 0.0


_open_account: ContextVar[_Account | None] = ContextVar("account", default=None)


def metered(work: Hashable, compute: Callable[[], T]) -> tuple[T, Charges]:
    """Compute a value, with its own seconds under `work` and those of the shared work it used."""
    account, outer = _Account(), _open_account.get()
    token = _open_account.set(account)
    started = time.process_time()
    try:
        value = compute()
    finally:
        _open_account.reset(token)
    seconds = time.process_time() - started
    account.charges[work] = seconds - account.nested_seconds
    if outer is not None:
        outer.nested_seconds += seconds
    return value, account.charges


def excuse(seconds: float) -> None:
    """Take time that is spent once a machine, such as compiling, off the work being metered."""
    account = _open_account.get()
    if account is not None:
        account.nested_seconds += seconds


def charge(charges: Charges) -> None:
    """Record that the work being metered used a shared result."""
    account = _open_account.get()
    if account is not None:
        account.charges.update(charges)
