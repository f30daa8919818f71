"""Population moves with everybody's μ summed out.

μ takes a few values that trials barely tell apart, so a chain that held each person's μ would crawl.
``odds`` is [person, μ]: each likelihood over the person's largest. ``cuts`` lie between the values of μ.
"""

import math

import numpy as np

from choosery.kernels.compile import inlined
from choosery.kernels.learning.population import conditional_mean, normal_share


@inlined
def log_marginal(
    latents: np.ndarray,
    latent: int,
    mean: np.ndarray,
    precision: np.ndarray,
    cuts: np.ndarray,
    odds: np.ndarray,
) -> float:
    scale, total = math.sqrt(precision[latent, latent]), 0.0
    for person in range(len(latents)):
        centre = conditional_mean(latents, person, latent, mean, precision)
        likelihood = below = 0.0
        for cell in range(len(cuts)):
            share = normal_share((cuts[cell] - centre) * scale)
            likelihood, below = likelihood + (share - below) * odds[person, cell], share
        total += math.log(likelihood + (1.0 - below) * odds[person, len(cuts)])
    return total


@inlined
def redraw(
    centre: float, sd: float, cuts: np.ndarray, odds: np.ndarray, person: int, rng: np.random.Generator
) -> tuple[float, int]:
    """A person's latent and its cell, from their exact conditional."""
    chosen, low, high, below, total = 0, 0.0, 1.0, 0.0, 0.0
    for cell in range(len(cuts) + 1):
        share = normal_share((cuts[cell] - centre) / sd) if cell < len(cuts) else 1.0
        weight = (share - below) * odds[person, cell]
        total += weight
        if rng.random() * total < weight:
            chosen, low, high = cell, below, share
        below = share
    return centre + sd * _normal_quantile(low + (high - low) * rng.random()), chosen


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
