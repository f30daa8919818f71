"""Terms that depend on shape parameters, worked out and differentiated in reverse mode, on lanes.

A tape is a list of operations, each on the results of earlier ones. ``leaves`` [task, slot, leaf] holds the
parts of the formulas that depend on no parameter. ``work`` is [slot + 1, operation, lanes]: each slot's
results, and last the slopes.
"""

from typing import NamedTuple

import numpy as np

from choosery.kernels.compile import inlined, subroutine
from choosery.kernels.lane_math import exp, log
from choosery.kernels.lanes import Lanes, filled, load, store, where

CONSTANT, LEAF, COEFFICIENT, ADD, SUBTRACT, MULTIPLY, DIVIDE, POWER, BOX_COX, LOG, EXP, MAX, GATE = range(13)
"""The first three read a number. GATE is its second operand where the first is not 0, and else 0."""
_SERIES_BELOW, _SERIES_TERMS = 0.25, 10


class Tape(NamedTuple):
    operations: np.ndarray
    """[operation, 3]: its kind and two operands. The last gives the utility that the tape adds."""
    constants: np.ndarray


@subroutine
def add_utilities(
    tape: Tape, leaves: np.ndarray, t: int, gamma: np.ndarray, scale: Lanes, work: np.ndarray, v: np.ndarray
) -> None:
    for j in range(len(v)):
        value = filled(v, 0.0)
        for i in range(len(tape.operations)):
            kind, first, second = tape.operations[i, 0], tape.operations[i, 1], tape.operations[i, 2]
            if kind == CONSTANT:
                value = filled(v, tape.constants[first])
            elif kind == LEAF:
                value = load(leaves, t, j, first)
            elif kind == COEFFICIENT:
                value = load(gamma, first)
            else:
                value = _result(kind, load(work, j, first), load(work, j, second))
            store(work, value, j, i)
        store(v, load(v, j) + scale * value, j)


@subroutine
def add_slopes(tape: Tape, scale: Lanes, residual: np.ndarray, work: np.ndarray, score: np.ndarray) -> None:
    """After `add_utilities`: add Σ_j residual_j ∂v_j/∂γ to ``score``."""
    count, slopes = len(tape.operations), len(residual)
    for j in range(len(residual)):
        for i in range(count):
            store(work, scale * load(residual, j) * (1.0 * (i == count - 1)), slopes, i)
        for i in range(count - 1, -1, -1):
            kind, first, second = tape.operations[i, 0], tape.operations[i, 1], tape.operations[i, 2]
            slope = load(work, slopes, i)
            if kind == COEFFICIENT:
                store(score, load(score, first) + slope, first)
            elif kind > COEFFICIENT:
                in_a, in_b = _partials(kind, load(work, j, first), load(work, j, second), load(work, j, i))
                # Behind a closed gate, values need not be numbers.
                store(work, load(work, slopes, first) + where(slope == 0, 0.0, slope * in_a), slopes, first)
                store(work, load(work, slopes, second) + where(slope == 0, 0.0, slope * in_b), slopes, second)


@inlined
def _result(kind: int, a: Lanes, b: Lanes) -> Lanes:
    if kind == ADD:
        return a + b
    if kind == SUBTRACT:
        return a - b
    if kind == MULTIPLY:
        return a * b
    if kind == DIVIDE:
        return a / b
    if kind == MAX:
        return max(a, b)
    if kind == GATE:
        return where(a == 0, 0.0, b)
    if kind == EXP:
        return exp(a)
    logarithm = log(a)
    if kind == LOG:
        return logarithm
    power = where(b == 0, 1.0, exp(b * logarithm))
    if kind == POWER:
        return power
    small = abs(b * logarithm) < _SERIES_BELOW
    return where(small, logarithm * _series(b * logarithm, 0), (power - 1.0) / b)


@inlined
def _partials(kind: int, a: Lanes, b: Lanes, result: Lanes) -> tuple[Lanes, Lanes]:
    one, zero = filled(a, 1.0), filled(a, 0.0)
    if kind == ADD:
        return one, one
    if kind == SUBTRACT:
        return one, -one
    if kind == MULTIPLY:
        return b, a
    if kind == DIVIDE:
        return 1.0 / b, -result / b
    if kind == MAX:
        return where(b > a, zero, one), where(b > a, one, zero)
    if kind == GATE:
        return zero, where(a == 0, zero, one)
    if kind == EXP:
        return result, zero
    if kind == LOG:
        return 1.0 / a, zero
    logarithm, power = where(a == 0, 0.0, log(a)), result if kind == POWER else b * result + 1.0
    over_a = where(a == 0, 0.0, power / a)
    if kind == POWER:
        return b * over_a, power * logarithm
    small = (abs(b * logarithm) < _SERIES_BELOW) & (a > 0)
    return over_a, where(
        small, logarithm * logarithm * _series(b * logarithm, 1), (power * logarithm - result) / b
    )


@inlined
def _series(u: Lanes, order: int) -> Lanes:
    """(exp(u) − 1) / u, or its derivative, where the closed forms would cancel."""
    summed, term = filled(u, 0.0), filled(u, 1.0)
    for n in range(_SERIES_TERMS):
        summed += term * (1.0 / (n + 1 + order))
        term *= u * (1.0 / (n + 1))
    return summed
