"""The entry points."""

import functools
import os
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from . import _engine
from ._callbacks import Callbacks, describe
from ._engine import BadInputError, EngineError, Json
from ._protocols import Episode, Evaluator, Memory, Metric, System, SystemFunction, Table
from ._records import is_frame, read_dataset
from ._result import EvalResult, describe_metrics

Source = str | os.PathLike[str]
Texts = str | Sequence[str]

_MOST_WORKERS = 256  # that "auto" reaches


class RunError(EngineError):
    """The run could not go on. `result` holds what was finished."""

    def __init__(self, message: str, result: EvalResult) -> None:
        super().__init__(message)
        self.result = result


class GateError(RunError):
    """The run finished, and failed a gate such as `max_drop`. `result` holds all of it."""


def evaluate(
    systems: Iterable[System | Memory | SystemFunction] | Mapping[str, SystemFunction] | System | SystemFunction = (),
    dataset: Source | Iterable[Mapping[str, Any]] | Iterable[Source] | Table | None = None,
    evaluators: Iterable[Evaluator] | None = None,
    metrics: Iterable[Metric] | None = None,
    max_examples: int | None = None,
    progress: bool = True,
    *,
    # Systems
    proxy: Texts | None = None,
    launch: Texts | None = None,
    exec: Texts | None = None,
    filter: Texts | None = None,
    memory: Texts | None = None,
    name: Texts | None = None,
    memory_tokens: int | None = None,
    sweep: Texts | Mapping[str, Sequence[object]] | None = None,
    reducer: Texts | None = None,
    upstream: str | System | None = None,
    meter: str | None = None,
    # Data
    seed: int | None = None,
    since: str | None = None,
    repeats: int | None = None,
    field: Texts | Mapping[str, str] | None = None,
    # Closed loops
    mcp: str | None = None,
    max_steps: int | None = None,
    episode: Callable[[dict[str, Any]], Episode] | None = None,
    # Your own agent
    agent: Texts | None = None,
    task_timeout: float | str | None = None,
    allow_read: Source | Sequence[Source] | None = None,
    # Requests
    model: str | None = None,
    api: Literal["chat", "messages", "responses"] | None = None,
    extra_body: str | Mapping[str, Any] | None = None,
    header: Texts | Mapping[str, str] | None = None,
    api_key_env: str | None = None,
    context_as: Literal["system", "user", "tool"] | None = None,
    system_prompt: str | None = None,
    temperature: float | None = None,
    max_tokens: int | None = None,
    stream: bool | None = None,
    timeout: float | str | None = None,
    retries: int | None = None,
    # Scoring
    judge_url: str | None = None,
    judge_model: str | None = None,
    judge_api_key_env: str | None = None,
    noise_floor: bool | None = None,
    ignore_arg: Texts | None = None,
    unsafe_no_sandbox: bool | None = None,
    # Verdicts and gates
    score_field: str | None = None,
    threshold: float | None = None,
    baseline: str | None = None,
    max_drop: float | None = None,
    min_compression: float | None = None,
    min_saving: float | None = None,
    monthly_spend: float | None = None,
    pareto_cost: str | None = None,
    # Money
    price: Texts | Mapping[str, str | Sequence[float]] | None = None,
    prices: Source | None = None,
    budget: float | None = None,
    dry_run: bool | None = None,
    stop_early: bool | None = None,
    # Running
    max_workers: int | Literal["auto"] | None = None,
    rpm: float | None = None,
    cache_dir: Source | None = None,
    refresh: Texts | None = None,
    shard: str | None = None,
    config: Source | None = None,
    # Output
    output: Literal["table", "json", "html", "csv"] | None = None,
    save: Source | Sequence[Source] | None = None,
    no_text: bool | None = None,
    text_fields: object = None,
) -> EvalResult:
    """Puts every example to every system, scores the replies and summarizes them.

    Every flag that `context-bench --help` lists is a keyword, and None leaves it unset. Those below add to that.

    Args:
        systems: Functions of an example, `OpenAIProxy` objects, objects with `.name` and `.process(example)`, or
            memory layers. A dict gives names to functions.
        dataset: Records as dicts, a DataFrame, a Hugging Face dataset, or one or more built-in names or paths.
        evaluators: Without them, each example gets the scores that fit it, as on the command line.
        metrics: Without them, the summary has every figure of the command line.
        progress: Whether to show progress on standard error.
        name: Pairs with `proxy`, then `launch`, then `exec`, then `filter`, then `memory`, then each further
            `agent`.
        upstream: A URL, an `OpenAIProxy`, or "offline" for the offline model.
        model: The model of the upstream and of each proxy that names none. With an upstream, it is by default the first
            that one of them names.
        episode: Makes each record a closed loop. It is called with the record, afresh for each system.
        dry_run: The result has no rows, and its summary says what each system would be sent.
        max_workers: Above 1, your own objects are called from several threads.
        output: Prints the report in this format.
        text_fields: Has no effect: tokens are always those of the prompt.
    """
    flags = {key: value for key, value in locals().items() if key not in _NOT_FLAGS}
    if max_examples is not None and max_examples < 1:
        raise BadInputError(f"max_examples must be at least 1, not {max_examples}")
    evaluator_list = None if evaluators is None else list(evaluators)
    metric_list = None if metrics is None else list(metrics)
    shuffled = seed is not None or stop_early or config is not None
    flags["dataset"], records = read_dataset(dataset, None if shuffled else max_examples)
    callbacks = Callbacks(_list_systems(systems), evaluator_list or (), metric_list or (), records, episode)
    run: Json = {"systems": [_describe_system(system) for system in callbacks.systems], "progress": bool(progress)}
    if not isinstance(upstream, str | None):
        run["upstream"], flags["upstream"] = _describe_upstream(upstream), None
    workers = _MOST_WORKERS if max_workers == "auto" else int(max_workers or 1)
    with tempfile.TemporaryDirectory(prefix="context-bench-") as folder:
        path = Path(folder, "dataset.jsonl")
        if records:
            with path.open("wb") as file:
                file.writelines(map(_engine.encode, records))
            flags["dataset"] = path
        callbacks.run = run | {"keywords": _engine.keywords(flags)}
        run = callbacks.run | {
            "evaluators": None if evaluator_list is None else [describe(e, "score") for e in evaluator_list],
            "episode": episode is not None,
            "records": len(records),
            "frame": is_frame(dataset),
        }
        try:
            outcome = _engine.run({"evaluate": run, "metrics": describe_metrics(metric_list)}, callbacks, workers)
        finally:
            for number in list(callbacks.episodes):  # those that Ctrl-C left open
                callbacks.close(number)
    if "error" in outcome:
        outcome["error"] = outcome["error"].replace(str(path), "dataset")
    result = _deliver(outcome, output, metric_list, callbacks.computed)
    if callbacks.failure is not None:
        raise RunError(f"a metric raised {callbacks.failure!r}", result) from callbacks.failure
    return result


_NOT_FLAGS = {"systems", "evaluators", "metrics", "episode", "progress", "text_fields"}


def load(*runs: Source | EvalResult | Iterable[Source | EvalResult], **flags: Any) -> EvalResult:
    """Reads saved runs or takes results, and merges them as `context-bench report` does. Its flags are the keywords."""
    listed = [run for item in runs for run in ([item] if isinstance(item, str | os.PathLike | EvalResult) else item)]
    if not listed:
        raise BadInputError("load needs a saved run or a result")
    with tempfile.TemporaryDirectory(prefix="context-bench-") as folder:
        paths = [Path(folder, f"result-{i}.json") if isinstance(r, EvalResult) else r for i, r in enumerate(listed, 1)]
        for path, run in zip(paths, listed, strict=True):
            if isinstance(run, EvalResult):
                Path(path).write_text(run.to_json(), encoding="utf-8")
        outcome = _engine.run({"load": {"paths": paths, "keywords": _engine.keywords(flags)}})
    return _deliver(outcome, flags.get("output"), None, {})


def _deliver(outcome: Json, output: str | None, metrics: list[Metric] | None, computed: dict[str, Json]) -> EvalResult:
    result = EvalResult(outcome["value"] or _engine.value(outcome), metrics, computed)
    if output is not None:
        print(result._render(output), end="")
    if "error" in outcome:
        raise (GateError if outcome.get("gate") else RunError)(outcome["error"], result)
    return result


@dataclass
class _Function:
    """A plain function as a system."""

    name: str
    process: SystemFunction


def _list_systems(systems: Any) -> list[Any]:
    """A function is named by its key in a dict, or else by its own name, with a number if that repeats."""
    if isinstance(systems, Mapping):
        for name, system in systems.items():
            if not _is_function(system):
                raise TypeError(f"a dict of systems maps names to functions, and {name!r} is not one")
        return [_Function(str(name), function) for name, function in systems.items()]
    listed = [systems] if _is_function(systems) or hasattr(systems, "process") else list(systems)
    uses: Counter[str] = Counter()
    for i, system in enumerate(listed):
        if _is_function(system):
            named = system.func if isinstance(system, functools.partial) else system
            name = getattr(system, "name", None) or getattr(named, "__name__", type(named).__name__).strip("<>")
            uses[name] += 1
            listed[i] = _Function(name if uses[name] == 1 else f"{name}-{uses[name]}", system)
    return listed


def _is_function(system: object) -> bool:
    is_object = any(hasattr(system, method) for method in ("process", "add", "search"))
    return callable(system) and not isinstance(system, type) and not is_object


def _describe_system(system: Any) -> Json:
    if not hasattr(system, "process") and (hasattr(system, "add") or hasattr(system, "search")):
        for method in ("add", "search"):
            describe(system, method)
        name = getattr(system, "name", type(system).__name__)
        return {"kind": "memory", "name": name, "connects": hasattr(system, "connect")}
    described = describe(system, "process")
    derived = described["kind"] != "own" and described.get("_derived_name") == system.name
    return described | {"name": "" if derived else system.name}


def _describe_upstream(upstream: System) -> Json:
    described = describe(upstream, "process")
    if described["kind"] == "own":
        raise TypeError('upstream must be a URL, an OpenAIProxy or "offline"')
    return described
