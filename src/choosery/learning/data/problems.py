"""What is played: market entry games, pairs of lotteries, and the payoffs of recorded trials."""

from abc import ABC, abstractmethod
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd

from choosery.errors import InputError, check_count, listed
from choosery.io.tables.reading import Table, read_table
from choosery.kernels.lanes import WIDTH, aligned_zeros, in_lanes
from choosery.kernels.learning.play import draw_outcomes
from choosery.learning import published
from choosery.learning.data.complete import complete_trials
from choosery.learning.data.lotteries import Lottery, problem_lengths, read_lotteries
from choosery.learning.data.mapping import MappingSource
from choosery.learning.data.reading import exploration
from choosery.learning.data.trials import PAIR, Trials, TrialsSource
from choosery.learning.limits import MOST_PEOPLE

ENTRY_PRIZE = 10.0
_GAME_TRIALS = 50


def _drawn(lottery: Lottery, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    drawn = aligned_zeros((*shape, WIDTH))
    draw_outcomes(lottery.values, lottery.probabilities.cumsum(), random_key(rng), drawn.reshape(-1, WIDTH))
    return drawn


@dataclass(frozen=True, eq=False)
class Problem(ABC):
    name: str
    explore_a: np.ndarray
    """For each trial."""
    crowding: float
    players: ClassVar[int] = 1
    statistics: ClassVar[dict[str, int]] = {"a_rate": 0, "alternation": 2}
    """Their names, and their places in a tally."""

    @property
    def trials(self) -> int:
        return len(self.explore_a)

    @abstractmethod
    def payoffs(self, groups: range, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Before crowding: A's [chunk, trial, lanes] and B's [chunk, trial, player, lanes]."""


@dataclass(frozen=True, eq=False)
class LotteryPair(Problem):
    a: Lottery
    b: Lottery

    def payoffs(self, groups: range, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        shape = -(-len(groups) // WIDTH), self.trials
        return _drawn(self.a, shape, rng), _drawn(self.b, (*shape, 1), rng)


@dataclass(frozen=True, eq=False)
class Game(Problem):
    gamble: Lottery
    s: float
    players: ClassVar[int] = 4
    statistics: ClassVar[dict[str, int]] = {"entry": 0, "efficiency": 1, "alternation": 2}

    def payoffs(self, groups: range, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        shape = -(-len(groups) // WIDTH), self.trials
        gamble = _drawn(self.gamble, shape, rng)
        outside = _drawn(Lottery(np.array([1.0, -1.0]), np.array([0.5, 0.5])), (*shape, self.players), rng)
        outside *= _rounded(abs(gamble) / self.s)[:, :, None]
        return ENTRY_PRIZE + gamble, outside


@dataclass(frozen=True, eq=False)
class Recording(Problem):
    """Runs of one problem and one length, played again with the payoffs that were seen. Group g has run
    g's, counting round; any other players do as they did."""

    source: Trials
    rows: np.ndarray
    """[run, trial]."""

    def payoffs(self, groups: range, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        rows = self.rows.take(groups, axis=0, mode="wrap")
        return in_lanes(self.source.payoff_a[rows]), in_lanes(self.source.payoff_b[rows][..., None])


ProblemsSource = TrialsSource | list[Problem]


def parse_problems(
    source: ProblemsSource, explore_a: float | None = None, mapping: MappingSource | None = None
) -> list[Problem]:
    """Read a table of games, of lotteries or of trials, told apart by their columns."""
    if isinstance(source, list):
        return source
    if isinstance(source, Trials) or mapping is not None:
        return recordings(complete_trials(source, explore_a, mapping))
    table = replace(read_table(source), keys=("problem",))
    if "choice" in table:
        return recordings(complete_trials(table, explore_a))
    if "option" in table:
        return _lottery_pairs(table, exploration(table, explore_a, 0.5))
    if "k" in table:
        return _games(table, exploration(table, explore_a, published.EXPLORE_ENTRY))
    raise InputError(
        f"{table.source}: is not a table of problems. Give games (problem, k, H, L, s), lotteries (problem, "
        "option, payoff, probability) or trials."
    )


def recordings(trials: Trials) -> list[Problem]:
    alike = defaultdict(list)
    for start, stop in zip(trials.run_edges[:-1], trials.run_edges[1:], strict=True):
        alike[trials.problem[start], trials.explore_a[start:stop].tobytes()].append(start)
    found: list[Problem] = []
    for (problem, explore), starts in sorted(alike.items()):
        explore_a = np.frombuffer(explore).copy()
        rows = np.add.outer(starts, np.arange(len(explore_a)))
        found.append(Recording(trials.problems[problem], explore_a, 0.0, trials, rows))
    return found


def people_of(problems: list[Problem], count: int | None) -> tuple[str, ...]:
    """Names for simulated people: those of recorded trials, or else so many numbers."""
    if isinstance(problems[0], Recording):
        if count is not None:
            raise InputError("A trials table brings its own people. Leave out people, or give the problems.")
        return problems[0].source.people
    count = published.PEOPLE if count is None else count
    check_count("people", count, 1, MOST_PEOPLE)
    return tuple(str(person + 1) for person in range(count))


def random_key(rng: np.random.Generator) -> int:
    return int(rng.integers(2**63))


def _games(table: Table, explore_a: np.ndarray) -> list[Problem]:
    names, lengths = table.text("problem"), problem_lengths(table, _GAME_TRIALS)
    k, high, low, s = (table.numbers(column) for column in ("k", "H", "L", "s"))
    table.refuse(pd.Index(names).duplicated(), "problem", "Give each game one row.")
    table.refuse(high <= 0, "H", "Give a gain above 0.")
    table.refuse(low >= 0, "L", "Give a loss below 0.")
    table.refuse(s <= 0, "s", "Give a number above 0.")
    chance = _rounded(-100 * low / (high - low)) / 100
    gambles = map(Lottery, np.column_stack([high, low]), np.column_stack([chance, 1 - chance]))
    return list(map(Game, names, map(np.full, lengths, explore_a), k, gambles, s))


def _lottery_pairs(table: Table, explore_a: np.ndarray) -> list[Problem]:
    pairs: list[Problem] = []
    for problem in read_lotteries(table):
        place = f"{table.source}, problem {problem.name}"
        if tuple(map(str.upper, problem.options)) != PAIR:
            raise InputError(
                f"{place}: has the options {listed(problem.options)}, and I-SAW's problems have A and B. "
                "Rename them, or simulate another learner."
            )
        if problem.feedback != "full" or problem.feedback_from > 1:
            raise InputError(
                f"{place}: published I-SAW sees both payoffs in every trial. Give it full feedback, or "
                "simulate another learner."
            )
        if np.ptp(explore_a[problem.rows]):
            raise InputError(f"{place}: its rows differ in explore_a. Make them the same.")
        explore = np.full(problem.trials, explore_a[problem.rows[0]])
        pairs.append(LotteryPair(problem.name, explore, 0.0, *problem.options.values()))
    return pairs


def _rounded(positive: np.ndarray) -> np.ndarray:
    """Halves go up."""
    return np.floor(positive + 0.5)
