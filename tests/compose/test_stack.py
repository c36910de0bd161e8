"""The real Dockerfile and docker-compose.yml, built and run on stand-ins for upstream's images."""

import json
import sys
import zipfile

import pytest

from tests.compose import standins
from tests.compose.stacks import Stack
from tests.engine import Engine
from tests.hubs import FIXTURES, ROLLYARD, ROOT

pytestmark = [pytest.mark.services, pytest.mark.compose, pytest.mark.timeout(1800)]

URL = "http://127.0.0.1:8000"
PLAY = """
from rollyard import Client

with Client() as client, client.start("admin/workbench", "train", 0) as episode:
    look = "import os; result = [os.path.exists(path) for path in ('/run/secrets', '/data')]"
    assert episode.call("python", {"source": look}).text == "[false, false]"
    episode.call("pay", {"reward": "0.5", "finished": True})
print(episode.id)
"""
GET = """
import httpx, os, sys
print(httpx.get(sys.argv[1], headers={"X-API-Key": os.environ["ROLLYARD_TOKEN"]}, timeout=120).text)
"""


class Operator:
    def __init__(self, stack):
        self.stack = stack
        self.token = self.inside("web", "cat", "admin-token").strip()

    def inside(self, service, *command):
        return self.stack.compose("exec", "-T", service, *command)

    def run(self, *command):
        return self.stack.on_the_host(*command, ROLLYARD_URL=URL, ROLLYARD_TOKEN=self.token)

    def play(self):
        return self.run(sys.executable, "-c", PLAY).strip()

    def get(self, path):
        return json.loads(self.run(sys.executable, "-c", GET, f"{URL}/api/v1/{path}"))

    def serving(self):
        nodes = json.loads(self.inside("web", "rollyard", "node", "list", "--json"))["nodes"]
        return sorted(role for n in nodes if n["state"] == "serving" for role in n["roles"])


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stack")
    with Engine() as engine, engine.client() as client:
        stack = Stack(folder, engine)
        stack.on_the_host("ip", "link", "set", "lo", "up")
        client.api.timeout = 600
        standins.make_all(client, stack.services(), folder)
        stack.compose("build", "web")  # Without BuildKit, each service would build it at once.
        stack.compose("up", "--wait")
        yield stack


@pytest.fixture(scope="module")
def operator(stack):
    operator = Operator(stack)
    operator.run(ROLLYARD, "publish", FIXTURES / "workbench")
    return operator


def test_an_episode_plays_in_a_sandbox_through_the_published_port(operator):
    assert operator.get(f"episodes/{operator.play()}")["reward"] == 0.5
    assert operator.serving() == ["scheduler", "web", "worker"]


def test_the_doctor_finds_nothing_wrong(operator):
    findings = json.loads(operator.inside("worker", "rollyard", "doctor", "--json"))["findings"]
    unwell = {finding["check"] for finding in findings if finding["severity"] != "ok"}
    # Only the `gpu` image has the `train` extra, which the doctor notes.
    assert unwell - {"disk"} == {"memory limit", "address", "training"}, findings


def test_with_dockers_own_profiles_a_node_has_no_sandbox_and_is_told_why(stack):
    as_a_worker = "-T", "--env", "ROLLYARD_ROLES=worker", "scheduler"
    told = stack.try_compose("exec", *as_a_worker, "rollyard", "doctor")
    assert (told.returncode, "systempaths=unconfined" in told.stdout) == (1, True)


def test_no_service_serves_a_build_that_has_no_secret(operator):
    knocking = (ROOT / "tests/compose/knocking.py").read_text()
    assert json.loads(operator.inside("worker", "python", "-c", knocking)) == {
        "postgres": "no password supplied",
        "redis": "-NOAUTH",
        "s3": 403,
        "s3's grpc": "TLS",
        "s3's other ports": [],
    }


def test_all_is_kept_when_the_containers_are_made_again_with_more_nodes(stack, operator):
    before = operator.play()
    stack.compose("down")
    stack.compose("up", "--wait", "--scale", "worker=2", "--scale", "node=1")
    assert operator.serving() == ["scheduler", "web", "web", "worker", "worker"]
    assert operator.get(f"episodes/{before}")["reward"] == 0.5

    # The new node has only the bucket to get the release from.
    name = "from hub.settings import NODE_NAME; print(NODE_NAME)"
    first = operator.inside("web", "python", "-c", name).strip()
    operator.inside("web", "rollyard", "node", "drain", first, "--wait")
    assert operator.get(f"episodes/{operator.play()}")["reward"] == 0.5
    assert operator.inside("node", "ls", "releases")


def test_a_backup_restores_into_a_new_stack(stack, operator, tmp_path):
    episode = operator.play()
    operator.inside("web", "rollyard", "backup", "hub.zip")
    stack.compose("cp", "web:/data/hub.zip", archive := tmp_path / "hub.zip")
    stack.compose("down", "--volumes")

    key = json.loads(zipfile.Path(archive, "keys.json").read_text())["secret_key"]
    (stack.folder / ".env").write_text(f"ROLLYARD_OLD_SECRET_KEYS='{key}'")
    restore = "cat > hub.zip && rollyard restore hub.zip && rm hub.zip"
    with archive.open("rb") as content:
        stack.compose("run", "--rm", "-T", "web", "sh", "-c", restore, stdin=content)
    stack.compose("up", "--wait")
    for id in (episode, operator.play()):
        assert operator.get(f"episodes/{id}")["reward"] == 0.5
