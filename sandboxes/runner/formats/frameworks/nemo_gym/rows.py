"""A row of JSONL, as a task and as the prompt and tools that it holds."""

import functools
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ....wire import Json
from .. import plays
from ..base import Unfit

REQUEST = "responses_create_params"
# Any other field of a row may be its answer, so a task keeps them all under this one.
HIDDEN = "verification"
_ROLES = {"developer": "system", "system": "system", "user": "user", "assistant": "assistant"}
_INLINE_IMAGE = re.compile(r"data:(image/[\w.+-]+);base64,(.*)", re.DOTALL)


class Tasks(Sequence[Json]):
    """Read only when they are listed, so that no template holds them."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __len__(self) -> int:
        return len(self._tasks)

    def __getitem__(self, index: Any) -> Any:
        return self._tasks[index]

    def first(self) -> Json:
        with self.path.open("rb") as file:
            return next(self._task(*each) for each in enumerate(file, 1) if each[1].strip())

    @functools.cached_property
    def _tasks(self) -> list[Json]:
        with self.path.open("rb") as file:
            return [self._task(*each) for each in enumerate(file, 1) if each[1].strip()]

    def _task(self, number: int, line: bytes) -> Json:
        try:
            row = json.loads(line)
            opening(row), tools(row)
        except ValueError as error:
            raise Unfit(f"Line {number} of {self.path.name}: {error}") from None
        return {REQUEST: row.pop(REQUEST), HIDDEN: row}


def row_of(task: Json) -> Json:
    """A client's own task may also be a row as it stands."""
    hidden = task.get(HIDDEN)
    if not isinstance(hidden, dict) or task.keys() != {REQUEST, HIDDEN}:
        return task
    return hidden | {REQUEST: task[REQUEST]}


def opening(row: Any) -> list[Json]:
    """Raises `ValueError`, as `tools` does."""
    match row:
        case {"responses_create_params": {"input": str(text)}}:
            messages = [plays.message("user", text)]
        case {"responses_create_params": {"input": list(items)}}:
            messages = [message for item in items if (message := _message(item))]
        case _:
            raise ValueError(f"A row needs `{REQUEST}`, with an `input`.")
    instructions = row[REQUEST].get("instructions")
    return [plays.message("system", str(instructions)), *messages] if instructions else messages


def tools(row: Json) -> list[Json]:
    return [*map(_tool, row[REQUEST].get("tools") or ())]


def _tool(tool: Any) -> Json:
    match tool:
        case {"name": str(name)} if tool.get("type", "function") == "function":
            return plays.tool(name, tool.get("description") or "", tool.get("parameters"))
    raise ValueError(f"Only functions can be tools, and not {str(tool)[:80]}.")


def _message(item: Any) -> Json | None:
    match item:
        case {"type": "reasoning"}:
            return None
        case {"type": "function_call", "call_id": id, "name": name, "arguments": str(arguments)}:
            call = {"type": "tool_call", "id": id, "name": name, "input": _object(arguments)}
            return plays.message("assistant", [call])
        case {"type": "function_call_output", "call_id": id, "output": output}:
            return plays.message("tool", _content(output)) | {"call_id": id}
        case {"role": str(role), "content": content} if role in _ROLES:
            return plays.message(_ROLES[role], _content(content))
    raise ValueError(f"A prompt cannot hold {str(item)[:80]}.")


def _object(arguments: str) -> Json:
    if not isinstance(parsed := json.loads(arguments or "{}"), dict):
        raise ValueError(f"A call's arguments must be an object, and not {arguments[:80]}.")
    return parsed


def _content(content: Any) -> plays.Content:
    return [*map(_block, content)] if isinstance(content, list) else str(content or "")


def _block(part: Any) -> Json:
    match part:
        case {"text": str(text)}:
            return {"type": "text", "text": text}
        case {"image_url": str(url)} if image := _INLINE_IMAGE.fullmatch(url):
            return {"type": "image", "data": image[2], "mimeType": image[1]}
    raise ValueError(f"A message can hold text and inline images, and not {str(part)[:80]}.")
