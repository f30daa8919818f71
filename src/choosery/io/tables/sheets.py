"""A header and columns of cells, from any source. Nothing here knows what the columns mean."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from choosery.core.settings.section import as_text
from choosery.errors import InputError, LimitError

MOST_COLUMNS = 20_000
MOST_CELLS = 500_000_000
HEAD_ROWS = 60
"""The header is looked for among this many rows."""


@dataclass(frozen=True)
class Sheet:
    names: Sequence[str]
    columns: Sequence[pa.Array]
    """Numbers, or trimmed text. Empty cells are null."""
    rows: np.ndarray
    """Each row's number as its own program shows it."""
    labels: dict[str, dict[Any, str]] = field(default_factory=dict)
    """Stata's and SPSS's value labels, by column."""
    separator: str = ""


def from_frame(frame: pd.DataFrame) -> Sheet:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    columns = [column_of(column) for _, column in frame.items()]
    return Sheet([str(name) for name in frame.columns], columns, np.arange(1, len(frame) + 1))


def column_of(values: Any) -> pa.Array:
    """Numbers if all the values are, else trimmed text."""
    try:
        column = pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        column = None
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    if isinstance(column, pa.DictionaryArray):
        column = column.dictionary_decode()
    if isinstance(column, pa.FloatingPointArray):
        # Through text, so that single precision's 0.1 is the level 0.1.
        return column if column.type == pa.float64() else column.cast(pa.string()).cast(pa.float64())
    if isinstance(column, pa.IntegerArray):
        return column
    if not isinstance(column, pa.StringArray | pa.LargeStringArray | pa.BooleanArray):
        column = pa.array([None if pd.isna(value) is True else str(as_text(value)) for value in values])
    return trimmed(column.cast(pa.string()))


def header_row(head: Sequence[Sequence[Any]], source: str) -> int:
    """The first row that is about as full as any: titles above it are shorter."""
    filled = [sum(str(cell).strip() != "" for cell in row) for row in head]
    if not any(filled):
        raise InputError(f"{source}: is empty. Give a table with a header and rows.")
    if max(map(len, head)) > MOST_COLUMNS:
        raise LimitError(f"{source}: has over {MOST_COLUMNS:,} columns. Remove those that are not needed.")
    return next(n for n, count in enumerate(filled) if count >= 0.6 * max(filled))


def check_cells(rows: int, columns: int, source: str) -> None:
    """Short rows and compression let a small file stand for a vast table."""
    if rows * columns > MOST_CELLS:
        raise LimitError(
            f"{source}: {rows:,} rows of {columns:,} columns make over {MOST_CELLS:,} cells. "
            "Remove the rows and columns that are not needed."
        )


def trimmed(texts: pa.Array) -> pa.Array:
    texts = pc.utf8_trim_whitespace(texts)
    empty = pc.equal(texts, "")
    return pc.if_else(empty, None, texts) if empty.true_count else texts
