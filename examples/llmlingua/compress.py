"""LLMLingua-2 as a context-bench system.

pip install llmlingua
context-bench --upstream offline --dataset needle -n 20 \\
    --exec 'python examples/llmlingua/compress.py --rate 0.33' --name llmlingua
"""

import argparse
import json
import os
import sys

MODEL = "microsoft/llmlingua-2-bert-base-multilingual-cased-meetingbank"


def main() -> None:
    parser = argparse.ArgumentParser(description="Compress contexts with LLMLingua-2.")
    parser.add_argument("--rate", type=float, default=0.5, help="share of tokens kept")
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--device", default="cpu", help="cpu, cuda or mps")
    args = parser.parse_args()

    # Standard output is for replies alone: whatever the libraries print goes to stderr.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    from llmlingua import PromptCompressor  # type: ignore[import-untyped, import-not-found, unused-ignore]

    compressor = PromptCompressor(args.model, args.device, use_llmlingua2=True)

    def compress(text: str) -> str:
        if not text.strip():
            return text
        result = compressor.compress_prompt([text], rate=args.rate, force_tokens=["\n", ".", "?"])
        return str(result["compressed_prompt"])

    for line in sys.stdin.buffer:
        request = json.loads(line)
        reply = {"id": request["id"]}
        if request["context"]:
            reply["context"] = compress(request["context"])
        else:  # a conversation, whose bulk is in its tool results
            for message in request["messages"]:
                if message["role"] == "tool" and isinstance(message["content"], str):
                    message["content"] = compress(message["content"])
            reply["messages"] = request["messages"]
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
