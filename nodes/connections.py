"""A process has few connections to PostgreSQL, and each thread keeps the one that it took."""

import select
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from django.db import InterfaceError, OperationalError, connection

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# The database is away, and may be back.
ERRORS = (OperationalError, InterfaceError)


class DatabaseThreads(ThreadPoolExecutor):
    """Each keeps its connection from one query to the next, unless that has broken."""

    def submit(
        self,
        work: Callable[Arguments, Result],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Future[Result]:
        def run() -> Result:
            if _was_hung_up_on():
                connection.close()
            try:
                return work(*args, **kwargs)
            except ERRORS:
                connection.close()
                raise

        return super().submit(run)


def give_back() -> None:
    """Call before a long wait. The next query takes another, which is checked first."""
    if connection.vendor == "postgresql" and not connection.in_atomic_block:
        connection.close()


def _was_hung_up_on() -> bool:
    """An idle connection has nothing to read, but for a server's goodbye."""
    if connection.vendor != "postgresql" or connection.connection is None:
        return False
    if connection.connection.closed:
        return True
    poll = select.poll()
    poll.register(connection.connection.fileno(), select.POLLIN)
    return bool(poll.poll(0))
