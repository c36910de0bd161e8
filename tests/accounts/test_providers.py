"""Whole logins, over HTTP, against the stand-in in provider.py."""

import dataclasses
import re

import httpx
import pytest

from accounts import invitations, users
from accounts.models import Invitation, Role, User
from accounts.providers import configuration
from tests import rows
from tests.accounts.visitors import PASSWORD, log_of, name_of

HTTP = httpx.Client(trust_env=False)
both = pytest.mark.parametrize("kind", ["oidc", "github"])


def way_back(client, kind="oidc", **form):
    leaving = client.post(f"/accounts/{kind}/login/", form)
    address = leaving["Refresh"].removeprefix("0; url=")
    return HTTP.get(address).headers["Location"]


def through(client, kind="oidc", **form):
    return client.get(way_back(client, kind, **form), follow=True)


def choose(client, name):
    return client.post("/accounts/signup/name/", {"username": name}, follow=True)


@both
def test_a_closed_hub_refuses_a_stranger_even_with_a_users_name(provider, team, kind):
    provider.person = 7, "owner"
    page = through(client := rows.browser(), kind)
    assert (page.status_code, "No account here is connected" in page.text) == (403, True)
    choose(client, "stranger")
    assert (name_of(client), User.objects.count()) == ("", 4)


@both
def test_a_guest_signs_up_through_a_provider_and_logs_in_again(provider, team, kind):
    (client := rows.browser()).get(invitations.make(None, team.organisation, Role.WRITER)[1])
    assert 'value="new-comer"' in through(client, kind, next="/accounts/join/").text
    assert "is taken" in choose(client, "acme").text
    assert "You have joined acme" in choose(client, "comer").text
    assert team.organisation.memberships.get(user__username="comer").role == Role.WRITER
    assert not Invitation.objects.exists()

    page = through(later := rows.browser(), kind, next="/orgs/acme/")
    assert (name_of(later), page.request["PATH_INFO"]) == ("comer", "/orgs/acme/")


def test_an_invitation_revoked_on_the_way_admits_nobody(provider):
    (client := rows.browser()).get(invitations.make(None)[1])
    through(client)
    Invitation.objects.all().delete()
    assert (choose(client, "late").status_code, User.objects.count()) == (403, 0)


def test_only_the_provider_that_the_operator_trusts_admits_strangers(provider, settings):
    oidc, github = settings.LOGIN_PROVIDERS
    settings.LOGIN_PROVIDERS = [dataclasses.replace(oidc, signup_is_open=True), github]
    through(client := rows.browser())
    through(twin := rows.browser())
    choose(client, "trusted")
    assert name_of(client) == "trusted"
    assert choose(twin, "twin").status_code == 409
    assert through(rows.browser(), "github").status_code == 403
    assert rows.browser().get("/accounts/signup/").status_code == 403


@both
def test_a_user_connects_a_login_and_keeps_a_way_in(provider, team, kind):
    page = through(client := rows.browser(team.reader), kind, process="connect")
    disconnect = re.search(r"/accounts/logins/\d+/disconnect/", page.text)[0]
    through(elsewhere := rows.browser(), kind)
    assert name_of(elsewhere) == "reader"
    other = rows.browser(team.writer)
    assert "connected to another user" in through(other, kind, process="connect").text
    assert other.post(disconnect).status_code == 404

    assert "your only way to log in" in client.post(disconnect, follow=True).text
    assert client.get("/accounts/password/").url == "/accounts/password/set/"
    client.post("/accounts/password/set/", {"password1": PASSWORD, "password2": PASSWORD})
    client.post(disconnect)
    assert through(rows.browser(), kind).status_code == 403
    actions = [line.split()[1] for line in log_of(team.reader.owner)]
    assert actions == ["connected", "changed", "disconnected"]


def test_a_deactivated_user_is_refused(provider, team):
    through(rows.browser(team.reader), process="connect")
    users.set_active(team.reader, False)
    page = through(client := rows.browser())
    assert (page.status_code, "deactivated" in page.text, name_of(client)) == (403, True, "")


def test_a_login_that_goes_wrong_says_so(provider, team):
    through(rows.browser(team.reader), process="connect")
    client = rows.browser()
    assert "did not succeed" in client.get(way_back(rows.browser())).text  # Another's state.
    provider.audience = "another-client"
    assert "did not succeed" in through(client).text
    provider.person = None
    assert "was cancelled" in through(client).text
    provider.is_down = True
    assert client.post("/accounts/oidc/login/").status_code == 502
    assert name_of(client) == ""


def test_no_provider_is_loaded_unless_it_is_set_up():
    assert configuration.apps(configuration.providers({})) == []
    given = {"ROLLYARD_GITHUB_CLIENT_ID": "id", "ROLLYARD_GITHUB_CLIENT_SECRET": "secret"}
    (github,) = configuration.providers(given)
    assert "GITHUB_URL" not in github.for_allauth()  # That would mean Enterprise's API paths.
    assert not github.signup_is_open


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"CLIENT_ID": "id", "CLIENT_SECRET": "s"}, "ROLLYARD_OIDC_URL must be set"),
        ({"URL": "id.test", "CLIENT_ID": "id", "CLIENT_SECRET": "s"}, "must start with"),
        ({"URL": "https://a", "CLIENT_ID": "a", "CLIENT_SECRET": "a", "SIGNUP": "1"}, "open or"),
    ],
)
def test_a_provider_that_is_half_set_up_stops_the_start(given, named):
    with pytest.raises(ValueError, match=named):
        configuration.providers({f"ROLLYARD_OIDC_{key}": value for key, value in given.items()})
