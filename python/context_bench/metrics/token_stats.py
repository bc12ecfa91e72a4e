"""Ranks systems on quality against cost."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .. import _engine
from ._builtin import BuiltInMetric


@dataclass
class ParetoRank(BuiltInMetric):
    """pareto_rank: 1 plus the number of systems that dominate one. `score` stands for `mean_score`."""

    quality_field: str = "score"
    cost_field: str = "cost_of_pass"

    @staticmethod
    def rank_systems(
        summary: Mapping[str, Mapping[str, Any]], quality_field: str = "mean_score", cost_field: str = "cost_of_pass"
    ) -> dict[str, int]:
        """Ranks the systems of a summary. Ties share a rank, and a system with an unknown figure is left out."""
        figures = {system: _engine.figures(values) for system, values in summary.items()}
        ranks = _engine.value(_engine.run({"rank": figures, "quality": quality_field, "cost": cost_field}))
        return {system: ranks[system] for system in summary if system in ranks}
