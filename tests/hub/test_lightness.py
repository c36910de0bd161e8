"""Every process of a node pays, in memory and at its start, for what the apps and tasks import."""

import os
import subprocess
import sys

HEAVY = {"aiohttp", "boto3", "docker", "numpy", "pyarrow", "requests", "scipy", "torch"}
AS_A_WORKER = """
import sys, django
django.setup()
from hub.celery import app
app.loader.import_default_modules()
print(*sys.modules)
"""


def test_a_worker_starts_with_no_heavy_library(tmp_path):
    own = {"DJANGO_SETTINGS_MODULE": "hub.settings", "CELERY_SKIP_CHECKS": "1"}
    # The tests' own settings add login providers, which a new hub does not have.
    plain = {name: value for name, value in os.environ.items() if not name.startswith("ROLLYARD_")}
    variables = plain | own | {"ROLLYARD_DATA": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", AS_A_WORKER], env=variables, text=True)
    loaded = set(printed.split())
    assert "training.runs.tasks" in loaded
    assert loaded & HEAVY == set()
