"""Files of each format, as sheets."""

import logging
import re
import zipfile
import zlib
from functools import reduce
from pathlib import Path

import numpy as np
from charset_normalizer import from_bytes

from choosery.core.settings.section import as_text
from choosery.errors import InputError, LimitError, listed, unknown_name
from choosery.io.tables.delimited import split_text
from choosery.io.tables.packing import PACKED, check_size, format_of, opening, unpacked
from choosery.io.tables.r_files import R_FILES, read_r_file
from choosery.io.tables.sheets import HEAD_ROWS, Sheet, check_cells, column_of, from_frame, header_row

log = logging.getLogger(__name__)

MOST_WORKBOOK_CELLS = 30_000_000
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
STATISTICAL = (".dta", ".sav", ".zsav")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""Those that Excel, R and the survey tools write, the surest first."""


def read_sheet(path: Path, sheet: str | None = None) -> Sheet:
    suffix = format_of(path)
    if suffix in R_FILES:
        return read_r_file(path, sheet)
    if suffix == ".ngd":
        # Ngene's script follows its table, after a line of bars.
        return split_text(_read_text(path).partition("|||")[0], str(path))
    if suffix not in (*WORKBOOKS, *STATISTICAL):
        return split_text(_read_text(path), str(path))
    if path.suffix.lower() in PACKED:
        raise InputError(f"{path}: only text and R files are read while compressed. Unpack it first.")
    with opening(path):
        return _workbook(path, sheet) if suffix in WORKBOOKS else _statistical(path)


def _read_text(path: Path) -> str:
    data = unpacked(path)
    readings = from_bytes(data, cp_isolation=_ENCODINGS, threshold=np.inf, preemptive_behaviour=False)
    if not readings:
        raise InputError(f"{path}: is not text that choosery can read. Save it as CSV UTF-8 or as .xlsx.")
    return str(min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding)))


def _workbook(path: Path, name: str | None) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        _check_unpacked_size(path)
        with CalamineWorkbook.from_path(path) as book:
            if name is not None and name not in book.sheet_names:
                raise unknown_name(str(path), "sheet", name, book.sheet_names)
            hidden = [each.name for each in book.sheets_metadata if each.visible != SheetVisibleEnum.Visible]
            titles = [name] if name else [title for title in book.sheet_names if title not in hidden]
            sheets = (book.get_sheet_by_name(title, load_merged_cells=False) for title in titles)
            sheet = next((each for each in sheets if min(each.width, each.height) > 1), None)
            if not (sheet or name) and hidden:
                raise InputError(
                    f"{path}: no visible sheet holds a table. Unhide one of {listed(hidden)}, "
                    "or name it as sheet under [data]."
                )
            if sheet and not name and len(book.sheet_names) > 1:
                log.info('%s: read the sheet "%s".', path, sheet.name)
            # Row by row, since one call for them all would hold up Ctrl-C.
            grid = [row for row in sheet.iter_rows()] if sheet else []  # noqa: C416
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: is not a readable workbook ({error}). Save it again.") from None
    top = header_row(grid[:HEAD_ROWS], str(path))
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
        check_size(path, sum(member.file_size for member in archive.infolist()))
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
        about = read(str(path), metadataonly=True)[1]
        check_cells(about.number_rows or 0, len(about.column_names), str(path))
        # Given a name, it would hold the GIL, and with it Ctrl-C, for the whole file.
        with path.open("rb") as file:
            frame, about = read(file)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: is not a readable Stata or SPSS file ({error}). Save it again.") from None
    for name, kind in about.readstat_variable_types.items():
        if kind == "float":
            frame[name] = frame[name].astype(np.float32)
    sheet = from_frame(frame)
    return Sheet(sheet.names, sheet.columns, sheet.rows, about.variable_value_labels)
