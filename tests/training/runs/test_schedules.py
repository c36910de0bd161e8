from datetime import UTC, datetime, timedelta
from functools import partial

import pytest
from django.utils import timezone

from accounts.models import Membership, Notification, Role, User
from environments.models import Release
from jobs import lifecycle
from rollyard import HubError
from tests import rows
from tests.evaluations import scored
from tests.races import neck_and_neck
from tests.training.runs import staged
from training.curriculum.models import Curriculum
from training.runs.models import Run, Schedule
from training.runs.queue import cron, firing, schedules

PATH = "/api/v1/training/schedules"


@pytest.fixture
def client(team):
    return rows.program(team.writer)


@pytest.fixture
def ask(client, quiz, base):
    def ask(run=None, **wanted):
        usual = {"owner": "acme", "environments": ["acme/quiz"], "base": base, "batch_size": 1}
        sent = {"cron": "0 2 1 1 *", "run": usual | {"steps": 7} | (run or {})} | wanted
        return client.post(PATH, sent, "application/json")

    return ask


@pytest.fixture
def path(ask):
    return f"{PATH}/{staged.sure(ask())['id']}"


def fall_due(years_ago=0):
    Schedule.objects.exclude(next_at=None).update(
        next_at=timezone.now() - timedelta(days=365 * years_ago)
    )
    firing.sweep()


def test_each_firing_makes_a_run_of_the_stored_request_on_the_newest_release(team, client, path):
    firing.sweep()
    assert not Run.objects.exists()
    fall_due()
    lifecycle.cancel(Run.objects.get().job)
    newer = scored.release(
        team.writer, version="2.0", tasks=3, manifest="[tasks]\nheld_out = ['test']\n"
    )
    fall_due()
    shown = client.get(path).json()
    run = Run.objects.get(id=shown["last_run"])
    assert (Run.objects.count(), run.plan.steps, run.created_by) == (2, 7, team.writer)
    assert (list(run.releases.all()), run.owner.name, shown["problem"]) == ([newer], "acme", "")


def test_runs_pile_up_neither_after_downtime_nor_behind_one_that_is_open(client, path):
    fall_due(years_ago=5)
    firing.sweep()
    assert (Run.objects.count(), client.get(path).json()["problem"]) == (1, "")
    fall_due()
    assert (Run.objects.count(), client.get(path).json()["problem"]) == (1, firing.STILL_OPEN)
    assert Schedule.objects.get().next_at > timezone.now()


@pytest.mark.django_db(transaction=True)
def test_two_schedulers_make_one_run(path):
    Schedule.objects.update(next_at=timezone.now())
    neck_and_neck(firing.sweep, firing.sweep)
    assert (Run.objects.count(), Curriculum.objects.count()) == (1, 1)
    assert Schedule.objects.get().problem == ""


def test_a_schedule_that_is_paused_as_it_fires_makes_no_run(team, path):
    schedules.pause(team.writer, stale := Schedule.objects.get())
    with pytest.raises(firing.NotDue):
        firing.fire(stale)
    assert (Run.objects.count(), Curriculum.objects.count()) == (0, 0)


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda: Release.objects.update(unhealthy_since=timezone.now()), "is unhealthy"),
        (lambda: Membership.objects.filter(role=Role.WRITER).update(role=Role.READER), "role of"),
        (lambda: User.objects.filter(username="writer").update(is_active=False), "deactivated"),
        (lambda: Schedule.objects.update(scopes=["read"]), "scope"),
        (lambda: Schedule.objects.update(request={}), "The hub failed"),
    ],
)
def test_a_refusal_is_recorded_and_told_once(team, path, spoil, said):
    spoil()
    fall_due(), fall_due()
    told = Notification.objects.get(user=team.owner)
    assert (told.event, Run.objects.count()) == ("training.refused", 0)
    assert said in told.text
    assert said in Schedule.objects.get().problem


def test_a_schedule_is_listed_paused_resumed_and_deleted(team, client, path):
    (listed,) = rows.program(team.reader).get(PATH).json()["results"]
    assert (listed["name"], listed["run"]["steps"]) == ("Tiny-Llama on quiz", 7)
    assert rows.program(team.outsider).get(PATH).json()["results"] == []
    assert client.post(f"{path}/pause").json()["paused"]
    fall_due()
    assert not Run.objects.exists()
    assert client.post(f"{path}/resume").json()["next_at"] == listed["next_at"]
    fall_due()
    assert client.delete(path).status_code == 204
    assert (client.get(path).status_code, Run.objects.count()) == (404, 1)


def test_a_bad_schedule_is_refused_with_the_remedy(ask, monkeypatch):
    for said, refused in {
        "five fields": ask(cron="* * * * * *"),
        "Bad hour": ask(cron="0 24 * * *"),
        "Europe/Berlin?": ask(timezone="europe/berlim"),
        "`cron` says when": ask({"start_at": staged.NEVER}),
        "acme/absent": ask({"environments": ["acme/absent"]}),
        "run.steps": ask({"steps": 0}),
    }.items():
        assert (refused.status_code in (404, 422), said in refused.text) == (True, True), said
    monkeypatch.setattr(schedules, "MOST_EACH", 1)
    assert [ask().status_code for _ in range(2)] == [201, 409]


@pytest.mark.parametrize(
    ("expression", "zone"),
    [
        *((each, "UTC") for each in ("", "@daily", "0 0 30 2 *", "² * * * *", "\0 * * * *")),
        *(
            (each, "UTC")
            for each in ("0 0 L/2-1 * *", "0 0 * * 1#1/2", "0 0 * * 1L-2", "1/ * * * *")
        ),
        *(("0 0 * * *", each) for each in ("", "Europe", "../etc/passwd", "a\0", "zone.tab")),
    ],
)
def test_what_is_no_cron_expression_or_zone_is_refused(expression, zone):
    with pytest.raises(HubError):
        cron.next_after(timezone.now(), expression, zone)


@pytest.mark.parametrize(
    ("after", "due"),
    [
        ((2026, 1, 10, 12), (2026, 1, 11, 1, 30)),
        ((2026, 3, 28, 12), (2026, 3, 29, 1, 0)),  # The clocks skip 02:30.
        ((2026, 10, 24, 12), (2026, 10, 25, 0, 30)),
        ((2026, 10, 25, 0, 30), (2026, 10, 26, 1, 30)),  # They repeat it.
        ((2026, 10, 25, 1, 10), (2026, 10, 26, 1, 30)),
    ],
)
def test_a_nightly_schedule_fires_once_a_night_in_its_zone(after, due):
    utc = partial(datetime, tzinfo=UTC)
    assert cron.next_after(utc(*after), "30 2 * * *", "Europe/Berlin") == utc(*due)
