"""How the population moves along a trajectory, and the force on it.

The half-t's auxiliary variables are integrated out. The covariance moves in two ways, and neither meets
a funnel where Σ is small: the square roots of its SDs move in straight lines, and its shape moves by
relative changes, Σ^½ → Σ^½ (I + X) with X lower triangular.
"""

import math

import numpy as np

from choosery.kernels.bayes.arrays import Algebra, Forces, Panel, Prior, Tuning
from choosery.kernels.bayes.covariance import (
    half_t_rate,
    own_precision,
    posterior_degrees,
    set_covariance,
    set_root,
)
from choosery.kernels.bayes.matrices import divide_lower, multiply, row_product
from choosery.kernels.compile import helper, inlined
from choosery.kernels.lanes import load, total


@inlined
def _linked(panel: Panel, prior: Prior) -> int:
    return len(panel.random) if prior.correlated else 1


@inlined
def _shape_power(panel: Panel, prior: Prior, a: int) -> float:
    """The power of (I + X)_aa in the target: from the Jacobian of the change, and from every det Σ."""
    linked = _linked(panel, prior)
    return 2 * (linked - a * prior.correlated) - (posterior_degrees(panel, prior) + linked + 1)


@inlined
def _size_power(panel: Panel, prior: Prior) -> float:
    """The power of each √SD, likewise."""
    linked = _linked(panel, prior)
    return 2 * linked + 1 - 2 * (posterior_degrees(panel, prior) + linked + 1)


@helper
def drift(panel: Panel, prior: Prior, tuning: Tuning, step: float, algebra: Algebra) -> float:
    """Follow the momentum. Return the change in the log target that the powers above account for."""
    multiply(algebra.momentum, tuning.velocity, algebra.force)
    velocity, mean, covariance = algebra.force[0], algebra.mean, algebra.square[0]
    for e in range(mean.shape[0]):
        for k in range(mean.shape[1]):
            mean[e, k] += step * velocity[e * mean.shape[1] + k]
    change = _reshape(panel, prior, step / 2, algebra)
    set_covariance(algebra.root, tuning.inverse_basis, algebra)
    for a in range(len(covariance)):
        ratio = 1.0 + step * velocity[mean.size + a] / math.sqrt(math.sqrt(covariance[a, a]))
        change += _size_power(panel, prior) * np.log(ratio)
        for b in range(len(covariance)):
            covariance[a, b] *= ratio**2
            covariance[b, a] *= ratio**2
    set_root(tuning.basis, algebra, algebra.root)
    return change + _reshape(panel, prior, step / 2, algebra)


@helper
def _reshape(panel: Panel, prior: Prior, step: float, algebra: Algebra) -> float:
    """Cayley's form (I + X/2) / (I − X/2) stands for I + X, so that −X undoes it exactly."""
    plus, minus, spare, size = algebra.square[0], algebra.square[1], algebra.square[2], len(algebra.root)
    change = 0.0
    for a in range(size):
        for b in range(size):
            half = step / 2 * algebra.force[0, _entry(algebra, a, b)] if b <= a else 0.0
            plus[a, b], minus[a, b] = (a == b) + half, (a == b) - half
        change += _shape_power(panel, prior, a) * np.log(plus[a, a] / minus[a, a])
    multiply(minus, algebra.root, spare)
    divide_lower(plus, spare, algebra.root)
    return change


@helper
def set_force(
    panel: Panel, prior: Prior, tuning: Tuning, forces: Forces, algebra: Algebra, share: float
) -> float:
    """Add this share of the prior's slopes to the people's, as one vector.

    Return the prior's log density, but for det Σ.
    """
    size = len(panel.random)
    root, force, first = algebra.root, algebra.force[0], algebra.mean.size
    covariance, slope, spare = algebra.square[0], algebra.square[1], algebra.square[2]
    set_covariance(root, tuning.inverse_basis, algebra)
    density = _add_prior(panel, prior, forces, algebra, slope, share)
    multiply(root, slope, spare)
    for a in range(size):
        relative = 0.0
        for k in range(size):
            relative += root[k, a] * spare[k, a]
        force[first + a] = (share * _size_power(panel, prior) - 4.0 * relative) / math.sqrt(math.sqrt(covariance[a, a]))
        for b in range(a + 1):
            force[_entry(algebra, a, b)] = -2.0 * row_product(spare, a, root, b)
        force[_entry(algebra, a, a)] += share * _shape_power(panel, prior, a)
    return density


@inlined
def _add_prior(panel: Panel, prior: Prior, forces: Forces, algebra: Algebra, slope: np.ndarray, share: float) -> float:
    """Set the force on the mean, and the symmetric ``slope`` in Σ⁻¹."""
    mean, root, force, random = algebra.mean, algebra.root, algebra.force[0], panel.random
    density = 0.0
    for e in range(mean.shape[0]):
        for k in range(mean.shape[1]):
            density -= 0.5 * prior.precision[e, k] * mean[e, k] ** 2
            pull = share * prior.precision[e, k] * mean[e, k]
            force[e * mean.shape[1] + k] = total(load(forces.mean, e, k)) - pull
    for a in range(len(root)):
        for b in range(a + 1):
            tied = share * 0.5 * prior.tie * mean[0, random[a]] * mean[0, random[b]]
            slope[a, b] = slope[b, a] = total(load(forces.precision, a, b)) - tied
        if prior.half_t:
            rate = half_t_rate(prior, root, a)
            density -= (prior.degrees + 1) / 2 * math.log(rate)
            slope[a, a] -= share * (prior.degrees + 1) / 2 * prior.half_t / rate
        else:
            density -= 0.5 * prior.scale[a] * own_precision(root, a)
            slope[a, a] -= share * 0.5 * prior.scale[a]
        whitened = 0.0
        for k in range(len(root)):
            whitened += root[a, k] * mean[0, random[k]]
        density -= 0.5 * prior.tie * whitened**2
        for k in range(len(root)):
            force[random[k]] -= share * prior.tie * whitened * root[a, k]
    return density


@inlined
def _entry(algebra: Algebra, a: int, b: int) -> int:
    """Where X_ab stands in a force or velocity."""
    return algebra.mean.size + len(algebra.root) + a * (a + 1) // 2 + b
