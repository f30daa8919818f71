"""Turn what the chains saw in a stage of warm-up into better moves."""

from collections.abc import Sequence

import numpy as np

from choosery.estimate.bayes.problem import Problem
from choosery.estimate.bayes.quadratics import set_quadratics
from choosery.kernels.bayes.arrays import Lessons, Tuning
from choosery.kernels.lanes import WIDTH, aligned_zeros

# Past this many random coefficients, trajectories change the SDs but leave correlations to the Gibbs draw.
_MOST_LINKED = 48
_SHORTEST_DURATION = 1.6
_DURATION_PER_SD = 2.2
# An SD that takes longer than this to cross its posterior is sped up, by at most the second factor.
_SLOW, _MOST_HASTE = 1.5, 2.5


def first_tuning(problem: Problem) -> Tuning:
    """Cautious moves that know nothing of the answers but their number."""
    blocks, size = len(problem.panel.weight), problem.prior.precision.shape[1]
    velocity = _free_directions(problem) / np.sqrt(len(problem.scaled.choices))
    return Tuning(
        aligned_zeros((blocks, size, size, WIDTH), np.float32),
        aligned_zeros((blocks, size, WIDTH), np.float32),
        velocity,
        velocity.T.copy(),
        _SHORTEST_DURATION,
        most_leaps=1,
    )


def retuned(problem: Problem, tuning: Tuning, lessons: Sequence[Lessons]) -> Tuning:
    """New quadratics, written over the old, and a new mass and duration."""
    means, roots, *contrasts = (
        np.concatenate([getattr(each, part)[: each.sweeps[0]] for each in lessons])
        for part in ("means", "roots", "mean_forces", "precision_forces", "weights")
    )
    if not len(roots):
        return tuning
    factors = np.linalg.inv(roots)
    sizes = np.linalg.norm(factors, axis=2) ** 0.5
    set_quadratics(problem, tuning, lessons, sizes.mean(axis=0) ** 2)
    forces = _forces(problem, means, roots, factors, sizes, *contrasts)
    velocity = _velocity(problem, forces, stiffness(problem, means, roots, sizes), len(sizes.T))
    # Speeding up a few slow SDs costs less than making everything travel for as long as they need.
    haste = (_slowness(problem, velocity, factors, sizes) / _SLOW).clip(1, _MOST_HASTE)
    velocity[:, problem.prior.precision.size :][:, : len(haste)] *= haste
    slowest = float(_slowness(problem, velocity, factors, sizes).max(initial=0.0))
    duration = max(_SHORTEST_DURATION, _DURATION_PER_SD * slowest)
    return tuning._replace(velocity=velocity, impulse=velocity.T.copy(), duration=duration)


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
    normal = problem.normal_tastes
    on_scale = np.einsum("sekl,sek->sl", on_mean, means * normal)
    on_scale += np.einsum("sal,sa->sl", on_sizes, sizes * normal[problem.panel.random]) / 2
    forces = np.concatenate([on_mean.reshape(sweeps, -1, WIDTH), on_sizes, on_shape, on_dependence[:, None], on_scale[:, None]], 1).mT
    return np.nan_to_num(forces.reshape(sweeps * WIDTH, -1), copy=False, posinf=0, neginf=0) * np.sqrt(WIDTH)


def _velocity(problem: Problem, forces: np.ndarray, stiffness: "Stiffness", size: int) -> np.ndarray:
    """The mass is the expected curvature: the covariance of the people's forces, plus the prior's."""
    free, means = _free_directions(problem), len(problem.free_means)
    samples = forces @ free.T
    mass = samples.T @ samples / len(samples)
    # Too few samples would leave some directions looking weightless.
    doubt = min(1.0, (2 * len(mass) / len(samples)) ** 2)
    mass = (1 - doubt) * mass + doubt * np.diag(mass.diagonal())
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
    speeds += _through_dependence(factors[some], sizes[some])[..., None] * velocity[:, -2]
    speeds += (sizes[some] * problem.normal_tastes[problem.panel.random] / 2)[..., None] * velocity[:, -1]
    return np.sqrt(sizes.var(axis=0) / (speeds**2).sum(axis=2).mean(axis=0))


def _through_dependence(factors, sizes):
    """[sweep, random]: the slope of each √SD in the log of the factor on W's entries below the diagonal."""
    change = -factors @ np.tril(np.linalg.inv(factors), -1) @ factors
    return (change * factors).sum(axis=2) / (2 * sizes**3)


def _links(problem: Problem) -> bool:
    return problem.prior.correlated and 1 < len(problem.panel.random) <= _MOST_LINKED


def _free_directions(problem: Problem) -> np.ndarray:
    """[momentum, force]: the changes of the mean, the SDs and X that a trajectory may make."""
    size = len(problem.panel.random)
    shape = size * (size + 1) // 2
    moving = size + shape * _links(problem)
    means = problem.free_means.reshape(len(problem.free_means), -1)
    free = np.zeros((len(means) + moving + 2, means.shape[1] + size + shape + 2))
    free[: len(means), : means.shape[1]] = means
    np.fill_diagonal(free[len(means) : len(means) + moving, means.shape[1] :], 1.0)
    free[-2, -2] = problem.prior.learns_scale and problem.prior.correlated and size > 1
    free[-1, -1] = problem.prior.learns_scale and problem.normal_tastes.any()
    return free[free.any(axis=1)]


def stiffness(problem, means, roots, sizes):
    prior, panel, learnt = problem.prior, problem.panel, problem.prior.learnt
    rows, columns = np.tril_indices(len(sizes.T))
    degrees = prior.degrees
    if prior.learns_scale:
        q = np.log((roots**2).sum(axis=1) / np.einsum("skk->sk", roots) ** 2).sum(axis=1)
        degrees += learnt.extra_degrees[(learnt.extra_log_weights - np.outer(q, learnt.extra_degrees) / 2).argmax(axis=1)].mean()
    on_shape = degrees * np.where(rows == columns, 2.0, 1.0)
    typical = sizes.mean(axis=0)
    on_mean, on_sizes = prior.precision.copy(), (2.0 if prior.half_t else 8 * prior.degrees) / typical**2
    loose = np.zeros(len(typical))
    if prior.learns_scale:
        tastes, random, normal = len(panel.signs), panel.random, problem.normal_tastes
        latent = means[:, 0, :tastes]
        log_unit = latent * (panel.signs != 0)
        if panel.numeraire >= 0:
            log_unit += latent[:, [panel.numeraire]] * (np.arange(tastes) != panel.numeraire)
        unit = np.exp(log_unit)
        values = unit * np.where(panel.signs, panel.signs, latent)
        squares = (values @ learnt.mean_metric * values).sum(axis=1)
        shared = normal[random]
        usual = (unit[:, random[shared]] * sizes[:, shared] ** 2).mean(axis=1) if shared.any() else learnt.least_size
        pull = (tastes + learnt.mean_degrees) / (squares + learnt.mean_degrees * (learnt.mean * usual) ** 2)
        on_mean[0, :tastes] = np.median(unit**2 * pull[:, None], axis=0) + 1.0 * (panel.signs != 0)
        effect = np.pad(learnt.effect, (0, len(normal) - len(learnt.effect)), constant_values=1) ** -2
        effect[:tastes] *= np.where(panel.signs, 1, np.median(unit**2 / (squares / tastes + usual**2)[:, None], axis=0))
        on_mean[1:] = effect * 0.8
        shape = np.where(shared, learnt.sd_shape, learnt.own_shape[random])
        on_sizes = 4 * shape / typical**2
        if shared.any():
            loose = shared * on_sizes * typical / np.sqrt(4 * learnt.sd_shape * (shared.sum() + 2))
    first, size = on_mean.size, len(typical)
    matrix = np.diag(np.concatenate([on_mean.ravel(), on_sizes, on_shape, [8.0, 4.0]]))
    block = np.diag(on_sizes) - np.outer(loose, loose)
    moves = np.column_stack([np.eye(size), _through_dependence(np.linalg.inv(roots), sizes).mean(axis=0)])
    at = np.append(first + np.arange(size), -2)
    matrix[np.ix_(at, at)] = moves.T @ block @ moves
    matrix[-2, -2] += 8.0 + size / 2
    return matrix
