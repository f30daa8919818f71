"""The balance of levels, as a penalty on Σ count² and a price on each level (an augmented Lagrangian).

Counts are kept in tables: one for each attribute, whose cells are its levels, then one for each tied pair of
attributes. Every table ends with a cell for ``HIDDEN``.
"""

from typing import NamedTuple

import numpy as np

from choosery.kernels.compile import inlined
from choosery.kernels.design.rules import HIDDEN


class Pairs(NamedTuple):
    attributes: np.ndarray
    """[pair, 2]: the one that leads, and the one that follows."""
    cell: np.ndarray
    """[pair, level, level]; ``HIDDEN`` if they cannot be shown together."""


class Tally(NamedTuple):
    group: np.ndarray
    """[alternative]: the first one with which it shares its counts; −1 if it is fixed."""
    pairs: Pairs
    weight: np.ndarray
    """[table], of its imbalance."""
    due: np.ndarray
    """[group, table, cell]: whether it has a share."""
    counts: np.ndarray
    """[group, table, cell], shifted so that they are equal when each cell has its share."""
    tilt: np.ndarray
    """[group, table, cell]: the price of one showing, which learns to offset the pull to some levels."""


class Room(NamedTuple):
    """What one more task may show and keep the balance."""

    pairs: Pairs
    showings: np.ndarray
    """[table, cell]; no rows without balance."""


@inlined
def imbalance_cost(tally: Tally, task: np.ndarray, trial: np.ndarray, a: int, penalty: float) -> float:
    """What showing ``trial`` in place of ``task`` adds to penalty · Σ count² + Σ tilt · count for ``a``.

    A pair counts with its leading attribute, or with the other if only that one changes.
    """
    cost = _table_cost(tally, task, trial, a, penalty)
    for p in range(len(tally.pairs.attributes)):
        leader, follower = tally.pairs.attributes[p, 0], tally.pairs.attributes[p, 1]
        if a in (leader, follower):
            led = False
            for j in range(len(task)):
                led |= task[j, leader] != trial[j, leader]
            if led == (a == leader):
                cost += _table_cost(tally, task, trial, task.shape[1] + p, penalty)
    return cost


@inlined
def recount(tally: Tally, task: np.ndarray, trial: np.ndarray) -> None:
    for j in range(len(task)):
        for table in range(len(tally.weight) if tally.group[j] >= 0 else 0):
            old, new = _cell(tally.pairs, task, j, table), _cell(tally.pairs, trial, j, table)
            tally.counts[tally.group[j], table, old] -= old != HIDDEN
            tally.counts[tally.group[j], table, new] += new != HIDDEN


@inlined
def learn_tilt(tally: Tally, rate: float) -> None:
    """Raise the price of cells shown too often, within bounds, as some may be out of reach. 0 clears it."""
    counts, tilt, due = tally.counts, tally.tilt, tally.due
    for g in range(counts.shape[0]):
        for table in range(counts.shape[1]):
            cells, mean = 0, 0.0
            for cell in range(counts.shape[2]):
                cells += due[g, table, cell]
            for cell in range(counts.shape[2]):
                mean += counts[g, table, cell] / cells if due[g, table, cell] else 0.0
            for cell in range(counts.shape[2]):
                moved = tilt[g, table, cell] + rate * (counts[g, table, cell] - mean)
                tilt[g, table, cell] = min(max(moved, -1.0), 1.0) if rate and due[g, table, cell] else 0.0


@inlined
def excess_showings(room: Room, task: np.ndarray) -> int:
    """How many of the task's showings there is no room for."""
    excess = 0
    for table in range(len(room.showings)):
        for j in range(len(task)):
            cell, shown = _cell(room.pairs, task, j, table), 0
            for i in range(j + 1):
                shown += _cell(room.pairs, task, i, table) == cell
            excess += shown > room.showings[table, cell]
    return excess


@inlined
def _table_cost(tally: Tally, task: np.ndarray, trial: np.ndarray, table: int, penalty: float) -> float:
    squares, prices, pairs = 0.0, 0.0, tally.pairs
    for j in range(len(task)):
        g, old, new = tally.group[j], _cell(pairs, task, j, table), _cell(pairs, trial, j, table)
        if old != new and g >= 0:
            gained, lost = tally.counts[g, table, new], tally.counts[g, table, old]
            for i in range(j):
                if tally.group[i] == g:
                    was, now = _cell(pairs, task, i, table), _cell(pairs, trial, i, table)
                    gained += int(now == new) - int(was == new)
                    lost += int(now == old) - int(was == old)
            squares += (new != HIDDEN) * (2 * gained + 1) - (old != HIDDEN) * (2 * lost - 1)
            prices += tally.tilt[g, table, new] - tally.tilt[g, table, old]
    return penalty * tally.weight[table] * squares + prices


@inlined
def _cell(pairs: Pairs, task: np.ndarray, j: int, table: int) -> int:
    p = table - task.shape[1]
    if p < 0:
        return task[j, table]
    return pairs.cell[p, task[j, pairs.attributes[p, 0]], task[j, pairs.attributes[p, 1]]]
