"""Walk a JSON text of any size, holding one value at a time."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from environments.tables.sources import LARGEST_ROW, BadTable

CHUNK = 256 * 1024

_CONTENT = re.compile("[^ \t\n\N{ZERO WIDTH NO-BREAK SPACE}\x1a]")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        names = [name for name, _ in pairs]
        raise KeyError(next(name for name in names if names.count(name) > 1))
    return fields


# Numbers stay as they were written. NaN is how Python writes a value that is missing.
_decoder = json.JSONDecoder(
    parse_float=str,
    parse_int=str,
    parse_constant=lambda name: None if name == "NaN" else name,
    object_pairs_hook=_object,
)


class Scanner:
    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._text = ""
        self._at = 0
        self._line = 1
        self._counted = 0

    @property
    def line(self) -> int:
        self._line += self._text.count("\n", self._counted, self._at)
        self._counted = self._at
        return self._line

    def peek(self) -> str:
        """The next character that is not space, or nothing at the end."""
        while not (found := _CONTENT.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._read_on():
                return ""
        self._at = found.start()
        return found[0]

    def peek_past_remarks(self) -> str:
        """As `peek`, past the comments and code fences that stand around pasted JSON."""
        while (character := self.peek()) and character in "#/`":
            while (end := self._text.find("\n", self._at)) < 0 and self._read_on():
                pass
            self._at = len(self._text) if end < 0 else end
        return character

    def skip(self, character: str) -> bool:
        found = self.peek() == character
        self._at += found
        return found

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _decoder.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                if len(self._text) - self._at < LARGEST_ROW and self._read_on():
                    continue
                raise self._malformed(error) from None
            except KeyError as twice:
                raise BadTable(f"Line {self.line:,} has two fields named {twice}.") from None
            except RecursionError:
                raise BadTable(f"Line {self.line:,} is nested too deeply.") from None
            # A number may go on in the next chunk, even after `1.` or `1e+`.
            if end + 2 < len(self._text) or not self._read_on():
                self._at = end
                return value

    def items(self) -> Iterator[None]:
        """Stop before each item of a list, which the caller then reads."""
        return self._members("[", "]")

    def keys(self) -> Iterator[str]:
        """Stop before each value of an object, which the caller then reads."""
        for _ in self._members("{", "}"):
            if self.peek() != '"':
                raise self._expected("a name in double quotes")
            key = self.value()
            if not self.skip(":"):
                raise self._expected("':'")
            yield key

    def _members(self, opening: str, closing: str) -> Iterator[None]:
        self.skip(opening)
        while not self.skip(closing):
            yield
            if not self.skip(",") and self.peek() != closing:
                raise self._expected(f"',' or {closing!r}")

    def _read_on(self) -> bool:
        if more := self._file.read(max(CHUNK, len(self._text) - self._at)):
            self._line, self._counted = self.line, 0
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _expected(self, wanted: str) -> BadTable:
        return BadTable(f"Line {self.line:,} is not valid JSON: expected {wanted}.")

    def _malformed(self, error: json.JSONDecodeError) -> BadTable:
        start = self.line
        if len(self._text) - self._at >= LARGEST_ROW and "Unterminated" in error.msg:
            return BadTable(f"Line {start:,} starts a row of more than {LARGEST_ROW:,} characters.")
        line = start + self._text.count("\n", self._at, error.pos)
        where = f"Line {start:,}" if line == start else f"Line {line:,}, in a row from {start:,},"
        return BadTable(f"{where} is not valid JSON: {error.msg.removesuffix(' at').lower()}.")
