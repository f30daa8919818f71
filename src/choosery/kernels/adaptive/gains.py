"""What one more task is expected to gain, over weighted draws from a person's posterior."""

import math
from typing import NamedTuple

import numpy as np

from choosery.kernels.adaptive.posterior import LARGEST_TERM
from choosery.kernels.compile import inlined, kernel
from choosery.kernels.information import centred_slopes, cholesky, log_determinant
from choosery.kernels.lane_math import exp, sqrt
from choosery.kernels.lanes import WIDTH, aligned_zeros, filled, load, store, total, where
from choosery.kernels.logit import softmax, utilities
from choosery.kernels.transform import Transform, to_latent_score

_TINY = 1e-12


class ScoreObjective(NamedTuple):
    """An answer moves the person's score, whose entries are their whitened values and a factor on them all.

    A task gains the expected square of that move, through the loadings.
    """

    gamma: np.ndarray
    """[block, coefficient, lanes]."""
    weight: np.ndarray
    """[block, lanes]."""
    history: np.ndarray
    """[block, entry, lanes]: the earlier answers' terms from `score_terms`, centred, times the weight."""
    lever: np.ndarray
    """[block, coefficient, lanes]: carries an answer's latent gradient to the last entry."""
    whitening: np.ndarray
    """[value, coefficient]: carries it to the others."""
    loadings: np.ndarray
    """[row, entry]."""
    evidence_price: float
    """The further gain for each unit of `_evidence`."""
    compared: np.ndarray
    """[slot]: whether it counts there."""
    transform: Transform
    opt_out: int
    """Its slot under dual response, else −1."""


class DErrorObjective(NamedTuple):
    gamma: np.ndarray
    weight: np.ndarray
    """[block, lanes]: each draw's weight, times its D-error so far."""
    roots: np.ndarray
    """From `curvature_roots`."""
    transform: Transform


Objective = ScoreObjective | DErrorObjective


class Candidate(NamedTuple):
    """One coded task, and working memory. Under dual response, declined answers follow the others."""

    x: np.ndarray
    c: np.ndarray
    offered: np.ndarray
    probability: np.ndarray
    """[answer]."""
    move: np.ndarray
    """[answer, entry]: in the score."""
    v: np.ndarray
    p: np.ndarray
    sums: np.ndarray
    gradients: np.ndarray
    z: np.ndarray
    small: np.ndarray


def empty_candidate(slots: int, tastes: int, measures: int) -> Candidate:
    size, answers = tastes + measures, 2 * slots
    task = np.empty((1, slots, tastes), np.float32), np.empty((1, measures), np.float32)
    shapes = (slots,), (answers,), (answers, size + 2), (answers, size), (answers, size), (slots, slots)
    return Candidate(
        *task,
        np.ones((1, slots), np.float32),
        np.zeros(answers),
        np.zeros((answers, size + 1)),
        *(aligned_zeros((*s, WIDTH), np.float32) for s in shapes),
    )


@kernel
def evaluate_answers(objective: ScoreObjective, task: Candidate) -> float:
    """Fill ``task.probability`` and ``task.move``, and return the task's `_evidence`."""
    _evaluate_answers(objective, task)
    return _evidence(objective, task)


@inlined
def fall_in_variance(objective: ScoreObjective, task: Candidate) -> float:
    """Σ_answers P(answer) · |loadings · move|²: by the law of total variance, the expected fall."""
    fall = 0.0
    for j in range(_evaluate_answers(objective, task)):
        for row in range(len(objective.loadings)):
            loaded = 0.0
            for q in range(objective.loadings.shape[1]):
                loaded += objective.loadings[row, q] * task.move[j, q]
            fall += task.probability[j] * loaded * loaded
    return fall + objective.evidence_price * _evidence(objective, task)


@inlined
def _evidence(objective: ScoreObjective, task: Candidate) -> float:
    """The expected log likelihood ratio against a person who picks at random among the slots compared."""
    slots, count, mass, divergence = len(objective.compared), 0, _TINY, 0.0
    for j in range(slots):
        if objective.compared[j]:
            picked = task.probability[j] + task.probability[slots + j] + _TINY
            count, mass, divergence = count + 1, mass + picked, divergence + picked * math.log(picked)
    return divergence + mass * math.log(count / mass)


@inlined
def _evaluate_answers(objective: ScoreObjective, task: Candidate) -> int:
    """Return their number."""
    slots, (values, size) = len(task.v), objective.whitening.shape
    p, z, sums, gradients = task.p, task.z, task.sums, task.gradients
    answers = slots if objective.opt_out < 0 else 2 * slots
    for j in range(answers):
        for q in range(values + 2):
            store(sums, 0.0, j, q)
        for k in range(size):
            store(gradients, 0.0, j, k)
    for block in range(len(objective.gamma)):
        scale = utilities(task.x, task.c, 0, objective.gamma[block], task.v)
        softmax(task.v, task.offered, 0, p)
        centred_slopes(task.x, task.c, 0, scale, task.v, p, z)
        if objective.opt_out >= 0:
            _add_declined_answers(task, objective.opt_out)
        for j in range(answers):
            to_latent_score(objective.gamma[block], objective.transform, z[j])
            levered = filled(p, 0.0)
            for k in range(size):
                levered += load(z, j, k) * load(objective.lever, block, k)
            # A draw so extreme that single precision fails has no say.
            sound = abs(levered) < LARGEST_TERM
            chance = where(sound, load(p, j), 0.0)
            mass = chance * load(objective.weight, block)
            for q in range(values + 1):
                store(sums, load(sums, j, q) + chance * load(objective.history, block, q), j, q)
            for k in range(size):
                store(gradients, load(gradients, j, k) + mass * where(sound, load(z, j, k), 0.0), j, k)
            store(sums, load(sums, j, values) + mass * where(sound, levered, 0.0), j, values)
            store(sums, load(sums, j, values + 1) + mass, j, values + 1)
    for j in range(answers):
        task.probability[j] = total(load(sums, j, values + 1))
        share = 1.0 / (task.probability[j] + _TINY)
        for q in range(values + 1):
            task.move[j, q] = share * total(load(sums, j, q))
        for k in range(size):
            gradient = share * total(load(gradients, j, k))
            for q in range(values):
                task.move[j, q] += objective.whitening[q, k] * gradient
    return answers


@inlined
def _add_declined_answers(task: Candidate, opt_out: int) -> None:
    """Split the opt-out's probability, and its gradient, by the forced choice that came before it."""
    slots, declines, z = len(task.v), load(task.p, opt_out), task.z
    store(task.p, 0.0, opt_out)
    task.offered[0, opt_out] = 0
    softmax(task.v, task.offered, 0, task.p[slots:])
    task.offered[0, opt_out] = 1
    for k in range(z.shape[1]):
        shift = load(z, opt_out, k)
        for j in range(slots):
            shift -= load(task.p, slots + j) * load(z, j, k)
        for j in range(slots):
            store(z, load(z, j, k) + shift, slots + j, k)
    for j in range(slots, 2 * slots):
        store(task.p, declines * load(task.p, j), j)


@inlined
def fall_in_d_error(objective: DErrorObjective, task: Candidate) -> float:
    """The fall in the mean of det(information + Σ⁻¹)^(−1/p), by the determinant lemma."""
    slots, values, z, whitened = len(task.v), objective.roots.shape[1], task.z, task.sums
    fall = filled(z, 0.0)
    for block in range(len(objective.gamma)):
        scale = utilities(task.x, task.c, 0, objective.gamma[block], task.v)
        softmax(task.v, task.offered, 0, task.p)
        centred_slopes(task.x, task.c, 0, scale, task.v, task.p, z)
        for j in range(slots):
            to_latent_score(objective.gamma[block], objective.transform, z[j])
            share = sqrt(load(task.p, j))
            for a in range(values):
                value = filled(z, 0.0)
                for k in range(z.shape[1]):
                    value += load(objective.roots, block, a, k) * load(z, j, k)
                store(whitened, share * value, j, a)
            for i in range(j + 1):
                product = filled(z, 1.0 if i == j else 0.0)
                for a in range(values):
                    product += load(whitened, i, a) * load(whitened, j, a)
                store(task.small, product, j, i)
        cholesky(task.small, slots, task.small)
        kept = exp(log_determinant(task.small, slots) / -values)
        fall += where(kept < 1.0, load(objective.weight, block) * (1.0 - kept), 0.0)
    return total(fall)
