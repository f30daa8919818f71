"""Files of each format as a header and columns of cells. Nothing here knows what the columns mean."""

import csv
import io
import logging
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import reduce
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from choosery.core.settings.section import as_text
from choosery.errors import InputError, LimitError, unknown_name
from choosery.io.cells import unguarded

log = logging.getLogger(__name__)

MOST_BYTES = 2**30
MOST_COLUMNS = 20_000
MOST_WORKBOOK_CELLS = 30_000_000
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
STATISTICAL = (".dta", ".sav", ".zsav")
_HEAD_ROWS = 60
_HEAD_CHARACTERS = 2**20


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


def read_sheet(path: Path, sheet: str | None = None) -> Sheet:
    suffix = path.suffix.lower()
    if suffix == ".ngd":
        # Ngene's script follows its table, after a line of bars.
        return _delimited(_read_text(path).partition("|||")[0], str(path))
    if suffix not in (*WORKBOOKS, *STATISTICAL):
        return _delimited(_read_text(path), str(path))
    with _opening(path):
        return _workbook(path, sheet) if suffix in WORKBOOKS else _statistical(path)


def _read_text(path: Path) -> str:
    with _opening(path):
        data = path.read_bytes()
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text. Save it as CSV UTF-8 or as .xlsx.") from None


@contextmanager
def _opening(path: Path) -> Iterator[None]:
    try:
        _check_size(path, path.stat().st_size)
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or error}). Check the path.") from None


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
    return _trimmed(column.cast(pa.string()))


def _delimited(text: str, source: str) -> Sheet:
    separator, head = _dialect(text[:_HEAD_CHARACTERS], source)
    top = _header_row(head, source)
    width = max(len(head[top]), Counter(map(len, head[top:])).most_common(1)[0][0])
    uneven: dict[int, list[str]] = {}

    def keep(row: pyarrow.csv.InvalidRow) -> str:
        cells = csv.reader(io.StringIO(row.text, newline=""), delimiter=separator)
        uneven[row.number] = next(cells, []) if row.number > top else []
        return "skip"

    keys = [str(n) for n in range(width)]
    try:
        cells = pyarrow.csv.read_csv(
            pa.py_buffer((text if text.endswith("\n") else f"{text}\n").encode()),
            pyarrow.csv.ReadOptions(column_names=keys, use_threads=False, block_size=2**23),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=keep,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
        )
    except pa.ArrowInvalid:
        raise InputError(f'{source}: a quotation mark (") is never closed. Close or remove it.') from None
    cells = _with_uneven_rows(cells, uneven, source)
    if any(str(cell or "").endswith("\n") for cell in cells.slice(len(cells) - 1).to_pylist()[0].values()):
        raise InputError(f'{source}, row {len(cells)}: a quotation mark (") is never closed. Close it.')
    columns = [unguarded(_trimmed(column.combine_chunks()[top:])) for column in cells.columns]
    for column in columns[len(head[top]) :]:
        if column.null_count < len(column):
            raise _too_long(
                source, top + 1 + pc.index(column.is_valid(), True).as_py(), width, len(head[top])
            )
    names = [column[0].as_py() or "" for column in columns]
    return Sheet(names, [c[1:] for c in columns], np.arange(top + 2, len(cells) + 1), separator=separator)


def _dialect(text: str, source: str) -> tuple[str, list[list[str]]]:
    """The separator that splits the first rows most evenly, and those rows."""

    def evenness(rows: list[list[str]]) -> tuple[int, int]:
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 0))

    try:
        heads = {
            mark: list(islice(csv.reader(io.StringIO(text, newline=""), delimiter=mark), _HEAD_ROWS))
            for mark in ",\t;|"
        }
    except csv.Error:
        raise InputError(f"{source}: is not a table, or has an unclosed quotation mark. Check it.") from None
    return max(heads.items(), key=lambda each: evenness(each[1]))


def _header_row(head: Sequence[Sequence[Any]], source: str) -> int:
    """The first row that is about as full as any: titles above it are shorter."""
    filled = [sum(str(cell).strip() != "" for cell in row) for row in head]
    if not any(filled):
        raise InputError(f"{source}: is empty. Give a table with a header and rows.")
    if max(map(len, head)) > MOST_COLUMNS:
        raise LimitError(f"{source}: has over {MOST_COLUMNS:,} columns. Remove those that are not needed.")
    return next(n for n, count in enumerate(filled) if count >= 0.6 * max(filled))


def _with_uneven_rows(cells: pa.Table, uneven: dict[int, list[str]], source: str) -> pa.Table:
    """Put back, padded, the rows that have fewer cells than the others."""
    if not uneven:
        return cells
    width = cells.num_columns
    for number, row in uneven.items():
        if any(cell.strip() for cell in row[width:]):
            raise _too_long(source, number, len(row), width)
    padded = [(row + [""] * width)[:width] for row in uneven.values()]
    both = pa.concat_tables([cells, pa.table(list(zip(*padded, strict=True)), schema=cells.schema)])
    is_uneven = np.zeros(len(both), bool)
    is_uneven[np.array(list(uneven)) - 1] = True
    return both.take(np.argsort(np.argsort(is_uneven, kind="stable")))


def _too_long(source: str, row: int, cells: int, names: int) -> InputError:
    return InputError(
        f"{source}, row {row}: has {cells} cells where the header has {names}. "
        "Name every column, and put quotation marks around any cell that holds the separator."
    )


def _workbook(path: Path, name: str | None) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        _check_unpacked_size(path)
        with CalamineWorkbook.from_path(path) as book:
            if name is not None and name not in book.sheet_names:
                raise unknown_name(str(path), "sheet", name, book.sheet_names)
            titles = [name] if name else book.sheet_names
            sheets = (book.get_sheet_by_name(title, load_merged_cells=False) for title in titles)
            sheet = next((each for each in sheets if min(each.width, each.height) > 1), None)
            if sheet and not name and len(book.sheet_names) > 1:
                log.info('%s: read the sheet "%s".', path, sheet.name)
            grid = sheet.to_python(skip_empty_area=False) if sheet else []
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: is not a readable workbook ({error}). Save it again.") from None
    top = _header_row(grid[:_HEAD_ROWS], str(path))
    columns = [
        column_of([None if cell == "" else cell for cell in column])
        for column in zip(*grid[top + 1 :], strict=True)
    ]
    return Sheet(
        [str(as_text(cell)).strip() for cell in grid[top]], columns, np.arange(top + 2, len(grid) + 1)
    )


def _check_unpacked_size(path: Path) -> None:
    """A small workbook can unpack to any size, and one stray cell makes a sheet as large as its position."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        _check_size(path, sum(member.file_size for member in archive.infolist()))
        for member in archive.namelist():
            with archive.open(member) as part:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"', part.read(4096))
            if (
                corner
                and reduce(lambda n, code: 26 * n + code - 64, corner[1], 0) * int(corner[2])
                > MOST_WORKBOOK_CELLS
            ):
                raise LimitError(
                    f"{path}: a sheet reaches to {(corner[1] + corner[2]).decode()}, which makes over "
                    f"{MOST_WORKBOOK_CELLS:,} cells. Delete its unused rows and columns, or save it as CSV."
                )


def _statistical(path: Path) -> Sheet:
    import pyreadstat

    read = pyreadstat.read_dta if path.suffix.lower() == ".dta" else pyreadstat.read_sav
    try:
        frame, about = read(str(path))
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: is not a readable Stata or SPSS file ({error}). Save it again.") from None
    for name, kind in about.readstat_variable_types.items():
        if kind == "float":
            frame[name] = frame[name].astype(np.float32)
    sheet = from_frame(frame)
    return Sheet(sheet.names, sheet.columns, sheet.rows, about.variable_value_labels)


def _trimmed(texts: pa.Array) -> pa.Array:
    texts = pc.utf8_trim_whitespace(texts)
    empty = pc.equal(texts, "")
    return pc.if_else(empty, None, texts) if empty.true_count else texts


def _check_size(path: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise LimitError(
            f"{path}: holds over {MOST_BYTES // 2**30} GB. Remove the columns that are not needed."
        )
