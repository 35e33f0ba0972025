"""The exceptions that users and plugins meet."""

import difflib
from collections.abc import Iterable, Sequence

_MOST_FAULTS_SHOWN = 50


class InputError(Exception):
    """Something that the user gave is wrong. Each argument is one fault; the CLI exits with 2."""

    def __str__(self) -> str:
        if len(self.args) == 1:
            return str(self.args[0])
        lines = [f"- {fault}" for fault in self.args[:_MOST_FAULTS_SHOWN]]
        if len(self.args) > _MOST_FAULTS_SHOWN:
            lines.append(f"... and {len(self.args) - _MOST_FAULTS_SHOWN} more")
        return "\n".join([f"{len(self.args)} faults:", *lines])


class NotApplicable(Exception):
    """Raised by a method for a cell that cannot make sense. The message is the cell's reason."""


class ContractError(Exception):
    """A plugin returned something that its contract does not allow."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return a sentence that lists the `known` names, and offers the one nearest to `name`."""
    choices = sorted(known)
    if not choices:
        return "There are none."
    by_lower_case = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.5)
    listed = f"Choose from: {', '.join(choices)}."
    return f"Did you mean '{by_lower_case[nearest[0]]}'? {listed}" if nearest else listed


def some_of(names: Sequence[str], most: int = 10) -> str:
    """The first few names, and a count of the rest."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
