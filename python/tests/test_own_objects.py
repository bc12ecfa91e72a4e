import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from context_bench import OpenAIProxy, RunError, evaluate
from context_bench.evaluators import AnswerQuality
from context_bench.metrics import CompressionRatio, MeanScore, ParetoRank, PassRate


class System:
    def __init__(self, name, process):
        self.name, self.process = name, process


class KeepsTheAnswer:
    def score(self, original, processed):
        return {"score": str(original["answer"]) in processed["context"]}


first_line = System("first-line", lambda example: {**example, "context": example["context"].split("\n")[0]})


def test_without_an_upstream_there_is_compression_and_no_answer_score(records):
    figures = evaluate([first_line], records, [AnswerQuality()], [MeanScore(), CompressionRatio()]).summary[
        "first-line"
    ]
    assert (figures["mean_score"], figures["answer_retention"], figures["unscored"]) == (None, 0.5, 6)
    assert 0.3 < figures["compression_ratio"] < 0.6


def test_an_upstream_answers(records):
    result = evaluate([first_line], records, upstream="offline")
    assert [figures["mean_score"] for figures in result.summary.values()] == [1, 0.5]
    assert result.comparisons[0]["losses"] == 3


def test_a_system_sees_its_record_without_the_references(records):
    seen = []
    evaluate([System("s", lambda example: seen.append(example) or {"response": ""})], records)
    assert seen == [{key: value for key, value in record.items() if key != "answer"} for record in records]


def test_a_response_in_the_record_is_not_the_systems(records):
    logged = [record | {"response": str(record["answer"])} for record in records]
    assert evaluate([first_line], logged, upstream="offline").summary["first-line"]["mean_score"] == 0.5


def test_none_is_an_empty_response_and_no_context(records):
    systems = [System("mute", lambda _: {"response": None}), System("careless", lambda _: {"context": None})]
    summary = evaluate(systems, records).summary
    assert (summary["mute"]["mean_score"], summary["mute"]["errors"], summary["careless"]["errors"]) == (0, 0, 6)


@pytest.mark.parametrize(
    ("mean", "passing", "own", "expected"),
    [
        (None, "contains", [], (0.5, 1)),
        ("contains", None, [], (1, 1)),
        ("f1", None, [KeepsTheAnswer()], (0.5, 1)),
        ("f1", "score", [KeepsTheAnswer()], (0.5, 1)),
        ("score", "f1", [KeepsTheAnswer()], (1, 0)),
    ],
)
def test_each_metric_reads_its_own_score(records, mean, passing, own, expected):
    wordy = System("s", lambda example: {"response": f"it is {7000 + example['id']}"})
    metrics = [MeanScore(mean), PassRate(score_field=passing)]
    figures = evaluate([wordy], records, [AnswerQuality(), *own], metrics).summary["s"]
    assert (figures["mean_score"], figures["pass_rate"]) == pytest.approx(expected)


@pytest.mark.parametrize("field", [None, "score"])
def test_own_evaluator_and_metric(records, field):
    class Longest:
        def compute(self, rows):
            return {"longest": max(row.output_tokens for row in rows), "note": "mine"}

    same = System("same", lambda example: example)
    metrics = [MeanScore(field), ParetoRank(cost_field="longest"), Longest()]
    summary = evaluate([first_line, same], records, [AnswerQuality(), KeepsTheAnswer()], metrics).summary
    assert [(f["mean_score"], f["pareto_rank"], f["note"]) for f in summary.values()] == [
        (0.5, 1, "mine"),
        (1, 1, "mine"),
    ]


def test_own_evaluator_on_a_built_in_dataset():
    result = evaluate([System("same", lambda example: example)], "needle:1k", [KeepsTheAnswer()], max_examples=3)
    assert result.summary["same"]["mean_score"] == 1


def test_a_subclass_that_replaces_process_is_called(reader, records):
    class Blind(OpenAIProxy):
        def process(self, example):
            return super().process({**example, "context": example["context"].split("\n")[0]})

    assert evaluate([Blind(reader, name="b")], records, max_examples=2).summary["b"]["mean_score"] == 0.5


def test_an_exception_fails_its_example_with_a_traceback(records):
    fragile = System("fragile", lambda example: {"response": str(7000 + example["id"] + 0 // (example["id"] - 2))})
    result = evaluate([fragile, System("lost", lambda example: None)], records)
    (failed,) = result.filter(system="fragile", outcome="error")
    assert failed.example_id == "2" and "Traceback" in failed.error and "ZeroDivisionError" in failed.error
    assert result.summary["fragile"]["mean_score"] == pytest.approx(5 / 6)
    assert "must return a dict" in result.rows[-1].error


def test_an_exception_in_a_metric_does_not_lose_the_run(records):
    class Broken:
        def compute(self, rows):
            raise KeyError("x")

    with pytest.raises(RunError) as raised:
        evaluate([first_line], records, metrics=[Broken()])
    assert isinstance(raised.value.__cause__, KeyError) and len(raised.value.result) == 6


def test_workers(records):
    threads, together = set(), threading.Barrier(3, timeout=30)
    evaluate([System("s", lambda example: threads.add(threading.current_thread()) or example)], records)
    assert threads == {threading.current_thread()}
    result = evaluate([System("s", lambda example: {"response": str(together.wait())})], records, max_workers=3)
    assert result.summary["s"]["errors"] == 0


def test_a_store_reuses_only_the_models_replies(endpoint, records, tmp_path):
    changed = System(
        "first-line", lambda example: {"context": "other"} if example["id"] == 2 else first_line.process(example)
    )
    for system, requests in ((first_line, 12), (first_line, 0), (changed, 1)):
        endpoint.requests.clear()
        evaluate([system], records, upstream=endpoint.url, cache_dir=tmp_path)
        assert len(endpoint.requests) == requests


SLOW = """
import signal, time, context_bench
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell makes its background jobs ignore it
class Slow:
    name = "slow"
    def process(self, example):
        print("asked", flush=True)
        time.sleep(600)
proxy = context_bench.OpenAIProxy("http://127.0.0.1:1", api_key="sk-made-up")
context_bench.evaluate([Slow(), proxy], [{"context": "x"}])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_engine_outlives_python(ending):
    with subprocess.Popen([sys.executable, "-c", SLOW], stdout=subprocess.PIPE, start_new_session=True) as python:
        assert python.stdout.readline() == b"asked\n"
        (engine,) = Path(f"/proc/{python.pid}/task/{python.pid}/children").read_text().split()
        cmdline = Path(f"/proc/{engine}/cmdline")
        assert cmdline.read_bytes().split(b"\0")[1:] == [b"bridge", b""]
        os.killpg(python.pid, ending)
        python.wait(timeout=30)
    deadline = time.monotonic() + 30
    while cmdline.exists() and cmdline.read_bytes():
        assert time.monotonic() < deadline
        time.sleep(0.01)
