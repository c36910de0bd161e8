import time
from collections.abc import Callable
from typing import Any

import psycopg
from django.db import DataError
from django.db.backends.postgresql import base
from psycopg_pool import ConnectionPool, PoolTimeout

REST_SECONDS = 0.5


class DatabaseWrapper(base.DatabaseWrapper):
    pool: Any
    _unreachable_until = _reached_at = 0.0  # For all threads.

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.execute_wrappers.append(_replacing_nul)

    def get_new_connection(self, conn_params: Any) -> Any:
        """In an outage each try takes seconds, and callers in a queue would add them up."""
        if (began := time.monotonic()) < self._unreachable_until:
            raise psycopg.OperationalError("The database could not be reached a moment ago.")
        try:
            connection = self._live_connection(conn_params)
        except PoolTimeout:
            if self._reached_at < began:  # Or the outage ended while this one waited.
                DatabaseWrapper._unreachable_until = time.monotonic() + REST_SECONDS
            raise
        DatabaseWrapper._unreachable_until, DatabaseWrapper._reached_at = 0.0, time.monotonic()
        return connection

    def _live_connection(self, conn_params: Any) -> Any:
        """Pass over the connections that a restart has broken.

        The pool's own check rests ever longer after each, and so times out on the fourth.
        """
        for _ in range(self.pool.max_size if self.pool else 0):
            connection = super().get_new_connection(conn_params)
            try:
                ConnectionPool.check_connection(connection)
            except psycopg.Error:
                connection.close()
                self.pool.putconn(connection)
            else:
                return connection
        return super().get_new_connection(conn_params)


def _replacing_nul(execute: Callable[..., Any], sql: str, values: Any, *more: Any) -> Any:
    """No text here can hold NUL. With U+FFFD in its place a name matches nothing, as on SQLite.

    psycopg refuses before it sends anything, so the transaction is unharmed.
    """
    try:
        return execute(sql, values, *more)
    except DataError as error:
        if getattr(error.__cause__, "sqlstate", None) or "NUL" not in str(error):
            raise
    return execute(sql, _without_nul(values), *more)


def _without_nul(value: Any) -> Any:
    match value:
        case str():
            return value.replace("\0", "\ufffd")
        case list() | tuple():
            return [_without_nul(each) for each in value]
    return value
