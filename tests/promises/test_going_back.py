import click
import pytest
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from hub import schema


@pytest.mark.parametrize("start", [schema.migrate, schema.require_current])
def test_a_database_that_a_later_version_has_migrated_is_refused(db, start):
    MigrationRecorder(connection).record_applied("episodes", "9999_later")
    with pytest.raises(click.ClickException, match=r"newer Rollyard's.*episodes\.9999_later"):
        start()


def test_the_migrations_of_an_app_that_was_turned_off_are_no_obstacle(db):
    MigrationRecorder(connection).record_applied("optional", "0001_initial")
    assert schema.require_current() is None
