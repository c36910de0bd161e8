import pytest

from tests import rows
from tests.hubs import FIXTURES
from tests.training import trained


@pytest.fixture
def make(team):
    """Gives a trainer for a new curriculum of `acme`, by default of 20 outside tasks."""
    http = rows.program(team.writer, ["play"])

    def make(**wanted):
        usual = {"owner": "acme", "batch_size": 4}
        usual |= {} if "environments" in wanted else {"tasks": trained.tasks()}
        return trained.Trainer(http, trained.curriculum(team.writer, **usual | wanted).id)

    return make


@pytest.fixture(scope="session")
def shop(admin, isolation):
    """An ORS class with records in its state, and private fields."""
    return admin.publish(FIXTURES / "shop")
