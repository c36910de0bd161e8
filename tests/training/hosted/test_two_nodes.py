"""A run on two nodes of one machine, with PostgreSQL, Redis and S3."""

import sys
from uuid import uuid4

import pytest

from tests import services
from tests.hubs import FIXTURES, Hub, alive, eventually
from tests.training.hosted.hosted import Run

pytestmark = [pytest.mark.thorough, pytest.mark.timeout(1500)]


def test_two_nodes_train_together_and_a_pause_stops_both(tmp_path, builds, postgres, s3, base):
    shared = postgres.variables() | s3.variables() | {"ROLLYARD_SECRET_KEY": uuid4().hex * 2}
    shared |= {"ROLLYARD_MODEL_NETWORKS": "", "ROLLYARD_TRAINING_THREADS": "1"}
    program = sys.executable, "-m", "rollyard"
    with (
        services.Redis() as redis,
        Hub(tmp_path / "a", builds=builds, program=program, **shared, **redis.variables()) as first,
        Hub(tmp_path / "b", joins=first, program=program, ROLLYARD_ROLES="worker") as second,
    ):
        pool = [first.admin.publish(FIXTURES / "vowels")]
        plan = {"steps": 1000, "batch_size": 2, "group_size": 4, "harness": {"max_tokens": 8}}
        run = Run(first.admin, environments=pool, base=base, nodes=2, held_out=False, **plan)
        run.until(lambda found: found["steps_done"] > 1)
        trainers = [
            [each for each in hub.processes() if "training.grpo" in each.cmdline()]
            for hub in (first, second)
        ]
        assert all(trainers)
        run.ask("pause")
        assert run.until_it_is("paused")["checkpoint"]
        eventually(lambda: not any(map(alive, trainers)))
        metrics = [step["metrics"] for step in run.listed("steps")]
        assert all(each["logprob_gap"] < 1e-3 < each["gradient_norm"] for each in metrics)
