"""Exchange one task at a time, following a schedule that cools and that tightens the balance of levels."""

import math
from typing import NamedTuple

import numpy as np

from choosery.kernels.compile import inlined, kernel
from choosery.kernels.design.balance import Tally, imbalance_cost, learn_tilt, recount
from choosery.kernels.design.coding import Coding, code_measures, code_tastes, coded
from choosery.kernels.design.exchange_errors import Changes, Memory, anchor, error_with, take_out
from choosery.kernels.design.matrices import Draws, Goal, Shown
from choosery.kernels.design.moves import LISTED, SWAP, copy_task, make_move, uniform
from choosery.kernels.design.panel import (
    PanelGoal,
    PanelMemory,
    panel_anchor,
    panel_error_with,
    panel_take_out,
)
from choosery.kernels.design.rules import Rules, Scratch, count_faults, task_key
from choosery.kernels.dispatch import by_first_argument
from choosery.kernels.lane_math import log
from choosery.kernels.lanes import WIDTH, filled, load, store, total, where

HEAT, PENALTY, LEARNING, FIRST_BLOCK, BLOCKS, MOVES = range(6)
"""The columns of a schedule, which has a row for each sweep over the tasks."""
ERROR, WORTH, IDLE = range(3)
"""The entries of `State.gauges`: the latest mean error, a task's worth, and visits without a change."""

# A candidate is dropped once the draws so far put it this many standard errors short.
_DOUBT = 2.5
# A gain in the log determinant that rounding could explain.
_NOISE = 1e-5

AnyGoal = Goal | PanelGoal
_take_out = by_first_argument({Goal: take_out, PanelGoal: panel_take_out})
_anchor = by_first_argument({Goal: anchor, PanelGoal: panel_anchor})
_error_with = by_first_argument({Goal: error_with, PanelGoal: panel_error_with})


class Menu(NamedTuple):
    """What may be tried."""

    moves: np.ndarray
    listed: np.ndarray
    """[task, alternative, attribute]: whole tasks to try, where kernels cannot work out the measures."""
    listed_c: np.ndarray
    may_repeat: bool


class State(NamedTuple):
    """One design in the making."""

    levels: np.ndarray
    """[task, alternative, attribute]. These are the first tasks in ``shown``; any others are kept."""
    keys: np.ndarray
    """Their keys, then those of other tasks that they must not repeat."""
    shown: Shown
    versions: np.ndarray
    """Where each version starts in ``shown``, and its end. The first is being made; the others only count."""
    tally: Tally
    random: np.ndarray
    gauges: np.ndarray


class Bench(NamedTuple):
    """Working memory."""

    memory: Memory | PanelMemory
    errors: np.ndarray
    """[3, block]: with the task, with the candidate, and the logarithm with neither."""
    task: np.ndarray
    trial: Shown
    changes: Changes
    scratch: Scratch


@kernel
def exchange(
    rules: Rules,
    coding: Coding,
    menu: Menu,
    draws: Draws,
    goal: AnyGoal,
    state: State,
    bench: Bench,
    schedule: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Make visits ``start`` to ``stop``, where each row of the schedule visits every task once."""
    count, gauges = len(state.levels), state.gauges
    for visit in range(start, stop):
        sweep, t = divmod(visit, count)
        row = schedule[sweep]
        first, blocks = int(row[FIRST_BLOCK]), int(row[BLOCKS])
        if t == 0:
            learn_tilt(state.tally, row[LEARNING] * row[PENALTY])
            for column in range(len(row)):
                if sweep == 0 or row[HEAT] > 0 or row[column] != schedule[sweep - 1, column]:
                    gauges[IDLE] = 0
        if gauges[IDLE] >= count:
            continue
        gauges[IDLE] += 1
        for b in range(blocks):
            store(
                bench.errors,
                _take_out(goal, draws, state.shown, state.versions, bench.memory, first, b, t),
                2,
                b,
            )
        _improve(rules, coding, menu, draws, goal, state, bench, row, t)


@inlined
def _improve(
    rules: Rules,
    coding: Coding,
    menu: Menu,
    draws: Draws,
    goal: AnyGoal,
    state: State,
    bench: Bench,
    row: np.ndarray,
    t: int,
) -> None:
    """Try each move on task t, taking those that the Metropolis rule accepts."""
    task, trial, shown, gauges = state.levels[t], bench.task, state.shown, state.gauges
    first, blocks, moves = int(row[FIRST_BLOCK]), int(row[BLOCKS]), int(row[MOVES])
    offset, stale = int(uniform(state.random) * moves), True
    # The attributes in which the trial may differ from the task.
    low, high = 0, task.shape[1]
    # The first turn prices the task itself.
    for turn in range(moves + 1):
        for b in range(blocks if stale else 0):
            _anchor(goal, draws, shown, bench.memory, first, b, t)
        for a in range(low, high):
            for j in range(len(task)):
                trial[j, a] = task[j, a]
        stale, changed, allowance = False, 0, np.inf
        if turn:
            move = menu.moves[offset + turn - (moves if offset + turn >= moves else 0)]
            low, high = (move[2], move[2] + 1) if move[0] <= SWAP else (0, task.shape[1])
            if not _propose(rules, coding, menu, move, state.random, bench):
                continue
            changed = _list_changes(coding, task, trial, low, high, shown.x[t], bench.changes)
            slack = -row[HEAT] * math.log(1.0 - uniform(state.random)) if row[HEAT] else 0.0
            for a in range(low, high if row[PENALTY] else 0):
                slack -= imbalance_cost(state.tally, task, trial, a, row[PENALTY])
            allowance = (
                (slack * gauges[WORTH] - _NOISE) / goal.free * (1.0 if goal.geometric else gauges[ERROR])
            )
        else:
            _copy_measures(shown.c, t, bench.trial.c, 0)
        if not _is_better(goal, draws, bench, first, blocks, changed, allowance):
            continue
        if not turn:
            gauges[ERROR] = _keep_errors(bench.errors, blocks)
            _gauge_worth(goal, bench, state)
        elif not count_faults(rules, trial, bench.scratch) and (
            menu.may_repeat or _claim(rules, state.keys, trial, t)
        ):
            recount(state.tally, task, trial)
            copy_task(trial, task)
            code_tastes(coding, task, shown.x, t)
            _copy_measures(bench.trial.c, 0, shown.c, t)
            stale, gauges[IDLE], gauges[ERROR] = True, 0, _keep_errors(bench.errors, blocks)


@inlined
def _propose(
    rules: Rules, coding: Coding, menu: Menu, move: np.ndarray, random: np.ndarray, bench: Bench
) -> bool:
    if move[0] == LISTED:
        n = int(uniform(random) * len(menu.listed))
        copy_task(menu.listed[n], bench.task)
        _copy_measures(menu.listed_c, n, bench.trial.c, 0)
        return True
    if not make_move(rules, move, bench.task, random):
        return False
    code_measures(rules, coding, bench.task, bench.scratch, bench.trial.c, 0)
    return True


@inlined
def _copy_measures(source: np.ndarray, row: int, target: np.ndarray, to: int) -> None:
    for m in range(source.shape[1]):
        target[to, m] = source[row, m]


@inlined
def _list_changes(
    coding: Coding, task: np.ndarray, trial: np.ndarray, low: int, high: int, x: np.ndarray, changes: Changes
) -> int:
    count = 0
    for j in range(len(task)):
        first, end = x.shape[1], 0
        for a in range(low, high):
            if task[j, a] != trial[j, a]:
                first, end = min(first, coding.reach[a, 0]), max(end, coding.reach[a, 1])
        for k in range(first, end):
            changes.alternative[count], changes.taste[count] = j, k
            changes.step[count] = np.float32(coded(coding, trial, j, k)) - x[j, k]
            count += changes.step[count] != 0
    return count


@inlined
def _is_better(
    goal: AnyGoal, draws: Draws, bench: Bench, first: int, blocks: int, changed: int, allowance: float
) -> bool:
    """Whether the mean error rises by less than ``allowance``. Most candidates fail on the first block."""
    sums, squares = filled(bench.errors, 0.0), filled(bench.errors, 0.0)
    for b in range(blocks):
        error = _error_with(goal, draws, bench.memory, first, b, bench.changes, changed, bench.trial)
        store(bench.errors, error, 1, b)
        now = load(bench.errors, 0, b)
        # A draw so extreme that single precision fails has no say.
        rise = where(abs(now) < np.inf, where(abs(error) < np.inf, error - now, 0.0), 0.0)
        sums += rise
        squares += rise * rise
        seen = (b + 1.0) * WIDTH
        mean = total(sums) / seen
        if mean > allowance:
            variance = (total(squares) / seen - mean * mean) / seen * (1 - (b + 1) / blocks)
            if (mean - allowance) ** 2 > _DOUBT**2 * variance:
                return False
    return True


@inlined
def _claim(rules: Rules, keys: np.ndarray, trial: np.ndarray, t: int) -> bool:
    """Give task t the trial's key, unless another task has it."""
    key, holders = task_key(rules, trial), 0
    for n in range(len(keys)):
        holders += keys[n] == key
    if holders > (keys[t] == key):
        return False
    keys[t] = key
    return True


@inlined
def _keep_errors(errors: np.ndarray, blocks: int) -> float:
    sums = filled(errors, 0.0)
    for b in range(blocks):
        error = load(errors, 1, b)
        store(errors, error, 0, b)
        sums += where(abs(error) < np.inf, error, 0.0)
    return total(sums) / (blocks * WIDTH)


@inlined
def _gauge_worth(goal: AnyGoal, bench: Bench, state: State) -> None:
    """Track what a task adds to the log determinant, up to its rank. Heat and penalties are in this unit."""
    now = load(bench.errors, 0, 0)
    fall = load(bench.errors, 2, 0) - (now if goal.geometric else log(now))
    gain = where(fall > 1e-9, fall * goal.free, 1e-9)
    worth = total(1.0 / (1.0 / gain + 1.0 / (len(bench.task) - 1))) / WIDTH
    known = state.gauges[WORTH]
    state.gauges[WORTH] = known + (worth - known) / len(state.levels) if known else worth
