"""What a package downloads as it loads: noticed offline, fetched once, and replayed ever after."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from ..orders import RESPONSES_VARIABLE, Orders
from . import clients, noticing
from .responses import Responses


def replay() -> None:
    """Call before the author's import."""
    folder = os.environ.get(RESPONSES_VARIABLE)
    clients.divert(Responses(Path(folder) if folder else None))


@contextlib.contextmanager
def noticed(orders: Orders) -> Iterator[None]:
    """Around a load with no network."""
    replay()
    with noticing.watching(orders.isolate):
        yield


@contextlib.contextmanager
def recorded(orders: Orders) -> Iterator[None]:
    """Around the one load that has the network."""
    from .recording import Recorder  # It brings urllib and ssl.

    recorder = Recorder(Path(os.environ[RESPONSES_VARIABLE]), orders.isolate)
    clients.divert(recorder)
    yield
    for failure in recorder.failures():
        noticing.report(failure)
