"""Call an author's functions, sync or async, with an event loop only when they need one.

Most tools never wait for anything, and making a loop costs more than several whole steps.
"""

import asyncio
import opcode
import socket
from collections.abc import Awaitable, Callable
from types import CodeType, CoroutineType
from typing import Any

_YIELD = opcode.opmap["YIELD_VALUE"]


class Loop(asyncio.SelectorEventLoop):
    """A real loop that puts off its construction until something uses it."""

    is_made = False

    def __init__(self, runs_plain_functions: bool) -> None:
        self._for_plain_functions = self if runs_plain_functions else None

    def __getattr__(self, name: str) -> Any:
        if not self.is_made:
            self.is_made = True
            super().__init__()
        return super().__getattribute__(name)

    def __del__(self) -> None:
        """It lasts as long as its process."""

    def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        asyncio._set_running_loop(self._for_plain_functions)
        try:
            result = function(*args, **kwargs)
            if type(result) is CoroutineType and not may_suspend(result.cr_code):
                asyncio._set_running_loop(self)
                try:
                    result.send(None)
                except StopIteration as stop:
                    return stop.value
        finally:
            asyncio._set_running_loop(None)
        return self.run_until_complete(_await(result)) if hasattr(result, "__await__") else result

    def wait_for_data(self, connection: socket.socket) -> None:
        """Keep the author's background tasks going until the hub's next request."""
        if self.is_made:
            self.add_reader(connection, self.stop)
            self.run_forever()
            self.remove_reader(connection)


def may_suspend(code: CodeType) -> bool:
    """Every `await`, `async for` and `async with` compiles to a yield."""
    return _YIELD in code.co_code[::2]


async def _await(awaitable: Awaitable[Any]) -> Any:
    return await awaitable
