"""The regression gate: is the new run worse than the base?"""

from speakerbench.commands.compare.comparing import assert_no_regression, compare
from speakerbench.commands.compare.judging import TOLERANCE
from speakerbench.commands.compare.verdict import Check, Verdict

__all__ = ["TOLERANCE", "Check", "Verdict", "assert_no_regression", "compare"]
