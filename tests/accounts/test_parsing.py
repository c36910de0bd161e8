"""Routes of every part read a body in the same way."""

from functools import partial

import pytest

from tests import rows


@pytest.mark.parametrize("route", ["evaluations", "training", "workshop/drafting"])
def test_a_body_is_json_unless_it_says_that_it_is_not(team, route):
    post = partial(rows.program(team.writer).generic, "POST", f"/api/v1/{route}", b"[1]")
    assert post(content_type="").json()["code"] == "invalid"
    assert post(content_type="text/csv").status_code == 415
