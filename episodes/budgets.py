"""How much of the model's context an episode has filled, for `max_context_tokens`."""

from collections.abc import Iterable
from typing import Self

import msgspec

from environments.variants import Tools
from episodes.shapes import Action, Json, Message, TextBlock

# Of UTF-8. The hub does not know the player's tokenizer.
BYTES_A_TOKEN = 4


class Budget:
    def __init__(self, tokens: int) -> None:
        self.tokens = tokens
        self._bytes = 0  # Of the steps so far.

    @classmethod
    def of(cls, config: Json) -> Self | None:
        return cls(tokens) if (tokens := config.get("max_context_tokens")) else None

    def add(self, action: Action, answers: Iterable[Message]) -> None:
        self._bytes += _of_action(action) + _of_messages(answers)

    def is_spent_by(self, action: Action, prompt: Iterable[Message], tools: Tools) -> bool:
        """By what its model call read and wrote, which is estimated unless the step says."""
        usage = action.turn and action.turn.usage
        if usage and usage.input_tokens:
            return usage.input_tokens + usage.output_tokens >= self.tokens
        opening = _of_messages(prompt) + sum(len(msgspec.json.encode(t)) for t in tools.tools)
        return opening + self._bytes + _of_action(action) >= self.tokens * BYTES_A_TOKEN


def _of_action(action: Action) -> int:
    calls = (
        _of_text(call.tool) + len(msgspec.json.encode(call.unparsed or call.input))
        for call in action.calls
    )
    return _of_text(action.text or "") + sum(calls)


def _of_messages(messages: Iterable[Message]) -> int:
    blocks = (block for message in messages for block in message.blocks)
    return sum(_of_text(block.text) for block in blocks if isinstance(block, TextBlock))


def _of_text(text: str) -> int:
    return len(text.encode(errors="replace"))
