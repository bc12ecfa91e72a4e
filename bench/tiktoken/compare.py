"""Time the token counter beside Python's tiktoken, and check that they agree.

    python bench/tiktoken/compare.py [FILE...]

Needs Go and the tiktoken package. Both read the same vocabulary files, so
nothing is downloaded. Without a file, the text is Newton's Opticks from Go's
test data. Speeds are by CPU time, without start-up, on Linux or macOS.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path
from unittest import mock

import tiktoken
from tiktoken.load import load_tiktoken_bpe
from tiktoken_ext import openai_public  # type: ignore[import-untyped]

ROOT = Path(__file__).resolve().parents[2]
MEGABYTES = 20  # that tiktoken is timed on; the counter gets five times as many


def go(*args: str) -> str:
    return subprocess.check_output(["go", *args], cwd=ROOT, text=True).strip()


def reference(name: str) -> tiktoken.Encoding:
    module = go("list", "-m", "-f", "{{.Dir}}", "github.com/pkoukk/tiktoken-go-loader")
    ranks = load_tiktoken_bpe(f"{module}/assets/{name}.tiktoken")
    with mock.patch.object(openai_public, "load_tiktoken_bpe", return_value=ranks):
        return tiktoken.get_encoding(name)


def ours(binary: str, path: Path, benchmark: str, rounds: int) -> tuple[float, int]:
    """Return the CPU seconds of a whole run of the Go benchmark, and its count."""
    flags = ["-test.run=^$", f"-test.bench=Count/{benchmark}", f"-test.benchtime={rounds}x"]
    before = os.times()
    output = subprocess.check_output([binary, *flags], env=os.environ | {"TOKENS_TEXT": str(path)}, text=True)
    after = os.times()
    seconds = after.children_user + after.children_system - before.children_user - before.children_system
    return seconds, int(float(re.findall(r"([\d.]+) tokens", output)[0]))


def compare(binary: str, path: Path, encoding: tiktoken.Encoding) -> list[str]:
    data = path.read_bytes()
    encode = partial(encoding.encode_ordinary, data.decode())
    want, megabytes = len(encode()), len(data) / 1e6
    rounds = max(1, round(MEGABYTES / megabytes))
    theirs = megabytes * rounds / timeit.timeit(encode, number=rounds, timer=time.process_time)
    cells = [path.name, encoding.name, f"{theirs:.0f}"]
    for cache in ("cold", "warm"):
        start_up, count = ours(binary, path, f"{encoding.name}/{cache}", 1)
        if count != want:
            sys.exit(f"{path}, {encoding.name}: {count} tokens, not {want}")
        seconds, _ = ours(binary, path, f"{encoding.name}/{cache}", 1 + 5 * rounds)
        speed = megabytes * 5 * rounds / (seconds - start_up)
        cells.append(f"{speed:.0f} ({speed / theirs:.1f}x)")
    return cells


def main() -> None:
    opticks = Path(go("env", "GOROOT"), "src/testdata/Isaac.Newton-Opticks.txt")
    paths = [Path(arg) for arg in sys.argv[1:]] or [opticks]
    print("| Text | Encoding | tiktoken, MB/s | New text | Text seen before |")
    print("|---|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        binary = f"{folder}/tokens.test"
        go("test", "-c", "-o", binary, "./internal/tokens")
        for encoding in map(reference, ["cl100k_base", "o200k_base"]):
            for path in paths:
                print("|", " | ".join(compare(binary, path, encoding)), "|")


if __name__ == "__main__":
    os.environ["TIKTOKEN_CACHE_DIR"] = ""  # leave no copies of the vocabularies
    main()
