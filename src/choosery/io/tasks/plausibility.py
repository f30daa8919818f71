"""Whether the numbers in a column can be what the study's levels describe.

Measured values, as in revealed-preference data, lie between and beyond the levels. Level numbers, codes for
"missing", another unit and a misread thousands mark lie far from them.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from choosery.core.attribute import Attribute
from choosery.core.settings.section import as_text
from choosery.errors import listed
from choosery.io.tables.reading import Table

Check = Callable[[Table, Attribute, np.ndarray], None]

_FAR, _VERY_FAR = 10, 100
"""Factors beyond the levels."""
_FEW_VALUES = 10
"""More distinct values off the levels than this, and than there are levels, were measured."""


def rounded_to(levels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each value as the level that it is, else NaN. Other programs round levels to about seven digits."""
    levels = np.sort(levels)
    nearest = levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, values)]
    return np.where(np.abs(values - nearest) <= 1e-6 * np.abs(nearest), nearest, np.nan)


def is_level(attribute: Attribute, values: np.ndarray) -> np.ndarray:
    return (
        ~np.isnan(rounded_to(attribute.values, values)) if attribute.levels else np.zeros(len(values), bool)
    )


def is_near(attribute: Attribute, values: np.ndarray) -> np.ndarray:
    """Whether each is about as large as the levels or the range, a level of 0 aside."""
    sizes = np.abs([*attribute.values, *(attribute.range or ())])
    return (np.abs(values) * _FAR >= sizes[sizes > 0].min(initial=np.inf)) & (
        np.abs(values) <= _FAR * sizes.max()
    )


def refuse_off_levels(table: Table, attribute: Attribute, values: np.ndarray) -> None:
    """Refuse answers whose values are too far from the levels to be meant. A stated range admits any."""
    seen = pd.unique(values)
    seen = seen[~np.isnan(seen)]
    off = seen[~is_level(attribute, seen)]
    if stated := attribute.settings.range:
        off = off[(off < stated[0]) | (off > stated[1])]
    if not len(off):
        return
    measured = len(off) > max(_FEW_VALUES, len(attribute.levels))
    beyond = _factor_beyond(attribute, values)
    if _are_level_numbers(attribute, seen):
        table.refuse(np.isin(values, off), attribute.name, f"{_decoding(attribute, seen)} {_if_right(seen)}")
    if measured:
        # Some short trip or large bill is always far out, so only a large share of them is a fault.
        shown = np.count_nonzero(np.nan_to_num(values))
        far = np.zeros(len(values), bool)
        for factor, share in (_FAR, 0.5), (_VERY_FAR, 0.1):
            far |= (beyond > factor) & ((beyond > factor).sum() > share * shown)
    else:
        other_sign = ~np.isin(np.sign(values), [0, *np.sign(attribute.values)])
        far = np.isin(values, off) & ((beyond > _FAR) | other_sign | is_level(attribute, values * 1000))
    table.refuse(
        far,
        attribute.name,
        f"That is far from the study's levels, {_levels(attribute)}. Check its unit, its decimal mark and "
        f'any code for "missing"; [data.columns] can convert it. {_if_right(seen)}',
    )


def refuse_level_numbers(table: Table, attribute: Attribute, values: np.ndarray) -> None:
    """Scenarios may go anywhere, with a caution, but not by holding level numbers in place of levels."""
    numbers = np.isin(np.nan_to_num(values), np.arange(len(attribute.levels) + 1))
    far = _factor_beyond(attribute, values) > _FAR
    if numbers.all():
        remedy = f"That looks like a level's number. Give the level itself: {_levels(attribute)}."
        table.refuse(far, attribute.name, remedy)


@np.errstate(over="ignore")
def _factor_beyond(attribute: Attribute, values: np.ndarray) -> np.ndarray:
    """By what factor each is larger or smaller than all levels. 0, as for "free" or "none", is never far."""
    known = np.array([*attribute.values, *(attribute.settings.range or ())])
    largest = np.abs(known).max() or np.inf
    smallest = 0.0 if known.min() <= 0 <= known.max() else np.abs(known).min()
    size = np.where(values == 0, np.nan, np.abs(values))
    return np.maximum(size / largest, smallest / size)


def _are_level_numbers(attribute: Attribute, seen: np.ndarray) -> bool:
    count = len(attribute.levels)
    counts = np.arange(count), np.arange(1, count + 1), np.arange(count + 1)
    # 0 beside the levels themselves is an alternative that costs nothing.
    coded = not is_level(attribute, seen[seen != 0]).all() or len(seen) == count
    return count > 1 and coded and any(np.array_equal(np.sort(seen), each) for each in counts)


def _decoding(attribute: Attribute, seen: np.ndarray) -> str:
    first = int(seen.max()) - len(attribute.levels) + 1
    codes = [f'"{as_text(level)}" = {code}' for code, level in enumerate(attribute.levels, first)]
    return (
        f"The column counts from {first} to {seen.max():g}, but the study's levels are {_levels(attribute)}. "
        f"If it numbers them, write {attribute.name} = {{ {listed(codes)} }} under [data.codes]."
    )


def _if_right(seen: np.ndarray) -> str:
    low, high = (as_text(float(end)) for end in (seen.min(), seen.max()))
    return f"If the values are right, give the attribute range = [{low}, {high}]."


def _levels(attribute: Attribute) -> str:
    return listed(map(as_text, attribute.levels))
