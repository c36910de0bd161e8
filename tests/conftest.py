import gc
import os
import shutil
from pathlib import Path

import pytest
from django.db import connection
from hypothesis import settings
from hypothesis.internal.conjecture import providers

from tests import programs, rows, services
from tests.accounts.provider import Provider
from tests.engine import Engine
from tests.hubs import FIXTURES, Hub, migrated
from tests.scripted import ScriptedModel
from tests.settings import ON_POSTGRES, PROVIDER_SOCKET

pytest.register_assert_rewrite("tests.formats.conformance")

# openreward calls its vendor unless told otherwise. Tests that use it name their own hub.
os.environ["OPENREWARD_DISABLE_UPDATE_CHECK"] = "1"
for name in ("OPENREWARD_URL", "OPENREWARD_API_URL", "OPENREWARD_SESSION_URL"):
    os.environ[name] = "http://127.0.0.1:9"
# A test that wants a Python downloaded gives its hub a mirror of its own.
os.environ["UV_PYTHON_DOWNLOADS"] = "never"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# It would also draw the literals of whichever modules are imported by now, which no seed fixes.
providers._get_local_constants = providers.Constants

STORING_PARTS = {
    *("accounts", "environments", "episodes", "evaluations"),
    *("health", "hub", "jobs", "judges", "recordings", "training", "workshop", "worlds"),
}

SMALL_LIMITS = {
    "ROLLYARD_EPISODE_MEMORY_MB": "256",
    "ROLLYARD_EPISODE_DISK_MB": "16",
    "ROLLYARD_EPISODE_PROCESSES": "24",
    "ROLLYARD_EPISODE_OUTPUT_MB": "2",
    "ROLLYARD_REQUEST_MB": "1",
    "ROLLYARD_UPLOAD_MB": "4",
}


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Imports make a million objects that last, which every full collection would walk again."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test faces the database if it opens it, or asks the hub about a part that stores things."""
    for item in items:
        opens = {"db", "transactional_db"} & {*item.fixturenames}
        asks = "hub" in item.fixturenames and item.path.parent.name in STORING_PARTS
        if opens or asks or item.get_closest_marker("django_db"):
            item.add_marker("database")
        if item.path.parent.name in ("formats", "walks"):
            item.add_marker(item.path.parent.name)
        if item.path.parent.name == "browser":
            item.add_marker("heavy")


@pytest.fixture(scope="session", autouse=ON_POSTGRES)
def everything_on_postgres(postgres):
    connection.settings_dict["PORT"] = postgres.port
    Hub.new_database = postgres.variables


@pytest.fixture(scope="session")
def django_db_keepdb(builds):
    """Start from a copy of the hubs' empty database, since migrating takes seconds."""
    if not ON_POSTGRES:
        shutil.copy(migrated(builds, os.environ), connection.settings_dict["TEST"]["NAME"])
    return not ON_POSTGRES


@pytest.fixture
def team(db):
    return rows.team()


@pytest.fixture(scope="session")
def running_provider():
    return Provider(PROVIDER_SOCKET)


@pytest.fixture
def provider(running_provider, db):
    """The stand-in for both login providers."""
    running_provider.reset()
    return running_provider


@pytest.fixture(scope="session")
def postgres():
    """Shared, like the next two. A test that stops a service starts its own."""
    with services.Postgres() as running:
        yield running


@pytest.fixture(scope="session")
def redis():
    with services.Redis() as running:
        yield running


@pytest.fixture(scope="session")
def s3():
    with services.S3() as running:
        yield running


@pytest.fixture(scope="session")
def engine():
    with Engine() as running:
        yield running


@pytest.fixture(scope="session")
def builds(tmp_path_factory):
    """One folder of virtual environments, so that each is installed once. Runs can share one."""
    own = tmp_path_factory.getbasetemp()
    for_this_run = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "builds"
    folder = Path(os.environ.get("TEST_BUILDS", for_this_run))
    folder.mkdir(exist_ok=True)
    return folder


@pytest.fixture(scope="session")
def hub(tmp_path_factory, builds):
    """The hub that most tests share."""
    with Hub(tmp_path_factory.mktemp("hub"), builds=builds, **SMALL_LIMITS) as running:
        yield running
    assert "Traceback" not in running.log.read_text()


@pytest.fixture(scope="session")
def admin(hub):
    return hub.admin


@pytest.fixture(scope="session")
def outsider(hub):
    return hub.add_user("outsider")


@pytest.fixture(scope="session")
def isolation(hub):
    if not hub.isolates:
        programs.missing("bubblewrap is not installed, or does not work here")


@pytest.fixture
def scripted():
    with ScriptedModel() as running:
        yield running


@pytest.fixture
def ors(admin):
    from ors.client import ORS

    with ORS(admin.hub.url, admin.token) as client:
        yield client


@pytest.fixture
def openreward(admin, monkeypatch):
    from openreward import OpenReward

    for name in ("OPENREWARD_URL", "OPENREWARD_API_URL", "OPENREWARD_SESSION_URL"):
        monkeypatch.setenv(name, admin.hub.url)
    with OpenReward(api_key=admin.token) as client:
        yield client


@pytest.fixture(scope="session")
def workbench(admin):
    """An ors-sdk environment whose tools do whatever a test asks, mistakes included."""
    return admin.publish(FIXTURES / "workbench")


@pytest.fixture(scope="session")
def gallery(admin):
    """An openreward environment with what only that SDK has."""
    return admin.publish(FIXTURES / "gallery")
