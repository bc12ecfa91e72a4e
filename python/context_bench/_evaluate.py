"""The entry point."""

import itertools
import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

from . import _engine
from ._callbacks import Callbacks, describe
from ._engine import BadInputError, EngineError, Json
from ._protocols import Evaluator, Metric, System
from ._result import EvalResult, describe_metrics

Source = str | os.PathLike[str]


class RunError(EngineError):
    """The run could not go on. `result` holds what was finished."""

    def __init__(self, message: str, result: EvalResult) -> None:
        super().__init__(message)
        self.result = result


def evaluate(
    systems: Iterable[System],
    dataset: Source | Iterable[Mapping[str, Any]] | Iterable[Source],
    evaluators: Iterable[Evaluator] | None = None,
    metrics: Iterable[Metric] | None = None,
    max_examples: int | None = None,
    progress: bool = True,
    *,
    max_workers: int | None = None,
    cache_dir: Source | None = None,
    upstream: str | System | None = None,
    model: str | None = None,
    context_as: Literal["system", "user", "tool"] = "system",
    text_fields: object = None,
) -> EvalResult:
    """Puts every example to every system, scores the replies and summarizes them.

    Args:
        systems: `OpenAIProxy` objects, or your own with `.name` and `.process(example)`.
        dataset: Records as dicts, or a built-in name or a path, or a list of those.
        evaluators: Without them, each example gets the scores that fit it, as on the command line.
        metrics: Without them, the summary has every figure of the command line.
        max_examples: How many examples to take from each dataset.
        progress: Whether to show progress on standard error.
        max_workers: The most requests in flight. Above 1, your own objects are called from several threads.
        cache_dir: A folder that stores replies, and from which a run resumes.
        upstream: The model that answers for systems that only change the prompt: a URL, an `OpenAIProxy`, or
            "offline" for the built-in reader. It adds the system `baseline`.
        model: The model of the upstream and of each proxy that names none. With an upstream, it is by default the first
            that one of them names.
        context_as: Where in the conversation the context goes.
        text_fields: Has no effect: tokens are always those of the prompt.
    """
    for name, count in (("max_examples", max_examples), ("max_workers", max_workers)):
        if count is not None and count < 1:
            raise BadInputError(f"{name} must be at least 1, not {count}")
    evaluator_list = None if evaluators is None else list(evaluators)
    metric_list = None if metrics is None else list(metrics)
    sources, records = _read(dataset, max_examples)
    callbacks = Callbacks(list(systems), evaluator_list or (), metric_list or (), records)
    run: Json = {
        "systems": [_describe_system(system) for system in callbacks.systems],
        "upstream": _describe_upstream(upstream),
        "model": model,
        "evaluators": None if evaluator_list is None else [describe(e, "score") for e in evaluator_list],
        "max_examples": max_examples,
        "max_workers": max_workers,
        "cache_dir": cache_dir and os.fspath(cache_dir),
        "context_as": context_as,
        "progress": bool(progress),
    }
    with tempfile.TemporaryDirectory(prefix="context-bench-") as folder:
        path = Path(folder, "dataset.jsonl")
        with path.open("wb") as file:
            file.writelines(map(_engine.encode, records))
        run |= {"datasets": sources or [str(path)], "records": not sources}
        outcome = _engine.run({"evaluate": run, "metrics": describe_metrics(metric_list)}, callbacks, max_workers or 1)
    if "error" in outcome:
        outcome["error"] = outcome["error"].replace(str(path), "dataset")
    result = EvalResult(outcome["value"] or _engine.value(outcome), metric_list, callbacks.computed)
    if "error" in outcome:
        raise RunError(outcome["error"], result)
    if callbacks.failure is not None:
        raise RunError(f"a metric raised {callbacks.failure!r}", result) from callbacks.failure
    return result


def _read(dataset: Source | Iterable[Any], limit: int | None) -> tuple[list[str], list[Mapping[str, Any]]]:
    """Returns names and paths, or else records."""
    if isinstance(dataset, str | os.PathLike):
        return [os.fspath(dataset)], []
    if isinstance(dataset, list | tuple) and dataset and all(isinstance(d, str | os.PathLike) for d in dataset):
        return [os.fspath(source) for source in dataset], []
    records: list[Any] = list(itertools.islice(dataset, limit))
    for number, record in enumerate(records, 1):
        if not isinstance(record, Mapping):
            raise BadInputError(
                f"record {number} of the dataset is a {type(record).__name__}, not a dict; "
                'for a DataFrame, pass frame.to_dict("records")'
            )
    if not records:
        raise BadInputError("the dataset has no records")
    return [], records


def _describe_system(system: System) -> Json:
    described = describe(system, "process")
    derived = described["kind"] != "own" and described.get("_derived_name") == system.name
    return described | {"name": "" if derived else system.name}


def _describe_upstream(upstream: str | System | None) -> Json | None:
    if upstream is None:
        return None
    if isinstance(upstream, str):
        return {"base_url": upstream}
    described = describe(upstream, "process")
    if described["kind"] == "own":
        raise TypeError('upstream must be a URL, an OpenAIProxy or "offline"')
    return described
