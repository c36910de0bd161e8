"""What every framework's format must do. A subclass gives a package, and ways to play it.

An action is a text, or a tool with its input.
"""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests import mcp_clients
from tests.evaluations.sums import Evaluation
from tests.hubs import Episode
from tests.scripted import calls
from tests.training.features.samples import shown_to_a_model

PACKAGES = Path(__file__).parent / "packages"
PEERS = Path(__file__).parent / "peers"


def play(user, environment, actions, **start):
    """The episode, and the reply to each action."""
    episode = user.start(environment, **start)
    return episode, [take(episode, action) for action in actions]


def take(episode: Episode, action):
    if isinstance(action, str):
        return episode.step(text=action)
    return episode.step(tool=action[0], input=action[1])


def text_of(messages):
    return "\n".join(block.get("text", "") for each in messages for block in each["blocks"])


def python_of(user, environment):
    """The release's own interpreter, which has its framework."""
    ((digest,),) = user.hub.query(
        "SELECT b.digest FROM environments_environment e"
        " JOIN environments_release r ON r.id = e.latest_id"
        " JOIN environments_build b ON b.id = r.build_id WHERE e.name = ?",
        environment.partition("/")[2],
    )
    return user.hub.data / "builds" / digest / "bin" / "python"


def run_peer(python, script, given, folder, **variables):
    """Run a script of `peers/` on a JSON argument, and read the last line that it prints."""
    variables |= {"PATH": os.environ["PATH"], "PYTHONDONTWRITEBYTECODE": "1", "PYTHONHASHSEED": "0"}
    command = [python, "-P", PEERS / script, json.dumps(given)]
    ran = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    return json.loads(ran.stdout.splitlines()[-1])


class Conformance:
    format: str
    package: Path
    # Its first variant's first task in this split is the one that is played.
    split = "train"
    # Words of that task's prompt, and of what only its verifier may know.
    prompt: str
    secret: str | None = None
    # Each ends the episode with its last action. The third makes the grader raise.
    right: list
    wrong: list
    crash: list
    rewards = (1, 0)
    blamed = "verifier"
    # A script of `peers/`. It is given a list of plays, and prints the framework's own rewards.
    peer: str
    peer_variables = {}

    @pytest.fixture(scope="class")
    @classmethod
    def environment(cls, admin):
        return admin.publish(cls.package)

    def own_rewards(self, admin, environment, plays, home):
        python, variables = python_of(admin, environment), self.peer_variables
        return run_peer(python, self.peer, plays, self.package, HOME=str(home), **variables)

    def play(self, user, environment, actions, **start):
        return play(user, environment, actions, split=self.split, **start)

    def as_calls(self, admin, environment, actions):
        """For the doors that take no text."""
        episode = admin.start(environment, self.split)
        episode.close()
        text = episode.opening["terminal_tool"]
        return [(text["name"], {text["arg"]: a}) if isinstance(a, str) else a for a in actions]

    def test_it_lists_its_tasks_without_their_answers(self, admin, outsider, environment):
        assert admin.get(f"environments/{environment}")["format"] == self.format
        listed = outsider.get(f"environments/{environment}/tasks", split=self.split, limit=2)
        assert listed["results"]
        episode = outsider.start(environment, self.split)
        assert self.prompt in text_of(episode.opening["messages"])
        episode.close()
        if self.secret:
            assert self.secret not in json.dumps([listed, episode.opening, episode.read()])

    def test_it_gives_the_rewards_of_the_frameworks_own_runner(self, admin, environment, tmp_path):
        plays = [self.right, self.wrong]
        ended = [self.play(admin, environment, actions)[0].read() for actions in plays]
        assert [each["status"] for each in ended] == ["finished"] * 2
        rewards = [each["reward"] for each in ended]
        assert rewards == pytest.approx(self.rewards)
        assert rewards == pytest.approx(self.own_rewards(admin, environment, plays, tmp_path))

    def test_it_ends_with_the_last_action_and_takes_no_more(self, admin, environment):
        episode, replies = self.play(admin, environment, self.right)
        assert [reply["status"] for reply in replies[:-1]] == ["running"] * len(replies[:-1])
        assert replies[-1]["status"] == "finished"
        assert episode.post(seq=episode.seq, text="More.").status_code == 409

    def test_an_unknown_tool_is_the_agents_own_mistake(self, admin, environment):
        episode, (reply,) = self.play(admin, environment, [("__getstate__", {})])
        assert reply["fault"] is None
        assert not self.secret or self.secret not in json.dumps(reply)
        assert episode.close()["reward"] < self.rewards[0]

    def test_a_grader_that_crashes_is_a_fault(self, admin, environment):
        ended = self.play(admin, environment, self.crash)[0].read()
        assert (ended["status"], ended["reward"]) == ("failed", None)
        assert ended["fault"]["source"] == self.blamed

    def test_the_same_seed_plays_the_same_and_replays(self, admin, environment):
        first, second = (self.play(admin, environment, self.right, seed=7) for _ in range(2))
        assert first[0].opening["messages"] == second[0].opening["messages"]
        assert first[1] == second[1]
        verdict = first[0].replay()
        assert verdict["matches"], verdict

    def test_it_is_played_over_ors(self, admin, environment, ors):
        hosted = ors.environment(environment)
        with hosted.session(hosted.get_task(self.split, 0)) as session:
            assert self.prompt in "".join(getattr(b, "text", "") for b in session.get_prompt())
            actions = self.as_calls(admin, environment, self.right)
            outputs = [session.call_tool(*action) for action in actions]
        assert outputs[-1].finished
        assert sum(each.reward or 0 for each in outputs) == pytest.approx(self.rewards[0])

    @mcp_clients.in_a_loop
    async def test_it_is_played_over_mcp(self, admin, environment):
        actions = self.as_calls(admin, environment, self.right)
        async with mcp_clients.connect(admin, environment, split=self.split, index=0) as session:
            task = await session.call_tool("rollyard_task")
            assert self.prompt in "".join(getattr(block, "text", "") for block in task.content)
            results = [await session.call_tool(*action) for action in actions]
        assert mcp_clients.episode_of(results[-1])["reward"] == pytest.approx(self.rewards[0])

    def test_a_model_is_evaluated_on_it(self, admin, environment, scripted):
        turns = iter([a if isinstance(a, str) else calls(a) for a in self.right])
        scripted.script = lambda body: next(turns)
        model = scripted.register(admin)
        result = Evaluation(admin, environment, model, split=self.split, limit=1).ended()["summary"]
        assert (result["failed"], result["score"]) == (0, pytest.approx(self.rewards[0]))

    def test_a_curriculum_reads_its_prompt_and_no_answer(self, outsider, environment, scripted):
        (shown,) = shown_to_a_model(outsider, scripted, environment, split=self.split, limit=1)
        assert self.prompt in shown["instruction"]
        assert not self.secret or self.secret not in json.dumps(shown)
