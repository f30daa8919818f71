"""Numbers as spreadsheets spell them, with either decimal mark and with thousands separators."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Decimal = Literal[".", ","]
Likely = Callable[[np.ndarray], np.ndarray]
"""Whether each of some numbers is what a column should hold."""
_SAMPLED_ROWS = 2000
_NUMBER_AND_UNIT = re.compile(r"([$€£¥]? ?[+−-]?\d(?:[\d.,'’\s]*\d)?)\s*(.*)", re.DOTALL)


@dataclass(frozen=True, eq=False)
class Notation:
    """What is known of one file's decimal mark."""

    stated: Decimal | None = None
    semicolons: bool = False
    """Such files come from places where 1.234 may be over a thousand."""
    columns: Sequence[pa.Array] = ()
    """All of the file's, as evidence."""
    likely: Decimal | None = None
    """The mark that a study's levels have shown one of those columns to have."""
    rough: bool = False
    """Whether either reading will do, as it does for telling numbers from words."""

    @cached_property
    def plain(self) -> bool:
        """Whether 1.234 is what a program would take it for."""
        if self.stated or self.semicolons or self.likely == ",":
            return self.stated == "."
        heads = [column[:_SAMPLED_ROWS] for column in self.columns if pa.types.is_string(column.type)]
        decimal_comma = r"^\D{0,3}[\d.]+,\d\d?\PL{0,2}$"
        return not pc.any(
            pc.match_substring_regex(pa.chunked_array(heads, pa.string()), decimal_comma)
        ).as_py()

    def settled_by(self, texts: pa.Array, *tests: Likely) -> Self:
        """With the mark that texts such as 1.200 need to pass a test; the first test that decides counts."""
        texts = texts.unique()
        if self.stated or not pc.match_substring_regex(texts, r"[.,]\d{3}(\D|$)").true_count:
            return self
        point, comma = _numbers(texts, "."), _numbers(texts, ",")
        ambiguous = (point < comma) | (point > comma)
        for likely in () if _proved(point, comma) else tests:
            by_point, by_comma = likely(point[ambiguous]).all(), likely(comma[ambiguous]).all()
            if by_point != by_comma:
                return replace(self, stated="." if by_point else ",")
        return self

    def read(self, texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        """One column's numbers, NaN where a text is none; and whether nothing settles how to read each."""
        settled = np.zeros(len(texts), bool)
        if self.stated:
            return _numbers(texts, self.stated), settled
        point, comma = _numbers(texts, "."), _numbers(texts, ",")
        ambiguous = (point < comma) | (point > comma)
        marks = _proved(point, comma)
        if ambiguous.any() and not marks:
            usual = self.plain and not pc.match_substring(texts, ",").true_count
            elsewhere = {self.likely} if self.likely else set[str]()
            marks = {"."} if usual else self._proved_elsewhere | elsewhere
        first, second = (comma, point) if marks == {","} else (point, comma)
        return np.where(np.isnan(first), second, first), settled if len(
            marks
        ) == 1 or self.rough else ambiguous

    @cached_property
    def _proved_elsewhere(self) -> set[str]:
        texts = (column.unique() for column in self.columns if pa.types.is_string(column.type))
        marks = {mark for each in texts for mark in _proved(_numbers(each, "."), _numbers(each, ","))}
        # In other files, "1,3" in another column is as likely a list of ticked options.
        return marks if self.semicolons else marks - {","}


def split_unit(texts: Sequence[str]) -> tuple[list[str], str] | None:
    """The numbers and the unit, if each text is a number with the same words after it, as in "10 min"."""
    parts = [found for text in texts if (found := _NUMBER_AND_UNIT.fullmatch(text))]
    units = {found[2] for found in parts}
    return (
        ([found[1] for found in parts], units.pop()) if len(parts) == len(texts) and len(units) == 1 else None
    )


def _proved(point: np.ndarray, comma: np.ndarray) -> set[str]:
    """The marks without which some texts are no numbers."""
    proofs = {".": np.isnan(comma) & ~np.isnan(point), ",": np.isnan(point) & ~np.isnan(comma)}
    return {mark for mark, proof in proofs.items() if proof.any()}


def _numbers(texts: pa.Array, decimal: Decimal) -> np.ndarray:
    """The numbers that the texts spell with this decimal mark; NaN where they spell none."""
    group = r"[,'’\s\x{a0}\x{202f}]" if decimal == "." else r"[.'’\s\x{a0}\x{202f}]"
    if (wide := pc.match_substring_regex(texts, "^[，－．０-９]+$")).true_count:
        # As Chinese and Japanese keyboards type them.
        texts = pc.if_else(wide, pc.utf8_normalize(texts, "NFKC"), texts)
    texts = pc.replace_substring_regex(_without_currency(texts), r"^\((.+)\)$|^−(.+)", r"-\1\2")
    whole = rf"[1-9]\d{{0,2}}({group}\d{{3}})+"
    spelled = pc.match_substring_regex(
        texts, rf"^[+-]?(({whole}|\d+)([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?$"
    )
    plain = pc.replace_substring(pc.replace_substring_regex(texts, group, ""), ",", ".")
    return pc.if_else(spelled, plain, None).cast(pa.float64()).to_numpy(zero_copy_only=False)


def _without_currency(texts: pa.Array) -> pa.Array:
    """Amounts in two currencies keep their signs, and so are no numbers."""
    signs = [sign for sign in "$€£¥" if pc.match_substring(texts, sign).true_count]
    if len(signs) != 1:
        return texts
    return pc.replace_substring_regex(texts, rf"^([(−-]?)[{signs[0]}] ?|[ \x{{a0}}]?[{signs[0]}]$", r"\1")
