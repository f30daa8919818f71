"""Trials from oTree's exports: one app's table, or the wide table of all apps."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import BeforeValidator, Field, model_validator

from choosery.core.settings.section import Section, as_text
from choosery.errors import InputError, listed, unknown_name
from choosery.io.study_file import read_toml
from choosery.io.tables.cells import folded
from choosery.io.tables.reading import Source, Table, read_table
from choosery.learning.data.otree_rounds import (
    PERSON,
    ROUND,
    before_timeouts,
    played,
    real_participants,
    timeouts_in_page_times,
    timeouts_unstated,
)
from choosery.learning.data.reading import read_trials

_WIDE_COLUMN = re.compile(r"(?P<app>\w+)\.(?P<round>\d+)\.(?P<field>(?:player|group|subsession)\..+)", re.I)
_SESSION, _GROUP = "session.code", "group.id_in_subsession"
# oTree exports a BooleanField as 1 and 0.
_Value = Annotated[
    str, BeforeValidator(lambda given: as_text(int(given) if isinstance(given, bool) else given))
]


class OTreeMapping(Section):
    """Columns are named as in an app's own export, such as ``player.enter``."""

    choice: str
    """The column of the choice."""
    a: _Value
    """Its value for option A."""
    b: _Value
    """Its value for option B."""
    payoff_a: str | None = None
    """The column of what A paid, chosen or not."""
    payoff_b: str | None = None
    """The column of what B paid."""
    obtained: str | None = None
    """The column of what the chosen option paid. With ``forgone``, it replaces the two above."""
    forgone: str | None = None
    """The column of what the option not chosen paid."""
    problem: str | None = None
    """The column that names the problem. Without it or ``rounds_per_problem``, all rounds are one problem."""
    rounds_per_problem: Annotated[int, Field(ge=2)] | None = None
    """A new problem starts after each this many rounds."""
    groups: bool = False
    """Whether oTree's groups played together."""
    explore_a: Annotated[float, Field(ge=0, le=1)] | None = None
    """The chance of A when exploring, which groups need."""
    app: str | None = None
    """The app, if the wide export holds several with the choice column."""
    timed_out: str | Literal[False] | None = None
    """The column in which the app marks a choice whose page timed out, or false if none could."""
    page_times: str | None = None
    """In its place, oTree's export of page times, relative to the mapping file."""
    page: str | None = None
    """With ``page_times``, the name of the page on which people chose."""
    include: tuple[Literal["bots", "demo"], ...] = ()
    """The participants to use beyond real people: bots, and those of demo sessions."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        given = tuple(map(bool, (self.payoff_a, self.payoff_b, self.obtained, self.forgone)))
        if given not in ((True, True, False, False), (False, False, True, True)):
            raise ValueError(
                "give payoff_a and payoff_b, or else obtained and forgone. I-SAW needs both payoffs."
            )
        if self.problem and self.rounds_per_problem:
            raise ValueError("give problem or rounds_per_problem, not both.")
        if bool(self.page_times) != bool(self.page) or (self.page and self.timed_out is not None):
            raise ValueError("give page_times together with page, or else timed_out.")
        if self.groups and self.explore_a is None:
            raise ValueError("groups need explore_a. The published value for market entry is 0.66.")
        return self


def read_otree(export: Source, mapping: Mapping[str, Any] | str | Path) -> pd.DataFrame:
    """A trials table from an oTree export. ``mapping`` holds `OTreeMapping`'s keys, or is a TOML file.

    Left out, and counted, are bots, demo sessions, rounds that were never played, and each person's rounds
    in a problem from their first timeout on.
    """
    if isinstance(mapping, Mapping):
        columns, folder = OTreeMapping.checked(dict(mapping), "The mapping"), Path()
    else:
        columns, folder = OTreeMapping.checked(read_toml(mapping), str(mapping)), Path(mapping).parent
    table = read_table(export)
    table = table if ROUND in table else _by_round(table, columns)
    table = played(real_participants(replace(table, keys=(PERSON, ROUND)), columns.include), columns.choice)
    table = table.select(before_timeouts(table, _problems(table, columns), _timeouts(table, columns, folder)))
    chose_a, rounds = table.positions(columns.choice, [columns.a, columns.b]) == 0, table.integers(ROUND)
    payoffs = columns.payoff_a, columns.payoff_b, columns.obtained, columns.forgone
    first, second = map(table.numbers, filter(None, payoffs))
    in_order = chose_a | bool(columns.payoff_a)
    trials = {
        "person": table.text(PERSON),
        "problem": _problems(table, columns),
        "trial": rounds,
        "choice": np.where(chose_a, "A", "B").astype(object),
        "payoff_a": np.where(in_order, first, second),
        "payoff_b": np.where(in_order, second, first),
    }
    if columns.groups:
        # Groups are numbered afresh in each session.
        trials["group"] = table.text(_SESSION) + "-" + table.text(_GROUP)
    return read_trials(replace(table, cells={}).with_columns(trials), explore_a=columns.explore_a)


def _problems(table: Table, columns: OTreeMapping) -> np.ndarray:
    if columns.problem:
        return table.naming(columns.problem).text(columns.problem)
    rounds = table.integers(ROUND)
    return (rounds - 1) // (columns.rounds_per_problem or rounds.max()) + 1


def _timeouts(table: Table, columns: OTreeMapping, folder: Path) -> np.ndarray:
    if columns.page_times and columns.page:
        return timeouts_in_page_times(table, folder / columns.page_times, columns.page, columns.app)
    if columns.timed_out is None:
        return timeouts_unstated(table, columns.choice)
    return table.flags(columns.timed_out, False) if columns.timed_out else np.zeros(len(table), bool)


def _by_round(wide: Table, columns: OTreeMapping) -> Table:
    """The wide export's columns APP.ROUND.FIELD, stacked into a row for each participant and round."""
    found = [match for name in wide.columns if (match := _WIDE_COLUMN.fullmatch(name))]
    if not found:
        raise InputError(f"{wide.source}: is not an oTree export, as it has no {ROUND}. Download it again.")
    apps = sorted({match["app"] for match in found if folded(match["field"]) == folded(columns.choice)})
    if not apps:
        raise unknown_name(wide.source, "field", columns.choice, sorted({match["field"] for match in found}))
    named = [app for app in apps if folded(app) == folded(columns.app or app)]
    if len(named) != 1:
        raise InputError(f"{wide.source}: {columns.choice} is in {listed(apps)}. Name one of them as app.")
    app = named[0]
    rounds = sorted({int(match["round"]) for match in found if match["app"] == app})
    stacked = {
        field: pa.concat_arrays(
            [wide.cells[wide.find(f"{app}.{each}.{field}")].cast(pa.string()) for each in rounds]
        )
        for field in {match["field"] for match in found if match["app"] == app}
    }
    rest = wide.without(*(match[0] for match in found))
    return rest.select(np.tile(np.arange(len(wide)), len(rounds))).with_columns(
        stacked | {ROUND: np.repeat(rounds, len(wide))}
    )
