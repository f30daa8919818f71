"""What each row of a table of trials offered, and which payoffs it showed."""

import logging
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from choosery.errors import InputError, listed, unknown_name
from choosery.io.tables.reading import Table
from choosery.learning.data.layout import Layout
from choosery.learning.data.mapping import TrialsMapping
from choosery.learning.data.options import by_option, key_of
from choosery.learning.data.trials import MISSED, Trials
from choosery.learning.limits import LARGEST_PAYOFF

log = logging.getLogger(__name__)

_MANY_PEOPLE = 5


def read_payoffs(table: Table, layout: Layout, choice: np.ndarray, options: tuple[str, ...]) -> np.ndarray:
    """[row, option], without any forgone payoff; NaN where it was not seen."""
    payoffs = np.full((len(table), len(options)), np.nan)
    if layout.payoffs:
        columns = by_option(layout.payoffs, options, table.source)
        for n, option in enumerate(options):
            if n not in columns:
                raise InputError(
                    f"{table.source}: option {option} has no column of payoffs. Add payoff_{option}, empty "
                    "where it was not seen, or name its column in the mapping's payoffs."
                )
            payoffs[:, n] = _amounts(table, columns[n])
        return payoffs
    made = choice != MISSED
    paid, *losses = (_amounts(table, column, made) for column in layout.payoff)
    for loss in losses:
        paid = np.where(
            np.isnan(paid) & np.isnan(loss), np.nan, np.nan_to_num(paid) - abs(np.nan_to_num(loss))
        )
    payoffs[made, choice[made]] = paid[made]
    return payoffs


def read_available(
    table: Table, layout: Layout, mapping: TrialsMapping, choice: np.ndarray, options: tuple[str, ...]
) -> np.ndarray | None:
    """[row, option], if any option has a column of flags."""
    if isinstance(mapping.available, dict):
        for label in mapping.available:
            if key_of(label) not in map(key_of, options):
                raise unknown_name(f"{table.source}, the mapping's available", "option", label, options)
    if not (columns := by_option(layout.available, options, table.source)):
        return None
    available = np.ones((len(table), len(options)), bool)
    for n, column in columns.items():
        flags, other = table.flags_and_others(column)
        table.refuse(other | (np.isnan(flags) & (choice != MISSED)), column, "Give 1 or 0, or TRUE or FALSE.")
        available[:, n] = flags != 0
        table.refuse((choice == n) & (flags == 0), column, f"Yet {options[n]} was chosen. Correct either.")
    return available


def with_options_seen(trials: Trials, stated: bool) -> Trials:
    """With each problem offering what anybody chose or saw in it, if so stated. Else that must not matter."""
    if stated:
        return replace(trials, available=_seen(trials)[trials.problem])
    if doubt := doubt_about_options(trials):
        raise InputError(
            f"{trials.source}: {doubt}. Was every option on offer in every problem? If so, write "
            'available = "all" in a mapping. If a problem had only those that somebody chose or saw in it, '
            'write available = "seen". Or add a column available_<option> of 1 and 0 for each.'
        )
    return trials


def doubt_about_options(trials: Trials) -> str:
    """Why the problems may differ in their options; empty if nothing suggests so."""
    if len(trials.options) == 2 or len(trials.problems) == 1:
        return ""
    seen = _seen(trials)
    occurs = seen.sum(axis=0) > 0
    people = np.bincount(trials.problem[trials.opens_run], minlength=len(seen))
    if (absent := ~seen & occurs & (people >= _MANY_PEOPLE)[:, None]).any():
        problem = int(absent.any(axis=1).argmax())
        names = listed(trials.options[n] for n in np.flatnonzero(absent[problem]))
        who = f"none of the {people[problem]:,} people"
        return f"in problem {trials.problems[problem]}, {who} chose or saw {names}"
    # Few people may well all pass over an option, but hardly keep two apart in every problem.
    counts = seen.astype(np.float32)
    if (apart := (counts.T @ counts == 0) & occurs & occurs[:, None]).any():
        first, second = (trials.options[n] for n in np.argwhere(apart)[0])
        return f"{first} and {second} never occur in the same problem"
    return ""


def with_forgone(trials: Trials, table: Table, column: str) -> Trials:
    """With each forgone payoff given to the one other option that was on offer. The rows are the table's."""
    forgone = _amounts(table, column, trials.choice != MISSED)
    others = np.arange(len(trials.options)) != trials.choice[:, None]
    if trials.available is not None:
        others &= trials.available
    shown = ~np.isnan(forgone)
    table.refuse(
        shown & (others.sum(axis=1) != 1),
        column,
        "That needs exactly two options on offer. Give each option a column payoff_<option>, or say which "
        "were on offer, as available in a mapping.",
    )
    payoffs = trials.payoffs.copy()
    payoffs[shown, others.argmax(axis=1)[shown]] = forgone[shown]
    return replace(trials, payoffs=payoffs)


def warn_of_hidden_payoffs(trials: Trials, table: Table) -> None:
    """Programs log every payoff, and flag the trials that showed them. The rows are the table's."""
    if "feedback" not in table or "feedback" in table.repeated:
        return
    flags = table.flags_and_others("feedback")[0]
    obtained = trials.payoffs[np.arange(len(table)), trials.choice]
    paid = (trials.choice != MISSED) & ~np.isnan(obtained)
    hidden = paid & (flags == 0)
    # As often, feedback says whether a trial was won. Then no payoff occurs with both its values.
    if np.isin(obtained[hidden], obtained[paid & (flags == 1)]).any():
        log.warning(
            "%s: %s trials have a payoff though %s is off, and it is read as seen. If it was not, empty it.",
            table.source,
            f"{hidden.sum():,}",
            table.find("feedback"),
        )


def _seen(trials: Trials) -> np.ndarray:
    """[problem, option]: whether anybody chose it or saw its payoff."""
    seen = np.zeros((len(trials.problems), len(trials.options)), bool)
    for n in range(len(trials.options)):
        seen[trials.problem[(trials.choice == n) | ~np.isnan(trials.payoffs[:, n])], n] = True
    return seen


def emptied(table: Table, column: str, rows: np.ndarray) -> Table:
    """With this column's cells empty in the rows of a mask."""
    if not rows.any():
        return table
    name = table.find(column)
    return replace(table, cells={**table.cells, name: pc.if_else(pa.array(rows), None, table.cells[name])})


def _amounts(table: Table, column: str, read: np.ndarray | None = None) -> np.ndarray:
    if read is not None:
        # Programs write anything there for a missed trial.
        table = emptied(table, column, ~read)
    amounts, wordy = table.numbers_and_words(column)
    table.refuse(wordy, column, "Give a number, without a unit, or leave it empty if it was not seen.")
    table.refuse(abs(amounts) > LARGEST_PAYOFF, column, "Give payoffs in a larger unit.")
    return amounts
