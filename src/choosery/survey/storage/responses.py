"""Reading and writing one person's response."""

import json
import time
from collections.abc import Sequence
from dataclasses import fields, replace
from functools import lru_cache
from typing import Any, NamedTuple

import sqlalchemy as sa

from choosery.survey.records import Answer, Respondent, Trial
from choosery.survey.storage.database import Database
from choosery.survey.storage.schema import HAS_BEGUN, answers, fieldwork, respondents

MOST_RESPONSES = 1_000_000
HOLD_SECONDS = 30 * 60
"""How long somebody who has gone quiet keeps their place in the target, their quota and their block."""

_PEOPLE = sa.select(*(respondents.c[each.name] for each in fields(Respondent)))
_BY_KEY = _PEOPLE.where(respondents.c.key == sa.bindparam("key"))
_ANSWERS = (
    sa.select(*(answers.c[each.name] for each in fields(Answer)))
    .where(answers.c.respondent == sa.bindparam("number"))
    .order_by(answers.c.task)
)
_TURN_PAGE = respondents.update().where(
    respondents.c.key == sa.bindparam("whose"), respondents.c.turns == sa.bindparam("from_turn")
)
_ADD_ANSWER = answers.insert()
_ADD_RESPONDENT = respondents.insert()
_LAST_NUMBER = sa.select(sa.func.coalesce(sa.func.max(respondents.c.number), 0))
_OPEN = sa.select(fieldwork.c.edition).where(
    fieldwork.c.edition == sa.bindparam("edition"),
    ~fieldwork.c.paused,
    _LAST_NUMBER.scalar_subquery() < MOST_RESPONSES,
)
_SET_AT_START = ("number", "key", "panel_id", "link", "preview", "started")
_SET_ON_RETURN = (
    "outcome",
    "version",
    "prior_version",
    "started",
    "page_since",
    "page_id",
    "settled",
    "background",
    "unasked",
)


class Places(NamedTuple):
    facts: dict[str, Any]
    version: int
    people: int


def by_key(connection: sa.Connection, key: str) -> Respondent | None:
    row = connection.execute(_BY_KEY, {"key": key}).first()
    return None if row is None else Respondent(*row)


def by_panel_id(connection: sa.Connection, panel_id: str) -> Respondent | None:
    row = connection.execute(_PEOPLE.where(respondents.c.panel_id == panel_id)).first()
    return None if row is None else Respondent(*row)


def everybody(connection: sa.Connection) -> list[Respondent]:
    """Without previews."""
    query = _PEOPLE.where(~respondents.c.preview).order_by(respondents.c.number)
    return [Respondent(*row) for row in connection.execute(query)]


def answers_of(connection: sa.Connection, respondent: Respondent) -> list[Answer]:
    return [Answer(*row) for row in connection.execute(_ANSWERS, {"number": respondent.number}).all()]


def seconds_of(connection: sa.Connection, respondent: Respondent) -> Sequence[float]:
    """The time on each answer, which is quicker to read than the answers."""
    query = sa.select(answers.c.seconds).where(answers.c.respondent == respondent.number)
    return connection.scalars(query).all()


def add(database: Database, respondent: Respondent) -> Respondent:
    """The respondent as stored, or the one that another request has just stored with this panel id."""
    given = {name: value for name, value in vars(respondent).items() if name != "number"}
    with database.writing(alone=True) as connection:
        if respondent.panel_id and (known := by_panel_id(connection, respondent.panel_id)):
            return known
        key = connection.execute(_ADD_RESPONDENT, given).inserted_primary_key
        assert key is not None
        return replace(respondent, number=key[0])


def turn_page(connection: sa.Connection, moved: Respondent, given: Sequence[Answer | Trial] = ()) -> bool:
    """Store a page's answers together with the next page. False if that page has been turned already."""
    changes = {name: value for name, value in vars(moved).items() if name not in _SET_AT_START}
    if not connection.execute(
        _TURN_PAGE, changes | {"whose": moved.key, "from_turn": moved.turns - 1}
    ).rowcount:
        return False
    if given:
        connection.execute(_ADD_ANSWER, [vars(answer) | {"respondent": moved.number} for answer in given])
    return True


def is_open(connection: sa.Connection, edition: int) -> bool:
    """Whether new people may start: not while paused or full, nor on a server whose design was replaced."""
    return connection.scalar(_OPEN, {"edition": edition}) is not None


def arrivals(connection: sa.Connection) -> int:
    """No fewer than the places taken, and known without counting them."""
    return connection.execute(_LAST_NUMBER).scalar_one()


def places_taken(connection: sa.Connection, keys: Sequence[str] = (), but: int = 0) -> list[Places]:
    """The completes, and the admitted who are still at work, grouped by version and by these facts.

    ``but`` is the number of a person to leave out.
    """
    rows = connection.execute(_places(tuple(keys)), {"since": time.time() - HOLD_SECONDS, "but": but})
    return [Places(facts, version, n) for facts, (version,), n in _groups(rows, keys)]


def tally(
    connection: sa.Connection, among: sa.ColumnElement, keys: Sequence[str], *by: sa.ColumnElement
) -> list[tuple[dict[str, Any], tuple, int]]:
    """Each group's facts with these keys, its values of these columns, and how many people it has."""
    return _groups(connection.execute(_tally(among, keys, *by)), keys)


@lru_cache(64)
def _places(keys: tuple[str, ...]) -> sa.Select:
    """Kept, since building it takes as long as running it, and admission holds the database meanwhile."""
    person = respondents.c
    at_work = person.outcome.is_(None) & (person.page_since > sa.bindparam("since"))
    holding = ~person.preview & person.version.is_not(None) & ((person.outcome == "complete") | at_work)
    return _tally(holding & (person.number != sa.bindparam("but")), keys, person.version)


def _tally(among: sa.ColumnElement, keys: Sequence[str], *by: sa.ColumnElement) -> sa.Select:
    columns = [*(sa.cast(respondents.c.background[key], sa.Text) for key in keys), *by]
    each = sa.select(*(column.label(f"c{n}") for n, column in enumerate(columns))).where(among).subquery()
    return sa.select(sa.func.count(), *each.c).group_by(*each.c)


def _groups(rows: sa.Result, keys: Sequence[str]) -> list[tuple[dict[str, Any], tuple, int]]:
    return [
        (
            {key: json.loads(text or "null") for key, text in zip(keys, row, strict=False)},
            tuple(row[len(keys) :]),
            people,
        )
        for people, *row in rows.all()
    ]


def withdraw(connection: sa.Connection, respondent: Respondent, first: int) -> None:
    """Take back their answers from this one on."""
    connection.execute(
        answers.delete().where(answers.c.respondent == respondent.number, answers.c.task >= first)
    )


def readmit(connection: sa.Connection, respondent: Respondent) -> None:
    """Store the new start of somebody who was over quota, unless another request has done so."""
    changes = {name: getattr(respondent, name) for name in _SET_ON_RETURN}
    still_out = (respondents.c.key == respondent.key) & (respondents.c.outcome == "over_quota")
    still_out &= respondents.c.turns == respondent.turns
    connection.execute(respondents.update().where(still_out).values(changes))


def retire_panel_ids(database: Database, parameter: str) -> bool:
    """Keep the ids as an ordinary parameter of their links. False, and not done, if any has answers."""
    person = respondents.c
    with database.writing(alone=True) as connection:
        known = connection.execute(respondents.select().where(person.panel_id.is_not(None))).all()
        if connection.scalar(sa.select(sa.exists().where(person.panel_id.is_not(None), HAS_BEGUN))):
            return False
        for each in known:
            retired = {"panel_id": None, "link": {parameter: each.panel_id} | each.link}
            connection.execute(respondents.update().where(person.key == each.key).values(retired))
    return True
