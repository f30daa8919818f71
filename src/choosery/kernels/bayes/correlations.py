"""The prior on the correlations, when it learns how strong they are.

With ``extra`` more degrees of freedom, the density of Σ gains the factor exp(−extra · Q / 2), where
Q = log det Σ + Σ_a log (Σ⁻¹)_aa is 0 without correlations. A grid of such extras is summed out.
"""

import math

import numpy as np

from choosery.kernels.bayes.arrays import ScalePrior
from choosery.kernels.bayes.matrices import own_precision
from choosery.kernels.compile import inlined


@inlined
def weigh_degrees(prior: ScalePrior, root: np.ndarray, weights: np.ndarray) -> float:
    """Write each extra's probability given Σ, and return the log of the summed factor."""
    dependence, best, summed = 0.0, -np.inf, 0.0
    for a in range(len(root)):
        dependence += math.log(own_precision(root, a) / root[a, a] ** 2)
    for i in range(len(weights)):
        weights[i] = prior.extra_log_weights[i] - prior.extra_degrees[i] * dependence / 2
        best = max(best, weights[i])
    for i in range(len(weights)):
        weights[i] = math.exp(weights[i] - best)
        summed += weights[i]
    for i in range(len(weights)):
        weights[i] /= summed
    return best + math.log(summed)


@inlined
def draw_degrees(prior: ScalePrior, root: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> float:
    """The extra degrees of freedom, given Σ."""
    weigh_degrees(prior, root, weights)
    left = rng.random()
    for i in range(len(weights) - 1):
        left -= weights[i]
        if left < 0:
            return prior.extra_degrees[i]
    return prior.extra_degrees[-1]
