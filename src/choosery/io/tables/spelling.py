"""Names of people, tasks and problems that differ only in case, Unicode form or kind of space."""

import logging
import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from choosery.core.settings.section import as_text
from choosery.errors import listed
from choosery.io.tables.cells import printable

log = logging.getLogger(__name__)

_SCIENTIFIC = r"^[1-9](\.\d+)?[eE]\+0\d$"
"""As R writes the id 100000. Longer ids in this form have lost digits, and stay as they are."""


def in_one_spelling(
    codes: np.ndarray, names: tuple[str, ...], others: Iterable[np.ndarray], place: str
) -> tuple[np.ndarray, tuple[str, ...]]:
    """A key's codes and names, with each name under its commonest spelling. ``others`` are the other keys.

    Case counts only where nothing else tells two rows apart, as may happen with ids that a program made.
    """
    if pc.match_substring_regex(pa.array(names, pa.string()), _SCIENTIFIC).true_count:
        names = tuple(as_text(float(name)) if re.match(_SCIENTIFIC, name) else name for name in names)
    loose = _keys(names)
    if loose.max(initial=-1) + 1 == len(names):
        return codes, names
    merged, cased = _merged(codes, names, loose), _merged(codes, names, _keys(names, cased=True))
    others = list(others)
    clashes, repeats = (
        pd.MultiIndex.from_arrays([each, *others]).duplicated() for each, _ in (merged, cased)
    )
    if repeats.any() or not clashes.any():
        return merged
    twins = np.flatnonzero(loose == loose[codes[clashes.argmax()]])
    log.warning(
        "%s: %s differ only in case, but each has its own rows, so they are kept apart.",
        place,
        listed(printable(names[n]) for n in twins),
    )
    return cased


def positions_among(known: Iterable[str], names: Iterable[str]) -> np.ndarray:
    """[name]: its position among the known, as spelled or else in the one spelling that fits; else −1."""
    index, wanted = pd.Index(list(known), dtype=object), np.array(list(names), object)
    found = index.get_indexer(wanted)
    if (absent := found < 0).any() and len(index):
        keys = _keys([*map(str, index), *map(str, wanted[absent])])
        # A name that is there as spelled is somebody else than its twin in another case.
        taken = np.isin(np.arange(len(index)), found)
        alone = np.flatnonzero(~pd.Index(keys[: len(index)]).duplicated(keep=False) & ~taken)
        found[absent] = np.append(alone, -1)[pd.Index(keys[alone]).get_indexer(keys[len(index) :])]
    return found


def respelled(names: Iterable[str], known: Iterable[str]) -> list[str]:
    """Each name as the known ones spell it; unchanged if it is not among them."""
    names, known = list(names), list(known)
    return [
        known[at] if at >= 0 else name for name, at in zip(names, positions_among(known, names), strict=True)
    ]


def _keys(names: Iterable[str], *, cased: bool = False) -> np.ndarray:
    """[name]: whole numbers from 0, equal for spellings of one name. Unlike levels, "007" is not "7"."""
    texts = pa.array(names, pa.string())
    if pc.string_is_ascii(texts).false_count or pc.match_substring_regex(texts, r"\s").true_count:
        visible = pc.replace_substring_regex(pc.utf8_normalize(texts, "NFKD"), r"\p{Cf}", "")
        texts = pc.utf8_trim_whitespace(pc.replace_substring_regex(visible, r"\s+", " "))
    return (texts if cased else pc.utf8_lower(texts)).dictionary_encode().indices.to_numpy()


def _merged(codes: np.ndarray, names: Sequence[str], keys: np.ndarray) -> tuple[np.ndarray, tuple[str, ...]]:
    uses = pd.Series(np.bincount(codes[codes >= 0], minlength=len(names)))
    kept, position = np.unique(uses.groupby(keys).idxmax().to_numpy()[keys], return_inverse=True)
    return np.append(position, -1)[codes], tuple(names[n] for n in kept)
