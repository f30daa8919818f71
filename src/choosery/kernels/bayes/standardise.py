"""People in standard form: u = C'd − offset, which is near N(0, I) whatever the population is.

With each person's log-likelihood replaced by its quadratic from warm-up, their deviation d has a normal
posterior with precision C C' = information + Σ⁻¹. Moves use that only as a change of variables.
"""

import numpy as np

from choosery.kernels.bayes.arrays import Panel, Scratch, Tuning
from choosery.kernels.bayes.matrices import copy
from choosery.kernels.compile import inlined
from choosery.kernels.information import cholesky, solve_lower, solve_upper
from choosery.kernels.lanes import Lanes, filled, load, store

# Keeps C real when Σ is singular to single precision.
_INFLATION = 1.00001


@inlined
def set_population(mean: np.ndarray, root: np.ndarray, block: Scratch) -> None:
    copy(mean, block.mean)
    for a in range(len(root)):
        for b in range(a + 1):
            block.root[a, b] = root[a, b]
            product = 0.0
            for k in range(a, len(root)):
                product += root[k, a] * root[k, b]
            block.precision[a, b] = product * _INFLATION if a == b else product


@inlined
def set_centre(explanatory: np.ndarray, block: Scratch) -> None:
    for k in range(len(block.centre)):
        value = filled(explanatory, 0.0)
        for e in range(len(explanatory)):
            value += load(explanatory, e) * load(block.mean, e, k)
        store(block.centre, value, k)


@inlined
def symmetric_entry(matrix: np.ndarray, a: int, b: int) -> Lanes:
    return load(matrix, max(a, b), min(a, b))


@inlined
def approximate(panel: Panel, tuning: Tuning, b: int, block: Scratch) -> None:
    """Set block b's centre, factor and offset."""
    information, random = tuning.information[b], panel.random
    set_centre(panel.explanatory[b], block)
    for a in range(len(random)):
        pull = load(tuning.pull, b, random[a])
        for k in range(len(information)):
            pull -= symmetric_entry(information, random[a], k) * load(block.centre, k)
        store(block.offset, pull, a)
        for k in range(a + 1):
            store(block.factor, load(information, random[a], random[k]) + load(block.precision, a, k), a, k)
    cholesky(block.factor, len(random), block.factor)
    solve_lower(block.factor, block.offset)


@inlined
def to_standard(block: Scratch, deviation: np.ndarray, standard: np.ndarray) -> None:
    for a in range(len(deviation)):
        value = load(deviation, a) / load(block.factor, a, a) - load(block.offset, a)
        for k in range(a + 1, len(deviation)):
            value += load(block.factor, k, a) * load(deviation, k)
        store(standard, value, a)


@inlined
def from_standard(block: Scratch, standard: np.ndarray, deviation: np.ndarray) -> None:
    for a in range(len(deviation)):
        store(deviation, load(block.offset, a) + load(standard, a), a)
    solve_upper(block.factor, deviation)


@inlined
def population_term(
    block: Scratch, random: np.ndarray, deviation: np.ndarray, score: np.ndarray, slope: np.ndarray
) -> Lanes:
    """−½ d'Σ⁻¹d. The slope in u of that plus the log-likelihood goes to ``slope``."""
    squares = filled(deviation, 0.0)
    for a in range(len(random)):
        whitened = filled(deviation, 0.0)
        for k in range(a + 1):
            whitened += load(block.root, a, k) * load(deviation, k)
        store(block.spare, whitened, a)
        squares += whitened * whitened
    for a in range(len(random)):
        pull = load(score, random[a])
        for k in range(a, len(random)):
            pull -= load(block.root, k, a) * load(block.spare, k)
        store(slope, pull, a)
    solve_lower(block.factor, slope)
    return -0.5 * squares
