"""Numbers as a language writes them, by the Unicode locale data in Babel."""

import re
import unicodedata
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, cached_property
from typing import NamedTuple

from babel import Locale, UnknownLocaleError, numbers

from choosery.core.settings.section import as_text

# Babel gives a numbering system's separators, but not its digits.
_ZEROS = {
    "arab": "ARABIC-INDIC",
    "arabext": "EXTENDED ARABIC-INDIC",
    "beng": "BENGALI",
    "deva": "DEVANAGARI",
    "mymr": "MYANMAR",
    "tibt": "TIBETAN",
}
_PLAIN_MARKS = str.maketrans(
    "\u2212\u2013\uff0d\uff0e\uff0c\u060c\u2019\u066c", "---.,,''", "\u200e\u200f\u061c"
)
_ARABIC_DECIMAL_MARK = "\u066b"
_SPACED_THOUSANDS = re.compile(r"^\d{1,3}(?:[\s']\d{3})+(?!\d)")
_DIGITS_AND_MARKS = re.compile(r"[\d.,]{1,25}")
_CONVENTIONS = ("en", "de", "en_IN")
"""1,234,567.8 and 1.234.567,8 and 12,34,567.8. A phone's keypad follows its owner, not the survey."""


class Readings(NamedTuple):
    """What a typed text can mean."""

    own: float | None
    """By the language's own convention."""
    possible: list[float]
    """By any convention, in rising order of size."""


@dataclass(frozen=True)
class Numerals:
    locale: Locale
    system: str
    """The numbering system, such as "latn" or "arab"."""

    def write(self, value: float, decimals: int = 0, *, grouped: bool = True) -> str:
        """With at least this many decimals. Nothing is rounded away."""
        pattern = copy(self.locale.decimal_formats[None])
        pattern.frac_prec = decimals, decimals
        # The signs are put in afterwards, as Babel would take Swiss apostrophes for quotation marks.
        exact = Decimal(as_text(value + 0.0))
        plain = pattern.apply(exact, _locale("en"), decimal_quantization=False, group_separator=grouped)
        return plain.translate(self._signs)

    def read(self, typed: str, unit: str | None = None) -> Readings:
        """Digits may be of any script. Thousands must be grouped properly, so "12,50" is never 1250."""
        # People often type the unit too.
        for part in re.findall(r"[^\s\d.,{}-]+", unit or ""):
            typed = typed.strip().removeprefix(part).removesuffix(part)
        text = re.sub(r"\d", lambda digit: str(int(digit[0])), typed).translate(_PLAIN_MARKS).strip()
        sign, text = (-1, text[1:]) if text.startswith("-") else (1, text.removeprefix("+"))
        text = _SPACED_THOUSANDS.sub(lambda whole: re.sub(r"\D", "", whole[0]), text.lstrip())
        locales = [self.locale, *map(_locale, _CONVENTIONS)]
        if _ARABIC_DECIMAL_MARK in text:
            text, locales = text.replace(_ARABIC_DECIMAL_MARK, "."), [_locale("en")]
        found = [_parsed(text, sign, locale) for locale in locales]
        return Readings(found[0], sorted({each for each in found if each is not None}, key=abs))

    def is_money(self, unit: str) -> bool:
        """Whether a unit holds a currency's sign, code or local symbol."""
        symbols = self.locale.currency_symbols.values()
        words = re.findall(r"[^\W\d]+", unit)
        return any(unicodedata.category(sign) == "Sc" for sign in unit) or any(
            word in self.locale.currencies or word in symbols or f"{word}." in symbols for word in words
        )

    @cached_property
    def _signs(self) -> dict[int, str]:
        zero = unicodedata.lookup(f"{_ZEROS[self.system]} DIGIT ZERO") if self.system in _ZEROS else "0"
        symbols = {**self.locale.number_symbols["latn"], **self.locale.number_symbols.get(self.system, {})}
        marks = {".": symbols["decimal"], ",": symbols["group"], "-": symbols["minusSign"]}
        return str.maketrans(marks | {str(digit): chr(ord(zero) + digit) for digit in range(10)})


@cache
def numerals(language: str) -> Numerals:
    """For a language tag. Its standard extension ``-u-nu-latn`` asks for the digits 0 to 9."""
    locale = _locale(language.replace("-", "_"))
    native = locale.default_numbering_system in _ZEROS and "-nu-latn" not in language.lower()
    return Numerals(locale, locale.default_numbering_system if native else "latn")


def decimals_of(value: float) -> int:
    return numbers.get_decimal_precision(Decimal(as_text(value)))


@cache
def _locale(name: str) -> Locale:
    """The nearest that is known: de for de_US, and Unicode's neutral one for an unknown language."""
    while name:
        with suppress(UnknownLocaleError, ValueError):
            return Locale.parse(name)
        name = name.rpartition("_")[0]
    return Locale("root")


def _parsed(text: str, sign: int, locale: Locale) -> float | None:
    # Babel takes a point for a decimal mark wherever it is not the language's mark for thousands.
    marks = {numbers.get_decimal_symbol(locale), numbers.get_group_symbol(locale)}
    if not _DIGITS_AND_MARKS.fullmatch(text) or set(text) & {".", ","} - marks:
        return None
    try:
        return float(sign * numbers.parse_decimal(text, locale, strict=True)) + 0.0
    except numbers.NumberFormatError:
        return None
