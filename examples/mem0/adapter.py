"""Mem0 as a context-bench memory layer.

pip install mem0ai==2.2.1
context-bench --upstream https://api.openai.com/v1 --dataset locomo --budget 5 \\
    --memory 'python examples/mem0/adapter.py' --name mem0
"""

import argparse
import json
import os
import signal
import sys
import tempfile
import traceback
from typing import Any

Json = dict[str, Any]


class Layer:
    def __init__(self, folder: str, args: argparse.Namespace) -> None:
        # Mem0 reads these when it is imported. With a key for OpenRouter, its chats would go there and miss the meter.
        os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=folder)
        os.environ.pop("OPENROUTER_API_KEY", None)
        from mem0 import Memory  # type: ignore[import-untyped, import-not-found, unused-ignore]

        self.args = args
        self.memory = Memory.from_config(
            {
                "llm": {"provider": "openai", "config": {"model": args.model}},
                "embedder": {"provider": "openai", "config": {"model": args.embedder}},
                "vector_store": {"provider": "qdrant", "config": {"path": os.path.join(folder, "qdrant")}},
                "history_db_path": os.path.join(folder, "history.db"),
            }
        )

    def add(self, request: Json) -> Json:
        # Mem0 takes no date for an event, and skips any role but these two, so both go in the text.
        date = (request["time"] or "")[:10]
        messages = []
        for message in request["messages"]:
            role = "assistant" if message["role"] == "assistant" else "user"
            speaker = message.get("name") or (message["role"] if message["role"] != role else "")
            if message["content"].strip():
                text = f"{speaker}: {message['content']}" if speaker else message["content"]
                messages.append({"role": role, "content": dated(date, text)})
        if not messages:
            return {"stored": 0}
        added = self.memory.add(messages, user_id=request["scope"], metadata={"date": date}, infer=not self.args.raw)
        return {"stored": len(added["results"])}

    def search(self, request: Json) -> Json:
        found = self.memory.search(request["query"], filters={"user_id": request["scope"]}, top_k=self.args.top_k)
        return {"memories": [dated((r.get("metadata") or {}).get("date"), r["memory"]) for r in found["results"]]}

    def end(self, request: Json) -> Json:
        self.memory.delete_all(user_id=request["scope"])
        return {}


def dated(date: str | None, text: str) -> str:
    return f"[{date}] {text}" if date and not text.startswith(f"[{date}]") else text


def main() -> None:
    parser = argparse.ArgumentParser(description="Keep histories in Mem0.")
    parser.add_argument("--model", default="gpt-5-mini", help="the model that extracts memories")
    parser.add_argument("--embedder", default="text-embedding-3-small")
    parser.add_argument("--top-k", type=int, default=200, help="memories retrieved, before --memory-tokens cuts them")
    parser.add_argument("--raw", action="store_true", help="store each turn as it is: plain vector search, a control")
    args = parser.parse_args()

    # Standard output is for replies alone: whatever the libraries print goes to stderr.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that the store is removed
    with tempfile.TemporaryDirectory(prefix="mem0-", ignore_cleanup_errors=True) as folder:
        layer = Layer(folder, args)
        operations = {"add": layer.add, "search": layer.search, "end": layer.end}
        for line in sys.stdin.buffer:
            request = json.loads(line)
            try:
                reply = operations[request["op"]](request)
            except Exception as error:  # the other histories are still there
                reply = {"error": "".join(traceback.format_exception_only(error)).strip()}
            print(json.dumps({"id": request["id"], **reply}), file=replies, flush=True)


if __name__ == "__main__":
    main()
