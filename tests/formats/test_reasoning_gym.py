import json

import pytest
from click.testing import CliRunner

from rollyard._commands.init import init
from tests.evaluations.sums import Evaluation
from tests.formats.conformance import PACKAGES, Conformance, python_of, run_peer, text_of
from tests.hubs import Episode, eventually
from tests.training.trained import Trainer

PINNED = "reasoning-gym==0.1.25"


class TestReasoningGym(Conformance):
    format, package, peer = "reasoning-gym", PACKAGES / "doubling", "on_reasoning_gym.py"
    prompt, secret = "What is twice 985440/7?", "1970880"
    right = ["Not <answer>1</answer> but <answer>\n1970880/7 </answer>"]
    wrong = ["<answer>2</answer>"]
    crash = ["<answer>1/0</answer>"]


def manifest(folder, entry):
    options = ["--format", "reasoning-gym", "--entry", entry, "--dependency", PINNED]
    assert CliRunner().invoke(init, [str(folder), *options]).exit_code == 0
    return folder


@pytest.fixture(scope="module")
def library(admin, tmp_path_factory):
    """As `init` wrote it, so its test split is held out. acre has no levels."""
    return admin.publish(manifest(tmp_path_factory.mktemp("gym") / "sums", "chain_sum, acre"))


def question(user, library, **start):
    episode = user.start(library, **start)
    episode.close()
    return text_of(episode.opening["messages"])


def test_tasks_and_levels_are_the_librarys_own(admin, library, tmp_path):
    wanted = [(0, None), (999_999_999, None), (5, 0), (5, 99), (5, {"num_digits": 3})]
    entries = run_peer(python_of(admin, library), "on_chain_sum.py", wanted, tmp_path)
    assert len({asked for asked, _ in entries}) == len(wanted)
    for (index, difficulty), (asked, answer) in zip(wanted, entries, strict=True):
        episode = admin.start(library, index=index, config={"difficulty": difficulty})
        assert text_of(episode.opening["messages"]) == asked
        assert episode.step(text=f" {answer}\n")["episode_reward"] == 1
        assert episode.read()["custom"] == (difficulty is not None)
    assert episode.replay()["matches"]
    assert episode.branch(0).step(text=answer)["episode_reward"] == 1


def test_held_out_tasks_are_not_those_that_their_index_would_tell(admin, library, tmp_path):
    guesses = [(seed + index, 99) for seed in (0, 2**31) for index in range(3)]
    entries = run_peer(python_of(admin, library), "on_chain_sum.py", guesses, tmp_path)
    hard = {"split": "test", "config": {"difficulty": 99}}
    tests = [question(admin, library, index=index, **hard) for index in (0, 1, 2, 2)]
    assert len(set(tests)) == 3
    assert not set(tests) & {asked for asked, _ in entries}


def test_the_first_tasks_can_be_browsed(outsider, library):
    (first,) = outsider.get(f"environments/{library}/tasks", limit=1)["results"]
    assert first["task"] == {"question": question(outsider, library), "rollyard_task": "train/0"}
    assert "The rest are made" in outsider.http.get(f"/envs/{library}/tasks/").text
    assert "num_digits" in outsider.http.get(f"/envs/{library}/").text


@pytest.mark.parametrize(
    ("variant", "difficulty", "words"),
    [
        ("chain_sum", {"digits": 1}, "It varies num_terms, num_digits"),
        ("chain_sum", {"num_digits": 40}, "go from 0 to"),
        ("chain_sum", -1, "difficulty"),
        ("acre", 1, "no levels"),
    ],
)
def test_a_level_that_does_not_exist_is_refused(admin, library, variant, difficulty, words):
    place = {"environment": library, "variant": variant, "split": "train", "index": 0}
    response = admin.http.post(
        "/api/v1/episodes", json=place | {"config": {"difficulty": difficulty}}
    )
    assert response.status_code == 422
    assert words in response.json()["detail"]


def test_a_benchmark_freezes_its_difficulty(admin, library, scripted):
    choices = {"split": "train", "limit": 1, "difficulty": 0}
    evaluation = Evaluation(admin, library, scripted.register(admin), **choices)
    assert "difficulty 0" in json.dumps(evaluation.ended()["benchmark"])
    (request,) = scripted.requests
    assert request["messages"][-1]["content"] == question(admin, library, config={"difficulty": 0})
    assert request["messages"][-1]["content"] != question(admin, library)


def test_a_curriculums_phases_set_the_difficulty_of_their_groups(admin, library):
    pool = [{"environment": library, "variant": "chain_sum", "limit": 1}]
    phases = [{"steps": 1, "config": {"difficulty": level}} for level in (0, 3)]
    trainer = Trainer.on_hub(admin, environments=pool, batch_size=1, phases=phases)
    asked = []
    for step in range(2):
        (pick,) = trainer.batch(step)["tasks"]
        wanted = {name: pick[name] for name in ("environment", "variant", "split", "index")}
        wanted |= {"size": 1, "curriculum": trainer.id, "step": step}
        (opening,) = admin.http.post("/api/v1/groups", json=wanted).json()["episodes"]
        Episode(admin, opening).close()
        asked.append(text_of(opening["messages"]))
    assert asked == [question(admin, library, config={"difficulty": level}) for level in (0, 3)]
    assert asked[0] != asked[1]


def test_an_added_verifier_reads_the_task_at_the_episodes_difficulty(admin, library, tmp_path):
    part = 'kind = "program"\nsource = "def check(task): return float(task[\'answer\'])"\n'
    with (manifest(tmp_path / "added", "chain_sum") / "rollyard.toml").open("a") as file:
        file.write(f"[[verifier.parts]]\n{part}")
    episode = admin.start(admin.publish(tmp_path / "added"), config={"difficulty": 0})
    episode.step(text="?")
    eventually(lambda: episode.read()["status"] != "grading")
    ((_, answer),) = run_peer(python_of(admin, library), "on_chain_sum.py", [(0, 0)], tmp_path)
    assert episode.read()["reward"] == float(answer)


def test_a_misspelt_generator_fails_the_build_with_the_nearest(admin, library, tmp_path):
    error = admin.try_publish(manifest(tmp_path / "legs", "leg_count") / "rollyard.toml")["error"]
    assert "no generator 'leg_count'; the nearest is 'leg_counting'" in error
