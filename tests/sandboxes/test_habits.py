"""An environment behaves here as it does on its SDK's own server."""

import pytest

from tests.hubs import FIXTURES
from tests.wire import Session

pytestmark = pytest.mark.heavy


@pytest.fixture(scope="module")
def habits(admin):
    return admin.publish(FIXTURES / "habits")


def task_seen(session):
    return eval(session.get("prompt").json()[0]["text"])


def test_tasks_drawn_at_random_differ_between_splits_and_stay_the_same(admin, habits):
    session = Session(admin, habits).create()
    train, test = (session.post("tasks", split=s).json()["tasks"][0] for s in ("train", "test"))
    assert task_seen(session)["_salt"] == train["_salt"] != test["_salt"]


def test_a_start_by_index_gets_the_authors_object_and_one_by_task_its_json(admin, habits):
    by_index, by_task = Session(admin, habits).create(), Session(admin, habits)
    by_task.post("create", task_spec=by_task.post("task", split="train", index=0).json()["task"])
    assert task_seen(by_index).items() >= {"goal": (1, 2), "prices": {1: "a"}}.items()
    assert task_seen(by_task).items() >= {"goal": [1, 2], "prices": {"1": "a"}}.items()
    assert by_task.read()["index"] == 0


def test_tasks_may_hold_what_pandas_gives(admin, habits):
    session = Session(admin, habits).create(1)
    shown = session.post("task", split="train", index=1).json()["task"]
    assert shown == {"count": 3, "grid": [0, 0], "note": None}
    assert "array([0., 0.])" in session.get("prompt").text


def test_get_task_is_asked_where_it_says_more_than_the_listing(admin, habits):
    session = Session(admin, habits)
    assert session.post("stubs/tasks", split="train").json()["tasks"] == [{"id": 0}, {"id": 1}]
    first, second = session.post("stubs/task_range", split="train").json()["tasks"]
    assert first["question"] != second["question"]
    session.post("create", split="train", index=1, env_name="stubs")
    assert task_seen(session) == session.read()["task"] == second


def test_every_generator_follows_the_episodes_seed(admin, habits):
    first, again, other = (eval(admin.start(habits, seed=s).say("draw")) for s in (1, 1, 2))
    assert first == again
    assert len({*first, *other}) == 10


def test_a_plain_tool_can_wait_for_the_loop(admin, habits):
    episode = admin.start(habits)
    assert [episode.say("bridge") for _ in range(2)] == ["('woke', (1,))"] * 2


def test_a_huge_wrong_argument_is_still_the_agents_mistake(admin, habits):
    reply = admin.start(habits).call("fill", wrong="x" * 900_000)
    assert (reply["status"], reply["messages"][0]["error"]) == ("running", "input_validation")


def test_tools_are_not_listed_after_the_winning_step(admin, habits):
    assert admin.start(habits).call("win")["episode_reward"] == 1
