"""Trial-by-trial choices, with the payoffs that were seen."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
import pandas as pd

from choosery.errors import InputError
from choosery.io.tables.reading import Source, Table

MISSED = -1
PAIR = "A", "B"
"""The options of I-SAW's own problems."""


@dataclass(frozen=True, eq=False)
class Trials:
    """Rows sorted by person, problem and trial. A *run* is one person's trials in one problem."""

    source: str
    people: tuple[str, ...]
    problems: tuple[str, ...]
    groups: tuple[str, ...]
    options: tuple[str, ...]
    person: np.ndarray
    problem: np.ndarray
    group: np.ndarray
    """−1 for a lone player."""
    trial: np.ndarray
    choice: np.ndarray
    """A position among the options, or ``MISSED``."""
    payoffs: np.ndarray
    """[row, option]: NaN where it was not seen."""
    explore_a: np.ndarray
    """I-SAW's chance of the first option when exploring: NaN for a group that was given none."""
    available: np.ndarray | None = None
    """[row, option], unless every option always was."""
    counted: np.ndarray | None = None
    """The rows whose choices may be scored, unless all may. People learn from the others too."""
    file: Table | None = None
    """What was read, for its other columns."""
    file_row: np.ndarray | None = None
    """Each row's position in ``file``; −1 for a missed trial that it has no row for."""

    @cached_property
    def opens_run(self) -> np.ndarray:
        return (np.diff(self.person, prepend=-1) != 0) | (np.diff(self.problem, prepend=-1) != 0)

    @cached_property
    def run(self) -> np.ndarray:
        return self.opens_run.cumsum() - 1

    @cached_property
    def run_edges(self) -> np.ndarray:
        return np.append(np.flatnonzero(self.opens_run), len(self.person))

    @cached_property
    def person_edges(self) -> np.ndarray:
        return np.searchsorted(self.person, np.arange(len(self.people) + 1))

    @cached_property
    def follows_choice(self) -> np.ndarray:
        """Whether a row has a choice, and is not the first of its run to have one."""
        made = np.flatnonzero(self.choice != MISSED)
        follows = np.zeros(len(self.choice), bool)
        follows[made[1:]] = np.diff(self.run[made]) == 0
        return follows

    @cached_property
    def scored(self) -> np.ndarray:
        """The choices in a likelihood. A run's first one is taken as given, as nothing was learnt yet."""
        return self.follows_choice if self.counted is None else self.follows_choice & self.counted

    @cached_property
    def chose_a(self) -> np.ndarray:
        return self.choice == 0

    @cached_property
    def payoff_a(self) -> np.ndarray:
        return np.ascontiguousarray(self.payoffs[:, 0])

    @cached_property
    def payoff_b(self) -> np.ndarray:
        return np.ascontiguousarray(self.payoffs[:, 1])

    def place(self, row: int) -> str:
        """A row, named for a message."""
        if self.file is not None and self.file_row is not None and self.file_row[row] >= 0:
            return self.file.place(self.file_row[row])
        person, problem = self.people[self.person[row]], self.problems[self.problem[row]]
        return f"{self.source}, person {person}, problem {problem}, trial {self.trial[row]}"

    def check_scored(self) -> None:
        if not self.scored.any():
            raise InputError(f"{self.source}: no problem has a second choice. Learning needs more trials.")

    def select(self, rows: np.ndarray) -> "Trials":
        """Some rows, with every person and problem keeping their number."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return replace(self, **{k: v[rows] for k, v in values.items() if isinstance(v, np.ndarray)})

    def table(self) -> pd.DataFrame:
        suffixes = ("a", "b") if self.options == PAIR else self.options
        columns = {
            "person": labelled(self.people, self.person),
            "problem": labelled(self.problems, self.problem),
            "trial": self.trial,
            "choice": labelled((*self.options, ""), self.choice),
        }
        for name, values in ("payoff", self.payoffs), ("available", self.available):
            if values is not None:
                columns |= {f"{name}_{suffix}": values[:, n] for n, suffix in enumerate(suffixes)}
        if self.groups:
            columns["group"] = labelled((*self.groups, ""), self.group)
        if self.groups or (self.explore_a != 0.5).any():
            columns["explore_a"] = self.explore_a
        return pd.DataFrame(columns)


TrialsSource = Source | Trials


def labelled(names: tuple[str, ...], codes: np.ndarray) -> pd.api.extensions.ExtensionArray:
    return pd.array(names, dtype="str").take(codes)
