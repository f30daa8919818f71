"""Simulated people who follow any learner, in lotteries or in recorded trials."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from choosery.errors import InputError, LimitError, check_count, listed
from choosery.io.tables.reading import Source, read_table
from choosery.learning import published
from choosery.learning.data.conditions import cells_of
from choosery.learning.data.lotteries import LotteryProblem, read_lotteries
from choosery.learning.data.mapping import MappingSource
from choosery.learning.data.reading import exploration, parse_trials
from choosery.learning.data.replays import Replay, Replays, fresh_starts
from choosery.learning.data.trials import Trials, TrialsSource
from choosery.learning.learners.catalogue import LearnerSource, as_learner
from choosery.learning.learners.protocol import Learner
from choosery.learning.learners.rules.rule import Rule
from choosery.learning.limits import MOST_PEOPLE, MOST_TRIALS_IN_ALL
from choosery.runtime.seeds import stream

USUAL_SD = 0.5
"""Of each latent between simulated people, unless a fit says otherwise."""


@dataclass(frozen=True, eq=False)
class Experiment:
    """Who meets which problems and feedback. The trials' choices are real only if it is ``recorded``."""

    trials: Trials
    recorded: bool
    draw: Callable[[np.random.Generator], Replay]

    def scaled(self, learner: Learner) -> Learner:
        """Ready to play, with any traits in the units of these payoffs."""
        if reason := learner.unsuited(self.trials):
            raise InputError(reason)
        return learner.prepared(self.trials) if isinstance(learner, Rule) else learner

    def played(self, learner: Learner, values: np.ndarray, rng: np.random.Generator) -> Trials:
        """By people with these latents, [person, trait]. Each run starts from a choice at random."""
        replay = replace(self.draw(rng), choice=fresh_starts(self.trials, rng))
        return replay.played(self.trials, learner.player(self.trials, cells_of(self.trials))(values, replay))


def as_experiment(
    source: TrialsSource,
    people: int | None,
    explore_a: float | None = None,
    mapping: MappingSource | None = None,
    names: tuple[str, ...] = (),
) -> Experiment:
    """From a table of trials; or of lotteries, which so many ``people`` or these ``names`` play."""
    table = source
    if mapping is None and not isinstance(source, Trials) and "choice" not in (table := read_table(source)):
        if "k" in table:
            raise InputError(
                f"{table.source}: only I-SAW plays market entry games. Give lotteries or trials."
            )
        people = len(names) or (published.PEOPLE if people is None else people)
        check_count("people", people, 1, MOST_PEOPLE)
        names = names or tuple(map(str, range(1, people + 1)))
        return _of_lotteries(read_lotteries(table), names, table.source, exploration(table, explore_a, 0.5))
    if people is not None:
        raise InputError("A trials table brings its own people. Leave out people, or give the problems.")
    trials = parse_trials(table, explore_a, mapping)
    return Experiment(trials, True, Replays(trials).draw)


def simulate_learner(
    problems: TrialsSource,
    model: LearnerSource,
    *,
    people: int | None = None,
    traits: Source | None = None,
    correlation: Source | np.ndarray | None = None,
    explore_a: float | None = None,
    mapping: MappingSource | None = None,
    seed: int = 0,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The trials of simulated people who follow any learner, and their traits.

    ``problems`` is a table of lotteries, which each of ``people`` (120 by default) plays in full, or of
    trials, which their people play again. A rule's people may come from a table of ``traits``. Otherwise each
    trait's latent varies about its typical value with an SD of .5, and with a table or matrix of
    ``correlation``.
    """
    learner, rng = as_learner(model), stream(seed, "trials")
    if traits is None:
        experiment = as_experiment(problems, people, explore_a, mapping)
        learner, names = experiment.scaled(learner), experiment.trials.people
        values = drawn_latents(*usual_population(learner, correlation), len(names), rng) @ learner.signs
    else:
        if people is not None or correlation is not None or not isinstance(learner, Rule):
            raise InputError("A table of traits gives a rule's people. Give it alone, or leave it out.")
        given = read_table(traits)
        experiment = as_experiment(problems, None, explore_a, mapping, learner.values_in(given)[0])
        learner = learner.as_stated_in(given).prepared(experiment.trials)
        names, values = learner.values_in(given, experiment.trials.people)
    table = pd.DataFrame(learner.traits_at(values), columns=list(learner.meanings))
    table.insert(0, "person", names)
    table = table.assign(**learner.columns) if isinstance(learner, Rule) else table
    return experiment.played(experiment.scaled(learner), values, rng).table(), table


def usual_population(
    learner: Learner, correlation: Source | np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The latents' mean and covariance: about each trait's typical value, with these correlations."""
    names, matrix = learner.personal, np.eye(len(learner.personal))
    if isinstance(correlation, str) and not Path(correlation).suffix and correlation != "independent":
        raise InputError(f'{learner.name} has no correlation "{correlation}". Give independent, or a table.')
    if isinstance(correlation, np.ndarray):
        matrix, source = correlation, "The correlation matrix"
    elif correlation is not None and not (isinstance(correlation, str) and correlation == "independent"):
        matrix, source = _read_correlations(correlation, names)
    if matrix.shape == (len(names),) * 2:
        matrix = np.where(matrix == 0, matrix.T, matrix)
    if not (
        matrix.shape == (len(names),) * 2
        and np.allclose(matrix, matrix.T)
        and np.allclose(np.diag(matrix), 1)
    ):
        raise InputError(
            f"{source}: must be symmetric over {listed(names)}, with 1 on the diagonal. Correct it."
        )
    if len(names) and np.linalg.eigvalsh(matrix)[0] <= 0:
        raise InputError(
            f"{source}: these correlations cannot all hold at once. Bring the largest closer to 0."
        )
    return np.zeros(len(learner.latents)), USUAL_SD**2 * matrix


def _read_correlations(source: Source, names: list[str]) -> tuple[np.ndarray, str]:
    """A triangle is enough, with the other empty or 0. Traits that are left out are independent."""
    if isinstance(source, pd.DataFrame) and set(source.index) <= set(names):
        source = source.rename_axis("trait").reset_index()
    table = read_table(source)
    rows, matrix = table.positions("trait", names), np.eye(len(names))
    table.refuse(pd.Index(rows).duplicated(), "trait", "Give each trait one row.")
    for column, name in enumerate(names):
        # A trait with a row needs its column, so that a misspelt one is not taken for zeros.
        if column in rows or name in table:
            matrix[rows, column] = np.nan_to_num(table.numbers(name, False))
    return matrix, table.source


def drawn_latents(
    mean: np.ndarray, covariance: np.ndarray, people: int, rng: np.random.Generator
) -> np.ndarray:
    """[person, latent]."""
    own = rng.standard_normal((people, len(covariance))) @ np.linalg.cholesky(covariance).T
    return mean + np.pad(own, [(0, 0), (0, len(mean) - len(covariance))])


def _of_lotteries(
    problems: list[LotteryProblem], names: tuple[str, ...], source: str, explore_a: np.ndarray
) -> Experiment:
    """``explore_a`` is for each row of the table."""
    people = len(names)
    options = tuple(dict.fromkeys(option for problem in problems for option in problem.options))
    lengths = [problem.trials for problem in problems]
    if people * sum(lengths) * len(options) > 2 * MOST_TRIALS_IN_ALL:
        raise LimitError(
            f"That makes over {2 * MOST_TRIALS_IN_ALL:,} payoffs. Simulate fewer people or problems."
        )
    problem = np.tile(np.repeat(np.arange(len(problems)), lengths), people)
    trial = np.tile(np.concatenate([np.arange(1, length + 1) for length in lengths]), people)
    available = np.array([[option in each.options for option in options] for each in problems])[problem]
    feedback = np.array([each.feedback for each in problems])[problem]
    shown = (trial >= np.array([each.feedback_from for each in problems])[problem]) & (feedback != "none")
    forgone, choice = available & (shown & (feedback == "full"))[:, None], available.argmax(axis=1)

    def draw(rng: np.random.Generator) -> Replay:
        payoffs = np.zeros((people, sum(lengths), len(options)))
        for each, own in zip(problems, np.split(payoffs, np.cumsum(lengths)[:-1], axis=1), strict=True):
            for option, lottery in each.options.items():
                own[..., options.index(option)] = lottery.draw(rng, own.shape[:2])
        return Replay(choice, payoffs.reshape(len(trial), -1), shown, forgone, rng.random(len(trial)))

    blank = Trials(
        source,
        names,
        tuple(each.name for each in problems),
        (),
        options,
        person=np.repeat(np.arange(people), sum(lengths)),
        problem=problem,
        group=np.full(len(trial), -1),
        trial=trial,
        choice=choice,
        payoffs=np.empty(0),
        explore_a=explore_a[[each.rows[0] for each in problems]][problem],
        available=None if available.all() else available,
    )
    # Random choices show a fair sample of the payoffs, by which a rule's traits are scaled.
    rng = np.random.default_rng(0)
    return Experiment(
        draw(rng).played(blank, (rng.random(available.shape) * available).argmax(axis=1)), False, draw
    )
