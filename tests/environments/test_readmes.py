import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from environments import offloading
from environments.contents import highlighting, readmes
from tests import rows

ADDRESSES = readmes.Addresses("/files/", "/images/", "?version=1")


def targets(source, addresses=ADDRESSES):
    return re.findall(r'(?:href|src)="(.*?)"', readmes.render(source, addresses))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("[a](./src/../server.py#L3)", ["/files/server.py/?version=1#L3"]),
        ("[a](</my docs/é.md?raw=1>)", ["/files/my%20docs/%C3%A9.md/?version=1"]),
        ("[a](https://example.invalid/x)", ["https://example.invalid/x"]),
        ("![a](art/Board.PNG)", ["/images/art/Board.PNG/?version=1"]),
        ("[a](../../accounts/logout/) [b](%2e%2e/x) [c](//example.invalid) [d](ftp://x)", []),
        ("[a](javascript:alert(1)) [b]()", []),
        ("![a](https://example.invalid/a.png) ![b](//example.invalid/a.png) ![c](a.svg)", []),
        ("![a](data:image/png;base64,a.png) ![b](../a.png) <img src='a.png'>", []),
    ],
)
def test_where_links_and_images_lead(source, expected):
    assert targets(source) == expected


def test_a_link_to_a_heading_finds_it():
    page = readmes.render("[see](#Whats-new)\n\n# What's new?", None)
    assert 'href="#readme-whats-new"' in page
    assert '<h2 id="readme-whats-new">' in page


def test_only_those_who_may_see_the_files_are_led_to_them(team):
    files = {"README.md": "[a](server.py) ![b](b.png)", "rollyard.toml": "tasks.private=['answer']"}
    rows.release(team.writer, files=files)
    for user, count in ((team.writer, 2), (team.reader, 0)):
        page = rows.browser(user).get("/envs/acme/quiz/").text
        assert len(re.findall("/files/server.py/|/images/b.png/", page)) == count


def test_code_is_highlighted_and_stays_text():
    page = readmes.render("```python\nif '<b>': pass\n```\n\n```unknown\n<i>\n```", None)
    assert '<span class="hl-keyword">if</span>' in page
    assert not re.search("<b>|<i>", page)


@given(st.text("\"'<>&#\\\n\f abf{}", max_size=40))
def test_highlighting_changes_no_line(text):
    lines = highlighting.file(text, "a.py")
    assert all(line.count("<span") == line.count("</span>") for line in lines)
    bare = [html.unescape(re.sub("<.*?>", "", line)) for line in lines]
    assert bare == text.removesuffix("\n").split("\n")


def test_a_file_that_is_slow_to_highlight_is_shown_plain(monkeypatch):
    monkeypatch.setattr(highlighting, "SECONDS", 0.02)
    assert highlighting.file("if 1 < 2: pass\n" * 50_000, "a.py")[0] == "if 1 &lt; 2: pass"


def test_the_time_limit_stops_a_regular_expression_that_backtracks():
    with pytest.raises(offloading.TooSlow), offloading.time_limit(0.02):
        re.match("(a+)+b", "a" * 60)


def test_a_child_that_overruns_is_stopped_and_gives_up_its_place():
    lane = offloading.Lane(children=1, seconds=0.2)
    with pytest.raises(offloading.Busy):
        lane.run(re.match, "(a+)+b", "a" * 60)
    lane.seconds = 60
    assert lane.run(max, 1, 2) == 2
