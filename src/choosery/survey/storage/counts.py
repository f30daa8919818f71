"""How fieldwork stands. The database does the counting, so that no page waits for Python to do it."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import sqlalchemy as sa

from choosery.core.study import Study
from choosery.survey.quality import speeder_seconds
from choosery.survey.storage.responses import tally
from choosery.survey.storage.schema import answers, respondents

_person = respondents.c
REAL = ~_person.preview


@dataclass(frozen=True)
class Counts:
    outcomes: dict[str | None, int]
    """None stands for unfinished."""
    stopped: list[tuple[dict[str, Any], tuple, int]]
    """People by the facts that decide their pages, and by their page's id, turns and outcome."""
    answers: int
    minutes: float | None
    """The median time to complete."""
    speeder_seconds: float
    flags: dict[str, int]
    """People, by the name of the flag."""


def count(connection: sa.Connection, study: Study, deciding: Sequence[str] = ()) -> Counts:
    complete = _person.outcome == "complete"
    # Where the page has an id, it only matters whether they have sent anything.
    turns = sa.case((_person.page_id.is_not(None) & (_person.turns > 0), 1), else_=_person.turns)
    stopped = tally(connection, REAL, deciding, _person.page_id, turns, _person.outcome)
    outcomes: dict[str | None, int] = {}
    for _, (*_, outcome), people in stopped:
        outcomes[outcome] = outcomes.get(outcome, 0) + people
    threshold = speeder_threshold(connection, study)
    signs = {
        "speeder": _person.pace < threshold,
        "straight_liner": _person.straight_liner,
        "failed_attention": _person.failed_attention > 0,
        "changed_repeats": _person.changed_repeats > 0,
    }
    flagged = sa.select(*(sa.func.count().filter(sign) for sign in signs.values())).where(REAL)
    return Counts(
        outcomes,
        stopped,
        answer_count(connection),
        _median(connection, (_person.page_since - _person.started) / 60, complete),
        threshold,
        dict(zip(signs, connection.execute(flagged).one(), strict=True)),
    )


def admitted(connection: sa.Connection, keys: Sequence[str]) -> list[tuple[dict[str, Any], tuple, int]]:
    """All who were ever given a place, by these facts and by their outcome and version."""
    return tally(connection, REAL & _person.version.is_not(None), keys, _person.outcome, _person.version)


def answer_count(connection: sa.Connection) -> int:
    query = sa.select(sa.func.count()).select_from(answers.join(respondents)).where(REAL)
    return connection.execute(query).scalar_one()


def complete_count(connection: sa.Connection) -> int:
    return connection.execute(
        sa.select(sa.func.count()).where(REAL, _person.outcome == "complete")
    ).scalar_one()


def speeder_threshold(connection: sa.Connection, study: Study) -> float:
    return speeder_seconds(study, _median(connection, _person.pace, _person.pace.is_not(None)))


def _median(connection: sa.Connection, value: sa.ColumnElement, among: sa.ColumnElement) -> float | None:
    people = connection.execute(sa.select(sa.func.count()).where(REAL, among)).scalar_one()
    if not people:
        return None
    middle = (
        sa.select(value).where(REAL, among).order_by(value).offset((people - 1) // 2).limit(2 - people % 2)
    )
    return fmean(connection.scalars(middle))
