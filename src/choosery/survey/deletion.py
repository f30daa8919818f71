"""Deleting one person's data, from the tables and then from the files that held them."""

import logging
import threading
import time

import sqlalchemy as sa

from choosery.survey.storage import launch
from choosery.survey.storage.database import Database, StorageError
from choosery.survey.storage.schema import fieldwork, respondents

log = logging.getLogger(__name__)

_RETRY_SECONDS = 1.0


class Deletions:
    def __init__(self, database: Database, id_parameter: str) -> None:
        self._database, self._retrying = database, threading.Lock()
        # An id is kept with its link while another parameter is the panel's.
        self._retired_id = respondents.c.link[id_parameter].as_string()

    def delete(self, receipt: str, *, number: int | None = None, panel_id: str | None = None) -> bool:
        """Remove all that is kept of one person, and the estimates that used them. False if there is none.

        ``receipt`` stands for the request, so that a double click succeeds twice.
        """
        by_id = (respondents.c.panel_id == panel_id) | (self._retired_id == panel_id)
        who = by_id if panel_id else respondents.c.number == number
        with self._database.writing(alone=True) as connection:
            if not connection.execute(respondents.delete().where(who)).rowcount:
                return connection.scalar(sa.select(fieldwork.c.deletion_receipt)) == receipt
            changes = {"estimates": None, "deletions": fieldwork.c.deletions + 1, "deletion_receipt": receipt}
            connection.execute(fieldwork.update().values(changes))
        self.finish()
        return True

    def finish(self) -> bool:
        """Whether the files are free of deleted data. If not, the attempts go on in the background."""
        if self._scrub():
            return True
        if self._retrying.acquire(blocking=False):
            threading.Thread(target=self._retry, daemon=True).start()
        return False

    def _scrub(self) -> bool:
        with self._database.reading() as connection:
            status = launch.status(connection)
        if status.scrubbed == status.deletions:
            return True
        if done := self._database.scrub():
            launch.update(self._database, scrubbed=status.deletions)
        return done

    def _retry(self) -> None:
        try:
            while not self._scrub():
                time.sleep(_RETRY_SECONDS)
        except StorageError as error:
            log.warning(f"Deleted data was not overwritten. {error}")
        finally:
            self._retrying.release()
