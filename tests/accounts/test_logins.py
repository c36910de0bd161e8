import json
import os
import subprocess
import sys
import time

import pytest
from django.db import connection

from accounts import tokens, users
from accounts.models import User
from tests import rows
from tests.accounts.visitors import PASSWORD, log_in, name_of, sign_up


@pytest.fixture
def user(db):
    return User.objects.create_user("someone", password=PASSWORD)


def status(name, password=PASSWORD, **options):
    return log_in(rows.browser(), name, password, **options).status_code


@pytest.mark.parametrize("next", ["https://elsewhere.test/", "//elsewhere.test", "//[", "logout"])
def test_a_login_ignores_letter_case_and_leads_only_into_the_hub(user, next):
    form = {"username": " SomeOne ", "password": PASSWORD, "next": next}
    client = rows.browser()
    assert client.post("/accounts/login/", form).url == "/"
    assert name_of(client) == "someone"
    assert client.get("/accounts/logout/").status_code == 405
    client.post("/accounts/logout/")
    assert name_of(client) == ""


@pytest.mark.parametrize("name", ["", "a\0b", "x" * 500, "\u017fomeone", "a@b.test"])
def test_an_odd_name_is_only_a_failed_login(user, name):
    assert status(name) == 200


def test_guesses_at_one_account_are_counted_wherever_they_come_from(user, monkeypatch):
    for n in range(5):
        where = {"REMOTE_ADDR": f"192.0.2.{n}", "HTTP_HOST": f"n{n}.localhost"}
        assert status("SOMEONE" if n % 2 else "someone", "wrong", **where) == 200
    assert status("someone") == 429
    with connection.cursor() as cursor:  # Not in this process's memory.
        assert cursor.execute("SELECT count(*) FROM hub_cache").fetchone()[0]

    later = time.time() + 301
    monkeypatch.setattr(time, "time", lambda: later)
    assert status("someone") == 302


def test_logins_that_succeed_are_not_counted_as_guesses(user):
    assert {status("someone") for _ in range(6)} == {302}


@pytest.mark.parametrize(("proxies", "for_another"), [(0, 429), (1, 302)])
def test_an_address_is_throttled_and_only_a_trusted_proxy_names_it(
    user, settings, proxies, for_another
):
    settings.ALLAUTH_TRUSTED_PROXY_COUNT = proxies
    for n in range(20):
        assert status(f"guess-{n}", HTTP_X_FORWARDED_FOR=f"198.51.100.{n}, 192.0.2.1") == 200
    assert status("someone", HTTP_X_FORWARDED_FOR="192.0.2.1") == 429
    assert status("someone", HTTP_X_FORWARDED_FOR="192.0.2.2") == for_another


@pytest.mark.parametrize("forwarded", ["192.0.2.1", "unknown, 192.0.2.1"])
def test_a_request_that_went_round_a_proxy_can_still_log_in(user, settings, forwarded):
    settings.ALLAUTH_TRUSTED_PROXY_COUNT = 2
    assert status("someone", HTTP_X_FORWARDED_FOR=forwarded) == 302


@pytest.mark.parametrize(("url", "secure"), [("https://hub.test/", True), ("", False)])
def test_cookies_are_secure_when_the_public_address_is(url, secure):
    source = "from hub.settings import *; print([SESSION_COOKIE_SECURE, CSRF_COOKIE_SECURE])"
    environ = os.environ | {"ROLLYARD_PUBLIC_URL": url}
    printed = subprocess.check_output([sys.executable, "-c", source], env=environ, text=True)
    assert json.loads(printed.lower()) == [secure, secure]


def test_a_new_password_needs_the_old_one_and_ends_other_logins(user):
    here, there = rows.browser(user), rows.browser(user)
    new = {"password1": "nine loud kettles", "password2": "nine loud kettles"}
    assert "not your current" in here.post("/accounts/password/", new | {"oldpassword": "x"}).text
    changed = here.post("/accounts/password/", new | {"oldpassword": PASSWORD}, follow=True)
    assert "Your password is changed" in changed.text
    assert (name_of(here), name_of(there)) == ("someone", "")
    assert (status("someone"), status("someone", new["password1"])) == (200, 302)


@pytest.mark.parametrize("revoke", [False, True])
def test_a_reset_ends_logins_and_tokens_if_asked(user, revoke):
    client = rows.browser(user)
    keys = [tokens.issue(user, "Test", internal=internal) for internal in (False, True)]
    password = users.reset_password(user, revoke_tokens=revoke)
    assert (name_of(client), status("someone"), status("someone", password)) == ("", 200, 302)
    assert [tokens.holder(key) for key in keys] == [None if revoke else user] * 2


def test_a_deactivated_user_is_out_until_activated(user):
    client = rows.browser(user)
    users.set_active(user, False)
    assert (name_of(client), status("someone")) == ("", 200)
    users.set_active(user, True)
    assert status("someone") == 302


def test_sign_up_is_closed_until_the_operator_opens_it(db, settings):
    client = rows.browser()
    assert (sign_up(client).status_code, User.objects.count()) == (403, 0)
    assert "Sign up" not in client.get("/accounts/login/").text
    settings.SIGNUP_IS_OPEN = True
    assert "Sign up" in client.get("/accounts/login/").text
    sign_up(client, "NewComer")
    assert name_of(client) == "newcomer"
    assert not User.objects.get().is_superuser


@pytest.mark.parametrize(
    ("name", "password", "named"),
    [
        ("acme", PASSWORD, "is taken"),
        ("Owner", PASSWORD, "is taken"),
        ("orgs", PASSWORD, "is reserved"),
        ("a_b", PASSWORD, "not a valid name"),
        ("né", PASSWORD, "not a valid name"),
        ("fresh", "password123", "too common"),
    ],
)
def test_sign_up_says_what_is_wrong(team, settings, name, password, named):
    settings.SIGNUP_IS_OPEN = True
    assert named in sign_up(rows.browser(), name, password).text
    assert User.objects.count() == 4
