"""Conditions and covariates that shift traits, within and between people."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from choosery.errors import InputError, LimitError, unknown_name
from choosery.io.tables.cells import folded
from choosery.io.tables.reading import Table, read_table
from choosery.learning.data.trials import MISSED, Trials

# Whole numbers with so few values are usually codes, whose order need not mean anything.
_MOST_CODES = 6
MOST_LEVELS = 20
# Its square must be a number too.
_LARGEST_NUMBER = 1e100


@dataclass(frozen=True)
class Factor:
    """One column of the trials. Its contrasts are centred, so traits are those of the average condition."""

    column: str
    traits: tuple[str, ...]
    """Those that it shifts."""
    within: bool
    """Whether it changes within some person."""
    levels: tuple[str, ...]
    """Empty for a number."""
    centre: tuple[float, ...]
    sd: float = 1.0

    @property
    def contrasts(self) -> list[str]:
        if not self.levels:
            return [f"{self.column}, per SD of {self.sd:.3g}"]
        return [f"{self.column}: {level} less {self.levels[0]}" for level in self.levels[1:]]

    def coded(self, values: np.ndarray) -> np.ndarray:
        """[row, contrast], from numbers or from positions among the levels."""
        if not self.levels:
            # Over two SDs, a number spreads as far as an even split in two does, so one prior suits both.
            return (values[:, None] - self.centre) / (2 * self.sd)
        return (values[:, None] == np.arange(1, len(self.levels))) - np.array(self.centre)

    def compared(self) -> np.ndarray:
        """[1 + contrast, contrast]: the point from which each contrast is measured, and then their ends."""
        numbers = self.centre[0] + self.sd * np.array([-0.5, 0.5])
        return self.coded(np.arange(len(self.levels)) if self.levels else numbers)


@dataclass(frozen=True, eq=False)
class Cells:
    """A cell is one person in one condition. Cells are in the order of the people, who each have some."""

    of_row: np.ndarray
    person: np.ndarray
    within: np.ndarray
    """[cell, contrast]."""
    between: np.ndarray
    """[person, contrast]."""

    @cached_property
    def edges(self) -> np.ndarray:
        """Each person's first cell, and the end."""
        return np.searchsorted(self.person, np.arange(len(self.between) + 1))

    def select(self, rows: np.ndarray) -> "Cells":
        return Cells(self.of_row[rows], self.person, self.within, self.between)


def factors_of(
    trials: Trials, by: Sequence[str], traits: Sequence[str], rivals: Sequence[str] = ()
) -> tuple[Factor, ...]:
    """From texts such as "group", which shifts all of ``traits``, or "group:rate,sensitivity".

    The traits of ``rivals`` may be named too, and are passed over.
    """
    if not by:
        return ()
    known = list(dict.fromkeys([*traits, *rivals]))
    (table, rows), shifted = _chosen_rows(trials), dict[str, set[str]]()
    for text in [by] if isinstance(by, str) else by:
        column, _, named = (text, "", "") if text in table or ":" not in text else text.rpartition(":")
        names = [name.strip() for name in named.split(",")] if named else traits
        if unknown := [name for name in names if name not in known]:
            raise unknown_name(f'by "{text}"', "trait", unknown[0], known)
        if folded(column) == "choice":
            raise InputError(f'by "{text}": a choice cannot explain itself. Give a column known before it.')
        shifted.setdefault(table.find(column), set()).update(names)
    return tuple(
        _factor(table, trials.person[rows], column, tuple(trait for trait in traits if trait in names))
        for column, names in shifted.items()
    )


def cells_of(trials: Trials, factors: Sequence[Factor] = ()) -> Cells:
    people = len(trials.people)
    within, between = [np.empty((len(trials.person), 0))], [np.empty((people, 0))]
    for factor in factors:
        coded = factor.coded(factor_values(trials, factor))
        if factor.within:
            within.append(coded)
        else:
            between.append(np.zeros((people, coded.shape[1])))
            between[-1][trials.person] = coded
    if len(within) == 1:
        return Cells(trials.person, np.arange(people), np.empty((people, 0)), np.hstack(between))
    coded = np.column_stack([trials.person, *within])
    absent = np.setdiff1d(np.arange(people), trials.person)
    coded = np.vstack([coded, np.pad(absent[:, None], [(0, 0), (0, coded.shape[1] - 1)])])
    cell = pd.DataFrame(coded).groupby(list(range(coded.shape[1]))).ngroup().to_numpy()
    cells = coded[np.unique(cell, return_index=True)[1]]
    return Cells(cell[: len(trials.person)], cells[:, 0].astype(int), cells[:, 1:], np.hstack(between))


def factor_values(trials: Trials, factor: Factor) -> np.ndarray:
    """Each row's number, or its position among the levels. A missed trial takes a neighbour's."""
    table, rows = _chosen_rows(trials)
    values = table.positions(factor.column, factor.levels) if factor.levels else table.numbers(factor.column)
    places = pd.Series(np.arange(len(rows)), rows).reindex(np.arange(len(trials.person)))
    return values[places.groupby(trials.person).ffill().groupby(trials.person).bfill().fillna(0).astype(int)]


def _chosen_rows(trials: Trials) -> tuple[Table, np.ndarray]:
    """The rows with a choice: as a table with all their columns, and as positions."""
    rows = np.flatnonzero(trials.choice != MISSED)
    if trials.file is None or trials.file_row is None:
        return read_table(trials.table()).select(rows), rows
    return trials.file.select(trials.file_row[rows]), rows


def _factor(table: Table, person: np.ndarray, column: str, traits: tuple[str, ...]) -> Factor:
    numbers, wordy = table.numbers_and_words(column)
    distinct = np.unique(numbers[~np.isnan(numbers)])
    is_code = len(distinct) <= 2 or (len(distinct) <= _MOST_CODES and (distinct == distinct.round()).all())
    levels: tuple[str, ...] = ()
    if is_code or table.is_labelled(column) or wordy.mean() > 0.5:
        blank = table.blanked(column, real=["none"]).ranks(column) < 0
        table.refuse(blank, column, "Give every trial its condition, or leave that person out.")
        values, levels = table.naming(column).codes(column)
    else:
        values = table.numbers(column)
        table.refuse(abs(values) > _LARGEST_NUMBER, column, "Give it in a larger unit.")
    if len(levels) > MOST_LEVELS:
        raise LimitError(f"{table.source}: {column} has {len(levels):,} levels. Merge them to {MOST_LEVELS}.")
    if not np.ptp(values):
        raise InputError(
            f"{table.source}: {column} is the same in every trial, so it shifts nothing. Drop it."
        )
    same_person = np.diff(person) == 0
    within = bool((same_person & (np.diff(values) != 0)).any())
    units = values if within else values[np.append(True, ~same_person)]
    if not levels:
        return Factor(column, traits, within, (), (float(units.mean()),), float(units.std()))
    shares = np.bincount(units, minlength=len(levels)) / len(units)
    return Factor(column, traits, within, levels, tuple(shares[1:].tolist()))
