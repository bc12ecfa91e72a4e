"""The result of a run."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from . import _engine, _notebook
from ._callbacks import Callbacks, describe
from ._engine import Json
from ._protocols import Metric
from ._row import EvalRow, read_rows

if TYPE_CHECKING:
    import pandas

_COUNTS = {"n", "scored", "unscored", "errors", "overflows", "truncated", "score_errors", "num_passing", "pareto_rank"}
_COUNTS |= {"max_steps", "filtered", "refused", "unoffered_tool", "peak_tokens"}
_COUNTS |= {"requests", "input_tokens", "cache_read_tokens"}


def describe_metrics(metrics: Sequence[Metric] | None) -> list[Json] | None:
    return None if metrics is None else [describe(metric, "compute") for metric in metrics]


class EvalResult:
    """A run's rows and figures. It iterates over its rows.

    `summary` maps each system to its figures, and may be written to: reports show what it holds. An unknown figure is
    None, and a cost with no pass is `inf`. `recommendation` has the `system` to use and the `reason`, where systems
    were compared, and `against` has each system's change from an earlier run, where `load` was given one.
    `caveats` lists the reasons why the run cannot support a claim about a system's cost or quality. `spend` says where
    each system's dollars go, in a run that has conversations.
    """

    def __init__(self, saved: Json, metrics: Sequence[Metric] | None, computed: dict[str, Json]) -> None:
        self.rows: list[EvalRow] = read_rows(saved.pop("rows") or [])
        self.config: Json = saved.pop("config")
        self.timing: dict[str, float] = saved.pop("timing")
        self.comparisons: list[Json] = saved.pop("comparisons")
        self.recommendation: Json | None = saved.pop("recommendation", None)
        self.against: Json | None = saved.pop("against", None)
        self.caveats: list[Json] = saved.pop("caveats", None) or []
        self.spend: dict[str, Json] = saved.pop("spend", None) or {}
        summary = saved.pop("summary")
        self.summary: dict[str, Json] = {
            name: {key: _figure(key, text) for key, text in summary[name].items()} | computed.get(name, {})
            for name in (system["name"] for system in self.config["systems"])
        }
        self._rest = saved
        self._metrics = metrics

    def __iter__(self) -> Iterator[EvalRow]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def filter(self, **wanted: object) -> "EvalResult":
        """Returns the rows whose fields have the given values, such as `system="kompact"`, summarized afresh."""
        if "example_id" in wanted:
            wanted["example_id"] = str(wanted["example_id"])
        rows = [row for row in self.rows if all(getattr(row, key) == value for key, value in wanted.items())]
        systems, positions = {row.system for row in rows}, {row.position for row in rows}
        saved: Json = self._saved(rows) | {"against": None}
        saved["examples"] = [example for example in saved["examples"] if example["position"] in positions]
        saved["config"] = self.config | {
            "systems": [system for system in self.config["systems"] if system["name"] in systems],
            "num_examples": len(positions),
        }
        return summarize(saved, self._metrics)

    def to_json(self) -> str:
        """Returns the saved run, which `context-bench report` reads."""
        return self._render("json")

    def to_html(self) -> str:
        """Returns the report as one self-contained page."""
        return self._render("html")

    def to_dataframe(self) -> "pandas.DataFrame":
        """Returns a line for each row, with a column for each score. It needs pandas."""
        try:
            import pandas
        except ImportError as missing:
            raise ImportError("to_dataframe needs pandas: pip install pandas") from missing
        flat = [{k: v for k, v in vars(row).items() if not isinstance(v, dict | list)} for row in self.rows]
        return pandas.DataFrame([line | row.metadata | row.scores for line, row in zip(flat, self.rows, strict=True)])

    def __str__(self) -> str:
        return self._render("table")

    def __repr__(self) -> str:
        return f"<EvalResult: {len(self.rows)} rows of {', '.join(self.summary)}>"

    def _repr_html_(self) -> str:
        return _notebook.to_html(str(self))

    def _render(self, output: str) -> str:
        return str(_engine.value(_engine.run({"render": self._saved(self.rows), "format": output})))

    def _saved(self, rows: list[EvalRow]) -> Json:
        return self._rest | {
            "config": self.config,
            "summary": {system: _engine.figures(figures) for system, figures in self.summary.items()},
            "comparisons": self.comparisons,
            "recommendation": self.recommendation,
            "against": self.against,
            "caveats": self.caveats,
            "spend": self.spend,
            "timing": self.timing,
            "rows": [vars(row) for row in rows],
        }


def summarize(saved: Json, metrics: Sequence[Metric] | None) -> EvalResult:
    callbacks = Callbacks(metrics=metrics or ())
    outcome = _engine.run({"summarize": saved, "metrics": describe_metrics(metrics)}, callbacks)
    if callbacks.failure is not None:
        raise callbacks.failure
    return EvalResult(_engine.value(outcome), metrics, callbacks.computed)


def _figure(name: str, text: str) -> Any:
    value = float(text)
    if math.isnan(value):
        return None
    return int(value) if name in _COUNTS else value
