"""The built-in measures of a task's complexity."""

import math

import numpy as np

from choosery.kernels.compile import inlined, kernel

MEASURES = ("tradeoffs", "dispersion", "dispersion_spread", "alternatives", "differing_attributes")


@inlined
def measure_task(goodness: np.ndarray, values: np.ndarray, counted: np.ndarray, out: np.ndarray) -> None:
    """Write one task's ``MEASURES`` to ``out``.

    ``goodness`` and ``values`` are [alternative, attribute]. Goodness is NaN where an attribute has no
    direction, and both are NaN where it is not shown. Only ``counted`` alternatives take part.
    """
    count, tradeoffs, mean, squares = 0, 0, 0.0, 0.0
    for j in range(len(counted)):
        if counted[j]:
            count += 1
            spread = _spread(goodness, j)
            step = spread - mean
            mean += step / count
            squares += step * (spread - mean)
            for i in range(j):
                if counted[i]:
                    wins, losses = wins_and_losses(goodness, i, j)
                    tradeoffs += wins * losses
    out[0] = tradeoffs / max(count * (count - 1) // 2, 1)
    out[1] = mean
    out[2] = math.sqrt(max(squares, 0.0) / max(count, 1))
    out[3] = count
    out[4] = differing_attributes(values, counted)


@inlined
def wins_and_losses(goodness: np.ndarray, i: int, j: int) -> tuple[int, int]:
    """On how many attributes alternative i is better than j, and on how many worse."""
    wins, losses = 0, 0
    for a in range(goodness.shape[1]):
        wins += goodness[i, a] > goodness[j, a]
        losses += goodness[i, a] < goodness[j, a]
    return wins, losses


@inlined
def differing_attributes(values: np.ndarray, counted: np.ndarray) -> int:
    """How many attributes show more than one level among the counted alternatives."""
    differing = 0
    for a in range(values.shape[1]):
        low, high = np.inf, -np.inf
        for j in range(len(counted)):
            if counted[j] and not math.isnan(values[j, a]):
                low, high = min(low, values[j, a]), max(high, values[j, a])
        differing += low < high
    return differing


@inlined
def _spread(goodness: np.ndarray, j: int) -> float:
    count, mean, squares = 0, 0.0, 0.0
    for a in range(goodness.shape[1]):
        if not math.isnan(goodness[j, a]):
            count += 1
            mean += goodness[j, a]
    mean /= max(count, 1)
    for a in range(goodness.shape[1]):
        if not math.isnan(goodness[j, a]):
            squares += (goodness[j, a] - mean) ** 2
    return math.sqrt(squares / max(count, 1))


@kernel
def measure_tasks(goodness: np.ndarray, values: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """``measure_task`` for each task: [task, measure]."""
    out = np.empty((len(values), len(MEASURES)))
    for t in range(len(values)):
        measure_task(goodness[t], values[t], counted[t], out[t])
    return out
