"""A sandbox that is lost or cannot be made is a fault, and none outlasts its episode."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from sandboxes import cgroups
from tests.hubs import FIXTURES, alive, eventually
from tests.shells.using import await_command, opening, python, sandbox_of, sh

pytestmark = pytest.mark.heavy

# Memory that belongs to no process, from a command that is not the first to be killed for it.
HOARD = """
import ctypes, os
print(0, file=open("/proc/self/oom_score_adj", "w"), flush=True)
libc = ctypes.CDLL(None)
libc.shmat.restype = ctypes.c_void_p
for _ in range(2000):
    if not os.fork():
        ctypes.memset(libc.shmat(libc.shmget(0, 2**20, 0o600), None, 0), 1, 2**20)
        os._exit(0)
    os.wait()
"""


def fault_of(episode, reply):
    assert (reply["status"], reply["reward"]) == ("failed", None)
    assert episode.read()["reward"] is None
    assert reply["fault"]["source"] == "sandbox"
    return reply["fault"]["detail"]


@pytest.mark.parametrize(
    "wishes, cause",
    [
        ({"image": "bench/task-17:v2"}, "does not run the image 'bench/task-17:v2'"),
        ({"machine_size": "nvidia-l4"}, "no GPU"),
        ({"sidecars": [{"name": "db", "image": "postgres"}]}, "no sidecars"),
        ({"env": {"A=B": "c"}}, "not valid"),
        ({"bucket_config": {"mount_path": "/usr/data"}}, "cannot"),
        ({"bucket_config": {"mount_path": "/data", "only_dir": "../app"}}, "mount"),
    ],
)
def test_one_that_cannot_be_made_is_a_fault_even_if_swallowed(admin, toolshed, wishes, cause):
    episode = admin.start(toolshed, "lazy")
    assert cause in fault_of(episode, episode.call("python", source=opening(**wishes)))


def test_an_episode_has_only_so_many(episode):
    for _ in range(3):
        assert python(episode, opening()) is None
    sandboxes = [sandbox_of(episode, slot) for slot in range(4)]
    assert "4 at once" in fault_of(episode, episode.call("python", source=opening()))
    eventually(lambda: not alive(sandboxes))


@pytest.mark.usefixtures("isolation")
class TestLosses:
    def test_one_that_is_lost_in_a_command_is_no_zero(self, episode):
        with ThreadPoolExecutor() as pool:
            reply = pool.submit(episode.call, "sh", command="sleep 611")
            await_command(episode, "sleep", "611")
            sandbox_of(episode).kill()
        detail = fault_of(episode, reply.result())
        assert "was lost" in detail and "its seed does not decide" in detail

    def test_one_that_its_commands_bring_down_needs_no_replay_to_count(self, episode):
        if not cgroups.available():
            pytest.skip("This machine lets the hub make no control groups.")
        with ThreadPoolExecutor() as pool:  # In a replay, nobody would end the sleep.
            reply = pool.submit(episode.call, "sh", command=f"sleep 19 || python -c '{HOARD}'")
            await_command(episode, "sleep", "19")[0].kill()
        assert "ran out of memory" in fault_of(episode, reply.result())
        eventually(lambda: episode.read()["fault_recurrence"] != "pending", 60)
        assert episode.read()["fault_recurrence"] == "recurs"

    def test_an_episode_that_ran_commands_is_never_rebuilt(self, episode):
        sh(episode, "echo $RANDOM > /hidden")
        sandbox = sandbox_of(episode)
        episode.process().kill()
        eventually(lambda: episode.read()["status"] == "failed")
        assert "a sandbox for commands" in episode.read()["fault"]["detail"]
        eventually(lambda: not alive([sandbox]))


def test_nothing_is_left_of_one_that_is_stopped_or_whose_episode_ends(episode):
    sh(episode, "sleep 612 &")
    first = [sandbox_of(episode), *await_command(episode, "sleep", "612")]
    python(episode, "await self.sandbox.stop()")
    eventually(lambda: not alive(first))

    python(episode, opening())
    with ThreadPoolExecutor() as pool:
        pool.submit(episode.post, seq=episode.seq, tool="sh", input={"command": "sleep 613"})
        second = [*await_command(episode, "sleep", "613"), sandbox_of(episode)]
        closed = episode.close()
    assert (closed["status"], closed["reward"]) == ("abandoned", None)
    eventually(lambda: not alive(second))


def test_replays_and_branches_have_sandboxes_of_their_own(episode):
    sh(episode, "echo one > ~/file")
    assert episode.replay() == {
        "matches": True,
        "steps": 1,
        "difference": None,
        "unseeded": "a sandbox for commands",
    }
    branch = episode.branch(1)
    sh(episode, "echo two >> ~/file; head -c 16 /dev/urandom | base64")
    assert sh(branch, "cat ~/file")[0] == "one"
    assert branch.close()["config"]["unseeded"] == "a sandbox for commands"
    assert episode.replay()["difference"]["seq"] == 1


@pytest.mark.usefixtures("isolation")
def test_a_world_is_saved_without_the_sandbox(admin, tmp_path):
    shutil.copytree(FIXTURES / "toolshed", tmp_path, dirs_exist_ok=True)
    (tmp_path / "rollyard.toml").write_text("[state]\npersist = true")
    lasting = admin.publish(tmp_path, "--name", "lasting-toolshed")
    first = admin.start(lasting, world="shed")
    sh(first, "touch /tmp/agents")
    python(first, "open('/tmp/environments', 'w').close()")
    assert first.close()["status"] == "abandoned"

    second = admin.start(lasting, world="shed")
    assert python(second, "import os; result = os.listdir('/tmp')") == ["environments"]
    assert sh(second, "ls /tmp")[0] == ""
    second.close()
