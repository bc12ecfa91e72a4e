import json
from urllib.request import Request, urlopen

import pytest

from context_bench import BadInputError, evaluate

HISTORY = [
    {"role": "user", "name": "Ana", "content": "The code for vault v1 is 7001.", "time": "2024-05-08"},
    {"role": "assistant", "content": "Noted."},
]
RECORDS = [
    {"id": i, "group": "ana", "messages": HISTORY, "question": "What is the code for vault v1?", "answer": 7001}
    for i in range(3)
]


class Notes:
    name = "notes"

    def __init__(self):
        self.added = []

    def add(self, scope, messages, time):
        self.added.append((messages[0], time))

    def search(self, scope, query):
        return [message["content"] for message, _ in self.added]


class Summaries(Notes):
    ended = 0

    def connect(self, base_url, api_key):
        self.url, self.headers = base_url + "/chat/completions", {"Authorization": "Bearer " + api_key}

    def add(self, scope, messages, time):
        super().add(scope, messages, time)
        body = json.dumps({"model": "gpt-4o", "messages": messages}).encode()
        with urlopen(Request(self.url, body, self.headers)) as response:
            self.usage = json.load(response)["usage"]
        return 0

    def end(self, scope):
        self.ended += 1


def test_an_object_is_given_each_history_once_and_its_cost_is_partial():
    notes = Notes()
    figures = evaluate([notes], RECORDS, upstream="offline", max_workers=3).summary["notes"]
    assert notes.added == [({"role": "user", "name": "Ana", "content": HISTORY[0]["content"]}, "2024-05-08T00:00:00Z")]
    assert figures["answer_retention"] == 1
    assert figures["cost_estimated"] == 3
    assert figures["ingest_usd"] is None


def test_a_connected_object_has_its_calls_billed():
    layer = Summaries()
    figures = evaluate([layer], RECORDS, upstream="offline", model="gpt-4o", price="1,1").summary["notes"]
    assert figures["ingest_usd"] == pytest.approx(layer.usage["total_tokens"] / 1e6)
    assert (figures["cost_estimated"], figures["empty_adds"], layer.ended) == (0, 1, 1)


def test_mistakes_are_named():
    with pytest.raises(BadInputError, match="upstream"):
        evaluate([Notes()], RECORDS)
    wordy = Notes()
    wordy.search = lambda scope, query: "7001"
    rows = evaluate([wordy], RECORDS, upstream="offline").rows
    assert "search must return a list of texts" in rows[-1].error
