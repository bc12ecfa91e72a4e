"""Time the token counter beside Python's tiktoken, and check that they agree.

    python bench/tiktoken/compare.py [FILE...]

Needs Go and the tiktoken package. Both read the same vocabulary files, so
nothing is downloaded. Without a file, the text is Newton's Opticks from Go's
test data. Each speed is the best of several rounds on one core.
"""

import os
import re
import subprocess
import sys
import timeit
from functools import partial
from pathlib import Path
from unittest import mock

import tiktoken
from tiktoken.load import load_tiktoken_bpe
from tiktoken_ext import openai_public  # type: ignore[import-untyped]

ROOT = Path(__file__).resolve().parents[2]
ROUNDS = 20


def go(*args: str, **variables: str) -> str:
    env = os.environ | variables
    return subprocess.check_output(["go", *args], cwd=ROOT, env=env, text=True).strip()


def reference(name: str) -> tiktoken.Encoding:
    module = go("list", "-m", "-f", "{{.Dir}}", "github.com/pkoukk/tiktoken-go-loader")
    ranks = load_tiktoken_bpe(f"{module}/assets/{name}.tiktoken")
    with mock.patch.object(openai_public, "load_tiktoken_bpe", return_value=ranks):
        return tiktoken.get_encoding(name)


def ours(path: Path, name: str, cache: str) -> tuple[float, int]:
    """Return the counter's speed in MB/s, and its count."""
    flags = f"-run=^$ -bench=Count/{name}/{cache} -benchtime=1x -count={ROUNDS}"
    output = go("test", "./internal/tokens", *flags.split(), TOKENS_TEXT=str(path))
    rounds = re.findall(r"([\d.]+) MB/s\s+([\d.]+) tokens", output)
    return max((float(speed), int(float(count))) for speed, count in rounds)


def main() -> None:
    opticks = Path(go("env", "GOROOT"), "src/testdata/Isaac.Newton-Opticks.txt")
    paths = [Path(arg).resolve() for arg in sys.argv[1:]] or [opticks]
    print("| Text | Encoding | tiktoken, MB/s | New text | Text seen before |")
    print("|---|---|--:|--:|--:|")
    for name in ("cl100k_base", "o200k_base"):
        encoding = reference(name)
        for path in paths:
            data = path.read_bytes()
            encode = partial(encoding.encode_ordinary, data.decode())
            theirs = (
                len(data) / 1e6 / min(timeit.repeat(encode, number=1, repeat=ROUNDS))
            )
            cells = [path.name, name, f"{theirs:.0f}"]
            for cache in ("cold", "warm"):
                speed, count = ours(path, name, cache)
                if count != len(encode()):
                    sys.exit(f"{path}, {name}: {count} tokens, not {len(encode())}")
                cells.append(f"{speed:.0f} ({speed / theirs:.1f}×)")
            print("|", " | ".join(cells), "|")


if __name__ == "__main__":
    os.environ["TIKTOKEN_CACHE_DIR"] = ""  # leave no copies of the vocabularies
    main()
