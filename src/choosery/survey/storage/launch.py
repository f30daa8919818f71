"""The one row that says what is in the field."""

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import sqlalchemy as sa

from choosery.core.provenance import CHOSEN_BY
from choosery.core.study import Study
from choosery.core.tasks import Tasks
from choosery.survey.records import without_nan
from choosery.survey.storage.database import Database
from choosery.survey.storage.schema import HAS_BEGUN, fieldwork, respondents, wordings

_LONGEST_FIT_SECONDS = 3600


@dataclass(frozen=True)
class Launch:
    edition: int
    signing_key: str
    """Signs cookies and forms, and keys the payoffs of lotteries."""
    seed: int
    study: dict[str, Any]
    design: dict[str, list] | None
    """The tasks made beforehand, from `packed`; or the lottery problems."""
    arm_designs: dict[str, dict[str, list] | None]
    """Likewise, by the arms that have their own."""
    layout: dict[str, list[str]] | None
    """The questions on each page. None from formats 1 to 3, where it follows from the study."""

    def fielded_study(self, source: str) -> Study:
        return Study.from_dict(self.study, source)

    def design_named(self, name: str) -> dict[str, list] | None:
        return self.arm_designs[name] if name else self.design

    def problems(self, name: str = "") -> list:
        return (self.design_named(name) or {})["problems"]

    def version_numbering(self, name: str = "") -> Callable[[int], int]:
        """What a design calls the version at each position. Any further ones are counted from 1."""
        given = [each for each in dict.fromkeys((self.design_named(name) or {}).get("version", ())) if each]
        return lambda position: given[position] if position < len(given) else position + 1

    def tasks(self, labels: tuple[str, ...], name: str = "") -> Tasks | None:
        if (design := self.design_named(name)) is None:
            return None
        context = {key: np.array(column) for key, column in design.items() if key != "values"}
        return Tasks.complete(np.array(design["values"], float), labels, **context)


def packed(design: Tasks | None) -> dict[str, list] | None:
    if design is None:
        return None
    kept = (name for name in ("version", "task", CHOSEN_BY) if name in design.context)
    return {"values": without_nan(design.values)} | {name: design.context[name].tolist() for name in kept}


def read(connection: sa.Connection) -> Launch | None:
    row = connection.execute(sa.select(*(fieldwork.c[each.name] for each in fields(Launch)))).first()
    return None if row is None else Launch(*row)


def has_begun(connection: sa.Connection) -> bool:
    """Whether anybody, previews aside, has consented."""
    return bool(connection.scalar(sa.select(sa.exists().where(~respondents.c.preview, HAS_BEGUN))))


def install(database: Database, launch: Launch) -> None:
    """Put a design in the field, unless another server or a respondent has got there first."""
    with database.writing(alone=True) as connection:
        edition = connection.scalar(sa.select(fieldwork.c.edition)) or 0
        if edition != launch.edition - 1 or has_begun(connection):
            return
        if edition:
            # Those who declined stay on record, with the wording that they declined.
            declined = ~respondents.c.preview & (respondents.c.turns > 0)
            connection.execute(respondents.delete().where(~declined))
            if not connection.scalar(sa.select(sa.exists().where(declined))):
                connection.execute(wordings.delete())
            connection.execute(fieldwork.update().values(vars(launch)))
        else:
            connection.execute(fieldwork.insert(), vars(launch) | {"paused": False, "secret": _new_secret()})


def update(database: Database, **changes: Any) -> None:
    with database.writing() as connection:
        connection.execute(fieldwork.update().values(**changes))


def status(connection: sa.Connection) -> sa.Row:
    """What changes during fieldwork."""
    changing = fieldwork.c["edition", "paused", "fit_started", "estimates", "deletions", "scrubbed"]
    return connection.execute(sa.select(*changing)).one()


def secret(database: Database) -> str:
    """What opens the dashboard. It is read for each request, as another process may replace it."""
    with database.reading() as connection:
        return connection.execute(sa.select(fieldwork.c.secret)).scalar_one()


def replace_secret(database: Database) -> None:
    update(database, secret=_new_secret())


def _new_secret() -> str:
    return secrets.token_urlsafe(24)


def keep_estimates(database: Database, estimates: dict[str, Any], deletions: int) -> None:
    """Unless somebody has been deleted since the fit began, when there had been this many deletions."""
    with database.writing() as connection:
        connection.execute(
            fieldwork.update().where(fieldwork.c.deletions == deletions).values(estimates=estimates)
        )


def claim_fit(database: Database) -> bool:
    """Whether this worker is the one to run the next fit."""
    now, started = time.time(), fieldwork.c.fit_started
    free = started.is_(None) | (started < now - _LONGEST_FIT_SECONDS)
    with database.writing() as connection:
        return bool(connection.execute(fieldwork.update().where(free).values(fit_started=now)).rowcount)
