"""Notice a verifier that cannot reach a service. Most catch the error, and give a reward of 0."""

import asyncio
import contextlib
import socket
from collections.abc import Iterator
from typing import Any


@contextlib.contextmanager
def raised() -> Iterator[None]:
    """Raise on leaving if the last try to connect failed. A name may have several addresses."""
    last: list[OSError] = []
    loop: Any = asyncio.SelectorEventLoop
    connect, look_up, await_connection = (
        socket.socket.connect,
        socket.getaddrinfo,
        loop.sock_connect,
    )

    @contextlib.contextmanager
    def noting() -> Iterator[None]:
        try:
            yield
        except BlockingIOError:  # It is under way, and the loop will hear how it went.
            raise
        except OSError as error:
            last[:] = [error]
            raise
        last.clear()

    async def sock_connect(*arguments: Any) -> None:
        with noting():
            await await_connection(*arguments)

    with (
        _replaced(socket.socket, "connect", noting()(connect)),
        _replaced(socket, "getaddrinfo", noting()(look_up)),
        _replaced(loop, "sock_connect", sock_connect),
    ):
        yield
    if last:
        raise ConnectionError(f"The verifier could not reach a service: {last[0]}") from last[0]


@contextlib.contextmanager
def _replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)
