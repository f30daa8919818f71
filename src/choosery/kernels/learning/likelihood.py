"""The probability of the choices made, sixteen trials at a time.

``facts`` is [field, block, lanes] and ``wins`` is [row, block, lanes], where μ + 1 rows from ``row`` on
hold the wins at one μ and w. Lanes past the last trial are padded so that their probability is 1.
"""

import numpy as np

from choosery.kernels.compile import inlined, kernel
from choosery.kernels.lanes import Lanes, filled, load, store
from choosery.kernels.learning.model import chance, inertia

EXPLORE, REPEAT, SURPRISE, HABITUAL = range(4)
"""The fields of the facts: the choice's probability when exploring and when repeating the last, the surprise,
and the choice's share of all earlier ones."""
PADDING = 1.0, 1.0, 0.0, 1.0


@inlined
def weigh_recency(weights: np.ndarray, mu: int, rho: float) -> None:
    """The binomial probabilities that 0..μ of the draws are forced to the latest trial."""
    weights[0] = 1.0
    for draws in range(1, mu + 1):
        weights[draws] = rho * weights[draws - 1]
        for forced in range(draws - 1, 0, -1):
            weights[forced] = (1.0 - rho) * weights[forced] + rho * weights[forced - 1]
        weights[0] *= 1.0 - rho


@inlined
def weighted(wins: np.ndarray, row: int, mu: int, weights: np.ndarray, block: int) -> Lanes:
    exploit = filled(wins, 0.0)
    for forced in range(mu + 1):
        exploit += load(weights, forced) * load(wins, row + forced, block)
    return exploit


@inlined
def block_chances(
    facts: np.ndarray, block: int, epsilon: float, log_pi: float, repeat: Lanes, exploit: Lanes
) -> Lanes:
    inert = inertia(load(facts, SURPRISE, block), log_pi)
    return chance(filled(facts, epsilon), load(facts, EXPLORE, block), inert, repeat, exploit)


@kernel
def fill_chances(
    facts: np.ndarray, wins: np.ndarray, epsilon: float, log_pi: float, rho: float, out: np.ndarray
) -> None:
    mu, weights = len(wins) - 1, np.empty(len(wins))
    weigh_recency(weights, mu, rho)
    for block in range(len(out)):
        repeat, exploit = load(facts, REPEAT, block), weighted(wins, 0, mu, weights, block)
        store(out, block_chances(facts, block, epsilon, log_pi, repeat, exploit), block)
