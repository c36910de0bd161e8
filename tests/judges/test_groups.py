"""Pairwise ranks and evolving rubrics."""

import asyncio
import itertools
import json
from collections import Counter

import pytest

from episodes.models import Episode, RubricChange
from episodes.rewards import rubrics
from episodes.rewards.evolving import Criterion, Evolution, evolve, novel
from episodes.verifiers import pairwise
from tests import rows
from tests.judges.bench import ruling, shown
from tests.judges.court import components
from tests.rows import FAILED, RUNNING

PAIRWISE = 'kind = "pairwise"'
RUBRIC = 'kind = "rubric"\nrubrics = ["tidy"]'


def states(change):
    return {each.text: each.state for each in change.standings}


def test_each_pair_is_compared_in_both_orders(court):
    held = court(PAIRWISE)
    members = held.sit(*held.group("a", "ccc", FAILED, "bb", "dd"))
    assert [each.reward for each in members] == [0, 1, None, 0.5, 0.5]
    asked = [(d["first"]["answer"], d["second"]["answer"]) for d in map(shown, held.model.requests)]
    assert len(set(asked)) == len(asked) == 12 and ("a", "ccc") in asked and ("ccc", "a") in asked
    assert len(components(members[0])[0]["parts"]) == 6

    held.model.script = lambda body: ruling(winner="first")
    assert held.rewards("a", "bb", "ccc") == [0.5, 0.5, 0.5]


def test_one_that_breaks_the_judge_costs_its_rivals_nothing(court):
    held = court(PAIRWISE)
    members = held.sit(*held.group("a", "garble", "bb"))
    assert [(each.reward, each.fault_provoked) for each in members] == [
        *((0, False), (None, True), (1, False))
    ]
    alone, _ = held.sit(*held.group("a", FAILED))
    assert (alone.status, alone.fault_source, alone.fault_provoked) == ("failed", "verifier", False)


def test_a_group_waits_until_its_last_member_has_ended_in_any_way(court):
    held = court(PAIRWISE)
    *ended, last = held.group("a", "bb", RUNNING)
    assert {each.status for each in held.sit(*ended)} == {"grading"} and not held.model.requests
    Episode.objects.filter(id=last.id).update(**FAILED)
    waiting = rows.program(held.team.reader).get(f"/api/v1/groups/{last.group}").json()
    assert (waiting["status"], waiting["mean"]) == ("grading", None)
    assert [each.reward for each in held.sit(*ended)] == [0, 1]


@pytest.mark.parametrize("size", [2, 9, 10, 64])
def test_every_member_meets_as_many_rivals(size):
    drawn = pairwise.pairs(size, "seed")
    assert len(set(map(frozenset, drawn))) == len(drawn)
    met = Counter(member for pair in drawn for member in pair)
    assert met == dict.fromkeys(range(size), min(size - 1, 8))


def test_rubrics_are_proposed_rated_summed_and_retired(court):
    held = court(RUBRIC)
    held.judge.proposals = [{"cites": 1, "pads": -1, "rhymes": 1, "Tidy.": -1}, {"brief": 1}, {}]
    # Over tidy, cites and rhymes. "Tidy." is a mirror image.
    assert held.rewards("tidy tidy cites", "pads pads", "tidy") == [1.5 / 3, -1 / 3, 0.5 / 3]
    assert held.rewards("cites cites pads", "brief pads") == [0.5 / 3, 0]
    first, second = RubricChange.objects.order_by("version")
    assert states(first) == {
        **{"tidy": "persistent", "cites": "active", "pads": "active", "rhymes": "retired"}
    }
    assert states(second) == {
        **{"tidy": "persistent", "cites": "active", "pads": "retired", "brief": "active"}
    }
    proposing = [data for data in map(shown, held.model.requests) if "answers" in data][1]
    assert proposing["answers"] == ["cites cites pads", "brief pads"]
    assert [each["text"] for each in proposing["rubrics"]] == ["tidy", "cites", "pads"]

    held.rewards("cites", "brief")
    assert rubrics.current_version(held.release) == 2
    assert held.rewards("cites", "brief", index=1) == [0, 0]


def test_a_pinned_version_grades_alone_and_never_evolves(court):
    held = court(RUBRIC)
    held.judge.proposals = [{"cites": 1}, {"brief": -1}, {"unused": 1}]
    held.rewards("cites", "no")
    held.rewards("brief", "no")
    pinned = [held.ended("cites cites brief", config={"rubric_version": n}) for n in range(3)]
    graded = held.sit(*pinned, held.ended("cites cites brief"))
    assert [each.reward for each in graded] == [0, 0.5, -0.5, -0.5]
    assert [components(each)[0]["rubric_version"] for each in graded] == [0, 1, 2, 2]
    assert held.rewards("cites", "unused", config={"rubric_version": 1}) == [0.25, 0]
    assert rubrics.current_version(held.release) == 2


def test_only_a_writers_groups_change_the_rubrics(court):
    held = court(RUBRIC)
    held.judge.proposals = [{"cites": 1}, {"planted": 1}]
    held.rewards("cites", "no")
    for player in (held.team.reader, held.team.outsider):
        assert held.rewards("tidy planted", "planted planted", player=player) == [0.25, 0]
    assert (rubrics.current_version(held.release), len(held.judge.proposals)) == (1, 1)


def test_a_group_that_changes_nothing_is_rated_on_one_version(court, monkeypatch):
    held, newer = court(RUBRIC), itertools.count()
    monkeypatch.setattr(rubrics, "_newest", lambda release: next(newer))
    members = held.sit(*held.group("tidy", "no", player=held.team.reader))
    assert [components(each)[0]["rubric_version"] for each in members] == [0, 0]


def test_a_group_is_told_that_its_task_lacks_the_reference(court):
    held = court('kind = "rubric"\nanswer = "answer"', tasks={"train": [{"answer": ""}]})
    assert all("has no 'answer'" in each.fault_detail for each in held.sit(*held.group("a", "b")))


def test_only_flaws_are_divided_by_one_and_a_lone_one_needs_rubrics(court):
    held = court('kind = "rubric"')
    assert held.sit(held.ended("pads"))[0].fault_source == "verifier"
    held.judge.proposals = [{"pads": -1, "lies": -1}]
    assert held.rewards("pads pads lies lies", "fine") == [-2, 0]


def test_a_task_brings_rubrics_of_its_own_in_any_form(court):
    weighted = [{"text": "cites", "weight": 3}, "brief"]
    cells = [weighted, json.dumps(weighted), "cites\r\n\r\nbrief\r\n", "", None, "[cites", 7]
    tasks = {"train": [{"criteria": cell} for cell in cells]}
    held = court(RUBRIC + '\nrubrics_field = "criteria"', tasks=tasks)
    graded = held.sit(*(held.ended("cites cites", index=n) for n in range(len(cells))))
    assert [each.reward for each in graded] == [3 / 5, 3 / 5, 1 / 3, 0, 0, None, None]
    assert "'criteria' is not a list" in graded[-1].fault_detail


def test_groups_that_are_graded_at_once_lose_no_version(court):
    held, both = court(RUBRIC), asyncio.Barrier(2)

    async def judge(body):
        if answers := shown(body).get("answers"):
            await both.wait()
            return ruling(rubrics=[{"text": answers[0], "weight": 1}])
        return await held.judge(body)

    held.model.script = judge
    held.sit(*held.group("cites", "no"), *held.group("brief", "no"))
    first, second = RubricChange.objects.order_by("version")
    assert (first.version, second.version) == (1, 2)
    assert states(second) == {"tidy": "persistent", "cites": "active", "brief": "active"}


def test_the_five_with_the_most_spread_stay():
    old = [Criterion(f"old {n}", 1, spread) for n, spread in enumerate((0.1, 0.5, 0.2, 0))]
    new = [Criterion(f"new {n}", -1, spread) for n, spread in enumerate((0.3, 0.1, 0.4))]
    standings = evolve(old, Evolution("rubric", [Criterion("own", 2)], old, new, ""))
    assert [each.text for each in standings if each.state == "retired"] == ["old 3", "new 1"]
    assert standings[0].state == "persistent"
    assert novel([Criterion("OLD  1!", -1), *new, *new], old) == new


def test_writers_alone_see_how_the_rubrics_changed(court):
    held = court(RUBRIC)
    team, page, api = (
        held.team,
        "/envs/acme/quiz/rubrics/",
        "/api/v1/environments/acme/quiz/rubrics",
    )
    writer = rows.browser(team.writer)
    assert "No group has changed" in writer.get(page).text
    held.judge.proposals = [{"<b>cites": 1}, {"brief": 1}]
    held.rewards("<b>cites", "no")
    held.rewards("brief", "no", index=2)

    assert "split=train&amp;index=2" in writer.get(page).text
    changes = writer.get(page, {"split": "train", "index": 0}).text
    assert "&lt;b&gt;cites" in changes and "brief" not in changes
    assert writer.get(page, {"split": "train", "index": 9}).status_code == 400
    listed = rows.program(team.writer).get(api).json()["results"]
    assert [(each["version"], each["index"]) for each in listed] == [(2, 2), (1, 0)]
    assert rows.program(team.writer).get(api, {"index": 0}).json()["results"] == listed[1:]
    assert listed[0]["rubrics"][1] == {
        **{"text": "brief", "weight": 1, "spread": 0.25, "state": "active", "new": True}
    }

    assert page in writer.get("/envs/acme/quiz/").text
    for user in (team.reader, team.outsider):
        assert page not in rows.browser(user).get("/envs/acme/quiz/").text
        assert rows.browser(user).get(page).status_code == 403
        assert rows.program(user).get(api).status_code == 403
