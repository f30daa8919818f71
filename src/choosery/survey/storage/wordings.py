"""Every wording that the survey has been served with. Once stored, a version never changes."""

import time
from typing import Any

import sqlalchemy as sa

from choosery.survey.changes import wording_of
from choosery.survey.storage.database import Database
from choosery.survey.storage.schema import wordings


def read(connection: sa.Connection) -> list[sa.Row]:
    return list(connection.execute(wordings.select().order_by(wordings.c.version)))


def keep(database: Database, study: dict[str, Any]) -> int:
    """The version of this study's wording, which is stored if it is new."""
    with database.writing(alone=True) as connection:
        versions = {row.version: wording_of(row.study) for row in read(connection)}
        wording, new = wording_of(study), max(versions, default=0) + 1
        version = next((version for version, kept in versions.items() if kept == wording), new)
        if version == new:
            connection.execute(wordings.insert(), {"version": new, "since": time.time(), "study": study})
        return version
