"""Trials from oTree's exports: one app's table, or the wide table of all apps."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import BeforeValidator, Field, model_validator

from choosery.core.settings.section import Name, Section, as_list, as_text
from choosery.errors import InputError, listed, unknown_name
from choosery.io.study_file import read_toml
from choosery.io.tables.cells import folded
from choosery.io.tables.reading import Source, Table, read_table
from choosery.learning.data.feedback import emptied
from choosery.learning.data.mapping import MappingSource, Names
from choosery.learning.data.otree_rounds import (
    PERSON,
    ROUND,
    before_timeouts,
    played,
    real_participants,
    timeouts_in_page_times,
    timeouts_unstated,
    unbroken_rounds,
)
from choosery.learning.data.reading import read_trials
from choosery.learning.data.trials import PAIR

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
    a: _Value | None = None
    """Its value for the option to be called A."""
    b: _Value | None = None
    """Its value for option B."""
    options: Annotated[tuple[_Value, ...], Field(min_length=2)] | None = None
    """In place of those two, its values for any number of options. By default, those that occur."""
    missed: Annotated[tuple[_Value, ...], BeforeValidator(as_list)] = ()
    """Its values for a round without a choice."""
    obtained: str | None = None
    """The column of what the chosen option paid."""
    forgone: str | None = None
    """With ``obtained``, the column of what the other of two options paid, if people saw it."""
    payoff_a: str | None = None
    """In place of those two, the column of what A paid, chosen or not."""
    payoff_b: str | None = None
    """The column of what B paid."""
    payoffs: dict[Name, str] | None = None
    """In their place, each option's column of payoffs."""
    available: Literal["all", "seen"] | dict[Name, str] | None = None
    """Options' columns of flags; or "all"; or "seen", for those that anybody chose or saw in the problem."""
    problem: str | None = None
    """The column that names the problem. Without it or ``rounds_per_problem``, all rounds are one problem."""
    rounds_per_problem: Annotated[int, Field(ge=2)] | None = None
    """A new problem starts after each this many rounds."""
    groups: bool = False
    """Whether oTree's groups played together."""
    explore_a: Annotated[float, Field(ge=0, le=1)] | None = None
    """The chance of A when exploring, which I-SAW needs for groups."""
    app: str | None = None
    """The app, if the wide export holds several with the choice column."""
    timed_out: str | Literal[False] | None = None
    """The column in which the app marks a choice whose page timed out, or false if none could."""
    page_times: str | None = None
    """In its place, oTree's export of page times, relative to the mapping file."""
    page: str | None = None
    """With ``page_times``, the name of the page on which people chose."""
    on_timeout: Literal["end", "missed"] | None = None
    """Whether a round without a choice ends the person's problem, or is a missed trial. By default it ends
    it if there are two options with both payoffs, since published I-SAW takes no missed trials."""
    gaps: Literal["refused", "missed"] = "refused"
    """With "missed", a round that has no row is a missed trial."""
    covariates: Names = ()
    """Further columns to keep, such as a treatment."""
    include: tuple[Literal["bots", "demo"], ...] = ()
    """The participants to use beyond real people: bots, and those of demo sessions."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.a is None) != (self.b is None) or (self.a is not None and (self.options or self.payoffs)):
            raise ValueError("give both a and b; or neither, as with options or payoffs.")
        given = tuple(map(bool, (self.obtained, self.payoff_a or self.payoff_b, self.payoffs)))
        if sum(given) != 1 or bool(self.payoff_a) != bool(self.payoff_b) or (self.forgone and not given[0]):
            raise ValueError("give obtained, with any forgone; or payoff_a and payoff_b; or payoffs.")
        if self.payoff_a and self.a is None:
            raise ValueError("payoff_a and payoff_b need a and b, the choice's values for them. Add those.")
        if self.problem and self.rounds_per_problem:
            raise ValueError("give problem or rounds_per_problem, not both.")
        if bool(self.page_times) != bool(self.page) or (self.page and self.timed_out is not None):
            raise ValueError("give page_times together with page, or else timed_out.")
        return self

    @property
    def timeout_ends_problem(self) -> bool:
        both_payoffs = bool(self.forgone or self.payoff_a or len(self.payoffs or ()) == 2)
        paired = both_payoffs and len(self.options or PAIR) == 2 and self.available is None
        return self.on_timeout == "end" if self.on_timeout else paired


def read_otree(export: Source, mapping: MappingSource) -> pd.DataFrame:
    """A trials table from an oTree export. ``mapping`` holds `OTreeMapping`'s keys, or is a TOML file.

    Left out, and counted, are bots, demo sessions and rounds that were never played. A round that timed out
    is a missed trial or, as ``on_timeout`` says, ends the person's problem.
    """
    if isinstance(mapping, Mapping):
        columns, folder = OTreeMapping.checked(dict(mapping), "The mapping"), Path()
    else:
        columns, folder = OTreeMapping.checked(read_toml(mapping), str(mapping)), Path(mapping).parent
    table = read_table(export)
    table = table if ROUND in table else _by_round(table, columns)
    table = played(real_participants(replace(table, keys=(PERSON, ROUND)), columns.include), columns.choice)
    table = emptied(table, columns.choice, table.matches(columns.choice, columns.missed) >= 0)
    table = emptied(table, columns.choice, _timeouts(table, columns, folder))
    problem = _problems(table, columns)
    table = table.with_columns({"problem": problem})
    if columns.timeout_ends_problem:
        kept = before_timeouts(table, problem, table.ranks(columns.choice) < 0)
        table = (table if kept.all() else unbroken_rounds(table, problem)).select(kept)
    return _trials(table, columns)


def _trials(table: Table, columns: OTreeMapping) -> pd.DataFrame:
    payoffs, options = columns.payoffs, columns.options
    if columns.payoff_a and columns.payoff_b:
        payoffs = {"A": columns.payoff_a, "B": columns.payoff_b}
    if columns.a is not None and columns.b is not None:
        chosen = table.positions(columns.choice, [columns.a, columns.b], False)
        table, options = table.with_columns({columns.choice: np.array([*PAIR, None])[chosen]}), PAIR
    flags = columns.available if isinstance(columns.available, dict) else {}
    named = columns.obtained, columns.forgone, *(payoffs or {}).values(), *flags.values(), *columns.covariates
    used = table.only("problem", columns.choice, *filter(None, named))
    if columns.groups:
        # Groups are numbered afresh in each session.
        used = used.with_columns({"group": table.text(_SESSION) + "-" + table.text(_GROUP)})
    mapping = columns.model_dump(include={"choice", "forgone", "available", "gaps"})
    mapping |= {"person": PERSON, "trial": ROUND, "payoff": columns.obtained, "payoffs": payoffs}
    return read_trials(used, explore_a=columns.explore_a, mapping=mapping | {"options": options})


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
