"""The proxy's routes, in plain ASGI beside the episodes' doors."""

import asyncio
import contextlib
import re
import time
from collections.abc import Iterator
from uuid import UUID

from accounts.decoding import check_depth, mended, too_deep
from episodes.doors.http import ClientLeft, Exchange, headers_of
from episodes.gateway import Gateway
from episodes.live import LiveEpisode
from episodes.shapes import Fault
from inference.shapes import ContextFull, ModelFailed, NoImages, Rejected
from nodes import tallies
from recordings import faults, lifecycle, resending, storing
from recordings.models import Recording
from recordings.recorder import Recorder
from recordings.shapes import Answer, Ask
from recordings.wires import Wire, cards, chat, messages
from rollyard import HubError

WIRES: dict[str, Wire] = {"chat/completions": chat, "messages": messages}
COUNTING = "messages/count_tokens"

# OpenAI's clients expect a base URL that ends in /v1, and Anthropic's add their own.
_PATH = re.compile(r"/recordings/([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(?:/v1)+/(.*?)/?")
_STREAM = [(b"content-type", b"text/event-stream"), (b"cache-control", b"no-cache")]
# The hub has tried as often as the model allows. Both official clients heed this.
_NO_RETRY = [(b"x-should-retry", b"false")]


class ProxyDoor:
    patience = 5.0

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._recorder = Recorder(gateway.models)

    @staticmethod
    def serves(exchange: Exchange) -> bool:
        return _PATH.fullmatch(exchange.path) is not None

    async def __call__(self, exchange: Exchange) -> None:
        match = _PATH.fullmatch(exchange.path)
        assert match
        id, route = match.groups()
        is_anthropic = route == COUNTING or b"anthropic-version" in exchange.headers
        wire = WIRES.get(route, messages if is_anthropic else chat)
        try:
            recording = await asyncio.to_thread(lifecycle.admit, UUID(id), exchange.key)
            await self._serve(exchange, recording, route, wire)
        except HubError as error:
            tallies.REFUSALS.add(error.code)
            headers = _NO_RETRY if error.code == faults.CODE else headers_of(error)
            body = wire.error(error) | error.as_json() | faults.details(error)
            await exchange.reply(body, error.status, headers)

    async def _serve(
        self, exchange: Exchange, recording: Recording, route: str, wire: Wire
    ) -> None:
        if (exchange.method, route) == ("GET", "models"):
            await exchange.reply(cards.listing(recording.model))
        elif exchange.method == "GET" and route.startswith("models/"):
            await exchange.reply(cards.card(recording.model, route.removeprefix("models/")))
        elif (exchange.method, route) == ("POST", COUNTING):
            count = await self._recorder.count(recording, _read(wire, await exchange.content()))
            await exchange.reply({"input_tokens": count})
        elif exchange.method == "POST" and route in WIRES:
            await self._go_to_episode(recording, exchange)
            ask = _read(wire, await exchange.content())
            answer = await self._answer(exchange, recording, ask)
            if ask.stream:
                await _stream(exchange, wire.events(ask, answer))
            else:
                await exchange.reply(wire.whole(ask, answer))
        else:
            detail = f"A recording has no route {exchange.method} {route[:100]!a}."
            hint = f"It takes POST {', '.join(WIRES)} and {COUNTING}, and GET models."
            raise HubError(404, "no_such_route", detail, hint)

    async def _go_to_episode(self, recording: Recording, exchange: Exchange) -> None:
        """Only the gateway that holds an episode can fail it."""
        if recording.episode_id and not self._gateway.holds(recording.episode_id):
            await self._gateway.router.locate(recording.episode_id, exchange.forwarded)

    async def _answer(self, exchange: Exchange, recording: Recording, ask: Ask) -> Answer:
        episode, began = self._episode(recording), time.monotonic()
        is_resent = resending.is_resent(exchange.header(resending.HEADER))
        try:
            with episode.awaiting_model() if episode else contextlib.nullcontext():
                return await self._recorder.answer(
                    recording, ask, exchange.unless_left, is_resent=is_resent
                )
        except ContextFull as failure:
            raise HubError(400, "context_length_exceeded", str(failure)) from None
        except NoImages as failure:
            raise HubError(400, "images_unsupported", str(failure)) from None
        except Rejected as failure:
            raise HubError(400, "invalid_request", str(failure)) from None
        except ModelFailed as failure:
            await self._fail(exchange, recording, failure)
            raise faults.refusal(failure) from failure
        except ClientLeft:
            model, waited = recording.model, time.monotonic() - began
            if silence := faults.of_hanging_up(model.name, model.timeout, waited):
                await self._fail(exchange, recording, silence)
            raise

    async def _fail(self, exchange: Exchange, recording: Recording, failure: ModelFailed) -> None:
        """Or an agent that gives up would leave an episode to be graded as it stands."""
        if not exchange.header(faults.HANDLED.encode()) and (episode := self._episode(recording)):
            await episode.close(Fault("model", failure.kind, failure.gist))
        await asyncio.to_thread(storing.note_fault, recording.id, str(failure))

    def _episode(self, recording: Recording) -> LiveEpisode | None:
        id = recording.episode_id
        return self._gateway.find(id, recording.created_by) if id else None


def _read(wire: Wire, body: bytes) -> Ask:
    try:
        ask = wire.read(body)
    except HubError:  # An agent in JavaScript can cut a tool's output in the middle of an emoji.
        ask = wire.read(mended(body) or body)
    try:
        check_depth(ask.free_form)
    except RecursionError:
        raise too_deep() from None
    return ask


async def _stream(exchange: Exchange, events: Iterator[bytes]) -> None:
    """A call is stored before its reply, so the whole stream is at hand."""
    await exchange.send({"type": "http.response.start", "status": 200, "headers": _STREAM})
    await exchange.send({"type": "http.response.body", "body": b"".join(events)})
