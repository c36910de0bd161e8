import pytest

from tests import rows
from tests.evaluations import scored
from tests.training.runs import staged


@pytest.fixture(scope="session")
def base(tmp_path_factory):
    return staged.base(tmp_path_factory.mktemp("base") / "Tiny-Llama")


@pytest.fixture
def quiz(team):
    staged.add_worker()
    return scored.release(team.writer, tasks=3, manifest="[tasks]\nheld_out = ['test']\n")


@pytest.fixture
def start(team, quiz, base):
    def start(**wanted):
        usual = {"owner": "acme", "environments": ["acme/quiz"], "base": base}
        return staged.run(team.writer, **usual | wanted)

    return start


@pytest.fixture
def run(start):
    return start()


@pytest.fixture
def trainer(run):
    return staged.Trainer.of(run)


@pytest.fixture
def writer(team, run):
    """A user's own token, at the run's routes."""
    return staged.Trainer(rows.program(team.writer), run.id)
