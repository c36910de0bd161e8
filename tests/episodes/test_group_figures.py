from uuid import uuid4

import pytest
from django.test import Client

from environments.models import Environment
from episodes.models import Episode
from tests import rows
from tests.rows import FAILED, PROVOKED, RUNNING


@pytest.fixture
def quiz(team):
    return rows.release(team.writer)


def read(user, members):
    response = rows.program(user).get(f"/api/v1/groups/{members[0].group}")
    assert response.status_code == 200, response.text
    return response.json()


def test_failed_episodes_are_left_out_and_provoked_ones_are_last(team, quiz):
    cut_short = {"status": "truncated", "reward": 0}
    members = rows.group(team.reader, quiz, 1, FAILED, cut_short, PROVOKED, None)
    rows.group(team.reader, quiz, 7)
    group = read(team.reader, members)
    assert [each["id"] for each in group.pop("episodes")] == [str(each.id) for each in members]
    assert group == {
        **{"id": str(members[0].group), "page": f"/groups/{members[0].group}/", "status": "done"},
        **{"environment": "acme/quiz", "version": "1.0", "variant": "tiny", "split": "train"},
        **{"index": 0, "seed": 0, "mean": 0.5, "variance": 0.25},
        **{"group_scores": None, "group_scores_fault": None},
        "left_out": {"flagged": 0, "flagged_task": 0, "failed": 1},
        "rewards": [1, None, 0, None, None],
        "advantages": pytest.approx([1, None, -1, -2, None], abs=1e-5),
    }


def test_no_figure_is_given_while_it_could_still_change(team, quiz):
    members = rows.group(team.reader, quiz, 1, 0, RUNNING)
    last = Episode.objects.filter(id=members[2].id)

    def figures():
        group = read(team.reader, members)
        assert group["rewards"] == [1, 0, None]
        gains = [gain and round(gain) for gain in group["advantages"]]
        return group["status"], gains, group["mean"], group["variance"]

    assert figures() == ("running", [None, None, None], None, None)
    last.update(**FAILED, fault_recurrence="pending")
    assert figures() == ("grading", [1, -1, None], 0.5, 0.25)
    last.update(fault_recurrence="once")
    assert figures() == ("done", [1, -1, None], 0.5, 0.25)


def test_a_group_is_seen_whole_or_not_at_all(team, quiz):
    first, second = rows.group(team.reader, quiz, 1, 0)
    for since, status in ((second.created_at, 404), (first.created_at, 200)):
        Environment.objects.update(episodes_public_since=since)
        assert Client().get(f"/api/v1/groups/{first.group}").status_code == status
    assert rows.program(team.owner).get(f"/api/v1/groups/{uuid4()}").status_code == 404


def test_a_fault_that_recurs_is_last_as_soon_as_any_episode_finishes_its_task(team, quiz):
    recurs, cut_short = FAILED | {"fault_recurrence": "recurs"}, {"status": "truncated"}
    members = rows.group(team.reader, quiz, recurs, cut_short)
    assert read(team.reader, members)["advantages"] == [None, 0]
    rows.episode(team.writer, quiz)
    group = read(team.reader, members)
    assert (group["advantages"], group["episodes"][0]["fault"]["provoked"]) == ([-1, 0], True)
