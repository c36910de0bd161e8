import asyncio

import pytest
from django.conf import settings
from django.db import IntegrityError, OperationalError, connection, transaction
from django.utils import timezone

from accounts.models import User
from environments.masking import Mask
from environments.models import Environment, Release
from episodes.gateway import new_id
from episodes.models import Episode, Step
from episodes.replaying import recovery
from episodes.shapes import Action, Fault, Transition
from episodes.storing import journal, rows
from episodes.storing.journal import Conflict, Journal
from jobs.models import Job
from nodes.connections import DatabaseThreads

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def record():
    user = User.objects.create_user("player")
    release = Release.objects.create(
        environment=Environment.objects.create(owner=user.owner, name="game"),
        job=Job.objects.create(kind="build", created_by=user, owner=user.owner),
        published_by=user,
        version="1",
        size=0,
        manifest_data={},
    )
    fields = {
        "player": user,
        "release": release,
        "seed": 1,
        "config": {},
        "gateway": settings.GATEWAY_NAME,
    }
    return lambda: Episode(id=new_id(), created_at=timezone.now(), **fields)


def step(episode, seq, text="hello"):
    done = Transition(seq, Action(text, []), [], None, 1, "running")
    return rows.step(episode, done, "", 0, Mask([]))


def store(*entries):
    async def together():
        writer = Journal()
        try:
            return await asyncio.gather(*map(writer.store, entries), return_exceptions=True)
        finally:
            writer.close()

    return asyncio.run(together())


def test_the_orm_reads_back_what_the_journal_wrote(record):
    episode = record()
    store([rows.new_episode(episode), step(episode, 0, "nul \0 and é")])
    episode.fail(Fault("sandbox", "crash", "Gone.", traceback="Here."))
    episode.ended_at = timezone.now()
    store([rows.changed_episode(episode)])
    stored = Episode.objects.get()
    for field in Episode._meta.fields:
        assert getattr(stored, field.attname) == getattr(episode, field.attname), field.name
    assert stored.steps.get().transition.action.text == "nul \0 and é"


def test_a_bad_entry_costs_the_rest_of_its_batch_nothing(record):
    episodes = [record() for _ in range(450)]
    store(*([rows.new_episode(episode)] for episode in episodes))
    store([step(episodes[7], 1)])
    entries = [[step(episode, 0), step(episode, 1)] for episode in episodes]
    entries[300].append(step(episodes[300], 2**64))
    assert [n for n, result in enumerate(store(*entries)) if result] == [7, 300]
    assert Step.objects.count() == 2 * 448 + 1


def test_a_commit_whose_word_was_lost_is_acknowledged_once(record, monkeypatch):
    first, second = record(), record()
    store([rows.new_episode(first)])
    commit, broken = journal._commit, []

    def break_off_after(batch):
        commit(batch)
        broken.append(batch)
        raise OperationalError("server closed the connection unexpectedly")

    monkeypatch.setattr(journal, "_commit", break_off_after)
    assert store([step(first, 0)], [rows.new_episode(second)]) == [None, None]
    assert store([step(first, 1)]) == [None]
    assert (len(broken), Step.objects.count(), Episode.objects.count()) == (2, 2, 2)


def test_a_gateway_that_was_taken_over_can_write_nothing(record):
    episode = record()
    store([rows.new_episode(episode)])
    (taken,) = recovery.claim_own()
    episode.status, episode.reward = "finished", 1
    late = [step(episode, 0)], [rows.changed_episode(episode)], [rows.score(episode)]
    assert [type(result) for result in store(*late)] == [Conflict] * 3
    assert store([step(taken, 0)]) == [None]
    assert Episode.objects.get().status == "running"


@pytest.mark.parametrize(
    "change",
    [
        "status = 'failed', fault_source = 'hub', fault_kind = 'crash', reward = 0",
        "status = 'failed', fault_source = 'hub', fault_kind = 'crash', success = false",
        "status = 'failed'",
        "status = 'finished', fault_source = 'hub', fault_kind = 'crash', reward = 1",
        "status = 'grading', reward = 1",
    ],
)
def test_the_database_itself_refuses_a_fault_with_a_reward(record, change):
    record().save()
    with pytest.raises(IntegrityError), transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(f"UPDATE episodes_episode SET {change}")


def test_the_gateways_threads_do_other_work_while_the_database_is_away():
    def query():
        raise OperationalError("away")

    with DatabaseThreads(1) as threads:
        assert isinstance(threads.submit(query).exception(), OperationalError)
        assert threads.submit(len, "Django logs its replies here").result()
