"""Problems in which each option is a lottery, drawn afresh on every trial."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
import pandas as pd

from choosery.errors import InputError, LimitError
from choosery.io.tables.reading import Source, Table, read_table
from choosery.learning.limits import LARGEST_PAYOFF, MOST_OPTIONS, MOST_TRIALS, MOST_TRIALS_IN_ALL

Feedback = Literal["full", "partial", "none"]
"""What a trial shows: every option's payoff, only the chosen one's, or nothing."""
_FEEDBACK: tuple[Feedback, ...] = get_args(Feedback)
_USUAL_TRIALS = 100


@dataclass(frozen=True, eq=False)
class Lottery:
    values: np.ndarray
    probabilities: np.ndarray

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        return rng.choice(self.values, shape, p=self.probabilities)


@dataclass(frozen=True, eq=False)
class LotteryProblem:
    name: str
    options: dict[str, Lottery]
    trials: int
    feedback: Feedback
    feedback_from: int
    """The first trial that shows anything, counted from 1."""
    rows: np.ndarray
    """Its rows of the table."""


def read_lotteries(source: Source) -> list[LotteryProblem]:
    """From a row for each outcome: problem, option, payoff and probability.

    Optional columns hold for a whole problem: trials, feedback and feedback_from.
    """
    table = replace(read_table(source), keys=("problem",))
    (option, labels), count = table.naming("option").codes("option"), len(table)
    if len(labels) > MOST_OPTIONS:
        raise LimitError(f"{table.source}: has {len(labels):,} options. Keep at most {MOST_OPTIONS}.")
    payoff, probability = table.numbers("payoff"), table.numbers("probability")
    table.refuse(abs(payoff) > LARGEST_PAYOFF, "payoff", "Give payoffs in a larger unit.")
    table.refuse((probability < 0) | (probability > 1), "probability", "Give a number from 0 to 1.")
    lengths = problem_lengths(table, _USUAL_TRIALS)
    feedback = table.positions("feedback", _FEEDBACK) if "feedback" in table else np.zeros(count, int)
    first = table.integers("feedback_from") if "feedback_from" in table else np.ones(count, int)
    table.refuse((first < 1) | (first > lengths), "feedback_from", "Give the number of one of its trials.")
    problems = []
    for name, rows in pd.Series(option).groupby(table.text("problem"), sort=False).indices.items():
        place, options = f"{table.source}, problem {name}", {}
        for column, values in ("trials", lengths), ("feedback", feedback), ("feedback_from", first):
            if np.ptp(values[rows]):
                raise InputError(f"{place}: its rows differ in {column}. Make them the same.")
        for each in np.unique(option[rows]):
            own = rows[option[rows] == each]
            if abs((whole := probability[own].sum()) - 1) > 1e-3:
                raise InputError(
                    f"{place}: option {labels[each]}'s probabilities add up to {whole:g}. Make that 1."
                )
            options[labels[each]] = Lottery(payoff[own], probability[own] / whole)
        if len(options) < 2:
            raise InputError(f"{place}: has only option {min(options)}. Add another.")
        at = rows[0]
        problems.append(
            LotteryProblem(
                str(name), options, int(lengths[at]), _FEEDBACK[feedback[at]], int(first[at]), rows
            )
        )
    return problems


def problem_lengths(table: Table, default: int) -> np.ndarray:
    """[row]: the number of trials in its problem."""
    if "trials" not in table:
        return np.full(len(table), default)
    lengths = table.integers("trials")
    table.refuse((lengths < 2) | (lengths > MOST_TRIALS), "trials", f"Give 2 to {MOST_TRIALS:,}.")
    if pd.Series(lengths).groupby(table.text("problem")).max().sum() > MOST_TRIALS_IN_ALL:
        raise LimitError(f"{table.source}: asks for over {MOST_TRIALS_IN_ALL:,} trials. Split it up.")
    return lengths
