"""Uniform and triangular deviates, made from standard normal ones. Each has a mean of 0 and an SD of 1."""

import math

import numpy as np

from choosery.kernels.compile import inlined, kernel
from choosery.kernels.lane_math import exp, sqrt
from choosery.kernels.lanes import Lanes, from_lanes, in_lanes, load, store, where

NORMAL, UNIFORM, TRIANGULAR = range(3)


def deviates(normals: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """[..., coefficient]: each normal at the same quantile of its coefficient's kind of distribution."""
    if not kinds.any():
        return normals
    flat = normals.reshape(-1, len(kinds))
    return from_lanes(_deviates(in_lanes(flat), kinds), len(flat)).reshape(normals.shape)


@inlined
def deviate(z: Lanes, kind: int) -> Lanes:
    if kind == NORMAL:
        return z
    # Both tails beyond |z|, within 1.5e-7 (Abramowitz and Stegun, 7.1.26).
    t = 1.0 / (1.0 + 0.3275911 / math.sqrt(2.0) * abs(z))
    series = 0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429)))
    tails = t * series * exp(-0.5 * z * z)
    size = math.sqrt(3.0) * (1.0 - tails) if kind == UNIFORM else math.sqrt(6.0) * (1.0 - sqrt(tails))
    return where(z < 0, -size, size)


@kernel
def _deviates(normals: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    for block in range(len(normals)):
        for k in range(len(kinds)):
            store(normals, deviate(load(normals, block, k), kinds[k]), block, k)
    return normals
