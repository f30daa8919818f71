"""What one more task is expected to gain, over weighted draws from a person's posterior."""

from typing import NamedTuple

import numpy as np

from choosery.kernels.compile import inlined
from choosery.kernels.information import centred_slopes, cholesky, log_determinant
from choosery.kernels.lane_math import exp, sqrt
from choosery.kernels.lanes import WIDTH, aligned_zeros, filled, load, store, total, where
from choosery.kernels.logit import softmax, to_latent_score, utilities

_TINY = 1e-12


class Aim(NamedTuple):
    """Either ``target`` or ``roots`` has no blocks, which says which criterion applies."""

    gamma: np.ndarray
    """[block, coefficient, lanes]."""
    weight: np.ndarray
    """[block, lanes]: each draw's weight; for the D-error, times its D-error so far."""
    target: np.ndarray
    """[block, row, lanes]: the quantities whose variance should fall, centred, times the weight."""
    roots: np.ndarray
    """From `curvature_roots`."""
    signs: np.ndarray
    numeraire: int
    opt_out: int
    """Its slot under dual response, else −1."""


class Pricing(NamedTuple):
    """One coded task, and working memory."""

    x: np.ndarray
    c: np.ndarray
    offered: np.ndarray
    v: np.ndarray
    p: np.ndarray
    sums: np.ndarray
    z: np.ndarray
    small: np.ndarray


def pricing_for(slots: int, tastes: int, measures: int) -> Pricing:
    size = tastes + measures
    task = np.empty((1, slots, tastes), np.float32), np.empty((1, measures), np.float32)
    shapes = (slots,), (2 * slots,), (2 * slots, size + 1), (slots, size), (slots, slots)
    return Pricing(
        *task, np.ones((1, slots), np.float32), *(aligned_zeros((*s, WIDTH), np.float32) for s in shapes)
    )


@inlined
def fall_in_variance(aim: Aim, task: Pricing) -> float:
    """Σ_answers P(answer) · |E[target | answer]|²: by the law of total variance, the expected fall."""
    slots, rows, p, sums = len(task.v), aim.target.shape[1], task.p, task.sums
    answers = slots if aim.opt_out < 0 else 2 * slots
    for j in range(answers):
        for q in range(rows + 1):
            store(sums, 0.0, j, q)
    for block in range(len(aim.gamma)):
        utilities(task.x, task.c, 0, aim.gamma[block], task.v)
        softmax(task.v, task.offered, 0, p)
        if aim.opt_out >= 0:
            _add_declined_answers(task, aim.opt_out)
        for j in range(answers):
            chance = load(p, j)
            store(sums, load(sums, j, rows) + chance * load(aim.weight, block), j, rows)
            for q in range(rows):
                store(sums, load(sums, j, q) + chance * load(aim.target, block, q), j, q)
    fall = 0.0
    for j in range(answers):
        squares = 0.0
        for q in range(rows):
            squares += total(load(sums, j, q)) ** 2
        fall += squares / (total(load(sums, j, rows)) + _TINY)
    return fall


@inlined
def _add_declined_answers(task: Pricing, opt_out: int) -> None:
    """Split the opt-out's chance by the forced choice that came before it."""
    slots, declines = len(task.v), load(task.p, opt_out)
    store(task.p, 0.0, opt_out)
    task.offered[0, opt_out] = 0
    softmax(task.v, task.offered, 0, task.p[slots:])
    task.offered[0, opt_out] = 1
    for j in range(slots, 2 * slots):
        store(task.p, declines * load(task.p, j), j)


@inlined
def fall_in_d_error(aim: Aim, task: Pricing) -> float:
    """The fall in the mean of det(information + Σ⁻¹)^(−1/p), by the determinant lemma."""
    slots, values, z, whitened = len(task.v), aim.roots.shape[1], task.z, task.sums
    fall = filled(z, 0.0)
    for block in range(len(aim.gamma)):
        scale = utilities(task.x, task.c, 0, aim.gamma[block], task.v)
        softmax(task.v, task.offered, 0, task.p)
        centred_slopes(task.x, task.c, 0, scale, task.v, task.p, z)
        for j in range(slots):
            to_latent_score(aim.gamma[block], aim.signs, aim.numeraire, z[j])
            share = sqrt(load(task.p, j))
            for a in range(values):
                value = filled(z, 0.0)
                for k in range(z.shape[1]):
                    value += load(aim.roots, block, a, k) * load(z, j, k)
                store(whitened, share * value, j, a)
            for i in range(j + 1):
                product = filled(z, 1.0 if i == j else 0.0)
                for a in range(values):
                    product += load(whitened, i, a) * load(whitened, j, a)
                store(task.small, product, j, i)
        cholesky(task.small, slots, task.small)
        kept = exp(log_determinant(task.small, slots) / -values)
        fall += where(kept < 1.0, load(aim.weight, block) * (1.0 - kept), 0.0)
    return total(fall)
