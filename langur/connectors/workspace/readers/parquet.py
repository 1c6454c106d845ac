"""Parquet files, through arro3."""

import io
import math
from typing import Any

from langur.connectors.workspace.sheet import Cell, Row, Sheet, check_cells, to_cell
from langur.system.extras import require


def sheets(data: bytes) -> list[Sheet]:
    batches = require("arro3.io", "documents").read_parquet(io.BytesIO(data))
    header = list(batches.schema.names)
    rows: list[Row] = []
    for batch in batches:
        check_cells((len(rows) + batch.num_rows) * len(header))
        columns = [map(_cell, _values(column)) for column in batch.columns]
        rows += map(list, zip(*columns, strict=True))
    return [Sheet(rows, header=header)]


def _values(column: Any) -> list[Any]:
    """Widen floats of 32 bits by way of their digits. Else 19.99 would read as 19.989999771118164."""
    types = require("arro3.core", "documents").DataType
    if types.is_float32(column.type):
        column = column.cast(types.string()).cast(types.float64())
    return list(column.to_pylist())


def _cell(value: Any) -> Cell:
    """pandas writes a missing number as NaN."""
    return "" if isinstance(value, float) and math.isnan(value) else to_cell(value)
