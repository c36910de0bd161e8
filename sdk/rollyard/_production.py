"""Read the files that tell an audit what production is like."""

import csv
import io
import json
import math
import re
from pathlib import Path
from typing import Any

Json = dict[str, Any]

SCHEMA_KEYS = ("input_schema", "inputSchema", "parameters")
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
DELIMITERS = ",;\t|"


class Unreadable(ValueError):
    """Its message goes on from the file's name."""


def tools(path: Path) -> list[Json]:
    """From an ORS, MCP or OpenAI list, bare or in the reply or request that holds it."""
    listed = _json(_text(path))
    for key in ("result", "tools"):
        listed = listed.get(key, listed) if isinstance(listed, dict) else listed
    if not isinstance(listed, list) or not listed:
        raise Unreadable('must hold a list of tools, or an object with one under "tools"')
    return [_tool(number, each) for number, each in enumerate(listed, 1)]


def sample(path: Path) -> list[str | Json]:
    """Nothing is tidied, since the untidiness is what the audit looks at."""
    text, suffix = _text(path), path.suffix.lower()
    if suffix in (".csv", ".tsv"):
        records = _table(text)
    elif suffix in JSON_SUFFIXES or re.match(r'[\s\[]*{\s*"', text):
        records = _records(text)
    else:
        records = [line for line in io.StringIO(text, None).read().split("\n") if line.strip()]
    if not records:
        raise Unreadable("holds no record")
    return [each if isinstance(each, str | dict) else json.dumps(each) for each in records]


def _text(path: Path) -> str:
    content = path.read_bytes()
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeError:
        raise Unreadable("is not UTF-8 text. Save it as UTF-8") from None
    if "\0" in text:
        raise Unreadable("holds a NUL character, so it is not plain text")
    return text


def _json(text: str, first_line: int = 1) -> Any:
    try:
        found = json.loads(text, parse_constant=_finite, parse_float=_finite)
        json.dumps(found, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise Unreadable(f"cannot be read as JSON at line {line}: {error.msg}") from None
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"cannot be read as JSON: {error}") from None
    return found


def _finite(number: str) -> float | None:
    """pandas writes NaN for what is missing."""
    return float(number) if math.isfinite(float(number)) else None


def _tool(number: int, given: Any) -> Json:
    tool = given.get("function", given) if isinstance(given, dict) else None
    if not isinstance(tool, dict) or not isinstance(tool.get("name"), str):
        raise Unreadable(f'gives no "name" for tool {number}')
    schema = next((tool[key] for key in SCHEMA_KEYS if key in tool), None)
    if not isinstance(schema, dict | None):
        raise Unreadable(f"gives {tool['name']!r} a schema that is not an object")
    description = str(tool.get("description") or "")
    return {"name": tool["name"], "description": description, "input_schema": schema}


def _records(text: str) -> list[Any]:
    """Either suffix is met with either layout."""
    lines = [(n, line) for n, line in enumerate(io.StringIO(text, None), 1) if line.strip()]
    if len(lines) != 1 and (not lines or _is_json(lines[0][1])):
        return [_json(line.strip(), number) for number, line in lines]
    found = _json(text)
    if isinstance(found, dict):
        lists = [each for each in found.values() if isinstance(each, list)]
        if len(lists) == 1 and (len(found) == 1 or len(lines) > 1):
            return lists[0]
        if len(lines) > 1:
            raise Unreadable("must hold a list of records, or an object with one list")
    return found if isinstance(found, list) else [found]


def _is_json(line: str) -> bool:
    try:
        _json(line)
    except Unreadable:
        return False
    return True


def _table(text: str) -> list[Any]:
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    text = re.sub(r"\Asep=.", "", text)  # A hint for Excel.
    first = text.lstrip("\r\n").replace("\r", "\n").partition("\n")[0]
    delimiter = max(DELIMITERS, key=re.sub(r'"[^"]*"', "", first).count)
    # Where the header has them too, spaces after separators are layout and not untidiness.
    is_spaced = f"{delimiter} " in first
    lines = io.StringIO(text, "")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=is_spaced, strict=True)
    try:
        rows = [(reader.line_num, row) for row in reader if "".join(row).strip()]
    except csv.Error as error:
        raise Unreadable(f"cannot be read as CSV at line {reader.line_num}: {error}") from None
    header = [name.strip() for name in rows[0][1]] if rows else []
    for line, row in rows[1:]:
        if any(cell.strip() for n, cell in enumerate(row) if n >= len(header) or not header[n]):
            raise Unreadable(f"has a cell under no name at line {line}. Its first row names them")
    if len(names := [name for name in header if name]) > len(set(names)):
        raise Unreadable("has two columns of one name")
    pairs = (zip(header, row, strict=False) for _, row in rows[1:])
    return [{name: cell for name, cell in each if name} for each in pairs]
