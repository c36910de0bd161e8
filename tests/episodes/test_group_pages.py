import re
from uuid import uuid4

import pytest
from django.utils.html import strip_tags

from episodes.models import Opening
from episodes.showing import comparisons, trajectories
from tests import rows
from tests.rows import FAILED, PROVOKED, RUNNING


@pytest.fixture
def quiz(team):
    return rows.release(team.writer)


@pytest.fixture
def visit(team):
    client = rows.browser(team.reader)
    return lambda members, **query: client.get(f"/groups/{members[0].group}/", query)


def words(response):
    assert response.status_code == 200
    return " ".join(strip_tags(re.sub("<d[di]", r" \g<0>", response.text)).split())


def sides(response, members):
    return [members.index(response.context[side]) for side in ("left", "right")]


def shown(response, side):
    return [int(seq) for seq in re.findall(rf'id="{side}-step-(\d+)"', response.text)]


def test_the_best_and_the_worst_are_compared_however_the_group_went(team, quiz, visit):
    for outcomes, compared, said in [
        ([0.5, FAILED, -1, 1], [3, 2], "Scored 3 of 4 Failed 1 Mean reward 0.1667"),
        ([PROVOKED, -5, -5], [1, 0], "worst failed provoked no reward -1"),
        ([FAILED, 1, 1], [1, 2], "Every reward is the same"),
        ([FAILED, 0], [1, 0], "Only one episode has a reward"),
        ([FAILED, FAILED], [0, 1], "Mean reward none"),
        ([RUNNING, 0, 1], [2, 1], "best so far finished 1 not yet"),
        ([RUNNING, RUNNING], [0, 1], "Mean reward not yet"),
        ([1, FAILED | {"fault_recurrence": "pending"}], [0, 1], "crash no reward not yet"),
        ([1e308, -1e308], [0, 1], "Variance too large"),
    ]:
        page = visit(members := rows.group(team.reader, quiz, *outcomes))
        assert sides(page, members) == compared
        assert said in words(page)
        assert ("best" in words(page)) == ("worst" in words(page)) == bool(page.context["best"])
    assert "Side by side" not in words(visit(rows.group(team.reader, quiz, 1)))


def test_the_address_chooses_other_members_and_only_members(team, quiz, visit):
    members = rows.group(team.reader, quiz, 1, 0.5, 0)
    assert sides(visit(members, left=members[1].id), members) == [1, 2]
    assert sides(visit(members, right=members[0].id), members) == [1, 0]
    assert sides(visit(members, left=members[2].id, right=members[1].id), members) == [2, 1]
    for stranger in (rows.episode(team.reader, quiz).id, uuid4()):
        assert visit(members, left=stranger).status_code == 404
    for query in ({"right": "best"}, {"step": -1}):
        assert visit(members, **query).status_code == 422


def test_the_page_says_where_and_how_two_episodes_first_differ(team, quiz, visit):
    for one, other, said in [
        ({"says": "abc"}, {"says": "abd"}, "at step 2, where the same action got another result"),
        ({"says": "ab"}, {"says": "abc"}, "at step 2, where only one of them went on"),
        ({"says": "ab"}, {"says": "ab"}, "Their steps are the same."),
        ({"says": "a", **RUNNING}, {"says": "ab"}, "the same so far"),
        ({"says": "", **FAILED}, {"says": "", **FAILED}, "Neither has taken a step"),
    ]:
        assert said in words(visit(rows.group(team.reader, quiz, one, other)))


def test_the_ids_of_calls_and_the_order_of_arguments_are_no_difference(team, quiz, visit):
    members = rows.group(team.reader, quiz, {"says": "ab"}, {"says": "ab"})
    for member, input in zip(members, [{"x": 1, "y": 2}, {"y": 2, "x": 1}], strict=True):
        call, answer = {"tool": "go", "input": input}, {"role": "tool", "blocks": []}
        member.steps.update(
            action={"text": None, "calls": [call | {"id": str(member.id)}]},
            messages=[answer | {"call_id": str(member.id)}],
        )
    assert "Their steps are the same." in words(visit(members))
    members[0].steps.filter(seq=1).update(action={"text": "Hm.", "calls": []})
    assert "at step 1, where the agent acted differently" in words(visit(members))


def test_both_prompts_are_shown_only_if_they_differ(team, quiz, visit):
    members = rows.group(team.reader, quiz, 1, 0)
    assert words(visit(members)).count("Prompt") == 1
    Opening.objects.filter(episode=members[1]).update(messages=[])
    assert words(visit(members)).count("Prompt") == 2


def test_long_episodes_open_at_their_first_difference(team, quiz, visit, monkeypatch):
    members = rows.group(team.reader, quiz, {"says": "a" * 450}, {"says": "a" * 430 + "b" * 5})
    page = visit(members)
    assert (shown(page, "left"), shown(page, "right")) == ([*range(428, 448)], [*range(428, 435)])
    assert "Ended after 435 steps" in words(page)
    assert shown(visit(members, step=page.context["later"]), "left") == [448, 449]
    assert shown(visit(members, step=10**30), "left") == [449]
    monkeypatch.setattr(comparisons, "STRETCHES", 2)
    assert "same up to step 400. Later steps were not compared" in words(visit(members))


def test_large_steps_on_one_side_shorten_the_page_for_both(team, quiz, visit):
    large = ["x" * (trajectories.BYTES_A_STRETCH // 2)] * 3
    page = visit(rows.group(team.reader, quiz, {"says": "abc"}, {"says": large}))
    assert (shown(page, "left"), shown(page, "right"), page.context["later"]) == ([0, 1], [0, 1], 2)


def test_an_episodes_page_tells_where_it_came_from_and_what_the_hub_did_to_it(team, quiz):
    def page(episode):
        return rows.browser(team.reader).get(episode.get_absolute_url())

    [parent] = rows.group(team.reader, quiz, {"config": {"max_steps": 1000, "secrets": ["KEY"]}})
    assert f'href="/groups/{parent.group}/"' in page(parent).text
    assert not re.search("Configuration|Branched|Rebuilt|parent|njected", words(page(parent)))

    config = {"max_steps": 1000, "tool_error_rate": 0.5, "unseeded": "os.urandom"}
    fields = {"parent": parent, "branched_at": 1, "rebuilds": 2, "config": config}
    branch = rows.episode(team.reader, quiz, "ab", **fields)
    branch.steps.filter(seq=1).update(
        action={"text": None, "calls": [{"tool": name, "input": {}} for name in ("og", "go")]},
        messages=[{"role": "tool", "blocks": [], "error": why} for why in ("typo", "unavailable")],
        injected=[{"call": 1, "kind": "delay", "seconds": 1.5}, {"call": 1, "kind": "error"}],
    )
    said = words(page(branch))
    assert f"Branched from {parent.id.hex[-8:]} at step 1. It uses os.urandom," in said
    assert "Rebuilt 2 times" in said
    assert "release's tool_error_rate = 0.5 " in said
    assert not re.search("max_steps|unseeded", said)
    assert said.count("from the parent") == said.count("The agent's own error") == 1
    assert re.search("og .*own error .* go delay Injected .* 1.5 s. error Injected by the", said)


def test_a_fault_says_whether_it_is_held_against_the_agent(team, quiz):
    for fields, said in [
        (PROVOKED, "The agent provoked it"),
        (FAILED | {"fault_recurrence": "recurs"}, "It came again"),
        (FAILED | {"fault_recurrence": "once"}, "It did not come again"),
        (FAILED | {"fault_recurrence": "pending"}, "is replaying"),
        (FAILED | {"fault_recurrence": "unknown"}, "could not tell"),
    ]:
        address = rows.episode(team.reader, quiz, **fields).get_absolute_url()
        assert said in words(rows.browser(team.reader).get(address))
