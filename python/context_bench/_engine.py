"""Runs one job on the Go engine. Everything, keys included, travels over its standard input."""

import contextlib
import json
import math
import numbers
import os
import subprocess
import threading
import traceback
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

BINARY = Path(__file__).parent / "bin" / ("context-bench.exe" if os.name == "nt" else "context-bench")

Json = dict[str, Any]
Handler = Callable[[str, int, Json], object]


class EngineError(RuntimeError):
    """The engine could not do what was asked."""


class BadInputError(EngineError, ValueError):
    """An argument or a record is wrong. No request was sent."""


def encode(value: object) -> bytes:
    """Returns one line of JSON. What JSON lacks becomes null (NaN) or text."""
    return json.dumps(_plain(value)).encode() + b"\n"


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        value = value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value if value is None or isinstance(value, str | int | float) else str(value)


def figures(values: Mapping[str, Any]) -> dict[str, str]:
    """Spells the numbers among values as the engine reads them, infinity included. None is unknown."""
    plain = {name: value.tolist() if hasattr(value, "tolist") else value for name, value in values.items()}
    return {
        name: "nan" if value is None else repr(float(value))
        for name, value in plain.items()
        if value is None or isinstance(value, numbers.Real)
    }


def run(job: Json, handle: Handler | None = None, workers: int = 1) -> Json:
    """Returns the job's outcome. With one worker, handle runs in the calling thread."""
    # In a session of its own the engine gets no Ctrl-C. It stops when its input closes, however this process ends.
    engine = subprocess.Popen([BINARY, "bridge"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
    to_engine, from_engine = engine.stdin, engine.stdout
    assert to_engine is not None and from_engine is not None
    writing = threading.Lock()
    pool = ThreadPoolExecutor(workers) if workers > 1 else None

    def send(line: bytes) -> None:
        with writing, contextlib.suppress(OSError, ValueError):  # the reader below reports an engine that has ended
            to_engine.write(line)
            to_engine.flush()

    def respond(call: Json) -> None:
        assert handle is not None
        try:
            line = encode({"id": call["id"], "value": handle(call["method"], call["index"], call["arguments"])})
        except KeyboardInterrupt:
            raise
        except BaseException:  # SystemExit too: every call must be answered
            line = encode({"id": call["id"], "error": traceback.format_exc()})
        send(line)

    try:
        send(encode(job))
        for line in from_engine:
            message: Json = json.loads(line)
            if "method" not in message:
                return message
            if pool is None:
                respond(message)
            else:
                pool.submit(respond, message)
        raise EngineError(f"the engine ended with status {engine.wait()} before it answered")
    finally:
        if pool is not None:
            pool.shutdown(wait=False, cancel_futures=True)
        for pipe in (from_engine, to_engine):
            with contextlib.suppress(OSError):
                pipe.close()
        try:
            engine.wait(timeout=3)
        except subprocess.TimeoutExpired:
            engine.kill()
            engine.wait()


def keywords(values: Mapping[str, Any]) -> list[Json]:
    """Spells keyword arguments as the engine reads them into its flags. None is not given."""

    def spell(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: spell(item) for key, item in value.items()}
        return [spell(item) for item in value] if isinstance(value, list) else str(value)

    given = {name: _plain(value) for name, value in values.items() if value is not None}
    if isinstance(given.get("extra_body"), dict):
        given["extra_body"] = json.dumps(given["extra_body"])
    return [{"name": name, "value": spell(value)} for name, value in given.items()]


def value(outcome: Json) -> Any:
    """Returns an outcome's value, or raises its error."""
    if "error" in outcome:
        raise (BadInputError if outcome.get("bad_input") else EngineError)(outcome["error"])
    return outcome["value"]
