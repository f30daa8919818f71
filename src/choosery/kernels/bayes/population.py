"""How the population moves along a trajectory, and the force on it.

The half-t's auxiliary variables are integrated out. The covariance moves in two ways, and neither meets
a funnel where Σ is small: the square roots of its SDs move in straight lines, and its shape moves by
relative changes, Σ^½ → Σ^½ (I + X) with X lower triangular. Besides, all normal tastes may be
multiplied by one factor, and W's entries below the diagonal by another. Those are the directions in which
the shared-scale prior is loose, and thin answers say little about them.
"""

import math

import numpy as np

from choosery.kernels.bayes.arrays import Algebra, Forces, Panel, Prior, State, Tuning
from choosery.kernels.bayes.correlations import add_grid_slope, weigh_grid
from choosery.kernels.bayes.covariance import (
    half_t_rate,
    half_t_shape,
    later_partners,
    posterior_degrees,
    tightening,
)
from choosery.kernels.bayes.matrices import apply, invert_lower, multiply, own_precision, product
from choosery.kernels.bayes.pace import add_gauge_slopes, set_pace
from choosery.kernels.bayes.shared_scale import log_density
from choosery.kernels.compile import inlined
from choosery.kernels.lanes import load, total


@inlined
def drift(panel: Panel, prior: Prior, tuning: Tuning, step: float, algebra: Algebra) -> float:
    """Follow the momentum. Return the change in the log of the Jacobian and of the powers of det Σ."""
    travel, mean, root, factor = algebra.force, algebra.mean, algebra.root, algebra.square[0]
    for i in range(len(travel)):
        travel[i] = 0.0
    apply(algebra.momentum, tuning.velocity, step, travel)
    change = _rescale(panel, prior, algebra)
    if tuning.pacing:
        set_pace(panel, tuning, algebra)
    for e in range(mean.shape[0]):
        for k in range(mean.shape[1]):
            mean[e, k] += travel[e * mean.shape[1] + k]
    for half in range(2):
        change += _reshape(panel, prior, algebra)
        if half == 0:
            invert_lower(root, factor)
            for a in range(len(root)):
                ratio = 1.0 + travel[mean.size + a] / _root_of_sd(factor, a)
                change += _size_power(panel, prior, a) * np.log(ratio)
                for k in range(a, len(root)):
                    root[k, a] /= ratio * ratio
    return change + _rescale(panel, prior, algebra)


@inlined
def _rescale(panel: Panel, prior: Prior, algebra: Algebra) -> float:
    """Go half of the way in the two factors."""
    dependence, factor = math.exp(algebra.force[-2] / 2), math.exp(algebra.force[-1] / 2)
    algebra.gauge[0] += algebra.force[-1] / 2
    for k in range(len(panel.transform.signs)):
        if panel.scalable[k]:
            for e in range(len(algebra.mean)):
                algebra.mean[e, k] *= factor
    for a in range(len(panel.random)):
        shrink = 1 / factor if panel.scalable[panel.random[a]] else 1.0
        algebra.root[a, a] *= shrink
        for k in range(a + 1, len(panel.random)):
            algebra.root[k, a] *= shrink * dependence
    return (_pairs(prior) * algebra.force[-2] + _scale_power(panel, prior, algebra) * algebra.force[-1]) / 2


@inlined
def _reshape(panel: Panel, prior: Prior, algebra: Algebra) -> float:
    """Go half of the way. Cayley's (I + X/2) / (I − X/2) stands for I + X, so that −X undoes it exactly."""
    lower, inverse, spare = algebra.square[0], algebra.square[1], algebra.square[2]
    change = 0.0
    for a in range(len(lower)):
        for b in range(a + 1):
            lower[a, b] = (a == b) + algebra.force[_entry(algebra, a, b)] / 4
        change += _shape_power(panel, prior, a) * np.log(lower[a, a] / (2.0 - lower[a, a]))
    invert_lower(lower, inverse)
    multiply(inverse, algebra.root, spare)
    for a in range(len(lower)):
        for b in range(a + 1):
            algebra.root[a, b] = 2.0 * spare[a, b] - algebra.root[a, b]
    return change


@inlined
def set_force(
    panel: Panel, prior: Prior, tuning: Tuning, state: State, forces: Forces, algebra: Algebra, share: float
) -> float:
    """Add this share of the prior's slopes to the people's, as one vector.

    Return the prior's log density, but for det Σ.
    """
    root, force, first = algebra.root, algebra.force, algebra.mean.size
    factor, slope, whitened = algebra.square[0], algebra.square[1], algebra.square[2]
    density = _set_mean_force(panel, prior, state, forces, algebra, share)
    density += _set_precision_slope(panel, prior, state, forces, algebra, share)
    force[-2], force[-1] = share * _pairs(prior), share * _scale_power(panel, prior, algebra)
    if prior.shares_scale:
        density += _add_shared_slopes(panel, prior, tuning, algebra, share)
    for k in range(len(panel.transform.signs)):
        if panel.scalable[k]:
            for e in range(len(algebra.mean)):
                force[-1] += algebra.mean[e, k] * force[e * algebra.mean.shape[1] + k]
    invert_lower(root, factor)
    for a in range(len(root)):
        for b in range(len(root)):
            whitened[a, b] = product(root[a], slope[b], a + 1)
    for a in range(len(root)):
        relative = 0.0
        for k in range(a, len(root)):
            relative += root[k, a] * whitened[k, a]
        force[first + a] = (share * _size_power(panel, prior, a) - 4.0 * relative) / _root_of_sd(factor, a)
        force[-2] += 2.0 * (relative - root[a, a] * whitened[a, a])
        force[-1] -= 2.0 * relative * panel.scalable[panel.random[a]]
        for b in range(a + 1):
            force[_entry(algebra, a, b)] = -2.0 * product(whitened[a], root[b], b + 1)
        force[_entry(algebra, a, a)] += share * _shape_power(panel, prior, a)
    if tuning.pacing:
        set_pace(panel, tuning, algebra)
    return density


@inlined
def _set_mean_force(
    panel: Panel, prior: Prior, state: State, forces: Forces, algebra: Algebra, share: float
) -> float:
    mean, root, force, random = algebra.mean, algebra.root, algebra.force, panel.random
    density = 0.0
    for e in range(mean.shape[0]):
        for k in range(mean.shape[1]):
            pull = prior.precision[e, k] * tightening(prior, state, e, k) * mean[e, k]
            density -= 0.5 * pull * mean[e, k]
            people = total(load(forces.mean, 0, e, k) + load(forces.mean, 1, e, k))
            force[e * mean.shape[1] + k] = people - share * pull
    for a in range(len(root)):
        whitened = 0.0
        for k in range(a + 1):
            whitened += root[a, k] * mean[0, random[k]]
        density -= 0.5 * prior.tie * whitened * whitened
        for k in range(a + 1):
            force[random[k]] -= share * prior.tie * whitened * root[a, k]
    return density


@inlined
def _set_precision_slope(
    panel: Panel, prior: Prior, state: State, forces: Forces, algebra: Algebra, share: float
) -> float:
    """The symmetric slope in Σ⁻¹ goes to the second square."""
    mean, root, slope, random = algebra.mean, algebra.root, algebra.square[1], panel.random
    density = 0.0
    for a in range(len(root)):
        for b in range(a + 1):
            tied = 0.5 * prior.tie * mean[0, random[a]] * mean[0, random[b]]
            people = total(load(forces.precision, 0, a, b) + load(forces.precision, 1, a, b))
            slope[a, b] = slope[b, a] = people - share * tied
        if prior.half_t:
            rate = half_t_rate(panel, prior, state, root, a)
            density -= half_t_shape(prior, a) * math.log(rate)
            slope[a, a] -= share * half_t_shape(prior, a) * prior.half_t / rate
        else:
            density -= 0.5 * prior.scale[a] * own_precision(root, a)
            slope[a, a] -= share * 0.5 * prior.scale[a]
    return density


@inlined
def _add_shared_slopes(panel: Panel, prior: Prior, tuning: Tuning, algebra: Algebra, share: float) -> float:
    """A slope G in Σ is a slope −ΣGΣ in Σ⁻¹."""
    slopes, row = algebra.slopes, algebra.slopes.on_log_sd
    density = log_density(panel, prior.shared, algebra.mean, algebra.root, slopes)
    if tuning.pacing:
        of_gauge, on_gauge = add_gauge_slopes(panel, algebra)
        density += of_gauge
        algebra.force[-1] += share * on_gauge
    for e in range(algebra.mean.shape[0]):
        for k in range(algebra.mean.shape[1]):
            algebra.force[e * algebra.mean.shape[1] + k] += share * slopes.on_mean[e, k]
    for a in range(len(row)):
        for b in range(len(row)):
            row[b] = 0.0
        apply(slopes.covariance[a], slopes.on_covariance, 1.0, row)
        apply(row, slopes.covariance, -share, algebra.square[1, a])
    density += weigh_grid(prior, algebra.root, slopes)
    add_grid_slope(prior, algebra.root, slopes, share, algebra.square[1])
    return density


@inlined
def _pairs(prior: Prior) -> float:
    pairs = 0.0
    for partners in prior.partners:
        pairs += partners / 2
    return pairs


@inlined
def _scale_power(panel: Panel, prior: Prior, algebra: Algebra) -> float:
    """The power of the factor on all normal tastes: from the Jacobian of their means, and from det Σ."""
    power = 0.0
    for k in range(len(panel.scalable)):
        power += panel.scalable[k] and not panel.held[k]
    for a in range(len(panel.random)):
        effects = (len(algebra.mean) - 1) * (not panel.held[panel.random[a]])
        power += panel.scalable[panel.random[a]] * (
            effects - posterior_degrees(panel, prior) - prior.partners[a]
        )
    return power


@inlined
def _shape_power(panel: Panel, prior: Prior, a: int) -> float:
    """The power of (I + X)_aa in the target: from the Jacobian of the change, and from every det Σ."""
    return 2 * (later_partners(prior.partners, a) - prior.partners[a]) - posterior_degrees(panel, prior)


@inlined
def _size_power(panel: Panel, prior: Prior, a: int) -> float:
    """The power of a √SD, likewise."""
    return -2 * (posterior_degrees(panel, prior) + prior.partners[a]) - 1


@inlined
def _root_of_sd(factor: np.ndarray, a: int) -> float:
    return math.sqrt(math.sqrt(product(factor[a], factor[a], a + 1)))


@inlined
def _entry(algebra: Algebra, a: int, b: int) -> int:
    """Where X_ab stands in a force or velocity."""
    return algebra.mean.size + len(algebra.root) + a * (a + 1) // 2 + b
