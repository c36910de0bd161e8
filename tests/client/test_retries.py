import asyncio
import contextlib
import email.utils
import itertools
import random
import time

import pytest

from rollyard import AsyncClient, Client, HubError
from rollyard._client import episodes, retries
from tests.hubs import FIXTURES, Hub, eventually

EVERY_MISHAP = ["request", 502, "reply", 503, "half", 504, 429]


async def cancel_when_stalled(proxy, work):
    task = asyncio.create_task(work)
    assert await asyncio.to_thread(proxy.stalled.wait, 60)
    task.cancel()
    with contextlib.suppress(asyncio.CancelledError):
        await task


def played_by(admin, model):
    return [e for e in admin.get("episodes", limit=50)["results"] if e["model"] == model]


def test_whatever_the_network_does_each_request_runs_once(admin, flaky, proxy, workbench, caplog):
    for ending in ("/episodes", "/steps", "/close", "/branch", "/groups"):
        proxy.fail(ending, itertools.cycle([*EVERY_MISHAP, None]))
    state = random.getstate()
    with flaky.start(workbench, "train", 0, model="flaky") as episode:
        assert [episode.call("count").text for _ in range(2)] == ["1", "2"]
        episode.call("pay", {"reward": "0.5"})
    assert (episode.reward, len(proxy.times("/steps"))) == (0.5, 3 * 8)
    flaky.branch(episode.id, 1, model="flaky").close()
    flaky.start_group(workbench, "train", 0, 2, model="flaky").close()
    assert sorted(each["steps"] for each in played_by(admin, "flaky")) == [0, 0, 1, 3]
    assert caplog.text.count("Trying again") == 1
    assert random.getstate() == state


def test_a_connection_that_goes_silent_is_given_up(flaky, proxy, workbench, monkeypatch):
    proxy.fail("/steps", ["stall"])
    with flaky.start(workbench, "train", 0) as episode, monkeypatch.context() as patch:
        patch.setattr(episodes, "REPLY_SECONDS", -15.5)  # The tool may take 15, and wait 1.
        assert episode.call("count").text == "1"


def test_retry_after_is_honoured_unless_it_is_past_all_patience(flaky, proxy, workbench):
    proxy.fail("/episodes", [(429, 1), None, (429, 86_400)])
    flaky.start(workbench, "train", 0)
    first, second = proxy.times("/episodes")
    assert second - first >= 1
    with pytest.raises(HubError) as refused:
        flaky.start(workbench, "train", 0)
    assert (refused.value.status, len(proxy.times("/episodes"))) == (429, 3)


def test_retry_after_may_be_a_date_or_nonsense():
    soon = email.utils.formatdate(time.time() + 1000, usegmt=True)
    assert 900 < retries.seconds_asked(soon) <= 1000
    assert [retries.seconds_asked(text) for text in ("", "-1", "soon", "7")] == [0, 0, 0, 7]


def test_rests_grow_to_a_limit_and_differ():
    backoff = retries.Backoff(1000)
    rests = [backoff.rest() for _ in range(20)]
    assert rests[0] <= retries.FIRST_REST < rests[-1] <= max(rests) <= retries.LONGEST_REST
    assert len(set(rests)) == 20


@pytest.mark.parametrize("status", [301, 400, 500])
def test_what_will_not_pass_is_not_sent_again(flaky, proxy, workbench, status):
    proxy.fail("/tasks?split=train&start=0&limit=1000", [status])
    with pytest.raises(HubError, match=f"answered {status}, and not as a hub"):
        flaky.tasks(workbench, "train")


@pytest.mark.parametrize("lost", ["request", "reply"])
def test_a_step_whose_retries_ran_out_can_be_sent_again(impatient, proxy, workbench, lost):
    with impatient.start(workbench, "train", 0) as episode:
        proxy.fail("/steps", itertools.repeat(lost))
        with pytest.raises(HubError, match="could not be reached"):
            episode.call("count")
        proxy.fail("/steps", [])
        assert [episode.call("count").text for _ in range(2)] == ["1", "2"]
    assert (episode.status, episode.reward) == ("abandoned", 0)


def test_a_step_that_ran_unseen_is_neither_skipped_nor_scored(impatient, proxy, workbench):
    with impatient.start(workbench, "train", 0) as episode:
        proxy.fail("/steps", itertools.repeat("reply"))
        with pytest.raises(HubError):
            episode.call("pay", {"reward": "1"})
        proxy.fail("/steps", [])
        with pytest.raises(HubError, match="Send that action again"):
            episode.call("count")
    assert (episode.status, episode.reward) == ("failed", None)


def test_a_close_that_never_gets_through_gives_no_reward(impatient, proxy, workbench):
    proxy.fail("/close", itertools.repeat("request"))
    with pytest.raises(HubError), impatient.start(workbench, "train", 0) as episode:
        episode.call("pay", {"reward": "1"})
    assert episode.reward is None
    with pytest.raises(ZeroDivisionError), episode:
        raise ZeroDivisionError


def test_a_cancelled_step_can_be_sent_again(admin, proxy, workbench):
    async def play():
        client = AsyncClient(proxy.url, admin.token)
        async with await client.start(workbench, "train", 0) as episode:
            proxy.fail("/steps", ["stall"])
            await cancel_when_stalled(proxy, episode.call("count"))
            return [(await episode.call("count")).text for _ in range(2)]

    assert asyncio.run(play()) == ["1", "2"]


def test_a_cancelled_rollout_has_no_reward_and_frees_its_place(admin, proxy, workbench):
    async def rollout(episode):
        async with episode:
            await episode.call("pay", {"reward": "1"})

    async def play():
        episode = await AsyncClient(proxy.url, admin.token).start(workbench, "train", 0)
        proxy.fail("/steps", ["stall"])
        await cancel_when_stalled(proxy, rollout(episode))
        return episode

    episode = asyncio.run(play())
    assert (episode.done, episode.reward) == (True, None)
    assert admin.get(f"episodes/{episode.id}")["ended_at"]


@pytest.mark.parametrize("size", [None, 2])
def test_a_cancelled_start_leaves_nothing_running(admin, proxy, workbench, size):
    client, model = AsyncClient(proxy.url, admin.token), f"cancelled-{size}"
    proxy.fail("/groups" if size else "/episodes", ["stall"])
    start = client.start_group if size else client.start
    task = (workbench, "train", 0, size) if size else (workbench, "train", 0)
    asyncio.run(cancel_when_stalled(proxy, start(*task, model=model)))
    ended = ["failed"] * (size or 1)
    eventually(lambda: [each["status"] for each in played_by(admin, model)] == ended)


@pytest.mark.slow
def test_a_full_hub_is_waited_for_and_a_restart_is_ridden_out(tmp_path, builds):
    async def play(client, number):
        async with await client.start("admin/workbench", "train", number % 5) as episode:
            await episode.call("count", {"seconds": 0.2})
            await episode.call("pay", {"reward": str(number), "finished": True})
        return episode.reward

    async def crowd():
        async with AsyncClient(hub.url, hub.admin.token) as client:
            return await asyncio.gather(*(play(client, number) for number in range(12)))

    async def restart_during(work):
        hub.stop()
        return (await asyncio.gather(asyncio.to_thread(work), asyncio.to_thread(hub.start)))[0]

    with Hub(tmp_path, builds=builds, ROLLYARD_LIVE_EPISODES="4") as hub:
        hub.admin.publish(FIXTURES / "workbench")
        assert asyncio.run(crowd()) == list(range(12))
        with Client(hub.url, hub.admin.token).start("admin/workbench", "train", 0) as episode:
            episode.call("count")
            assert asyncio.run(restart_during(lambda: episode.call("count"))).text == "2"
