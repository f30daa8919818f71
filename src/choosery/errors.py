"""The errors that choosery raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral

_MOST_LISTED = 12


class ChooseryError(Exception):
    """Base of every deliberate error. The message names the place and the remedy."""


class InputError(ChooseryError):
    """A file, table or setting cannot be used as it is."""


class IdentificationError(InputError):
    """The data or design cannot tell some coefficients apart."""


class LimitError(InputError):
    """The job is larger than a stated limit."""


def listed(names: Iterable[object]) -> str:
    """Join names for a message, cutting a long list short."""
    texts = [str(name) for name in names]
    rest = len(texts) - _MOST_LISTED
    return ", ".join(texts[:_MOST_LISTED]) + (f" and {rest} more" if rest > 0 else "")


def did_you_mean(typed: object, known: Iterable[object]) -> str:
    """A sentence, led by a space, that suggests the nearest known name; empty if none is near."""
    by_folded = {str(name).casefold(): str(name) for name in known}
    nearest = get_close_matches(str(typed)[:200].casefold(), by_folded, n=1)
    return f' Did you mean "{by_folded[nearest[0]]}"?' if nearest else ""


def unknown_name(place: str, kind: str, typed: object, known: Iterable[object]) -> InputError:
    """The error for a name that is not among the known ones."""
    names = list(known)
    options = f"Choose from {listed(names)}." if names else "There are none to choose from."
    return InputError(f'{place}: unknown {kind} "{typed}". {options}{did_you_mean(typed, names)}')


def check_count(name: str, count: int, least: int, most: int) -> None:
    """Refuse anything but a whole number within these bounds."""
    whole = isinstance(count, Integral)
    if not (whole and least <= count <= most):
        error = LimitError if whole and count > most else InputError
        shown = f"{count:,}" if whole else count
        raise error(f"{name} is {shown}. Give a whole number from {least:,} to {most:,}.")
