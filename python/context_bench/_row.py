"""One row of a result."""

from dataclasses import dataclass, field, fields
from typing import Any


@dataclass
class EvalRow:
    """What one system made of one example. The fields are those of a row of the JSON report; None is unknown."""

    system: str
    example_id: str
    scores: dict[str, float]
    input_tokens: int = 0
    output_tokens: int | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    latency: float | None = None
    dataset: str = ""
    group: str = ""
    position: int = 0
    score_field: str = ""
    forfeited: list[str] = field(default_factory=list)
    extracted: dict[str, str] = field(default_factory=dict)
    unscored: str | None = None
    score_error: str | None = None
    token_source: str = ""
    answer_retained: bool | None = None
    cost_usd: float | None = None
    ttft: float | None = None
    response: str = ""
    tool_calls: list[dict[str, Any]] = field(default_factory=list)
    outcome: str = "answered"
    error: str | None = None
    findings: list[str] = field(default_factory=list)
    found_at: dict[str, int] = field(default_factory=dict)
    step: int = 0
    repeat: int = 0
    billed_usd: float | None = None
    logged_usd: float | None = None
    ingest_usd: float | None = None
    cached_usd: float | None = None
    category: str = ""
    reused: int = 0
    stored: str | None = None
    task: dict[str, Any] | None = None


_FIELDS = {f.name for f in fields(EvalRow)}


def read_rows(rows: list[dict[str, Any]]) -> list[EvalRow]:
    read = [EvalRow(**{key: value for key, value in row.items() if key in _FIELDS}) for row in rows]
    for row, saved in zip(read, rows, strict=True):
        vars(row).update(saved)  # whatever else it has goes back to the engine with it
    return read
