"""The trainer's part against a real hub, with its doors, its workers and a scripted engine."""

import hashlib
import io
import socket
import uuid
import zipfile

import httpx
import pytest

from tests.hubs import eventually
from tests.recordings.recorded import TokenModel
from tests.training.runs import staged
from tests.training.runs.staged import sure

pytestmark = pytest.mark.slow

TABLE = "question,answer,split\nTwo and two?,4,train\nThree and one?,4,test\nOne and one?,2,test\n"


@pytest.fixture(scope="module")
def coach(hub, isolation, tmp_path_factory):
    user, table = hub.add_user("coach"), tmp_path_factory.mktemp("sums") / "sums.csv"
    table.write_text(TABLE)
    for name in "sums", "other":
        user.publish(table, "--name", name)
    return user


@pytest.fixture
def trainer(hub, coach, base, scripted):
    node = f"stage-{uuid.uuid4().hex}"
    staged.add_stopped_worker(hub, node)
    try:
        id, key = staged.on_hub(coach, scripted.url, environments=["coach/sums"], base=base)
    finally:
        hub.query("DELETE FROM nodes_node WHERE name = ?", node)
    with httpx.Client(base_url=hub.url, headers={"X-API-Key": key}, timeout=120) as http:
        yield staged.Trainer(http, id)
    coach.http.post(f"/api/v1/jobs/{coach.get(f'training/{id}')['job']}/cancel")


def test_a_trainer_plays_only_its_own_runs_training_tasks(coach, trainer):
    def start(environment, split, route="groups", **more):
        wanted = {"environment": environment, "split": split, "index": 0, **more}
        return trainer.http.post(f"/api/v1/{route}", json=wanted)

    for episode in sure(start("coach/sums", "train", size=2, seed=1))["episodes"]:
        path = f"/api/v1/episodes/{episode['id']}"
        assert sure(trainer.http.post(f"{path}/ping"))["status"] == "running"
        assert sure(trainer.http.post(f"{path}/steps", json={"seq": 0, "text": "4"}))["reward"] == 1
    refused = [
        start("coach/sums", "test", size=2, seed=1),
        start("coach/sums", "test", "episodes"),
        start("coach/other", "train", size=2),
        trainer.http.post("/create_session"),
        trainer.http.post("/mcp/coach/sums", json={}),
    ]
    assert [each.status_code for each in refused] == [403] * len(refused)
    theirs = coach.start("coach/sums")
    assert trainer.http.post(f"{theirs.path}/close", json={}).status_code == 404
    theirs.close()


def test_weights_are_evaluated_through_the_engine_onto_the_leaderboard(coach, trainer, scripted):
    TokenModel(scripted, lambda body: "4")
    trainer.evaluate(0)
    eventually(lambda: trainer.get("/evaluations")["results"][0]["status"] != "running", 120)
    run = trainer.get()
    board = coach.get("environments/coach/sums/leaderboard", benchmark=run["benchmarks"][0])
    assert [(row["model"], row["score"]) for row in board["results"]] == [
        (f"{run['model']}-step-0", 0.5)
    ]
    assert run["before"] == 0.5


def test_a_file_beyond_the_usual_limit_of_a_request_goes_up_and_comes_down(coach, trainer):
    weights = hashlib.shake_128(b"weights").digest(20 * 2**20)
    pieces = iter([weights[:1000], weights[1000:]])  # So it has no Content-Length.
    sure(trainer.put(0, "model.safetensors", pieces))
    files = staged.listed({"model.safetensors": weights})
    url = sure(trainer.post("/checkpoints", steps=0, files=files))["url"]
    with zipfile.ZipFile(io.BytesIO(coach.http.get(url).content)) as archive:
        assert [archive.read(name) for name in archive.namelist()] == [weights]


def begin_upload(hub, trainer, key, size):
    connection = socket.create_connection(("127.0.0.1", hub.port), 60)
    head = f"PUT {trainer.path}/checkpoints/0/files/large HTTP/1.1\r\nHost: 127.0.0.1\r\n"
    connection.sendall(f"{head}X-API-Key: {key}\r\nContent-Length: {size}\r\n\r\n".encode())
    return connection


def test_a_file_that_may_not_be_stored_is_refused_before_it_is_sent(hub, coach, trainer):
    def status(key):
        with begin_upload(hub, trainer, key, 2**40) as connection:
            return int(connection.recv(100).split()[1])

    keys = "none", coach.token, trainer.http.headers["X-API-Key"]
    assert list(map(status, keys)) == [401, 403, 413]


def test_a_file_goes_into_storage_as_it_arrives_and_leaves_if_it_breaks_off(hub, trainer):
    def stored():
        return set(hub.data.glob("files/checkpoints/*")) - before

    before = set(hub.data.glob("files/checkpoints/*"))
    with begin_upload(hub, trainer, trainer.http.headers["X-API-Key"], 2**30) as connection:
        connection.sendall(bytes(3 * 2**20))
        eventually(stored, 60)
    eventually(lambda: not stored(), 120)
