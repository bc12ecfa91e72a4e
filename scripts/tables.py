"""Prints saved runs as the tables of docs/results.md and docs/real-model.md.

tables.py line-up CLAUDE.json CODEX.json
tables.py replay RUN.json
tables.py refetch LOOP.json REPLAY.json
tables.py scores RUN.json
"""

import json
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

Json = dict[str, Any]

TOKEN_TYPES = {
    "cache_read": "cache reads",
    "cache_write": "cache writes",
    "input": "uncached input",
    "output": "output",
}
CONTENTS = {
    "tool_result": "tool results",
    "tool_call": "tool calls",
    "instructions": "instructions and tool schemas",
    "user": "the user's messages",
    "assistant": "the model's earlier text",
    "unlogged": "text that is not in the logs",
    "output": "output",
}
MISSES = {
    "expired": "the cache expired",
    "compacted": "the history was compacted",
    "model_changed": "the model changed",
    "history_changed": "the history changed",
    "marks_dropped": "cache marks were dropped",
    "unexplained": "cause unknown",
}


def table(headings: list[str], rows: Iterable[list[str]]) -> None:
    print("| " + " | ".join(headings) + " |")
    print("|---|" + "--:|" * (len(headings) - 1))
    for row in rows:
        print("| " + " | ".join(row) + " |")
    print()


def signed(number: float, form: str) -> str:
    """Writes a change as the reports do: what rounds to 0 is neither a rise nor a fall."""
    size = format(abs(number), form)
    if size == format(0, form):
        return "±" + size
    return ("+" if number > 0 else "\N{MINUS SIGN}") + size


def dollars(amount: float) -> str:
    return f"${amount:,.2f}"


def change(figures: Json, saving: str) -> str:
    """Writes a saving as a change, so that cheaper is negative."""
    return signed(-figures[saving], ".1%") if saving in figures else ""


def change_with_interval(figures: Json, saving: str) -> str:
    if saving not in figures:
        return ""
    return f"{change(figures, saving)} ({change(figures, saving + '_high')} to {change(figures, saving + '_low')})"


def systems(run: Json) -> list[tuple[str, Json]]:
    return [(system["name"], run["summary"][system["name"]]) for system in run["config"]["systems"]]


def replay(run: Json) -> None:
    baseline = run["summary"]["baseline"]
    costs: dict[str, float] = {}
    for row in run["rows"]:
        if row["system"] == "baseline":
            costs[row["group"]] = costs.get(row["group"], 0) + row["cost_usd"]
    largest = sum(sorted(costs.values())[-3:]) / baseline["cost_usd"]
    print(
        f"{len(costs)} conversations with {baseline['n']:,} steps."
        f" The logged bill is {dollars(baseline['logged_usd'])}.\n"
        f"The three largest conversations are {largest:.0%} of the cost.\n"
    )
    table(
        ["System", "Cost", "Change in cost", "Change with refetching", "Tokens removed", "Needed text kept"],
        (
            [
                f"`{name}`",
                dollars(s["cost_usd"]),
                change_with_interval(s, "cost_saving"),
                change_with_interval(s, "net_saving"),
                f"{s['compression_ratio']:z.1%}",
                f"{s['answer_retention']:.0%}",
            ]
            for name, s in systems(run)
        ),
    )
    late = [
        f"{dollars(usd)} to `{name}`" for name, s in systems(run) if (usd := s.get("late_compaction_usd", 0)) >= 0.01
    ]
    if late:
        print(f"[Later compactions](replay.md#when-the-agent-compacts) would add about {' and '.join(late)}.\n")


def line_up(claude: Json, codex: Json) -> None:
    runs = {"Claude Code": claude, "Codex": codex}

    def share(run: Json, split: str, key: str) -> str:
        spend = run["spend"]["baseline"].get(split, {})
        amount = sum(usd for item, usd in spend.items() if item.partition(":")[0] == key)
        return f"{amount / run['summary']['baseline']['cost_usd']:.1%}"

    for agent, run in runs.items():
        print(f"### {agent}\n")
        replay(run)
    print("### Where the baseline's money goes\n")
    for heading, split, labels in [
        ("By token type", "by_token_type", TOKEN_TYPES),
        ("By content", "by_content", CONTENTS),
        ("Lost to cache misses", "cache_misses", MISSES),
    ]:
        rows = ([label, *(share(run, split, key) for run in runs.values())] for key, label in labels.items())
        table([heading, *runs], (row for row in rows if set(row[1:]) != {"0.0%"}))


def refetch(loop: Json, replayed: Json) -> None:
    caps = [name for name, _ in systems(loop) if name != "baseline"]
    real, estimate = loop["summary"], replayed["summary"]
    print(
        f"The baseline costs {dollars(real['baseline']['cost_usd'])} in the closed loop,"
        f" and {dollars(estimate['baseline']['cost_usd'])} in the replay.\n"
    )

    def lost_steps(cap: str) -> float:
        return float((1 - estimate[cap]["answer_retention"]) * estimate[cap]["retention_n"])

    def extra_steps(cap: str) -> float:
        return float(real[cap]["mean_steps"] - real["baseline"]["mean_steps"]) * int(real[cap]["n"])

    rows: dict[str, Callable[[str], str]] = {
        "Replay: cost (`cost_usd`)": lambda cap: dollars(estimate[cap]["cost_usd"]),
        "Replay: refetching (`refetch_usd`)": lambda cap: dollars(estimate[cap]["refetch_usd"]),
        "**Closed loop: cost**": lambda cap: dollars(real[cap]["cost_usd"]),
        "Replay: change in cost": lambda cap: change(estimate[cap], "cost_saving"),
        "Replay: change with refetching (from `net_saving`)": lambda cap: change(estimate[cap], "net_saving"),
        "**Closed loop: change in cost**": lambda cap: change(real[cap], "cost_saving"),
        "Replay: steps that lost needed text": lambda cap: f"{lost_steps(cap):.0f}",
        "**Closed loop: extra steps**": lambda cap: f"{extra_steps(cap):.0f}",
        "**Closed loop: tasks solved**": lambda cap: f"{real[cap]['mean_score']:.0%}",
    }
    table(["", *(f"`{cap}`" for cap in caps)], ([label, *map(cell, caps)] for label, cell in rows.items()))


def scores(run: Json) -> None:
    differences = {
        c["system"]: f"{signed(c['delta'], '.2f')} ({signed(c['low'], '.2f')} to {signed(c['high'], '.2f')})"
        for c in run["comparisons"]
    }
    table(
        ["System", "F1", "Change in F1", "Mean prompt, in tokens", "Tokens removed"],
        (
            [
                f"`{name}`",
                f"{s['mean_score']:.2f} ({s['mean_score_low']:.2f} to {s['mean_score_high']:.2f})",
                differences.get(name, ""),
                f"{s['mean_output_tokens']:,.0f}",
                f"{s['compression_ratio']:.0%}",
            ]
            for name, s in systems(run)
        ),
    )


if __name__ == "__main__":
    commands: dict[str, Callable[..., None]] = {
        "line-up": line_up,
        "replay": replay,
        "refetch": refetch,
        "scores": scores,
    }
    commands[sys.argv[1]](*(json.loads(Path(path).read_bytes()) for path in sys.argv[2:]))
