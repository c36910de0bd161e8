"""Playing one episode."""

import asyncio
import json
import math
import time
from collections.abc import Iterable
from typing import Any, Literal, Self

import msgspec

from rollyard._client import seats
from rollyard._client.connection import REPLY_SECONDS, Connection, Json, encode
from rollyard._client.standing import (
    ABANDONED,
    CLIENT,
    EXPIRED,
    FAILED,
    GRADING,
    EpisodeView,
    Standing,
)
from rollyard.errors import HubError
from rollyard.types import Action, Call, Fault, Record, Step, Turn

# Between two looks at an episode that is being graded.
FIRST_REST, LONGEST_REST = 0.05, 1.0


class AsyncEpisode(EpisodeView):
    """One attempt at a task. `AsyncClient.start` makes it."""

    def __init__(self, connection: Connection, started: Json) -> None:
        self._connection = connection
        self._standing = Standing(connection.url, started)
        self._path = f"episodes/{self.id}"
        self._seat = seats.Seat(connection, self._path, self._standing.opening.idle_timeout)
        self._turn = asyncio.Lock()
        # A step was sent and never answered, so the hub may or may not have run it.
        self._in_doubt = False
        self._stop_pinging_if_done()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        await (self.close() if error is None else self.fail(interruption(error)))

    async def step(
        self, text: str | None = None, calls: Iterable[Call] = (), *, turn: Turn | None = None
    ) -> Step:
        """Play a model's turn. A fault does not raise: it ends the episode with no reward.

        After a `HubError` or a cancellation, the same action again is safe, and runs once.
        """
        action = _action(text, list(calls), turn)
        async with self._turn:
            if not self.done and (step := await self._take(action)):
                return step
        if self.status != FAILED:
            detail = f"The episode has ended: it is {self.status}."
            raise HubError(409, "episode_ended", detail, "Step only while it is not `done`.")
        return Step(len(self._standing.steps), action, [], FAILED, fault=self.fault)

    async def call(self, tool: str, input: dict[str, Any] | None = None) -> Step:
        """A step of one call."""
        return await self.step(calls=[{"tool": tool, "input": {} if input is None else input}])

    async def close(self, *, truncated: bool = False) -> None:
        """Stop here, and have the episode graded as it stands. One that has ended is unchanged.

        It is `truncated` if a limit of the caller's stopped it, and otherwise abandoned.
        """
        if self._in_doubt:
            await self.fail("It was closed while a step was unanswered.")
        elif not self.done:
            self._seat.stop_pinging()
            record = await self._end(truncated)
            self._standing.was_closed_by_player = True
            self._standing.adopt(record)

    async def graded(self, *, wait: float | None = None) -> float | None:
        """The reward, once the episode is no longer `grading`, or after `wait` seconds.

        One that is graded with its group is so until all of the group have ended.
        """
        deadline, rest = math.inf if wait is None else time.monotonic() + wait, FIRST_REST
        while self.status == GRADING:
            record = msgspec.convert(await self._connection.get(self._path), Record)
            self._standing.adopt(record)
            if self.status != GRADING or (left := deadline - time.monotonic()) <= 0:
                break
            await asyncio.sleep(min(rest, left))
            rest = min(rest * 2, LONGEST_REST)
        return self.reward

    async def fail(
        self,
        reason: str,
        *,
        source: Literal["client", "model"] = "client",
        kind: Literal["exception", "timeout"] = "exception",
    ) -> None:
        """Give the episode up with no reward, as when the policy's server is down."""
        if not self.done:
            self._standing.fail(Fault(source, kind, reason))
            self._seat.stop_pinging()
            # Left out where it can be, for a hub that is older than these fields.
            is_usual = (source, kind) == (CLIENT, "exception")
            blame = {} if is_usual else {"source": source, "kind": kind}
            await self._seat.give_back(reason, **blame)

    async def _take(self, action: Action) -> Step | None:
        """None if the episode turns out to have ended since its last step."""
        was_in_doubt, self._in_doubt = self._in_doubt, True
        try:
            step = self._accept(action, await self._send(action))
        except HubError as error:
            if error.code != "episode_ended":
                self._in_doubt = was_in_doubt or not seats.is_refusal(error)
                raise _explained(error) from None
            step = None
            self._standing.adopt(await self._end())
        self._in_doubt = False
        self._stop_pinging_if_done()
        return step

    async def _send(self, action: Action) -> Json:
        config = self._standing.start.config
        each = config["step_timeout"] + config.get("tool_delay_seconds", 0)
        seconds = each * max(1, len(action.calls)) + REPLY_SECONDS
        body: Json = {"seq": len(self._standing.steps), "text": action.text, "calls": action.calls}
        body |= {"turn": action.turn} if action.turn else {}
        return await self._connection.post(f"{self._path}/steps", body, seconds=seconds)

    def _accept(self, action: Action, reply: Json) -> Step | None:
        if reply["status"] == ABANDONED:  # A close cut it short.
            self._standing.fail(EXPIRED)
        if self.done:
            return None
        step = msgspec.convert(reply | {"action": action}, Step)
        self._standing.add(step)
        self._standing.settle(step.status, reply["episode_reward"], step.fault)
        return step

    async def _end(self, truncated: bool = False) -> Record:
        body = {"truncated": True} if truncated else None
        seconds = self._standing.start.config["step_timeout"] + REPLY_SECONDS  # It may be graded.
        closed = await self._connection.post(f"{self._path}/close", body, seconds=seconds)
        return msgspec.convert(closed, Record)

    def _stop_pinging_if_done(self) -> None:
        if self.done:
            self._seat.stop_pinging()


def interruption(error: BaseException) -> str:
    """Without its message, which may quote a key: the environment's team can read this."""
    return f"It was interrupted by {type(error).__name__}."


def _action(text: str | None, calls: list[Call], turn: Turn | None) -> Action:
    """A copy that the hub will take, since a model must not escape its score by talking nonsense.

    Silence is empty text, and a number that JSON lacks is its name.
    """
    said = {"text": "" if text is None and not calls else text, "calls": calls, "turn": turn}
    return Action(**json.loads(encode(said), parse_constant=str))


def _explained(error: HubError) -> HubError:
    if error.code != "seq_used":
        return error
    hint = "An earlier step was never answered, and did run. Send that action again."
    return HubError(error.status, error.code, error.detail, hint)
