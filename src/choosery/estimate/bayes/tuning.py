"""Turn what the chains saw in a stage of warm-up into better moves."""

from collections.abc import Sequence

import numpy as np

from choosery.estimate.bayes.problem import Problem
from choosery.estimate.bayes.quadratics import set_quadratics
from choosery.estimate.bayes.stiffness import prior_stiffness, sizes_by_dependence
from choosery.kernels.bayes.arrays import AdaptationStatistics, Tuning
from choosery.kernels.bayes.pace import GAUGE_SD
from choosery.kernels.lanes import WIDTH, aligned_zeros

# Past this many random coefficients, trajectories change the SDs but leave correlations to the Gibbs draw.
_MOST_LINKED = 48
_SHORTEST_DURATION = 1.6
# Where tastes are stretched, more sweeps do more than longer trajectories.
_LONGEST_DURATION = 3.2
_STRETCH_TRIES = 3
_DURATION_PER_SD = 2.2
# An SD that takes longer than this to cross its posterior is sped up, by at most the second factor.
_SLOW, _MOST_HASTE = 1.5, 2.5
_LEAST_PACING = 0.25


def first_tuning(problem: Problem) -> Tuning:
    """Cautious moves that know nothing of the answers but their number."""
    blocks, size = len(problem.panel.weight), problem.prior.precision.shape[1]
    velocity = (_free_directions(problem) / np.sqrt(len(problem.scaled.choices))).astype(np.float32)
    return Tuning(
        aligned_zeros((blocks, size, size, WIDTH), np.float32),
        aligned_zeros((blocks, size, WIDTH), np.float32),
        velocity,
        velocity.T.copy(),
        _SHORTEST_DURATION,
        most_leapfrogs=1,
        pacing=0.0,
        log_size=0.0,
        stretch_tries=_STRETCH_TRIES * problem.prior.shares_scale,
    )


def retuned(problem: Problem, tuning: Tuning, statistics: Sequence[AdaptationStatistics]) -> Tuning:
    """New quadratics, written over the old, and a new mass and duration."""
    means, roots, *contrasts = (
        np.concatenate([getattr(each, part)[: each.sweeps[0]] for each in statistics])
        for part in ("means", "roots", "mean_forces", "precision_forces", "weights")
    )
    if not len(roots):
        return tuning
    factors = np.linalg.inv(roots)
    sizes = np.linalg.norm(factors, axis=2) ** 0.5
    set_quadratics(problem, tuning, statistics, sizes.mean(axis=0) ** 2)
    forces = _forces(problem, means, roots, factors, sizes, *contrasts)
    velocity = _velocity(problem, forces, prior_stiffness(problem, means, roots, sizes))
    # Speeding up a few slow SDs costs less than making everything travel for as long as they need.
    haste = (_slowness(problem, velocity, factors, sizes) / _SLOW).clip(1, _MOST_HASTE)
    velocity[:, problem.prior.precision.size :][:, : len(haste)] *= haste
    slowest = float(_slowness(problem, velocity, factors, sizes).max(initial=0.0))
    slowest = max(slowest, _slowest_mean(problem, velocity, means))
    duration = max(_SHORTEST_DURATION, _DURATION_PER_SD * slowest)
    if tuning.stretch_tries:
        duration = min(duration, _LONGEST_DURATION)
    # With many coefficients, reading this matrix is much of a leapfrog step.
    velocity = velocity.astype(np.float32)
    pacing, log_size = _pacing(problem, means, sizes)
    return tuning._replace(
        velocity=velocity, impulse=velocity.T.copy(), duration=duration, pacing=pacing, log_size=log_size
    )


def _pacing(problem: Problem, means: np.ndarray, sizes: np.ndarray) -> tuple[float, float]:
    """`Tuning.pacing` and ``log_size``. There is none where the size varies much less than the gauge."""
    normal = problem.panel.scalable
    if not (problem.prior.shares_scale and normal.any()):
        return 0.0, 0.0
    log_size = np.log(means[:, 0] ** 2 @ normal + sizes**4 @ normal[problem.panel.random]) / 2
    pacing = min(1.0, (log_size.std() / GAUGE_SD) ** 2)
    return float(pacing * (pacing > _LEAST_PACING)), float(log_size.mean())


def _slowest_mean(problem: Problem, velocity: np.ndarray, means: np.ndarray) -> float:
    """As `_slowness`, for the slowest of the means."""
    size = len(problem.scaled.model.names)
    speeds = velocity[:, :size] + np.outer(
        velocity[:, -1], (means[:, 0].mean(axis=0) * problem.panel.scalable)[:size]
    )
    free = ~problem.scaled.model.held
    return float(np.sqrt(means[:, 0, :size].var(axis=0)[free] / (speeds**2).sum(axis=0)[free]).max(initial=0))


def _forces(
    problem: Problem,
    means: np.ndarray,
    roots: np.ndarray,
    factors: np.ndarray,
    sizes: np.ndarray,
    on_mean: np.ndarray,
    on_precision: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """[sample, force]: each lane's people make one sample, scaled to stand for everybody."""
    sweeps, size = sizes.shape
    half = (roots @ on_precision.reshape(sweeps, size, size * WIDTH)).reshape(on_precision.shape)
    # Each person's density also has a factor det W.
    on_dependence = 2 * np.einsum("skal,ska->sl", half, np.tril(roots, -1))
    half += factors.mT[..., None] * weights[:, None, None] / 2
    on_sizes = -4 * np.einsum("skal,ska->sal", half, roots) / sizes[..., None]
    on_shape = -2 * (roots[:, None] @ half)[:, *np.tril_indices(size)]
    normal = problem.panel.scalable
    on_scale = np.einsum("sekl,sek->sl", on_mean, means * normal)
    on_scale += np.einsum("sal,sa->sl", on_sizes, sizes * normal[problem.panel.random]) / 2
    on_factors = np.stack([on_dependence, on_scale], axis=1)
    forces = np.concatenate([on_mean.reshape(sweeps, -1, WIDTH), on_sizes, on_shape, on_factors], axis=1).mT
    return np.nan_to_num(forces.reshape(sweeps * WIDTH, -1), copy=False, posinf=0, neginf=0) * np.sqrt(WIDTH)


def _velocity(problem: Problem, forces: np.ndarray, stiffness: np.ndarray) -> np.ndarray:
    """The mass is the expected curvature: the covariance of the people's forces, plus the prior's."""
    free, means, size = _free_directions(problem), len(problem.free_means), int(_own_sd_moves(problem).sum())
    samples = forces @ free.T
    mass = samples.T @ samples / len(samples)
    # Too few samples would leave some directions looking weightless.
    doubt = min(1.0, (2 * len(mass) / len(samples)) ** 2)
    kept = np.diag(mass.diagonal())
    # But tasks that balance utility leave some directions of the means truly light.
    first = (~problem.scaled.model.held).sum()
    kept[:first, :first] = mass[:first, :first]
    mass = (1 - doubt) * mass + doubt * kept
    if _links(problem):
        # X can change the SDs too. Without this, the two would run far in opposite directions.
        mass[means : means + size, means : means + size] *= 2
    mass += free @ stiffness @ free.T + np.diag(1e-6 * mass.diagonal() + 1e-6)
    return np.linalg.solve(np.linalg.cholesky(mass), free)


def _slowness(problem: Problem, velocity: np.ndarray, factors: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The time that each √SD takes, at its usual speed, to cross its own posterior SD."""
    first, size = problem.prior.precision.size, sizes.shape[1]
    rows, columns = np.tril_indices(size)
    some = slice(None, None, len(sizes) // 16 + 1)
    through_shape = factors[some][..., rows] * factors[some][..., columns] / (2 * sizes[some, :, None] ** 3)
    speeds = velocity[:, first : first + size].T + through_shape @ velocity[:, first + size : -2].T
    speeds += sizes_by_dependence(np.linalg.inv(factors[some]))[..., None] * velocity[:, -2]
    speeds += (sizes[some] * problem.panel.scalable[problem.panel.random] / 2)[..., None] * velocity[:, -1]
    return np.sqrt(sizes.var(axis=0) / (speeds**2).sum(axis=2).mean(axis=0))


def _links(problem: Problem) -> bool:
    return bool(problem.prior.partners.any()) and len(problem.panel.random) <= _MOST_LINKED


def _own_sd_moves(problem: Problem) -> np.ndarray:
    """[random]: whether its √SD moves. A learnt origin ties the constants' regression on the numbers.

    To scale one of their SDs alone, or all correlations, would break that tie, so X moves them instead.
    """
    return ~(problem.tied_by_origin & _links(problem))


def _free_directions(problem: Problem) -> np.ndarray:
    """[momentum, force]: how a trajectory may change the mean, the SDs, X and the two factors."""
    size = len(problem.panel.random)
    shape = size * (size + 1) // 2
    moving = size + shape * _links(problem)
    means = problem.free_means.reshape(-1, problem.prior.precision.size)
    free = np.zeros((len(means) + moving + 2, means.shape[1] + size + shape + 2))
    free[: len(means), : means.shape[1]] = means
    np.fill_diagonal(free[len(means) : len(means) + moving, means.shape[1] :], 1.0)
    own, linked = _own_sd_moves(problem), problem.prior.partners > 0
    moves = np.append(own, np.outer(linked, linked)[np.tril_indices(size)])
    free[len(means) : len(means) + moving] *= moves[:moving, None]
    free[-2, -2] = problem.prior.shares_scale and linked.any() and own.all()
    free[-1, -1] = problem.prior.shares_scale and problem.panel.scalable.any()
    return free[free.any(axis=1)]
