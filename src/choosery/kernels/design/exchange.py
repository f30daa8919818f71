"""Exchange one task at a time, following a schedule that cools and that tightens the balance of levels."""

import math
from typing import NamedTuple

import numpy as np

from choosery.kernels.compile import inlined, kernel
from choosery.kernels.design.coding import Coding, code_measures, code_tastes, coded
from choosery.kernels.design.moves import LISTED, copy_task, make_move, uniform
from choosery.kernels.design.pricing import (
    Changes,
    Draws,
    Goal,
    Removed,
    Shown,
    Work,
    add_task,
    anchor,
    error_with,
    invert,
    leave_latent_space,
)
from choosery.kernels.design.rules import HIDDEN, Rules, Scratch, count_faults, task_key
from choosery.kernels.lane_math import log
from choosery.kernels.lanes import WIDTH, filled, load, store, total, where

HEAT, PENALTY, LEARNING, FIRST_BLOCK, BLOCKS, MOVES = range(6)
"""The columns of a schedule, which has a row for each sweep over the tasks."""
ERROR, WORTH, IDLE = range(3)
"""The entries of `State.gauges`: the latest mean error, what one task is worth, and visits without a change."""

# A candidate is dropped once the draws so far put it this many standard errors short.
_DOUBT = 2.5


class Menu(NamedTuple):
    """What may be tried."""

    moves: np.ndarray
    listed: np.ndarray
    """[task, alternative, attribute]: whole tasks to try, where kernels cannot work out the measures."""
    listed_c: np.ndarray
    group: np.ndarray
    """[alternative]: levels are balanced within each group; −1 for none."""
    weight: np.ndarray
    """[attribute], of its imbalance."""


class State(NamedTuple):
    """One design in the making."""

    levels: np.ndarray
    """[task, alternative, attribute]. These are the first tasks in ``shown``; any others are kept."""
    keys: np.ndarray
    """Their keys, then those of other tasks that they must not repeat."""
    shown: Shown
    counts: np.ndarray
    """[group, attribute, level]."""
    tilt: np.ndarray
    """[group, attribute, level]: a price on each showing, which learns to offset the pull to some levels."""
    random: np.ndarray
    gauges: np.ndarray


class Bench(NamedTuple):
    """Working memory."""

    information: np.ndarray
    diagonal: np.ndarray
    errors: np.ndarray
    """[2, block]: with the task, and with the candidate."""
    removed: Removed
    task: np.ndarray
    trial: Shown
    changes: Changes
    work: Work
    scratch: Scratch


@kernel
def exchange(
    rules: Rules,
    coding: Coding,
    menu: Menu,
    draws: Draws,
    goal: Goal,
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
            _learn_tilt(rules, state, row[LEARNING] * row[PENALTY])
            for column in range(len(row)):
                if sweep == 0 or row[HEAT] > 0 or row[column] != schedule[sweep - 1, column]:
                    gauges[IDLE] = 0
        if gauges[IDLE] >= count:
            continue
        gauges[IDLE] += 1
        for b in range(blocks):
            _take_out(draws, goal, state.shown, bench, first, b, t)
        _improve(rules, coding, menu, draws, goal, state, bench, row, t)
        for b in range(blocks):
            add_task(draws, first + b, state.shown, t, 1.0, bench.work, bench.information[b])


@inlined
def _take_out(draws: Draws, goal: Goal, shown: Shown, bench: Bench, first: int, b: int, t: int) -> None:
    """Invert the information without task t. Each sweep adds it up afresh, since the draws may be new."""
    information, size = bench.information[b], len(bench.diagonal)
    added = len(shown.x) if t == 0 else 0
    for a in range(size if added else 0):
        for k in range(a + 1):
            store(information, 0.0, a, k)
    for n in range(added + 1):
        for a in range(size if n == added else 0):
            store(bench.diagonal, load(information, a, a), a)
        add_task(
            draws,
            first + b,
            shown,
            n if n < added else t,
            1.0 if n < added else -1.0,
            bench.work,
            information,
        )
    inverse = bench.removed.inverse[b]
    store(bench.removed.error, invert(goal, information, bench.diagonal, inverse, bench.work.column), b)
    leave_latent_space(draws, first + b, inverse)


@inlined
def _improve(
    rules: Rules,
    coding: Coding,
    menu: Menu,
    draws: Draws,
    goal: Goal,
    state: State,
    bench: Bench,
    row: np.ndarray,
    t: int,
) -> None:
    """Try each move on task t, taking those that the Metropolis rule accepts."""
    task, trial, shown, gauges = state.levels[t], bench.task, state.shown, state.gauges
    first, blocks, moves = int(row[FIRST_BLOCK]), int(row[BLOCKS]), int(row[MOVES])
    offset, stale = int(uniform(state.random) * moves), True
    # The first turn prices the task itself.
    for turn in range(moves + 1):
        for b in range(blocks if stale else 0):
            anchor(draws.gamma[first + b], shown.x, t, bench.removed, b)
        stale, changed, allowance = False, 0, np.inf
        if turn:
            move = menu.moves[(offset + turn) % moves]
            if not _propose(rules, coding, menu, move, task, state.random, bench):
                continue
            changed = _list_changes(coding, task, trial, shown.x, t, bench.changes)
            heat = -row[HEAT] * math.log(1.0 - uniform(state.random)) if row[HEAT] else 0.0
            cost = _shift_counts(menu, state, task, trial, row[PENALTY], False) if row[PENALTY] else 0.0
            allowance = ((heat - cost) * gauges[WORTH] - 1e-5) / goal.free
            allowance *= 1.0 if goal.geometric else gauges[ERROR]
        else:
            for m in range(shown.c.shape[1]):
                bench.trial.c[0, m] = shown.c[t, m]
        if not _is_better(goal, draws, bench, first, blocks, changed, allowance):
            continue
        if turn:
            if not _is_allowed(rules, state, trial, t, bench.scratch):
                continue
            _shift_counts(menu, state, task, trial, 0.0, True)
            copy_task(trial, task)
            code_tastes(coding, task, shown.x, t)
            for m in range(shown.c.shape[1]):
                shown.c[t, m] = bench.trial.c[0, m]
            stale, gauges[IDLE] = True, 0
        gauges[ERROR] = _keep_errors(bench.errors, blocks)
        if not turn:
            _gauge_worth(goal, bench, state)


@inlined
def _propose(
    rules: Rules,
    coding: Coding,
    menu: Menu,
    move: np.ndarray,
    task: np.ndarray,
    random: np.ndarray,
    bench: Bench,
) -> bool:
    if move[0] == LISTED:
        n = int(uniform(random) * len(menu.listed))
        copy_task(menu.listed[n], bench.task)
        for m in range(menu.listed_c.shape[1]):
            bench.trial.c[0, m] = menu.listed_c[n, m]
        return True
    copy_task(task, bench.task)
    if not make_move(rules, move, bench.task, random):
        return False
    code_measures(rules, coding, bench.task, bench.scratch, bench.trial.c, 0)
    return True


@inlined
def _list_changes(
    coding: Coding, task: np.ndarray, trial: np.ndarray, x: np.ndarray, t: int, changes: Changes
) -> int:
    count = 0
    for j in range(task.shape[0]):
        low, high = x.shape[2], 0
        for a in range(task.shape[1]):
            if task[j, a] != trial[j, a]:
                low, high = min(low, coding.reach[a, 0]), max(high, coding.reach[a, 1])
        for k in range(low, high):
            changes.alternative[count], changes.taste[count] = j, k
            changes.step[count] = np.float32(coded(coding, trial, j, k)) - x[t, j, k]
            count += changes.step[count] != 0
    return count


@inlined
def _is_better(
    goal: Goal, draws: Draws, bench: Bench, first: int, blocks: int, changed: int, allowance: float
) -> bool:
    """Whether the mean error rises by less than ``allowance``. Most candidates fail on the first block."""
    sums, squares = filled(bench.errors, 0.0), filled(bench.errors, 0.0)
    for b in range(blocks):
        gamma = draws.gamma[first + b]
        error = error_with(goal, gamma, bench.removed, b, bench.changes, changed, bench.trial, bench.work)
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
def _is_allowed(rules: Rules, state: State, trial: np.ndarray, t: int, scratch: Scratch) -> bool:
    """If it is, its key replaces task t's."""
    if count_faults(rules, trial, scratch):
        return False
    key, repeats = task_key(rules, trial), 0
    for n in range(len(state.keys)):
        repeats += state.keys[n] == key
    if repeats > (state.keys[t] == key):
        return False
    state.keys[t] = key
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
def _gauge_worth(goal: Goal, bench: Bench, state: State) -> None:
    """Track what a task adds to the log determinant, up to its rank. Heat and penalties are in this unit."""
    without, now = load(bench.removed.error, 0), load(bench.errors, 0, 0)
    fall = (log(without) if len(goal.focus) else without) - (now if goal.geometric else log(now))
    gain = where(fall > 1e-9, fall * goal.free, 1e-9)
    worth = total(1.0 / (1.0 / gain + 1.0 / (len(bench.task) - 1))) / WIDTH
    known = state.gauges[WORTH]
    state.gauges[WORTH] = known + (worth - known) / len(state.levels) if known else worth


@inlined
def _shift_counts(
    menu: Menu, state: State, task: np.ndarray, trial: np.ndarray, penalty: float, keep: bool
) -> float:
    """What the exchange adds to penalty · Σ count² + Σ tilt · count. The counts move only if ``keep``."""
    counts, cost = state.counts, 0.0
    for direction in range(1 if keep else 2):
        for j in range(task.shape[0]):
            for a in range(task.shape[1]):
                if task[j, a] != trial[j, a] and menu.group[j] >= 0:
                    for n in range(2):
                        level, g = trial[j, a] if n else task[j, a], menu.group[j]
                        sign = 1.0 if n != direction else -1.0
                        if level != HIDDEN and not direction:
                            square = menu.weight[a] * (2 * sign * counts[g, a, level] + 1)
                            cost += penalty * square + sign * state.tilt[g, a, level]
                        counts[g, a, level] += sign
    return cost


@inlined
def _learn_tilt(rules: Rules, state: State, rate: float) -> None:
    """The method of multipliers. A level that can never be shown must not run away with it."""
    counts, tilt = state.counts, state.tilt
    for g in range(counts.shape[0]):
        for a in range(counts.shape[1]):
            mean = 0.0
            for n in range(rules.counts[g, a]):
                mean += counts[g, a, rules.options[g, a, n]] / rules.counts[g, a]
            for n in range(rules.counts[g, a]):
                level = rules.options[g, a, n]
                moved = tilt[g, a, level] + rate * (counts[g, a, level] - mean) if rate else 0.0
                tilt[g, a, level] = min(max(moved, -1.0), 1.0)
