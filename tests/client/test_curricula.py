import asyncio
import math

import numpy as np
import pytest

from rollyard import AsyncClient, HubError
from tests.training.trained import tasks


@pytest.fixture(scope="module")
def pool(workbench):
    return [{"environment": workbench, "variant": "workbench", "split": "train"}]


def results(admin, curriculum, step):
    return admin.get(f"curricula/{curriculum.id}/batches/{step}")["results"]


def test_outside_tasks_are_chosen_and_reported(client, admin):
    made = client.create_curriculum(2, tasks=tasks(), strategy="beta", ranges=(0, 2))
    batch = made.batch(0)
    first, second = (task.id for task in batch.tasks)
    assert made.report(0, {first: np.array([0, 2.0]), second: [None, 1]}).accepted == 2
    further = [{"task": first, "rewards": [0, 2]}, {"task": first, "rewards": [1], "id": "b"}]
    receipt = made.report(0, further)
    assert (receipt.accepted, receipt.repeated) == (1, 1)
    assert [each["rewards"] for each in results(admin, made, 0)] == [[0, 2], [None, 1], [1]]
    with pytest.raises(HubError, match="must be a finite number"):
        made.report(0, {first: [math.nan]})
    with pytest.raises(ValueError, match="is not hosted here"):
        made.start_group(batch.tasks[0], 2)

    resumed = client.curriculum(made.id)
    assert resumed.batch(0) == batch
    assert (resumed.batch(resumed.read().steps).step, resumed.read().steps) == (1, 2)


def test_a_batch_s_groups_have_its_phase_s_configuration_and_report_themselves(admin, pool):
    async def train(client):
        phases = [{"name": "Short", "config": {"max_steps": 3}}]
        made = await client.create_curriculum(2, environments=pool, strategy="beta", phases=phases)
        batch = await made.batch(0)
        assert (batch.phase.name, batch.config) == ("Short", {"max_steps": 3})
        for task in batch.tasks:
            group = await made.start_group(task, 2, model="policy")
            async with group:  # Which fails the second episode.
                await group.episodes[0].call("pay", {"reward": "0.5", "finished": True})
            stored = await client.read(group.episodes[0].id)
            assert (stored.index, stored.config["max_steps"]) == (task.index, 3)
        await made.batch(1)
        return made

    made = asyncio.run(train(AsyncClient(admin.hub.url, admin.token)))
    assert [each["rewards"] for each in results(admin, made, 0)] == [[0.5, None]] * 2


def test_making_one_is_tried_again_only_if_it_cannot_have_run(flaky, proxy):
    proxy.fail("/curricula", [503, "reply"])
    with pytest.raises(HubError, match="could not be reached"):
        flaky.create_curriculum(2, tasks=tasks(), strategy="random")
    assert len(proxy.times("/curricula")) == 2


def test_bad_requests_are_refused(client):
    with pytest.raises(HubError, match="the pool has only 20 tasks"):
        client.create_curriculum(21, tasks=tasks())
    with pytest.raises(ValueError, match="not the id of a curriculum"):
        client.curriculum("../me")
