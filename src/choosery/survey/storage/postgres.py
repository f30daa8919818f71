"""Connections to PostgreSQL that work through a pooler, and give up on a server that has gone silent."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus


class TimedConnection(psycopg.Connection):
    """TCP's own timeouts never notice a peer that is frozen, nor a proxy that has lost its server."""

    seconds: float
    """How long one statement may take."""

    @contextmanager
    def waiting(self, seconds: float) -> Iterator[None]:
        usual, self.seconds = self.seconds, seconds
        try:
            yield
        finally:
            self.seconds = usual

    def wait(self, gen: Any, *arguments: Any, **options: Any) -> Any:
        try:
            return super().wait(gen, *arguments, **{"timeout": self.seconds} | options)
        except psycopg.OperationalError:
            if self.pgconn.transaction_status == TransactionStatus.ACTIVE:
                # The reply may still come, so the connection cannot serve anybody else.
                self.close()
            raise


def connect(seconds: int, *arguments: Any, **options: Any) -> TimedConnection:
    # A prepared statement belongs to one session, and a pooler may give each transaction another.
    connection = TimedConnection.connect(*arguments, prepare_threshold=None, **options)
    connection.seconds = seconds
    return connection
