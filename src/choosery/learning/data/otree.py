"""Trials from oTree's exports: one app's table, or the wide table of all apps."""

import logging
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import BeforeValidator, Field, model_validator

from choosery.core.settings.section import Section, as_text
from choosery.errors import InputError, listed, unknown_name
from choosery.io.study_file import read_toml
from choosery.io.tables.reading import Source, Table, read_table
from choosery.learning.data.trials import read_trials

log = logging.getLogger(__name__)

_WIDE_COLUMN = re.compile(r"(?P<app>\w+)\.(?P<round>\d+)\.(?P<field>(?:player|group|subsession)\..+)")
_PERSON, _ROUND = "participant.code", "subsession.round_number"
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

    @model_validator(mode="after")
    def _check(self) -> Self:
        given = tuple(map(bool, (self.payoff_a, self.payoff_b, self.obtained, self.forgone)))
        if given not in ((True, True, False, False), (False, False, True, True)):
            raise ValueError(
                "give payoff_a and payoff_b, or else obtained and forgone. I-SAW needs both payoffs."
            )
        if self.problem and self.rounds_per_problem:
            raise ValueError("give problem or rounds_per_problem, not both.")
        if self.groups and self.explore_a is None:
            raise ValueError("groups need explore_a. The published value for market entry is 0.66.")
        return self


def read_otree(export: Source, mapping: Mapping[str, Any] | str | Path) -> pd.DataFrame:
    """A trials table from an oTree export. ``mapping`` holds `OTreeMapping`'s keys, or is a TOML file.

    Rounds after a participant's last choice were never played; they are left out, and counted.
    """
    if isinstance(mapping, Mapping):
        columns = OTreeMapping.checked(dict(mapping), "The mapping")
    else:
        columns = OTreeMapping.checked(read_toml(mapping), str(mapping))
    table = read_table(export)
    table = table if _ROUND in table else _by_round(table, columns)
    table = _played(replace(table, keys=(_PERSON, _ROUND)), columns)
    chose_a, rounds = table.positions(columns.choice, [columns.a, columns.b]) == 0, table.integers(_ROUND)
    payoffs = columns.payoff_a, columns.payoff_b, columns.obtained, columns.forgone
    first, second = map(table.numbers, filter(None, payoffs))
    in_order = chose_a | bool(columns.payoff_a)
    numbered = (rounds - 1) // (columns.rounds_per_problem or rounds.max()) + 1
    trials = {
        "person": table.text(_PERSON),
        "problem": table.text(columns.problem) if columns.problem else numbered,
        "trial": rounds,
        "choice": np.where(chose_a, "A", "B").astype(object),
        "payoff_a": np.where(in_order, first, second),
        "payoff_b": np.where(in_order, second, first),
    }
    if columns.groups:
        # Groups are numbered afresh in each session.
        trials["group"] = table.text(_SESSION) + "-" + table.text(_GROUP)
    return read_trials(replace(table, cells={}).with_columns(trials), explore_a=columns.explore_a)


def _by_round(wide: Table, columns: OTreeMapping) -> Table:
    """The wide export's columns APP.ROUND.FIELD, stacked into a row for each participant and round."""
    found = [match for name in wide.columns if (match := _WIDE_COLUMN.fullmatch(name))]
    if not found:
        raise InputError(f"{wide.source}: is not an oTree export, as it has no {_ROUND}. Download it again.")
    apps = sorted({match["app"] for match in found if match["field"] == columns.choice})
    if not apps:
        raise unknown_name(wide.source, "field", columns.choice, sorted({match["field"] for match in found}))
    if columns.app not in apps and (columns.app or len(apps) > 1):
        raise InputError(f"{wide.source}: {columns.choice} is in {listed(apps)}. Name one of them as app.")
    app = columns.app or apps[0]
    rounds = sorted({int(match["round"]) for match in found if match["app"] == app})
    stacked = {
        field: pa.concat_arrays(
            [wide.cells[wide.find(f"{app}.{each}.{field}")].cast(pa.string()) for each in rounds]
        )
        for field in {match["field"] for match in found if match["app"] == app}
    }
    rest = wide.without(*(match[0] for match in found))
    return rest.select(np.tile(np.arange(len(wide)), len(rounds))).with_columns(
        stacked | {_ROUND: np.repeat(rounds, len(wide))}
    )


def _played(table: Table, columns: OTreeMapping) -> Table:
    rounds, chosen = table.integers(_ROUND), table.codes(columns.choice, False)[0] >= 0
    last = pd.Series(rounds * chosen).groupby(table.codes(_PERSON)[0]).transform("max").to_numpy()
    if not chosen.any():
        raise InputError(
            f"{table.source}: {columns.choice} is empty throughout. Name the column of the choice."
        )
    if unplayed := int((rounds > last).sum()):
        log.info("Left out %s rounds that were never played.", f"{unplayed:,}")
    return table.select(rounds <= last)
