"""Writes the Parquet files in this folder. It needs pyarrow."""

import datetime
import pathlib

import pyarrow as pa
import pyarrow.parquet as pq

table = pa.table(
    {
        "id": pa.array([2**63 + 1, 2, 3], pa.uint64()),
        "score": [5.0, float("nan"), None],
        "day": [datetime.date(2024, 3, 5), None, None],
        "context": [
            {"title": ["Köln", None], "sentences": [["a", "b"], []]},
            None,
            {"title": [None], "sentences": None},
        ],
        "answers": [[{"text": "x", "exact": True}, None, {"text": None, "exact": False}], [], None],
        "counts": pa.array([[("z", 1), ("a", None)], [], None], pa.map_(pa.string(), pa.int32())),
        "seen": [datetime.datetime(2024, 3, 5), None, None],
    }
)
for name, compliant in (("element", True), ("item", False)):
    path = pathlib.Path(__file__).with_name(name + ".parquet")
    pq.write_table(
        table, path, use_compliant_nested_type=compliant, row_group_size=2, store_schema=False, write_statistics=False
    )
