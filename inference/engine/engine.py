"""A loaded model, and the way from a request to its tokens."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass

from inference.engine import requests
from inference.engine.prompts import Prompter
from inference.engine.replies import ChatReply, CompletionReply, Reply
from inference.engine.requests import ChatRequest, CompletionRequest
from inference.engine.scheduling import Scheduler
from inference.engine.sequences import Sequence
from inference.engine.shapes import Sampling, Step, invalid
from inference.engine.versions import Versions
from rollyard import HubError


@dataclass
class Order:
    """A request that has been checked, with one `Sampling` for each of its prompts."""

    request: ChatRequest | CompletionRequest
    reply: Reply
    samplings: list[Sampling]


@dataclass
class Engine:
    versions: Versions
    prompter: Prompter
    scheduler: Scheduler
    vocabulary: int
    end_ids: frozenset[int]
    # The device and the precision, in words.
    placement: str

    @property
    def name(self) -> str:
        return self.versions.base.name

    def order_chat(self, body: bytes) -> Order:
        request = requests.parse(body, ChatRequest)
        version = self.versions.find(request.model)
        self._check_choices(request.n or 1)
        prompt, opening = self.prompter.chat(request)
        reply = ChatReply(request, prompt, opening, version, self.prompter.spell)
        return self._order(request, reply)

    def order_completion(self, body: bytes) -> Order:
        request = requests.parse(body, CompletionRequest)
        version = self.versions.find(request.model)
        self._check_choices(len(request.prompts) * (request.n or 1))
        prompts = [
            self.prompter.encode(each) if isinstance(each, str) else each
            for each in request.prompts
        ]
        reply = CompletionReply(request, prompts, version, self.prompter.spell)
        return self._order(request, reply)

    @contextlib.contextmanager
    def running(self, order: Order) -> Iterator[AsyncIterator[Step]]:
        """The order's steps, each already in its reply. To leave early frees its places."""
        loop = asyncio.get_running_loop()
        events: asyncio.Queue[Step | HubError] = asyncio.Queue()

        def tell(event: Step | HubError) -> None:
            loop.call_soon_threadsafe(events.put_nowait, event)

        each = order.reply.each
        sequences = [
            Sequence(
                at * each + choice,
                prompt,
                order.samplings[at],
                tell,
                decode=self.prompter.decode,
                end_ids=frozenset() if order.request.ignore_eos else self.end_ids,
                continues_text=isinstance(order.request, CompletionRequest),
                choice=choice,
                version=order.reply.version,
            )
            for at, prompt in enumerate(order.reply.prompts)
            for choice in range(each)
        ]
        self.scheduler.submit(sequences)
        try:
            yield _steps(events, len(sequences), order.reply)
        finally:
            for sequence in sequences:
                sequence.ended = True

    def _check_choices(self, count: int) -> None:
        if count > (most := self.scheduler.limits.queue):
            detail = f"The request asks for {count:,} choices, and the queue holds {most:,}."
            raise invalid(detail, "Lower `n`, or send fewer prompts.")

    def _order(self, request: ChatRequest | CompletionRequest, reply: Reply) -> Order:
        limits = self.scheduler.limits
        samplings = [
            requests.sampling_for(request, prompt, limits, self.vocabulary)
            for prompt in reply.prompts
        ]
        return Order(request, reply, samplings)


async def _steps(
    events: asyncio.Queue[Step | HubError], unfinished: int, reply: Reply
) -> AsyncIterator[Step]:
    while unfinished:
        if isinstance(event := await events.get(), HubError):
            raise event
        unfinished -= event.finish_reason is not None
        reply.add(event)
        yield event
