"""``[data]``: how the user's own table maps onto choices."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from choosery.core.settings.section import Name, Section


def _as_list(codes: Any) -> Any:
    return codes if isinstance(codes, list | tuple) else [codes]


class DataSettings(Section):
    """How your own table of answers maps onto choosery's columns. Leave it out if they agree."""

    columns: dict[str, Name | dict[str, Name]] = Field(default_factory=dict, max_length=1000)
    """Each of our columns as one of yours, or as an expression, in order: ``person = "ID"``.
    In a table with one row per task, give each alternative's, or put {} for its name: ``time = "{}_TT"``."""
    codes: dict[str, dict[str, Annotated[tuple[Name, ...], BeforeValidator(_as_list)]]] = Field(
        default_factory=dict
    )
    """Your code, or list of codes, for each of our values: ``alternative = { train = 1, car = 2 }``."""
    keep: str | None = None
    """Use only the rows where this expression holds, such as "PURPOSE in [1, 3]"."""
    design: str | None = None
    """The design that answers without attributes are joined to, relative to the study file."""
    answers: str | None = Field(None, max_length=200)
    """With one row per person, each answer's column, named with {task}, {position} or {version}."""
    include: tuple[Literal["unfinished", "tests"], ...] = ()
    """The responses of a Qualtrics or Sawtooth export to use, beyond those that are real and finished."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. Needed only if the file leaves it open, as 1,234 alone does."""
    sheet: str | None = None
    """The sheet of a workbook. Default: the first that holds a table."""
