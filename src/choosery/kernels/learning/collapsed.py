"""Population moves with everybody's μ, or w, summed out.

Trials leave both vague for some people and sharp for others, so holding or carrying people would crawl.
``cuts`` divide the latent into cells. ``odds`` is [person, cell]: each likelihood over the person's largest.
The likelihood is constant in each of μ's cells, and in w's two outer ones, where w is censored. In w's inner
cells, which are of one width, a person keeps their *offset* into the cell, and only the cell is summed out.
"""

import math

import numpy as np

from choosery.kernels.compile import inlined
from choosery.kernels.learning.chain import Population
from choosery.kernels.learning.population import conditional_mean, normal_share

WHOLE_CELLS = -1.0
"""In place of an offset, where the likelihood is constant in every cell."""


@inlined
def offset_of(value: float, cuts: np.ndarray, rng: np.random.Generator) -> float:
    return (value - cuts[0]) / (cuts[1] - cuts[0]) % 1.0 if cuts[0] < value < cuts[-1] else rng.random()


@inlined
def node(cuts: np.ndarray, cell: int, offset: float) -> float:
    """The value at which a cell's likelihood is taken."""
    if cell == 0 or cell == len(cuts):
        return cuts[0] - 1.0 if cell == 0 else cuts[-1] + 1.0
    return cuts[cell - 1] + (0.5 if offset == WHOLE_CELLS else offset) * (cuts[cell] - cuts[cell - 1])


@inlined
def _fill_masses(centre: float, scale: float, cuts: np.ndarray, offset: float, masses: np.ndarray) -> None:
    """Each cell's prior weight, under a normal with this mean and reciprocal SD."""
    below = masses[0] = normal_share((cuts[0] - centre) * scale)
    for cell in range(1, len(cuts)):
        if offset == WHOLE_CELLS:
            masses[cell] = normal_share((cuts[cell] - centre) * scale) - below
            below += masses[cell]
        else:
            z, width = (node(cuts, cell, offset) - centre) * scale, (cuts[1] - cuts[0]) * scale
            masses[cell] = math.exp(-0.5 * z * z) * width / math.sqrt(2 * math.pi)
    masses[-1] = 1.0 - below if offset == WHOLE_CELLS else normal_share((centre - cuts[-1]) * scale)


@inlined
def log_marginal(
    latents: np.ndarray,
    latent: int,
    population: Population,
    precision: np.ndarray,
    cuts: np.ndarray,
    offsets: np.ndarray,
    odds: np.ndarray,
    masses: np.ndarray,
) -> float:
    scale, total = math.sqrt(precision[latent, latent]), 0.0
    for person in range(len(latents)):
        centre = conditional_mean(latents, person, latent, population, precision)
        _fill_masses(centre, scale, cuts, offsets[person], masses)
        likelihood = 0.0
        for cell in range(len(masses)):
            likelihood += masses[cell] * odds[person, cell]
        total += math.log(likelihood)
    return total


@inlined
def redraw(
    centre: float,
    scale: float,
    cuts: np.ndarray,
    offset: float,
    odds: np.ndarray,
    person: int,
    masses: np.ndarray,
    rng: np.random.Generator,
) -> tuple[float, int]:
    """A person's latent and its cell, from their exact conditional."""
    _fill_masses(centre, scale, cuts, offset, masses)
    chosen, total = 0, 0.0
    for cell in range(len(masses)):
        weight = masses[cell] * odds[person, cell]
        total += weight
        if rng.random() * total < weight:
            chosen = cell
    if offset != WHOLE_CELLS and 0 < chosen < len(cuts):
        return node(cuts, chosen, offset), chosen
    low = cuts[chosen - 1] if chosen > 0 else -math.inf
    high = cuts[chosen] if chosen < len(cuts) else math.inf
    below = normal_share((low - centre) * scale)
    value = centre + _normal_quantile(below + masses[chosen] * rng.random()) / scale
    # Rounding must not take the value out of the cell whose likelihood it is given.
    return min(max(value, low + 1e-9), high - 1e-9), chosen


@inlined
def _normal_quantile(share: float) -> float:
    """Newton's method on log Φ, which is concave, so that it converges from any start."""
    tail, z = max(min(share, 1.0 - share), 1e-16), 0.0
    for _ in range(50):
        below = normal_share(z)
        step = math.log(tail / below) * below * math.sqrt(2 * math.pi) * math.exp(0.5 * z * z)
        z += step
        if abs(step) < 1e-5:
            break
    return z if share < 0.5 else -z
