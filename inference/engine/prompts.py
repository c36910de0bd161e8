"""Messages to ids and ids to text, with the model's own tokenizer and template."""

import inspect
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from inference.engine import images, nesting, tagged, tools, turns
from inference.engine.requests import ChatRequest, Message, Part, Tool
from inference.engine.shapes import Json, invalid

_PROBE_TOOL = {
    "type": "function",
    "function": {"name": "probe", "description": "@tool@", "parameters": {"type": "object"}},
}
_PROBE_CALL = {
    "id": "123456789",
    "type": "function",
    "function": {"name": "probe", "arguments": {"key": 1}},
}
_PROBE: list[Json] = [
    {"role": "user", "content": "Hello"},
    {"role": "assistant", "content": "", "tool_calls": [_PROBE_CALL]},
    {"role": "tool", "content": "@result@", "tool_call_id": "123456789", "name": "probe"},
]
_FORMS: dict[tools.Form, str] = {
    "json": r'\{\s*"name":\s*"probe",\s*"arguments":\s*\{',
    "function": rf"{tagged.FUNCTION}probe>",
    "pairs": rf"probe\s*{tagged.KEY}",
}


class Prompter:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        # Threads share it, which is safe while nothing changes its settings. transformers does.
        self._backend = tokenizer.backend_tokenizer
        self._backend.no_truncation()
        self._backend.no_padding()
        added = self._backend.get_added_tokens_decoder().items()
        self._hidden = {
            token for token, entry in added if entry.special and entry.content not in turns.MARKERS
        }
        self._added = {token for token, _ in added}
        self.chats = bool(tokenizer.chat_template)
        self._wants_parts = False  # For the probe, which renders.
        self._wants_parts = self.chats and self._reads_only_parts()
        self._form = self._form_of_calls() if self.chats else None
        self.knows_tools = self._form is not None

    def encode(self, text: str) -> list[int]:
        return self._encode(text, special=True)

    def is_control(self, token: int) -> bool:
        return token in self._hidden

    def is_added(self, token: int) -> bool:
        return token in self._added

    def decode(self, ids: list[int]) -> str:
        shown = [token for token in ids if token not in self._hidden]
        return str(self._backend.decode(shown, skip_special_tokens=False))

    def spell(self, *tokens: int) -> str:
        """With control tokens shown."""
        return str(self._backend.decode(list(tokens), skip_special_tokens=False))

    def chat(self, request: ChatRequest) -> tuple[list[int], str]:
        """The prompt, and what it already holds of the assistant's turn."""
        if not self.chats:
            hint = "Use /v1/completions, or serve it with --chat-template FILE."
            raise invalid("This model has no chat template.", hint)
        text = self.render(plain(request.messages), request)
        more, opening = self.begin_turn(text, request)
        return self.encode_rendered(text + more), opening

    def render(self, messages: list[Json], request: ChatRequest) -> str:
        """These messages, with the request's tools and options, up to the assistant's turn."""
        offered = msgspec.to_builtins(request.tools or [])
        options = self._options(request.chat_template_kwargs or {})
        try:
            if not self.knows_tools:
                messages, offered = tools.spell_out(messages, offered), []
            elif self._form != "json":
                messages = list(map(tools.with_objects, messages))
            return self._render(messages, offered, **options)
        except Exception as error:  # A template is a program, and may raise anything.
            detail = f"The model's chat template refused the messages: {str(error)[:300]}"
            raise invalid(detail) from None

    def begin_turn(self, rendered: str, request: ChatRequest, words: str = "") -> tuple[str, str]:
        """What to add so that the turn begins with these words, or with the call that is asked
        for. Then all that the prompt holds of the turn."""
        if (choice := request.tool_choice) not in (None, "auto", "none"):
            name = choice.function.name if isinstance(choice, Tool) else None
            words += tools.opening(name, self._form or "json")
        thinking = rendered.rstrip().endswith(turns.THINK)
        more = words and f"{turns.THOUGHT}\n\n" * thinking + words
        return more, turns.THINK * thinking + more

    def encode_rendered(self, text: str) -> list[int]:
        """A template writes its own special tokens, so none is added."""
        return self._encode(text, special=False)

    def _encode(self, text: str, *, special: bool) -> list[int]:
        # Only the batch method lets other threads run meanwhile.
        return list(self._backend.encode_batch([text], add_special_tokens=special)[0].ids)

    def _options(self, options: Json) -> Json:
        """Variables for the template, and not arguments for the method that runs it."""
        arguments = inspect.signature(self._tokenizer.apply_chat_template).parameters
        if taken := options.keys() & arguments.keys():
            raise invalid(f"`chat_template_kwargs` cannot set `{min(taken)}`.")
        return options

    def _render(self, messages: list[Json], offered: list[Json], /, **options: Any) -> str:
        if self._wants_parts:
            messages = list(map(_in_parts, messages))
        text: str = self._tokenizer.apply_chat_template(
            messages, tools=offered or None, add_generation_prompt=True, tokenize=False, **options
        )
        return text

    def _reads_only_parts(self) -> bool:
        """Some vision models' templates pass over content that is a string, in silence."""
        message = {"role": "user", "content": "@text@"}
        as_text, as_parts = (self._tried([each], []) for each in (message, _in_parts(message)))
        return "@text@" in as_parts and "@text@" not in as_text

    def _tried(self, messages: list[Json], offered: list[Json]) -> str:
        try:
            return self._render(messages, offered)
        except Exception:
            return ""

    def _form_of_calls(self) -> tools.Form | None:
        """Some templates drop tools silently, and others use a form that is not read here."""
        text = self._tried(_PROBE, [_PROBE_TOOL])
        if "@tool@" not in text or "@result@" not in text:
            return None
        shown = (
            form for form, call in _FORMS.items() if re.search(rf"{tools.OPEN}\s*{call}", text)
        )
        return next(shown, None)


def plain(messages: list[Message], shown: Iterable[images.Image] = ()) -> list[Json]:
    """As templates expect them. `shown` are their images, and without those one is refused."""
    hashes = (image.sha256 for image in shown)
    return [_plain(at, message, hashes) for at, message in enumerate(messages)]


def _plain(at: int, message: Message, hashes: Iterator[str]) -> Json:
    role = "system" if message.role == "developer" else message.role
    shown: Json = {"role": role, "content": _content(at, message, hashes)}
    for key in "name", "tool_call_id", "reasoning_content":
        if value := getattr(message, key):
            shown[key] = value
    for call in message.tool_calls or ():
        function = {"name": call.function.name, "arguments": _parsed(call.function.arguments)}
        shown.setdefault("tool_calls", []).append(
            {"id": call.id, "type": "function", "function": function}
        )
    return shown


def _content(at: int, message: Message, hashes: Iterator[str]) -> str | list[Json]:
    """A list only where it has an image."""
    if message.content is None and message.role != "assistant":
        raise invalid(f"`messages[{at}]` has no `content`.")
    if not isinstance(message.content, list):
        return message.content or ""
    parts: list[Json] = []
    for are_images, run in itertools.groupby(message.content, lambda p: p.type == images.PART):
        if are_images:
            parts += (_image(at, next(hashes, None)) for _ in run)
        else:
            parts.append({"type": "text", "text": "\n".join(_text(at, part) for part in run)})
    has_image = any(part["type"] == "image" for part in parts)
    return parts if has_image else "".join(part["text"] for part in parts)


def _image(at: int, sha256: str | None) -> Json:
    if not sha256:
        raise invalid(f"`messages[{at}]` has an image.", "The built-in engine reads only text.")
    return {"type": "image", "sha256": sha256}


def _text(at: int, part: Part) -> str:
    if part.type != "text" or part.text is None:
        detail = f"`messages[{at}]` has a part of type {part.type[:50]!r} with no text."
        raise invalid(detail, "Audio, video and files cannot be read.")
    return part.text


def _in_parts(message: Json) -> Json:
    text = message["content"]
    return (
        message | {"content": [{"type": "text", "text": text}]}
        if isinstance(text, str)
        else message
    )


def _parsed(arguments: str | Json) -> str | Json:
    """A model's malformed arguments come back in the history, as it wrote them."""
    if not isinstance(arguments, str):
        return arguments
    try:
        return nesting.decode(arguments or "{}", Json)
    except ValueError:
        return arguments
