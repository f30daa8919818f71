"""Nested and cross-nested logits of any depth, as a network (Daly and Bierlaire, 2006).

The nodes are the alternatives, then the nests from the innermost out, and last the root, whose λ is 1. An
edge leads from a nest m to each member i, which it holds with the allocation α:

    V_m = λ_m log Σ_i exp((V_i + log α_im) / λ_m)        log q_im = (V_i + log α_im − V_m) / λ_m

An alternative's V is its utility. Its probability is the product of q along a path from the root, summed
over its paths. ``label`` [task, slot] holds each slot's node, or −1 where the slot is unavailable.
"""

from typing import NamedTuple

import numpy as np

from choosery.kernels.compile import inlined
from choosery.kernels.lane_math import exp, log
from choosery.kernels.lanes import Lanes, filled, load, store, where

# Stands for −infinity, which would turn a product with 0 into NaN.
_ABSENT = -1e30
# The rows of the working array. Some are by node and the rest by edge.
_VALUE, _REACH, _FLOW, _SLOPE, _LOG_Q, _Q, _POSTERIOR = range(7)
WORKING_ROWS = 7


class Network(NamedTuple):
    """Without nests it has no edges. Each λ and α is an affine function of some coefficients."""

    starts: np.ndarray
    """[nest + 2]: nest m's edges are ``starts[m]:starts[m + 1]``. The root is the last."""
    member: np.ndarray
    """[edge]: the node that it leads to."""
    alternatives: int
    reads: np.ndarray
    """[nest + 1 + edge, 2]: the range of coefficients that each λ, and then each α, adds up."""
    affine: np.ndarray
    """[nest + 1 + edge, 2]: its intercept, and its slope in that sum."""


@inlined
def nested_probabilities(
    network: Network,
    label: np.ndarray,
    t: int,
    gamma: np.ndarray,
    v: np.ndarray,
    work: np.ndarray,
    p: np.ndarray,
) -> None:
    """Write task t's probabilities to ``p``, from its utilities ``v``."""
    _inclusive_values(network, label, t, gamma, v, work)
    _spread(network, _Q, work)
    _by_slot(network, label, t, _FLOW, work, p)


@inlined
def nested_log_probability(
    network: Network, label: np.ndarray, t: int, pick: int, gamma: np.ndarray, v: np.ndarray, work: np.ndarray
) -> Lanes:
    """Of the slot ``pick``. Paths are summed as logarithms, since a surprising answer would underflow."""
    _inclusive_values(network, label, t, gamma, v, work)
    for a in range(network.alternatives):
        store(work, where(load(label, t, pick) == a, filled(v, 0.0), _ABSENT), _REACH, a)
    reach = filled(v, 0.0)
    for m in range(len(network.starts) - 1):
        for e in range(network.starts[m], network.starts[m + 1]):
            store(work, load(work, _LOG_Q, e) + load(work, _REACH, network.member[e]), _POSTERIOR, e)
        reach = _softmax(network, m, _POSTERIOR, work)
        store(work, reach, _REACH, network.alternatives + m)
    return reach


@inlined
def nested_slopes(
    network: Network,
    label: np.ndarray,
    t: int,
    gamma: np.ndarray,
    work: np.ndarray,
    residual: np.ndarray,
    score: np.ndarray,
) -> None:
    """After `nested_log_probability`: its slopes in v go to ``residual``; those in λ, α add to ``score``.

    Its slope in an edge's log q is the probability that the path to the pick takes that edge.
    """
    nests = len(network.starts) - 1
    _spread(network, _POSTERIOR, work)
    for node in range(network.alternatives + nests):
        store(work, 0.0, _SLOPE, node)
    for m in range(nests - 1, -1, -1):
        node, on_lambda = network.alternatives + m, filled(work, 0.0)
        flow = load(work, _FLOW, node) / _parameter(network, m, gamma)
        on_value = load(work, _SLOPE, node) - flow
        for e in range(network.starts[m], network.starts[m + 1]):
            slope = flow * load(work, _POSTERIOR, e) + on_value * load(work, _Q, e)
            store(work, load(work, _SLOPE, network.member[e]) + slope, _SLOPE, network.member[e])
            on_lambda -= slope * load(work, _LOG_Q, e)
            _add_slope(network, nests + e, slope / _parameter(network, nests + e, gamma), score)
        _add_slope(network, m, on_lambda, score)
    _by_slot(network, label, t, _SLOPE, work, residual)


@inlined
def _inclusive_values(
    network: Network, label: np.ndarray, t: int, gamma: np.ndarray, v: np.ndarray, work: np.ndarray
) -> None:
    """Set every V, q and log q."""
    nests = len(network.starts) - 1
    for a in range(network.alternatives):
        value = filled(v, _ABSENT)
        for j in range(len(v)):
            value = where(load(label, t, j) == a, load(v, j), value)
        store(work, value, _VALUE, a)
    for m in range(nests):
        dissimilarity = _parameter(network, m, gamma)
        for e in range(network.starts[m], network.starts[m + 1]):
            value = load(work, _VALUE, network.member[e])
            if network.affine[nests + e, 1]:
                value += log(_parameter(network, nests + e, gamma))
            store(work, value / dissimilarity, _LOG_Q, e)
            store(work, value / dissimilarity, _Q, e)
        log_sum = _softmax(network, m, _Q, work)
        for e in range(network.starts[m], network.starts[m + 1]):
            store(work, load(work, _LOG_Q, e) - log_sum, _LOG_Q, e)
        store(work, dissimilarity * log_sum, _VALUE, network.alternatives + m)


@inlined
def _softmax(network: Network, m: int, row: int, work: np.ndarray) -> Lanes:
    """Turn a row's logarithms on nest m's edges into shares, and return the logarithm of their former sum."""
    best, mass = filled(work, -np.inf), filled(work, 0.0)
    for e in range(network.starts[m], network.starts[m + 1]):
        best = max(best, load(work, row, e))
    for e in range(network.starts[m], network.starts[m + 1]):
        store(work, exp(load(work, row, e) - best), row, e)
        mass += load(work, row, e)
    for e in range(network.starts[m], network.starts[m + 1]):
        store(work, load(work, row, e) / mass, row, e)
    return best + log(mass)


@inlined
def _spread(network: Network, row: int, work: np.ndarray) -> None:
    """Let a flow of 1 run down from the root, dividing by this row's shares."""
    nests = len(network.starts) - 1
    for node in range(network.alternatives + nests):
        store(work, 1.0 * (node == network.alternatives + nests - 1), _FLOW, node)
    for m in range(nests - 1, -1, -1):
        for e in range(network.starts[m], network.starts[m + 1]):
            more = load(work, _FLOW, network.alternatives + m) * load(work, row, e)
            store(work, load(work, _FLOW, network.member[e]) + more, _FLOW, network.member[e])


@inlined
def _by_slot(
    network: Network, label: np.ndarray, t: int, row: int, work: np.ndarray, out: np.ndarray
) -> None:
    for j in range(len(out)):
        value = filled(out, 0.0)
        for a in range(network.alternatives):
            value = where(load(label, t, j) == a, load(work, row, a), value)
        store(out, value, j)


@inlined
def _parameter(network: Network, i: int, gamma: np.ndarray) -> Lanes:
    value = filled(gamma, network.affine[i, 0])
    for k in range(network.reads[i, 0], network.reads[i, 1]):
        value += network.affine[i, 1] * load(gamma, k)
    return value


@inlined
def _add_slope(network: Network, i: int, slope: Lanes, score: np.ndarray) -> None:
    for k in range(network.reads[i, 0], network.reads[i, 1]):
        store(score, load(score, k) + network.affine[i, 1] * slope, k)
