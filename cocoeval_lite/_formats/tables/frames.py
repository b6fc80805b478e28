"""Parquet files, and the tables of pandas, polars and pyarrow."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from cocoeval_lite._base.arrays import Array
from cocoeval_lite._base.errors import InputError
from cocoeval_lite._data.records import Places, Records
from cocoeval_lite._files.opening import EXPANSION_ALLOWANCE, MAX_EXPANSION, MAX_IN_MEMORY, opened
from cocoeval_lite._formats.registry import Request, Source
from cocoeval_lite._formats.tables.headers import read_header
from cocoeval_lite._formats.tables.rows import Block, read_blocks

BLOCK_ROWS = 2**16
LIBRARIES = ("pandas", "polars", "pyarrow")


def claims(source: Source, request: Request) -> bool:
    return any(base.__module__.split(".")[0] in LIBRARIES for base in type(source.value).__mro__)


def read(given: Source, request: Request) -> Records:
    frame, source = given.value, f"the {request.noun}"
    names = list(getattr(frame, "column_names", getattr(frame, "columns", [])))
    header = read_header(source, names, request)
    block = Block(lambda at: _cells(frame[names[at]]), {})
    return read_blocks(source, "table", Places([source], "row"), header, [block], request)


def read_parquet(source: Source, request: Request) -> Records:
    path = source.path
    with parquet_file(path) as (table, size):
        names = table.schema_arrow.names
        header = read_header(str(path), names, request)
        used = [names[at] for at in header.used]
        check_size(path, size, table.metadata, used)
        blocks = _blocks(table, names, used)
        return read_blocks(str(path), "parquet", Places([path], "row"), header, blocks, request)


@contextlib.contextmanager
def parquet_file(path: Path) -> Iterator[tuple[Any, int]]:
    """The open file, and its size in bytes."""
    try:
        import pyarrow
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise InputError(
            f"{path} is a Parquet file, which takes pyarrow to read. "
            "Install the parquet extra, or: pip install pyarrow"
        ) from None
    with opened(path) as file:
        try:
            table = ParquetFile(file)
            # A dictionary holds a repeated name once, however many rows it has.
            flat = [column.path for column in table.schema if column.path == column.name]
            yield ParquetFile(file, metadata=table.metadata, read_dictionary=flat), file.seek(0, 2)
        except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
            raise InputError(
                f"{path} is a damaged or cut-off Parquet file ({' '.join(str(error).split())}). "
                "Write or copy it again."
            ) from None


def _blocks(table: Any, names: list[str], used: list[str]) -> Iterator[Block]:
    def block(batch: Any) -> Block:
        return Block(lambda at: _cells(batch[names[at]]), {})

    yield block(table.schema_arrow.empty_table())
    yield from map(block, table.iter_batches(BLOCK_ROWS, columns=used, use_threads=False))


def _cells(column: Any) -> Array | list[Any]:
    """Integers with gaps among them would become floats, which cannot hold every id."""
    has_gaps = getattr(column, "null_count", 0) or getattr(column, "hasnans", False)
    if has_gaps() if callable(has_gaps) else has_gaps:
        return list(column.to_pylist() if hasattr(column, "to_pylist") else column.to_list())
    return np.asarray(column)


def check_size(path: Path, size: int, metadata: Any, used: list[str]) -> None:
    """A run of equal values takes no room in the file, so count the values as well as the bytes."""
    unpacked = 0
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for column in map(group.column, range(group.num_columns)):
            if column.path_in_schema in used or column.path_in_schema.split(".")[0] in used:
                unpacked += max(column.total_uncompressed_size, 8 * column.num_values)
    if unpacked > min(EXPANSION_ALLOWANCE + MAX_EXPANSION * size, MAX_IN_MEMORY):
        raise InputError(
            f"{path} expands past the limit of {MAX_EXPANSION} times its size, or of "
            f"{MAX_IN_MEMORY >> 30} GiB. If it is sound, split it into several files."
        )
