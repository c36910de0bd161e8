"""The settings that follow from an https address, and secrets that come from files."""

import os
import subprocess
import sys

import pytest

from hub import places, production, secretfiles
from tests.hubs import ROOT, Hub

BEHIND_A_PROXY = {"ROLLYARD_PUBLIC_URL": "https://hub.test", "ROLLYARD_TRUSTED_PROXIES": "1"}
STRONG = "0123456789abcdef" * 4


def check_deploy(**variables):
    command = [sys.executable, ROOT / "manage.py", "check", "--deploy", "--fail-level", "WARNING"]
    environ = os.environ | {"DJANGO_SETTINGS_MODULE": "hub.settings"} | variables
    return subprocess.run(command, env=environ, capture_output=True, text=True)


def test_djangos_deployment_check_passes_with_an_https_address_and_a_proxy():
    checked = check_deploy(**BEHIND_A_PROXY, ROLLYARD_HOST="0.0.0.0")
    assert checked.returncode == 0, checked.stderr
    assert "no issues (1 silenced)" in checked.stdout


def test_a_weak_key_keeps_an_https_hub_from_loading(tmp_path):
    (tmp_path / "key").write_text("hunter2\n")
    checked = check_deploy(**BEHIND_A_PROXY, ROLLYARD_SECRET_KEY_FILE=str(tmp_path / "key"))
    assert (checked.returncode, "openssl rand" in checked.stderr) == (1, True)
    assert "hunter2" not in checked.stderr


@pytest.mark.parametrize("key", [STRONG[:49], "abab" * 20, f"django-insecure-{STRONG}"])
def test_what_django_calls_weak_is_refused(key):
    with pytest.raises(ValueError, match="ROLLYARD_SECRET_KEY"):
        production.require_safe(key, debug=False)


def test_debugging_is_refused():
    production.require_safe(STRONG, debug=False)
    with pytest.raises(ValueError, match="ROLLYARD_DEBUG"):
        production.require_safe(STRONG, debug=True)


@pytest.mark.parametrize(
    ("given", "origin"),
    [
        ("", ""),
        ("HTTPS://Hub.Test:443/", "https://hub.test"),
        (" https://hub.test:8443\n", "https://hub.test:8443"),
        ("http://[::1]:80", "http://[::1]"),
        ("https://bücher.test", "https://xn--bcher-kva.test"),
    ],
)
def test_the_public_address_is_spelled_as_a_browser_would(given, origin):
    assert places.public_url(given) == origin


@pytest.mark.parametrize(
    "given",
    ["hub.test", "ftp://hub.test", "https://", "https://x.test/hub", "https://x:y", "http://a:b@x"],
)
def test_an_address_that_cannot_work_is_refused(given):
    with pytest.raises(ValueError, match="a scheme and a host"):
        places.public_url(given)


def test_a_hub_that_knows_its_name_answers_to_no_other():
    assert places.host_names("0.0.0.0", "") == ["*"]
    names = places.host_names("0.0.0.0", "https://hub.test:8443", "10.0.0.7")
    assert set(names) == {"hub.test", "10.0.0.7", ".localhost", "127.0.0.1", "[::1]"}


@pytest.mark.parametrize(
    ("host", "url", "private"),
    [
        ("127.0.0.1", "", True),
        ("127.0.0.1", "http://localhost:9000", True),
        ("127.0.0.1", "https://hub.test", False),
        ("0.0.0.0", "http://localhost:9000", False),
    ],
)
def test_a_hub_behind_a_proxy_is_not_private(host, url, private):
    assert places.is_private(host, url) is private


@pytest.mark.parametrize(
    "name", ["DATABASE_URL", "AWS_SECRET_ACCESS_KEY", "ROLLYARD_OIDC_CLIENT_SECRET"]
)
@pytest.mark.parametrize("content", [b"a secret", b"a secret\r\n", b"\xef\xbb\xbfa secret\n"])
def test_a_secret_comes_from_its_file(name, content, tmp_path):
    (tmp_path / "secret").write_bytes(content)
    others = {"SSL_CERT_FILE": "/absent", "AWS_CONFIG_FILE": "/absent", "REDIS_URL_FILE": ""}
    environ = others | {f"{name}_FILE": str(tmp_path / "secret"), name: ""}
    for _ in ("the supervisor", "its child"):
        secretfiles.load(environ)
        assert environ == others | {name: "a secret"}


@pytest.mark.parametrize(
    ("content", "complaint"),
    [(None, "no file"), (b"\n", "empty"), (b"\xff\xfek\0", "UTF-8"), (b"k\0e\0y\0", "UTF-8")],
)
def test_a_file_with_no_secret_in_it_is_refused_and_not_named(content, complaint, tmp_path):
    if content is not None:
        (tmp_path / "hunter2").write_bytes(content)
    with pytest.raises(ValueError, match=complaint) as refusal:
        secretfiles.load({"REDIS_URL_FILE": str(tmp_path / "hunter2")})
    assert "hunter2" not in str(refusal.value)


def printed(folder, expression, **given):
    code = f"from hub.variables import *; print({expression})"
    variables = os.environ | given | {"ROLLYARD_DATA": str(folder)}
    return subprocess.check_output([sys.executable, "-c", code], env=variables, text=True).split()


def test_a_secret_may_start_with_a_dollar(tmp_path):
    """As one in fifty of the keys that the hub makes do, and other nodes are then given."""
    names, secret = ("SECRET_KEY", "METRICS_TOKEN", "AUTOSCALER_TOKEN"), f"${STRONG}"
    given = {f"ROLLYARD_{name}": secret for name in names}
    assert printed(tmp_path, ", ".join(names), **given) == [secret] * 3
    assert printed(tmp_path, "SECRET_KEY", ROLLYARD_SECRET_KEY="$OTHER", OTHER=STRONG) == [STRONG]


def test_the_key_that_stood_in_for_such_a_secret_still_opens_what_it_closed(tmp_path):
    (tmp_path / "secret-key").write_text("stood-in\n")
    keys = printed(tmp_path, "SECRET_KEY, *SECRET_KEY_FALLBACKS", ROLLYARD_SECRET_KEY=f"${STRONG}")
    assert keys == [f"${STRONG}", "stood-in"]


def test_a_secret_given_twice_is_refused():
    with pytest.raises(ValueError, match="both set"):
        secretfiles.load({"REDIS_URL": "redis://one", "REDIS_URL_FILE": "/another"})


@pytest.mark.slow
def test_with_no_sandbox_a_hub_does_not_start_behind_a_proxy(tmp_path):
    hub = Hub(tmp_path, **BEHIND_A_PROXY, ROLLYARD_SANDBOX="process")
    with pytest.raises(AssertionError, match="serves only this machine"), hub:
        pass
