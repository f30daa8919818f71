"""One Markov chain: its state, its working space and its random stream."""

from collections.abc import Iterator

import numpy as np

from choosery.core.population import PopulationDraws
from choosery.estimate.bayes.priors import reach
from choosery.estimate.bayes.problem import Problem
from choosery.kernels.bayes import arrays
from choosery.kernels.bayes.sweeps import run_sweeps
from choosery.kernels.lanes import WIDTH, aligned_zeros
from choosery.kernels.stage import stage_scratch

# Lane operations in the longest trajectory: a few tenths of a second, so that Ctrl-C is prompt.
_MOST_WORK = 1e8
_FIRST_STEP = 0.25
_PRIOR_SIZES = 3
_SMALLEST_START = 0.1


class Chain:
    kept = "means", "roots", "size_slopes"
    """The parts of a record that are kept of the draws."""

    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        self.problem, self.rng = problem, rng
        self.state = _dispersed_start(problem, rng)
        self.work: arrays.Work | None = None
        self.no_statistics = empty_statistics(problem, sweeps=0)

    def advance(
        self,
        tuning: arrays.Tuning,
        record: arrays.Record,
        statistics: arrays.AdaptationStatistics | None = None,
    ) -> None:
        """Make a sweep for each row of ``record``."""
        problem = self.problem
        self.work = self.work or working_space(problem, tuning)
        statistics = statistics or self.no_statistics
        run_sweeps(problem.panel, problem.prior, tuning, self.state, self.work, statistics, record, self.rng)

    def record(self, rates: np.ndarray, slots: np.ndarray) -> arrays.Record:
        return empty_record(self.problem, rates, slots)

    def sweeps_at_once(self, tuning: arrays.Tuning) -> int:
        """So many take about a tenth of a second."""
        return max(1, int(affordable_leapfrogs(self.problem) / 4 / (tuning.most_leapfrogs + 2)))

    def population(self, kept: dict[str, np.ndarray]) -> PopulationDraws:
        return self.problem.population(kept["means"], kept["roots"])


def affordable_leapfrogs(problem: Problem) -> float:
    """About how many leapfrog steps one call of the kernel may make."""
    panel, size = problem.panel, len(problem.panel.random)
    work = panel.tasks.x.size / WIDTH + 20 * len(panel.tasks.x) + len(panel.weight) * size**3 / 3
    if extension := panel.tasks.extension:
        work += len(panel.tasks.x) * 20 * (len(extension.tape.operations) + len(extension.network.member))
    return _MOST_WORK / (work + min(size, 50) ** 4 / 16 + 3 * size**3 + 1000)


def batches(size: int, sweeps: int) -> Iterator[int]:
    """Cut sweeps into calls of the kernel."""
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
        lanes(slots.max(initial=-1) + 1, blocks, size),
        aligned_zeros((2, blocks, size, WIDTH)),
    )


def empty_statistics(problem: Problem, sweeps: int) -> arrays.AdaptationStatistics:
    blocks, random = len(problem.panel.weight) * bool(sweeps), len(problem.panel.random)
    columns, size = problem.prior.precision.shape
    return arrays.AdaptationStatistics(
        lanes(blocks, size, size),
        lanes(blocks, size),
        lanes(blocks, size),
        np.zeros(1, int),
        np.empty((sweeps, random, random)),
        np.empty((sweeps, columns, size)),
        lanes(sweeps, columns, size),
        lanes(sweeps, random, random),
        lanes(sweeps),
    )


def _slopes(problem: Problem) -> arrays.Slopes:
    columns, size = problem.prior.precision.shape
    random, tastes = len(problem.panel.random), len(problem.panel.transform.signs)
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


def lanes(*shape: int) -> np.ndarray:
    return aligned_zeros((*shape, WIDTH), np.float32)


def _dispersed_start(problem: Problem, rng: np.random.Generator) -> arrays.State:
    """A random population, wider about the pooled logit than its posterior will be."""
    panel, model = problem.panel, problem.scaled.model
    tastes, others = _near_the_logit(problem, rng), len(model.names) - len(model.terms)
    usual = 0.5 * np.sqrt((tastes**2 * (model.signs == 0)).mean()).clip(_SMALLEST_START)
    size = np.append(np.where(model.signs, 0.2, usual), np.full(others, 0.05)) / reach(problem.scaled)
    mean = problem.mean_with(np.append(tastes, size[len(tastes) :] * rng.standard_normal(others)))
    sd = size[panel.random] * np.exp(0.5 * rng.standard_normal(len(panel.random)))
    deviation, steps = lanes(len(panel.weight), len(sd)), lanes(len(panel.weight))
    deviation[:] = sd[:, None] * rng.standard_normal(deviation.shape, np.float32)
    steps[:] = _FIRST_STEP
    stretch_steps = np.full(len(panel.stretch_powers), 4 / np.sqrt(len(problem.scaled.choices)))
    return arrays.State(
        mean, np.diag(1 / sd), deviation, steps, np.array([_FIRST_STEP]), np.ones(1), stretch_steps
    )


def _near_the_logit(problem: Problem, rng: np.random.Generator) -> np.ndarray:
    """Latent tastes. From wrong ones, a logarithm's SD would grow until many people count for nothing."""
    model, (tastes, covariance, _) = problem.scaled.model, problem.pooled
    noise = 2 * np.linalg.cholesky(covariance) @ rng.standard_normal(len(tastes))
    tastes = (tastes + noise) * rng.lognormal(0.2, 0.2) * ~model.disturbances[model.blocks.tastes]
    return model.transform.latent(tastes, _SMALLEST_START)


def working_space(problem: Problem, tuning: arrays.Tuning) -> arrays.Work:
    panel, (columns, size) = problem.panel, problem.prior.precision.shape
    blocks, random = len(panel.weight), len(panel.random)
    square, (momenta, forces) = (random, random), tuning.velocity.shape
    block = arrays.Scratch(
        mean=np.zeros((columns, size), np.float32),
        root=np.zeros(square, np.float32),
        precision=np.zeros(square, np.float32),
        centre=lanes(size),
        factor=lanes(*square),
        offset=lanes(random),
        spare=lanes(random),
    )
    sums = arrays.Forces(
        side=np.arange(blocks) % 2,
        mean=lanes(2, columns, size),
        precision=lanes(2, *square),
        through_factor=lanes(*square),
        peak=lanes(random),
        response=lanes(random),
    )
    shapes = (columns, size), square, (momenta,), (forces,), (3, *square), (*square, WIDTH), (1,)
    position, deviation, slope = lanes(3, 2, random)
    return arrays.Work(
        block,
        stage_scratch(panel.tasks, size),
        sums,
        arrays.Algebra._make([*map(aligned_zeros, shapes), _slopes(problem)]),
        arrays.Pair(position, deviation, slope, lanes(2, size), density=lanes(2), momentum=lanes(random)),
        standard=lanes(blocks, random),
        momentum=lanes(blocks, random),
        deviation=lanes(blocks, random),
        slack=lanes(blocks),
    )
