"""The value labels of Stata and SPSS, where they are numbers and not names."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from choosery.io.tables.notation import Notation, split_unit


def numeric_labels(column: pa.Array, labels: Mapping[Any, str], notation: Notation) -> dict[Any, str]:
    """The labels in use, less a unit that they share; none unless one is another number than its code."""
    used = {code: labels[code].strip() for code in column.unique().to_pylist() if code in labels}
    texts = list(used.values())
    # One label alone, as in "5 or more", shows no unit.
    if len(texts) > 1 and (quantities := split_unit(texts)):
        texts = quantities[0]
    numbers = notation.read(pa.array(texts, pa.string()))[0]
    if all(np.isnan(number) or number == code for code, number in zip(used, numbers, strict=True)):
        return {}
    return dict(zip(used, texts, strict=True))


def unlabelled(column: pa.Array, labels: Mapping[Any, str]) -> np.ndarray:
    """[row]: whether it holds a code without a label."""
    bare = [code for code in column.drop_null().unique().to_pylist() if code not in labels]
    return pc.is_in(column, pa.array(bare, column.type)).to_numpy(zero_copy_only=False)
