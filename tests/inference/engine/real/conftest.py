"""These tests need PyTorch, which `make test-engine` installs."""

import os
from importlib.util import find_spec

collect_ignore_glob = [] if find_spec("torch") else ["test_*.py"]

# PyTorch's threads spin for each other, which on a busy machine turns seconds into minutes.
os.environ.setdefault("OMP_NUM_THREADS", "1")
