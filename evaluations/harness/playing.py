"""The loop: ask the model, take the step, until the episode ends or a limit stops it."""

from collections.abc import Iterable
from typing import Protocol

import msgspec

from episodes.shapes import Action, Json
from evaluations.definitions import Harness
from evaluations.harness import calls
from evaluations.harness.asking import Asker, Chat, OutOfTokens
from evaluations.harness.contexts import STRATEGIES
from evaluations.harness.names import Names
from evaluations.harness.offers import Offer
from evaluations.harness.transcripts import Transcript
from inference.shapes import Completion, ContextFull, ModelFailed, Usage
from rollyard import AsyncEpisode, HubError, types
from rollyard._endings import how_to_end


async def play(episode: AsyncEpisode, chat: Chat, settings: Harness, rollout: int = 0) -> Usage:
    """Play it to its end, which may be `grading`. Whatever is raised has failed the episode.

    `rollout` keeps apart the samples of episodes that share a seed, as a group's do.
    """
    asker = Asker(chat, settings, f"{episode.seed}/{rollout}")
    async with episode:
        try:
            if not episode.done:
                await Player(episode, asker, settings).play()
        except (ContextFull, OutOfTokens):
            pass
        except ModelFailed as error:
            await episode.fail(error.gist, source="model", kind=error.kind)
            raise
        await episode.close(truncated=True)
    return asker.usage


class Seat(Protocol):
    """What a player needs of an episode. The workshop plays some that no door serves."""

    @property
    def prompt(self) -> list[types.Message]: ...
    @property
    def tools(self) -> list[types.Tool]: ...
    @property
    def terminal_tool(self) -> types.TerminalTool | None: ...
    @property
    def steps(self) -> list[types.Step]: ...
    @property
    def done(self) -> bool: ...

    async def step(
        self, text: str | None, calls: Iterable[types.Call], *, turn: types.Turn | None
    ) -> types.Step: ...


class Player:
    def __init__(self, episode: Seat, asker: Asker, settings: Harness) -> None:
        self.episode = episode
        self.asker = asker
        self.settings = settings
        self.names = Names()
        self.transcript = Transcript()
        ending = how_to_end(episode.tools, episode.terminal_tool)
        opening = self.transcript.opening(episode.prompt, settings.system_prompt, ending)
        self.context = STRATEGIES[settings.context](opening, settings.keep_turns, self._aside)
        self.seq = 0
        for step in episode.steps:  # Those that a branch kept.
            action = msgspec.convert(step.action, Action, from_attributes=True)
            self.context.add(self.transcript.turn(self.seq, action, step.messages))
            self.seq += 1

    async def play(self) -> None:
        while not self.episode.done and self._has_turns_left():
            await self.context.prepare()
            await self._take(self._action(*await self._ask()))

    def _has_turns_left(self) -> bool:
        return self.settings.max_turns is None or self.seq < self.settings.max_turns

    async def _ask(self) -> tuple[Completion, Offer]:
        tools = self.episode.tools
        self.names.learn(tool.name for tool in tools)
        while True:
            offer = Offer(tools, self.episode.terminal_tool, self.context.tool())
            try:
                return await self.asker.act(self.seq, self.context.messages(), offer.tools), offer
            except ContextFull:
                if not await self.context.shrink():
                    raise

    async def _aside(self, purpose: str, messages: list[Json]) -> str:
        return await self.asker.aside(self.seq, purpose, messages)

    def _action(self, reply: Completion, offer: Offer) -> Action:
        made = calls.read(reply.calls, self.names)
        self.transcript.name_calls(self.seq, made)
        for call in made:
            if call.tool == offer.own and call.runs:
                call.answer = self.context.answer(call.input)
        return Action(reply.text or (None if made else ""), made, self.asker.account_for(reply))

    async def _take(self, action: Action) -> None:
        sent = msgspec.to_builtins(action)
        try:
            step = await self.episode.step(action.text, sent["calls"], turn=sent["turn"])
        except HubError as error:
            # Or a model could escape its score by writing more than a step holds.
            raise OutOfTokens() if error.status == 413 else error from None
        if not self.episode.done:
            self.context.add(self.transcript.turn(self.seq, action, step.messages))
        self.seq += 1
