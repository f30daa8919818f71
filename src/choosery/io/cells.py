"""What the text in a cell means: a number however it is spelled, a yes or no, or text that is no formula."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

Decimal = Literal[".", ","]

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


def read_numbers(texts: pa.Array, decimal: Decimal) -> pa.Array:
    """The numbers that the texts spell with this decimal mark; null where they spell none."""
    group = r"[,'’\s\x{a0}\x{202f}]" if decimal == "." else r"[.'’\s\x{a0}\x{202f}]"
    texts = pc.replace_substring_regex(_without_currency(texts), r"^\((.+)\)$|^−(.+)", r"-\1\2")
    whole = rf"[1-9]\d{{0,2}}({group}\d{{3}})+"
    spelled = pc.match_substring_regex(
        texts, rf"^[+-]?(({whole}|\d+)([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?$"
    )
    plain = pc.replace_substring(pc.replace_substring_regex(texts, group, ""), ",", ".")
    return pc.if_else(spelled, plain, None).cast(pa.float64())


def _without_currency(texts: pa.Array) -> pa.Array:
    """Amounts in two currencies keep their signs, and so are no numbers."""
    signs = [sign for sign in "$€£¥" if pc.match_substring(texts, sign).true_count]
    if len(signs) != 1:
        return texts
    return pc.replace_substring_regex(texts, rf"^([(−-]?)[{signs[0]}] ?|[ \x{{a0}}]?[{signs[0]}]$", r"\1")


def printable(text: str) -> str:
    """A cell for a message: short, on one line, and with nothing that a terminal would act on."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text[:80])


def marks_proved(texts: pa.Array) -> set[Decimal]:
    """The decimal marks without which some of these texts are no numbers."""
    point, comma = read_numbers(texts, ".").is_valid(), read_numbers(texts, ",").is_valid()
    proofs: dict[Decimal, pa.Array] = {".": pc.and_not(point, comma), ",": pc.and_not(comma, point)}
    return {mark for mark, proof in proofs.items() if proof.true_count}


def guarded(texts: pa.Array) -> pa.Array:
    """With an apostrophe before any text that a spreadsheet would run as a formula."""
    escaped = pc.replace_substring_regex(texts, f"^('*{_FORMULA})", r"'\1")
    return pc.if_else(pc.match_substring_regex(texts, PLAIN_NUMBER), texts, escaped)


def unguarded(texts: pa.Array) -> pa.Array:
    """The inverse of `guarded`."""
    if not pc.starts_with(texts, "'").true_count:
        return texts
    return pc.replace_substring_regex(texts, f"^'('*{_FORMULA})", r"\1")
