"""The one reader of tables."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from choosery.errors import InputError, did_you_mean, listed
from choosery.io.tables.cells import FLAGS, ID_LIKE, MISSING, folded, loosely, ordered_codes, printable
from choosery.io.tables.formats import read_sheet
from choosery.io.tables.notation import Decimal, Likely, Notation
from choosery.io.tables.sheets import Sheet, column_of, from_frame
from choosery.io.tables.spelling import in_one_spelling
from choosery.io.tables.value_labels import numeric_labels, unlabelled

log = logging.getLogger(__name__)

_TOTALS = ("total", "totals", "grand_total", "sum")

Needed = bool | np.ndarray
"""Which rows may not be empty: all, none, or those of a mask."""
_MOST_QUOTED, _MOST_COMPARED = 8, 100_000


@dataclass(frozen=True, eq=False)
class Table:
    """Columns found whatever their case and spacing, and read as needed, with errors that name the row."""

    source: str
    cells: Mapping[str, pa.Array]
    rows: np.ndarray
    """Each row's number in the file."""
    labels: Mapping[str, Mapping[Any, str]] = field(default_factory=dict)
    repeated: frozenset[str] = frozenset()
    """Names that head more than one column."""
    notation: Notation = field(default_factory=Notation)
    keys: tuple[str, ...] = ()
    """Columns that say whose row it is. In them, spellings of one name count as one."""
    attrs: Mapping[Any, Any] = field(default_factory=dict)
    """Those of the pandas table that it came from."""

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, name: str) -> bool:
        return folded(name) in self._by_folded

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.cells)

    def find(self, name: str) -> str:
        """The column's name as the file spells it."""
        found = [name] if name in self.cells else self._by_folded.get(folded(name), [])
        if not found:
            raise InputError(
                f'{self.source}: there is no column "{name}". Add it, or rename one of '
                f"{listed(map(printable, self.columns))}.{did_you_mean(name, self.columns)}"
            )
        if len(found) > 1 or found[0] in self.repeated:
            raise InputError(f'{self.source}: two columns are called "{name}". Remove or rename one.')
        return found[0]

    def place(self, row: int, besides: str = "") -> str:
        """The row at this position, named for a message."""
        cells = {
            key: self.cells[self.find(key)][int(row)] for key in self.keys if key in self and key != besides
        }
        whose = ", ".join(
            f"{key} {printable(str(cell.cast(pa.string())))}" for key, cell in cells.items() if cell.is_valid
        )
        return "{}, row {}".format(*self.origin(row)) + (f" ({whose})" if whose else "")

    def origin(self, row: int) -> tuple[str, int]:
        """The file that the row at this position comes from, and its number there."""
        return self.source, self.rows[row]

    def refuse(self, faulty: np.ndarray, name: str, remedy: str) -> None:
        """Raise for the rows of the mask, if any, quoting the first few cells in column ``name``."""
        if not faulty.any():
            return
        rows = np.flatnonzero(faulty)
        # Each distinct cell first, so that one fault in many rows hides no other.
        some = rows[:_MOST_COMPARED]
        again = pd.Index(self.only(name).select(some).ranks(name)).duplicated()
        named = some[np.argsort(again, kind="stable")]
        named = named[~pd.Index(self.rows[named]).duplicated()][:_MOST_QUOTED]
        cells = self.only(name).select(named).text(name, False)
        shown = [f'"{printable(cell)}"' if cell else "empty" for cell in cells]
        places, rest = list(map(self.origin, named)), len(pd.unique(self.rows[rows])) - len(named)
        others = ", ".join(
            f"row {number}{'' if file == places[0][0] else f' of {file}'} ({cell})"
            for (file, number), cell in zip(places[1:], shown[1:], strict=True)
        )
        also = f" Also {others}{f' and {rest:,} more' if rest else ''}." if others else ""
        raise InputError(f"{self.place(rows[0], name)}: {name} is {shown[0]}. {remedy}{also}")

    def select(self, which: np.ndarray) -> Self:
        """The rows of a mask, or at these positions."""
        if which.dtype == bool and which.all():
            return self
        positions = np.flatnonzero(which) if which.dtype == bool else which
        cells = {name: column.take(positions) for name, column in self.cells.items()}
        return replace(self, cells=cells, rows=self.rows[positions])

    def only(self, *names: str) -> Self:
        """These columns and the keys."""
        found = [self.find(name) for name in (*(key for key in self.keys if key in self), *names)]
        return replace(self, cells={name: self.cells[name] for name in found})

    def naming(self, name: str) -> Self:
        """With one more key."""
        return replace(self, keys=(*self.keys, name))

    def without(self, *names: str) -> Self:
        """Without these columns, if it has them."""
        unwanted = set(map(folded, names))
        return replace(
            self, cells={n: column for n, column in self.cells.items() if folded(n) not in unwanted}
        )

    def blanked(self, name: str, real: Sequence[str] = ()) -> Self:
        """With NA and its like made empty in one column, except for the ``real`` names."""
        found = self.find(name)
        column = self.cells[found]
        if not pa.types.is_string(column.type):
            return self
        blanks = pa.array([text for text in MISSING if text not in map(folded, real)])
        return replace(
            self,
            cells={**self.cells, found: pc.if_else(pc.is_in(pc.utf8_lower(column), blanks), None, column)},
        )

    def with_columns(self, columns: Mapping[str, Any]) -> Self:
        """With these arrays added, each in place of any column of its name."""
        new = {folded(name) for name in columns}
        kept = {name: column for name, column in self.cells.items() if folded(name) not in new}
        added = {name: c if isinstance(c, pa.Array) else column_of(c) for name, c in columns.items()}
        labels = {name: each for name, each in self.labels.items() if name in kept}
        return replace(self, cells=kept | added, labels=labels, repeated=self.repeated & set(kept))

    def codes(self, name: str, needed: Needed = True) -> tuple[np.ndarray, tuple[str, ...]]:
        """Each row's position among the distinct texts (−1 if empty), and those in natural order."""
        found = self.find(name)
        if found not in self._coded:
            coded = ordered_codes(self.cells[found], self.labels.get(found, {}))
            if folded(name) in map(folded, self.keys):
                others = (self.ranks(key) for key in self.keys if key in self and self.find(key) != found)
                coded = in_one_spelling(*coded, others, f"{self.source}, {name}")
            self._coded[found] = coded
        codes, distinct = self._coded[found]
        self.refuse((codes < 0) & needed, name, "Fill it in.")
        return codes, distinct

    def ranks(self, name: str) -> np.ndarray:
        """Whole numbers that are equal where the cells are."""
        return self.cells[self.find(name)].dictionary_encode().indices.fill_null(-1).to_numpy()

    def is_labelled(self, name: str) -> bool:
        """Whether Stata or SPSS gives a name, and not just a number, to every value in the column."""
        labels = self.labels.get(self.find(name), {})
        if not labels or unlabelled(self.cells[self.find(name)], labels).any():
            return False
        return bool(np.isnan(self.notation.read(pa.array(self.codes(name, False)[1], pa.string()))[0]).any())

    def settled_by(self, name: str, *tests: Likely) -> Self:
        """With the decimal mark that makes this column's values likely, where its cells leave that open."""
        column = self._as_labelled(name)
        if not pa.types.is_string(column.type):
            return self
        return replace(self, notation=self.notation.settled_by(column, *tests))

    def values(self, name: str) -> np.ndarray:
        """A column of unknown meaning: as numbers if nothing is lost by that, else as text."""
        column = self.cells[self.find(name)]
        if pa.types.is_integer(column.type) and not (column.null_count or self.find(name) in self.labels):
            return column.to_numpy().astype(np.int64)
        is_text = pa.types.is_string(column.type)
        if not (is_text and pc.match_substring_regex(column.unique(), ID_LIKE).true_count):
            with suppress(InputError):
                numbers = self.numbers(name, False)
                whole = (numbers == numbers.round()).all() and np.abs(numbers).max() < 2**53
                return numbers.astype(np.int64) if whole else numbers
        if self.find(name) in self.labels:
            return self.text(name, False)
        return np.array(column.cast(pa.string()).fill_null("").to_numpy(zero_copy_only=False), object)

    def text(self, name: str, needed: Needed = True) -> np.ndarray:
        """As strings, so that "007" is not "7"; "" where empty."""
        codes, distinct = self.codes(name, needed)
        return np.array([*distinct, ""], object)[codes]

    def numbers(self, name: str, needed: Needed = True) -> np.ndarray:
        """As finite floats; NaN where empty."""
        values, wordy = self.numbers_and_words(name)
        self.refuse(wordy, name, "Give a number, without a unit.")
        self.refuse(np.isnan(values) & needed, name, "Give a number.")
        return values

    def integers(self, name: str) -> np.ndarray:
        values = self.numbers(name)
        self.refuse((values != values.round()) | (np.abs(values) > 2**53), name, "Give a whole number.")
        return values.astype(np.int64)

    def flags(self, name: str, needed: Needed = True) -> np.ndarray:
        """As booleans, from 1/0, TRUE/FALSE or yes/no; false where empty."""
        values, other = self.flags_and_others(name)
        self.refuse(other | (np.isnan(values) & needed), name, "Give 1 or 0, TRUE or FALSE, yes or no.")
        return values == 1

    def flags_and_others(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """1 or 0, NaN where there is no flag, and whether each row holds something else instead."""
        values, wordy = self.numbers_and_words(name)
        if wordy.any() or self.find(name) in self.labels:
            codes, distinct = self.codes(name, False)
            meant = np.array([*(FLAGS.get(folded(text), np.nan) for text in distinct), np.nan])[codes]
            values = np.where(np.isnan(meant), values, meant)
        known = (values == 0) | (values == 1)
        return np.where(known, values, np.nan), ~known & (wordy | ~np.isnan(values))

    def matches(self, name: str, known: Sequence[str]) -> np.ndarray:
        """Each cell's position among the ``known`` texts, in any spelling; −1 if empty, −2 if unknown."""
        codes, distinct = self.codes(name, False)
        counts = Counter(map(loosely, known))
        loose = {key: n for n, text in enumerate(known) if counts[key := loosely(text)] == 1}
        exact = {text: n for n, text in enumerate(known)}
        found = (exact[text] if text in exact else loose.get(loosely(text), -2) for text in distinct)
        return np.array([*found, -1])[codes]

    def positions(self, name: str, known: Sequence[str], needed: Needed = True) -> np.ndarray:
        """As `matches`, refusing a text that is not known."""
        codes, distinct = self.codes(name, needed)
        found = self.matches(name, known)
        if (unknown := found == -2).any():
            hint = did_you_mean(distinct[codes[unknown.argmax()]], known)
            self.refuse(unknown, name, f"Choose from {listed(known)}.{hint}")
        return found

    def numbers_and_words(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """The numbers, NaN where there is none, and whether each row holds something else instead."""
        column = self._as_labelled(name)
        if pa.types.is_string(column.type) and self.notation.plain:
            with suppress(pa.ArrowInvalid):
                # A cast that fails is slow, so the first cells go first.
                column[:100].cast(pa.float64())
                column = column.cast(pa.float64())
        if not pa.types.is_string(column.type):
            values = np.array(column.to_numpy(zero_copy_only=False), float)
            return np.where(np.isinf(values), np.nan, values), np.isinf(values)
        encoded = column.dictionary_encode()
        texts, codes = encoded.dictionary, encoded.indices.fill_null(-1).to_numpy()
        spelled, ambiguous = self.notation.read(texts)
        self.refuse(
            np.append(ambiguous, False)[codes],
            name,
            "That mark may set off decimals or thousands. Save the file without thousands separators and "
            'with decimal points, or give decimal = "." or "," under [data] in the study.',
        )
        values = np.append(spelled, np.nan)
        wordy = np.zeros(len(values), bool)
        if (odd := np.flatnonzero(~np.isfinite(values[:-1]))).size:
            missing = pc.is_in(pc.utf8_lower(texts.take(odd)), pa.array(MISSING))
            values[odd], wordy[odd] = np.nan, ~missing.to_numpy(zero_copy_only=False)
        return values[codes], wordy[codes]

    def _as_labelled(self, name: str) -> pa.Array:
        """The cells or, where value labels are other numbers than their codes, the labels."""
        column, labels = self.cells[self.find(name)], self.labels.get(self.find(name))
        if not (labels and (numbers := numeric_labels(column, labels, self.notation))):
            return column
        remedy = f"Other rows are read by their value labels, {listed(numbers.values())}. Label this one too."
        self.refuse(unlabelled(column, labels), name, remedy)
        return pa.array(numbers.values()).take(pc.index_in(column, pa.array(list(numbers), column.type)))

    @cached_property
    def _coded(self) -> dict[str, tuple[np.ndarray, tuple[str, ...]]]:
        return {}

    @cached_property
    def _by_folded(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.cells:
            names.setdefault(folded(name), []).append(name)
        return names


Source: TypeAlias = str | Path | pd.DataFrame | Table


def read_table(source: Source, *, decimal: Decimal | None = None, sheet: str | None = None) -> Table:
    """Read text, Excel, Stata, SPSS or R, or take a pandas table. Titles and empty rows are passed over."""
    if isinstance(source, Table):
        return source
    if isinstance(source, pd.DataFrame):
        return replace(_table_of(from_frame(source), "the table", decimal), attrs=source.attrs)
    return _table_of(read_sheet(Path(source), sheet), str(source), decimal)


def _table_of(sheet: Sheet, source: str, decimal: Decimal | None = None) -> Table:
    cells = {name: column for name, column in zip(sheet.names, sheet.columns, strict=False) if name}
    repeated = frozenset(name for name, count in Counter(sheet.names).items() if count > 1)
    notation = Notation(decimal, sheet.separator == ";", sheet.columns)
    table = Table(source, cells, sheet.rows, sheet.labels, repeated, notation)
    if cells and all(column.null_count for column in cells.values()):
        filled = reduce(pc.or_, (column.is_valid() for column in cells.values()))
        table = table.select(filled.to_numpy(zero_copy_only=False))
    if not (cells and len(table)):
        raise InputError(f"{source}: has a header but no rows. Give a table with some.")
    return _without_total(table)


def _without_total(table: Table) -> Table:
    """A spreadsheet's last row of sums could pass for one more game or person."""
    lasts = (column[-1].as_py() for column in table.cells.values())
    if len(table) < 3 or folded(str(next((cell for cell in lasts if cell is not None), ""))) not in _TOTALS:
        return table
    for name in table.columns:
        with suppress(InputError):
            values = table.numbers(name, False)
            if values[-1] and np.isclose(np.nansum(values[:-1]), values[-1]):
                log.info("%s: left out row %s, which holds totals.", table.source, table.rows[-1])
                return table.select(np.arange(len(table) - 1))
    return table
