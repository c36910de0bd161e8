"""What the shared hub cannot be made to show."""

import pytest
from django.template.loader import render_to_string

from environments.browsing import parameters


@pytest.mark.parametrize("isolated", [True, False])
def test_pages_warn_when_episodes_are_not_isolated(isolated):
    page = render_to_string("base.html", {"episodes_are_isolated": isolated})
    assert ("Episodes are not isolated" in page) is not isolated


def test_the_page_for_a_failure_of_the_hub_needs_no_context():
    assert "The hub failed" in render_to_string("500.html")


def test_a_schema_that_is_malformed_or_refers_to_itself_still_makes_a_table():
    schema = {
        "properties": {"next": {"$ref": "#"}, "odd": {"type": 7, "anyOf": 1}, "any": True},
        "required": ["next"],
    }
    names = [row.name for row in parameters.table(schema)]
    assert {"next", "next.next", "odd", "any"} <= set(names)
    assert parameters.example(schema) == {"next": {"next": {"next": {}}}}
