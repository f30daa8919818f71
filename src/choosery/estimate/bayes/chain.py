"""One Markov chain: its state, its working space and its random stream."""

from collections.abc import Iterator

import numpy as np

from choosery.estimate.bayes.priors import reach
from choosery.estimate.bayes.problem import Problem
from choosery.kernels.bayes import arrays
from choosery.kernels.bayes.sweeps import run_sweeps
from choosery.kernels.lanes import WIDTH, aligned_zeros

# Lane operations in the longest trajectory: a few tenths of a second, so that Ctrl-C is prompt.
_MOST_WORK = 1e8
_FIRST_STEP = 0.25
_PRIOR_SIZES = 3
_SMALLEST_START = 0.1


class Chain:
    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        self.problem, self.rng = problem, rng
        self.state = _dispersed_start(problem, rng)
        self.work: arrays.Work | None = None
        self.no_lessons = empty_lessons(problem, sweeps=0)

    def advance(self, tuning: arrays.Tuning, record: arrays.Record, lessons: arrays.Lessons | None) -> None:
        """Make a sweep for each row of ``record``."""
        problem = self.problem
        self.work = self.work or _working_space(problem, tuning)
        lessons = lessons or self.no_lessons
        run_sweeps(problem.panel, problem.prior, tuning, self.state, self.work, lessons, record, self.rng)


def affordable_leaps(problem: Problem) -> float:
    """About how many leaps one call of the kernel may make."""
    panel, size = problem.panel, len(problem.panel.random)
    lanes = panel.x.size / WIDTH + 20 * len(panel.x) + len(panel.weight) * size**3 / 3
    return _MOST_WORK / (lanes + min(size, 50) ** 4 / 16 + 3 * size**3 + 1000)


def batches(problem: Problem, tuning: arrays.Tuning, sweeps: int) -> Iterator[int]:
    """Cut sweeps into calls of the kernel, of about a tenth of a second."""
    size = max(1, int(affordable_leaps(problem) / 4 / (tuning.most_leaps + 2)))
    return (min(size, sweeps - start) for start in range(0, sweeps, size))


def empty_record(problem: Problem, rates: np.ndarray, slots: np.ndarray) -> arrays.Record:
    sweeps, blocks, size = len(rates), len(problem.panel.weight), len(problem.panel.slides)
    random = len(problem.panel.random)
    return arrays.Record(
        rates,
        np.empty(sweeps),
        np.empty((sweeps, *problem.prior.precision.shape)),
        np.empty((sweeps, random, random)),
        np.zeros((sweeps, _PRIOR_SIZES)),
        slots,
        _lanes(slots.max(initial=-1) + 1, blocks, size),
        aligned_zeros((2, blocks, size, WIDTH)),
    )


def empty_lessons(problem: Problem, sweeps: int) -> arrays.Lessons:
    blocks, random = len(problem.panel.weight) * bool(sweeps), len(problem.panel.random)
    columns, size = problem.prior.precision.shape
    return arrays.Lessons(
        _lanes(blocks, size, size),
        _lanes(blocks, size),
        _lanes(blocks, size),
        np.zeros(1, int),
        np.empty((sweeps, random, random)),
        np.empty((sweeps, columns, size)),
        _lanes(sweeps, columns, size),
        _lanes(sweeps, random, random),
        _lanes(sweeps),
    )


def _slopes(problem: Problem) -> arrays.Slopes:
    columns, size = problem.prior.precision.shape
    random, tastes = len(problem.panel.random), len(problem.panel.signs)
    shared = problem.prior.shared
    on_covariance, covariance, factor, residuals = np.zeros((4, random, random))
    (utility, on_utility), (unit, on_log_unit) = np.zeros((2, columns, tastes)), np.zeros((2, tastes))
    return arrays.Slopes(
        on_mean=np.zeros((columns, size)),
        on_covariance=on_covariance,
        covariance=covariance,
        factor=factor,
        on_log_sd=np.zeros(random),
        utility=utility,
        on_utility=on_utility,
        unit=unit,
        on_log_unit=on_log_unit,
        on_sizes=np.zeros(_PRIOR_SIZES),
        weights=np.zeros((len(shared.origins.shares), len(shared.extra_degrees))),
        ratios=np.zeros(shared.origins.shares.shape),
        residuals=residuals,
        variance=np.zeros(random),
    )


def _lanes(*shape: int) -> np.ndarray:
    return aligned_zeros((*shape, WIDTH), np.float32)


def _dispersed_start(problem: Problem, rng: np.random.Generator) -> arrays.State:
    """A random population, wider about the pooled logit than its posterior will be."""
    panel, model = problem.panel, problem.scaled.model
    tastes, measures = _near_the_logit(problem, rng), len(model.measures)
    usual = 0.5 * np.sqrt((tastes**2 * (model.signs == 0)).mean()).clip(_SMALLEST_START)
    size = np.append(np.where(model.signs, 0.2, usual), np.full(measures, 0.05)) / reach(problem.scaled)
    free = np.zeros(len(problem.free_means))
    free[: len(size)] = np.append(tastes, size[len(tastes) :] * rng.standard_normal(measures))
    sd = size[panel.random] * np.exp(0.5 * rng.standard_normal(len(panel.random)))
    deviation, steps = _lanes(len(panel.weight), len(sd)), _lanes(len(panel.weight))
    deviation[:] = sd[:, None] * rng.standard_normal(deviation.shape, np.float32)
    steps[:] = _FIRST_STEP
    mean = np.tensordot(free, problem.free_means, 1)
    stretch_steps = np.full(len(panel.stretch_powers), 4 / np.sqrt(len(problem.scaled.choices)))
    return arrays.State(
        mean, np.diag(1 / sd), deviation, steps, np.array([_FIRST_STEP]), np.ones(1), stretch_steps
    )


def _near_the_logit(problem: Problem, rng: np.random.Generator) -> np.ndarray:
    """Latent tastes. From wrong ones, a logarithm's SD would grow until many people count for nothing."""
    model, (tastes, covariance, _) = problem.scaled.model, problem.pooled
    noise = 2 * np.linalg.cholesky(covariance) @ rng.standard_normal(len(tastes))
    tastes = (tastes + noise) * rng.lognormal(0.2, 0.2)
    if (price := model.numeraire) >= 0:
        tastes[price] = model.signs[price] * max(model.signs[price] * tastes[price], _SMALLEST_START)
        tastes[np.arange(len(tastes)) != price] /= -tastes[price]
    return np.where(model.signs, np.log((model.signs * tastes).clip(_SMALLEST_START)), tastes)


def _working_space(problem: Problem, tuning: arrays.Tuning) -> arrays.Work:
    panel, (columns, size) = problem.panel, problem.prior.precision.shape
    blocks, random, slots = len(panel.weight), len(panel.random), panel.x.shape[1]
    square, (momenta, forces) = (random, random), tuning.velocity.shape
    block = arrays.Scratch(
        mean=np.zeros((columns, size), np.float32),
        root=np.zeros(square, np.float32),
        precision=np.zeros(square, np.float32),
        centre=_lanes(size),
        factor=_lanes(*square),
        offset=_lanes(random),
        spare=_lanes(random),
    )
    sums = arrays.Forces(
        side=np.arange(blocks) % 2,
        mean=_lanes(2, columns, size),
        precision=_lanes(2, *square),
        through_factor=_lanes(*square),
        peak=_lanes(random),
        response=_lanes(random),
    )
    shapes = (columns, size), square, (momenta,), (forces,), (3, *square), (*square, WIDTH), (1,)
    position, deviation, slope = _lanes(3, 2, random)
    return arrays.Work(
        block,
        arrays.TaskScratch(gamma=_lanes(size), v=_lanes(slots), p=_lanes(slots), z=_lanes(slots, size)),
        sums,
        arrays.Algebra._make([*map(aligned_zeros, shapes), _slopes(problem)]),
        arrays.Pair(position, deviation, slope, _lanes(2, size), density=_lanes(2), momentum=_lanes(random)),
        standard=_lanes(blocks, random),
        momentum=_lanes(blocks, random),
        deviation=_lanes(blocks, random),
        slack=_lanes(blocks),
    )
