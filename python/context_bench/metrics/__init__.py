"""The engine's metrics. A `score_field` of None is the main score: that of `MeanScore`, or else each example's own."""

from ._builtin import CompressionRatio, CostOfPass, Latency, MeanScore, PassRate, PerDatasetBreakdown
from .token_stats import ParetoRank

__all__ = ["CompressionRatio", "CostOfPass", "Latency", "MeanScore", "ParetoRank", "PassRate", "PerDatasetBreakdown"]
