"""Simulated play, as average behaviour by block."""

from collections import Counter
from collections.abc import Iterable
from functools import partial

import numpy as np
import pandas as pd

from choosery.errors import InputError, check_count
from choosery.io.tables.reading import Source, read_table
from choosery.kernels.lanes import WIDTH, from_lanes
from choosery.learning.data.problems import Problem, ProblemsSource, Recording, parse_problems
from choosery.learning.data.traits import model_of_traits, parse_traits
from choosery.learning.limits import MOST_TRIALS
from choosery.learning.model import Model, ModelSource, as_model
from choosery.learning.simulate.dependence import DependenceSource, as_dependence
from choosery.learning.simulate.playing import PlayedProblem, Sampler, block_edges, drawing_from, tallied
from choosery.runtime.seeds import stream
from choosery.runtime.work import checkpoint, each

MOST_GROUPS = 10_000_000
_DECISIONS_PER_CALL = 100_000
Moments = tuple[Problem, np.ndarray]
"""A problem, with the count, sum and sum of squares of groups' statistics: [3, block, statistic]."""


def simulate_statistics(
    problems: ProblemsSource,
    *,
    groups: int = 2000,
    blocks: int | None = 2,
    correlation: DependenceSource = None,
    traits: Source | None = None,
    explore_a: float | None = None,
    model: ModelSource = None,
    seed: int = 0,
    threads: int | None = None,
) -> pd.DataFrame:
    """The model's predictions for each problem and block, each with its Monte Carlo error (``_se``).

    Games give entry, efficiency and alternation; one-player problems give a_rate and alternation. Each
    problem is played by ``groups`` fresh groups or lone players, whose traits are uniform with the given
    ``correlation`` (see `draw_traits`), or else drawn from the rows of ``traits``. With one seed, runs that
    differ in their correlation share all their random numbers. ``blocks=None`` gives every trial.
    """
    if traits is not None and correlation is not None:
        raise InputError("A table of traits brings its own correlations. Give traits or a correlation.")
    sampler: Sampler
    if traits is None:
        model = as_model(model)
        sampler = partial(as_dependence(correlation).draw, model)
    else:
        table = read_table(traits)
        model, sampler = model_of_traits(table, model), drawing_from(parse_traits(table)[1])
    return average_play(parse_problems(problems, explore_a), sampler, model, groups, blocks, seed, threads)


def average_play(
    problems: list[Problem],
    sampler: Sampler,
    model: Model,
    groups: int,
    blocks: int | None,
    seed: int,
    threads: int | None,
) -> pd.DataFrame:
    check_count("groups", groups, 2, MOST_GROUPS)
    check_blocks(blocks)
    runs: Counter[str] = Counter()
    for problem in problems:
        runs[problem.name] += _runs(problem)

    def average(problem: Problem) -> Moments:
        # Every recorded run counts the same.
        count = -(-groups // runs[problem.name]) * _runs(problem)
        per_group = max(problem.trials * problem.players, blocks or 0)
        size = WIDTH * max(1, _DECISIONS_PER_CALL // (WIDTH * per_group))
        rng, edges = stream(seed, "play", problem.name, problem.trials), block_edges(problem.trials, blocks)
        totals = np.zeros((3, len(edges) - 1, len(problem.statistics)))
        for start in range(0, count, size):
            checkpoint()
            session = PlayedProblem.of(problem, model, range(start, min(start + size, count)), rng)
            choices = session.play(sampler(rng, session.seats))
            totals += moments(from_lanes(tallied(problem, choices, edges), session.groups))
        return problem, totals

    return statistics_table(each(average, problems, "Simulating", threads))


def check_blocks(blocks: int | None) -> None:
    if blocks is not None:
        check_count("blocks", blocks, 1, MOST_TRIALS)


def moments(by_group: np.ndarray) -> np.ndarray:
    known = np.isfinite(by_group)
    values = np.where(known, by_group, 0.0)
    return np.array([known.sum(axis=0), values.sum(axis=0), (values**2).sum(axis=0)])


def statistics_table(parts: Iterable[Moments]) -> pd.DataFrame:
    """Means and standard errors by problem and block, pooling the parts of one problem."""
    problems, totals = zip(*parts, strict=True)
    names, sizes = list(problems[0].statistics), [each.shape[1] for each in totals]
    problem = pd.Index(np.repeat([each.name for each in problems], sizes), name="problem")
    block = pd.Index(np.concatenate([np.arange(1, size + 1) for size in sizes]), name="block")
    count, total, squares = (
        pd.DataFrame(moment, columns=names).groupby([problem, block], sort=False).sum()
        for moment in np.concatenate(totals, axis=1)
    )
    variance = (squares - total**2 / count).clip(lower=0) / (count - 1).where(count > 1)
    return (total / count).join(np.sqrt(variance / count).add_suffix("_se")).reset_index()


def _runs(problem: Problem) -> int:
    return len(problem.rows) if isinstance(problem, Recording) else 1
