"""The two commands, on hubs that are not running."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from hub.commands.backups import backup
from tests.backups.sites import Site, altered
from tests.hubs import eventually

pytestmark = pytest.mark.slow

NEXT_TOKEN = """
    INSERT INTO accounts_token (user_id, name, digest, prefix, scopes, internal, created_at)
    VALUES (1, '', '', '', '[]', false, '2025-01-01') RETURNING id"""
TABLES = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
# The command line, with an error just before or after the new database gets its name.
FAILING_AT_THE_END = """
from hub import disks
from rollyard._cli import main

def rename(draft, path):
    if {committed}:
        draft.replace(path)
    raise OSError("The reply was lost")

disks.rename = rename
main()
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("source"))
    site.python("-m", "tests.backups.contents", "fill")
    return site


@pytest.fixture(scope="module")
def archive(source):
    saved = source.operate("backup", source.folder)
    assert (saved["status"], saved["files"], saved["has_keys"]) == ("saved", 5, True)
    assert "holds the hub's secret key" in saved["warnings"][0]
    return Path(saved["path"])


@pytest.fixture
def target(tmp_path):
    return Site(tmp_path / "target")


def without_owners(manifest, members):
    members["tables/accounts_owner.jsonl"] = b""


@pytest.mark.services
def test_every_value_and_file_goes_to_postgresql_and_s3_and_back(
    source, archive, target, tmp_path, postgres, s3
):
    shared = Site(tmp_path / "shared", **postgres.variables(), **s3.variables())
    shared.operate("restore", archive)
    shared.operate("backup", tmp_path / "second.zip")
    target.operate("restore", tmp_path / "second.zip")
    original = source.contents()
    assert len(original["socialaccount.SocialAccount"]) == 1
    [(deleted,)] = source.query("SELECT max(id) + 1 FROM accounts_token")
    for site in (shared, target):
        assert site.contents() == original
        assert site.query(NEXT_TOKEN) == [(deleted + 1,)]
        for name in ("secret-key", "admin-token"):
            assert (site.data / name).read_text().strip() == (
                source.data / name
            ).read_text().strip()
            assert (site.data / name).stat().st_mode & 0o777 == 0o600
    assert "holds a hub already" in shared.refusal("restore", archive)
    assert "holds files already" in shared.refusal("restore", archive, **postgres.variables())


@pytest.mark.services
def test_a_failure_leaves_postgresql_and_the_bucket_empty(archive, tmp_path, postgres, s3):
    def with_a_long_name(manifest, members):
        name = "tables/accounts_token.jsonl"
        members[name] = members[name].replace(b'"Kept"', json.dumps("x" * 101).encode())

    site = Site(tmp_path / "shared", **postgres.variables(), **s3.variables())
    bucket = site.environ["AWS_STORAGE_BUCKET_NAME"]
    for change, reason in [
        (without_owners, "violates foreign key"),
        (with_a_long_name, "PostgreSQL refuses a value in accounts_token"),
    ]:
        assert reason in site.refusal("restore", altered(archive, tmp_path / "bad.zip", change))
        assert site.query(TABLES) == []
        assert s3.client().list_objects_v2(Bucket=bucket).get("Contents") is None


@pytest.mark.thorough
def test_a_failure_leaves_the_folder_empty_and_a_retry_works(archive, target, tmp_path):
    (cut := tmp_path / "cut.zip").write_bytes(archive.read_bytes()[:-100])
    assert "cut short" in target.refusal("restore", cut)
    orphans = altered(archive, tmp_path / "orphans.zip", without_owners)
    assert "invalid foreign key" in target.refusal("restore", orphans)
    assert "Nothing was restored" in target.refusal("restore", archive, largest_file=2_000_000)
    assert target.leftovers() == set()
    assert target.operate("restore", archive)["status"] == "restored"
    assert "holds a hub already" in target.refusal("restore", archive)


@pytest.mark.thorough
def test_a_restore_that_is_killed_leaves_no_hub_and_can_be_run_again(source, archive, target):
    command = [*target.program, "restore", archive, "--data", target.data]
    with subprocess.Popen(command, env=target.environ) as process:
        eventually((target.data / "files" / "restore-under-way").exists, 120)
        os.kill(process.pid, signal.SIGKILL)
    assert not (target.data / "hub.sqlite").exists()
    target.operate("restore", archive)
    steps = "SELECT * FROM episodes_step ORDER BY 1, 2"
    assert target.query(steps) == source.query(steps)
    assert not {name for name in target.leftovers() if "partial" in name or "under-way" in name}


def fail_at_the_end(site, archive, *, committed):
    usual = site.program
    site.program = [sys.executable, "-c", FAILING_AT_THE_END.format(committed=committed)]
    refusal = site.refusal("restore", archive)
    site.program = usual
    return refusal


@pytest.mark.thorough
def test_a_commit_that_seemed_to_fail_leaves_a_hub_with_its_files(source, archive, target):
    refusal = fail_at_the_end(target, archive, committed=True)
    assert target.contents()["environments.Release"] == source.contents()["environments.Release"]
    assert "may have been restored" in refusal
    assert "holds a hub already" in target.refusal("restore", archive)
    with target:
        assert not (target.data / "files" / "restore-under-way").exists()


@pytest.mark.thorough
def test_a_commit_that_did_fail_can_be_run_again(archive, target):
    fail_at_the_end(target, archive, committed=False)
    assert target.operate("restore", archive)["status"] == "restored"


def test_a_backup_onto_a_full_disk_leaves_only_the_last_good_one(source, archive, tmp_path):
    (last := tmp_path / "last.zip").write_bytes(archive.read_bytes())
    limit = last.stat().st_size - 1000
    refusal = source.refusal("backup", last, largest_file=limit)
    assert refusal.endswith("File too large. No backup was made.")
    assert (list(tmp_path.iterdir()), last.read_bytes()) == ([last], archive.read_bytes())


def test_a_folder_that_is_missing_does_not_become_a_file(source, tmp_path):
    done = CliRunner().invoke(backup, [f"{tmp_path}/nightly/", "--data", str(source.data)])
    assert (done.exit_code, "There is no folder" in done.output) == (2, True)


def test_a_restore_wants_the_key_that_the_hub_had(source, archive, target, tmp_path):
    key = (source.data / "secret-key").read_text().strip()
    source.operate("backup", keyless := tmp_path / "keyless.zip", "--no-keys")
    assert "made without the hub's secret key" in target.refusal("restore", keyless)
    assert "not the key" in target.refusal("restore", archive, ROLLYARD_SECRET_KEY="another")
    assert target.operate("restore", keyless, ROLLYARD_SECRET_KEY=key)["has_keys"] is False


def test_a_key_that_cannot_be_changed_takes_the_archives_as_an_old_one(source, archive, target):
    """As under Compose, which makes its own."""
    own, old = {"ROLLYARD_SECRET_KEY": "another"}, (source.data / "secret-key").read_text()
    assert "ROLLYARD_OLD_SECRET_KEYS" in target.refusal("restore", archive, **own)
    restored = target.operate("restore", archive, **own, ROLLYARD_OLD_SECRET_KEYS=old)
    assert restored["status"] == "restored"


def test_an_archive_from_earlier_migrations_is_loaded_and_then_migrated(source, target):
    """format-1.zip is never made again. It stands for those that users have kept."""
    target.operate("restore", Path(__file__).with_name("format-1.zip"), "--new-key")
    migrations = "SELECT app, name FROM django_migrations ORDER BY 1, 2"
    assert target.query(migrations) == source.query(migrations)
    assert target.query("SELECT count(*) FROM episodes_step") == [(9,)]
    jobs = "SELECT status, node FROM jobs_job ORDER BY 1"
    assert target.query(jobs) == [("queued", ""), ("succeeded", "")]
    assert len(target.contents()["auth.Permission"]) == len(source.contents()["auth.Permission"])
