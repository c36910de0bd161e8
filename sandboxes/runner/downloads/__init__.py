"""What a package downloads as it loads: noticed offline, fetched once, and replayed ever after."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from ..orders import RESPONSES_VARIABLE, Orders
from . import clients, noticing
from .responses import Responses


def replay() -> None:
    """Call before the author's import."""
    clients.divert(Responses(_folder()))


@contextlib.contextmanager
def noticed(orders: Orders) -> Iterator[None]:
    """Around a load with no network."""
    lookout, failed = noticing.Lookout(_folder(), orders.isolate), True
    clients.divert(lookout)
    sys.addaudithook(lookout.hear)
    try:
        yield
        failed = False
    finally:
        lookout.finish(failed)


@contextlib.contextmanager
def recorded(orders: Orders) -> Iterator[None]:
    """Around the one load that has the network."""
    from .recording import Recorder  # It brings urllib and ssl.

    recorder = Recorder(Path(os.environ[RESPONSES_VARIABLE]), orders.isolate)
    clients.divert(recorder)
    yield
    for failure in recorder.failures():
        noticing.report(failure)


def _folder() -> Path | None:
    return Path(name) if (name := os.environ.get(RESPONSES_VARIABLE)) else None
