"""The engine's evaluators. Each scores only the examples that it fits."""

from typing import Any

from ._callbacks import BuiltIn
from ._engine import EngineError
from ._evaluate import evaluate

__all__ = [
    "AnswerQuality",
    "CodeExecution",
    "IFEvalChecker",
    "LLMJudge",
    "MathEquivalence",
    "MultipleChoiceAccuracy",
    "NLILabelMatch",
    "SummarizationQuality",
]


class _Evaluator(BuiltIn):
    def score(self, original: dict[str, Any], processed: dict[str, Any]) -> dict[str, float]:
        """Scores one response, for an evaluator of your own that builds on this one. It starts the engine each time."""
        record = {"context": "", "question": "?", **original}
        (row,) = evaluate([_Fixed(processed.get("response") or "")], [record], [self._base()], [], progress=False)
        if row.score_error:
            raise EngineError(row.score_error)
        return row.scores


class _Fixed:
    name = "response"

    def __init__(self, response: str) -> None:
        self.response = response

    def process(self, example: dict[str, Any]) -> dict[str, Any]:
        return {"response": self.response}


class AnswerQuality(_Evaluator):
    """f1, exact_match, recall and contains."""


class SummarizationQuality(_Evaluator):
    """rouge_l_precision, rouge_l_recall, rouge_l_f1, rouge_1_f1 and rouge_2_f1."""


class MultipleChoiceAccuracy(_Evaluator):
    """mc_accuracy."""


class MathEquivalence(_Evaluator):
    """math_equiv."""


class NLILabelMatch(_Evaluator):
    """nli_accuracy."""


class IFEvalChecker(_Evaluator):
    """ifeval_strict and ifeval_loose."""


class CodeExecution(_Evaluator):
    """pass_at_1. Model-written code runs in a sandbox, unless `unsafe_no_sandbox` is set."""

    def __init__(self, *, unsafe_no_sandbox: bool = False) -> None:
        self.unsafe_no_sandbox = unsafe_no_sandbox


class LLMJudge(_Evaluator):
    """judge_score: a model's rating from 1 to 5, as (rating - 1) / 4. The arguments are as for `OpenAIProxy`."""

    def __init__(
        self,
        base_url: str,
        model: str | None = None,
        api_key: str | None = None,
        timeout: float | None = None,
        max_retries: int | None = None,
    ) -> None:
        self.base_url = base_url
        self.model = model
        self.api_key = api_key
        self.timeout = timeout
        self.max_retries = max_retries
