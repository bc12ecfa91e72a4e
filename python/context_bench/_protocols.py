"""What a user's own objects look like. They need not inherit from anything."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from ._row import EvalRow


class System(Protocol):
    @property
    def name(self) -> str: ...

    def process(self, example: dict[str, Any]) -> Mapping[str, Any]:
        """Returns a changed `context`, `passages`, `messages` or `tools`, a `response`, or both.

        The example has no references. A returned `context` may be text or a list of passages.
        """
        ...


SystemFunction = Callable[[dict[str, Any]], Mapping[str, Any]]
"""A function that does what `System.process` does."""


class Table(Protocol):
    """A DataFrame of pandas or Polars, a pyarrow Table, or a Hugging Face dataset."""

    @property
    def shape(self) -> tuple[int, ...]: ...


class Memory(Protocol):
    """A memory layer. Its methods are called one at a time.

    It may also have `end(scope)`, and `connect(base_url, api_key)`, which is called first and says where to send its
    own calls to a model. Without `connect`, its cost is marked as partial.
    """

    @property
    def name(self) -> str: ...

    def add(self, scope: str, messages: list[dict[str, str]], time: str | None, /) -> int | None:
        """Takes the next part of the history `scope`, dated in RFC 3339. It may return how many memories it stored."""
        ...

    def search(self, scope: str, query: str, /) -> Sequence[str]:
        """Returns what is remembered about the query, best first."""
        ...


class Evaluator(Protocol):
    def score(self, original: dict[str, Any], processed: dict[str, Any]) -> Mapping[str, float]:
        """Returns scores by name. `processed` is `original` with the system's changes and the `response`."""
        ...


class Metric(Protocol):
    def compute(self, rows: list[EvalRow]) -> Mapping[str, Any]:
        """Returns figures by name, from one system's rows."""
        ...


class Episode(Protocol):
    """One system's way through one record. If it has a method `close`, that is called however it ends."""

    def next(self, reply: dict[str, Any]) -> Sequence[Mapping[str, Any]] | None:
        """Returns the tool results or user turns that follow the model's reply, or nothing to have that reply scored.

        All are messages of OpenAI's chat protocol. The reply always has `content` and `tool_calls`.
        """
        ...
