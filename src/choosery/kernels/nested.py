"""The nested logit: a logit among nests, times a logit within each.

    q_j = softmax(v / λ_g) within nest g      I_g = log Σ exp(v / λ_g)      p_j = q_j · softmax(λ I)_g

``members`` [task, nest, alternative] is 1 where an available alternative is in the nest. Alternatives in no
nest share a last one, whose λ is 1.
"""

from typing import NamedTuple

import numpy as np

from choosery.kernels.compile import helper, inlined, kernel
from choosery.kernels.lanes import WIDTH, Lanes, filled, from_lanes, in_lanes, load, store, where
from choosery.kernels.logit import softmax, utilities


class NestSpace(NamedTuple):
    """Working arrays, each with a last axis of lanes."""

    sharpened: np.ndarray
    """[alternative]: v / λ."""
    within: np.ndarray
    """[nest, alternative]: q."""
    inclusive: np.ndarray
    """[nest]: λ I."""
    present: np.ndarray
    """[1, nest]: whether the task offers any of it."""
    shares: np.ndarray
    """[nest]: its probability."""


def nested_probabilities(
    x: np.ndarray, c: np.ndarray, members: np.ndarray, gamma: np.ndarray, nesting: np.ndarray
) -> np.ndarray:
    """[draw, task, alternative], from ``gamma`` [draw, coefficient] and ``nesting`` [draw, nest]."""
    x, c, members = (np.array(data, np.float64, order="C") for data in (x, c, members))
    lambdas = in_lanes(np.pad(nesting, ((0, 0), (0, 1)), constant_values=1.0), fill=1.0)
    return from_lanes(_shared_tasks(x, c, members, in_lanes(gamma), lambdas), len(gamma))


@helper
def nest_space(nests: int, count: int) -> NestSpace:
    return NestSpace(
        np.empty((count, WIDTH)),
        np.empty((nests, count, WIDTH)),
        np.empty((nests, WIDTH)),
        np.empty((1, nests, WIDTH)),
        np.empty((nests, WIDTH)),
    )


@inlined
def nested_softmax(
    v: np.ndarray, members: np.ndarray, lambdas: np.ndarray, space: NestSpace, p: np.ndarray
) -> Lanes:
    """Write one task's probabilities to ``p``, and return log Σ exp(λ I)."""
    nests, count = members.shape[0], members.shape[1]
    for g in range(nests):
        size = filled(v, 0.0)
        for j in range(count):
            store(space.sharpened, load(v, j) / load(lambdas, g), j)
            size += load(members, g, j)
        log_sum = softmax(space.sharpened, members, g, p)
        for j in range(count):
            store(space.within, where(size > 0, load(p, j), 0.0), g, j)
        store(space.inclusive, where(size > 0, load(lambdas, g) * log_sum, 0.0), g)
        store(space.present, size, 0, g)
    log_sum = softmax(space.inclusive, space.present, 0, space.shares)
    for j in range(count):
        chance = filled(v, 0.0)
        for g in range(nests):
            chance += load(space.shares, g) * load(space.within, g, j)
        store(p, chance, j)
    return log_sum


@kernel
def _shared_tasks(
    x: np.ndarray, c: np.ndarray, members: np.ndarray, gamma: np.ndarray, lambdas: np.ndarray
) -> np.ndarray:
    p = np.empty((len(gamma), x.shape[0], x.shape[1], WIDTH))
    v = np.empty((x.shape[1], WIDTH))
    space = nest_space(members.shape[1], x.shape[1])
    for block in range(len(gamma)):
        for t in range(len(x)):
            utilities(x, c, t, gamma[block], v)
            nested_softmax(v, members[t], lambdas[block], space, p[block, t])
    return p
