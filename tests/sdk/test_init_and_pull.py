import html
import io
import json
import os
import re
import stat
import subprocess
import sys
import zipfile

import pytest
from click.testing import CliRunner

from rollyard import _unpacking
from rollyard._commands.init import init
from tests import programs
from tests.packages import zipped

pytestmark = pytest.mark.heavy


def started(folder, *options):
    assert CliRunner().invoke(init, [str(folder), *options]).exit_code == 0
    return folder


@pytest.fixture(scope="module")
def starter(admin, tmp_path_factory):
    """Published as `init` wrote it."""
    folder = started(tmp_path_factory.mktemp("init") / "My Starter!")
    assert admin.publish(folder) == "admin/my-starter"
    return folder


@pytest.fixture(scope="module")
def table(admin, tmp_path_factory):
    return admin.publish(started(tmp_path_factory.mktemp("init") / "my-sums", "--format", "table"))


@pytest.fixture(scope="module")
def changed(admin, starter):
    """Its second release, which has a script."""
    (script := starter / "bin" / "é.sh").parent.mkdir()
    script.write_text("echo '\x1b[2J'\n")
    script.chmod(0o755)
    manifest = starter / "rollyard.toml"
    manifest.write_text(manifest.read_text().replace("0.1.0", "0.2.0").replace("= 20", "= 9"))
    return admin.publish(starter)


def test_the_starter_is_won_by_halving_and_keeps_its_number_private(admin, outsider, starter):
    episode, low, high = outsider.start("admin/my-starter@0.1.0"), 1, 100
    while (hint := episode.say("guess", number=(middle := (low + high) // 2))) != "Correct.":
        low, high = (middle + 1, high) if hint == "Higher." else (low, middle - 1)
    assert (episode.read()["reward"], episode.read()["success"]) == (1, True)
    assert "number" not in outsider.get("environments/admin/my-starter/tasks")["results"][0]["task"]


def test_the_table_starter_plays_and_keeps_its_answers_private(outsider, table):
    assert outsider.start(table).step(text="43")["episode_reward"] == 1
    assert outsider.start(table, "test").call("submit", answer="1000")["episode_reward"] == 0
    assert "10080" not in outsider.http.get(f"/envs/{table}/tasks/").raise_for_status().text


@pytest.mark.parametrize("client", ["rollyard", "openreward", "ors-sdk", "curl"])
def test_each_snippet_of_a_table_plays_it(outsider, table, client):
    page = outsider.http.get(f"/envs/{table}/").text
    code = html.unescape(re.search(rf'"snippet-{client}".*?<code>(.*?)</code>', page, re.S)[1])
    if client == "curl":
        programs.require("curl")
    program = ["sh", "-ec"] if client == "curl" else [sys.executable, "-c"]
    variables = os.environ | {"ROLLYARD_TOKEN": outsider.token}
    ran = subprocess.run([*program, code], env=variables, capture_output=True, text=True)
    assert (ran.returncode, "17 + 26" in ran.stdout) == (0, True), ran.stderr
    [played] = outsider.get("episodes", environment=table, limit=1)["results"]
    assert (played["split"], played["steps"], played["status"]) == ("train", 1, "finished")


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "server.py").write_text("mine")
    assert "already has server.py" in str(CliRunner().invoke(init, [str(tmp_path)]).exception)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_pulled_folder_publishes_as_the_same_release(admin, changed, tmp_path):
    pulled = json.loads(admin.cli("pull", changed, tmp_path / "copy", "--json").stdout)
    release = admin.get(f"environments/{changed}/releases/0.2.0")
    assert (pulled["version"], pulled["files"], pulled["digest"]) == ("0.2.0", 5, release["digest"])
    assert (tmp_path / "copy/bin/é.sh").stat().st_mode & stat.S_IXUSR
    # Other files under this version would be refused.
    assert admin.try_publish(tmp_path / "copy")["version"] == "0.2.0"
    assert admin.get(f"environments/{changed}/releases/0.2.0") == release


def test_pull_leaves_no_trace_when_it_is_refused(admin, outsider, changed, tmp_path):
    (tmp_path / "mine").write_text("mine")
    occupied = admin.cli("pull", changed, tmp_path)
    closed = outsider.cli("pull", f"{changed}@0.1.0", tmp_path / "new")
    assert (occupied.returncode, "not an empty folder" in occupied.stderr) == (1, True)
    assert (closed.returncode, "Only its writers" in closed.stderr) == (1, True)
    assert admin.cli("pull", "../..").returncode == 2
    assert [path.name for path in tmp_path.iterdir()] == ["mine"]


def test_diff_prints_what_changed_and_no_control_characters(admin, outsider, changed):
    printed = admin.cli("diff", changed).stdout
    assert "~ harness.max_steps: 20 -> 9\n" in printed
    assert "--- /dev/null\n+++ b/bin/é.sh\n@@ -0,0 +1 @@\n+echo '[2J'\n" in printed
    reverse = outsider.cli("diff", changed, "0.2.0", "0.1.0").stdout
    assert ("9 -> 20" in reverse, "Only writers" in reverse) == (True, True)


@pytest.mark.parametrize(
    "name", ["p/../out", "p//out", "p/a\\..\\..\\out", "p/C:/out", "p/.GIT/config", "bare", "q/ok"]
)
def test_an_archive_with_a_bad_path_writes_nothing(tmp_path, name):
    with pytest.raises(OSError, match=r"no release may|File exists"):
        _unpacking.unpack(io.BytesIO(zipped({"p/ok": "1", name: "2"})), tmp_path / "new")
    assert list(tmp_path.iterdir()) == []


def test_a_cut_download_writes_nothing(tmp_path):
    with pytest.raises(OSError, match="not a sound archive"):
        _unpacking.unpack(io.BytesIO(zipped({"p/ok": "1"})[:-30]), tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_links_and_setuid_bits_are_not_unpacked(tmp_path):
    (link := zipfile.ZipInfo("p/link")).external_attr = (stat.S_IFLNK | 0o4755) << 16
    _unpacking.unpack(io.BytesIO(zipped({link: "../elsewhere"})), tmp_path)
    mode = (tmp_path / "link").lstat().st_mode
    assert (stat.S_ISREG(mode), mode & stat.S_ISUID) == (True, 0)
