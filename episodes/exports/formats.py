"""Write records as files, piece by piece."""

import csv
import io
import re
from typing import Any, Protocol

import msgspec

from episodes.shapes import Json

SUMMARY_COLUMNS = (
    *("id", "environment", "version", "variant", "split", "index", "seed", "model", "player"),
    *("status", "reward", "success", "steps", "custom", "held_out"),
    *("group", "parent", "branched_at", "rebuilds"),
    *("fault_source", "fault_kind", "fault_detail", "fault_provoked", "created_at", "ended_at"),
    *("expired_at", "quarantine"),
)
# Where a formula could start. East Asian spreadsheets take the full-width signs too.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[^\S\t\r\n]*"*[=+\-@\uff1d\uff0b\uff0d\uff20])""")


class Writer(Protocol):
    """Each method returns the bytes that are ready to be sent, which may be none."""

    def add(self, record: Json) -> bytes: ...

    def finish(self) -> bytes: ...


class JsonLines:
    def add(self, record: Json) -> bytes:
        """Three characters that JSON allows are escaped, since some readers end a line at them."""
        line = msgspec.json.encode(record)
        for character in "" if line.isascii() else "\x85\u2028\u2029":
            line = line.replace(character.encode(), b"\\u%04x" % ord(character))
        return line + b"\n"

    def finish(self) -> bytes:
        return b""


class Csv:
    def __init__(self) -> None:
        self._text = io.StringIO()
        self._text.write("\ufeff")  # Or Excel reads it in the local code page.
        self._rows = csv.writer(self._text, quoting=csv.QUOTE_NONNUMERIC)
        self._rows.writerow(SUMMARY_COLUMNS)

    def add(self, record: Json) -> bytes:
        flat = record | {f"fault_{name}": value for name, value in (record["fault"] or {}).items()}
        self._rows.writerow([_cell(flat.get(column)) for column in SUMMARY_COLUMNS])
        return self.finish()

    def finish(self) -> bytes:
        written = self._text.getvalue().encode()
        self._text.seek(0)
        self._text.truncate()
        return written


def _cell(value: Any) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    value = msgspec.to_builtins(value)
    return _inert(value) if isinstance(value, str) else value


def _inert(text: str) -> str:
    """An apostrophe makes a spreadsheet show a formula, and not run it.

    One that splits at semicolons, tabs or line breaks may start a cell after those too.
    """
    return _FORMULA.sub(r"\1'", text.replace("\0", ""))
