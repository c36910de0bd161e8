"""Steps as OpenAI's documents, whole or in chunks, with the fields that vLLM adds for tokens."""

import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import Callable

from inference.engine.requests import ChatRequest, CompletionRequest, Request
from inference.engine.shapes import Json, Step, Token, Version
from inference.engine.turns import Turn
from rollyard import HubError

Spell = Callable[[int], str]


class Reply(ABC):
    PREFIX: str
    WHOLE: str
    CHUNK: str

    def __init__(
        self, request: Request, prompts: list[list[int]], version: Version, spell: Spell
    ) -> None:
        self.prompts = prompts
        self.version = version
        self.each = request.n or 1
        self._with_ids = request.return_token_ids
        self._with_versions = request.return_weight_versions
        self._spell = spell
        self._steps: list[list[Step]] = [[] for _ in range(len(prompts) * self.each)]
        identity = f"{self.PREFIX}-{secrets.token_hex(12)}"
        self._head = {"id": identity, "created": int(time.time()), "model": version.name}

    def add(self, step: Step) -> None:
        self._steps[step.index].append(step)

    def chunk(self, step: Step) -> Json:
        """For the step that was added last."""
        first = len(self._steps[step.index]) == 1
        return self._document(self.CHUNK, [self._choice([step], first, whole=False)], first)

    def usage_chunk(self) -> Json:
        return self._document(self.CHUNK, [], first=False) | {"usage": self._usage()}

    def whole(self) -> Json:
        choices = [self._choice(steps, True, whole=True) for steps in self._steps]
        return self._document(self.WHOLE, choices, first=True) | {"usage": self._usage()}

    @abstractmethod
    def _written(self, steps: list[Step], first: bool, *, whole: bool) -> Json:
        """The fields of a choice that differ between the two routes."""

    def _document(self, kind: str, choices: list[Json], first: bool) -> Json:
        return self._head | {"object": kind, "choices": choices}

    def _choice(self, steps: list[Step], first: bool, *, whole: bool) -> Json:
        last = steps[-1]
        choice: Json = {
            "index": last.index,
            "finish_reason": last.finish_reason,
            "stop_reason": last.stop_reason,
        }
        if self._with_ids:
            choice["token_ids"] = [step.token.id for step in steps]
        if self._with_versions and last.finish_reason:
            end = len(self._steps[last.index])
            choice["weight_versions"] = [{"version": self.version.label, "start": 0, "end": end}]
        return choice | self._written(steps, first, whole=whole)

    def _usage(self) -> Json:
        return usage(sum(map(len, self.prompts)), sum(map(len, self._steps)))


class ChatReply(Reply):
    PREFIX, WHOLE, CHUNK = "chatcmpl", "chat.completion", "chat.completion.chunk"

    def __init__(
        self, request: ChatRequest, prompt: list[int], opening: str, version: Version, spell: Spell
    ) -> None:
        super().__init__(request, [prompt], version, spell)
        self._with_logprobs = request.logprobs
        self._turns = [Turn.answering(request, opening) for _ in range(self.each)]

    def _document(self, kind: str, choices: list[Json], first: bool) -> Json:
        ids = {"prompt_token_ids": self.prompts[0]} if self._with_ids and first else {}
        return super()._document(kind, choices, first) | ids

    def _written(self, steps: list[Step], first: bool, *, whole: bool) -> Json:
        turn, reason = self._turns[steps[0].index], steps[-1].finish_reason
        said = turn.add("".join(step.text for step in steps), last=reason is not None)
        if first:
            said = {"role": "assistant", "content": None if turn.called else ""} | said
        if turn.called and not whole:
            said["tool_calls"] = [
                {"index": at} | call for at, call in enumerate(said["tool_calls"])
            ]
        return {
            "message" if whole else "delta": said,
            "logprobs": self._logprobs(steps) if self._with_logprobs else None,
            "finish_reason": "tool_calls" if turn.called and reason == "stop" else reason,
        }

    def _logprobs(self, steps: list[Step]) -> Json:
        return {"content": [self._with_alternatives(step.token) for step in steps]}

    def _with_alternatives(self, token: Token) -> Json:
        others = [self._entry(*other) for other in token.alternatives]
        return self._entry(token.id, token.logprob) | {"top_logprobs": others}

    def _entry(self, token: int, logprob: float) -> Json:
        return logprob_entry(self._spell(token), logprob)


class CompletionReply(Reply):
    PREFIX, WHOLE, CHUNK = "cmpl", "text_completion", "text_completion"

    def __init__(
        self, request: CompletionRequest, prompts: list[list[int]], version: Version, spell: Spell
    ) -> None:
        super().__init__(request, prompts, version, spell)
        self._with_logprobs = request.logprobs is not None
        self._offsets = [0] * len(self._steps)

    def _written(self, steps: list[Step], first: bool, *, whole: bool) -> Json:
        written: Json = {
            "text": "".join(step.text for step in steps),
            "logprobs": self._logprobs(steps) if self._with_logprobs else None,
        }
        if self._with_ids and first:
            written["prompt_token_ids"] = self.prompts[steps[0].index // self.each]
        return written

    def _logprobs(self, steps: list[Step]) -> Json:
        index, tokens = steps[0].index, [step.token for step in steps]
        texts, offsets = [self._spell(token.id) for token in tokens], []
        for text in texts:
            offsets.append(self._offsets[index])
            self._offsets[index] += len(text)
        return {
            "tokens": texts,
            "token_logprobs": [token.logprob for token in tokens],
            "top_logprobs": [self._likeliest(token) for token in tokens],
            "text_offset": offsets,
        }

    def _likeliest(self, token: Token) -> dict[str, float]:
        entries = [*token.alternatives, (token.id, token.logprob)]
        return {self._spell(each): logprob for each, logprob in entries}


def usage(read: int, written: int) -> Json:
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}


def logprob_entry(text: str, logprob: float) -> Json:
    whole_characters = "\ufffd" not in text
    encoded = list(text.encode()) if whole_characters else None
    return {"token": text, "logprob": logprob, "bytes": encoded}


def error(error: HubError) -> Json:
    kind = "server_error" if error.status >= 500 else "invalid_request_error"
    return {"error": {"message": str(error), "type": kind, "param": None, "code": error.code}}
