import asyncio
import threading
from datetime import timedelta
from functools import partial

import pytest
from django.db import OperationalError, transaction
from django.utils import timezone

from accounts.models import User
from jobs import lifecycle, logs, loops
from jobs.leases import Lease, LeaseLost
from jobs.models import Job
from rollyard import HubError
from tests.hubs import eventually
from tests.races import together

pytestmark = pytest.mark.django_db(transaction=True)


def work(lease):
    """Replaced by each test."""


@pytest.fixture
def submit(settings, monkeypatch):
    settings.JOB_KINDS = {"test": f"{__name__}.work"}

    def submit(function):
        monkeypatch.setitem(globals(), "work", function)
        user = User.objects.create_user("someone")
        return lifecycle.submit("test", user, user.owner)

    return submit


def run(job):
    lifecycle.run(job.id)
    job.refresh_from_db()
    return job


def lapse(job):
    long_ago = timezone.now() - timedelta(minutes=1)
    Job.objects.filter(id=job.id).update(leased_until=long_ago, created_at=long_ago)
    lifecycle.sweep()
    job.refresh_from_db()


def test_a_doubled_message_runs_a_job_once(submit):
    job = run(run(submit(lambda lease: lease.begin("Working", 0.5))))
    assert (job.status, job.attempt, job.progress) == ("succeeded", 1, 1)
    assert job.log_after()[0] == "==> Working\n"


def test_the_log_is_readable_and_the_lease_renewed_while_it_runs(submit):
    def watch(lease):
        lease.log("Hello.")
        eventually(lambda: lease.job.log_after()[0] == "Hello.\n")
        eventually(lambda: lease.held.get().leased_until > lease.job.leased_until)

    assert run(submit(watch)).status == "succeeded"


def test_a_long_log_keeps_its_start_and_its_end(submit):
    def flood(lease):
        for number in range(3000):
            lease.log(f"{number:<999}")
        lease.log("The cause.")
        raise lifecycle.JobFailed("See the log.")

    job = run(submit(flood))
    start, end = job.log_after()[0].split(logs.FULL)
    assert start.split() == [str(number) for number in range(800)]
    assert end.split()[-152:] == [*map(str, range(2850, 3000)), "The", "cause."]
    assert len(end) <= 2 * logs.KEPT_OF_THE_END
    assert job.log_end().endswith("The cause.\n")


def test_a_full_log_can_still_be_followed_and_needs_no_last_word_from_its_worker(submit):
    log, cursor = logs.Log(job := submit(work)), 0
    for number in range(30):
        log.write(line := f"{number:<99999}\n")
        log.store()
        news, cursor = job.log_after(cursor)
        assert news.removeprefix(logs.FULL) == line
    start, end = job.log_after()[0].split(logs.FULL)
    assert (start.split(), end.split()) == (list("01234567"), ["28", "29"])


def test_one_line_may_be_longer_than_a_whole_log(submit):
    job = run(submit(lambda lease: lease.log("x" * 5_000_000 + "!")))
    assert job.log_after()[0] == logs.FULL + "x" * (logs.KEPT_OF_THE_END - 2) + "!\n"


@pytest.mark.parametrize(
    ("error", "shown"),
    [
        (lifecycle.JobFailed("Your doing."), "Your doing."),
        (HubError(404, "unknown_model", "It is gone.", "Add it."), "It is gone. Add it."),
        (KeyError("ours"), "The hub failed."),
    ],
)
def test_a_failure_is_the_users_or_the_hubs(submit, error, shown):
    def fail(lease):
        raise error

    job = run(submit(fail))
    assert (job.status, job.error.startswith(shown), "ours" in job.error) == ("failed", True, False)


def test_asynchronous_work_stops_with_its_job(submit):
    stopped = []

    async def wait_for_ever(lease):
        try:
            await asyncio.to_thread(lifecycle.cancel, lease.job)
            await asyncio.Event().wait()
        finally:
            stopped.append(True)

    job = run(submit(lambda lease: loops.run(loops.while_held(lease, wait_for_ever(lease)))))
    assert (job.status, stopped) == ("cancelled", [True])


def test_a_cancelled_job_stays_cancelled(submit):
    assert run(submit(lambda lease: lifecycle.cancel(lease.job))).status == "cancelled"


def test_a_lost_workers_job_is_retried_and_that_worker_is_shut_out(submit, settings):
    job = submit(lambda lease: None)
    lost = Lease.claim(job.id)
    messages = len(list(settings.BROKER_DIR.iterdir()))
    lapse(job)
    assert len(list(settings.BROKER_DIR.iterdir())) == messages + 1
    assert Lease.claim(job.id).job.attempt == 2
    with pytest.raises(LeaseLost):
        lost.begin("Late", 0.9)


def test_a_job_that_kills_every_worker_fails_in_the_end(submit):
    job = submit(lambda lease: None)
    for _ in range(lifecycle.MOST_ATTEMPTS):
        assert Lease.claim(job.id)
        lapse(job)
    assert (job.status, job.error) == ("failed", "Its worker stopped answering 3 times.")


def test_of_two_workers_one_gets_the_job(submit):
    claim = partial(Lease.claim, submit(lambda lease: None).id)
    (lease,) = filter(None, together(claim, claim))
    assert lease.job.attempt == 1


def test_a_reader_of_the_log_passes_over_no_line_that_commits_late(submit):
    job = submit(lambda lease: None)
    written, read = threading.Event(), threading.Event()

    def write_slowly():
        with transaction.atomic():
            job.append_log("slow ")
            written.set()
            read.wait(0.3)

    def write_and_read():
        written.wait()
        job.append_log("quick")
        seen = job.log_after()
        read.set()
        return seen

    _, (text, cursor) = together(write_slowly, write_and_read)
    assert text + job.log_after(cursor)[0] == "slow quick"


def test_what_no_database_can_hold_is_left_out_of_logs_and_errors(submit):
    def fail(lease):
        lease.begin("a\0b\udc80", 0)
        raise lifecycle.JobFailed("c\0d\udc80")

    job = run(submit(fail))
    assert (job.stage, job.log_after()[0], job.error) == ("ab?", "==> ab?\n", "cd?")


def test_a_job_that_the_database_interrupts_starts_again_but_not_for_ever(submit):
    def interrupted(lease):
        raise OperationalError("The server closed the connection.")

    job = submit(interrupted)
    statuses = [run(job).status for _ in range(lifecycle.MOST_INTERRUPTED_ATTEMPTS)]
    assert (set(statuses[:-1]), statuses[-1]) == ({"queued"}, "failed")
