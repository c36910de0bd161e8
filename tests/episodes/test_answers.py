"""Answers stay with the verifier."""

import pytest

from tests.hubs import FIXTURES
from tests.packages import write
from tests.wire import Session

VARIANTS = pytest.mark.parametrize("variant", ["listed", "made"])


@pytest.fixture(scope="module")
def vault(admin):
    return admin.publish(FIXTURES / "vault")


def ask(user, environment, route, **body):
    return user.http.post(f"/{environment}/{route}", json=body).raise_for_status()


def hand_back(user, environment, task, answer):
    session = Session(user, "")
    session.post("create", env_name=environment, task_spec=task).raise_for_status()
    session.call("submit", text=answer)
    episode = session.read()
    return episode["split"], episode["index"], episode["custom"], episode["reward"]


def test_no_listing_has_a_private_field_not_even_for_a_writer(admin, outsider, vault):
    for user in (admin, outsider):
        replies = [ask(user, vault, "tasks", split="train")]
        replies += [user.http.get(f"/api/v1/environments/{vault}/tasks")]
        for variant in (f"{vault}/listed", f"{vault}/made"):
            replies += [ask(user, variant, "task", split="train", index=1)]
            replies += [ask(user, variant, "task_range", split="train", stop=2)]
        for reply in replies:
            assert "train question" in reply.text
            assert "ANSWER" not in reply.text
    listed = replies[0].json()["tasks"]
    assert len(listed) == 1200
    assert listed[1199] == {
        "question": "train question 599",
        "notes": {"level": 1},
        "rollyard_task": "train/1199",
    }


@pytest.mark.parametrize("split", ["train", "test"])
def test_real_clients_play_the_very_task_that_they_hand_back(ors, openreward, admin, vault, split):
    for environment in (ors.environment(vault), openreward.environments.get(vault)):
        with environment.session(task=environment.list_tasks(split)[3]) as session:
            assert session.get_prompt()[0].text == f"{split} question 1"
            assert session.call_tool("submit", {"text": f"ANSWER-{split}-3"}).reward == 1
        played = admin.get("episodes", environment=vault)["results"][0]
        assert (played["split"], played["index"], played["custom"]) == (split, 3, False)


def test_a_made_task_is_recognised_though_this_gateway_never_served_it(outsider, vault):
    shown = outsider.start(vault, index=77, variant="made").read()["task"]
    assert shown.keys() == {"question", "notes"}
    task = shown | {"rollyard_task": "train/77"}
    assert hand_back(outsider, f"{vault}/made", task, "ANSWER-train-77") == ("train", 77, False, 1)


@VARIANTS
@pytest.mark.parametrize(
    "change",
    [
        {"question": "an easier one"},
        {"rollyard_task": "train/4"},
        {"rollyard_task": "train/99999999999"},
        {"rollyard_task": "elsewhere/0"},
        {"rollyard_task": 0},
    ],
    ids=str,
)
def test_an_altered_task_is_custom_and_is_not_given_the_answer(outsider, vault, variant, change):
    name = f"{vault}/{variant}"
    task = ask(outsider, name, "task", split="train", index=0).json()["task"]
    assert hand_back(outsider, name, task | change, "ANSWER-train-0") == (None, None, True, 0)


def test_a_right_guess_inside_a_task_looks_like_a_wrong_one(outsider, vault):
    for guess in ("ANSWER-train-0", "wrong"):
        whole = {"question": "train question 0", "answer": guess}
        whole["notes"] = {"level": 1, "worked_solution": guess}
        for task in (whole, whole | {"rollyard_task": "train/0"}):
            assert hand_back(outsider, vault, task, guess) == (None, None, True, 1)


@VARIANTS
def test_a_held_out_split_can_be_played_but_not_downloaded(admin, outsider, vault, variant):
    handles = [{"rollyard_task": f"test/{index}"} for index in range(2)]
    for user in (admin, outsider):
        listed = ask(user, f"{vault}/{variant}", "task_range", split="test", stop=2)
        assert listed.json()["tasks"] == handles
    page = outsider.get(f"environments/{vault}/tasks", split="test", variant=variant, limit=2)
    assert [row["task"] for row in page["results"]] == handles
    episode = outsider.start(vault, "test", 1, variant=variant)
    assert episode.call("submit", text="ANSWER-test-1")["reward"] == 1
    assert (episode.read()["held_out"], episode.read()["task"]) == (True, None)


def test_only_a_writer_chooses_the_seed_of_a_held_out_task(admin, outsider, vault):
    wanted = {"environment": vault, "split": "test", "index": 0, "seed": 1}
    assert outsider.http.post("/api/v1/episodes", json=wanted).status_code == 403
    assert admin.start(vault, "test", seed=1).opening["seed"] == 1
    assert outsider.start(vault, "train", seed=1).opening["seed"] == 1


def test_the_same_files_elsewhere_make_other_held_out_tasks(admin, outsider, vault):
    def prompt(environment, split):
        return outsider.start(environment, split, variant="made").opening["messages"]

    copy = outsider.publish(FIXTURES / "vault")
    assert prompt(vault, "train") == prompt(copy, "train")
    assert prompt(vault, "test") == prompt(vault, "test") != prompt(copy, "test")


def test_only_writers_read_what_an_exception_said(admin, outsider, vault):
    episode, session = outsider.start(vault), Session(outsider, vault).create()
    told = [episode.call("stumble"), episode.post(seq=1, text="?").json(), episode.read()]
    told += [episode.trajectory(), episode.close(), session.call("stumble"), session.read()]
    assert ["ValueError" in str(reply) for reply in told] == [True] * 7
    assert "ANSWER" not in str(told)
    assert "server.py" not in str(told)
    assert "ANSWER-train-0" in admin.get(f"episodes/{episode.id}")["fault"]["traceback"]


@pytest.mark.parametrize(
    ("rule", "cause"),
    [("private = ['anser']", "'anser', which no task has"), ("held_out = ['tset']", "are train")],
)
def test_a_rule_that_would_hide_nothing_fails_the_build(admin, tmp_path, rule, cause):
    package = write(tmp_path, {"rollyard.toml": f"[tasks]\n{rule}"}, tasks="[{'answer': 1}]")
    assert cause in admin.try_publish(package, "--name", "misspelt")["error"]


def test_a_new_version_cannot_show_by_accident_what_the_last_one_hid(outsider, tmp_path):
    def publish(version, *options):
        return outsider.try_publish(table, f"--version={version}", *options)

    (table := tmp_path / "sums.csv").write_text("q,a,split,level\n1+1,2,train,x\n2+2,4,test,y\n")
    first = publish(1, "--held-out=test", "--private-column=level")
    assert "hides 'level', 'test', and this one would not" in publish(2)["error"]
    yank = f"/api/v1/environments/{first['environment']}/releases/1/yank"
    outsider.http.post(yank, json={"reason": "A wrong sum."}).raise_for_status()
    assert "hides 'level', 'test', and this one would not" in publish(2)["error"]
    assert publish(2, "--public-split=test", "--private-column=level")["status"] == "ready"
    table.write_text("q,a\n1+1,2\n")
    assert publish(3)["status"] == "ready"


def test_a_secret_named_like_a_private_field_does_not_uncover_it(outsider, vault):
    episode = outsider.start(vault, variant="made", secrets={"X": "worked_solution"}).read()
    assert (episode["config"]["secrets"], "ANSWER" in str(episode)) == (["X"], False)
