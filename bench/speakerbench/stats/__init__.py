"""From scores to verdicts: metrics, intervals, paired tests and rankings."""

from speakerbench.stats.findings import POOLED, Analysis, analyse

__all__ = ["POOLED", "Analysis", "analyse"]
