"""The regression gate: is the new run worse than the base?"""

from speakerbench.gate.comparing import assert_no_regression, compare
from speakerbench.gate.judging import TOLERANCE
from speakerbench.gate.verdict import Check, Verdict

__all__ = ["TOLERANCE", "Check", "Verdict", "assert_no_regression", "compare"]
