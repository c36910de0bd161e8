"""Releases with images of their own, on a hub that runs the others in bubblewrap."""

import contextlib
import io
import shutil
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.conftest import SMALL_LIMITS
from tests.engine import IMAGE, Engine
from tests.hubs import FIXTURES, Hub, eventually
from tests.packages import write
from tests.sandboxes.conformance.stages import Stage, run

pytestmark = pytest.mark.services

DOCKERFILE = f"""
FROM {IMAGE}
RUN echo carving && mkdir -p /opt/bin && cp /bin/echo /opt/bin/chisel
RUN python3 -c "import uuid; print(uuid.uuid4())" > /opt/serial
COPY marble.py /opt/
RUN cp /opt/marble.py "$(python3 -c 'import os, site; \\
    os.makedirs(own := site.getsitepackages()[0], exist_ok=True); print(own)')"
ENV PATH=/opt/bin:$PATH TRADE=mason
VOLUME /quarry
ENTRYPOINT ["false"]
"""
MANIFEST = 'dockerfile = "image/Dockerfile"\ndependencies = ["ors-sdk"]\n'
CACHING = """
import pathlib, urllib.request
(CACHE := pathlib.Path.home() / ".cache").mkdir(exist_ok=True)
(CACHE / "lock").write_text("")
if not (CACHE / "block").exists():
    urllib.request.urlretrieve("{0}/block", CACHE / "block")
FOUND = urllib.request.urlopen("{0}/word").read(), (CACHE / "block").stat().st_size
"""
SERIAL = "result = open('/opt/serial').read()"


@pytest.fixture(scope="module")
def engine():
    """Its own, since it is stopped and emptied."""
    with Engine() as running:
        yield running


@pytest.fixture(scope="module")
def hub(tmp_path_factory, engine, wheels):
    settings = SMALL_LIMITS | wheels | engine.variables() | {"ROLLYARD_SANDBOX": "bubblewrap"}
    settings |= {"ROLLYARD_DOCKER_NETWORK": "host", "ROLLYARD_DOWNLOADS_MB": "8"}
    with Hub(tmp_path_factory.mktemp("mixed"), **settings) as running:
        yield running
    assert "Traceback" not in running.log.read_text()


@pytest.fixture(scope="module")
def stage(hub, engine, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mason")
    shutil.copytree(FIXTURES / "workbench", folder, dirs_exist_ok=True)
    files = {"image/Dockerfile": DOCKERFILE, "image/marble.py": "", "rollyard.toml": MANIFEST}
    files |= {"server.py": None, "requirements.txt": "not-for-the-hub", "block": bytes(70 * 2**20)}
    outcome = hub.admin.try_publish(write(folder, files), "--name", "mason")
    assert outcome["status"] == "ready", outcome["error"]
    stage = Stage(hub, outcome["environment"], engine)
    stage.log = outcome["log"]
    return stage


@pytest.fixture
def episode(stage):
    yield (episode := stage.start())
    episode.close()


def listed(client):
    return [found["Id"] for found in client.api.containers(all=True)]


def test_a_release_gets_its_images_programs_packages_and_variables(stage, episode):
    assert "Step 2/" in stage.log and "\ncarving\n" in stage.log
    source = "import marble; result = subprocess.getoutput('chisel $TRADE')"
    assert run(episode, source) == "mason"
    fill = "result = refusal(pathlib.Path('/quarry/big').write_bytes, bytes(20 * 2**20))"
    assert run(episode, fill) == "ENOSPC"
    too_large_to_copy = "result = len(open('block', 'rb').read()), refusal(open, 'block', 'a')"
    assert run(episode, too_large_to_copy) == [70 * 2**20, "EROFS"]


def test_a_dockerfile_that_the_manifest_does_not_name_changes_nothing(hub, engine, tmp_path):
    name = hub.admin.publish(write(tmp_path, {"Dockerfile": "FROM nothing"}), "--name", "plain")
    episode = hub.admin.start(name)
    assert episode.say("go") == "1" and episode.process() in hub.processes()
    assert engine.container_of(episode) is None


def test_a_release_keeps_its_image_when_the_tag_moves(hub, engine, tmp_path):
    files = {"rollyard.toml": 'image = "moving:tag"'}
    package = write(tmp_path, files, top="import os", answer="'MOVED' in os.environ")
    moved = f"FROM {IMAGE}\nENV MOVED=1".encode()
    with engine.client() as client:
        client.api.tag(IMAGE, "moving", "tag")
        name = hub.admin.publish(package, "--name", "pinned")
        client.images.build(fileobj=io.BytesIO(moved), tag="moving:tag", rm=True)
    episode = hub.admin.start(name)
    assert episode.say("go") == "False"
    episode.close()


@pytest.mark.parametrize(
    "files, reason",
    [
        ({"Dockerfile": f"FROM {IMAGE}\nRUN echo why && exit 7"}, "why\n"),
        ({"Dockerfile": "FORM typo"}, "unknown instruction: FORM"),
        ({"Dockerfile": f"FROM {IMAGE}\nENV PATH=/bin"}, '"python3": executable file not found'),
        # The engine's own loopback, where nothing listens.
        ({"rollyard.toml": 'image = "127.0.0.1:9/absent"'}, "127.0.0.1:9"),
    ],
)
def test_a_bad_image_fails_its_build_with_the_reason(hub, engine, tmp_path, files, reason):
    package = write(tmp_path, {"rollyard.toml": 'dockerfile = "Dockerfile"'} | files)
    error = hub.admin.try_publish(package, "--name", "bad")["error"]
    assert error.startswith("The image could not be made ready.") and reason in error


def test_cancelling_a_build_stops_its_dockerfile(hub, engine, tmp_path):
    files = {
        "Dockerfile": f"FROM {IMAGE}\nRUN sleep 280",
        "rollyard.toml": 'dockerfile = "Dockerfile"',
    }
    with ThreadPoolExecutor() as pool, engine.client() as client:

        def sleeping():
            return [c for c in client.api.containers(all=True) if "sleep 280" in c["Command"]]

        pool.submit(hub.admin.cli, "publish", write(tmp_path, files), "--name", "endless")
        eventually(lambda: any(found["State"] == "running" for found in sleeping()), 120)
        ((job,),) = hub.query("SELECT id FROM jobs_job WHERE status = 'running'")
        hub.admin.http.post(f"/api/v1/jobs/{uuid.UUID(str(job))}/cancel").raise_for_status()
        eventually(lambda: not sleeping())


def test_containers_end_with_their_keeper_and_only_this_nodes_are_reaped(stage, engine, episode):
    assert episode.say("count") == "1"
    own = engine.container_of(episode)
    with engine.client() as client:
        labels = own["Labels"] | {"rollyard.node": "another"}
        anothers = client.containers.create(IMAGE, labels=labels)
        worker = stage.hub.service("sandboxes")
        worker.suspend()  # Or it might reap the container before that had ended by itself.
        try:
            psutil.Process(int(own["Labels"]["rollyard.keeper"].partition("-")[0])).kill()
            eventually(lambda: client.containers.get(own["Id"]).status == "exited")
        finally:
            worker.resume()
        eventually(lambda: own["Id"] not in listed(client), 60)
        assert anothers.id in listed(client)
        anothers.remove()
    assert episode.say("count") == "2"


def test_an_image_that_is_pruned_is_loaded_again(stage, engine):
    episode = stage.start()
    serial = run(episode, SERIAL)
    own = engine.container_of(episode)
    episode.close()
    eventually(lambda: own["ImageID"] not in [c["ImageID"] for c in engine.containers(stage.hub)])
    with engine.client() as client:
        client.api.remove_image(own["ImageID"], force=True)
    episode = stage.start()
    assert run(episode, SERIAL) == serial
    episode.close()


def test_an_engine_that_is_down_refuses_starts_and_loses_no_episode(stage, engine, episode):
    assert episode.say("count") == "1"
    before = stage.hub.query("SELECT count(*) FROM episodes_episode")
    engine.stop()
    try:
        wanted = {"environment": stage.workbench, "split": "train", "index": 0}
        refusal = stage.admin.http.post("/api/v1/episodes", json=wanted)
        assert refusal.status_code == 503, refusal.text
        assert "Docker engine is out of reach" in refusal.json()["detail"]
    finally:
        engine.start()
    assert stage.hub.query("SELECT count(*) FROM episodes_episode") == before
    assert episode.say("count") == "2"


def test_a_hub_that_moves_to_docker_plays_its_old_releases_there(hub, engine, tmp_path):
    name = hub.admin.publish(write(tmp_path), "--name", "older")
    hub.stop()
    hub.environ["ROLLYARD_SANDBOX"] = "docker"
    episode = hub.start().admin.start(name)
    assert episode.say("go") == "1"
    assert engine.container_of(episode)


@contextlib.contextmanager
def served_beside(engine, folder):
    """On the loopback of the engine's own network, which is all that its builds can reach."""
    command = [sys.executable, "-um", "http.server", "-b", "127.0.0.1", "-d", folder, "8000"]
    inside = ["nsenter", "--net", f"--target={engine.process.pid}", *command]
    with subprocess.Popen(inside, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout.readline()
            yield "http://127.0.0.1:8000"
        finally:
            server.kill()


def test_a_container_has_what_its_build_downloaded(hub, engine, tmp_path):
    pages = write(tmp_path / "pages", {"word": "kept", "block": bytes(5_000_000)})
    with served_beside(engine, pages) as url:
        files = {"rollyard.toml": f"image = '{IMAGE}'", "requirements.txt": "ors-sdk"}
        source = write(tmp_path / "caching", files, top=CACHING.format(url), answer="FOUND")
        name = hub.admin.publish(source)
    episode = hub.admin.start(name)
    assert episode.say("go") == str((b"kept", 5_000_000))
    episode.close()


def test_an_image_with_the_wrong_python_is_refused(hub, tmp_path):
    source = write(tmp_path / "ahead", {"rollyard.toml": f"image = '{IMAGE}'\npython = '>=3.99'"})
    assert "(for the release), and its image has 3." in hub.admin.try_publish(source)["error"]
