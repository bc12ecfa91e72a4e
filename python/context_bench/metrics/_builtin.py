"""The metrics of one system's rows."""

from dataclasses import dataclass
from typing import Any

from .._callbacks import BuiltIn
from .._result import summarize
from .._row import EvalRow


class BuiltInMetric(BuiltIn):
    def compute(self, rows: list[EvalRow]) -> dict[str, Any]:
        """Returns the figures of rows, for a metric of your own that builds on this one."""
        saved = {"config": {"systems": [{"name": ""}]}, "rows": [vars(row) | {"system": ""} for row in rows]}
        return summarize(saved, [self._base()]).summary[""]


@dataclass
class MeanScore(BuiltInMetric):
    """mean_score, with its interval."""

    score_field: str | None = None


@dataclass
class PassRate(BuiltInMetric):
    """pass_rate: the share of examples that score at least `threshold`."""

    threshold: float = 0.7
    score_field: str | None = None


@dataclass
class CompressionRatio(BuiltInMetric):
    """compression_ratio: the share of prompt tokens that did not reach the model."""


@dataclass
class CostOfPass(BuiltInMetric):
    """cost_of_pass: billed tokens for each example that passes."""

    threshold: float = 0.7
    score_field: str | None = None


@dataclass
class Latency(BuiltInMetric):
    """latency_mean, latency_median, latency_p95 and latency_p99, in seconds."""


@dataclass
class PerDatasetBreakdown(BuiltInMetric):
    """dataset:NAME, the mean score on each dataset."""

    score_field: str | None = None
