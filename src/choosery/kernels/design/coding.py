"""From a task's levels to the ``x`` and ``c`` that the logit kernels take."""

from typing import NamedTuple

import numpy as np

from choosery.kernels.compile import inlined
from choosery.kernels.complexity import measure_task
from choosery.kernels.design.rules import Rules, Scratch, look_up


class Coding(NamedTuple):
    """Each taste's column, as a table over the levels of the attributes that it reads."""

    table: np.ndarray
    start: np.ndarray
    """[alternative, taste]: where its part of the table begins."""
    attribute: np.ndarray
    """[taste, most attributes that any reads]."""
    stride: np.ndarray
    """Likewise: how far each level of that attribute moves in the table; 0 for padding."""
    reach: np.ndarray
    """[attribute, 2]: the range of tastes outside which it changes nothing."""
    measure: np.ndarray
    """[measure]: its position among the built-in ones; −1 for a Python function, which codes to 0."""
    centre: np.ndarray


@inlined
def coded(coding: Coding, task: np.ndarray, j: int, k: int) -> float:
    """Alternative j's value in taste k's column."""
    at = coding.start[j, k]
    for n in range(coding.stride.shape[1]):
        level = task[j, coding.attribute[k, n]]
        # A hidden attribute has the level −1, which the table has first.
        at += coding.stride[k, n] * (level + 1)
    return coding.table[at]


@inlined
def code_tastes(coding: Coding, task: np.ndarray, x: np.ndarray, t: int) -> None:
    """Write ``x[t]`` [alternative, taste]."""
    for j in range(x.shape[1]):
        for k in range(x.shape[2]):
            x[t, j, k] = coded(coding, task, j, k)


@inlined
def code_measures(
    rules: Rules, coding: Coding, task: np.ndarray, scratch: Scratch, c: np.ndarray, t: int
) -> None:
    """Write ``c[t]`` [measure], centred."""
    if c.shape[1]:
        look_up(rules, task, scratch)
        measure_task(scratch.goodness, scratch.values, rules.counted, scratch.measures)
    for m in range(c.shape[1]):
        c[t, m] = scratch.measures[coding.measure[m]] - coding.centre[m] if coding.measure[m] >= 0 else 0.0
