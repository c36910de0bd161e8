"""The way of a call: render it, ask the engine, store it, and only then answer."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TypeVar
from uuid import UUID

from inference.calling import Caller
from inference.engine.requests import check_ids
from inference.models import Model
from inference.shapes import BadTokens, Generation, Json, ModelFailed
from recordings import drafting, images, lifecycle, resending, sampling, storing
from recordings.drafting import Draft, Reply
from recordings.models import Recording
from recordings.shapes import Answer, Ask, Choice
from recordings.tokenizing import copies
from recordings.tree import Tree
from rollyard import HubError

Result = TypeVar("Result")
# It gives up on replies that the agent no longer waits for, since those are not its actions.
Watch = Callable[[Awaitable[list[Reply]]], Awaitable[list[Reply]]]

# Of the trees that stay in memory, at some 10 bytes a token. Others are read again.
MOST_TREES = 4096
MOST_TOKENS = 20_000_000
CONTEXT_SECONDS = 60


@dataclass
class Held:
    # Routing takes hundreds of bytes a token, and no later call needs it.
    tree: Tree = field(default_factory=lambda: Tree(keeps_routing=False))
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class Recorder:
    """One for each gateway. All that it holds is a copy, so any gateway can take any call."""

    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        # Apart from the database's threads, which steps wait for.
        self._threads = ThreadPoolExecutor(4, "rendering")
        self._held: OrderedDict[UUID, Held] = OrderedDict()
        self._contexts: dict[tuple[int, str], tuple[float, int | None]] = {}

    async def answer(
        self, recording: Recording, ask: Ask, while_wanted: Watch, *, is_resent: bool = False
    ) -> Answer:
        """Raises `ModelFailed`, and then has stored nothing."""
        held = self._hold(recording)
        draft = await self._draft(recording, held, ask)
        prompt, context = draft.prompt.ids.tolist(), await self._context(recording.model)
        settings = sampling.settings(ask, recording.sampling, len(prompt), context)
        choices = await self._stored(recording, held, draft, settings) if is_resent else []
        if not choices:
            replies = await while_wanted(self._sample(recording, draft, prompt, settings))
            async with held.lock:
                choices = await asyncio.to_thread(_store, recording, held.tree, draft, replies)
        id = f"{recording.id.hex}-{choices[0].number}"
        expansion = choices[0].generation.expansion
        read = expansion.ids if expansion else prompt
        return Answer(id, ask.model or recording.model.name, read, choices)

    async def count(self, recording: Recording, ask: Ask) -> int:
        """How many tokens its prompt would have."""
        return len((await self._draft(recording, self._hold(recording), ask)).prompt.ids)

    def _hold(self, recording: Recording) -> Held:
        if recording.id not in self._held:
            tokens = sum(held.tree.tokens for held in self._held.values())
            while len(self._held) >= MOST_TREES or (self._held and tokens > MOST_TOKENS):
                tokens -= self._held.popitem(last=False)[1].tree.tokens
            self._held[recording.id] = Held()
        self._held.move_to_end(recording.id)
        return self._held[recording.id]

    async def _draft(self, recording: Recording, held: Held, ask: Ask) -> Draft:
        async with held.lock:
            if len(held.tree.nodes) < recording.call_count:
                await asyncio.to_thread(storing.catch_up, held.tree, recording.id)
            return await self._in_thread(lambda: _draft(recording, held.tree, ask))

    async def _stored(
        self, recording: Recording, held: Held, draft: Draft, settings: Json
    ) -> list[Choice]:
        def look() -> list[Choice]:
            renderer = copies.renderer(recording.tokenizer)
            return resending.stored(renderer, held.tree, draft, settings)

        async with held.lock:
            return await self._in_thread(look)

    async def _context(self, model: Model) -> int | None:
        asked_at, context = self._contexts.get((model.id, model.url), (None, None))
        if asked_at is None or time.monotonic() - asked_at > CONTEXT_SECONDS:
            try:
                context = await self._caller.context(model)
            except ModelFailed as failure:
                if not failure.lasting:  # An engine need not list its models.
                    raise
            self._contexts[model.id, model.url] = time.monotonic(), context
        return context

    async def _sample(
        self, recording: Recording, draft: Draft, prompt: list[int], settings: Json
    ) -> list[Reply]:
        # The parent has the routing of its ids, but for the last, which no pass has read yet.
        reporting = {"routed_experts_prompt_start": max(draft.reused - 1, 0)}
        reporting["logprobs"] = draft.ask.top_logprobs or 0

        async def one(own: Json) -> Reply:
            sent = own | reporting
            generation = await self._caller.generate(recording.model, prompt, sent, draft.images)
            return await self._in_thread(lambda: _read(recording, draft, generation, own))

        each = (sampling.for_choice(settings, choice) for choice in range(draft.ask.n or 1))
        tasks = [asyncio.create_task(one(own)) for own in each]
        try:
            return await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()

    async def _in_thread(self, work: Callable[[], Result]) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)


def _draft(recording: Recording, tree: Tree, ask: Ask) -> Draft:
    if ask.served_as not in (None, (model := recording.model).served_as):
        raise HubError(400, "model_changed", f"{model.name} is now served as {model.served_as!r}.")
    reuse = (ask.history or recording.history) == Recording.History.SAMPLED
    renderer = copies.renderer(recording.tokenizer)
    draft = drafting.draft(renderer, tree, ask, reuse=reuse)
    size = recording.tokenizer.vocabulary or renderer.vocabulary  # One id too high takes vLLM down.
    check_ids("messages", [int(draft.prompt.ids.max())], size)
    check_ids("logit_bias", list(ask.logit_bias or ()), size)
    check_ids("stop_token_ids", ask.stop_token_ids or [], size)
    return draft


def _read(recording: Recording, draft: Draft, generation: Generation, settings: Json) -> Reply:
    highest, size = max(generation.token_ids), recording.tokenizer.vocabulary
    if size and highest >= size:
        detail = f"{recording.model.name} sampled the id {highest}, and its tokenizer has {size}."
        raise BadTokens(f"{detail} It is registered with another model's tokenizer.")
    return drafting.read(copies.renderer(recording.tokenizer), draft, generation, settings)


def _store(recording: Recording, tree: Tree, draft: Draft, replies: list[Reply]) -> list[Choice]:
    if not images.keep(recording.id, draft.images):
        raise lifecycle.closed()
    choices = []
    for reply in replies:
        while not storing.append(recording.id, node := drafting.node(tree, draft, reply)):
            storing.catch_up(tree, recording.id)
            if len(tree.nodes) == node.number:
                raise lifecycle.closed()
        tree.add(node)
        choices.append(reply.choice._replace(number=node.number))
    return choices
