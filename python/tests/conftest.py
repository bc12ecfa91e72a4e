import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)


@pytest.fixture(scope="session")
def command():
    return str(Path(sys.executable).with_name("context-bench"))


@pytest.fixture(scope="session")
def reader(command):
    with subprocess.Popen([command, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        yield server.stdout.readline().strip()
        server.terminate()


@pytest.fixture
def endpoint():
    """An endpoint that says `text`, or what `message` makes of the body, and keeps the requests that it gets."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.requests.append(body | {"key": self.headers["Authorization"]})
            self.send_response(200 if len(server.requests) <= server.quota else 402)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": server.message(body)}]}).encode())

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.text, server.quota = [], "Rating: 5", 1000
        server.message = lambda body: {"content": server.text}
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def records():
    """The answer is on the first line of the context in the even records, and else on the last."""

    def record(i):
        lines = [f"The code for vault v{i} is {7000 + i}.", "Rain fell all week. " * 20]
        return {
            "id": i,
            "context": "\n".join(lines if i % 2 == 0 else reversed(lines)),
            "question": f"What is the code for vault v{i}?",
            "answer": 7000 + i,
            "dataset": "odd" if i % 2 else "even",
            "owner": "ops",
        }

    return [record(i) for i in range(6)]
