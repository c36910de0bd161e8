"""`rollyard login` and `logout` against a real hub, and the operator's commands."""

import json

import pytest
from click.testing import CliRunner

from accounts import addresses, tokens
from accounts.models import Role, User
from hub import running
from hub.commands import base, users
from rollyard import _credentials
from rollyard._cli import Commands
from rollyard._commands.login import login
from rollyard._commands.logout import logout
from rollyard._credentials import Credentials
from tests import rows
from tests.accounts.visitors import log_in, sign_up


@pytest.fixture(autouse=True)
def config(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    return tmp_path / "rollyard/credentials.json"


def run(*arguments, **options):
    cli = Commands(commands=[login, logout, users.user])
    return CliRunner().invoke(cli, arguments, catch_exceptions=False, **options)


@pytest.fixture
def operate(team, settings, monkeypatch):
    """Run a `rollyard user` command on this process's database, which Django has loaded."""
    (settings.DATA_DIR / "hub.sqlite").touch()
    monkeypatch.setattr(base, "load_django", lambda **options: None)
    return lambda *arguments: run("user", *arguments, "--json")


def test_login_checks_a_token_before_it_replaces_the_saved_one(hub, admin, config):
    _credentials.save(before := Credentials("http://127.0.0.1:9", "old"))
    refused = run("login", hub.url, input="ry_wrong\n")
    assert (refused.exit_code, "not valid" in refused.stderr) == (1, True)
    assert _credentials.find() == before

    done = run("login", f"{hub.url}/", "--json", input=f"{admin.token}\r\n")
    assert json.loads(done.stdout)["name"] == "admin"
    assert "replaces your login to http://127.0.0.1:9" in done.stderr
    assert _credentials.find() == (hub.url, admin.token)
    assert config.stat().st_mode & 0o777 == 0o600
    assert "wins over" in run("login", input=admin.token, env={"ROLLYARD_TOKEN": "x"}).stderr

    assert (run("logout").exit_code, config.exists()) == (0, False)
    assert "No login" in run("logout").stdout


@pytest.mark.parametrize(
    ("url", "token"),
    [
        ("", "ry_a"),
        ("hub.test", "ry_a"),
        ("http://127.0.0.1:9", ""),
        ("http://127.0.0.1:9", "é\n1"),
    ],
)
def test_login_without_an_address_or_a_token_is_a_wrong_call(config, url, token):
    assert (run("login", url, input=token).exit_code, config.exists()) == (2, False)


def test_up_replaces_its_own_login_and_a_dead_one_but_not_a_chosen_one(team, settings):
    (settings.DATA_DIR / "admin-token").write_text("admin's")
    here, there = settings.HUB_URL, "https://hub.test"
    valid = tokens.issue(team.reader, "Test")
    for url, token, chosen, is_kept in [
        (there, "theirs", False, False),
        (there, "theirs", True, True),
        (here, valid, True, True),
        (here, "from a wiped hub", True, False),
    ]:
        _credentials.save(Credentials(url, token), chosen=chosen)
        assert running._save_credentials() == (url if is_kept else "")
        assert _credentials.find() == ((url, token) if is_kept else (here, "admin's"))


def test_the_operator_invites_to_the_address_that_the_hub_runs_at(operate, team, settings):
    settings.HUB_URL = "http://127.0.0.1:9000"
    addresses.note_hub_url()
    settings.HUB_URL = "http://127.0.0.1:8000"
    link = json.loads(operate("invite", "--org", "acme", "--role", "owner").stdout)["link"]
    assert link.startswith("http://127.0.0.1:9000/accounts/join/")
    (client := rows.browser()).get(link)
    sign_up(client)
    assert team.organisation.memberships.get(user__username="newcomer").role == Role.OWNER


def test_the_operator_resets_and_deactivates(operate):
    password = json.loads(operate("reset-password", "owner").stdout)["password"]
    assert "acme has no active owner" in operate("deactivate", "owner").stderr
    assert not User.objects.get(username="owner").is_active
    operate("activate", "owner")
    assert log_in(rows.browser(), "owner", password).status_code == 302


def test_the_operator_sets_a_quota_and_gives_it_back_to_the_default(operate):
    operate("quota", "reader", "--live-episodes", "0", "--storage-mb", "5", "--devices", "2")
    shown = json.loads(operate("quota", "reader", "--storage-mb", "default").stdout)
    assert shown == {"owner": "reader", "live_episodes": 0, "storage_mb": "default", "devices": 2}


@pytest.mark.parametrize(
    ("call", "status", "named"),
    [
        ("add acme", 1, "is taken"),
        ("deactivate acme", 1, "no user 'acme'"),
        ("invite --org reader", 1, "only an organisation"),
        ("invite --role owner", 2, "needs --org"),
        ("quota nobody", 1, "no user or organisation"),
        ("quota acme --live-episodes 1", 1, "against their player"),
        ("quota acme --storage-mb 99999999999", 2, "not in the range"),
    ],
)
def test_a_mistake_of_the_operators_is_named(operate, call, status, named):
    result = operate(*call.split())
    assert (result.exit_code, named in result.output) == (status, True)
