"""Route ORS requests. Its clients allow no prefix, so these sit at the root."""

from collections.abc import Awaitable, Callable

from accounts.names import RESERVED
from episodes.doors.http import Exchange
from episodes.doors.ors import calls, discovery, lifecycle
from episodes.doors.ors.sessions import Sessions
from episodes.doors.ors.visits import Visit
from episodes.gateway import Gateway
from rollyard import HubError

# A handler returns the document to reply with, or None once it has streamed its own reply.
ROUTES: dict[str, tuple[str, Callable[[Visit], Awaitable[object]]]] = {
    "version": ("GET", discovery.version),
    "list_environments": ("GET", discovery.list_environments),
    "tools": ("GET", discovery.tools),
    "splits": ("GET", discovery.splits),
    "tasks": ("POST", discovery.tasks),
    "num_tasks": ("POST", discovery.num_tasks),
    "task": ("POST", discovery.task),
    "task_range": ("POST", discovery.task_range),
    "create_session": ("POST", lifecycle.create_session),
    "create": ("POST", lifecycle.create),
    "prompt": ("GET", lifecycle.prompt),
    "messages": ("GET", lifecycle.messages),
    "task_tools": ("GET", lifecycle.task_tools),
    "ping": ("POST", lifecycle.ping),
    "delete": ("POST", lifecycle.delete),
    "delete_session": ("POST", lifecycle.delete),
    "call": ("POST", calls.call),
    "score_group": ("POST", calls.score_group),
}
IN_A_SESSION = frozenset(
    ("prompt", "messages", "task_tools", "ping", "delete", "delete_session", "call", "score_group")
)


class OrsDoor:
    patience = lifecycle.HOLD_SECONDS

    def __init__(self, gateway: Gateway) -> None:
        self.gateway = gateway
        self.sessions = Sessions(gateway)

    @staticmethod
    def serves(exchange: Exchange) -> bool:
        segments = exchange.path[1:].split("/")
        if segments[-1] not in ROUTES:
            return False
        # With X-Deployment the first segment is a variant, and a class may have any name.
        return segments[0] not in RESERVED or bool(exchange.header(b"x-deployment"))

    async def __call__(self, exchange: Exchange) -> None:
        prefix, _, name = exchange.path[1:].rpartition("/")
        method, handler = ROUTES[name]
        if exchange.method != method:
            raise HubError(405, "wrong_method", f"/{name} takes {method}, not {exchange.method}.")
        user = await self.gateway.callers.admit(exchange.key, exchange.method, exchange.path)
        visit = Visit(exchange, user, prefix, self.gateway, self.sessions)
        if name in IN_A_SESSION:
            await visit.locate()
        document = await handler(visit)
        if document is not None:
            await exchange.reply(document)
