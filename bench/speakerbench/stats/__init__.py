"""From scores to verdicts: metrics, intervals, paired tests and rankings."""

from speakerbench.stats.comparisons import POOLED
from speakerbench.stats.findings import Analysis, analyse

__all__ = ["POOLED", "Analysis", "analyse"]
