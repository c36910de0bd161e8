"""Streamable HTTP: who is asking, in which session, and how the answer travels."""

from collections.abc import Awaitable, Callable

from django.conf import settings
from msgspec import Struct

from accounts import access
from accounts.models import Scope
from episodes.doors.http import Exchange, headers_of
from episodes.doors.mcp import methods, rpc, sessions, streams, versions
from episodes.doors.mcp.addresses import Address
from episodes.doors.mcp.methods import Visit
from episodes.doors.mcp.plays import Plays
from episodes.doors.mcp.rpc import Answer, Id, Request
from episodes.doors.mcp.sessions import Session
from episodes.gateway import Gateway
from rollyard import HubError

Methods = dict[str, Callable[[Visit], Awaitable[Answer]]]

QUICK: Methods = {
    "ping": methods.ping,
    "tools/list": methods.list_tools,
    "prompts/list": methods.list_prompts,
}
# These wait for the environment, so their replies are streams.
SLOW: Methods = {"tools/call": methods.call_tool, "prompts/get": methods.get_prompt}
IN_A_SESSION = QUICK | SLOW
SESSIONLESS = IN_A_SESSION | {"server/discover": methods.discover}


class Cancelled(Struct):
    requestId: Id | None = None


class McpDoor:
    patience = 20.0

    def __init__(self, gateway: Gateway) -> None:
        self.gateway = gateway
        self.plays = Plays(gateway)

    @staticmethod
    def serves(exchange: Exchange) -> bool:
        return exchange.path.startswith("/mcp/") or exchange.path == "/mcp"

    async def __call__(self, exchange: Exchange) -> None:
        request = None
        try:
            fresh = await self._admit(exchange)
            if exchange.method == "POST":
                request = await rpc.receive(exchange)
                await self._post(exchange, fresh, request)
            elif exchange.method == "DELETE":
                await self.plays.close(await self._session(exchange, fresh))
                await _acknowledge(exchange, 200)
            elif exchange.method == "GET" and exchange.header(b"last-event-id"):
                await self._resume(exchange, await self._session(exchange, fresh))
            else:
                detail = "This is an MCP server, and it says nothing unasked."
                hint = "Give this address to an MCP client, as Streamable HTTP."
                raise HubError(405, "wrong_method", detail, hint)
        except HubError as error:
            allowed = [(b"allow", b"POST, DELETE")] if error.status == 405 else None
            document = rpc.error(request.id if request else None, error)
            # An eager episode can fail in `initialize`. That is an answer, as it is to a call.
            status = 200 if error.code == "episode_failed" else error.status
            await exchange.reply(document, status, headers_of(error) or allowed)

    async def _admit(self, exchange: Exchange) -> Session:
        """The session that this request is in, unless it names another."""
        if exchange.header(b"origin") not in ("", settings.HUB_URL):
            detail = "A page of another site may not use this server."
            raise HubError(403, "bad_origin", detail, "Send no Origin header, or the hub's own.")
        user = await self.gateway.callers.admit(exchange.key, exchange.method, exchange.path)
        access.require_scope(user, Scope.PLAY)
        return Session.new(user, exchange.key, Address.parse(exchange.path, exchange.query))

    async def _session(self, exchange: Exchange, fresh: Session) -> Session:
        header = exchange.header(b"mcp-session-id")
        session = Session.from_header(fresh.user, fresh.key, fresh.address, header)
        await self.plays.locate(session, exchange.forwarded)
        if self.plays.is_withdrawn(session):
            raise sessions.unknown()
        return session

    async def _post(self, exchange: Exchange, fresh: Session, request: Request) -> None:
        if request.method == "initialize" and request.id is not None:
            await self._initialize(exchange, fresh, request)
            return
        version = versions.spoken(exchange, fresh.address)
        is_sessionless = version == versions.SESSIONLESS
        if is_sessionless:
            await self.plays.locate(fresh, exchange.forwarded)
        session = fresh if is_sessionless else await self._session(exchange, fresh)
        visit = Visit(request, session, self.plays)
        if request.id is None:
            _take_note(visit)
            await _acknowledge(exchange, 202)
        elif is_sessionless:
            versions.check_mirrors(exchange, request)
            _require_known(request, SESSIONLESS)
            await _answer(exchange, visit, version, _without_a_session(visit))
        else:
            await _answer(exchange, visit, version, _in_a_session(visit))

    async def _initialize(self, exchange: Exchange, session: Session, request: Request) -> None:
        if session.address.options.episode:
            await self.plays.locate(session, exchange.forwarded)
        elif session.address.options.eager:
            self.gateway.router.place(session.wish, exchange.forwarded)
        if play := await self.plays.find(session):
            release = play.record.release
        else:
            release = (await self.plays.ticket(session)).playable.release
        session = session._replace(version=release.version)
        answer = await methods.initialize(Visit(request, session, self.plays))
        header = b"mcp-session-id", session.header.encode()
        await exchange.reply(rpc.result(request.id, answer.result), 200, [header])

    async def _resume(self, exchange: Exchange, session: Session) -> None:
        request_id, token = streams.read_event_id(exchange.header(b"last-event-id"))
        outcome = rpc.outcome(request_id, methods.resume(self.plays, session, token))
        await streams.stream(exchange.send, outcome, resume_at=streams.event_id(request_id, token))


async def _answer(exchange: Exchange, visit: Visit, version: str, work: Awaitable[Answer]) -> None:
    """Always a 200, since some clients drop their session at any other status."""
    request = visit.request
    outcome = rpc.outcome(request.id, work)
    if request.method not in SLOW or "text/event-stream" not in exchange.header(b"accept"):
        await exchange.reply((await outcome)[-1])
        return
    event_id = streams.event_id(request.id, visit.session.token(request))
    await streams.stream(
        exchange.send,
        outcome,
        resume_at=event_id if version == versions.RESUMABLE else None,
        progress_token=request.meta.get("progressToken"),
    )


async def _in_a_session(visit: Visit) -> Answer:
    _require_known(visit.request, IN_A_SESSION)
    return await IN_A_SESSION[visit.request.method](visit)


async def _without_a_session(visit: Visit) -> Answer:
    method = visit.request.method
    answer = await SESSIONLESS[method](visit)
    return Answer(answer.result | versions.sessionless_fields(method))


def _require_known(request: Request, known: Methods) -> None:
    if request.method not in known:
        detail = f"There is no method {request.method!r}."
        raise HubError(404, "unknown_method", detail, f"This server has {', '.join(known)}.")


def _take_note(visit: Visit) -> None:
    request, session, plays = visit
    is_cancelling = request.method == "notifications/cancelled"
    if is_cancelling and (id := request.read(Cancelled).requestId) is not None:
        plays.withdraw(session, id)


async def _acknowledge(exchange: Exchange, status: int) -> None:
    headers = [(b"content-length", b"0")]
    await exchange.send({"type": "http.response.start", "status": status, "headers": headers})
    await exchange.send({"type": "http.response.body"})
