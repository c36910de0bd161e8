"""An assistant's turn, sorted into reasoning, prose and calls while it is being written."""

from inference.engine import tagged, tools
from inference.engine.requests import ChatRequest
from inference.engine.shapes import Json
from inference.engine.texts import overhang

THINK, THOUGHT = "<think>", "</think>"
MARKERS = THINK, THOUGHT, tools.OPEN, tools.CLOSE, *tagged.MARKERS


class Turn:
    def __init__(
        self,
        opening: str = "",
        *,
        most_calls: int | None = 0,
        schemas: dict[str, Json] | None = None,
    ) -> None:
        """`opening` is the part of the turn that was already in the prompt."""
        self.called = False
        self.withheld_calls = False
        self._schemas = schemas
        self._text = opening
        self._most_calls = most_calls
        self._given = {"reasoning_content": 0, "content": 0}

    @classmethod
    def answering(cls, request: ChatRequest, opening: str) -> "Turn":
        if not request.tools or request.tool_choice == "none":
            return cls(opening)
        schemas = {tool.function.name: tool.function.parameters or {} for tool in request.tools}
        most_calls = 1 if request.parallel_tool_calls is False else None
        return cls(opening, most_calls=most_calls, schemas=schemas)

    def add(self, text: str, *, last: bool) -> Json:
        """What is newly certain, as a delta. Calls come with the last."""
        self._text += text
        reasoning, prose = _split_reasoning(self._text, last)
        calls: list[Json] = []
        if self._most_calls != 0 and last:
            prose, calls = tools.split(prose, self._schemas)
        elif self._most_calls != 0:
            prose = _before(prose, tools.OPEN)
        delta: Json = {}
        for key, whole in ("reasoning_content", reasoning), ("content", prose):
            if new := whole[self._given[key] :]:
                delta[key], self._given[key] = new, len(whole)
        self.called, self.withheld_calls = bool(calls), calls != calls[: self._most_calls]
        return delta | ({"tool_calls": calls[: self._most_calls]} if calls else {})


def _split_reasoning(text: str, last: bool) -> tuple[str, str]:
    start = text.lstrip()
    if not start.startswith(THINK):
        undecided = THINK.startswith(start) and not last
        return "", "" if undecided else text
    reasoning, closed, prose = start.removeprefix(THINK).partition(THOUGHT)
    return (reasoning if closed or last else _before(reasoning, THOUGHT)).strip(), prose.lstrip()


def _before(text: str, marker: str) -> str:
    head, found, _ = text.partition(marker)
    return (head if found else head[: len(head) - overhang(head, [marker])]).rstrip()
