"""Reads the `dataset` argument. Tables are recognised by their methods, so none of their libraries is imported."""

import itertools
import os
from collections.abc import Iterable, Mapping
from typing import Any

from ._engine import BadInputError


def read_dataset(dataset: Any, limit: int | None) -> tuple[object, list[Mapping[str, Any]]]:
    """Returns names and paths, or else the first `limit` records."""
    if dataset is None or isinstance(dataset, str | os.PathLike):
        return dataset, []
    if isinstance(dataset, list | tuple) and dataset and all(isinstance(d, str | os.PathLike) for d in dataset):
        return dataset, []
    if isinstance(dataset, Mapping):
        keys = ", ".join(map(str, itertools.islice(dataset, 10)))
        raise BadInputError(f"the dataset is a dict with the keys {keys}: give one split, or a list of records")
    records: list[Any] = list(itertools.islice(_rows(dataset), limit))
    for number, record in enumerate(records, 1):
        if not isinstance(record, Mapping):
            raise BadInputError(f"record {number} of the dataset is a {type(record).__name__}, not a dict")
    if not records:
        raise BadInputError("the dataset has no records")
    return None, records


def is_frame(dataset: object) -> bool:
    """Recognises a pandas DataFrame. One that was read from CSV or Excel holds its lists as text."""
    return hasattr(dataset, "itertuples")


def _rows(dataset: Any) -> Iterable[Any]:
    if is_frame(dataset):
        return _frame_rows(dataset)
    if hasattr(dataset, "with_format"):  # Hugging Face, whose format may give tensors or frames
        dataset = dataset.with_format(None)
    elif hasattr(dataset, "iter_rows"):  # Polars
        dataset = dataset.iter_rows(named=True)
    elif hasattr(dataset, "to_pylist"):  # pyarrow
        dataset = dataset.to_pylist()
    if not isinstance(dataset, Iterable) and not hasattr(dataset, "__getitem__"):
        raise BadInputError(f"the dataset has the type {type(dataset).__name__}: give a table, records or a path")
    rows: Iterable[Any] = dataset
    return rows


def _frame_rows(frame: Any) -> Iterable[dict[str, Any]]:
    """A named index, such as `id`, counts as a column. A missing value of any type becomes None."""
    if named := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(named)
    if frame.columns.has_duplicates:
        raise BadInputError(f"two columns of the dataset are named {frame.columns[frame.columns.duplicated()][0]!r}")
    for values, missing in zip(frame.itertuples(index=False), frame.isna().itertuples(index=False), strict=True):
        yield {
            name: None if is_missing else value.tolist() if hasattr(value, "tolist") else value
            for name, value, is_missing in zip(frame.columns, values, missing, strict=True)
        }
