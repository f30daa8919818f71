"""The best ε, log π and ρ for given wins: Newton's method in a box, with a trust region."""

import numpy as np

from choosery.kernels.compile import helper, subroutine
from choosery.kernels.lane_math import log
from choosery.kernels.lanes import filled, load, total
from choosery.kernels.learning.likelihood import EXPLORE, REPEAT, SURPRISE, weigh_recency, weighted
from choosery.kernels.learning.model import chance, inertia

SCRATCH = 4, 4, 16
"""The shape of the scratch space: weights, slopes here and there, and the step with its end."""

_CONVERGED = 1e-11
_MOST_ROUNDS = 200
_BLOCKS_PER_LOG = 8


@helper
def maximise(
    facts: np.ndarray, wins: np.ndarray, box: np.ndarray, point: np.ndarray, rival: float, scratch: np.ndarray
) -> float:
    """Move ``point`` to the top within ``box`` [low and high, 3], and return the log-likelihood there.

    The search ends early once what is left to gain is small beside the distance below ``rival``.
    """
    # From ε = 0, Newton's steps would be tiny. Towards low π the likelihood flattens out and hides any peak.
    point[0] = max(point[0], box[0, 0] + 1e-3 * (box[1, 0] - box[0, 0]))
    if point[1] <= max((box[0, 1] + box[1, 1]) / 2, box[1, 1] - 4.0):
        point[1] = box[1, 1]
    weights, here, there, step, tried = scratch[0], scratch[1], scratch[2], scratch[3, 0], scratch[3, 1]
    value = slopes(facts, wins, point, weights, here)
    if value == -np.inf:
        # What is impossible in the middle of the box is impossible throughout.
        point[0], point[1], point[2] = (box[0, 0] + box[1, 0]) / 2, box[1, 1], (box[0, 2] + box[1, 2]) / 2
        point[1] -= min(0.5, (box[1, 1] - box[0, 1]) / 2)
        value = slopes(facts, wins, point, weights, here)
        if value == -np.inf:
            return value
    radius = 1.0
    for _ in range(_MOST_ROUNDS):
        gain = _best_step(here, box, point, radius, step)
        if not gain > _CONVERGED or (radius == 1.0 and gain < min(0.01 * (rival - value), 0.1)):
            break
        for axis in range(3):
            tried[axis] = min(max(point[axis] + step[axis], box[0, axis]), box[1, axis])
        reached = slopes(facts, wins, tried, weights, there)
        if reached > value:
            value, here, there, radius = reached, there, here, min(2 * radius, 1.0)
            for axis in range(3):
                point[axis] = tried[axis]
        else:
            radius /= 4
    return value


@subroutine
def _best_step(
    local: np.ndarray, box: np.ndarray, point: np.ndarray, radius: float, step: np.ndarray
) -> float:
    """Maximise the quadratic model one axis at a time, which needs no definite Hessian. Return the gain."""
    for axis in range(3):
        step[axis] = 0.0
    gain = 0.0
    for _ in range(50):
        before = gain
        for axis in range(3):
            slope, bend, now = local[3, axis], local[axis, axis], step[axis]
            for other in range(3):
                slope += local[axis, other] * step[other]
            reach = radius * (box[1, axis] - box[0, axis])
            wanted = now - slope / bend if bend < 0 else now + 2 * reach * np.sign(slope)
            low, high = max(box[0, axis] - point[axis], -reach), min(box[1, axis] - point[axis], reach)
            step[axis] = min(max(wanted, low), high)
            move = step[axis] - now
            gain += move * (slope + 0.5 * bend * move)
        if gain - before <= 1e-4 * gain:
            break
    return gain


@helper
def slopes(
    facts: np.ndarray, wins: np.ndarray, point: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> float:
    """The log-likelihood. ``out`` gets the three rows of its Hessian, then its gradient."""
    epsilon, log_pi, mu, blocks = point[0], point[1], len(wins) - 1, facts.shape[1]
    level, rise, curve = weights[0], weights[1], weights[2]
    for order in range(3):
        _weigh_derivative(weights[order], mu, point[2], order)
    logs = e = p = r = ee = ep = er = pp = pr = rr = filled(facts, 0.0)
    product = filled(facts, 1.0)
    for block in range(blocks):
        explore, repeat = load(facts, EXPLORE, block), load(facts, REPEAT, block)
        surprise, exploit = load(facts, SURPRISE, block), weighted(wins, 0, mu, level, block)
        inert = inertia(surprise, log_pi)
        probability = chance(epsilon, explore, inert, repeat, exploit)
        product *= probability
        if (block + 1) % _BLOCKS_PER_LOG == 0 or block == blocks - 1:
            logs, product = logs + log(product), filled(facts, 1.0)
        inverse, kept = 1.0 / probability, 1.0 - epsilon
        exploit_rise = weighted(wins, 0, mu, rise, block) * inverse
        by_pi = surprise * inert * (repeat - exploit) * inverse
        by_rho = (1.0 - inert) * exploit_rise
        de = (explore - exploit - inert * (repeat - exploit)) * inverse
        dp, dr = kept * by_pi, kept * by_rho
        e, p, r = e + de, p + dp, r + dr
        ee, ep, er = ee - de * de, ep - by_pi - de * dp, er - by_rho - de * dr
        pp += dp * (surprise - dp)
        pr -= kept * surprise * inert * exploit_rise + dp * dr
        rr += kept * (1.0 - inert) * weighted(wins, 0, mu, curve, block) * inverse - dr * dr
    out[0, 0], out[1, 1], out[2, 2] = total(ee), total(pp), total(rr)
    out[0, 1] = out[1, 0] = total(ep)
    out[0, 2] = out[2, 0] = total(er)
    out[1, 2] = out[2, 1] = total(pr)
    out[3, 0], out[3, 1], out[3, 2] = total(e), total(p), total(r)
    return total(logs)


@subroutine
def _weigh_derivative(weights: np.ndarray, mu: int, rho: float, order: int) -> None:
    """A derivative of binomial weights in ρ is a difference of the weights for one draw fewer."""
    for forced in range(mu + 1):
        weights[forced] = 0.0
    if order <= mu:
        weigh_recency(weights, mu - order, rho)
        for draws in range(mu - order + 1, mu + 1):
            for forced in range(draws, 0, -1):
                weights[forced] = draws * (weights[forced - 1] - weights[forced])
            weights[0] *= -draws
