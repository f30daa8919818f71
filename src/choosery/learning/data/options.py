"""The options of a table of trials, and which of them each row chose."""

import json
import re
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa

from choosery.errors import InputError, LimitError, did_you_mean, listed
from choosery.io.tables.cells import MISSING, loosely, natural_order, printable
from choosery.io.tables.reading import Table
from choosery.learning.data.layout import Layout
from choosery.learning.data.mapping import TrialsMapping
from choosery.learning.data.trials import MISSED, PAIR
from choosery.learning.limits import MOST_OPTIONS

Key = str | float

_NO_ANSWER = re.compile(
    r"timed?-?out|miss(ed|ing)?|none|no-?(resp(onse)?|answer|choice)|(too)?late|tooslow|\?|\[\]"
)
_BOOKKEEPING = re.compile(r".*(total|sum|cum|cumulative|chosen|obtained|fore?gone|mean|time|onset)")
_LARGE_FILE = 20
"""Choices an option, on average, from which one or two choices look like a slip."""
_RARE = 0.005
"""Of that average."""


def key_of(label: str) -> Key:
    """What spellings of one option share."""
    key = loosely(label)
    return key.replace("_", "") if isinstance(key, str) else key


def by_option(columns: dict[str, str], options: Sequence[str], source: str) -> dict[int, str]:
    """Those of the columns that belong to an option, by its position."""
    positions = {key_of(option): n for n, option in enumerate(options)}
    found: dict[int, str] = {}
    for label, column in columns.items():
        if (n := positions.get(key_of(label))) is not None and found.setdefault(n, column) != column:
            raise InputError(f"{source}: {found[n]} and {column} are both for {options[n]}. Keep one.")
    return found


def read_choices(table: Table, layout: Layout, mapping: TrialsMapping) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each row's position among the options, or ``MISSED``, and the options."""
    codes, texts = table.codes(layout.choice, False)
    # Before any work on each text: this column may be the wrong one, with millions.
    _check_count(table, layout, len(texts), spellings=10)
    uses = np.bincount(codes + 1, minlength=len(texts) + 1)[1:]
    keys, missed = list(map(key_of, texts)), set(map(key_of, mapping.missed))
    spelled: dict[Key, str] = {}
    for n in np.argsort(-uses, kind="stable"):
        if keys[n] not in missed:
            spelled.setdefault(keys[n], texts[n])
    if not spelled:
        raise InputError(f"{table.source}: {layout.choice} holds no choice. Name the column of the choices.")
    stated = _stated(table, layout, mapping, spelled)
    flagged = filter(is_code, layout.available if mapping.available is None else ())
    labels = stated or _sorted([*spelled.values(), *flagged])
    options = _tidy([label if mapping.options else spelled.get(key_of(label), label) for label in labels])
    _check_count(table, layout, len(options))
    positions = dict.fromkeys([*missed, *MISSING], MISSED) | {key_of(o): n for n, o in enumerate(options)}
    choice = np.array([*(positions.get(key, -2) for key in keys), MISSED])[codes]
    if (unknown := choice == -2).any():
        table.refuse(unknown, layout.choice, _unknown(texts[codes[unknown.argmax()]], options, layout))
    if not stated:
        _question(table, layout, choice, options)
    elif not (mapping.options or mapping.payoffs):
        _question_columns(table, layout, choice, options)
    return choice, options


def is_code(label: str) -> bool:
    """Whether it is a number or a single letter."""
    return len(label) == 1 or isinstance(key_of(label), float)


def _check_count(table: Table, layout: Layout, count: int, spellings: int = 1) -> None:
    if count > MOST_OPTIONS * spellings:
        raise LimitError(
            f"{table.source}: {layout.choice} has {count:,} options, and the most is {MOST_OPTIONS}. Check "
            "that this is the column of the choices."
        )


def _stated(table: Table, layout: Layout, mapping: TrialsMapping, chosen: dict[Key, str]) -> list[str]:
    """The options that the mapping or the columns' names give; empty if only the choices do."""
    if given := list(mapping.options or mapping.payoffs or ()):
        keys = list(map(key_of, [*given, *dict.fromkeys(mapping.missed)]))
        if twice := [label for label in given if keys.count(key_of(label)) > 1]:
            raise InputError(f"{table.source}: the mapping lists {twice[0]} twice. Keep one.")
        return given
    if not layout.payoffs:
        flagged = _offered(layout.available, chosen)
        covered = chosen.keys() - set(MISSING) <= set(map(key_of, flagged))
        return flagged if covered and len(flagged) > 1 else []
    flagged_keys = set(map(key_of, layout.available))
    likely = _offered(layout.payoffs, chosen)
    given = [label for label in layout.payoffs if label in likely or key_of(label) in flagged_keys]
    if len(given) > 1:
        return given
    if len(layout.payoffs) > 1:
        return list(layout.payoffs)
    (only,) = layout.payoffs
    others = [label for label in (*chosen.values(), *PAIR) if key_of(label) != key_of(only)]
    raise InputError(
        f'{table.source}: there is no column "payoff_{printable(others[0]).lower()}" beside '
        f"{layout.payoffs[only]}. Add it, empty where that payoff was not seen. If {layout.payoffs[only]} is "
        f'what the chosen option paid, write payoff = "{layout.payoffs[only]}" in a mapping.'
    )


def _offered(labels: Iterable[str], chosen: dict[Key, str]) -> list[str]:
    """Of the endings of columns' names, those that are options: payoff_c may be one, but not payoff_total."""
    coded = all(is_code(label) for key, label in chosen.items() if key not in MISSING)
    return [
        label
        for label in labels
        if key_of(label) in chosen
        or is_code(label)
        or not (coded or _BOOKKEEPING.fullmatch(str(key_of(label))))
    ]


def _sorted(labels: list[str]) -> list[str]:
    return [labels[n] for n in natural_order(pa.array(labels, pa.string()))]


def _tidy(labels: list[str]) -> tuple[str, ...]:
    """Once each. Numbers and letters are in their own order, whatever that of the columns."""
    labels = list({key_of(label): label for label in labels}.values())
    if set(map(key_of, labels)) == set(map(key_of, PAIR)):
        return PAIR
    if not all(map(is_code, labels)):
        return tuple(labels)
    capitals = any(label.isupper() for label in labels)
    return tuple(_sorted([label.upper() if capitals else label for label in labels]))


def _toml(labels: Iterable[str]) -> str:
    shown = (
        label if re.fullmatch(r"0|-?[1-9]\d*", label) else json.dumps(printable(label), ensure_ascii=False)
        for label in labels
    )
    return f"[{listed(shown)}]"


def _unknown(text: str, options: tuple[str, ...], layout: Layout) -> str:
    remedy = (
        f"Choose from {listed(options)}.{did_you_mean(text, options)} If it marks a missed trial, write "
        f"missed = {_toml([text])} in a mapping."
    )
    if not layout.payoffs:
        return remedy
    pair = f'{_toml([text])[1:-1]} = "{next(iter(layout.payoffs.values()))}"'
    return (
        f"{remedy} If it is an option, give each option's column there, as in payoffs = {{ {pair}, ... }}, "
        'or that of the chosen one, as payoff = "...".'
    )


def _question(table: Table, layout: Layout, choice: np.ndarray, options: tuple[str, ...]) -> None:
    """Refuse choices that may be slips or missed trials: as options, they would change every estimate."""
    uses = np.bincount(choice + 1, minlength=len(options) + 1)[1:]
    keys = list(map(key_of, options))
    odd = np.array([_marks_no_answer(key, keys) for key in keys]) | _rare(uses, keys) | _misspelt(uses, keys)
    if len(options) > 2:
        paid = ~np.isnan(table.numbers_and_words(layout.payoff[0])[0])
        never = np.bincount(choice[paid] + 1, minlength=len(options) + 1)[1:] == 0
        odd |= never & (np.count_nonzero(~never) > 1) & (len(layout.payoff) == 1)
    odd &= (uses > 0) & ~np.isin(np.arange(len(options)), list(by_option(layout.available, options, "")))
    if odd.any():
        doubted = [option for option, is_odd in zip(options, odd, strict=True) if is_odd]
        rest = [option for option in options if option not in doubted]
        table.refuse(
            np.append(odd, False)[choice],
            layout.choice,
            f"Is that an option{f' beside {listed(rest)}' if rest else ''}? Correct it if it is a slip. In a "
            f"mapping, write missed = {_toml(doubted)} for missed trials, or options = {_toml(options)} if "
            "all are options.",
        )
    if len(options) < 2:
        raise InputError(
            f'{table.source}: {layout.choice} is always "{printable(options[0])}". Name all the options in a '
            f"mapping, as in options = {_toml([options[0], 'other'])}."
        )


def _question_columns(table: Table, layout: Layout, choice: np.ndarray, options: tuple[str, ...]) -> None:
    """Refuse a column such as payoff_diff, which only its name makes an option."""
    uses = np.bincount(choice + 1, minlength=len(options) + 1)[1:]
    chosen = [option for option, count in zip(options, uses, strict=True) if count]
    if len(chosen) < 2 or uses.mean() < _LARGE_FILE:
        return
    flagged = by_option(layout.available, options, table.source)
    numbered = all(isinstance(key_of(option), float) for option in options)
    for n, column in by_option(layout.payoffs, options, table.source).items():
        # Among many numbered options, some are never chosen.
        if not (uses[n] or n in flagged or numbered) and (table.ranks(column) >= 0).any():
            raise InputError(
                f"{table.source}: has {column}, but nobody chose {printable(options[n])}. Is that an option? "
                f"In a mapping, write options = {_toml(chosen)} if not, or options = {_toml(options)} if so."
            )


def _marks_no_answer(key: Key, keys: list[Key]) -> bool:
    numbers = [other for other in keys if isinstance(other, float) and other != key]
    if isinstance(key, str):
        among_numbers = len(numbers) > max(1, len(keys) / 2)
        return key in MISSING or bool(_NO_ANSWER.fullmatch(key)) or among_numbers
    others = [other for other in keys if other != key and other not in MISSING]
    # Two options are often 0 and 1, or −1 and 1.
    if len(others) < 2:
        return False
    if not numbers or key < 0:
        return True
    if key == 0:
        return sum(number > 0 and not _nines(number) for number in numbers) > 1 or sorted(numbers) == [-1, 1]
    return _nines(key) and key - 1 not in numbers


def _nines(number: float) -> bool:
    return bool(re.fullmatch(r"9+|9+[78]", f"{number:.0f}"))


def _misspelt(uses: np.ndarray, keys: list[Key]) -> np.ndarray:
    """A commoner option but for punctuation or, once or twice, for the order of its letters."""
    slips = np.zeros(len(keys), bool)
    commoner: list[str] = []
    for n in np.argsort(-uses, kind="stable"):
        if isinstance(key := keys[n], str) and (word := re.sub(r"[^\w+-]", "", key)):
            shuffled = uses[n] <= 2 and len(word) > 3 and word.isalpha()
            slips[n] = word in commoner or (shuffled and sorted(word) in map(sorted, commoner))
            commoner.append(word)
    return slips


def _rare(uses: np.ndarray, keys: list[Key]) -> np.ndarray:
    usual = uses.mean()
    rare = (uses <= max(2, _RARE * usual)) & (usual >= _LARGE_FILE)
    # Among many numbered options, some are seldom chosen.
    numbers = np.array([key if isinstance(key, float) else np.nan for key in keys])
    common = numbers[~rare & ~np.isnan(numbers)]
    if len(common) < 5:
        return rare
    return rare & ~((numbers == numbers.round()) & (common.min() < numbers) & (numbers < common.max()))
