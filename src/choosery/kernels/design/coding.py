"""From a task's levels to the ``x`` and ``c`` that the logit kernels take."""

from typing import NamedTuple

import numpy as np

from choosery.kernels.compile import inlined
from choosery.kernels.complexity import measure_task
from choosery.kernels.design.rules import Rules, Scratch, look_up


class Coding(NamedTuple):
    """Each taste's column is a weight for the alternative times two factors, looked up by level."""

    weight: np.ndarray
    """[alternative, taste]."""
    attribute: np.ndarray
    """[taste, 2]: whose level each factor follows."""
    factor: np.ndarray
    """[taste, 2, level]."""
    reach: np.ndarray
    """[attribute, 2]: the range of tastes outside which it changes nothing."""
    measure: np.ndarray
    """[measure]: its position among the built-in ones; −1 for a Python function, which codes to 0."""
    centre: np.ndarray


@inlined
def coded(coding: Coding, task: np.ndarray, j: int, k: int) -> float:
    """Alternative j's value in taste k's column."""
    first = coding.factor[k, 0, task[j, coding.attribute[k, 0]]]
    return coding.weight[j, k] * first * coding.factor[k, 1, task[j, coding.attribute[k, 1]]]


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
