"""The system behind an OpenAI-compatible endpoint."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from . import _engine
from ._callbacks import BuiltIn, changed, describe, processing


class OpenAIProxy(BuiltIn):
    """An OpenAI-compatible endpoint. What is left as None has the command line's default.

    Without `api_key`, OPENAI_API_KEY goes only to loopback and to OpenAI's own API. Without `name`, it is named after
    its host; in a run where hosts collide, the port and then the path are added.
    """

    _kept = ("base_url", "model", "api_key", "system_prompt", "extra_body", "timeout", "max_retries")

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
        """Asks one example, for a system of your own that wraps the endpoint. `evaluate` does not come this way.

        In a run, a subclass asks with the run's settings. An endpoint that another system holds gets its `context_as`.
        """
        now = processing.get()
        job: _engine.Json = {"endpoint": describe(self._base(), "process"), "request": now.request if now else {}}
        if now is not None and now.system is self:
            job |= {"run": now.run, "changes": changed(now.example, {"context": "", "question": "", **example})}
        else:
            job["request"] = {"context_as": job["request"].get("context_as"), "history": example.get("messages")}
            job["changes"] = {key: example.get(key) for key in ("context", "question", "tools")}
            if "context" not in (changes := changed(now.example if now else {}, example)) and "passages" in changes:
                job["changes"]["context"] = changes["passages"]
        return {**example, "response": _engine.value(_engine.run({"ask": job}))}
