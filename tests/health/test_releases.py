"""Figures, marks and warnings, from stored episodes."""

import html
import re
from datetime import timedelta

import pytest
from django.utils import timezone

from accounts.models import Notification
from episodes.gateway import new_id
from episodes.health import counting, marking, pausing, sampling, sightings
from episodes.models import Episode, HourlyCount, SpotCheck, Step
from jobs import lifecycle
from jobs.models import Job
from tests import rows
from tests.rows import FAILED

API, PAGE = "/api/v1/environments/acme/quiz/health", "/envs/acme/quiz/health/"
TASKS = {"train": [{"question": n} for n in range(100)]}
HOUR = timedelta(hours=1)


@pytest.fixture
def quiz(team):
    return rows.release(team.writer, tasks=TASKS, files={"rollyard.toml": "verifier.range=[0,1]"})


def play(player, release, count, ago=timedelta(), **fields):
    """One episode of each task in turn. A field may be a function of the episode's number."""
    start, made = timezone.now() - ago, []
    for n in range(count):
        at = start + timedelta(microseconds=n)
        usual = {"door": "rest", "variant": "tiny", "split": "train", "index": n % 100, "seed": 0}
        usual |= {"config": {}, "status": "finished", "reward": 1.0, "step_count": 2}
        own = {name: value(n) if callable(value) else value for name, value in fields.items()}
        own = usual | {"created_at": at, "ended_at": at} | own
        made.append(Episode(id=new_id(), player=player, release=release, **own))
    return Episode.objects.bulk_create(made)


def health(user=None, **query):
    return rows.browser(user).get(API, query, headers={"Accept": "application/json"}).json()


def told(user):
    return list(user.notifications.order_by("id").values_list("event", flat=True))


def test_only_faults_of_the_environment_and_its_verifier_count(team, quiz):
    play(team.writer, quiz, 90, 2 * HOUR)
    play(team.writer, quiz, 2, 2 * HOUR, **FAILED | {"step_count": 0, "fault_kind": "bad_reset"})
    play(team.writer, quiz, 1, **FAILED | {"fault_source": "verifier"})
    play(team.writer, quiz, 7, **FAILED | {"fault_source": "model"})
    play(team.writer, quiz, 50, **FAILED, custom=True)
    play(team.writer, quiz, 50, **FAILED, door="audit")
    play(team.writer, quiz, 5, **rows.RUNNING)
    found = health()
    figures = "status", "episodes", "steps", "faults", "custom_episodes"
    assert [found[name] for name in figures] == ["healthy", 100, 198, 3, 50]
    assert found["per_episode"] == {
        "rate": 0.03,
        "interval": pytest.approx([0.01025, 0.08452], 1e-3),
    }
    assert found["per_step"]["rate"] == 3 / 198
    causes = [(each["source"], each["faults"], each["counted"]) for each in found["causes"]]
    assert causes == [("environment", 2, True), ("verifier", 1, True), ("model", 7, False)]
    assert [(each["episodes"], each["faults"]) for each in found["history"]] == [(92, 2), (8, 1)]
    marking.sweep(10)
    assert HourlyCount.objects.exists()
    assert health() == found


def test_each_episode_is_counted_once_and_not_before_its_verdict(team, quiz, monkeypatch):
    monkeypatch.setattr(counting, "AT_ONCE", 7)
    play(team.writer, quiz, 20, ended_at=timezone.now() - 3 * HOUR)
    play(team.writer, quiz, 20, 2 * HOUR)
    [waiting] = play(team.writer, quiz, 1, HOUR, status="grading", reward=None)
    marking.sweep(10)
    assert health()["episodes"] == 40
    Episode.objects.filter(id=waiting.id).update(**FAILED | {"fault_source": "verifier"})
    for _ in range(3):
        assert (health()["episodes"], health()["faults"]) == (41, 1)
        marking.sweep(10)
    assert sum(HourlyCount.objects.values_list("episodes", flat=True)) == 41


def test_an_idle_sweep_only_looks(team, quiz, django_assert_num_queries):
    play(team.writer, quiz, 40, HOUR)
    marking.sweep(10)
    with django_assert_num_queries(4):
        marking.sweep(10)


def test_writers_hear_once_of_a_mark_and_once_of_a_recovery(team, quiz):
    play(team.writer, quiz, 29, **FAILED)
    assert health()["status"] == "unknown"
    play(team.writer, quiz, 1, **FAILED)
    for _ in range(2):
        marking.sweep(10)
    quiz.refresh_from_db()
    assert "100% of 30 recent episodes" in quiz.unhealthy_reason
    assert quiz.unhealthy_reason in rows.browser().get("/envs/acme/quiz/").text
    for listing in ("/", "/envs/acme/quiz/releases/"):
        assert ">unhealthy<" in rows.browser().get(listing).text
    play(team.writer, quiz, 400)
    assert health()["status"] == "unhealthy"
    play(team.writer, quiz, 100)
    assert health()["status"] == "healthy"
    assert told(team.owner) == told(team.writer) == ["release.unhealthy", "release.recovered"]
    assert told(team.reader) == []


def test_a_flood_of_other_episodes_hides_no_fault(team, quiz):
    play(team.writer, quiz, 30, 2 * HOUR, **FAILED)
    play(team.outsider, quiz, sightings.NEWEST, HOUR)
    marking.sweep(10)
    assert health()["status"] == "unhealthy"


def test_old_faults_mark_nothing(team, quiz):
    play(team.writer, quiz, 30, timedelta(days=8), **FAILED)
    assert (health()["status"], health()["faults"]) == ("unknown", 30)


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"fault_recurrence": "recurs"}, "healthy"),
        ({"fault_recurrence": "once", "fault_kind": "timeout"}, "healthy"),
        ({"step_count": 0, "config": {"secrets": ["WRONG"]}}, "healthy"),
        ({"fault_recurrence": "once"}, "unhealthy"),
        ({"step_count": 0}, "unhealthy"),
    ],
)
def test_a_strangers_faults_stand_only_if_they_cannot_have_caused_them(team, quiz, fields, status):
    play(team.writer, quiz, 30)
    play(team.outsider, quiz, 60, **FAILED | fields)
    found = health()
    assert found["status"] == status
    assert [each["kind"] for each in found["warnings"]] == ["one-caller"] * (status == "healthy")


@pytest.mark.parametrize(
    ("first", "source", "status"),
    [
        ({"tool": "go", "input": {}, "id": "call-7"}, "environment", "unhealthy"),
        ({"tool": "go", "input": {"by": 0}}, "environment", "unknown"),
        ({"tool": "go", "input": {}}, "verifier", "unknown"),
    ],
)
def test_a_lone_strangers_faults_need_actions_that_work_elsewhere(
    team, quiz, first, source, status
):
    play(team.outsider, quiz, 30)
    rows.episode(team.outsider, quiz, says=["On.", "On.", "Done."])
    fault = rows.PROVOKED | {"fault_source": source, "says": ["On.", ""]}
    faults = [rows.episode(team.outsider, quiz, index=n, **fault) for n in range(8)]
    Step.objects.filter(episode__in=faults, seq=0).update(action={"text": None, "calls": [first]})
    assert health()["status"] == status


def test_a_cleared_mark_comes_back_only_for_new_faults(team, quiz):
    play(team.writer, quiz, 30, HOUR, **FAILED)
    assert health()["status"] == "unhealthy"
    assert rows.program(team.writer).post(f"{API}/clear").json()["status"] == "unknown"
    play(team.writer, quiz, 30, **FAILED)
    assert health()["status"] == "unhealthy"
    assert told(team.owner) == ["release.unhealthy", "release.recovered", "release.unhealthy"]


def test_the_owner_sets_the_threshold_of_every_release(team, quiz):
    play(team.writer, quiz, 10, **FAILED)
    play(team.writer, quiz, 40)
    rows.release(team.writer, version="2.0")
    assert (health()["status"], health(version="1.0")["status"]) == ("unknown", "unhealthy")

    def change(threshold):
        return rows.program(team.owner).patch(API, {"threshold": threshold}, "application/json")

    assert [change(wrong).status_code for wrong in (5, -1, "nan", "x")] == [422] * 4
    assert change(0.25).json()["threshold"] == 0.25
    quiz.refresh_from_db()
    assert quiz.unhealthy_since is None
    rows.browser(team.owner).post(f"{PAGE}threshold/", {"percent": ""})
    assert health(version="1.0")["status"] == "unhealthy"


def test_a_job_that_paused_as_the_mark_cleared_goes_on(team, quiz):
    play(team.writer, quiz, 30, **FAILED)
    assert pausing.due(quiz.id) is None
    marking.sweep(10)
    job = lifecycle.submit("evaluation", team.writer, team.organisation)
    waiting = {"status": "paused", "awaits": pausing.due(quiz.id).awaits}
    Job.objects.filter(id=job.id).update(**waiting)
    marking.sweep(10)
    assert Job.objects.get(id=job.id).status == "paused"
    marking.clear(team.writer, quiz)
    Job.objects.filter(id=job.id).update(**waiting)
    marking.sweep(10)
    assert Job.objects.get(id=job.id).status == "queued"


def test_hacking_is_suspected_only_where_success_is_reported(team, quiz):
    *_, last = play(team.writer, quiz, 90, reward=lambda n: n / 100, success=False, step_count=1)
    assert (health()["has_success_signal"], health()["warnings"]) == (False, [])
    said = [{"role": "tool", "blocks": [], "metadata": {"success": False}}]
    step = {"seq": 0, "action": {}, "seconds": 0, "created_at": last.ended_at}
    Step.objects.create(episode=last, messages=said, status="finished", **step)
    assert [each["kind"] for each in health()["warnings"]] == ["reward-without-success"]
    assert (health()["status"], told(team.writer)) == ("healthy", ["release.warning"])


@pytest.mark.parametrize(
    ("success", "kinds"), [(None, []), (True, []), (lambda n: n % 2 == 0, ["tied-at-the-top"])]
)
def test_a_tie_at_the_top_needs_a_success_signal_too(team, quiz, success, kinds):
    play(team.writer, quiz, 60, success=success)
    assert [each["kind"] for each in health()["warnings"]] == kinds
    assert Notification.objects.exists() == bool(kinds)


def test_a_reward_that_differs_is_shown_to_those_who_may_see_its_episode(team, quiz):
    [episode] = play(team.writer, quiz, 1)
    SpotCheck.objects.create(episode=episode, release=quiz, repeats=False, reward=1)
    assert [each["episode"] for each in health(team.reader)["replays"]["episodes"]] == [
        str(episode.id)
    ]
    assert (health()["replays"]["differing"], health()["replays"]["episodes"]) == (1, [])
    assert episode.get_absolute_url() in rows.browser(team.reader).get(PAGE).text


def test_replays_are_few_and_of_plain_fresh_episodes(team, quiz, settings, monkeypatch):
    monkeypatch.setattr(sampling.rebuilding, "objection", lambda release: None)
    settings.REPLAYS_AN_HOUR, here = 2, {"gateway": settings.GATEWAY_NAME}
    for unfit in ({"custom": True}, {"door": "audit"}, FAILED, {"ago": HOUR}, {"step_count": 501}):
        play(team.writer, quiz, 1, **here | unfit)
    assert sampling.choose(quiz) is None
    play(team.writer, quiz, 5, **here)
    while episode := sampling.choose(quiz):
        SpotCheck.objects.create(episode=episode, release=quiz)
    assert SpotCheck.objects.count() == 2
    SpotCheck.objects.update(created_at=timezone.now() - HOUR / 2)
    assert sampling.choose(quiz)


def test_every_number_opens_the_episodes_behind_it(team, quiz):
    play(team.writer, quiz, 9, 3 * HOUR)
    play(team.writer, quiz, 2, 3 * HOUR, **FAILED)
    play(team.writer, quiz, 3, **FAILED | {"fault_kind": "timeout"})
    play(team.writer, quiz, 4, **FAILED | {"fault_source": "hub"})
    play(team.writer, quiz, 1, **FAILED, door="audit")
    reader = rows.browser(team.reader)
    page = reader.get(PAGE).text
    assert "5% is a rule of thumb" in page
    links = re.findall(r'href="([^"]*/health/episodes/[^"]*)">(?:[a-z]+ [a-z]+ )?(\d+)<', page)
    counts = {(html.unescape(link), int(count)) for link, count in links if count != "36"}
    assert {count for _, count in counts} == {18, 5, 2, 3, 4, 11, 7}
    for link, count in counts:
        assert len(reader.get(link).context["page"].episodes) == count
    assert "none that you may see" in rows.browser().get(link).text
    assert reader.get(f"{PAGE}episodes/?since=soon").status_code == 422
    for moment in "0001-01-01T00:00:00+05:00", "9999-12-31T23:00:00-05:00":
        assert reader.get(f"{PAGE}episodes/", {"until": moment}).status_code == 422


def test_the_link_in_a_notification_opens_the_releases_health(team, quiz):
    page = rows.browser(team.reader).get(marking.page(quiz))
    assert (page.resolver_match.url_name, page.context["release"]) == ("environment-health", quiz)
