import pytest
from django.test import Client
from django.utils import timezone

from accounts import tokens
from environments.variants import Tool, Tools
from episodes.showing import playground
from tests import rows
from tests.schemas import Trip

PAGE = "/envs/acme/quiz/playground/"
MINT = "/episodes/token/"


@pytest.fixture
def release(team):
    return rows.release(team.writer)


def test_the_token_only_plays_and_soon_goes(team):
    client = rows.browser(team.writer)
    key = client.post(MINT).json()["token"]
    assert tokens.holder(key).scopes == {"play"}
    first = team.writer.tokens.get(internal=True)
    assert first.expires_at <= timezone.now() + playground.TOKEN_LIFETIME

    team.writer.tokens.update(expires_at=timezone.now())
    client.post(MINT)
    assert team.writer.tokens.get() != first


def test_a_token_needs_a_login_and_a_post_from_the_hubs_own_page(team):
    forged = Client(enforce_csrf_checks=True)
    forged.force_login(team.writer)
    for client in (forged, rows.browser(), rows.program(team.writer, ["read"])):
        assert client.post(MINT).status_code == 403
    assert forged.get(MINT).status_code == 405
    assert not team.writer.tokens.filter(internal=True)


def test_the_address_chooses_the_task(team, release):
    client = rows.browser(team.outsider)
    context = client.get(PAGE, {"split": "test", "index": -1, "version": "1.0"}).context
    assert (context["split"].name, context["index"]) == ("test", 2)
    for bad in ("split=other", "index=3", f"index={10**30}"):
        assert client.get(f"{PAGE}?{bad}").status_code == 400
    for malformed in ("index=x", "split=%00", "episode=1"):
        assert client.get(f"{PAGE}?{malformed}").status_code == 422


def test_a_visitor_is_asked_to_log_in(team, release):
    assert "Log in to play" in rows.browser().get(PAGE).text


def test_only_its_player_resumes_an_episode_and_only_in_its_environment(team, release):
    rows.release(team.writer, "acme/other")
    query = {"episode": rows.episode(team.reader, release, status="running", reward=None).id}
    users = (team.reader, team.owner, team.outsider)
    assert [rows.browser(user).get(PAGE, query).status_code for user in users] == [200, 403, 404]
    assert rows.browser(team.reader).get("/envs/acme/other/playground/", query).status_code == 404


def test_a_great_many_tools_do_not_make_a_great_many_fields():
    schema = Trip.model_json_schema()
    forms = playground.forms(Tools([Tool(f"t{n}", "", schema) for n in range(200)]))
    assert (len(forms), len(forms[0].fields), forms[-1].fields) == (200, 11, None)
