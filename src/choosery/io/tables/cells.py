"""The text in cells: how it is matched, sorted, quoted, and kept from running as a formula."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

MISSING = ("", "na", "n/a", "#n/a", "nan", "null", ".", "-")
"""Empty, where a number or flag is expected. As the name of a level, each is just a name."""
FLAGS = dict.fromkeys(("true", "t", "yes", "y", "wahr", "vrai", "verdadero"), 1.0) | dict.fromkeys(
    ("false", "f", "no", "n", "falsch", "faux", "falso"), 0.0
)
PLAIN_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
ID_LIKE = r"^0\d|^\+|^\d{16}"
"""Digits that would not survive as a number."""
_FORMULA = r"[=+\-@\t\r]"


@lru_cache(2**16)
def folded(name: str) -> str:
    """A name without its case, spacing and Unicode form, for matching."""
    return re.sub(r"[\s_]+", "_", unicodedata.normalize("NFKC", name).strip().casefold())


def loosely(text: str) -> str | float:
    """What stays of a level's name when a spreadsheet changes its case, or turns "007" into 7."""
    return float(text) if re.match(PLAIN_NUMBER, text) else folded(text)


def natural_order(texts: pa.Array) -> np.ndarray:
    """The positions that sort texts as people do: numbers first, by value, and "task 2" before "task 10"."""
    numbers = pc.if_else(pc.match_substring_regex(texts, PLAIN_NUMBER), texts, None).cast(pa.float64())
    keys = {"number": numbers}
    if numbers.null_count:
        padded = pc.replace_substring_regex(pc.utf8_lower(texts), r"(\d+)", "0" * 12 + r"\1")
        keys["padded"] = pc.replace_substring_regex(padded, r"0*(\d{13})", r"\1")
    keys["text"] = texts
    return pc.sort_indices(pa.table(keys), [(key, "ascending") for key in keys]).to_numpy()


def ordered_codes(column: pa.Array, labels: Mapping[Any, str]) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each cell's position among the distinct texts (−1 if empty), and those texts in natural order."""
    encoded = column.dictionary_encode()
    texts = encoded.dictionary.cast(pa.string())
    if not pc.match_substring_regex(texts, r"^-?\d+\.0$").false_count:
        # As pandas writes whole numbers when the column has a gap.
        texts = pc.utf8_slice_codeunits(texts, 0, -2)
    order = natural_order(texts)
    position, distinct = np.argsort(order), texts.take(order).to_pylist()
    if labels:
        named = map(labels.get, encoded.dictionary.take(order).to_pylist(), distinct)
        merged, names = pd.factorize(np.array(list(named), object))
        position, distinct = merged[position], list(names)
    return np.append(position, -1)[encoded.indices.fill_null(-1).to_numpy()], tuple(distinct)


def printable(text: str) -> str:
    """A cell for a message: short, on one line, and with nothing that a terminal would act on."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text[:80])


def guarded(texts: pa.Array) -> pa.Array:
    """With an apostrophe before any text that a spreadsheet would run as a formula."""
    escaped = pc.replace_substring_regex(texts, f"^('*{_FORMULA})", r"'\1")
    return pc.if_else(pc.match_substring_regex(texts, PLAIN_NUMBER), texts, escaped)


def unguarded(texts: pa.Array) -> pa.Array:
    """The inverse of `guarded`."""
    if not pc.starts_with(texts, "'").true_count:
        return texts
    return pc.replace_substring_regex(texts, f"^'('*{_FORMULA})", r"\1")
