import json
import shutil
import sys
from pathlib import Path

import pytest

from context_bench import BadInputError, evaluate
from context_bench.evaluators import AnswerQuality

pytestmark = pytest.mark.skipif(sys.platform != "linux" or not shutil.which("git"), reason="needs Linux and git")

# It asks the model once, waits for WAIT seconds, and copies the file that the question names.
AGENT = r"""
body='{"model":"m","messages":[{"role":"user","content":"hi"}]}' address=${ANTHROPIC_BASE_URL#http://}
exec 5<>"/dev/tcp/${address/://}"
printf 'POST /v1/chat/completions HTTP/1.0\r\nX-Api-Key: %s\r\n' "$OPENAI_API_KEY" >&5
printf 'Content-Length: %d\r\n\r\n%s' ${#body} "$body" >&5
cat <&5
sleep "${WAIT:-0}"
cp "$1" answer
"""
COMMAND = "bash agent.sh {prompt}"


@pytest.fixture
def task(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("agent.sh").write_text(AGENT)
    for folder in ("repo", "notes"):
        Path(folder).mkdir()
        Path(folder, "file").write_text("right")
    return {"question": str(tmp_path / "notes" / "file"), "repo": "repo", "check": "cmp answer file"}


def test_agents_work_on_a_file_of_tasks(task, endpoint):
    Path("tasks.jsonl").write_text(json.dumps(task))
    result = evaluate(
        dataset="tasks.jsonl",
        upstream=endpoint.url,
        agent=[COMMAND, "WAIT=600 " + COMMAND],
        name="slow",
        task_timeout=5,
        allow_read=Path("notes"),
    )
    assert [(row.system, row.outcome, row.scores) for row in result.rows] == [
        ("baseline", "answered", {"success": 1}),
        ("slow", "time_limit", {"success": 0}),
    ]
    assert "+right" in result.rows[0].task["diff"]


def test_the_repository_of_a_record_is_relative_to_the_working_folder(task, endpoint):
    def shout(example):
        return {"messages": [{"role": "user", "content": example["messages"][0]["content"].upper()}]}

    result = evaluate([shout], [task], upstream=endpoint.url, agent=COMMAND, allow_read="notes")
    assert [row.scores for row in result.rows] == [{"success": 1}] * 2
    assert sorted(request["messages"][0]["content"] for request in endpoint.requests) == ["HI", "hi"]


def test_a_task_takes_no_evaluator(task, endpoint):
    with pytest.raises(BadInputError, match="scored by its check"):
        evaluate([], [task], [AnswerQuality()], upstream=endpoint.url, agent=COMMAND)
