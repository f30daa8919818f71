"""The prior's part of the trajectory's mass: its curvature, roughly, at the draws of warm-up."""

import numpy as np

from choosery.estimate.bayes.problem import Problem
from choosery.kernels.bayes.shared_scale import LEAST_SIZE, MEAN_DEGREES, MEAN_SCALE, SD_SHAPE

# Of the logarithms of the factors on the correlations and on all tastes.
_ON_DEPENDENCE, _ON_SCALE = 8.0, 4.0
# The share of its stiffness that a constant's regression on a number keeps when the origin may follow it.
_ALONG_ORIGINS = 0.35


def prior_stiffness(problem: Problem, means: np.ndarray, roots: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """[force, force]. Draws have a first axis of sweeps, and ``sizes`` are the square roots of the SDs."""
    prior, count = problem.prior, sizes.shape[1]
    on_sizes = (2.0 if prior.half_t else 8 * (prior.degrees + prior.partners)) / sizes.mean(axis=0) ** 2
    on_shape = _of_shape(problem, roots)
    last = [_ON_DEPENDENCE + count / 2, _ON_SCALE]
    stiffness = np.diag(
        np.concatenate([prior.precision.ravel(), on_sizes * (not prior.shares_scale), on_shape, last])
    )
    if prior.shares_scale:
        _add_means(problem, means, sizes, stiffness)
        moves = np.column_stack([np.eye(count), sizes_by_dependence(roots).mean(axis=0)])
        at = np.append(prior.precision.size + np.arange(count), -2)
        stiffness[np.ix_(at, at)] += moves.T @ _of_sizes(problem, sizes.mean(axis=0)) @ moves
    return stiffness


def sizes_by_dependence(roots: np.ndarray) -> np.ndarray:
    """[sweep, random]: the slope of each √SD in the log of the factor on W's entries below the diagonal."""
    factors = np.linalg.inv(roots)
    change = -factors @ np.tril(roots, -1) @ factors
    return (change * factors).sum(axis=2) / (2 * np.linalg.norm(factors, axis=2) ** 1.5)


def _of_shape(problem: Problem, roots: np.ndarray) -> np.ndarray:
    """For X's lower triangle. Under a learnt origin, X also stands in for the moves of some SDs."""
    prior, (rows, columns) = problem.prior, np.tril_indices(roots.shape[1])
    degrees = prior.degrees + prior.partners.max(initial=0)
    stiffness = (degrees + _extra_degrees(problem, roots)) * np.where(rows == columns, 2.0, 1.0)
    tied, constant = problem.tied_by_origin, np.isin([rows, columns], prior.shared.origins.constants)
    stiffness[tied[rows] & (rows == columns)] = degrees
    stiffness[tied[rows] & tied[columns] & (constant[0] != constant[1])] *= _ALONG_ORIGINS
    return stiffness


def _extra_degrees(problem: Problem, roots: np.ndarray) -> float:
    """The likeliest given each draw, on average."""
    shared = problem.prior.shared
    dependence = np.log((roots**2).sum(axis=1) / np.einsum("skk->sk", roots) ** 2).sum(axis=1)
    likeliest = (shared.extra_log_weights - np.outer(dependence, shared.extra_degrees) / 2).argmax(axis=1)
    return float(shared.extra_degrees[likeliest].mean())


def _add_means(problem: Problem, means: np.ndarray, sizes: np.ndarray, stiffness: np.ndarray) -> None:
    """As if the shared scales were known, since the factor on all tastes moves those."""
    panel, shared = problem.panel, problem.prior.shared
    tastes, (columns, size), normal = (
        len(panel.transform.signs),
        means.shape[1:],
        problem.normal_tastes[panel.random],
    )
    values, units = problem.in_utility(means)
    sds = abs(units[:, panel.random[normal]]) * sizes[:, normal] ** 2
    usual_sd = sds.mean(axis=1) if normal.any() else LEAST_SIZE
    squares = (values @ shared.mean_metric * values).sum(axis=1)
    pull = (tastes + MEAN_DEGREES) / (squares + MEAN_DEGREES * (MEAN_SCALE * usual_sd) ** 2)
    outer = np.einsum("s,sj,sk->jk", pull, units, units) / len(pull)
    stiffness[:tastes, :tastes] += outer * shared.mean_metric + np.diag(abs(panel.transform.signs))

    on_effects = np.pad(shared.effect**-2, (0, size - len(shared.effect)))
    relative = units**2 / (squares / tastes + usual_sd**2)[:, None]
    on_effects[:tastes] *= np.where(panel.transform.signs, 1.0, relative.mean(axis=0))
    effects = np.arange(size, columns * size)
    stiffness[effects, effects] += np.tile(on_effects, columns - 1)


def _of_sizes(problem: Problem, sizes: np.ndarray) -> np.ndarray:
    """Gamma priors. Those that share a scale resist little when they all move together."""
    random = problem.panel.random
    normal = problem.normal_tastes[random]
    own = 4 * np.where(normal, SD_SHAPE, problem.prior.shared.own_shape[random]) / sizes**2
    together = normal * own * sizes
    return np.diag(own) - np.outer(together, together) / (4 * SD_SHAPE * (normal.sum() + 2))
