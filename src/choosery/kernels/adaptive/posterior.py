"""One person's posterior given their answers so far, in single precision, with draws on the lanes.

It is written in whitened values u: latent = mean + root · u, so the prior is standard normal whatever
the units, and a coefficient that is held known has no column.
"""

from typing import NamedTuple

import numpy as np

from choosery.kernels.compile import helper, inlined, kernel, subroutine
from choosery.kernels.information import (
    add_information,
    cholesky,
    log_determinant,
    solve_lower,
    solve_upper,
)
from choosery.kernels.lane_math import log
from choosery.kernels.lanes import WIDTH, Lanes, filled, load, store, total, where
from choosery.kernels.stage import StageScratch, log_probability, scores_of_picks
from choosery.kernels.transform import Transform, to_coefficients, to_latent_score

_MOST_SCORING_STEPS = 50
_SMALLEST_RISE = 1e-3
_LEAPFROGS = 4
LARGEST_TERM = 1e3
"""Of a score, whose terms are usually about 1."""


class Evidence(NamedTuple):
    x: np.ndarray
    c: np.ndarray
    offered: np.ndarray
    chosen: np.ndarray
    mean: np.ndarray
    root: np.ndarray
    """[coefficient, whitened value]."""
    transform: Transform
    extension: None = None


class _Work(NamedTuple):
    latent: np.ndarray
    score: np.ndarray
    stage: StageScratch


@helper
def _rows(count: int) -> np.ndarray:
    return np.empty((count, WIDTH), np.float32)


@helper
def _work(evidence: Evidence) -> _Work:
    size, slots = len(evidence.mean), evidence.x.shape[1]
    z = np.empty((slots, size, WIDTH), np.float32)
    stage = StageScratch(_rows(size), _rows(slots), _rows(slots), _rows(slots), z, z[:0], z[:0])
    return _Work(_rows(size), _rows(size), stage)


@inlined
def _unwhiten(evidence: Evidence, u: np.ndarray, latent: np.ndarray) -> None:
    for k in range(len(latent)):
        value = load(evidence.mean, k)
        for a in range(len(u)):
            value += load(evidence.root, k, a) * load(u, a)
        store(latent, value, k)


@inlined
def _whiten_slope(root: np.ndarray, slope: np.ndarray, out: np.ndarray) -> None:
    for a in range(len(out)):
        value = filled(out, 0.0)
        for k in range(len(slope)):
            value += load(root, k, a) * load(slope, k)
        store(out, value, a)


@subroutine
def _log_density(evidence: Evidence, u: np.ndarray, work: _Work, gradient: np.ndarray) -> Lanes:
    """Up to a constant, and −infinity where it overflows. A ``gradient`` without rows is not worked out."""
    latent, score, stage = work
    _unwhiten(evidence, u, latent)
    to_coefficients(latent, evidence.transform, stage.gamma)
    density = filled(u, 0.0)
    for a in range(len(u)):
        density -= 0.5 * load(u, a) * load(u, a)
    for k in range(len(score)):
        store(score, 0.0, k)
    for t in range(len(evidence.x)):
        if len(gradient):
            density += log_probability(evidence, t, evidence.chosen[t], stage, score)
        else:
            density += log_probability(evidence, t, evidence.chosen[t], stage, None)
    if len(gradient):
        to_latent_score(stage.gamma, evidence.transform, score)
        _whiten_slope(evidence.root, score, gradient)
        for a in range(len(u)):
            store(gradient, load(gradient, a) - load(u, a), a)
    return where(density < np.inf, density, -np.inf)


@helper
def _factor_curvature(evidence: Evidence, work: _Work, factor: np.ndarray) -> None:
    """Factor the identity plus the answers' information, at ``work.stage.gamma``."""
    stage, z, slots, size = work.stage, work.stage.z, len(work.stage.z), len(factor)
    whitened = np.empty((slots, size, WIDTH), np.float32)
    for a in range(size):
        for b in range(a + 1):
            store(factor, 1.0 if a == b else 0.0, a, b)
    for t in range(len(evidence.x)):
        scores_of_picks(evidence, t, stage)
        for j in range(slots):
            to_latent_score(stage.gamma, evidence.transform, z[j])
            _whiten_slope(evidence.root, z[j], whitened[j])
        add_information(whitened, stage.p, filled(z, 1.0), factor)
    cholesky(factor, size, factor)


@kernel
def find_mode(evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """The mode [value, lanes] and the factor of the curvature there, the same on every lane.

    Fisher scoring, in which the lanes try sixteen step lengths at once.
    """
    size = evidence.root.shape[1]
    work, factor = _work(evidence), np.zeros((size, size, WIDTH), np.float32)
    mode, trial, step, no_gradient = _rows(size), _rows(size), _rows(size), _rows(0)
    lengths, heights = _rows(1), _rows(2)
    for lane in range(WIDTH):
        lengths[0, lane] = 2.0 ** (1.0 - lane / 2 if lane < 8 else 5.0 - lane)
    for a in range(size):
        store(mode, 0.0, a)
    for steps in range(_MOST_SCORING_STEPS + 1):
        store(heights, _log_density(evidence, mode, work, step), 0)
        _factor_curvature(evidence, work, factor)
        solve_lower(factor, step)
        solve_upper(factor, step)
        for a in range(size):
            store(trial, load(mode, a) + load(lengths, 0) * load(step, a), a)
        store(heights, _log_density(evidence, trial, work, no_gradient), 1)
        best = 0
        for lane in range(WIDTH):
            best = lane if heights[1, lane] > heights[1, best] else best
        if steps == _MOST_SCORING_STEPS or not heights[1, best] > heights[0, 0] + _SMALLEST_RISE:
            break
        for a in range(size):
            store(mode, trial[a, best], a)
    return mode, factor


@kernel
def place_points(
    evidence: Evidence, mode: np.ndarray, factor: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Centre and shape standard ``points`` [block, value, lanes]: u, the latent values, the log density."""
    blocks, work, no_gradient = len(points), _work(evidence), _rows(0)
    u, density = points.copy(), _rows(blocks)
    latent = np.empty((blocks, len(evidence.mean), WIDTH), np.float32)
    for block in range(blocks):
        solve_upper(factor, u[block])
        for a in range(len(mode)):
            store(u, load(u, block, a) + load(mode, a), block, a)
        store(density, _log_density(evidence, u[block], work, no_gradient), block)
        for k in range(latent.shape[1]):
            store(latent, load(work.latent, k), block, k)
    return u, latent, density


@kernel
def move(
    evidence: Evidence,
    factor: np.ndarray,
    stride: float,
    noise: np.ndarray,
    u: np.ndarray,
    latent: np.ndarray,
) -> float:
    """One Hamiltonian move of every draw in ``u`` and ``latent``, in place; returns the share accepted.

    ``noise`` [block, value + 1, lanes] holds standard normals, then one uniform. It is used up.
    """
    size, work = u.shape[1], _work(evidence)
    trial, gradient, step = _rows(size), _rows(size), _rows(size)
    accepted = 0.0
    for block in range(len(u)):
        momentum = noise[block]
        for a in range(size):
            store(trial, load(u, block, a), a)
        gain = _kinetic_energy(momentum, size)
        for leapfrog in range(_LEAPFROGS + 1):
            density = _log_density(evidence, trial, work, gradient)
            solve_lower(factor, gradient)
            for a in range(size):
                push = stride if 0 < leapfrog < _LEAPFROGS else stride / 2
                store(momentum, load(momentum, a) + push * load(gradient, a), a)
                store(step, load(momentum, a), a)
            if leapfrog == 0:
                gain -= density
            if leapfrog == _LEAPFROGS:
                gain += density - _kinetic_energy(momentum, size)
            else:
                solve_upper(factor, step)
                for a in range(size):
                    store(trial, load(trial, a) + stride * load(step, a), a)
        keep = log(load(momentum, size)) < gain
        accepted += total(where(keep, filled(u, 1.0), 0.0))
        for a in range(size):
            store(u, where(keep, load(trial, a), load(u, block, a)), block, a)
        _unwhiten(evidence, u[block], latent[block])
    return accepted / (len(u) * WIDTH)


@inlined
def _kinetic_energy(momentum: np.ndarray, size: int) -> Lanes:
    energy = filled(momentum, 0.0)
    for a in range(size):
        energy += 0.5 * load(momentum, a) * load(momentum, a)
    return energy


@kernel
def score_terms(
    evidence: Evidence, factor: np.ndarray, u: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Terms whose posterior means are the scores of the population's mean and of a factor on its spread.

    Those scores are the means of u and u'u. With V the inverse curvature and g the gradient of the log
    density, u + V g and u'(u + V g) have the same means, up to a constant, and far less noise (Stein's
    identity). Return them [block, value + 1, lanes], root·V·u [block, coefficient, lanes] and V·root',
    through which a further answer's gradient enters them.
    """
    (size, values), work = evidence.root.shape, _work(evidence)
    terms = np.empty((len(u), values + 1, WIDTH), np.float32)
    lever, column = np.empty((len(u), size, WIDTH), np.float32), _rows(values)
    whitening = np.empty((values, size), np.float32)
    for k in range(size):
        for a in range(values):
            store(column, load(evidence.root, k, a), a)
        solve_lower(factor, column)
        solve_upper(factor, column)
        for a in range(values):
            whitening[a, k] = column[a, 0]
    for block in range(len(u)):
        _log_density(evidence, u[block], work, column)
        solve_lower(factor, column)
        solve_upper(factor, column)
        square = filled(u, 0.0)
        for a in range(values):
            term = load(u, block, a) + where(abs(load(column, a)) < LARGEST_TERM, load(column, a), 0.0)
            store(terms, term, block, a)
            square += term * load(u, block, a)
        store(terms, square, block, values)
        for k in range(size):
            value = filled(u, 0.0)
            for a in range(values):
                value += load(whitening, a, k) * load(u, block, a)
            store(lever, value, block, k)
    return terms, lever, whitening


@kernel
def curvature_roots(evidence: Evidence, latent: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each draw, A [block, value, coefficient, lanes] with A'A = (information + Σ⁻¹)⁻¹, and the log
    determinant of that sum, up to a constant.
    """
    (size, values), work = evidence.root.shape, _work(evidence)
    roots = np.empty((len(latent), values, size, WIDTH), np.float32)
    factor, column, logs = np.empty((values, values, WIDTH), np.float32), _rows(values), _rows(len(latent))
    for block in range(len(latent)):
        to_coefficients(latent[block], evidence.transform, work.stage.gamma)
        _factor_curvature(evidence, work, factor)
        store(logs, log_determinant(factor, values), block)
        for k in range(size):
            for a in range(values):
                store(column, load(evidence.root, k, a), a)
            solve_lower(factor, column)
            for a in range(values):
                store(roots, load(column, a), block, a, k)
    return roots, logs
