"""The panel mixed logit's likelihood by importance sampling, with sixteen draws to a block of lanes.

A person's latent values are mean + L z, with z standard normal. Their draws of z are centre + root · u, for
standard points u, and each counts in proportion to φ(z) / q(z), where q is the density that they come from.

Where the scale varies, answers can be explained by sharp tastes or by noise, and one centre cannot cover
both. Some draws then come from the population itself, and q is the mixture of the two (Hesterberg, 1995).
"""

import math
from typing import NamedTuple

import numpy as np

from choosery.kernels.compile import helper, inlined, kernel
from choosery.kernels.distributions import deviate
from choosery.kernels.lane_math import exp, log, sqrt
from choosery.kernels.lanes import WIDTH, Lanes, filled, load, store, total
from choosery.kernels.stage import CodedTasks, StageScratch, log_probability
from choosery.kernels.transform import Transform, to_coefficients, to_latent_score

TAIL = 0.45
"""u = sinh(a·n) / a, for this a and a normal n, has tails heavy enough to keep the weights bounded."""


class PanelAnswers(NamedTuple):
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
    negative_log_density: np.ndarray
    """[set, block, lanes]: minus the log density of u, leaving out the normal's constant."""
    person: np.ndarray
    """[batch]: whose draws it holds. Most people have one batch."""
    which: np.ndarray
    """[batch]: its set of points."""
    centre: np.ndarray
    """[person, random]."""
    root: np.ndarray
    """[person, random, random], lower triangular."""
    defensive: int
    """The points of so many first blocks are plain normals, and are z itself but for their signs."""


class Terms(NamedTuple):
    """Each batch's results."""

    log_likelihood: np.ndarray
    mean_score: np.ndarray
    """[batch, coefficient]."""
    factor_score: np.ndarray
    """[batch, random, random]: the score of L."""


@kernel
def simulate_people(
    panel: PanelAnswers,
    proposals: Proposals,
    means: np.ndarray,
    factor: np.ndarray,
    first: int,
    last: int,
    scratch: StageScratch,
    out: Terms,
) -> np.ndarray:
    """Fill ``out`` for batches ``first:last``, and return the draws' weights [batch, block, lanes]."""
    blocks, varying = proposals.points.shape[1], len(panel.random)
    size, gamma = means.shape[1], scratch.gamma
    weights = np.empty((last - first, blocks, WIDTH), np.float32)
    z, scores = np.empty((blocks, varying, WIDTH), np.float32), np.empty((blocks, size, WIDTH), np.float32)
    for i in range(first, last):
        n, volume = proposals.person[i], 0.0
        for a in range(varying):
            volume += math.log(abs(np.float64(proposals.root[n, a, a])))
        for block in range(blocks):
            log_weight, score = _draw(proposals, panel.kinds, i, block, volume, z[block]), scores[block]
            _place(means[n], factor, panel.random, z[block], gamma)
            to_coefficients(gamma, panel.transform, gamma)
            for k in range(size):
                store(score, 0.0, k)
            for t in range(panel.starts[n], panel.starts[n + 1]):
                log_weight += log_probability(panel.tasks, t, panel.chosen[t], scratch, score)
            to_latent_score(gamma, panel.transform, score)
            store(weights, log_weight, i - first, block)
        out.log_likelihood[i] = _normalise(weights[i - first]) + volume
        _average(weights[i - first], scores, z, panel.random, out.mean_score[i], out.factor_score[i])
    return weights


@inlined
def _draw(proposals: Proposals, kinds: np.ndarray, i: int, block: int, volume: float, z: np.ndarray) -> Lanes:
    """Write z, in its own distribution. Return log φ(z) / q(z), less the ``volume``, log |det root|."""
    n = proposals.person[i]
    points, root, log_ratio = proposals.points[proposals.which[i], block], proposals.root[n], filled(z, 0.0)
    if block < proposals.defensive:
        for a in range(len(z)):
            u = load(points, a) * math.copysign(1.0, root[a, a]) - load(proposals.centre, n, a)
            for b in range(a):
                u -= load(root, a, b) * load(z, b)
            u /= load(root, a, a)
            store(z, u, a)
            cosh = sqrt(1.0 + TAIL * TAIL * u * u)
            normal = log(TAIL * abs(u) + cosh) / TAIL
            log_ratio += 0.5 * normal * normal + log(cosh)
    else:
        log_ratio = load(proposals.negative_log_density, proposals.which[i], block)
    for a in range(len(z)):
        value = load(points, a) * math.copysign(1.0, root[a, a])
        if block >= proposals.defensive:
            value = load(proposals.centre, n, a)
            for b in range(a + 1):
                value += load(root, a, b) * load(points, b)
        store(z, deviate(value, kinds[a]), a)
        log_ratio -= 0.5 * value * value
    if not proposals.defensive:
        return log_ratio
    share = proposals.defensive / proposals.points.shape[1]
    own, population = math.log(1.0 - share) - log_ratio, math.log(share) + volume
    return -max(own, population) - log(1.0 + exp(-abs(own - population)))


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
