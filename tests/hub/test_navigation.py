import re

import pytest

from tests import rows


def links(user, path, label):
    """Those of one bar, each with whether it is marked."""
    page = rows.browser(user).get(path).text
    bar = re.search(f'aria-label="{label}">(.*?)</nav>', page, re.DOTALL)
    found = re.findall(r'href="([^"]+)"( aria-current)?', bar[1] if bar else "")
    return {url: bool(mark) for url, mark in found}


@pytest.mark.parametrize(
    ("path", "section"),
    [("/envs/acme/quiz/tasks/", "/"), ("/models/new/", "/leaderboards/"), ("/orgs/", None)],
)
def test_a_page_marks_the_section_that_it_is_in(team, path, section):
    rows.release(team.writer)
    marked = [url for url, is_marked in links(team.writer, path, "Main").items() if is_marked]
    assert marked == ([section] if section else [])
    assert links(team.writer, path, "Section") == {}


def test_a_list_links_to_the_others_of_its_section(team):
    assert links(team.writer, "/curricula/", "Section") == {
        "/training/": False,
        "/curricula/": True,
    }


def test_a_visitor_is_offered_only_what_opens_without_a_login(db):
    offered = {*links(None, "/", "Main")}
    offered |= {url for section in offered for url in links(None, section, "Section")}
    assert offered == {"/", "/episodes/", "/leaderboards/", "/evaluations/"}
    assert {rows.browser().get(url).status_code for url in offered} == {200}
