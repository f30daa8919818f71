"""Simulated play, trial by trial."""

from dataclasses import replace

import numpy as np
import pandas as pd

from choosery.errors import InputError, LimitError
from choosery.io.tables.reading import Source, read_table
from choosery.kernels.lanes import from_lanes
from choosery.learning.data.problems import Problem, ProblemsSource, Recording, parse_problems
from choosery.learning.data.traits import model_of_traits, parse_traits
from choosery.learning.data.trials import PAIR, Trials
from choosery.learning.limits import MOST_TRIALS_IN_ALL
from choosery.learning.model import Model, ModelSource
from choosery.learning.simulate.playing import PlayedProblem, seated
from choosery.runtime.seeds import stream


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
    table = read_table(traits)
    model = model_of_traits(table, model)
    return played(parsed, *parse_traits(table, people), model, stream(seed, "trials")).table()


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
    if len(people) * sum(lengths) > MOST_TRIALS_IN_ALL:
        raise LimitError(
            f"That makes over {MOST_TRIALS_IN_ALL:,} trials. Simulate fewer people or problems at a time."
        )
    seats, outcomes = seated(traits.reshape(groups, players, -1)), []
    for problem in problems:
        session = PlayedProblem.of(problem, model, range(groups), rng)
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
        options=PAIR,
        person=person,
        problem=np.tile(np.repeat(np.arange(len(problems)), lengths), len(people)),
        group=person // players if players > 1 else np.full(len(person), -1),
        trial=np.tile(np.concatenate([np.arange(1, length + 1) for length in lengths]), len(people)),
        choice=np.where(chose_a, 0, 1),
        payoffs=np.column_stack([payoff_a, payoff_b]),
        explore_a=np.tile(np.concatenate([problem.explore_a for problem in problems]), len(people)),
    )


def _replayed(
    recordings: list[Recording], traits: np.ndarray, model: Model, rng: np.random.Generator
) -> Trials:
    trials = recordings[0].source
    chose_a = np.empty_like(trials.chose_a)
    for recording in recordings:
        session = PlayedProblem.of(recording, model, range(len(recording.rows)), rng)
        choices = session.play(seated(traits[trials.person[recording.rows[:, :1]]]))
        chose_a[recording.rows] = from_lanes(choices, session.groups)[..., 0] > 0
    return replace(trials, choice=np.where(chose_a, 0, 1))
