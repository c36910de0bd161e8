"""The line to a Docker engine, and what the hub's programs that use it share."""

from __future__ import annotations

import contextlib
import logging
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from typing import NoReturn

from rollyard import HubError
from sandboxes.containers import dockerpy

logger = logging.getLogger(__name__)

# The variable that holds a program's instructions, which its command line would show to everyone.
PLAN = "ROLLYARD_PLAN"
PATIENCE_SECONDS = 120
KILLED = 128 + signal.SIGKILL


class EngineDown(HubError):
    def __init__(self) -> None:
        detail = "The hub's Docker engine is out of reach."
        super().__init__(503, "unavailable", detail, "Try again shortly.")


@contextlib.contextmanager
def connected(host: str, seconds: int = PATIENCE_SECONDS) -> Iterator[dockerpy.APIClient]:
    """An engine that does not answer, at first or later, raises `EngineDown`."""
    try:
        client = dockerpy.APIClient(host, timeout=seconds)
    except dockerpy.errors.DockerException as error:
        logger.info("No engine answers at %s: %s", host, error)
        raise EngineDown from error
    with contextlib.closing(client), silence_reported():
        yield client


@contextlib.contextmanager
def silence_reported() -> Iterator[None]:
    import requests  # Like the SDK that brings them, only once an engine is used.
    import urllib3

    cut_off = requests.exceptions.ChunkedEncodingError, urllib3.exceptions.HTTPError
    try:
        yield
    except (requests.ConnectionError, requests.Timeout, *cut_off) as error:
        raise EngineDown from error


def remove(client: dockerpy.APIClient, container: str) -> None:
    """Kill it, if need be. One that will not go, or is going already, is left to the sweep."""
    with contextlib.suppress(dockerpy.errors.APIError):
        client.remove_container(container, v=True, force=True)


def run_program(work: Callable[[], int], clear_up: Callable[[], None] = lambda: None) -> NoReturn:
    """Do the work, unless standard input closes first, as it does when its starter has gone."""

    def leave(status: int) -> NoReturn:
        with contextlib.suppress(Exception):
            clear_up()
        os._exit(status)

    def follow_starter() -> None:
        while os.read(0, 1024):
            pass
        leave(128 + signal.SIGTERM)

    threading.Thread(target=follow_starter, daemon=True).start()
    try:
        status = work()
    except EngineDown as outage:
        say(outage.detail)
        status = KILLED  # Which says nothing about what it ran.
    except dockerpy.errors.APIError as refusal:
        say(f"Docker says: {refusal.explanation}")
        status = 1
    except Exception:  # Python's own exit would wait for every thread.
        say(traceback.format_exc().rstrip())
        status = 1
    leave(status)


def say(line: str) -> None:
    with contextlib.suppress(OSError):  # Nobody listens to a template once it is ready.
        print(line, file=sys.stderr, flush=True)
