"""Describes a run's parts to the engine, and calls the user's own objects when it asks."""

import itertools
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from ._engine import Json, encode, figures
from ._protocols import Episode, Evaluator, Metric, System
from ._row import read_rows

# A system never sees the references, nor a record's response, which would pass for its own when it returns the example.
_WITHHELD = {"answer", "answers", "correct_letter", "test", "test_list", "instruction_id_list", "kwargs", "response"}
# The engine sends these itself, a request at a time.
_FROM_ENGINE = {"turns", "messages"}


class BuiltIn:
    """A part that the engine implements. Its attributes are its settings."""

    # The settings that the engine needs even of a subclass that is the user's own.
    _kept: tuple[str, ...] = ()

    def _base(self) -> Any:
        """Returns a copy that is of the built-in class itself, without what a user's subclass replaces."""
        ours = (cls for cls in type(self).__mro__ if cls.__module__.startswith("context_bench."))
        base: object = object.__new__(next(ours))
        vars(base).update(vars(self))
        return base


def describe(part: object, method: str) -> Json:
    """A subclass of a built-in part that replaces its method is the user's own."""
    if not callable(getattr(part, method, None)) or isinstance(part, type):
        raise TypeError(f"{part!r} must be an object with a method {method}")
    base = part._base() if isinstance(part, BuiltIn) else None
    if base is None:
        return {"kind": "own"}
    replaced = getattr(getattr(part, method), "__func__", None) is not getattr(type(base), method)
    settings = {key: value for key, value in vars(base).items() if value is not None}
    if replaced:
        return {key: value for key, value in settings.items() if key in base._kept} | {"kind": "own"}
    return settings | {"kind": type(base).__name__}


def changed(example: Mapping[str, Any], returned: Mapping[str, Any]) -> Json:
    changes = {k: v for k, v in returned.items() if k not in example or not _same(v, example[k])}
    if changes.get("response", "") is None:  # a model that answered with nothing
        changes["response"] = ""
    if changes.get("tools", ()) is None:
        changes["tools"] = []
    for key in ("question", "response"):
        if not isinstance(changes.get(key, ""), str):
            raise TypeError(f"process must return text for {key}, not {type(changes[key]).__name__}")
    if not isinstance(changes.get("context", ""), str):
        changes["context"] = _texts(changes["context"], "context", "text or a list of texts")
    if "passages" in changes and "response" not in changes:  # beside an answer they may be its sources, in any form
        changes["passages"] = _texts(changes["passages"], "passages", "a list of texts")
    return changes


def _texts(value: Any, key: str, form: str) -> list[str]:
    items = value.tolist() if hasattr(value, "tolist") else value
    if not isinstance(items, list | tuple):
        raise TypeError(f"process must return {form} for {key}, not {type(value).__name__}")
    for item in items:
        if not isinstance(item, str):
            raise TypeError(f"process must return {form} for {key}, but it holds an item of type {type(item).__name__}")
    return list(items)


@dataclass
class Processing:
    """A call of a system's process: the run and the request that it is for, and the example as it was given."""

    system: System
    run: Json
    request: Json
    example: Json


processing: ContextVar[Processing | None] = ContextVar("processing", default=None)


@dataclass
class Callbacks:
    systems: Sequence[Any] = ()  # each a System or a Memory
    evaluators: Sequence[Evaluator] = ()
    metrics: Sequence[Metric] = ()
    records: Sequence[Mapping[str, Any]] = ()
    episode: Callable[[dict[str, Any]], Episode] | None = None
    episodes: dict[int, Episode] = field(default_factory=dict)  # those under way
    numbers: Iterator[int] = field(default_factory=itertools.count)
    run: Json = field(default_factory=dict)
    # What the user's metrics returned for each system, numbers or not, and the first exception among them.
    computed: dict[str, Json] = field(default_factory=dict)
    failure: Exception | None = None

    def __call__(self, method: str, index: int, arguments: Json) -> object:
        return getattr(self, method)(index, **arguments)

    def process(self, index: int, example: Json, record: int | None, renamed: Json | None, request: Json) -> Json:
        if record is not None:
            hidden = _WITHHELD | _FROM_ENGINE
            for name, column in (renamed or {}).items():  # the engine has read these, and they may hold a reference
                hidden |= {name, column, column.split(".")[0]}
            if "passages" in example and isinstance(self.records[record].get("context"), str):
                hidden |= {"context"}  # it is a list written out as text, which the engine has read
            hidden = set(map(_fold, hidden))
            example |= {key: value for key, value in self.records[record].items() if _fold(key) not in hidden}
        # Lists and dicts are copied, so that a system which edits them in place cannot reach another's.
        given = {key: _copy(value) for key, value in example.items()}
        token = processing.set(Processing(self.systems[index], self.run, request, example))
        start = time.perf_counter()
        try:
            returned = _mapping(self.systems[index].process(given), "process")
        finally:
            processing.reset(token)
        return {"seconds": time.perf_counter() - start, "changes": changed(example, returned)}

    def connect(self, index: int, base_url: str, api_key: str) -> None:
        self.systems[index].connect(base_url, api_key)

    def add(self, index: int, scope: str, messages: list[Json], date: str | None) -> int | None:
        stored = self.systems[index].add(scope, messages, date)
        return stored if isinstance(stored, int) and not isinstance(stored, bool) else None

    def search(self, index: int, scope: str, query: str) -> list[str]:
        found = self.systems[index].search(scope, query)
        if found is None or isinstance(found, str | Mapping):
            raise TypeError(f"search must return a list of texts, not {type(found).__name__}")
        return list(found)

    def end(self, index: int, scope: str) -> None:
        getattr(self.systems[index], "end", lambda _: None)(scope)

    def score(
        self, index: int, record: int | None, changes: Json | None, response: str | None, example: Json | None = None
    ) -> dict[str, str]:
        original = self._original(record, example)
        processed = {key: value for key, value in original.items() if key != "response"} | (changes or {})
        if changes and "context" not in changes and _is_texts(changes.get("passages")):
            as_list = isinstance(original.get("context"), list | tuple)
            processed["context"] = changes["passages"] if as_list else "\n\n".join(changes["passages"])
        if response is not None:
            processed["response"] = response
        return figures(_mapping(self.evaluators[index].score(original, processed), "score"))

    def _original(self, record: int | None, example: Json | None) -> Json:
        if record is not None:
            return dict(self.records[record])
        original = {"context": "", "question": "", **(example or {})}
        if "answers" in original:
            original["answer"] = original["answers"][0]
        return original

    def start(self, _: int, record: int | None, example: Json | None = None) -> int:
        assert self.episode is not None
        number = next(self.numbers)
        self.episodes[number] = self.episode(_copy(self._original(record, example)))  # it may change what it is given
        return number

    def next(self, number: int, reply: Json) -> list[Mapping[str, Any]]:
        said = self.episodes[number].next({"tool_calls": [], **reply, "content": reply.get("content") or ""})
        if isinstance(said, str | Mapping):
            raise TypeError(f"next must return a list of messages or None, not a {type(said).__name__}")
        return list(said or ())

    def close(self, number: int) -> None:
        getattr(self.episodes.pop(number), "close", lambda: None)()

    def compute(self, index: int, rows: list[Json]) -> dict[str, str]:
        try:
            values = _mapping(self.metrics[index].compute(read_rows(rows)), "compute")
        except Exception as failure:
            self.failure = self.failure or failure
            raise
        self.computed.setdefault(rows[0]["system"], {}).update(values)
        return figures(values)


def _is_texts(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _fold(name: object) -> str:
    return str(name).strip().lower().replace(" ", "_").replace("-", "_")


def _copy(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _copy(item) for key, item in value.items()}
    return [_copy(item) for item in value] if isinstance(value, list) else value


def _same(a: object, b: object) -> bool:
    return a is b or encode(a) == encode(b)


def _mapping(returned: object, method: str) -> Mapping[str, Any]:
    if not isinstance(returned, Mapping):
        raise TypeError(f"{method} must return a dict, not {type(returned).__name__}")
    return returned
