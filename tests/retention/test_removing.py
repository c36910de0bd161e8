"""What expires, what is spared, and what readers are told."""

import csv
import io
import itertools
import json
import threading
from datetime import timedelta

import pyarrow.parquet as pq
import pytest
from asgiref.sync import async_to_sync
from django.db import connection
from django.utils import timezone

from episodes.exports import reading
from episodes.finding import index
from episodes.models import Episode, LoggedMessage, Opening, Rollout, Score, Step
from episodes.retention import choosing, removing
from episodes.showing import documents, trajectories
from tests import events, rows

LONG_AGO = timezone.now() - timedelta(days=31)
OLD = {"created_at": LONG_AGO, "ended_at": LONG_AGO}


@pytest.fixture(autouse=True)
def thirty_days(settings, monkeypatch):
    settings.RETENTION_DAYS = 30
    monkeypatch.setattr(removing, "SHORTEST_REST", 0)


@pytest.fixture
def quiz(team):
    return rows.release(team.writer)


@pytest.fixture
def old(team, quiz):
    return rows.episode(team.writer, quiz, ["Marmalade.", "Two.", "Three."], **OLD)


@pytest.fixture
def api(team):
    client = rows.program(team.writer)
    return lambda path, **query: client.get(f"/api/v1/{path}", query)


def sweep():
    removing.sweep(60)


def expired():
    return set(Episode.objects.filter(expired_at__isnull=False))


def streamed(response):
    async def read():
        return b"".join([chunk async for chunk in response])

    return async_to_sync(read)()


def test_nothing_expires_by_default(old, settings):
    settings.RETENTION_DAYS = 0
    sweep()
    assert (expired(), old.steps.count()) == (set(), 3)


def test_steps_and_openings_go_as_forecast_and_the_rest_stands(team, quiz, old, api):
    lately = timezone.now() - timedelta(days=29)
    recent = rows.episode(team.writer, quiz, created_at=LONG_AGO, ended_at=lately)
    Score.objects.create(episode=old, verifier="judge", reward=0.5, created_at=LONG_AGO)
    before, reward = api(f"episodes/{old.id}").json(), api(f"episodes/{old.id}/reward").json()
    assert choosing.forecast(30)[1:5] == (1, 3, 0, 0)
    assert choosing.forecast(28).characters > choosing.forecast(30).characters > 0
    sweep()
    for model in (Step, Opening):
        assert set(model.objects.values_list("episode", flat=True)) == {recent.id}
    after = api(f"episodes/{old.id}").json()
    gone = {"expired_at": after["expired_at"]}
    assert after == before | gone | {"messages": None, "tools": None}
    assert (after["steps"], bool(after["expired_at"])) == (3, True)
    assert api(f"episodes/{old.id}/reward").json() == reward | gone | {"steps": None}
    assert choosing.forecast(30)[1:] == (0, 0, 0, 0, 0)


def test_what_is_still_needed_is_spared(team, quiz):
    def episode(**fields):
        return rows.episode(team.writer, quiz, **OLD | fields)

    episode(parent=episode(), **rows.RUNNING)
    episode(status="grading", reward=None)
    episode(**rows.FAILED, fault_recurrence="pending")
    for last in (rows.RUNNING, {}, OLD | rows.FAILED | {"fault_recurrence": "pending"}):
        rows.group(team.writer, quiz, OLD, last)
    parent = episode()
    episode(parent=parent, ended_at=timezone.now())
    due = {parent, episode(**rows.PROVOKED), *rows.group(team.writer, quiz, OLD, OLD)}
    sweep()
    assert expired() == due
    assert Step.objects.count() == Episode.objects.count() - len(due)


def test_no_write_takes_more_than_its_share(team, quiz, monkeypatch):
    for says in (["a"] * 7, ["b"] * 4, ["c" * 3000] * 2):
        rows.episode(team.writer, quiz, says, **OLD)
    monkeypatch.setattr(removing, "ROWS_A_WRITE", 4)
    monkeypatch.setattr(removing, "CHARACTERS_A_WRITE", 3300)
    left = []
    monkeypatch.setattr(removing.time, "sleep", lambda _: left.append(list(Step.objects.all())))
    sweep()
    writes = [set(a) - set(b) for a, b in itertools.pairwise(left)]
    assert sum(map(len, writes)) == 13
    assert max(map(len, writes)) == 4
    assert max(len(str([step.messages for step in write])) for write in writes) < 3300


def test_a_sweep_that_dies_shows_no_part_and_the_next_finishes(old, api, settings, monkeypatch):
    def die_midway(seconds):
        if old.steps.count() == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(removing, "ROWS_A_WRITE", 1)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(removing.time, "sleep", die_midway)
        sweep()
    assert api(f"episodes/{old.id}/steps", start=1).status_code == 410
    settings.RETENTION_DAYS = 0
    sweep()
    assert not (Step.objects.exists() or Opening.objects.exists())


def test_two_sweeps_may_overlap(transactional_db, monkeypatch):
    team = rows.team()
    quiz = rows.release(team.writer)
    made = {rows.episode(team.writer, quiz, ["a"] * 3, **OLD) for _ in range(6)}
    monkeypatch.setattr(removing, "AT_ONCE", 2)
    monkeypatch.setattr(removing, "ROWS_A_WRITE", 2)
    finished = []

    def as_another_node():
        while removing.expire_some():
            pass
        connection.close()
        finished.append(True)

    threads = [threading.Thread(target=as_another_node) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (finished, expired(), Step.objects.count()) == ([True, True], made, 0)


def test_search_forgets_its_text_and_lists_keep_it(old, api):
    assert index.catch_up(60)
    assert len(api("episodes", text="marmalade").json()["results"]) == 1
    sweep()
    assert api("episodes", text="marmalade").json()["results"] == []
    (listed,) = api("episodes").json()["results"]
    assert (listed["steps"], listed["reward"], bool(listed["expired_at"])) == (3, 1, True)


def test_pages_and_the_api_say_that_it_has_expired(team, quiz, old, api):
    members = rows.group(team.writer, quiz, OLD | {"reward": 0.0}, OLD)
    group = f"groups/{members[0].group}"
    advantages = api(group).json()["advantages"]
    sweep()
    for part in ("steps", "download"):
        refused = api(f"episodes/{old.id}/{part}")
        assert (refused.status_code, refused.json()["code"]) == (410, "trajectory_expired")
    assert api(group).json()["advantages"] == advantages
    browser, page = rows.browser(team.writer), old.get_absolute_url()
    for path, status, words in [
        (page, 200, "This trajectory has expired"),
        (page, 200, "<dt>Steps</dt><dd>3</dd>"),
        (f"{page}steps/", 410, "has expired"),
        (f"{page}chart/", 410, "has expired"),
        (f"/{group}/", 200, "trajectories have expired"),
        ("/episodes/", 200, ">expired</span> 3"),
        (f"/envs/acme/quiz/playground/?episode={old.id}", 410, "has expired"),
    ]:
        shown = browser.get(path)
        assert (shown.status_code, words in shown.text) == (status, True), path


def test_exports_have_nulls_for_it_or_skip_it(team, quiz, old, api):
    recent = rows.episode(team.writer, quiz)
    sweep()
    lines = list(map(json.loads, streamed(api("episodes/export.jsonl")).splitlines()))
    table = pq.read_table(io.BytesIO(streamed(api("episodes/export.parquet")))).to_pylist()
    for kept, gone in (lines, table):
        assert gone.keys() == kept.keys()
        assert (gone["messages"], gone["step_rewards"], gone["steps"]) == (None, None, 3)
        assert (bool(gone["expired_at"]), kept["expired_at"]) == (True, None)
    summaries = csv.DictReader(io.StringIO(streamed(api("episodes/export.csv")).decode()))
    assert [bool(row["expired_at"]) for row in summaries] == [False, True]
    only = json.loads(streamed(api("episodes/export.jsonl", skip_expired=True)))
    assert only["id"] == str(recent.id)


def test_one_that_expires_while_it_is_read_does_not_pass_for_short(team, old, quiz, monkeypatch):
    monkeypatch.setattr(documents, "STEPS_AT_ONCE", 1)
    first, second, third = (trajectories.find(team.writer, old.id) for _ in range(3))
    download = documents.whole(first, {})
    assert b"Marmalade" in next(download) + next(download)
    sweep()
    with pytest.raises(trajectories.Expired):
        next(download)
    with pytest.raises(trajectories.Expired):
        trajectories.prompt(second)
    (record,) = reading._records([third], lambda id: (quiz, True))
    assert (record["messages"], bool(record["expired_at"])) == (None, True)


def test_a_logged_rollout_keeps_its_summary_and_takes_no_more(team, quiz, api):
    def log(*sent):
        return rows.program(team.writer).post("/v1/rollouts", {"events": sent}, "application/json")

    done, going = events.started(task_spec={"q": "Secret."}), events.started()
    log(done, going, events.said(done, 0, "Secret.", reward=0.5))
    for model in (Rollout, LoggedMessage):
        model.objects.update(created_at=LONG_AGO)
    log(events.said(going, 0, "Still here."))
    path = f"rollouts/{done['eventId']}"
    before = json.loads(streamed(api(path)))
    assert choosing.forecast(30)[1:5] == (0, 0, 1, 1)
    sweep()
    after = json.loads(streamed(api(path)))
    assert after == before | {"event": None, "messages": None, "expired_at": after["expired_at"]}
    assert (after["reported_reward"], bool(after["expired_at"])) == (0.5, True)
    stored = str([list(model.objects.values("event")) for model in (Rollout, LoggedMessage)])
    assert ("Secret." in stored, "Still here." in stored) == (False, True)
    assert "This rollout has expired" in rows.browser(team.writer).get(after["page"]).text
    assert "has expired" in log(events.said(done, 1)).json()["detail"]
