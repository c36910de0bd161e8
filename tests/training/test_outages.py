"""A curriculum gives the same batches through kills, on two gateways and after a restore."""

from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import httpx
import pytest

from tests import services
from tests.backups.sites import Site
from tests.hubs import FIXTURES, Episode, Hub, User
from tests.shells.using import kill_gateway
from tests.training import trained
from tests.training.trained import Trainer
from training.curriculum.history import SNAPSHOT_STEPS

pytestmark = pytest.mark.slow

POOL = {"tasks": trained.tasks(6, 10), "batch_size": 4}


@pytest.fixture(scope="module")
def site(tmp_path_factory, builds):
    with Site(tmp_path_factory.mktemp("site"), builds=builds) as hub:
        yield hub
    assert "Traceback" not in hub.log.read_text()


def through(hub, user, trainer):
    """With connections of its own."""
    return Trainer(User(hub, user.name, user.password, user.token).http, trainer.id)


@pytest.mark.parametrize("strategy", ["default", "envsched"])
def test_a_killed_gateway_changes_no_batch(site, strategy):
    steady, shaken = (Trainer.on_hub(site.admin, **POOL, strategy=strategy) for _ in range(2))
    before = shaken.train(range(4))
    kill_gateway(site)
    assert before + shaken.train(range(4, 8)) == steady.train(range(8))


def test_a_group_and_its_budget_outlive_their_gateway(site, isolation):
    pool = [{"environment": site.admin.publish(FIXTURES / "workbench"), "variant": "endless"}]
    phases = [{"config": {"max_context_tokens": 5000}}]
    wanted = {"environments": pool, "batch_size": 1, "strategy": "beta", "phases": phases}
    trainer = Trainer.on_hub(site.admin, **wanted)
    (pick,) = trainer.batch(0)["tasks"]
    task = {name: pick[name] for name in ("environment", "variant", "split", "index")}
    group = task | {"size": 1, "curriculum": trainer.id, "step": 0}
    (opening,) = site.admin.http.post("/api/v1/groups", json=group).json()["episodes"]
    episode = Episode(site.admin, opening)
    episode.call("pay", reward="0.5")
    assert episode.call("echo", text="a" * 7000)["status"] == "running"
    kill_gateway(site)
    assert episode.call("echo", text="a" * 7000)["status"] == "truncated"
    kill_gateway(site)
    trainer.batch(1)
    assert trainer.get("/batches/0")["results"][0]["rewards"] == [0.5]


def test_it_goes_on_from_a_backup(site, tmp_path, builds):
    trainer = Trainer.on_hub(site.admin, **POOL)
    trainer.train(range(taken := SNAPSHOT_STEPS + 2))
    site.operate("backup", archive := tmp_path / "hub.zip")
    restored = Site(tmp_path / "restored")
    restored.operate("restore", archive)
    with restored:
        moved, steps = through(restored, site.admin, trainer), range(taken - 1, taken + 5)
        assert moved.train(steps) == trainer.train(steps)
    assert "snapshot" not in restored.log.read_text()


def test_callers_of_two_gateways_get_one_batch_and_count_once(tmp_path, builds):
    with Hub(tmp_path, builds=builds, ROLLYARD_GATEWAYS="2") as hub:
        alone, shared = (Trainer.on_hub(hub.admin, **POOL) for _ in range(2))
        # Each request has a new connection, which either gateway may take.
        headers = {"X-API-Key": hub.admin.token, "Connection": "close"}
        with (
            httpx.Client(base_url=hub.url, headers=headers, timeout=120) as http,
            ThreadPoolExecutor(4) as threads,
        ):
            ranks = [threads.submit(Trainer(http, shared.id).train, range(12)) for _ in range(4)]
            assert [rank.result() for rank in ranks] == [alone.train(range(12))] * 4
        assert [step["groups"] for step in shared.get("/batches")["results"]] == [4] * 12
    assert "Traceback" not in hub.log.read_text()


@pytest.mark.services
def test_two_nodes_take_turns(tmp_path, builds, postgres, s3):
    shared = postgres.variables() | s3.variables() | {"ROLLYARD_SECRET_KEY": uuid4().hex * 2}
    with (
        services.Redis() as redis,
        Hub(tmp_path / "first", builds=builds, **shared, **redis.variables()) as first,
        Hub(tmp_path / "second", joins=first) as second,
    ):
        alone, trainer = (Trainer.on_hub(first.admin, **POOL) for _ in range(2))
        turns = trainer, through(second, first.admin, trainer)
        chosen = [turns[step % 2].train([step])[0] for step in range(8)]
        assert chosen == alone.train(range(8))
    assert "Traceback" not in first.log.read_text() + second.log.read_text()
