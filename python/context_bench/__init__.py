"""Benchmark systems that change an LLM's context. The work is done by the Go engine that this package carries."""

from ._engine import BadInputError, EngineError
from ._evaluate import GateError, RunError, evaluate, load
from ._protocols import Episode, Evaluator, Memory, Metric, System
from ._proxy import OpenAIProxy
from ._result import EvalResult
from ._row import EvalRow

__all__ = [
    "BadInputError",
    "EngineError",
    "Episode",
    "EvalResult",
    "EvalRow",
    "Evaluator",
    "GateError",
    "Memory",
    "Metric",
    "OpenAIProxy",
    "RunError",
    "System",
    "evaluate",
    "load",
]
