"""Call an author's functions, sync or async, turning the event loop only when they need it.

Most tools never wait for anything, and a blocking read costs a fraction of a turn of the loop.
"""

import asyncio
import functools
import inspect
import opcode
import socket
from collections.abc import Awaitable, Callable
from types import CodeType, CoroutineType
from typing import Any

_YIELD = opcode.opmap["YIELD_VALUE"]


class Loop(asyncio.SelectorEventLoop):
    in_use = False

    def call(self, function: Callable[..., Any], *args: Any, inside: bool, **kwargs: Any) -> Any:
        """Return the function's result. `inside` lets a plain function see a running loop."""
        if inside:
            result = self._as_if_running(function, *args, **kwargs)
        else:
            result = function(*args, **kwargs)
        if type(result) is CoroutineType and not may_suspend(result.cr_code):
            try:
                self._as_if_running(result.send, None)
            except StopIteration as stop:
                return stop.value
        if inspect.isawaitable(result):
            return self.run_until_complete(_await(result))
        return result

    def wait_for_data(self, connection: socket.socket) -> None:
        """Keep the author's background tasks going until the hub's next request."""
        if self.in_use:
            self.add_reader(connection, self.stop)
            self.run_forever()
            self.remove_reader(connection)

    def call_soon(self, *args: Any, **kwargs: Any) -> asyncio.Handle:  # type: ignore[override]
        self.in_use = True
        return super().call_soon(*args, **kwargs)

    def call_at(self, *args: Any, **kwargs: Any) -> asyncio.TimerHandle:  # type: ignore[override]
        self.in_use = True
        return super().call_at(*args, **kwargs)

    def _as_if_running(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        asyncio._set_running_loop(self)
        try:
            return function(*args, **kwargs)
        finally:
            asyncio._set_running_loop(None)


@functools.cache
def may_suspend(code: CodeType) -> bool:
    """Every `await`, `async for` and `async with` compiles to a yield."""
    return _YIELD in code.co_code[::2]


async def _await(awaitable: Awaitable[Any]) -> Any:
    return await awaitable
