"""Simulated play: trial by trial, or as average behaviour by block."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from choosery.errors import InputError, LimitError, check_count
from choosery.io.tables import Source
from choosery.kernels.lanes import WIDTH, from_lanes
from choosery.learning.dependence import DependenceSource, as_dependence
from choosery.learning.likelihood import parse_traits
from choosery.learning.model import MOST_TRIALS, Model, ModelSource, as_model
from choosery.learning.playing import Sampler, Session, block_edges, drawing_from, seated, tallied
from choosery.learning.problems import Problem, ProblemsSource, Recording, parse_problems
from choosery.learning.trials import Trials
from choosery.runtime.seeds import stream
from choosery.runtime.work import checkpoint, each

MOST_GROUPS = 10_000_000
MOST_ROWS = 20_000_000
"""Simulated decisions that are held at once."""
_DECISIONS_PER_CALL = 100_000

Moments = tuple[Problem, np.ndarray]
"""A problem, with the count, sum and sum of squares of groups' statistics: [3, block, statistic]."""


def simulate_trials(
    problems: ProblemsSource,
    traits: Source,
    *,
    explore_a: float | None = None,
    model: ModelSource = None,
    seed: int = 0,
) -> pd.DataFrame:
    """A trials table in which each person of ``traits`` plays every problem.

    Games are played by fixed groups of four, in the order of the table. If ``problems`` is a trials table,
    each person plays their own problems again, with the payoffs that they saw.
    """
    parsed = parse_problems(problems, explore_a)
    people = parsed[0].source.people if isinstance(parsed[0], Recording) else None
    return played(parsed, *parse_traits(traits, people), as_model(model), stream(seed, "trials")).table()


def played(
    problems: list[Problem],
    people: tuple[str, ...],
    traits: np.ndarray,
    model: Model,
    rng: np.random.Generator,
) -> Trials:
    if isinstance(problems[0], Recording):
        return _replayed(
            [problem for problem in problems if isinstance(problem, Recording)], traits, model, rng
        )
    players, lengths = problems[0].players, [problem.trials for problem in problems]
    groups, spare = divmod(len(people), players)
    if spare:
        raise InputError(
            f"{len(people)} people do not fill groups of {players}. Give a multiple of {players}."
        )
    if len(people) * sum(lengths) > MOST_ROWS:
        raise LimitError(
            f"That makes over {MOST_ROWS:,} trials. Simulate fewer people or problems at a time."
        )
    seats, outcomes = seated(traits.reshape(groups, players, -1)), []
    for problem in problems:
        session = Session.of(problem, model, range(groups), rng)
        outcomes.append(session.outcomes(session.play(seats)))
    chose_a, payoff_a, payoff_b = (
        np.concatenate(part, axis=2).ravel() for part in zip(*outcomes, strict=True)
    )
    person = np.repeat(np.arange(len(people)), sum(lengths))
    return Trials(
        source="the simulated trials",
        people=people,
        problems=tuple(problem.name for problem in problems),
        groups=tuple(str(group + 1) for group in range(groups)) if players > 1 else (),
        person=person,
        problem=np.tile(np.repeat(np.arange(len(problems)), lengths), len(people)),
        group=person // players if players > 1 else np.full(len(person), -1),
        trial=np.tile(np.concatenate([np.arange(1, length + 1) for length in lengths]), len(people)),
        chose_a=chose_a,
        payoff_a=payoff_a,
        payoff_b=payoff_b,
        explore_a=np.tile(np.concatenate([problem.explore_a for problem in problems]), len(people)),
    )


def _replayed(
    recordings: list[Recording], traits: np.ndarray, model: Model, rng: np.random.Generator
) -> Trials:
    trials = recordings[0].source
    chose_a = np.empty_like(trials.chose_a)
    for recording in recordings:
        session = Session.of(recording, model, range(len(recording.rows)), rng)
        choices = session.play(seated(traits[trials.person[recording.rows[:, :1]]]))
        chose_a[recording.rows] = from_lanes(choices, session.groups)[..., 0] > 0
    return replace(trials, chose_a=chose_a)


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
    model = as_model(model)
    uniform = partial(as_dependence(correlation).draw, model)
    sampler = uniform if traits is None else drawing_from(parse_traits(traits)[1])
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
        size = WIDTH * max(1, _DECISIONS_PER_CALL // (WIDTH * problem.trials * problem.players))
        rng, edges = stream(seed, "play", problem.name, problem.trials), block_edges(problem.trials, blocks)
        totals = np.zeros((3, len(edges) - 1, len(problem.statistics)))
        for start in range(0, count, size):
            checkpoint()
            session = Session.of(problem, model, range(start, min(start + size, count)), rng)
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
