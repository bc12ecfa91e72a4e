import json

import pytest

from context_bench import BadInputError, evaluate

POP = {"type": "function", "function": {"name": "pop", "parameters": {"type": "object", "properties": {}}}}
RECORDS = [
    {"question": "What is last?", "answer": last, "queue": ["fig", last], "tools": [POP]} for last in ("a1", "b2")
]


@pytest.fixture
def model(endpoint):
    """A model that pops until the queue is empty, and then says what came last."""

    def message(body):
        results = [m["content"] for m in body["messages"] if m["role"] == "tool"]
        if results[-1:] == ["empty"]:
            return {"content": results[-2]}
        call = {"id": f"c{len(results)}", "type": "function", "function": {"name": "pop", "arguments": "{}"}}
        return {"content": None, "tool_calls": [call]}

    endpoint.message = message
    return endpoint


class Queue:
    closed = 0

    def __init__(self, record):
        self.items = record["queue"]

    def next(self, reply):
        assert all(json.loads(call["function"]["arguments"]) == {} for call in reply["tool_calls"])
        return [
            {"role": "tool", "tool_call_id": call["id"], "content": self.items.pop(0) if self.items else "empty"}
            for call in reply["tool_calls"]
        ]

    def close(self):
        Queue.closed += 1


@pytest.mark.parametrize("workers", [1, 4])
def test_each_system_gets_an_episode_of_its_own(model, workers):
    Queue.closed = 0
    result = evaluate([], RECORDS, upstream=model.url, reducer="cap:100", episode=Queue, max_workers=workers)
    assert [row.scores["f1"] for row in result] == [1, 1, 1, 1]
    assert (Queue.closed, len(model.requests)) == (4, 16)


def test_max_steps_scores_zero(model):
    result = evaluate([], RECORDS, upstream=model.url, episode=Queue, max_steps=3)
    assert [(row.outcome, row.scores["f1"]) for row in result] == [("max_steps", 0)] * 2


@pytest.mark.parametrize(
    ("said", "error"),
    [("fig", "must return a list"), ([{"content": "fig"}], 'the role "tool" or "user"')],
)
def test_a_mistaken_episode_fails_its_task(model, said, error):
    class Mistaken:
        def next(self, reply):
            return said

    result = evaluate([], RECORDS, upstream=model.url, episode=lambda record: Mistaken())
    assert [error in row.error for row in result] == [True, True]


def test_a_loop_has_one_source_of_tools():
    with pytest.raises(BadInputError, match="closed loop already"):
        evaluate([], "agent-tasks", upstream="offline", episode=Queue)
