"""The review queue: what it offers, what a review does, and what reviews add up to."""

import pytest
from django.utils import timezone

from environments.models import TaskFlag
from episodes.models import Episode, Review
from episodes.quarantine import flags
from tests import rows

REVIEWS = "/api/v1/environments/acme/quiz/reviews"
WON, LOST = {"success": True}, {"success": False, "reward": 0.5}


@pytest.fixture
def quiz(team):
    return rows.release(team.writer)


@pytest.fixture
def writer(team):
    return rows.program(team.writer)


@pytest.fixture
def play(team, quiz):
    return lambda **fields: rows.episode(team.reader, quiz, **fields)


@pytest.fixture
def review(writer):
    def put(episode, blame, **more):
        body = {"blame": blame, **more}
        return writer.put(f"/api/v1/episodes/{episode.id}/review", body, "application/json")

    return put


def why(episode):
    return Episode.objects.with_quarantine().get(id=episode.id).quarantine


def test_rare_outcomes_come_as_often_as_common_ones(writer, play, review):
    rare = [play(**each) for each in (LOST, {"reward": 0}, rows.FAILED, rows.FAILED)]
    names = {str(each.id): "fault" if each.fault else "lost" for each in rare}
    for fields in [WON] * 6 + [{"reward": 0.3}] * 2:
        play(**fields)
    for fields in (rows.RUNNING, {"door": "audit"}, {"expired_at": timezone.now()}):
        play(**fields)

    listed = writer.get(f"{REVIEWS}/queue").json()["results"]
    in_turn = ["won", "lost", "fault"] * 2 + ["won"] * 6
    assert [names.get(each["id"], "won") for each in listed] == in_turn

    offered = []
    while results := writer.get(f"{REVIEWS}/queue", {"limit": 1}).json()["results"]:
        offered.append(results[0]["id"])
        review(Episode(id=offered[-1]), "neither")
    assert [names.get(id, "won") for id in offered[:3]] == in_turn[:3]
    assert sorted(offered) == sorted(each["id"] for each in listed)


def test_blaming_the_environment_quarantines_until_the_review_changes(team, writer, play, review):
    episode, sibling = play(), play()
    review(episode, "environment", note="Stale.")
    assert (why(episode), why(sibling)) == ("flagged", None)
    assert review(episode, "environment", note="Cached.", flag_task=True).json()["flag_task"]
    assert why(sibling) == "flagged_task"
    assert episode.flags.get().reason.endswith("Cached.")

    review(episode, "model")
    assert (why(episode), why(sibling), Review.objects.get().blame) == (None, None, "model")
    changes = team.organisation.events.filter(action="changed the review of")
    assert "Cached." in changes.latest("id").detail

    review(episode, "environment", flag_task=True)
    assert writer.delete(f"/api/v1/episodes/{episode.id}/review").status_code == 204
    assert (why(episode), why(sibling), Review.objects.count()) == (None, None, 0)


def test_a_task_stays_flagged_while_any_review_asks_for_that(play, review):
    first, second = play(), play()
    for episode in (first, second):
        review(episode, "environment", flag_task=True)
    review(first, "model")
    assert why(first) == "flagged_task"
    review(second, "environment")
    assert not TaskFlag.objects.exists()


@pytest.mark.parametrize("is_before", [True, False])
def test_a_review_never_lifts_a_flag_that_a_person_or_a_check_set(team, play, review, is_before):
    episode = play()
    acts = [
        lambda: flags.flag(team.owner, flags.Task.of(episode), "Mine."),
        lambda: review(episode, "environment", flag_task=True),
    ]
    for act in acts if is_before else reversed(acts):
        act()
    flags.flag_by_check(episode, "replay", "It differs.")
    review(episode, "neither")
    assert (TaskFlag.objects.get().reason, episode.flags.get().reason) == ("Mine.", "It differs.")


def test_a_review_that_makes_no_sense_is_refused_whole(play, review):
    episode, made_up = play(), play(index=None, split="", custom=True)
    refusals = [
        review(episode, "nobody"),
        review(episode, "model", flag_task=True),
        review(episode, "model", clean_start="perhaps"),
        review(episode, "model", cleen_start=True),
        review(made_up, "environment", flag_task=True),
        review(play(door="audit"), "environment"),
    ]
    assert [each.status_code for each in refusals] == [422] * 5 + [409]
    assert not Review.objects.exists()
    assert not Episode.objects.quarantined().exists()


def test_a_refused_form_keeps_what_was_typed(team, play):
    form = {"blame": "model", "flag_task": "true", "note": "Typed with care."}
    page = rows.browser(team.writer).post(f"/episodes/{play().id}/review/", form)
    assert page.status_code == 422
    assert "Typed with care.</textarea>" in page.text


def test_each_tally_opens_the_reviews_behind_it(team, writer, play, review):
    hack, slip, crash = play(**WON), play(**LOST), play(**rows.FAILED)
    review(hack, "environment", reward_follows_goal=False, clean_start=True)
    review(slip, "model", reward_follows_goal=True)
    review(crash, "environment")
    review(rows.episode(team.reader, rows.release(team.writer, version="0.9")), "model")

    summary = writer.get(f"{REVIEWS}/summary").json()
    assert summary["blame"] == {"model": 1, "environment": 2, "neither": 0}
    assert summary["outcomes"]["success"] == {"model": 0, "environment": 1, "neither": 0}
    assert summary["questions"]["clean_start"] == {"yes": 1, "no": 0, "unknown": 2}
    for query, behind in [
        ({"blame": "environment"}, [crash, hack]),
        ({"blame": "environment", "outcome": "success"}, [hack]),
        ({"reward_follows_goal": "no"}, [hack]),
        ({"clean_start": "unknown"}, [crash, slip]),
    ]:
        listed = writer.get(REVIEWS, query).json()["results"]
        assert [each["episode"] for each in listed] == [str(each.id) for each in behind]
        page = rows.browser(team.writer).get("/envs/acme/quiz/review/", query)
        assert [each.episode for each in page.context["page"]] == behind
