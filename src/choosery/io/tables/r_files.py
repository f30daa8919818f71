"""R's own files, .rds and .RData. Only data are read; no R code is run."""

import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from choosery.errors import ChooseryError, InputError, listed, unknown_name
from choosery.io.tables.packing import check_size, format_of, unpacked
from choosery.io.tables.sheets import Sheet, column_of

R_FILES = (".rds", ".rda", ".rdata")


class _Frame(NamedTuple):
    columns: Mapping[str, Any]


class _Labelled(NamedTuple):
    """A column that the package haven took from SPSS or Stata."""

    values: np.ndarray
    labels: dict[Any, str]


def read_r_file(path: Path, name: str | None) -> Sheet:
    """The file's data frame; among several, the one with this name."""
    saved = _saved_in(path)
    if not isinstance(saved, _Frame):
        held = saved.items() if isinstance(saved, dict) else ()
        frames = {str(title): each for title, each in held if isinstance(each, _Frame)}
        if not frames:
            raise InputError(f"{path}: holds no data frame. In R, save as.data.frame() of your table.")
        if name is not None and name not in frames:
            raise unknown_name(str(path), "data frame", name, frames)
        if name is None and len(frames) > 1:
            raise InputError(f"{path}: holds the tables {listed(frames)}. Name one as sheet under [data].")
        saved = frames[name or next(iter(frames))]
    columns, labels = {}, {}
    for title, column in _flattened(saved).items():
        if isinstance(column, _Labelled):
            column, labels[title] = column
        if isinstance(column, np.ndarray | pd.Categorical) and column.ndim == 1:
            columns[title] = column_of(pa.array(column) if np.ma.isMaskedArray(column) else column)
    if len(lengths := set(map(len, columns.values()))) > 1:
        raise InputError(f"{path}: its columns differ in length. Save it again.")
    return Sheet(list(columns), list(columns.values()), np.arange(1, max(lengths, default=0) + 1), labels)


def _saved_in(path: Path) -> Any:
    import rdata

    data = unpacked(path)
    size = len(data)

    def counted(expand: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """R saves 1:n as three numbers, so a small file can stand for a vast one."""

        def expanded(state: Any) -> Any:
            nonlocal size
            size += 8 * abs(int(state.value[0]))
            check_size(path, size)
            return expand(state)

        return expanded

    compact = {
        kind: counted(expand) if kind.startswith(b"compact_") else expand
        for kind, expand in rdata.parser.DEFAULT_ALTREP_MAP.items()
    }
    try:
        # It warns of each class that it has no use for, such as a tibble's.
        with warnings.catch_warnings(action="ignore"):
            parsed = rdata.parser.parse_data(data, altrep_constructor_dict=compact, extension=format_of(path))
            return rdata.conversion.convert(parsed, _CLASSES)
    except (ChooseryError, MemoryError):
        raise
    # rdata has no error of its own, and a damaged file can raise any.
    except Exception:
        raise InputError(f"{path}: is not a readable R file. Save it again with saveRDS().") from None


def _flattened(frame: _Frame) -> dict[str, Any]:
    """mlogit keeps the ids of people, tasks and alternatives in a data frame within the data frame."""
    nested = (each for each in frame.columns.values() if isinstance(each, _Frame))
    inner = {title: column for each in nested for title, column in _flattened(each).items()}
    return inner | {str(title): each for title, each in frame.columns.items() if not isinstance(each, _Frame)}


def _factor(codes: np.ndarray, attributes: Mapping[str, Any]) -> np.ndarray:
    return np.array([None, *attributes["levels"].tolist()], object)[np.ma.filled(codes, 0)]


def _labelled(values: np.ndarray, attributes: Mapping[str, Any]) -> _Labelled:
    labels = attributes.get("labels")
    named = (
        {} if labels is None else zip(labels.values.tolist(), map(str, labels.to_series().index), strict=True)
    )
    return _Labelled(values, dict(named))


def _integer64(bits: np.ndarray, _: Any) -> np.ndarray:
    """The long ids that data.table reads are stored in the bits of doubles."""
    return np.ma.masked_equal(bits.view(np.int64), np.iinfo(np.int64).min)


_CLASSES: dict[Any, Any] = {
    "data.frame": lambda columns, _: _Frame(dict(columns)),
    "factor": _factor,
    "haven_labelled": _labelled,
    "integer64": _integer64,
}
