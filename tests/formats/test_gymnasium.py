import base64
import json
import zlib

import jsonschema
import pytest

from tests.formats.conformance import PACKAGES, Conformance, play, python_of, run_peer, text_of
from tests.formats.manifests import package

# Each one's actions by number, and some to play.
KNOWN = {
    "FrozenLake-v1": ("left down right up", [2, 1] * 50),
    "Taxi-v4": ("south north east west pickup dropoff", [1, 4, 0, 2, 3, 5]),
    "Blackjack-v1": ("stick hit", [1, 0]),
    "CliffWalking-v1": ("up right down left", [1, 0, *[1] * 11, 2]),
    "CartPole-v1": ("left right", [0] * 20),
    "MiniGrid-Empty-5x5-v0": ("left right forward pickup drop toggle done", [2, 2, 1, 2, 2]),
}
SETTINGS = {"dial": [1, -0.25], "gears": [2, 3], "pair": [[0, 1], "a-"], "either": [1, [4, 0]]}


def steps(*actions):
    return [("step", {"action": action}) for action in actions]


class TestGymnasium(Conformance):
    format, package, peer = "gymnasium", PACKAGES / "corridor", "on_gymnasium.py"
    prompt, secret = "Walk to the door", "swordfish"
    right, wrong, crash = steps("on", "on"), steps(*["back"] * 4), steps("jump")
    rewards = (4, -4)

    def test_each_step_has_its_reward_and_info_gives_only_success(self, admin, environment):
        episode, replies = play(admin, environment, self.right)
        assert [reply["reward"] for reply in replies] == [-1, 5]
        assert episode.read()["success"] is True
        assert self.secret not in json.dumps(replies)
        assert "None that a player" not in text_of(episode.opening["messages"])

    def test_a_step_that_raises_is_the_environments_fault(self, admin, environment):
        ended = play(admin, environment, steps("dig"))[0].read()
        assert (ended["reward"], ended["fault"]["source"]) == (None, "environment")

    def test_an_action_of_any_space_arrives_as_it_was_given(self, admin, environment):
        episode, (reply,) = play(admin, environment, steps(SETTINGS), variant="own-Panel-v0")
        jsonschema.validate({"action": SETTINGS}, episode.opening["tools"][0]["input_schema"])
        text, picture = reply["messages"][0]["blocks"]
        shown = json.loads(text["text"].splitlines()[0].removeprefix("Observation: "))
        assert shown == {"given": SETTINGS, "screen": "(picture 1)"}
        pixels = base64.b64decode(picture["data"]).partition(b"IDAT")[2]
        assert zlib.decompress(pixels) == (b"\0" + b"\xff\0\x07" * 40) * 32
        episode.close()

    def test_the_schema_and_the_hub_refuse_the_same_actions(self, admin, environment):
        episode = admin.start(environment, variant="own-Panel-v0")
        schema = jsonschema.Draft202012Validator(episode.opening["tools"][0]["input_schema"])
        bad = {
            "dial": [[0, 0.5], [0], ["0", 0], [True, 0], [1e300, 0], None],
            "gears": [[0, 1], [1, 4], [1.5, 1], [10**30, 1]],
            "pair": [[[0, 2], "a"], [[0, 1], "c"], [[0, 1], "aaaa"], [[0, 1]]],
            "either": [[0, 2], [2, 0], [1, [5]], 0],
            "more": [0],
        }
        for key, value in ((key, value) for key, values in bad.items() for value in values):
            action = SETTINGS | {key: value}
            assert not schema.is_valid({"action": action}), action
            reply = episode.call("step", action=action)
            assert (reply["fault"], reply["reward"]) == (None, None), action
        episode.close()


@pytest.fixture(scope="module")
def known(admin, tmp_path_factory):
    return admin.publish(package(tmp_path_factory.mktemp("known"), "gymnasium", " ".join(KNOWN)))


def test_the_librarys_own_give_its_rewards_step_by_step(admin, known):
    given = []
    for name, (names, numbers) in KNOWN.items():
        episode, rewards = admin.start(known, index=3, variant=name), []
        offered = episode.opening["tools"][0]["input_schema"]["properties"]["action"]["enum"]
        assert offered == names.split()
        for number in numbers:
            reply = episode.call("step", action=offered[number])
            rewards.append(reply["reward"])
            if reply["status"] != "running":
                break
        episode.close()
        given.append(rewards)
    plays = [[name, numbers] for name, (_, numbers) in KNOWN.items()]
    assert given == run_peer(python_of(admin, known), "on_gymnasium_ids.py", plays, PACKAGES)


def test_minigrid_shows_what_is_in_view_and_nothing_behind(admin, known):
    episode = admin.start(known, variant="MiniGrid-Empty-5x5-v0")
    assert "- green goal: 2 ahead, 2 to the right" in text_of(episode.opening["messages"])
    turned = episode.say("step", action="left")
    assert "You face north and carry nothing. In front of you: wall." in turned
    assert "- green goal" not in turned
    for action in ("right", "forward", "forward", "right", "forward", "forward"):
        episode.call("step", action=action)
    assert episode.read()["success"] is True
    assert episode.replay()["unseeded"] is None


def test_an_episode_that_never_acts_does_not_beat_one_that_arrives(admin, known):
    idle = {"config": {"max_steps": 2}, "actions": ["Let me think.", *steps("sideways")]}
    for name, reward in {"CliffWalking-v1": -1000, "Blackjack-v1": -1, "CartPole-v1": 0}.items():
        ended = play(admin, known, variant=name, **idle)[0].read()
        assert (ended["status"], ended["reward"], ended["success"]) == ("truncated", reward, False)
        assert admin.start(known, variant=name).close()["reward"] == reward


def test_an_unknown_id_is_refused_with_the_nearest(admin, tmp_path):
    refused = admin.try_publish(package(tmp_path / "lake", "gymnasium", "FrozenLake-v9"))
    assert "the nearest is 'FrozenLake-v1'" in refused["error"]
