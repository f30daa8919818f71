"""Warm-up: the chains run in stages, and after each the moves are tuned to all that they saw."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from choosery.estimate.bayes.chain import Chain, batches, empty_lessons, empty_record
from choosery.estimate.bayes.problem import Problem
from choosery.kernels.bayes.arrays import Lessons, Tuning
from choosery.kernels.lanes import WIDTH, aligned_zeros
from choosery.runtime.threads import Mapper

_PERSON_LEAPS = 2
_DURATION = 1.4
_MOST_LEAPS = 8
_ACC, _PACC, _PLONG, _FINAL, _MOST_FINAL = 0.75, 0.92, 0.4, 6.0, 64
# Past this many random coefficients, the joint move changes variances but not correlations.
_MOST_LINKED = 48
_LONGEST_LESSON = 200
_STAGES = (0.02, 0.03, 0.05, 0.1, 0.2, 0.4)


def first_tuning(problem: Problem) -> Tuning:
    """Cautious moves that know nothing of the answers but their number."""
    blocks, size = len(problem.panel.weight), problem.prior.precision.shape[1]
    free = _free_directions(problem)
    velocity = free / np.sqrt(len(problem.scaled.choices))
    return Tuning(
        aligned_zeros((blocks, size, size, WIDTH), np.float32),
        aligned_zeros((blocks, size, WIDTH), np.float32),
        np.eye(len(problem.panel.random)),
        np.eye(len(problem.panel.random)),
        velocity,
        velocity.T.copy(),
        _ACC, _PACC, _PLONG,
        _DURATION,
        most_leaps=1,
    )


def warm_up(
    chains: Sequence[Chain], tuning: Tuning, sweeps: int, run: Mapper, advance: Callable[..., None]
) -> Tuning:
    """Spend about ``sweeps`` on better moves; the last fifth settles the step sizes for them."""
    for share in _STAGES:
        length = max(2, round(share * sweeps))
        lessons = _run_stage(chains, tuning, length, run, advance, learning=True)
        tuning = _retuned(chains[0].problem, tuning, lessons)
    tuning = tuning._replace(duration=_FINAL, most_leaps=_MOST_FINAL)
    _run_stage(chains, tuning, max(2, round((1 - sum(_STAGES)) * sweeps)), run, advance, learning=False)
    step = np.exp(np.mean([np.log(chain.state.step) for chain in chains], axis=0))
    steps = np.exp(np.mean([np.log(chain.state.person_steps) for chain in chains], axis=0))
    for chain in chains:
        chain.state.step[:], chain.state.person_steps[:] = step, steps
    return tuning


def _run_stage(
    chains: Sequence[Chain],
    tuning: Tuning,
    length: int,
    run: Mapper,
    advance: Callable[..., None],
    learning: bool,
) -> list[Lessons]:
    problem = chains[0].problem
    lessons = [empty_lessons(problem, length * learning) for _ in chains]
    rates = 1.0 / np.sqrt(np.arange(length) + (1.0 if learning else 3.0))

    def work(batch: slice, n: int) -> None:
        record = empty_record(problem, rates[batch], np.full(len(rates[batch]), -1))
        chains[n].advance(tuning, record, lessons[n])

    for batch in batches(problem, tuning, length):
        run(partial(work, batch), range(len(chains)))
        advance(batch.stop - batch.start, note="warming up")
    return lessons


def _retuned(problem: Problem, tuning: Tuning, lessons: Sequence[Lessons]) -> Tuning:
    """Each person's quadratic has their average information, and their average slope at their average."""
    count = np.float32(sum(each.count[0] for each in lessons))
    information, score, latent = (
        np.nan_to_num(sum(each[part] for each in lessons) / count, copy=False, posinf=0, neginf=0)
        for part in range(3)
    )
    tuning.information[:] = information
    diagonal = np.einsum("bkkl->bkl", information)
    tuning.pull[:] = score + sum(np.einsum(f"{ij},bjl->bil", information, latent) for ij in ("bijl", "bjil"))
    tuning.pull[:] -= diagonal * latent

    roots, mean_forces, precision_forces = (
        np.concatenate([each[part][: each.count[0]][-_LONGEST_LESSON:] for each in lessons]) for part in range(4, 7)
    )
    factors = np.linalg.inv(roots)
    covariances = factors @ factors.mT
    basis = _basis(problem, information, covariances.mean(axis=0))
    forces = _forces(problem, basis, covariances, mean_forces, precision_forces)
    sd = np.sqrt(np.einsum("dkk->dk", covariances)).mean(axis=0)
    velocity = _velocity(problem, forces, sd)
    return tuning._replace(
        basis=basis,
        inverse_basis=np.linalg.inv(basis),
        velocity=velocity,
        impulse=velocity.T.copy(),
        most_leaps=_MOST_LEAPS,
    )


def _basis(problem: Problem, information: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Directions in which people are uncorrelated, those that the answers say most about first.

    Then the stiffest parts of the covariance stay in the same entries of its triangular root.
    """
    random = problem.panel.random
    if not problem.prior.correlated:
        return np.eye(len(random))
    lower = np.einsum("bijl,bl->ij", information, problem.panel.weight)[np.ix_(random, random)].astype(float)
    factor = np.linalg.cholesky(covariance)
    _, vectors = np.linalg.eigh(factor.T @ (lower + np.tril(lower, -1).T) @ factor)
    return np.ascontiguousarray(vectors[:, ::-1].T @ np.linalg.inv(factor))


def _forces(
    problem: Problem, basis: np.ndarray, covariances: np.ndarray, on_mean: np.ndarray, on_precision: np.ndarray
) -> np.ndarray:
    """[sample, force]: each lane's people make one sample, scaled to stand for everybody."""
    roots = np.linalg.solve(np.linalg.cholesky(basis @ covariances @ basis.T), basis)[:, None]
    people = problem.panel.weight.sum(axis=0)[:, None, None]
    half = roots @ (np.moveaxis(on_precision, -1, 1) + people / 2 * covariances[:, None])
    on_sizes = -4 * (half * roots).sum(axis=2) / np.einsum("dkk->dk", covariances)[:, None] ** 0.25
    on_shape = -2 * (half @ roots.mT)[:, :, *np.tril_indices(len(basis))]
    forces = np.concatenate([on_mean.reshape(len(roots), -1, WIDTH).mT, on_sizes, on_shape], axis=-1)
    forces -= forces.mean(axis=1, keepdims=True)
    return np.nan_to_num(forces.reshape(len(roots) * WIDTH, -1), posinf=0, neginf=0) * np.sqrt(WIDTH)


_RIDGE, _SIZE, _SHAPE = 1.0, 2.0, 1.0


def _velocity(problem: Problem, forces: np.ndarray, sd: np.ndarray) -> np.ndarray:
    """The mass is the expected curvature: the covariance of the people's forces, plus the prior's."""
    free, prior = _free_directions(problem), problem.prior
    samples = forces @ free.T
    mass = samples.T @ samples / len(samples)
    # Too few samples would leave some directions looking weightless.
    doubt = min(1.0, (len(mass) / len(samples)) ** 2 * 4)
    mass = (1 - doubt) * mass + doubt * np.diag(mass.diagonal())
    if len(free) > (sizes := slice(len(problem.free_means), len(problem.free_means) + len(sd))).stop:
        # X can change the SDs too. Without this, the two would run far in opposite directions.
        mass[sizes, sizes] *= 1 + _RIDGE
    rows, columns = np.tril_indices(len(sd))
    on_sizes = (_SIZE if prior.half_t else 8 * prior.degrees) / sd
    on_shape = _SHAPE * prior.degrees * np.where(rows == columns, 2.0, 1.0)
    stiffness = np.concatenate([prior.precision.ravel(), on_sizes, on_shape])
    mass += (free * stiffness) @ free.T + np.diag(1e-6 * mass.diagonal() + 1e-6)
    return np.linalg.solve(np.linalg.cholesky(mass), free)


def _free_directions(problem: Problem) -> np.ndarray:
    """[momentum, force]: the changes of the mean, the SDs and X that the joint move may make."""
    size = len(problem.panel.random)
    shape = size * (size + 1) // 2
    moving = size + shape * (problem.prior.correlated and 1 < size <= _MOST_LINKED)
    means = problem.free_means.reshape(len(problem.free_means), -1)
    free = np.zeros((len(means) + moving, means.shape[1] + size + shape))
    free[: len(means), : means.shape[1]] = means
    np.fill_diagonal(free[len(means) :, means.shape[1] :], 1.0)
    return free
