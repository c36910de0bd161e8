import html
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from environments import yanking
from tests import rows


def described(user, name, description="", task_type="other", tags=(), **options):
    manifest = f'description = "{description}"\ntask_type = "{task_type}"\ntags = {list(tags)}'
    return rows.release(user, name, files={"rollyard.toml": manifest}, **options)


@pytest.fixture
def shelf(team):
    described(team.writer, "acme/chess", "Mate in two.", "game", ["logic", "board"])
    described(team.outsider, "outsider/sums", "100% harder than chess.", tags=["logic-gates"])
    described(team.outsider, "outsider/go", "Stones.", "game", ["board"])
    described(team.writer, "acme/merger", "Secret plan.", "tool-use", ["takeover"], private=True)


def on_page(user, query=""):
    tiles = rows.browser(user).get(f"/?{query}").context["environments"]
    return [environment.name for environment in tiles]


def facets(user, query=""):
    found = rows.browser(user).get(f"/?{query}").context["facets"]
    return {
        name: {link.choice.value: link.choice.matches for link in links}
        for name, links in found.items()
    }


def test_the_page_and_the_api_find_the_same(team, shelf):
    expected = {
        "": {"chess", "sums", "go", "merger"},
        "q=MATE+two": {"chess"},
        "q=acme/ch": {"chess"},
        "q=board": {"chess", "go"},
        "q=%25": {"sums"},
        "owner=Outsider": {"sums", "go"},
        "task_type=game&owner=acme": {"chess"},
        "tag=logic": {"chess"},
        "tag=board&tag=logic": {"chess"},
        "format=ors&tag=&q=": {"chess", "sums", "go", "merger"},
        "format=table": set(),
    }
    program = rows.program(team.reader)
    for query, names in expected.items():
        listed = program.get(f"/api/v1/environments?{query}").json()["results"]
        assert {found["name"] for found in listed} == set(on_page(team.reader, query)) == names
    [chess] = program.get("/api/v1/environments?q=mate").json()["results"]
    assert (chess["task_type"], chess["tags"]) == ("game", ["logic", "board"])


def test_a_matching_name_comes_first_unless_another_order_is_asked_for(shelf):
    assert on_page(None, "q=chess") == ["chess", "sums"]
    assert on_page(None, "q=chess&sort=newest") == ["sums", "chess"]
    assert on_page(None, "sort=name") == ["chess", "go", "sums"]


def test_facets_count_only_what_the_caller_sees(team, shelf):
    assert facets(team.reader)["tag"]["takeover"] == 1
    for user in (team.outsider, None):
        page = rows.browser(user).get("/").text
        assert not re.search("merger|takeover|tool-use", page)
        assert facets(user)["owner"] == {"acme": 1, "outsider": 2}
        assert facets(user, "tag=takeover") == {"tag": {"takeover": 0}}
        assert on_page(user, "q=secret") == []


def test_a_facet_offers_the_other_values_and_its_links_keep_the_rest(shelf):
    assert facets(None, "owner=acme&tag=board")["owner"] == {"acme": 1, "outsider": 1}
    page = rows.browser().get("/?owner=acme&tag=board&page=3").text
    links = dict(re.findall(r'id="facet-(\S+)" href="(\S+)"', html.unescape(page)))
    assert links["owner-outsider"] == "?owner=outsider&tag=board"
    assert links["tag-logic"] == "?owner=acme&tag=board&tag=logic"
    assert links["tag-board"] == "?owner=acme"


def test_an_environment_with_every_release_yanked_stays_for_its_writers(team):
    yanking.yank(team.writer, rows.release(team.writer), "Wrong answers.")
    assert (on_page(team.writer), on_page(team.reader)) == (["quiz"], [])
    [listed] = rows.program(team.reader).get("/api/v1/environments").json()["results"]
    assert (listed["latest"], listed["tags"], listed["format"]) == (None, [], None)


def test_more_environments_take_no_more_queries(team):
    def queries():
        with CaptureQueriesContext(connection) as made:
            assert rows.browser().get("/").status_code == 200
            assert rows.browser().get("/api/v1/environments", HTTP_ACCEPT="*/*").status_code == 200
        return len(made)

    rows.release(team.writer)
    with_one = queries()
    for name in ("acme/second", "acme/third"):
        rows.release(team.writer, name)
    assert queries() == with_one


def test_empty_pages_say_what_to_do(team):
    assert "rollyard init" in rows.browser(team.reader).get("/").text
    assert "No environment matches" in rows.browser().get("/?q=anything").text


def test_odd_queries_are_refused_or_find_nothing(db):
    refused = ["q=%00", "owner=" + "x" * 201, "tag=%00", "tag=a&" * 21]
    harmless = ["q=%ED%A0%80", "q=" + "a+" * 100, "page=" + "9" * 30, "page=%00", "sort=%00"]
    for query in refused + harmless:
        for path in ("/", "/api/v1/environments"):
            response = rows.browser().get(f"{path}?{query}", HTTP_ACCEPT="text/html, */*")
            assert response.status_code == (422 if query in refused else 200), query
