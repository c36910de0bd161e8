"""Ask a person for an action, on a terminal or from piped lines. `EOFError` means they left."""

import difflib
import json
import re
import sys
from typing import Any

from rich.console import Console

from rollyard import _schemas
from rollyard._schemas import Field
from rollyard._terminal import printable

Json = dict[str, Any]

FENCE = '"""'
_LEFT_OUT = object()


class Unclear(ValueError):
    """What was typed means nothing here. It costs no step."""


class Asker:
    def __init__(self, console: Console) -> None:
        self._console = console

    def line(self, label: str) -> str:
        label = printable(label)
        if sys.stdin.isatty() and self._console.file is sys.stdout:
            return input(label)
        self._console.print(label, end="")
        if not (line := sys.stdin.readline()):
            raise EOFError
        if not sys.stdin.isatty():
            self._console.print(printable(line.rstrip("\n")))
        return line.rstrip("\r\n")

    def action(self, line: str, tools: list[Json], takes_text: bool) -> Json:
        """The step that a line asks for. Raises `Unclear`."""
        schemas = {tool["name"]: tool["input_schema"] for tool in tools}
        if line.strip() in schemas:
            return {"tool": line.strip(), "input": self._input(schemas[line.strip()])}
        if (call := re.fullmatch(r"\s*([^\s{]+)\s*(\{.*)", line)) and call[1] in schemas:
            return {"tool": call[1], "input": _json(call[2])}
        if takes_text:
            return {"text": self._text(line.removeprefix("/say "))}
        name = line.split()[0]
        if name in schemas:
            raise Unclear(f"Type {name} alone to be asked for its input, or {name} {{JSON}}.")
        nearest = difflib.get_close_matches(name, schemas, n=1)
        hint = f"Did you mean {nearest[0]}?" if nearest else "/tools lists them."
        raise Unclear(f"There is no tool {name[:100]!r}, and plain text is not taken here. {hint}")

    def _input(self, schema: Any) -> Any:
        if (fields := _schemas.fields(schema)) is not None:
            return self._object(fields, "")
        given = self._ask(Field("input", "json"), "input")
        if not isinstance(given, dict):
            raise Unclear("A tool's input is a JSON object.")
        return given

    def _object(self, fields: list[Field], prefix: str) -> Json:
        values = {field.name: self._ask(field, prefix + field.name) for field in fields}
        return {name: value for name, value in values.items() if value is not _LEFT_OUT}

    def _ask(self, field: Field, path: str) -> Any:
        if field.description:
            self._console.print(printable(f"  {field.description}"), style="dim")
        if field.kind == "object":
            wanted = (field.required and not field.nullable) or self._confirm(f"Give {path}?")
            absent = None if field.required else _LEFT_OUT
            return self._object(field.parts, f"{path}.") if wanted else absent
        if field.kind == "array":
            items = self._items(field.parts[0], path)
            return items if items or field.required else _LEFT_OUT
        return self._single(field, f"{path} ({describe(field)})", may_skip=not field.required)

    def _items(self, item: Field, path: str) -> list[Any]:
        items: list[Any] = []
        while True:
            place = f"{path}[{len(items)}]"
            if not item.parts:
                label = f"{place} ({describe(item)}; empty to end)"
                value = self._single(item, label, may_skip=True)
            else:
                value = self._ask(item, place) if self._confirm(f"Add {place}?") else _LEFT_OUT
            if value is _LEFT_OUT:
                return items
            items.append(value)

    def _single(self, field: Field, label: str, *, may_skip: bool) -> Any:
        while True:
            line = self.line(f"  {label}: ")
            if may_skip and not line.strip():
                return _LEFT_OUT
            if field.nullable and line.strip() == "null":
                return None
            try:
                return self._text(line) if field.kind == "string" else _value(field, line.strip())
            except Unclear as error:
                self._console.print(printable(f"  {error}"), style="yellow")

    def _text(self, first: str) -> str:
        if first.strip() != FENCE:
            return first
        return "\n".join(iter(lambda: self.line("  | "), FENCE))

    def _confirm(self, question: str) -> bool:
        return self.line(f"  {question} [y/N]: ").strip().lower() in ("y", "yes")


def describe(field: Field) -> str:
    kind = " | ".join(field.choices) or field.kind.replace("json", "JSON")
    notes = [kind, "or null" * field.offers_null, "optional" * (not field.required), field.limits]
    return ", ".join(filter(None, notes))


def _value(field: Field, text: str) -> Any:
    if field.kind == "json":
        return _json(text)
    if field.kind == "choice":
        spelt = {"y": "true", "yes": "true", "n": "false", "no": "false"}.get(text.lower())
        for candidate in (text, _schemas.dumps(text), text.lower(), spelt):
            if candidate in field.choices:
                return json.loads(candidate)
        raise Unclear(f"Choose one of {', '.join(field.choices)}.")
    try:
        is_whole = field.kind == "integer" or text.lstrip("+-").isdigit()
        return _sendable(int(text) if is_whole else float(text))
    except ValueError:
        raise Unclear(f"Enter a {'whole ' * (field.kind == 'integer')}number.") from None


def _json(text: str) -> Any:
    try:
        return _sendable(json.loads(text))
    except (ValueError, RecursionError) as error:
        raise Unclear(f"That is not JSON: {error}.") from None


def _sendable(value: Any) -> Any:
    """Python also reads NaN and half a character, which JSON cannot carry."""
    json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    return value
