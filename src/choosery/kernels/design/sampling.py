"""Random admissible tasks, and the faults and keys of given ones."""

import math

import numpy as np

from choosery.kernels.compile import inlined, kernel
from choosery.kernels.design.moves import (
    HELD,
    LEFT_OUT,
    VARYING,
    copy_task,
    fill_attribute,
    fit_levels,
    mutate,
    uniform,
)
from choosery.kernels.design.rules import Rules, Scratch, count_faults, task_key

_INDEPENDENT_TRIES = 64
_STEPS_PER_COOLING = 2000
_TRIAL_TASKS, _TASKS_PER_WALK = 8, 32


@kernel
def draw_tasks(
    rules: Rules,
    scratch: Scratch,
    state: np.ndarray,
    most_steps: int,
    plain_first: bool,
    tasks: np.ndarray,
    trial: np.ndarray,
) -> int:
    """Fill ``tasks``, and return how many were found before one took more than ``most_steps``.

    Rejection makes them independent: of plain draws, which are uniform, or of draws whose tied levels are
    made to fit. Where it fails, a walk that shuns faults takes over.
    """
    constrained = len(rules.program) > 0
    fitting_from = _INDEPENDENT_TRIES * (plain_first and len(rules.ties.order) > 0)
    walking_from = fitting_from + _INDEPENDENT_TRIES
    shortest, soonest = walking_from + trial.size, walking_from
    for t in range(len(tasks)):
        task, faults = tasks[t], 1 << 30
        # Constraints can cut a walk off from some tasks, so it starts afresh now and then.
        afresh = t % _TASKS_PER_WALK == 0 if constrained else t == 0
        # They also make tries costly, so a way of drawing that has never worked is skipped.
        skipping = constrained and t >= _TRIAL_TASKS and not afresh
        for step in range(soonest - soonest % _INDEPENDENT_TRIES if skipping else 0, most_steps):
            walking = step >= walking_from
            if step == walking_from and not afresh:
                copy_task(tasks[t - 1], task)
                faults = 0
            if walking:
                copy_task(task, trial)
                mutate(rules, trial, state)
            else:
                _draw_any(rules, trial, state)
                for j in range(len(trial) if step >= fitting_from else 0):
                    fit_levels(rules, trial, j, state)
            found = count_faults(rules, trial, scratch)
            coldness = 8.0 if step < _STEPS_PER_COOLING else 1 + 8 * (step / _STEPS_PER_COOLING % 1)
            if found <= faults or (walking and uniform(state) < math.exp(coldness * (faults - found))):
                copy_task(trial, task)
                faults = found
            if faults == 0 and (step >= shortest or not walking):
                soonest = min(soonest, step)
                break
        if faults:
            return t
    return len(tasks)


@kernel
def inspect_tasks(rules: Rules, scratch: Scratch, tasks: np.ndarray, faults: np.ndarray) -> None:
    """Write the count of each kind of fault to ``faults`` [task, kind]."""
    for t in range(len(tasks)):
        count_faults(rules, tasks[t], scratch)
        for kind in range(faults.shape[1]):
            faults[t, kind] = scratch.faults[kind]


@kernel
def key_tasks(rules: Rules, tasks: np.ndarray, keys: np.ndarray) -> None:
    for t in range(len(tasks)):
        keys[t] = task_key(rules, tasks[t])


@inlined
def _draw_any(rules: Rules, task: np.ndarray, state: np.ndarray) -> None:
    attributes, hideable = task.shape[1], 0
    for a in range(attributes):
        hideable += rules.hideable[a]
    to_hide, to_hold, shown = rules.hidden, rules.overlap, attributes - rules.hidden
    for a in range(attributes):
        role = VARYING
        if rules.hideable[a] and uniform(state) * hideable < to_hide:
            role, to_hide = LEFT_OUT, to_hide - 1
        elif to_hold > 0 and uniform(state) * shown < to_hold:
            role, to_hold = HELD, to_hold - 1
        hideable -= rules.hideable[a]
        shown -= role != LEFT_OUT
        fill_attribute(rules, task, a, role, state)
