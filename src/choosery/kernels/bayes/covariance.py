"""The Gibbs draw of the covariance, given everybody's deviations."""

import math

import numpy as np

from choosery.kernels.bayes.arrays import Algebra, Panel, Prior, State
from choosery.kernels.bayes.matrices import divide_lower, multiply, row_product, sandwich
from choosery.kernels.compile import helper, inlined
from choosery.kernels.information import cholesky
from choosery.kernels.lanes import filled, load, total


@inlined
def posterior_degrees(panel: Panel, prior: Prior) -> float:
    """Of the inverse Wishart given the deviations. A tied mean counts as one more person."""
    return prior.degrees + panel.people + (prior.tie > 0)


@inlined
def own_precision(root: np.ndarray, a: int) -> float:
    """(Σ⁻¹)_aa."""
    precision = 0.0
    for k in range(len(root)):
        precision += root[k, a] ** 2
    return precision


@inlined
def half_t_rate(prior: Prior, root: np.ndarray, a: int) -> float:
    """ν (Σ⁻¹)_aa + 1 / scale², the rate of Huang and Wand's auxiliary variable given Σ."""
    return prior.half_t * own_precision(root, a) + 1.0 / prior.scale[a] ** 2


@helper
def draw_covariance(
    panel: Panel, prior: Prior, basis: np.ndarray, state: State, algebra: Algebra, rng: np.random.Generator
) -> None:
    """Bartlett's construction, which gives the root directly as a lower triangle times the basis."""
    size, scatter, lower, spare = len(basis), algebra.square[0], algebra.square[1], algebra.square[2]
    _set_scatter(panel, prior, state, scatter)
    for a in range(size):
        if prior.half_t:
            auxiliary = rng.standard_gamma((prior.degrees + 1) / 2) / half_t_rate(prior, state.root, a)
            scatter[a, a] += 2 * prior.half_t * auxiliary
        else:
            scatter[a, a] += prior.scale[a]
    set_root(basis, algebra, spare)
    for a in range(size):
        for b in range(size):
            lower[a, b] = rng.standard_normal() if b < a and prior.correlated else 0.0
        degrees = posterior_degrees(panel, prior) - (size - 1 - a) * prior.correlated
        lower[a, a] = math.sqrt(2 * rng.standard_gamma(degrees / 2))
    multiply(lower, spare, state.root)


@helper
def set_root(basis: np.ndarray, algebra: Algebra, root: np.ndarray) -> None:
    """The root of the covariance in ``algebra.square[0]``. The first two squares are overwritten."""
    covariance, lower = algebra.square[0], algebra.square[1]
    sandwich(basis, covariance, lower)
    cholesky(covariance, len(basis), algebra.factor)
    for a in range(len(basis)):
        for b in range(a + 1):
            lower[a, b] = 1.0 / algebra.factor[a, a, 0] if a == b else algebra.factor[a, b, 0]
    divide_lower(lower, basis, root)


@helper
def set_covariance(root: np.ndarray, inverse_basis: np.ndarray, algebra: Algebra) -> None:
    """Undo `set_root`. All three squares are overwritten."""
    covariance, lower, factor = algebra.square[0], algebra.square[1], algebra.square[2]
    multiply(root, inverse_basis, lower)
    for a in range(len(root)):
        for b in range(len(root)):
            factor[a, b] = a == b
    divide_lower(lower, factor, covariance)
    multiply(inverse_basis, covariance, factor)
    for a in range(len(root)):
        for b in range(a + 1):
            covariance[a, b] = covariance[b, a] = row_product(factor, a, factor, b)


@inlined
def _set_scatter(panel: Panel, prior: Prior, state: State, scatter: np.ndarray) -> None:
    deviation, mean, random = state.deviation, state.mean[0], panel.random
    for a in range(len(random)):
        for b in range(a + 1):
            entry = 0.0
            if a == b or prior.correlated:
                sums = filled(scatter, 0.0)
                for n in range(len(deviation)):
                    weighted = filled(sums, load(panel.weight, n)) * filled(sums, load(deviation, n, a))
                    sums += weighted * filled(sums, load(deviation, n, b))
                entry = total(sums) + prior.tie * mean[random[a]] * mean[random[b]]
            scatter[a, b] = scatter[b, a] = entry
