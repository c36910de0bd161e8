"""A recording's calls go as steps do, and no reader meets a part of them."""

import itertools
from datetime import timedelta

import pytest
from django.core.files.storage import default_storage
from django.utils import timezone

from episodes.retention import choosing, removing
from recordings import images, retention, storing, tasks
from recordings.exports import streaming
from recordings.exports.choosing import choose
from recordings.models import Call, Recording
from tests import rows
from tests.recordings import stored

LONG_AGO = timezone.now() - timedelta(days=31)
IDLE = {"created_at": LONG_AGO, "used_at": LONG_AGO}
TURNS = [("Hi", "hello")] * 3


@pytest.fixture(autouse=True)
def thirty_days(settings, monkeypatch):
    settings.RETENTION_DAYS = 30
    monkeypatch.setattr(removing, "SHORTEST_REST", 0)


def kept():
    return set(Recording.objects.filter(calls__isnull=False))


def test_calls_go_with_their_episode_s_steps_or_after_as_long_without_a_call(team, settings):
    quiz = rows.release(team.writer)
    old = rows.episode(team.writer, quiz, created_at=LONG_AGO, ended_at=LONG_AGO)
    due = {stored.recording(team.writer, old, TURNS), stored.recording(team.writer, **IDLE)}
    spared = {
        stored.recording(team.writer, rows.episode(team.writer, quiz), **IDLE),
        stored.recording(team.writer, created_at=LONG_AGO),
    }
    assert retention.forecast(choosing.cutoff(30)) == (2, 4, 4 * (3 * 4 + 8))
    settings.RETENTION_DAYS = 0
    tasks.sweep()
    assert kept() == due | spared

    settings.RETENTION_DAYS = 30
    removing.sweep(60)
    assert old.recordings.get().expired_at
    retention.sweep(60)
    assert kept() == spared
    assert retention.forecast(choosing.cutoff(30)) == (0, 0, 0)
    found, left_out = stored.export(team.writer)
    assert (len(found), left_out) == (2, {"expired": 2})
    client, path = rows.program(team.writer), f"/api/v1/recordings/{old.recordings.get().id}"
    summary, refusal = client.get(path).json(), client.get(f"{path}/sequences")
    assert (summary["calls"], summary["status"]) == (3, "expired")
    assert (refusal.status_code, refusal.json()["code"]) == (410, "recording_expired")


def test_one_that_expires_during_an_export_is_not_there_in_part(team, monkeypatch):
    dying = stored.recording(team.writer, turns=TURNS, **IDLE)
    whole = stored.recording(team.writer)
    pieces = streaming.pieces(streaming.FORMATS["jsonl"], choose(team.writer))
    first = next(pieces)

    def die_midway(seconds):
        if dying.calls.count() == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(removing, "ROWS_A_WRITE", 1)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(removing.time, "sleep", die_midway)
        retention.sweep(60)
    assert [row["recording"] for row in stored.parsed(first + b"".join(pieces))] == [str(whole.id)]
    with pytest.raises(storing.Expired):
        storing.load(dying)
    retention.sweep(60)
    assert kept() == {whole}


def test_deleting_takes_short_writes_and_no_further_call(team, monkeypatch):
    made = stored.recording(team.writer, turns=TURNS * 3 + [([1] * 300, [2])] * 2)
    other = stored.recording(team.writer)
    late = stored.node(storing.load(made).nodes, "Hi", "hello")
    monkeypatch.setattr(removing, "ROWS_A_WRITE", 4)
    monkeypatch.setattr(removing, "CHARACTERS_A_WRITE", 1220)
    left = []

    def rest(seconds):
        assert not storing.append(made.id, late)
        left.append(made.calls.count())

    monkeypatch.setattr(removing.time, "sleep", rest)
    assert rows.program(team.writer).delete(f"/api/v1/recordings/{made.id}").status_code == 204
    assert [before - after for before, after in itertools.pairwise(left)] == [1, 1, 4, 4, 1, 0]
    assert (list(Recording.objects.all()), Call.objects.count()) == ([other], 1)


def test_images_expire_with_their_own_recording(team):
    old, new = stored.recording(team.writer), stored.recording(team.writer)
    assert images.keep(old.id, [stored.IMAGE]) and images.keep(new.id, [stored.IMAGE])
    Recording.objects.filter(id=old.id).update(**IDLE)
    name = old.images.get().file.name

    retention.sweep(60)

    assert not images.keep(old.id, [stored.IMAGE])
    assert not default_storage.exists(name) and not old.images.exists()
    paths = (f"/api/v1/recordings/{each.id}/images/{stored.IMAGE.sha256}" for each in (old, new))
    gone, there = map(rows.program(team.writer).get, paths)
    assert (gone.status_code, there.content) == (410, stored.IMAGE.content)
