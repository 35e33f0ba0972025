"""The regression gate: is the new run worse than the base?"""

from speakerbench.commands.compare.comparing import assert_no_regression, compare
from speakerbench.commands.compare.judging import TOLERANCE
from speakerbench.commands.compare.verdict import GateCheck, GateVerdict

__all__ = ["TOLERANCE", "GateCheck", "GateVerdict", "assert_no_regression", "compare"]
