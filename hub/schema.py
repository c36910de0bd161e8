"""Bring the database's tables up to this version, or check that they are."""

import contextlib
from collections.abc import Iterator

import click
from django.core.management import call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

MIGRATION_LOCK = 0x726F6C6C


def migrate() -> None:
    with reaching_the_database(), _one_at_a_time():
        _refuse_newer(MigrationLoader(connection))
        call_command("migrate", verbosity=0)
        call_command("createcachetable", verbosity=0)


def require_current() -> None:
    with reaching_the_database():
        executor = MigrationExecutor(connection)
    if not executor.loader.applied_migrations:
        raise click.ClickException("The database holds no hub. Start one with `rollyard up`.")
    _refuse_newer(executor.loader)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        raise click.ClickException("The database is out of date. `rollyard up` migrates it.")


def _refuse_newer(loader: MigrationLoader) -> None:
    """This version's code would write rows that a later version's tables do not expect."""
    squashed = {old for new in loader.replacements.values() for old in new.replaces}
    for app, name in sorted({*loader.applied_migrations} - {*loader.disk_migrations} - squashed):
        if app in loader.migrated_apps:  # An optional app may have been turned off.
            raise click.ClickException(
                f"The database is a newer Rollyard's: it has the migration {app}.{name}. "
                "Run that version, or restore a backup from before the upgrade."
            )


@contextlib.contextmanager
def reaching_the_database() -> Iterator[None]:
    try:
        if connection.vendor == "postgresql":  # Its pool would only say that it had waited.
            _try_connecting()
        yield
    except OperationalError as error:
        raise click.ClickException(f"The database cannot be used: {error}") from None


def _try_connecting() -> None:
    with connection.wrap_database_errors:
        connection.Database.connect(**connection.get_connection_params()).close()  # type: ignore[attr-defined]


@contextlib.contextmanager
def _one_at_a_time() -> Iterator[None]:
    """Several machines may run `rollyard up` together."""
    if connection.vendor != "postgresql":
        yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [MIGRATION_LOCK])
