"""Trial-by-trial choices between two options, checked and put in order."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
import pandas as pd

from choosery.errors import InputError, LimitError
from choosery.io.tables.reading import Source, Table, read_table
from choosery.learning.model import MOST_TRIALS

_COLUMNS = "person", "problem", "trial", "choice", "payoff_a", "payoff_b"
_LARGEST_PAYOFF = 1e100


@dataclass(frozen=True, eq=False)
class Trials:
    """Rows sorted by person, problem and trial. A *run* is one person's trials in one problem."""

    source: str
    people: tuple[str, ...]
    problems: tuple[str, ...]
    groups: tuple[str, ...]
    person: np.ndarray
    problem: np.ndarray
    group: np.ndarray
    """−1 for a lone player."""
    trial: np.ndarray
    chose_a: np.ndarray
    payoff_a: np.ndarray
    payoff_b: np.ndarray
    explore_a: np.ndarray

    @cached_property
    def opens_run(self) -> np.ndarray:
        return (np.diff(self.person, prepend=-1) != 0) | (np.diff(self.problem, prepend=-1) != 0)

    @cached_property
    def run_edges(self) -> np.ndarray:
        return np.append(np.flatnonzero(self.opens_run), len(self.person))

    @cached_property
    def person_edges(self) -> np.ndarray:
        return np.searchsorted(self.person, np.arange(len(self.people) + 1))

    def select(self, rows: np.ndarray) -> "Trials":
        """Some rows, with every person and problem keeping their number."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return Trials(**{k: v[rows] if isinstance(v, np.ndarray) else v for k, v in values.items()})

    def table(self) -> pd.DataFrame:
        columns = {
            "person": labelled(self.people, self.person),
            "problem": labelled(self.problems, self.problem),
            "trial": self.trial,
            "choice": labelled(("B", "A"), self.chose_a.astype(int)),
            "payoff_a": self.payoff_a,
            "payoff_b": self.payoff_b,
        }
        if self.groups:
            columns["group"] = labelled((*self.groups, ""), self.group)
        if self.groups or (self.explore_a != 0.5).any():
            columns["explore_a"] = self.explore_a
        return pd.DataFrame(columns)


TrialsSource = Source | Trials


def labelled(names: tuple[str, ...], codes: np.ndarray) -> pd.api.extensions.ExtensionArray:
    return pd.array(names, dtype="str").take(codes)


def read_trials(source: Source, *, explore_a: float | None = None) -> pd.DataFrame:
    """Check a trials table, and return it sorted by person, problem and trial.

    Its columns are person, problem, trial, choice (A or B), payoff_a and payoff_b, and optionally group
    and explore_a, the chance of A when exploring. That chance is .5 for lone players; groups must give it.
    """
    return parse_trials(source, explore_a).table()


def parse_trials(source: TrialsSource, explore_a: float | None = None) -> Trials:
    if isinstance(source, Trials):
        return source
    table = replace(read_table(source), keys=_COLUMNS[:3])
    for column in _COLUMNS:
        table.find(column)
    (person, people), (problem, problems) = table.codes("person"), table.codes("problem")
    group, groups = (
        table.naming("group").codes("group", False) if "group" in table else (np.full(len(table), -1), ())
    )
    trial, chose_a = table.integers("trial"), table.positions("choice", ["A", "B"]) == 0
    payoffs = _payoffs(table, "payoff_a"), _payoffs(table, "payoff_b")
    explore = exploration(table, explore_a, np.where(group < 0, 0.5, np.nan))
    if np.isnan(explore).any():
        raise InputError(
            f"{table.source}: has groups, so the chance of A when exploring must be given. Add --explore-a "
            "(the published value for market entry is 0.66), or fill a column explore_a."
        )
    order = np.lexsort((trial, problem, person))
    columns = person, problem, group, trial, chose_a, *payoffs, explore
    trials = Trials(table.source, people, problems, groups, *columns).select(order)
    _check_sequence(trials, table, order)
    return trials


def exploration(table: Table, given: float | None, default: np.ndarray | float) -> np.ndarray:
    """Each row's chance of A when exploring: its own, else the one given, else the default."""
    if given is not None and not 0 <= given <= 1:
        raise InputError(f"explore_a is {given}. Give a probability from 0 to 1.")
    own = table.numbers("explore_a", False) if "explore_a" in table else np.full(len(table), np.nan)
    table.refuse((own < 0) | (own > 1), "explore_a", "Give a probability from 0 to 1.")
    if given is not None:
        table.refuse(abs(own - given) > 1e-9, "explore_a", f"That contradicts --explore-a {given}; drop one.")
    return np.where(np.isnan(own), default if given is None else given, own)


def _payoffs(table: Table, column: str) -> np.ndarray:
    payoffs = table.numbers(column, False)
    table.refuse(
        np.isnan(payoffs),
        column,
        "I-SAW needs both payoffs of every trial, the forgone one too. Fill it in, or leave out the trials "
        "before feedback began.",
    )
    table.refuse(abs(payoffs) > _LARGEST_PAYOFF, column, "Give payoffs in a larger unit.")
    return payoffs


def _check_sequence(trials: Trials, table: Table, order: np.ndarray) -> None:
    faulty = ~trials.opens_run[1:] & (np.diff(trials.trial) != 1)
    if faulty.any():
        row = int(faulty.argmax()) + 1
        before, after = trials.trial[row - 1 : row + 1]
        missing = (
            f"trial {before + 1} is" if after == before + 2 else f"trials {before + 1} to {after - 1} are"
        )
        fault = (
            f"trial {after} is also in row {table.rows[order[row - 1]]}. Keep one, or give each problem its "
            "own name."
            if before == after
            else f"there is a gap, as {missing} missing. Each choice depends on all earlier trials: restore "
            f"what is missing, or end this person's problem at trial {before}."
        )
        raise InputError(f"{table.place(order[row], 'trial')}: {fault}")
    if (lengths := np.diff(trials.run_edges)).max() > MOST_TRIALS:
        place = table.place(order[trials.run_edges[lengths.argmax()]], "trial")
        raise LimitError(f"{place}: has {lengths.max():,} trials. Keep at most the first {MOST_TRIALS:,}.")
