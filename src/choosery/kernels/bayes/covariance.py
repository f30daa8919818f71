"""The Gibbs draw of the covariance, given everybody's deviations."""

import math

import numpy as np

from choosery.kernels.bayes.arrays import Algebra, Panel, Prior, State
from choosery.kernels.bayes.correlations import add_outer, draw_from_grid
from choosery.kernels.bayes.matrices import copy, invert_lower, multiply, own_precision
from choosery.kernels.bayes.shared_scale import log_density
from choosery.kernels.compile import inlined, subroutine
from choosery.kernels.information import cholesky
from choosery.kernels.lanes import filled, load, total


@inlined
def posterior_degrees(panel: Panel, prior: Prior) -> float:
    """Of the inverse Wishart given the deviations, without partners. A tied mean counts as a person."""
    return prior.degrees + panel.people + (prior.tie > 0)


@inlined
def tightening(prior: Prior, state: State, e: int, k: int) -> float:
    """What multiplies this coefficient's prior precision."""
    return state.tightness[0] if prior.in_money[e, k] else 1.0


@inlined
def half_t_rate(panel: Panel, prior: Prior, state: State, root: np.ndarray, a: int) -> float:
    """ν (Σ⁻¹)_aa + 1 / scale², the rate of Huang and Wand's auxiliary variable given Σ."""
    own = tightening(prior, state, 0, panel.random[a]) / (prior.scale[a] * prior.scale[a])
    return prior.half_t * own_precision(root, a) + own


@inlined
def half_t_shape(prior: Prior, a: int) -> float:
    """That variable's shape. Its own prior brings ½, or nothing if that is flat in the logarithm."""
    return (prior.degrees + prior.partners[a] + (not prior.shares_scale)) / 2


@subroutine
def draw_covariance(
    panel: Panel, prior: Prior, state: State, algebra: Algebra, rng: np.random.Generator
) -> None:
    """The shared-scale prior's own factor is not conjugate, so the draw is a Metropolis proposal."""
    size, lower = len(panel.random), algebra.square[0]
    money_sds, money_sum, origins, n = 0, 0.0, prior.shared.origins, 0
    origin, extra = draw_from_grid(prior, state.root, algebra.slopes, rng) if prior.shares_scale else (0, 0.0)
    for a in range(size):
        for b in range(a + 1):
            lower[a, b] = _scatter(panel, prior, state, a, b) if _is_free(prior.partners, a, b) else 0.0
    for a in range(size):
        if prior.half_t:
            auxiliary = rng.standard_gamma(half_t_shape(prior, a) + extra / 2)
            auxiliary /= half_t_rate(panel, prior, state, state.root, a)
            if prior.in_money[0, panel.random[a]]:
                money_sds, money_sum = money_sds + 1, money_sum + auxiliary / prior.scale[a] ** 2
            if n < len(origins.numbers) and a == origins.numbers[n]:
                auxiliary /= algebra.slopes.ratios[origin, n]
                add_outer(origins, origin, n, 2 * prior.half_t * auxiliary, lower)
                n += 1
            else:
                lower[a, a] += 2 * prior.half_t * auxiliary
        else:
            lower[a, a] += prior.scale[a]
    degrees = posterior_degrees(panel, prior) + extra
    draw_inverse_wishart(degrees, prior.partners, algebra.square, algebra.factor, algebra.root, rng)
    if prior.shares_scale:
        gain = log_density(panel, prior.shared, state.mean, algebra.root, algebra.slopes)
        gain -= log_density(panel, prior.shared, state.mean, state.root, algebra.slopes)
        if not gain > -rng.standard_exponential():
            return
    copy(algebra.root, state.root)
    if panel.transform.numeraire >= 0 and not prior.shares_scale:
        _draw_tightness(panel, prior, state, money_sds, money_sum, rng)


@inlined
def draw_inverse_wishart(
    degrees: float,
    partners: np.ndarray,
    square: np.ndarray,
    factor: np.ndarray,
    root: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Write a draw's ``root``, by Bartlett's construction. It overwrites the scale, ``square[0]``."""
    lower, inverse = square[0], square[1]
    for a in range(len(root)):
        for b in range(a):
            lower[a, b] *= _is_free(partners, a, b)
    factorise(lower, factor, inverse)
    for a in range(len(root)):
        for b in range(a):
            lower[a, b] = rng.standard_normal() if _is_free(partners, a, b) else 0.0
        lower[a, a] = math.sqrt(
            2 * rng.standard_gamma((degrees + partners[a] - later_partners(partners, a)) / 2)
        )
    multiply(lower, inverse, root)


@inlined
def factorise(lower: np.ndarray, factor: np.ndarray, inverse: np.ndarray) -> None:
    """Replace a matrix by its Cholesky factor, and write that factor's ``inverse``."""
    cholesky(lower, len(lower), factor)
    for a in range(len(lower)):
        for b in range(a + 1):
            lower[a, b] = 1.0 / factor[a, a, 0] if a == b else factor[a, b, 0]
    invert_lower(lower, inverse)


@inlined
def later_partners(partners: np.ndarray, a: int) -> int:
    count = 0
    for b in range(a + 1, len(partners)):
        count += _is_free(partners, a, b)
    return count


@inlined
def _is_free(partners: np.ndarray, a: int, b: int) -> bool:
    return a == b or (partners[a] > 0 and partners[b] > 0)


@inlined
def _draw_tightness(
    panel: Panel, prior: Prior, state: State, count: int, rate: float, rng: np.random.Generator
) -> None:
    """Given the means, and the auxiliary variables of ``count`` SDs, which bring this ``rate``."""
    for e in range(len(state.mean)):
        for k in range(state.mean.shape[1]):
            if prior.in_money[e, k] and not panel.held[k]:
                count, rate = count + 1, rate + 0.5 * prior.precision[e, k] * state.mean[e, k] ** 2
    state.tightness[0] = rng.standard_gamma((count + 1) / 2) / (rate + prior.money_rate)


@inlined
def _scatter(panel: Panel, prior: Prior, state: State, a: int, b: int) -> float:
    """One entry of the sum of d d', in double precision."""
    sums = filled(state.root, 0.0)
    for n in range(len(state.deviation)):
        weighted = filled(sums, load(panel.weight, n)) * filled(sums, load(state.deviation, n, a))
        sums += weighted * filled(sums, load(state.deviation, n, b))
    return total(sums) + prior.tie * state.mean[0, panel.random[a]] * state.mean[0, panel.random[b]]
