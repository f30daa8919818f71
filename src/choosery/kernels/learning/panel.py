"""I-SAW's likelihood of any person's traits, from a table of everybody's wins.

Traits come as ``values``, [cell, trait]: their latents, where a cell is one person in one condition.
"""

import math
from typing import NamedTuple

import numpy as np

from choosery.kernels.compile import inlined, kernel
from choosery.kernels.lane_math import log
from choosery.kernels.lanes import WIDTH, Lanes, aligned_zeros, filled, load, store, total
from choosery.kernels.learning.lane_draws import prefetch
from choosery.kernels.learning.likelihood import (
    HABITUAL,
    REPEAT,
    block_chances,
    weigh_recency,
    weighted,
)
from choosery.kernels.learning.model import EPSILON, HABIT, LOG_ZERO, MOST_MU, MU, PI, RHO, W, repeating

LATENT_RANGE = 3.0
"""The length of a trait's range on its latent's scale, centred on 0."""
_BLOCKS_PER_LOG = 4


class TrialPanel(NamedTuple):
    """Everybody's trials in single precision, with the wins at one value in each step of w.

    The first and last steps hold only the bounds themselves; those between are of equal width.
    """

    facts: np.ndarray
    wins: np.ndarray
    """[step and each μ's k, block, lanes]."""
    edges: np.ndarray
    """Each cell's first block, and the end."""
    w_steps: int
    bounds: np.ndarray
    """[trait, low and high]."""
    mu_cuts: np.ndarray
    """Where μ's latent passes from one μ to the next: μ is an ordered probit."""
    weights: np.ndarray = np.empty(0, np.float32)

    def with_own_room(self) -> "TrialPanel":
        """Ready for one thread to sample with."""
        return self._replace(weights=aligned_zeros((WIDTH,), np.float32))


@inlined
def _share(latent: float) -> float:
    """Where a trait lies between its bounds.

    Censoring lets people sit exactly on a bound, where the likelihood jumps: at w = 0, ties are coin flips.
    """
    return min(max(0.5 + latent / LATENT_RANGE, 0.0), 1.0)


@inlined
def _trait(bounds: np.ndarray, values: np.ndarray, cell: int, trait: int) -> float:
    return bounds[trait, 0] + (bounds[trait, 1] - bounds[trait, 0]) * _share(values[cell, trait])


@inlined
def _mu(bounds: np.ndarray, mu_cuts: np.ndarray, latent: float) -> int:
    mu = int(bounds[MU, 0])
    for cut in range(len(mu_cuts)):
        mu += latent >= mu_cuts[cut]
    return mu


@kernel
def to_traits(bounds: np.ndarray, mu_cuts: np.ndarray, values: np.ndarray) -> None:
    """In place."""
    for row in range(len(values)):
        for trait in range(values.shape[1]):
            is_mu = trait == MU
            values[row, trait] = (
                _mu(bounds, mu_cuts, values[row, MU]) if is_mu else _trait(bounds, values, row, trait)
            )


@kernel
def add_chances(panel: TrialPanel, values: np.ndarray, least_epsilon: float, out: np.ndarray) -> None:
    """Add the probability of each choice, at one draw of everybody's traits, to [block, lanes]."""
    weights = np.empty(MOST_MU + 1, np.float32)
    for cell in range(len(values)):
        epsilon, log_pi, habit, mu, row = _prepare(panel, values, cell, weights)
        for block in range(panel.edges[cell], panel.edges[cell + 1]):
            chances = _chances(panel, block, max(epsilon, least_epsilon), log_pi, habit, mu, row, weights)
            store(out, load(out, block) + filled(out, chances), block)


@kernel
def fill_fits(panel: TrialPanel, values: np.ndarray, fits: np.ndarray) -> None:
    """Each cell's log-likelihood."""
    weights = np.empty(MOST_MU + 1, np.float32)
    for cell in range(len(values)):
        fits[cell] = _log_likelihood(panel, values, cell, weights)


@inlined
def _prepare(
    panel: TrialPanel, values: np.ndarray, cell: int, weights: np.ndarray
) -> tuple[float, float, float, int, int]:
    """A cell's ε, log π, habit, μ and first row of wins; ρ goes into the weights."""
    bounds, (mu, row) = panel.bounds, _rows(panel, values, cell)
    weigh_recency(weights, mu, _trait(bounds, values, cell, RHO))
    log_pi = max(math.log(_trait(bounds, values, cell, PI)), LOG_ZERO)
    habit = _trait(bounds, values, cell, HABIT) if len(bounds) > HABIT else 0.0
    return _trait(bounds, values, cell, EPSILON), log_pi, habit, mu, row


@inlined
def _rows(panel: TrialPanel, values: np.ndarray, cell: int) -> tuple[int, int]:
    """A cell's μ, and the first of its μ + 1 rows of wins."""
    least, mu = int(panel.bounds[MU, 0]), _mu(panel.bounds, panel.mu_cuts, values[cell, MU])
    first = _w_step(values[cell, W], panel.w_steps) * (len(panel.wins) // panel.w_steps)
    return mu, first + (mu * (mu + 1) - least * (least + 1)) // 2


@inlined
def _chances(
    panel: TrialPanel,
    block: int,
    epsilon: float,
    log_pi: float,
    habit: float,
    mu: int,
    row: int,
    weights: np.ndarray,
) -> Lanes:
    repeat = load(panel.facts, REPEAT, block)
    if habit > 0:
        repeat = repeating(repeat, load(panel.facts, HABITUAL, block), habit)
    return block_chances(
        panel.facts, block, epsilon, log_pi, repeat, weighted(panel.wins, row, mu, weights, block)
    )


@inlined
def refit_isaw(
    panel: TrialPanel,
    cell_edges: np.ndarray,
    first: int,
    stop: int,
    old_values: np.ndarray,
    old_fits: np.ndarray,
    values: np.ndarray,
    fits: np.ndarray,
) -> None:
    """The log-likelihoods of the people from ``first`` to ``stop``."""
    for person in range(first, stop):
        same = not math.isnan(old_fits[person])
        for cell in range(cell_edges[person], cell_edges[person + 1]):
            same = same and _alike(panel, values, old_values, cell)
        fits[person] = old_fits[person] if same else 0.0
        for cell in range(cell_edges[person], cell_edges[person + (not same)]):
            fits[person] += _log_likelihood(panel, values, cell, panel.weights)


@inlined
def _log_likelihood(panel: TrialPanel, values: np.ndarray, cell: int, weights: np.ndarray) -> float:
    epsilon, log_pi, habit, mu, row = _prepare(panel, values, cell, weights)
    logs, stop = filled(panel.facts, 0.0), panel.edges[cell + 1]
    # The next cell's rows lie anywhere in a table that outgrows the caches, so they are asked for early.
    next_mu, next_row = _rows(panel, values, min(cell + 1, len(values) - 1))
    ahead = stop - panel.edges[cell]
    for first in range(panel.edges[cell], stop, _BLOCKS_PER_LOG):
        product = filled(logs, 1.0)
        for block in range(first, min(first + _BLOCKS_PER_LOG, stop)):
            for forced in range(next_mu + 1):
                prefetch(panel.wins, next_row + forced, block + ahead)
            product *= _chances(panel, block, epsilon, log_pi, habit, mu, row, weights)
        logs += log(product)
    return total(logs)


@inlined
def _alike(panel: TrialPanel, values: np.ndarray, others: np.ndarray, cell: int) -> bool:
    """Whether the two give one likelihood, as they do after a small move in μ or w, or past a bound."""
    for trait in range(values.shape[1]):
        if trait != MU and trait != W and _share(values[cell, trait]) != _share(others[cell, trait]):
            return False
    bounds, cuts, steps = panel.bounds, panel.mu_cuts, panel.w_steps
    same_mu = _mu(bounds, cuts, values[cell, MU]) == _mu(bounds, cuts, others[cell, MU])
    return same_mu and _w_step(values[cell, W], steps) == _w_step(others[cell, W], steps)


@inlined
def _w_step(latent: float, steps: int) -> int:
    return 0 if steps == 1 or _share(latent) <= 0 else 1 + int(_share(latent) * (steps - 2))
