import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """As in a hub. On matrices this small, BLAS's threads only wait for one another."""
    with threadpool_limits(1):
        yield
