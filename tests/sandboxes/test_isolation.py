"""What an episode can and cannot reach, seen from inside."""

import json
import textwrap

import pytest

from tests.hubs import alive, eventually
from tests.packages import write

pytestmark = pytest.mark.usefixtures("isolation")

PRELUDE = """
import errno, os, pathlib, socket, subprocess
def refusal(action, *args):
    try:
        action(*args)
    except OSError as error:
        return errno.errorcode[error.errno]
"""


def run(episode, source):
    return json.loads(episode.say("python", source=PRELUDE + textwrap.dedent(source)))


@pytest.fixture
def pair(admin, workbench):
    episodes = admin.start(workbench), admin.start(workbench)
    yield episodes
    for episode in episodes:
        episode.close()


@pytest.mark.parametrize("folder", ["/tmp", "/dev/shm", "/app", "/app/data"])
def test_files_are_an_episodes_own(admin, workbench, pair, folder):
    run(pair[0], f"pathlib.Path('{folder}/note.txt').write_text('mine')")
    look = f"result = subprocess.getoutput('cat {folder}/note.txt') == 'mine'"
    assert [run(episode, look) for episode in (*pair, admin.start(workbench))] == [
        True,
        False,
        False,
    ]


def test_data_files_appear_at_orwd_data(pair):
    source = "result = [open(f'/orwd_data/{n}').read() for n in ('note.txt', 'data/note.txt')]"
    assert run(pair[0], source) == ["from the data folder\n"] * 2


def test_everything_else_is_read_only(pair):
    folders = "/", "/dev", "/etc", "/usr", "/venv", "/orwd_data", "/rollyard/runner"
    source = f"result = [refusal(open, f'{{folder}}/x', 'w') for folder in {folders}]"
    assert run(pair[0], source) == ["EROFS"] * len(folders)


def test_the_hubs_data_and_processes_are_out_of_sight(hub, pair):
    assert run(pair[0], f"result = os.path.exists({str(hub.data)!r})") is False
    assert run(pair[0], "result = [n for n in os.listdir('/proc') if n.isdigit()]") == ["1"]


def test_an_episode_inherits_no_descriptor_of_the_templates(pair):
    held = run(pair[0], "result = subprocess.getoutput('readlink /proc/1/fd/*')").split()
    kinds = [name.partition(":")[0] for name in held if not name.startswith("pipe:")]
    # Its listener and its connection, and the event loop that `setup` used.
    assert sorted(kinds) == ["/dev/null"] * 3 + ["anon_inode"] + ["socket"] * 4


def test_there_is_no_network_but_a_loopback_of_its_own(hub, pair):
    serve = "self.server = socket.create_server(('127.0.0.1', 7777))\n"
    connect = "result = refusal(socket.create_connection, ('localhost', {}))"
    assert run(pair[0], serve + connect.format(7777)) is None
    assert run(pair[1], connect.format(7777)) == "ECONNREFUSED"
    assert run(pair[1], serve + connect.format(hub.port)) == "ECONNREFUSED"
    assert len(run(pair[0], "result = open('/proc/net/route').readlines()")) <= 1


def test_terminals_work_and_are_not_shared(pair):
    source = "self.pty = os.openpty(); result = sorted(os.listdir('/dev/pts'))"
    assert [run(episode, source) for episode in pair] == [["0", "ptmx"]] * 2


def test_an_episode_has_no_privileges_and_cannot_gain_any(pair):
    status = run(pair[0], "result = subprocess.getoutput('cat /proc/self/status /proc/1/status')")
    for line in ("CapEff:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2"):
        assert status.count(line) == 2
    source = """
        import ctypes
        libc = ctypes.CDLL(None)
        result = libc.umount2(b'/tmp', 2), libc.unshare(0x10000000), libc.ptrace(0, 0, 0, 0)
    """
    assert run(pair[0], source) == [-1, -1, -1]


def test_the_disk_limit_covers_every_folder_and_only_one_episode(pair):
    fill = "result = refusal(pathlib.Path('{}/big').write_bytes, bytes(10 * 2**20))"
    assert run(pair[0], fill.format("/tmp")) is None
    assert run(pair[0], fill.format("/app")) == "ENOSPC"
    assert run(pair[1], fill.format("/dev/shm")) is None


def test_the_process_limit_is_each_episodes_own(pair):
    source = """
        result = 0
        while result < 100 and not refusal(subprocess.Popen, ['sleep', '60']):
            result += 1
    """
    assert [run(episode, source) for episode in pair] == [23, 23]


def test_background_commands_do_not_use_up_the_process_limit(pair):
    run(pair[0], "self.check = subprocess.Popen(['sh', '-c', 'exit 5'])")
    for _ in range(12):
        assert run(pair[0], "result = os.system('true & true & true & sleep 0.02')") == 0
    assert run(pair[0], "result = self.check.wait()") == 5


def test_a_shell_cannot_interrupt_the_episode(pair):
    assert run(pair[0], "subprocess.run('kill -INT 0', shell=True); result = 1") == 1


def test_an_episodes_children_end_with_it(hub, pair):
    run(pair[0], "subprocess.Popen(['sleep', '61'], start_new_session=True)")
    (sleeper,) = hub.running("sleep", "61")
    pair[0].close()
    eventually(lambda: not alive([sleeper]))


def test_running_out_of_memory_fails_only_that_episode(pair):
    reply = pair[0].call("python", source="hoard = b'x' * 600 * 2**20")
    assert (reply["status"], reply["reward"]) == ("failed", None)
    assert "ran out of memory" in reply["fault"]["detail"]
    assert run(pair[1], "result = len(b'x' * 100 * 2**20)") == 100 * 2**20


def test_code_at_import_cannot_change_a_release_or_its_build(admin, tmp_path):
    top = """
import ctypes, os
for folder in (b"/venv", b"/orwd_data", b"/rollyard/runner"):
    ctypes.CDLL(None).mount(None, folder, None, 32 | 4096 | 2 | 4, None)  # Remount it writable.
WRITABLE = [f for f in ("/venv", "/orwd_data", "/rollyard/runner") if os.access(f, os.W_OK)]
for name in ("/app/cache", "/tmp/cache"):
    with open(name, "a") as file:
        file.write("warm")
"""
    answer = "(WRITABLE, open('/app/cache').read(), open('/tmp/cache').read())"
    name = admin.publish(write(tmp_path, top=top, answer=answer), "--name", "meddler")
    assert admin.start(name).say("go") == "([], 'warm', 'warm')"
    assert not list(admin.hub.data.glob("releases/*/app/cache"))


def test_a_build_cannot_see_the_hub(hub, admin, tmp_path):
    backend = f"""
import os
def build_wheel(*args, **kwargs):
    seen = os.path.exists({str(hub.data)!r}), [n for n in os.environ if "ROLLYARD" in n]
    raise SystemExit(f"saw {{seen}}")
"""
    project = '[build-system]\nrequires = []\nbuild-backend = "spy"\nbackend-path = ["."]'
    files = {"requirements.txt": "./spy", "spy/pyproject.toml": project, "spy/spy.py": backend}
    outcome = admin.try_publish(write(tmp_path, files), "--name", "spy")
    assert "saw (False, [])" in outcome["error"]
