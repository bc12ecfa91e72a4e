"""A cross-encoder reranker as a context-bench system. It keeps the passages that best match the question.

pip install sentence-transformers
context-bench --upstream offline --dataset hotpotqa -n 20 --reducer top:3 \\
    --exec 'python examples/rerank/rerank.py --keep 3' --name rerank
"""

import argparse
import json
import os
import sys

MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"


def main() -> None:
    parser = argparse.ArgumentParser(description="Keep the passages that a cross-encoder ranks highest.")
    parser.add_argument("--keep", type=int, default=3, help="number of passages to keep")
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--device", default="cpu", help="cpu, cuda or mps")
    args = parser.parse_args()
    if args.keep < 1:
        parser.error("--keep must be at least 1")

    # Standard output is for replies alone: whatever the libraries print goes to stderr.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    from sentence_transformers import CrossEncoder  # type: ignore[import-not-found, unused-ignore]

    model = CrossEncoder(args.model, device=args.device)

    for line in sys.stdin.buffer:
        request = json.loads(line)
        reply = {"id": request["id"]}
        if "passages" in request:
            # The built-in benchmarks put an instruction before the question. It is no part of the search query.
            query = request["question"].rpartition("\n\nQuestion: ")[2]
            ranked = model.rank(query, request["passages"], top_k=args.keep) if request["passages"] else []
            reply["passages"] = [request["passages"][hit["corpus_id"]] for hit in ranked]
        else:
            reply["error"] = "the context is not a list of passages, so there is nothing to rank"
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
