"""The likelihood of any person's traits, from a table of everybody's wins.

Traits come as *shares*, [person, trait]: where each lies between its bounds.
"""

import math
from typing import NamedTuple

import numpy as np

from choosery.kernels.compile import inlined, kernel
from choosery.kernels.lane_math import log
from choosery.kernels.lanes import filled, load, store, total
from choosery.kernels.learning.likelihood import block_chances, weigh_recency, weighted
from choosery.kernels.learning.model import EPSILON, LOG_ZERO, MOST_MU, MU, PI, RHO, W

_BLOCKS_PER_LOG = 4


class TrialPanel(NamedTuple):
    """Everybody's trials in single precision, with the wins at one value in each cell of w.

    The first and last cells hold only the bounds themselves; those between are of equal width.
    """

    facts: np.ndarray
    wins: np.ndarray
    """[cell and each μ's k, block, lanes]."""
    edges: np.ndarray
    """Each person's first block, and the end."""
    cells: int


class Layout(NamedTuple):
    bounds: np.ndarray
    """[trait, low and high]."""
    signs: np.ndarray
    """[latent, trait]: 1 or −1 where the trait follows the latent, else 0."""
    correlated: bool
    mu_latent: int
    """The personal latent that μ alone follows, or −1."""
    mu_cuts: np.ndarray
    """Where that latent passes from one μ to the next."""
    w_latent: int
    """The personal latent that w alone follows, or −1."""
    w_cuts: np.ndarray
    """Evenly spaced along that latent, from one bound of w to the other."""


@kernel
def add_chances(panel: TrialPanel, layout: Layout, shares: np.ndarray, out: np.ndarray) -> None:
    """Add the probability of each choice, at one draw of everybody's traits, to [block, lanes]."""
    weights = np.empty(MOST_MU + 1, np.float32)
    for person in range(len(shares)):
        epsilon, log_pi, mu, row = _prepare(panel, layout, shares, person, weights)
        for block in range(panel.edges[person], panel.edges[person + 1]):
            exploit = weighted(panel.wins, row, mu, weights, block)
            probabilities = block_chances(panel.facts, block, epsilon, log_pi, exploit)
            store(out, load(out, block) + filled(out, probabilities), block)


@inlined
def _prepare(
    panel: TrialPanel, layout: Layout, shares: np.ndarray, person: int, weights: np.ndarray
) -> tuple[float, float, int, int]:
    """A person's ε, log π, μ and first row of wins; ρ goes into the weights."""
    least = int(layout.bounds[MU, 0])
    mu = least + _cell(shares[person, MU], _mus(layout))
    row = (
        _w_cell(shares[person, W], panel.cells) * (len(panel.wins) // panel.cells)
        + (mu * (mu + 1) - least * (least + 1)) // 2
    )
    weigh_recency(weights, mu, _trait(layout, shares, person, RHO))
    log_pi = max(math.log(_trait(layout, shares, person, PI)), LOG_ZERO)
    return _trait(layout, shares, person, EPSILON), log_pi, mu, row


@inlined
def _trait(layout: Layout, shares: np.ndarray, person: int, trait: int) -> float:
    low, high = layout.bounds[trait, 0], layout.bounds[trait, 1]
    return low + (high - low) * shares[person, trait]


@inlined
def log_likelihood(
    panel: TrialPanel, layout: Layout, shares: np.ndarray, person: int, weights: np.ndarray
) -> float:
    epsilon, log_pi, mu, row = _prepare(panel, layout, shares, person, weights)
    logs, stop = filled(panel.facts, 0.0), panel.edges[person + 1]
    for first in range(panel.edges[person], stop, _BLOCKS_PER_LOG):
        product = filled(logs, 1.0)
        for block in range(first, min(first + _BLOCKS_PER_LOG, stop)):
            exploit = weighted(panel.wins, row, mu, weights, block)
            product *= block_chances(panel.facts, block, epsilon, log_pi, exploit)
        logs += log(product)
    return total(logs)


@inlined
def alike(panel: TrialPanel, layout: Layout, shares: np.ndarray, others: np.ndarray, person: int) -> bool:
    """Whether the two give one likelihood, as they do after a small move in μ or w."""
    return (
        shares[person, EPSILON] == others[person, EPSILON]
        and shares[person, PI] == others[person, PI]
        and shares[person, RHO] == others[person, RHO]
        and _cell(shares[person, MU], _mus(layout)) == _cell(others[person, MU], _mus(layout))
        and _w_cell(shares[person, W], panel.cells) == _w_cell(others[person, W], panel.cells)
    )


@inlined
def _mus(layout: Layout) -> int:
    return int(layout.bounds[MU, 1] - layout.bounds[MU, 0]) + 1


@inlined
def _cell(share: float, cells: int) -> int:
    return min(int(share * cells), cells - 1)


@inlined
def _w_cell(share: float, cells: int) -> int:
    return 0 if cells == 1 or share <= 0 else 1 + int(share * (cells - 2))
