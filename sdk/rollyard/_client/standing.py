"""Where an episode stands, as its player knows it."""

import msgspec

from rollyard._client.connection import Json
from rollyard.types import Fault, Message, Record, Step, TerminalTool, Tool

RUNNING, GRADING, ABANDONED, FAILED = "running", "grading", "abandoned", "failed"
CLIENT = "client"

EXPIRED = Fault(CLIENT, "timeout", "It was idle for too long, or was closed from elsewhere.")


class Opening(msgspec.Struct):
    messages: list[Message] | None
    tools: list[Tool]
    terminal_tool: TerminalTool | None
    idle_timeout: float = 900
    history: list[Step] = []


class Standing:
    def __init__(self, hub_url: str, started: Json) -> None:
        self.start = msgspec.convert(started, Record)
        self.opening = msgspec.convert(started, Opening)
        self.url = hub_url + self.start.page
        self.steps: list[Step] = []
        self.tools = self.opening.tools
        self.status = RUNNING
        self.reward: float | None = None
        self.fault: Fault | None = None
        self.was_closed_by_player = False
        for step in self.opening.history:
            self.add(step)
        self.adopt(self.start)

    def add(self, step: Step) -> None:
        self.steps.append(step)
        if step.tools is not None:
            self.tools = step.tools

    def adopt(self, record: Record) -> None:
        if self.has_expired(record):
            self.fail(EXPIRED)
        else:
            self.settle(record.status, record.reward, record.fault)

    def has_expired(self, record: Record) -> bool:
        """The hub grades whatever is abandoned. That is a score only if the player meant it."""
        return record.status == ABANDONED and not self.was_closed_by_player

    def fail(self, fault: Fault) -> None:
        self.settle(FAILED, None, fault)

    def settle(self, status: str, reward: float | None, fault: Fault | None) -> None:
        """The first end is final, once it is graded."""
        if self.status in (RUNNING, GRADING):
            self.reward, self.fault, self.status = reward, fault, status


class EpisodeView:
    """What can be read from an episode without a request."""

    _standing: Standing

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id}: {self.status}, reward {self.reward}>"

    @property
    def id(self) -> str:
        return self._standing.start.id

    @property
    def url(self) -> str:
        """Its page on the hub."""
        return self._standing.url

    @property
    def seed(self) -> int:
        return self._standing.start.seed

    @property
    def prompt(self) -> list[Message]:
        """The opening messages. There are none if the reset failed."""
        return list(self._standing.opening.messages or ())

    @property
    def observation(self) -> list[Message]:
        """What to act on next: the last step's messages, or at first the prompt."""
        steps = self._standing.steps
        return list(steps[-1].messages) if steps else self.prompt

    @property
    def tools(self) -> list[Tool]:
        """Those on offer now."""
        return list(self._standing.tools)

    @property
    def terminal_tool(self) -> TerminalTool | None:
        return self._standing.opening.terminal_tool

    @property
    def steps(self) -> list[Step]:
        """Those answered so far, and those that a branch kept."""
        return list(self._standing.steps)

    @property
    def status(self) -> str:
        return self._standing.status

    @property
    def done(self) -> bool:
        return self._standing.status != RUNNING

    @property
    def reward(self) -> float | None:
        """None while it runs or is `grading`, and for ever if it failed."""
        return self._standing.reward

    @property
    def fault(self) -> Fault | None:
        return self._standing.fault
