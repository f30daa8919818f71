"""What a user may say about a table of trials: which columns hold what, and how to read their cells."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BeforeValidator, Field, model_validator

from choosery.core.settings.section import Name, Section, as_list
from choosery.io.study_file import read_toml
from choosery.io.tables.notation import Decimal

ROW_ORDER = "row"

MappingSource: TypeAlias = Mapping[str, Any] | str | Path
Names = Annotated[tuple[Name, ...], BeforeValidator(as_list)]
_Columns = Annotated[Names, Field(min_length=1)]


class TrialsMapping(Section):
    """Every key is optional. An expression may stand wherever a column is named."""

    person: _Columns | None = None
    """The column, or the columns, that tell people apart."""
    problem: Literal[False] | _Columns | None = None
    """The column, or the columns, with which learning starts afresh; false for one problem a person."""
    trial: str | None = None
    """The column of trial numbers, or "row" if the rows are in the order of play."""
    choice: str | None = None
    """The column of the chosen option."""
    payoff: str | None = None
    """The column of what the chosen option paid."""
    forgone: Literal[False] | str | None = None
    """The column of what the other of two options paid; false if people did not see it."""
    payoffs: dict[Name, str] | None = None
    """In place of those two, each option's column of payoffs."""
    available: Literal["all", "seen"] | dict[Name, str] | None = None
    """Options' columns of flags; or "all"; or "seen", for those that anybody chose or saw in the problem."""
    group: Literal[False] | _Columns | None = None
    """The column, or the columns, of who played together; false if people played alone."""
    options: Annotated[Names, Field(min_length=2)] | None = None
    """The choices that are options."""
    missed: Names = ()
    """The choices that stand for a missed trial, as an empty cell does."""
    gaps: Literal["refused", "missed"] = "refused"
    """With "missed", a trial number that has no row is a missed trial."""
    keep: str | None = None
    """The rows to read, such as ``"phase != 'practice'"``."""
    sheet: str | None = None
    """The sheet of a workbook."""
    decimal: Decimal | None = None
    """The decimal mark, where the file leaves it open."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.payoffs is not None and (self.payoff or self.forgone):
            raise ValueError("give payoffs, or else payoff and perhaps forgone.")
        if self.payoffs is not None and len(self.payoffs) < 2 and not self.options:
            raise ValueError("payoffs needs at least two options. Add the others.")
        return self


def trials_mapping(source: MappingSource | None) -> TrialsMapping:
    if source is None or isinstance(source, Mapping):
        keys, place = dict(source or {}), "The mapping"
    else:
        keys, place = read_toml(source), str(source)
    # A study has such keys under [data], and the table reader's messages say to put them there.
    if isinstance(keys.get("data"), dict):
        keys |= keys.pop("data")
    return TrialsMapping.checked(keys, place)
