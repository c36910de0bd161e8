import pytest

from tests.health.receivers import Receiver


@pytest.fixture
def receiver():
    with Receiver() as running:
        yield running
