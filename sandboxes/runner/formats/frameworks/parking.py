"""Play an environment that calls its model, where others wait to be stepped.

Its rollout runs until it asks the model, and stands still there. What the request adds to the last
one is the observation, the player's turn is the reply, and the rollout's return is the end.
"""

import asyncio
import functools
import itertools
import json
import ssl
import time
from abc import ABC, abstractmethod
from collections import deque
from typing import Any, ClassVar, NamedTuple

from ... import model_api, watching
from ...exchanges import Response, document
from ...faults import Mistake
from ...wire import Json
from . import chats, plays, rerouting
from .base import Unfit
from .plays import Outcome, Play

# The model that a rollout is told to ask. A request for any other goes to the hub's broker.
PLAYER = "player"
OVER = "The episode is over."
NO_TOOLS = plays.mistake("not_found", "No tool is on offer at this turn. Reply in text.")
_TRIAL_TURNS = 4


class RolloutFailed(Exception):
    """For an error that a framework only tells of. Unlike a `Mistake`'s, its words are private."""


class _Loop(asyncio.SelectorEventLoop):
    """Its clock stops between runs, so that a player's thinking sets off no time-out."""

    stands_still = True  # For `watching`: a task that waits here is no background work.

    def __init__(self) -> None:
        super().__init__()
        self._lost, self._stopped_at = 0.0, time.monotonic()

    def time(self) -> float:
        return (time.monotonic() if self.is_running() else self._stopped_at) - self._lost

    def run_forever(self) -> None:
        self._lost += time.monotonic() - self._stopped_at
        try:
            super().run_forever()
        finally:
            self._stopped_at = time.monotonic()


class _Request(NamedTuple):
    path: str
    body: Json
    reply: asyncio.Future[Response]


class Parked(Play, ABC):
    """A format gives `roll_out`, whose HTTP client has to use `transport`."""

    vendor: ClassVar[str]  # The domain of the framework's hosted services.

    def __init__(self) -> None:
        self._loop = _Loop()
        asyncio.set_event_loop(self._loop)
        self._requests: deque[_Request] = deque()
        self._history: list[object] = []
        self._call_ids = (f"call_{number}" for number in itertools.count())
        self._has_played = False
        self._rollout = self._loop.create_task(self.roll_out())
        self._rollout.add_done_callback(lambda _: self._loop.stop())
        if self._run():
            raise Mistake("The rollout ended before it had asked for a turn.", "bad_reset")
        self.opening = self._observe()

    @abstractmethod
    async def roll_out(self) -> Outcome:
        """Run the rollout to its end, and score it."""

    @abstractmethod
    def cut_short(self) -> Response:
        """Have the rollout end as at its limit of turns, and give its open request's reply."""

    def transport(self, httpx: Any) -> Any:
        """For an async client of this HTTP library. No socket is opened."""

        async def handle(request: Any) -> Any:
            response = await self._ask(request.url.path, request.content)
            content = b"".join(response.body)
            return httpx.Response(response.status, headers=response.headers, content=content)

        return httpx.MockTransport(handle)

    def turn(self, text: str | None, calls: list[Json]) -> list[Json]:
        if calls and not self.tools:  # No model would, so no environment is ready for it.
            return [NO_TOOLS.message("tool", call_id=call.get("id")) for call in calls]
        self._has_played = True
        named = {next(self._call_ids): call for call in calls}
        said = chats.assistant(text or "", named)
        self._history.append(chats.gist(chats.message(said)))
        if outcome := self._run(self.completion(said)):
            return _ending(outcome, calls)
        return _answers(self._observe(), named)

    def settle(self) -> Outcome | None:
        if not self._has_played or self._rollout.done():
            return None
        if outcome := self._run(self.cut_short()):
            return outcome
        raise Mistake("The rollout was cut short, and asked for another turn.")

    def completion(self, said: Json) -> Response:
        is_streamed = bool(self._requests[0].body.get("stream"))
        return model_api.respond(chats.completion(PLAYER, said), is_streamed)

    def try_out(self) -> None:
        """Play a few turns of nothing much, since what is `Unfit` may show only after one."""
        for number in range(_TRIAL_TURNS):
            # Text often ends a rollout that has tools, so the calls come first.
            tools = self.tools or [] if number < _TRIAL_TURNS // 2 else []
            self.turn("Hello.", [{"tool": each["name"], "input": {}} for each in tools[:1]])
            if self._rollout.done():
                return

    @classmethod
    def rehearse(cls, *arguments: Any) -> None:
        """Play a stand-in's rollout before forking, so that no episode pays for a first use."""
        # Each HTTP client loads the certificates, which takes longer than all the rest of a start.
        cached: Any = functools.cache(ssl.create_default_context)
        ssl.create_default_context = cached
        with watching.looking_away():
            (play := cls(*arguments)).try_out()
        play._loop.run_until_complete(play._loop.shutdown_default_executor())
        play._loop.close()
        asyncio.set_event_loop(None)

    async def _ask(self, path: str, content: bytes) -> Response:
        body = json.loads(content)
        if body.get("model") != PLAYER:
            rerouting.note(body)
            return model_api.relay(path, content)
        self._requests.append(request := _Request(path, body, self._loop.create_future()))
        self._loop.stop()
        return await request.reply

    def _run(self, reply: Response | None = None) -> Outcome | None:
        """Until the next request, or until the end, which has an outcome."""
        if reply:
            self._requests.popleft().reply.set_result(reply)
        while not (self._requests or self._rollout.done()):
            self._loop.run_forever()
        rerouting.refuse_vendor(self.vendor)
        return self._rollout.result() if self._rollout.done() else None

    def _observe(self) -> list[Json]:
        """The messages that the open request adds to the conversation."""
        path, body, _ = self._requests[0]
        if path != model_api.CHAT:
            raise Unfit(f"It asks its model through {path}, and a player takes turns in a chat.")
        if len(self._requests) > 1 or body.get("n") not in (None, 1):
            raise Unfit("It asks for several turns at once, and an episode is one conversation.")
        messages = [*map(chats.message, body["messages"])]
        gists, known = [*map(chats.gist, messages)], len(self._history)
        if gists[:known] != self._history:
            raise Unfit(
                "It rewrites its history or begins another conversation, and an episode is one "
                "conversation that only grows."
            )
        self._history, self.tools = gists, [*map(chats.tool, body.get("tools") or ())]
        return messages[known:]


def refusal(reason: str) -> Response:
    """As a provider turns a request down."""
    return document({"error": {"message": reason, "type": "invalid_request_error"}}, 400)


def _ending(outcome: Outcome, calls: list[Json]) -> list[Json]:
    """A model would never have seen what its last calls returned, and so nor does a player."""
    if not calls:
        return [outcome.message("user")]
    outcomes = [*[Outcome(OVER)] * (len(calls) - 1), outcome]
    pairs = zip(outcomes, calls, strict=True)
    return [each.message("tool", call_id=call.get("id")) for each, call in pairs]


def _answers(news: list[Json], named: dict[str, Json]) -> list[Json]:
    """One for each call, under the player's own id, and then whatever else was said."""
    results: dict[str, list[Json]] = {id: [] for id in named}
    others = []
    for message in news:
        if message.get("call_id") in results:
            results[message["call_id"]] += message["blocks"]
        else:
            role = "user" if message["role"] == "tool" else message["role"]
            others.append(plays.message(role, message["blocks"]))
    answers = [Outcome(results[id]).message("tool", call_id=named[id].get("id")) for id in named]
    return answers + others or [plays.message("user", [])]
