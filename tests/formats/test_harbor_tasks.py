"""What needs no engine: reading Harbor's folders, its rewards and its archives."""

import io
import tarfile

import pytest

from environments.models import Workstation
from environments.uploads import storage
from sandboxes.containers.workstations import wishes
from sandboxes.models import Image
from sandboxes.runner.faults import VerifierFault
from sandboxes.runner.formats.frameworks.base import Unfit
from sandboxes.runner.formats.frameworks.harbor import datasets, rewards
from sandboxes.runner.formats.frameworks.harbor.archives import Archive
from tests import rows
from tests.formats.conformance import PACKAGES

PLAIN = {
    "task.toml": "",
    "instruction.md": "Go.",
    "environment/Dockerfile": "",
    "tests/test.sh": "",
}


def write(folder, files):
    for name, text in files.items():
        if text is not None:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
    return folder


def names_in(archive):
    with tarfile.open(fileobj=io.BytesIO(archive.finish())) as tar:
        return sorted(set(tar.getnames()))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"environment/docker-compose.yaml": ""}, "one container"),
        ({"environment/Dockerfile": None}, "names no docker_image"),
        ({"tests/test.sh": None}, "no tests/test.sh"),
        ({"tests/.harborignore": "!kept"}, "neither ! nor"),
        ("environment.gpus = 1", "GPU"),
        ("environment.os = 'Windows'", "Windows"),
        ("environment.mcp_servers = [{name = 'a', url = 'b'}]", "MCP servers"),
        ("agent.network_mode = 'allowlist'", "only some hosts"),
        ("verifier.env.KEY = '${JUDGE_KEY}'", "machine's own JUDGE_KEY"),
        ("verifier.timeout_sec = 'soon'", "verifier.timeout_sec must be a number"),
        ("verifier.timeout_sec = nan", "must be finite"),
        ("environment.memory = 'lots'", "a size such as"),
        ("steps = [{name = '..'}]", "must name a folder"),
        ("steps = [{name = 'absent'}]", "absent/instruction.md is missing"),
        ("artifacts = ['out']\nverifier.environment_mode = 'separate'", "absolute path"),
        ("= =", "not valid TOML"),
    ],
)
def test_what_cannot_be_mapped_is_refused_with_the_reason(tmp_path, change, reason):
    write(tmp_path, PLAIN | ({"task.toml": change} if isinstance(change, str) else change))
    with pytest.raises(Unfit, match=reason):
        datasets.read(tmp_path, ".", {})


def test_a_data_set_loses_no_task_unasked(tmp_path):
    for name in ("plain", "plain/tests/sample", "test/held"):
        write(tmp_path / "tasks" / name, PLAIN)
    write(tmp_path / "tasks" / "heavy", PLAIN | {"task.toml": "environment.gpus = 8"})
    with pytest.raises(Unfit, match=r"(?s)heavy: It needs a GPU.*arguments\.exclude"):
        datasets.read(tmp_path, "tasks", {})
    found = datasets.read(tmp_path, "tasks", {"exclude": ["hea*"]}).tasks
    assert {name: datasets.split_of(name) for name in found} == {
        "plain": "train",
        "test/held": "test",
    }
    for arguments, reason in [({"exclude": ["haevy"]}, "matches no"), ({"skip": 1}, "The keys")]:
        with pytest.raises(Unfit, match=reason):
            datasets.read(tmp_path, "tasks", arguments)


@pytest.mark.parametrize(
    "text", ["", "nan", "-inf", "1 of 2", "[1]", "{}", '{"a": NaN}', '{"a": "1"}']
)
def test_a_reward_that_is_no_finite_number_is_a_fault(text):
    for read in (rewards.from_text, rewards.from_json):
        with pytest.raises(VerifierFault):
            read(text)


def test_several_rewards_make_one():
    assert rewards.single({"reward": 0.25, "seconds": 90}, "") == 0.25
    assert rewards.single({"right": 1, "fast": 0}, "") == 0.5
    assert rewards.single({"right": 1, "seconds": 90}, "right") == 1
    for key in ("", "absent"):
        with pytest.raises(VerifierFault, match=r"arguments\.reward"):
            rewards.single({"right": 1, "seconds": 90}, key)


def test_tests_are_copied_without_what_is_ignored(tmp_path):
    files = dict.fromkeys(["test.sh", "a.log", "top", "in/b.log", "in/top", "in/old", "old/c"], "")
    archive = Archive()
    write(tmp_path, files | {".harborignore": "# Notes\n*.log\n/top\nold/"})
    archive.add_tree(tmp_path, "/tests", script="test.sh")
    assert names_in(archive) == ["tests/in", "tests/in/old", "tests/in/top", "tests/test.sh"]


def test_a_task_is_given_no_more_than_the_hub_allows_and_is_told_so(settings):
    settings.EPISODE_MEMORY_MB, settings.WORKSTATION_NETWORK = 512, ""
    wish = wishes.Wish("task", memory_mb=4096, network=True)
    spec = wishes.spec(wish, "image")
    assert (spec.orders.episode_memory_mb, spec.network) == (512, False)
    assert wishes.shortfalls(wish) == ["It had no network.", "It had 512 MB of memory, not 4,096."]


def test_tasks_images_count_toward_their_owners_storage_once_each(team):
    release = rows.release(team.writer)
    before = storage.used_bytes(release.environment.owner)
    image = Image.objects.create(id="shared", size=1000)
    for name in ("one", "other"):
        Workstation.objects.create(release=release, name=name, image=image)
    assert storage.used_bytes(release.environment.owner) == before + 1000


def test_a_hub_without_an_engine_says_so(admin):
    error = admin.try_publish(PACKAGES / "chores")["error"]
    assert "needs a Docker engine" in error and "ROLLYARD_DOCKER_HOST" in error
