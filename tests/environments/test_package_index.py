"""An owner's index, request by request."""

import asyncio
import hashlib
import io
import zipfile

import pytest
from django.test import Client

from accounts import tokens
from accounts.models import Scope
from environments import downloads, yanking
from environments.index import views
from environments.index.documents import HTML, JSON
from environments.index.installing import install_command
from environments.models import Distribution, Environment
from tests import rows
from tests.distributions import installer, post, publish, sdist, wheel

WHEEL = wheel(more="Requires-Python: >=3.9\nRequires-Dist: six")
SHA256 = hashlib.sha256(WHEEL.content).hexdigest()
METADATA = zipfile.ZipFile(io.BytesIO(WHEEL.content)).read("kit-1.0.dist-info/METADATA")
FILE = f"/pypi/acme/files/{WHEEL.filename}"
PATHS = "/pypi/acme/simple/kit/", FILE, f"{FILE}.metadata"
ANSWERS = {"kit/server.py": "", "kit/rollyard.toml": "tasks.private = ['answer']"}


def statuses(client):
    return {client.get(path).status_code for path in PATHS}


def test_the_json_page_has_what_installers_read(team, client):
    publish(team.writer, WHEEL)
    yanking.yank(team.writer, publish(team.writer, sdist(version="0.9")), "Broken.")
    response = client.get(PATHS[0], headers={"Accept": f"{JSON}, {HTML}; q=0.1, text/html; q=0.01"})
    assert (response["Content-Type"], "Accept" in response["Vary"]) == (JSON, True)
    page = response.json()
    assert (page["meta"], page["versions"]) == ({"api-version": "1.1"}, ["0.9", "1.0"])
    assert (page["files"][0]["yanked"], page["files"][0]["core-metadata"]) == ("Broken.", False)
    assert page["files"][1].pop("upload-time").endswith("Z")
    assert page["files"][1] == {
        "filename": WHEEL.filename,
        "url": f"../../files/{WHEEL.filename}",
        "hashes": {"sha256": SHA256},
        "size": len(WHEEL.content),
        "requires-python": ">=3.9",
        "core-metadata": {"sha256": hashlib.sha256(METADATA).hexdigest()},
        "yanked": False,
    }
    assert client.get(PATHS[2]).content == METADATA


def test_html_is_the_default_and_escapes_what_authors_wrote(team, client):
    yanking.yank(team.writer, publish(team.writer, WHEEL), '"><script>')
    assert (
        f'<a href="../../files/{WHEEL.filename}#sha256={SHA256}" data-requires-python="&gt;=3.9" '
        f'data-core-metadata="sha256={hashlib.sha256(METADATA).hexdigest()}" '
        'data-yanked="&quot;&gt;&lt;script&gt;">'
    ) in client.get(PATHS[0]).text
    assert "<script" not in client.get(PATHS[0]).text
    assert '<a href="kit/">kit</a>' in client.get("/pypi/acme/simple/").text
    assert client.get(PATHS[0], headers={"Accept": "image/png"}).status_code == 406


def test_other_spellings_are_redirected(team, client):
    assert client.get("/pypi/Acme/simple/My_Kit/").url == "/pypi/acme/simple/my-kit/"
    assert client.get("/pypi/acme/simple/kit").url == PATHS[0]


def test_a_file_is_streamed_as_an_attachment_that_no_shared_cache_keeps(team, client, monkeypatch):
    async def chunks(response):
        return [chunk async for chunk in response]

    monkeypatch.setattr(views, "CHUNK", 100)
    monkeypatch.setattr(downloads, "TURN_BYTES", 100)
    publish(team.writer, WHEEL)
    response = client.get(FILE)
    sent = asyncio.run(chunks(response))
    assert (response.is_async, len(sent[0]), b"".join(sent)) == (True, 100, WHEEL.content)
    assert response["Content-Disposition"] == f'attachment; filename="{WHEEL.filename}"'
    assert "private" in response["Cache-Control"]
    assert client.head(FILE)["Content-Length"] == str(len(WHEEL.content))


@pytest.mark.parametrize(
    ("file", "private", "expected"),
    [
        (WHEEL, False, [200, 200, 200, 200]),
        (WHEEL, True, [200, 200, 404, 401]),
        (wheel(more="Classifier: Private :: Do Not Upload"), False, [200, 200, 404, 401]),
        (wheel(files=ANSWERS), False, [200, 404, 404, 401]),
    ],
    ids=["public", "private", "classified", "answers"],
)
def test_who_may_install(team, file, private, expected):
    publish(team.writer, file, private=private)
    clients = [installer(user) for user in (team.writer, team.reader, team.outsider, None)]
    assert [statuses(client) for client in clients] == [{status} for status in expected]
    listed = ["kit/" in client.get("/pypi/acme/simple/").text for client in clients]
    assert listed == [status == 200 for status in expected]


def test_rights_are_todays_membership_crossed_with_the_tokens_scopes(team):
    publish(team.writer, wheel(files=ANSWERS))
    assert statuses(installer(team.writer, [Scope.READ])) == {404}
    assert statuses(client := installer(team.writer)) == {200}
    team.organisation.memberships.filter(user=team.writer).delete()
    assert (statuses(client), post(client, sdist()).status_code) == ({404}, 403)


@pytest.mark.parametrize("upstream", ["", "http://127.0.0.1:9/simple"])
def test_a_private_name_looks_like_one_that_is_not_there(team, settings, upstream):
    def reply(client, path):
        response = client.get(path)
        return response.status_code, response.content, response.get("WWW-Authenticate")

    settings.UPSTREAM_INDEX = upstream
    publish(team.writer, WHEEL, private=True)
    for client in (installer(None), installer(team.outsider)):
        for path in PATHS:
            assert reply(client, path) == reply(client, path.replace("kit", "kat"))
    assert reply(installer(None), PATHS[0])[::2] == (401, 'Basic realm="Rollyard"')


def test_only_names_that_are_not_the_owners_go_upstream(team, settings, client):
    def sent_to(client, name):
        return client.get(f"/pypi/acme/simple/{name}/").get("Location")

    settings.UPSTREAM_INDEX = "http://operator:secret@127.0.0.1:9/simple"
    publish(team.writer, wheel(files=ANSWERS))
    rows.release(team.writer, "acme/six")
    assert (sent_to(client, "six"), sent_to(client, "kit")) == (
        "http://127.0.0.1:9/simple/six/",
        None,
    )
    rows.release(team.writer, "acme/secret", private=True)
    member = installer(team.reader)
    assert [bool(sent_to(member, name)) for name in ("six", "kit", "secret")] == [
        True,
        False,
        False,
    ]


def test_a_token_goes_in_any_usual_header_and_a_bad_one_is_401(team, client):
    publish(team.writer, WHEEL, private=True)
    bearer = Client(headers={"Authorization": f"Bearer {tokens.issue(team.reader, 'Test')}"})
    assert statuses(bearer) == statuses(rows.browser(team.reader)) == {200}
    Environment.objects.update(private=False)
    for header in ("Basic YTpi", "Basic /w==", "Basic é", "Bearer nothing"):
        assert statuses(Client(headers={"Authorization": header})) == {401}


@pytest.mark.parametrize("end", ["", "/", "/legacy", "/legacy/"])
def test_an_upload_is_never_redirected_and_needs_no_csrf_token(team, end):
    client = installer(team.writer)
    client.handler.enforce_csrf_checks = True
    assert [post(client, WHEEL, f"/pypi/acme{end}").status_code for _ in range(2)] == [200, 200]
    assert Distribution.objects.get().sha256 == SHA256


def test_an_upload_needs_a_writers_token_and_a_cookie_will_not_do(team):
    clients = [
        *(installer(None), rows.browser(team.writer)),
        *(installer(team.outsider), installer(team.reader), installer(team.writer, [Scope.READ])),
    ]
    assert [post(client, WHEEL).status_code for client in clients] == [401, 401, 403, 403, 403]
    assert not Environment.objects.exists()


@pytest.mark.parametrize(
    ("file", "fields", "status", "reason"),
    [
        *(
            (WHEEL, {f"{name}_digest": "0" * 64}, 400, f"the form's {name}_digest")
            for name in ("sha256", "blake2_256", "md5")
        ),
        (WHEEL, {"name": "other"}, 400, "the form says 'other 1.0'"),
        (WHEEL, {"version": "1\0"}, 400, "the form says"),
        (WHEEL, {":action": "submit"}, 400, ":action file_upload"),
        (WHEEL, {"content": "text"}, 400, "one file as content"),
        (WHEEL._replace(filename="kit.zip"), {}, 400, "not the name of a wheel"),
        (wheel(version="1.0+local"), {}, 400, "not a valid version"),
        (wheel(), {}, 409, "with other bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refused_upload_has_a_distinct_status_and_plain_text(team, file, fields, status, reason):
    publish(team.writer, WHEEL)
    response = post(installer(team.writer), file, **fields)
    assert (response.status_code, reason in response.text) == (status, True), response.text
    assert response["Content-Type"].startswith("text/plain")


def test_the_form_is_not_believed_and_a_warning_is_passed_on(team):
    file = wheel(files={"hook.pth": "import kit"}, more="Summary: Its own.")
    response = post(
        installer(team.writer), file, name="KIT", summary="Forged.", requires_python="<3"
    )
    stored = Distribution.objects.get()
    assert (stored.release.description, stored.requires_python) == ("Its own.", "")
    listed = rows.program(team.reader).get("/api/v1/environments/acme/kit/releases/1.0").json()
    (warning,) = listed["distributions"][0]["warnings"]
    assert f"Warning: {warning}" in response.text
    assert f"Warning: {warning}" in stored.release.job.log_after()[0]


def test_the_install_command_names_a_wheel_by_address_and_hash(team):
    assert install_command("http://hub", publish(team.writer, sdist())) == ""
    publish(team.writer, wheel(tag="cp311-abi3-win_amd64"))
    command = install_command("http://hub", publish(team.writer, WHEEL))
    assert command == f"pip install 'http://hub{FILE}#sha256={SHA256}'"
