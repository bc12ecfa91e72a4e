"""The system behind an OpenAI-compatible endpoint."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from ._callbacks import BuiltIn
from ._engine import EngineError
from ._evaluate import evaluate


class OpenAIProxy(BuiltIn):
    """An OpenAI-compatible endpoint. What is left as None has the command line's default.

    Without `api_key`, OPENAI_API_KEY goes only to loopback and to OpenAI's own API. Without `name`, it is named after
    its host; in a run where hosts collide, the port and then the path are added.
    """

    def __init__(
        self,
        base_url: str,
        model: str | None = None,
        name: str | None = None,
        api_key: str | None = None,
        system_prompt: str | None = None,
        extra_body: Mapping[str, Any] | None = None,
        timeout: float | None = None,
        max_retries: int | None = None,
    ) -> None:
        self.base_url = base_url
        self.model = model
        self.name = name or urlsplit(base_url).hostname or "proxy"
        self._derived_name = None if name else self.name
        self.api_key = api_key
        self.system_prompt = system_prompt
        self.extra_body = extra_body
        self.timeout = timeout
        self.max_retries = max_retries

    def process(self, example: dict[str, Any]) -> dict[str, Any]:
        """Asks one example, for a system of your own that wraps the endpoint. `evaluate` does not come this way."""
        (row,) = evaluate([self._base()], [example], metrics=[], evaluators=[_Unscored()], progress=False)
        if row.error:
            raise EngineError(row.error)
        return {**example, "response": row.response}


class _Unscored:
    """Keeps the engine from warning that nothing will be scored."""

    def score(self, original: dict[str, Any], processed: dict[str, Any]) -> dict[str, float]:
        return {}
