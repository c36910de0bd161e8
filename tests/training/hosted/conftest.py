"""These tests need PyTorch and TRL, which `make test-training` installs."""

import os
import sys
from importlib.util import find_spec

import pytest

from tests.hubs import FIXTURES, Hub

collect_ignore = (
    [] if find_spec("trl") else ["test_two_nodes.py", "test_whole_runs.py", "test_by_hand.py"]
)

os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="module")
def owner(tmp_path_factory, builds):
    """Of a hub that can train. Its quota holds two of a step's three groups."""
    settings = {"CPU_SLOTS": "2", "TRAINING_THREADS": "1", "QUOTA_LIVE_EPISODES": "8"}
    variables = {f"ROLLYARD_{name}": value for name, value in settings.items()}
    folder, program = tmp_path_factory.mktemp("hub"), (sys.executable, "-m", "rollyard")
    with Hub(folder, builds=builds, program=program, **variables) as hub:
        yield hub.admin


@pytest.fixture(scope="module")
def vowels(owner):
    return owner.publish(FIXTURES / "vowels")


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    from tests.training.learning import tiny

    return tiny.save_talker(tmp_path_factory.mktemp("tiny"))
