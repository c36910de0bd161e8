"""Send an environment's own calls to models to the hub's broker, and notice its other calls out."""

import contextlib
import importlib
import os
import socket
import sys
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from ... import loopback
from ...downloads import addresses
from ...faults import VerifierFault, author_traceback
from ...wire import Json
from .base import Unfit

URL = f"{loopback.URL}/v1"
_FIRST_FREE_PORT = 32768  # From here on a server did not choose its port: the rollout started it.

_models: list[str] = []


def install() -> None:
    """For every client of OpenAI's SDK, whichever vendor it was made for."""
    base = importlib.import_module("openai._base_client").BaseClient
    build = base._build_request

    def build_for_the_broker(client: Any, options: Any, **more: Any) -> Any:
        address = urlsplit(str(client.base_url))
        is_own = (
            addresses.is_local(address.hostname or "") and (address.port or 0) >= _FIRST_FREE_PORT
        )
        if not is_own and not getattr(client, "is_parked", False):
            note(options.json_data or {})
            options = options.model_copy(update={"url": URL + options.url})
        return build(client, options, **more)

    base._build_request = build_for_the_broker


def note(request: Json) -> None:
    _models.append(str(request.get("model")))


def unplug() -> None:
    """From now on, look up no other machine, even where the sandbox would allow it."""
    look_up = socket.getaddrinfo

    def look_up_here(host: Any, *args: Any, **kwargs: Any) -> Any:
        if addresses.is_local(name := os.fsdecode(host or "")):
            return look_up(host, *args, **kwargs)
        addresses.missed.append(name)
        raise socket.gaierror(socket.EAI_NONAME, "An episode has no network")

    socket.getaddrinfo = look_up_here
    addresses.missed.clear()


def refuse_vendor(domain: str) -> None:
    """A tool whose sandbox is out of reach would only tell the agent so, and leave it to fail."""
    if any(host.endswith(domain) for host in addresses.missed):
        raise Unfit(f"It needs the services of {domain}, which are not called.")


@contextlib.contextmanager
def offline_grader() -> Iterator[None]:
    """One that reached for the network has failed, even if it caught the error and gave 0."""
    before = len(addresses.missed)
    try:
        yield
    finally:
        if missed := addresses.missed[before:]:
            detail = f"The grader needs {missed[0]}, and an episode has no network."
            raise VerifierFault(detail, "exception")


@contextlib.contextmanager
def trial() -> Iterator[None]:
    """It proves only what is unfit, since it may also fail for want of a secret, or by its play."""
    sys.addaudithook(_stay_inside)
    try:
        yield
    except Unfit:
        raise
    except (Exception, KeyboardInterrupt) as error:
        if addresses.missed:
            raise Unfit(f"It needs {addresses.missed[0]}, and an episode has no network.") from None
        if not _models:
            print(f"A trial rollout did not finish: {author_traceback(error)}", file=sys.stderr)
    if _models and os.environ.get("OPENAI_BASE_URL") != URL:
        raise Unfit(
            f"It calls the model {_models[0]!r}. Name one of yours for that in the manifest: "
            f'[harness] models = {{ "{_models[0]}" = "judge" }}'
        )


def _stay_inside(event: str, arguments: tuple[Any, ...]) -> None:
    """A build may have a network, and has no broker."""
    if event != "socket.connect" or not isinstance(address := arguments[1], tuple):
        return
    if not addresses.is_local(address[0]) or address[:2] == loopback.ADDRESS:
        raise ConnectionRefusedError("A trial has no network.")
