"""How much the database does, without a clock."""

import contextlib

from django.db import connection

from episodes.finding.index.postgresql import statements


@contextlib.contextmanager
def counting_work():
    """Gives a list that then has an item for every ten instructions, or for each step read."""
    ticks = []
    if connection.vendor == "sqlite":
        connection.connection.set_progress_handler(lambda: ticks.append(1), 10)
        yield ticks
        connection.connection.set_progress_handler(None, 0)
        return
    sql = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = %s"
    [(before,)] = statements.run(sql, ["episodes_step"])
    yield ticks
    [(after,)] = statements.run(sql, ["episodes_step"])
    ticks += [1] * (after - before)
