from datetime import timedelta

import pytest
from django.core.exceptions import ValidationError
from django.test import Client

from accounts import tasks, tokens
from accounts.models import Token, User
from rollyard import HubError
from tests import rows
from tests.accounts.visitors import log_of

pytestmark = pytest.mark.django_db


def test_only_a_hash_of_a_token_is_stored():
    user = User.objects.create_user("someone")
    key = tokens.issue(user, "Laptop")
    assert key[9:] not in str(list(Token.objects.values_list()))
    assert (tokens.holder(key), tokens.holder(key[:-1])) == (user, None)


def test_a_deactivated_users_tokens_stop_working():
    key = tokens.issue(User.objects.create_user("someone", is_active=False), "Laptop")
    assert tokens.holder(key) is None


@pytest.mark.parametrize("name", ["envs", "api", "Upper", "a/b", "a--b", "-a", "x" * 65])
def test_an_owner_cannot_take_a_reserved_or_odd_name(name):
    with pytest.raises(ValidationError):
        User.objects.create_user(name)


def test_the_page_makes_a_token_with_the_chosen_scopes_and_expiry(team):
    client, form = rows.browser(team.reader), {"name": "trainer", "lifetime": 7}
    assert "at least one scope" in client.post("/accounts/tokens/", form).text
    key = client.post("/accounts/tokens/", form | {"scopes": ["play"]}).context["key"]
    token = Token.objects.get()
    assert round((token.expires_at - token.created_at) / timedelta(days=1)) == 7
    me = Client().get("/api/v1/me", headers={"X-API-Key": key}).json()
    assert (me["name"], me["scopes"]) == ("reader", ["read", "play"])
    assert me["owners"] == [
        {"name": "reader", "kind": "user", "role": "owner"},
        {"name": "acme", "kind": "organisation", "role": "reader"},
    ]
    client.post(f"/accounts/tokens/{token.id}/revoke/")
    assert [line.split()[1] for line in log_of(team.reader.owner)] == ["made", "revoked"]


def test_a_token_never_makes_a_stronger_one(team):
    parent = tokens.issue(team.owner, "Parent", ["admin"], timedelta(days=1))
    client = Client(headers={"X-API-Key": parent})

    def make(client, scopes, **more):
        wanted = {"name": "child", "scopes": scopes, **more}
        return client.post("/api/v1/tokens", wanted, "application/json")

    assert make(client, ["play"]).status_code == 403
    assert make(rows.program(team.owner, ["write"]), ["read"]).status_code == 403
    assert make(client, ["read"], days=10**30).status_code == 422
    for more in ({}, {"days": 30}):
        child = tokens.holder(make(client, ["write"], **more).json()["token"])
        assert child.token_expires_at == tokens.holder(parent).token_expires_at
    with pytest.raises(HubError, match="'admin'"):
        tokens.issue(child, "For a job", ["admin"], internal=True)


def test_internal_tokens_are_neither_listed_nor_logged_nor_revoked(team):
    tokens.issue(team.owner, "For the playground", internal=True)
    hidden = Token.objects.get()
    assert log_of(team.owner.owner) == []
    assert "playground" not in rows.browser(team.owner).get("/accounts/tokens/").text
    client = rows.program(team.owner)
    (own,) = client.get("/api/v1/tokens").json()["results"]
    assert client.delete(f"/api/v1/tokens/{hidden.id}").status_code == 404
    assert rows.program(team.writer).delete(f"/api/v1/tokens/{own['id']}").status_code == 404
    assert client.delete(f"/api/v1/tokens/{own['id']}").status_code == 204
    assert client.get("/api/v1/me").status_code == 401


def test_the_sweep_clears_expired_tokens_and_leaves_a_week_to_notice(team):
    for name, days in [("live", 1), ("just expired", -1), ("long expired", -8), ("endless", 0)]:
        for internal in (False, True):
            tokens.issue(team.owner, name, lifetime=timedelta(days=days), internal=internal)
    tasks.sweep()
    assert set(Token.objects.values_list("name", "internal")) == {
        *((name, internal) for name in ("live", "endless") for internal in (False, True)),
        ("just expired", False),
    }
