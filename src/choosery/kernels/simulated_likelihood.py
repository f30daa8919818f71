"""The panel mixed logit's likelihood by importance sampling, with sixteen draws to a block of lanes.

A person's latent values are mean + L z, with z standard normal. Their draws of z are centre + root · u, for
standard points u, and each counts in proportion to φ(z) / q(z), where q is the density that they come from.
"""

import math
from typing import NamedTuple

import numpy as np

from choosery.kernels.compile import helper, inlined, kernel
from choosery.kernels.distributions import deviate
from choosery.kernels.lane_math import exp
from choosery.kernels.lanes import WIDTH, Lanes, filled, load, store, total
from choosery.kernels.stage import CodedTasks, StageScratch, log_probability
from choosery.kernels.transform import Transform, to_coefficients, to_latent_score


class Panel(NamedTuple):
    """The answers in single precision, and the shape of the model."""

    tasks: CodedTasks
    chosen: np.ndarray
    starts: np.ndarray
    random: np.ndarray
    """The positions of the coefficients that vary."""
    kinds: np.ndarray
    """[random]: the kind of each one's distribution. One that is not normal is correlated with no other."""
    transform: Transform


class Proposals(NamedTuple):
    points: np.ndarray
    """[set, block, random, lanes]: u."""
    surprise: np.ndarray
    """[set, block, lanes]: minus the log density of u, leaving out the normal's constant."""
    which: np.ndarray
    """[person]: their set of points."""
    centre: np.ndarray
    """[person, random]."""
    root: np.ndarray
    """[person, random, random], lower triangular."""


class Terms(NamedTuple):
    """Each person's results."""

    log_likelihood: np.ndarray
    mean_score: np.ndarray
    """[person, coefficient]."""
    factor_score: np.ndarray
    """[person, random, random]: the score of L."""


@kernel
def simulate_people(
    panel: Panel,
    proposals: Proposals,
    means: np.ndarray,
    factor: np.ndarray,
    first: int,
    last: int,
    scratch: StageScratch,
    out: Terms,
) -> np.ndarray:
    """Fill ``out`` for people ``first:last``, and return the draws' weights [person, block, lanes]."""
    blocks, varying = proposals.points.shape[1], len(panel.random)
    size, gamma = means.shape[1], scratch.gamma
    weights = np.empty((last - first, blocks, WIDTH), np.float32)
    z, scores = np.empty((blocks, varying, WIDTH), np.float32), np.empty((blocks, size, WIDTH), np.float32)
    for n in range(first, last):
        for block in range(blocks):
            log_weight, score = _draw(proposals, panel.kinds, n, block, z[block]), scores[block]
            _place(means[n], factor, panel.random, z[block], gamma)
            to_coefficients(gamma, panel.transform, gamma)
            for k in range(size):
                store(score, 0.0, k)
            for t in range(panel.starts[n], panel.starts[n + 1]):
                log_weight += log_probability(panel.tasks, t, panel.chosen[t], scratch, score)
            to_latent_score(gamma, panel.transform, score)
            store(weights, log_weight, n - first, block)
        log_mean = _normalise(weights[n - first])
        for a in range(varying):
            log_mean += math.log(abs(np.float64(proposals.root[n, a, a])))
        out.log_likelihood[n] = log_mean
        _average(weights[n - first], scores, z, panel.random, out.mean_score[n], out.factor_score[n])
    return weights


@inlined
def _draw(proposals: Proposals, kinds: np.ndarray, n: int, block: int, z: np.ndarray) -> Lanes:
    """Write z, in its own distribution, and return log φ(z) / q(u)."""
    chosen_set = proposals.which[n]
    log_ratio = load(proposals.surprise, chosen_set, block)
    for a in range(len(z)):
        value = load(proposals.centre, n, a)
        for b in range(a + 1):
            value += load(proposals.root, n, a, b) * load(proposals.points, chosen_set, block, b)
        store(z, deviate(value, kinds[a]), a)
        log_ratio -= 0.5 * value * value
    return log_ratio


@inlined
def _place(
    mean: np.ndarray, factor: np.ndarray, random: np.ndarray, z: np.ndarray, latent: np.ndarray
) -> None:
    for k in range(len(mean)):
        store(latent, mean[k], k)
    for a in range(len(random)):
        value = load(latent, random[a])
        for b in range(a + 1):
            value += load(factor, a, b) * load(z, b)
        store(latent, value, random[a])


@helper
def _normalise(weights: np.ndarray) -> float:
    """Turn logs into weights that add to 1, and return the log of their former mean."""
    highest = load(weights, 0)
    for block in range(len(weights)):
        highest = max(highest, load(weights, block))
    lanes = np.empty(WIDTH, np.float32)
    store(lanes, highest)
    best, mass = lanes[0], 0.0
    for lane in range(WIDTH):
        best = max(best, lanes[lane])
    for block in range(len(weights)):
        store(weights, exp(load(weights, block) - best), block)
        mass += total(load(weights, block))
    for block in range(len(weights)):
        store(weights, load(weights, block) * (1.0 / mass), block)
    return best + math.log(mass / weights.size)


@inlined
def _average(
    weights: np.ndarray,
    scores: np.ndarray,
    z: np.ndarray,
    random: np.ndarray,
    mean_score: np.ndarray,
    factor_score: np.ndarray,
) -> None:
    for k in range(len(mean_score)):
        sums = filled(weights, 0.0)
        for block in range(len(weights)):
            store(scores, load(weights, block) * load(scores, block, k), block, k)
            sums += load(scores, block, k)
        mean_score[k] = total(sums)
    for a in range(len(random)):
        for b in range(a + 1):
            sums = filled(weights, 0.0)
            for block in range(len(weights)):
                sums += load(scores, block, random[a]) * load(z, block, b)
            factor_score[a, b] = total(sums)
