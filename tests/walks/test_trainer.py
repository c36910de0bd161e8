"""A trainer with only the SDK plays a curriculum's batches with their own agent, through restarts.

The hub, the virtual environment and the program are real. The model is scripted.
"""

import asyncio
import contextlib
import itertools
import json
import os
import re
import subprocess
import sys
import threading
from importlib import metadata
from operator import itemgetter

import psutil
import pytest
import uv

from tests import programs
from tests.hubs import FIXTURES, ROOT, Hub, alive, eventually
from tests.recordings import vocabulary
from tests.recordings.recorded import TokenModel, trained

pytestmark = pytest.mark.timeout(900)

STEPS, GROUPS, EPISODES = 3, 2, 4
CALLS_A_STEP = GROUPS * EPISODES * 2


@pytest.fixture
def hub(tmp_path, builds):
    with Hub(tmp_path / "hub", builds=builds) as running:
        if not running.isolates:
            programs.missing("only an isolated episode is rebuilt after a restart")
        yield running


class Laptop:
    """An empty home folder, and a virtual environment with the SDK and OpenAI's client."""

    def __init__(self, home):
        self.home, python = home, home / "venv/bin/python"
        packages = ROOT / "sdk", f"openai=={metadata.version('openai')}"
        for command in (
            ["venv", "--python", sys.executable, home / "venv"],
            ["pip", "install", "--python", python, "--reinstall-package", "rollyard", *packages],
        ):
            subprocess.run([uv.find_uv_bin(), "--quiet", *command], check=True)
        self._variables = {"HOME": str(home), "PATH": f"{python.parent}{os.pathsep}{os.defpath}"}

    def start(self, *command):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(command, cwd=self.home, env=self._variables, text=True, **pipes)

    def run(self, *command, input=None):
        with self.start(*command) as process:
            printed = process.communicate(input)[0]
        assert process.returncode == 0, printed
        return printed

    def rows(self, name):
        lines = (self.home / name).read_text().splitlines()
        return sorted(map(json.loads, lines), key=itemgetter("episode"))


class Policy:
    """It never drops the same number of coins twice. It hangs in the middle of two steps."""

    def __init__(self):
        self.hangs = threading.Semaphore(0)
        self._calls = itertools.count(1)

    async def __call__(self, body):
        number = next(self._calls)
        if number in (CALLS_A_STEP - 3, 2 * CALLS_A_STEP - 3):
            self.hangs.release()
            await asyncio.Event().wait()
        call = {"name": "drop", "arguments": {"coins": number}}
        return f"<tool_call>\n{json.dumps(call)}\n</tool_call>"


def kill(hub):
    processes = [psutil.Process(hub.process.pid), *hub.processes()]
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    hub.process.wait()
    eventually(lambda: not alive(processes))


def test_a_trainer_carries_on_through_a_stop_and_a_kill(hub, scripted, tmp_path):
    jar = hub.admin.publish(FIXTURES / "coin-jar")
    TokenModel(scripted, policy := Policy())
    trainer, laptop = hub.add_user("trainer"), Laptop(tmp_path / "home")

    # They have none of the hub's code. They log in, and register their engine.
    laptop.run("python", "-c", "import importlib.util as u; assert not u.find_spec('django')")
    assert "as trainer" in laptop.run("rollyard", "login", hub.url, input=trainer.token)
    engine = "--url", scripted.url, "--api", "tokens", "--served-as", "small"
    tokenizer = vocabulary.write(tmp_path / "tokenizer")
    laptop.run("rollyard", "model", "add", "policy", *engine, "--tokenizer", tokenizer)

    # Their loop runs. The hub is stopped during its first step, and killed during its second.
    with laptop.start("python", ROOT / "examples/own_trainer.py", jar, "policy") as loop:
        try:
            for end in Hub.stop, kill:
                eventually(lambda: loop.poll() is not None or policy.hangs.acquire(False), 300)
                assert loop.poll() is None, loop.stdout.read()
                end(hub)
                hub.start()
            printed = loop.communicate(timeout=300)[0]
        finally:
            loop.kill()
    assert loop.returncode == 0 and "Trying again" in printed, printed

    # Each episode finished and gave one sequence, which the hub's export has too.
    laptop.run("rollyard", "sequences", jar, "--model", "policy", "-o", "export.jsonl")
    rows, episodes = laptop.rows("sequences.jsonl"), trainer.get("episodes")["results"]
    assert rows == laptop.rows("export.jsonl")
    assert [row["episode"] for row in rows] == sorted(episode["id"] for episode in episodes)
    assert [episode["status"] for episode in episodes] == ["finished"] * STEPS * GROUPS * EPISODES
    assert sum(episode["rebuilds"] for episode in episodes) >= 2

    # What is trained is what was played, once, and its reward is for just that.
    for row in rows:
        steps = trainer.get(f"episodes/{row['episode']}/steps")["results"]
        played = [step["action"]["calls"][0]["input"]["coins"] for step in steps]
        assert [int(coins) for coins in re.findall(r"\d+", trained(row))] == played
        assert (len(played), row["reward"]) == (2, sum(played))

    # By its next batch the curriculum has heard of each group once, and advantages are the group's.
    curriculum = re.search(r"curricula/[\w-]+", printed)[0]
    trainer.http.post(f"/api/v1/{curriculum}/batches", json={"step": STEPS}).raise_for_status()
    for step in range(STEPS):
        batch = trainer.get(f"{curriculum}/batches/{step}")
        heard = sorted(result["task"] for result in batch["results"])
        assert heard == sorted(task["id"] for task in batch["tasks"])
        for result in batch["results"]:
            group = trainer.get(f"groups/{result['id']}")
            own = [(row["reward"], row["advantage"]) for row in rows if row["group"] == group["id"]]
            assert sorted(own) == sorted(zip(group["rewards"], group["advantages"], strict=True))
            assert sorted(result["rewards"]) == sorted(group["rewards"])
            assert min(group["advantages"]) < 0 < max(group["advantages"])
