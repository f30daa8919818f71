"""Trials put in the order of play, with no trial twice and none lost."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from choosery.errors import InputError, LimitError
from choosery.io.tables.reading import Table
from choosery.learning.data.layout import Layout
from choosery.learning.data.mapping import ROW_ORDER
from choosery.learning.data.trials import MISSED, Trials
from choosery.learning.limits import MOST_BYTES, MOST_TRIALS, MOST_TRIALS_IN_ALL

log = logging.getLogger(__name__)

_FEW_GAPS = 100


def check_size(source: str, rows: int, options: int) -> None:
    most = min(MOST_TRIALS_IN_ALL, MOST_BYTES // (8 * options))
    if rows > most:
        raise LimitError(
            f"{source}: has {rows:,} trials, and with {options} options the most is {most:,}. Use fewer "
            "people."
        )


def trial_numbers(table: Table, layout: Layout, person: np.ndarray, problem: np.ndarray) -> np.ndarray:
    if layout.trial:
        return table.integers(layout.trial)
    return pd.Series(person).groupby([person, problem], sort=False).cumcount().to_numpy() + 1


def in_sequence(trials: Trials, table: Table, layout: Layout, fill: bool) -> Trials:
    """Sorted, from the table's order. ``fill`` makes missed trials of any gaps."""
    order = np.lexsort((trials.trial, trials.problem, trials.person))
    trials = trials.select(order)

    def place(row: int) -> str:
        return table.place(order[row], layout.trial or "")

    steps = np.where(trials.opens_run[1:], 1, np.diff(trials.trial))
    if (steps == 0).any():
        row = int((steps == 0).argmax()) + 1
        raise InputError(
            f"{place(row)}: trial {trials.trial[row]} is also in row {table.rows[order[row - 1]]}. Keep one. "
            "If they belong to different problems or people, name the columns that tell those apart in a "
            'mapping, as in problem = ["session", "block"].'
        )
    lost = _lost(trials, np.append(steps - 1, 0))
    if lost.any() and not fill:
        raise _gap(trials, lost, place(_after_gap(trials, int((lost > 0).argmax()))))
    lengths = np.add.reduceat(lost + 1.0, trials.run_edges[:-1])
    if lengths.max() > MOST_TRIALS:
        raise LimitError(
            f"{place(trials.run_edges[lengths.argmax()])}: has {lengths.max():,.0f} trials"
            f"{', with those in its gaps' * bool(lost.any())}. Keep at most the first {MOST_TRIALS:,}."
        )
    if lost.sum() > max(_FEW_GAPS, len(lost) / 2):
        raise InputError(
            f"{place(int(lost.argmax()))}: the gaps here and elsewhere would make {lost.sum():,} missed "
            f"trials beside {len(lost):,} rows. Check the trial numbers. If the rows are in the order of "
            f'play, write trial = "{ROW_ORDER}" in the mapping.'
        )
    return _filled(trials, lost) if lost.any() else trials


def _lost(trials: Trials, skipped: np.ndarray) -> np.ndarray:
    """[row]: how many trials after it have no row. ``skipped`` also counts those played in other problems."""
    if not skipped.any():
        return skipped
    order = np.lexsort((trials.trial, trials.person))
    person, trial = trials.person[order], trials.trial[order]
    opens = np.diff(person, prepend=-1) != 0
    # A slot is one trial number of one person.
    new = opens | (np.diff(trial, prepend=0) != 0)
    slot = np.empty(len(order), int)
    slot[order] = new.cumsum() - 1
    uses = np.bincount(slot)
    most = np.maximum.reduceat(uses, np.flatnonzero(opens[new]))
    # Interleaved problems use each number once a session, so a lost row leaves its number short.
    full = (uses == most[person[new]]).cumsum()
    jumps = np.flatnonzero(skipped)
    unexplained = jumps[full[slot[jumps + 1] - 1] - full[slot[jumps]] != skipped[jumps]]
    lost = np.where(np.isin(trials.person, trials.person[unexplained]), skipped, 0)
    # Where numbers run on through all problems, only those that no problem has are lost.
    jumped = np.bincount(slot[jumps], minlength=len(uses)) - np.bincount(slot[jumps + 1], minlength=len(uses))
    holes = np.where(jumped.cumsum() > 0, np.diff(trial[new], append=0) - 1, 0)
    return np.where(most[trials.person] == 1, holes[slot], lost)


def _after_gap(trials: Trials, row: int) -> int:
    """The row that goes on with the problem, if any does."""
    return row + 1 if row + 1 < len(trials.run) and not trials.opens_run[row + 1] else row


def _gap(trials: Trials, lost: np.ndarray, place: str) -> InputError:
    row = int((lost > 0).argmax())
    first, last = trials.trial[row] + 1, trials.trial[row] + lost[row]
    missing = f"trial {first} is" if first == last else f"trials {first} to {last} are"
    return InputError(
        f"{place}: there is a gap, as {missing} missing. A lost row could hide feedback, so restore it. For "
        'a trial that was missed, add a row with an empty choice, or write gaps = "missed" in a mapping.'
    )


def _filled(trials: Trials, lost: np.ndarray) -> Trials:
    """With missed trials in the gaps, each otherwise like the row before it."""
    check_size(trials.source, len(lost) + int(lost.sum()), len(trials.options))
    log.info("%s: read %s trial numbers without a row as missed trials.", trials.source, f"{lost.sum():,}")
    before = np.repeat(np.arange(len(lost)), lost + 1)
    since = np.arange(len(before)) - (np.cumsum(lost + 1) - lost - 1)[before]
    filled, added = trials.select(before), since > 0
    assert filled.file_row is not None
    filled.choice[added], filled.payoffs[added], filled.file_row[added] = MISSED, np.nan, -1
    return replace(filled, trial=filled.trial + since)
