"""These tests need PyTorch and TRL, which `make test-training` installs."""

import os
from importlib.util import find_spec

import pytest

collect_ignore_glob = [] if find_spec("trl") else ["test_*.py"]

os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def base(tmp_path_factory):
    from tests.training.learning import tiny

    return tiny.save(tmp_path_factory.mktemp("base"))
