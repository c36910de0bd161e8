"""A request's prompt: afresh, or as a bridge from the ids of the call before it."""

import secrets
from typing import NamedTuple

import msgspec
import numpy as np

from inference.engine.prompts import Prompter
from inference.engine.requests import ChatRequest, Function, Tool
from inference.shapes import Json
from recordings.tokenizing.placeholders import Placeholders
from recordings.tokenizing.templates import ChatTokenizer
from recordings.tree import ID, Ids
from rollyard import HubError

_HELLO: Json = {"role": "user", "content": "Hello"}
_PROBE = ChatRequest([], tools=[Tool("function", Function("f", "F.", {"type": "object"}))])


class Unusable(Exception):
    """Its message goes on from "The chat template"."""


class Prompt(NamedTuple):
    ids: Ids
    # What it holds of the assistant's turn.
    opening: str


class Renderer:
    def __init__(self, tokenizer: ChatTokenizer) -> None:
        self.prompter = Prompter(tokenizer)
        self.backend = tokenizer.backend_tokenizer
        self.vocabulary: int = self.backend.get_vocab_size()
        self.placeholders = Placeholders(self.prompter)
        self._require_plain_replies()
        self.can_bridge = self._bridges_agree()

    def afresh(self, messages: list[Json], request: ChatRequest, words: str = "") -> Prompt:
        """`words` are those that the reply must begin with."""
        return self._prompt(self.prompter.render(messages, request), request, words)

    def bridge(
        self, stored: Ids, messages: list[Json], known: int, request: ChatRequest, words: str = ""
    ) -> Prompt | None:
        """`stored` stands for the first `known` messages. None if the rest cannot follow it."""
        if not self.can_bridge or not (text := self._after(messages, known, request)):
            return None
        last = int(stored[-1])
        # The model usually ends its own turn. One that was cut short is ended for it.
        ended = self.prompter.is_control(last) and text.lstrip().startswith(
            self.prompter.spell(last)
        )
        new = self._prompt(text.lstrip() if ended else text, request, words)
        return new._replace(ids=np.concatenate([stored, new.ids[ended:]]))

    def _prompt(self, text: str, request: ChatRequest, words: str) -> Prompt:
        more, opening = self.prompter.begin_turn(text, request, words)
        return Prompt(np.array(self.prompter.encode_rendered(text + more), ID), opening)

    def _after(self, messages: list[Json], known: int, request: ChatRequest) -> str:
        """What follows a reply. The history is left out, but for what may shape later turns."""
        system = [message for message in messages[:1] if message["role"] == "system"]
        return self._around([*system, _HELLO], messages[known:], request)[1]

    def _around(
        self, before: list[Json], after: list[Json], request: ChatRequest
    ) -> tuple[str, str]:
        """The text on both sides of a reply. Its stand-in is random, so no message can hold it."""
        reply = {"role": "assistant", "content": secrets.token_hex(16)}
        text = self.prompter.render([*before, reply, *after], request)
        head, _, tail = text.partition(reply["content"])
        return head, tail

    def _require_plain_replies(self) -> None:
        request = msgspec.structs.replace(_PROBE, tools=None)
        try:
            prompt = self.prompter.render([_HELLO], request)
            head, tail = self._around([_HELLO], [_HELLO], request)
        except HubError as error:
            raise Unusable(f"fails on a greeting: {error.detail.partition(': ')[2]}") from None
        if not tail:
            raise Unusable("leaves the assistant's replies out")
        between = self.prompter.encode_rendered(head[len(prompt) :] * head.startswith(prompt))
        if any(map(self.prompter.is_control, between)):
            raise Unusable("has the model write in channels, which the hub cannot read")

    def _bridges_agree(self) -> bool:
        """Whether new turns read the same without the history. Some templates number theirs."""
        history = [_HELLO, {"role": "assistant", "content": "Yes."}] * 2 + [_HELLO]
        result = {"role": "tool", "content": "7", "tool_call_id": "123456789"}
        try:
            return all(
                self._around(history, new, _PROBE)[1] == self._around([_HELLO], new, _PROBE)[1]
                for new in ([_HELLO], [result, result])
            )
        except HubError:
            return False
