"""Take and join the rows of a dataclass, in every field that is marked as a column."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from cocoeval_lite._base.arrays import Array
from cocoeval_lite._data.attributes import Attributes

# A field's metadata. It holds an array, a value with `take` and `concatenate`, a dict of arrays,
# or None.
COLUMN = {"column": True}


@functools.cache
def column_names(kind: type) -> list[str]:
    return [field.name for field in dataclasses.fields(kind) if "column" in field.metadata]


def taken_columns(table: Any, rows: Array) -> dict[str, Any]:
    def take(column: Any) -> Any:
        if isinstance(column, dict):
            return {name: values[rows] for name, values in column.items()}
        return column[rows] if isinstance(column, np.ndarray) else column.take(rows)

    columns = {name: getattr(table, name) for name in column_names(table.__class__)}
    return {name: take(column) for name, column in columns.items() if column is not None}


def joined_columns(tables: Sequence[Any]) -> dict[str, Any]:
    def join(parts: list[Any]) -> Any:
        first = parts[0]
        if isinstance(first, dict):
            return {name: np.concatenate([part[name] for part in parts]) for name in first}
        if isinstance(first, Attributes):
            return Attributes.concatenate(parts, map(len, tables))
        if isinstance(first, np.ndarray):
            return np.concatenate(parts)
        return None if any(part is None for part in parts) else first.concatenate(parts)

    names = column_names(tables[0].__class__)
    return {name: join(list(map(attrgetter(name), tables))) for name in names}
