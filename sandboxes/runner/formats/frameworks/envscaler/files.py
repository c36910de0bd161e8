"""Find the two files by what they hold, and read them."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ....wire import Json
from .. import plays
from ..base import Unfit, Upload

CHECKS = "checklist_with_func"
_MARKS = {"environments": '"env_class_code"', "tasks": f'"{CHECKS}"'}
_MOST_CANDIDATES = 12
_KINDS: dict[type, str] = {str: "text", list: "a list", dict: "an object"}


@dataclass
class Environment:
    class_name: str
    code: str
    introduction: str
    rules: list[str]
    tools: list[Json]


def holding(upload: Upload, what: str) -> list[str]:
    likeliest = sorted(upload.paths, key=lambda path: not _is_named_json(path))
    openings = (path for path in likeliest[:_MOST_CANDIDATES] if _may_be_json(upload, path))
    return [path for path in openings if _MARKS[what] in upload.text(path)]


def choose(upload: Upload, entry: str) -> str:
    """The entry in full, which is both paths with a comma between them."""
    if entry:
        if missing := [path for path in split(entry) if path not in upload.paths]:
            raise Unfit(f"`entry` names {missing[0]}, which the upload lacks.")
        return entry
    found = {what: holding(upload, what) for what in _MARKS}
    for what, paths in found.items():
        if not paths:
            raise Unfit(f"No file holds its {what}, which are JSON with the key {_MARKS[what]}.")
        if len(paths) > 1 or "," in paths[0]:
            raise Unfit(
                f"Its {what} are in {' and '.join(paths)}. It takes one file, with no comma in its "
                'name. To choose, set `entry = "environments.json, tasks.json"`.'
            )
    return ", ".join(path for (path,) in found.values())


def split(entry: str) -> list[str]:
    if len(paths := [path.strip() for path in entry.split(",")]) != 2:
        raise Unfit('`entry` must name both files, as in "environments.json, tasks.json".')
    return paths


def read_environments(path: str) -> dict[str, Any]:
    """Unchecked, since those with no tasks do not matter."""
    records = _read(path)
    if isinstance(records, list):
        return {_field(each, "env_id", str, f"An entry of {path}"): each for each in records}
    if not isinstance(records, dict):
        raise Unfit(f"{path} must hold an object, with an environment for each env_id.")
    return records


def read_tasks(path: str) -> dict[str, list[Json]]:
    """By environment, and with no field but those that the hub knows to show or to hide."""
    if not isinstance(records := _read(path), list) or not records:
        raise Unfit(f"{path} must hold a list of tasks, with at least one.")
    tasks: dict[str, list[Json]] = {}
    for number, record in enumerate(records, 1):
        where = f"Task {number} of {path}"
        tasks.setdefault(_field(record, "env_id", str, where), []).append(_task(record, where))
    return tasks


def environment(env_id: str, record: Any) -> Environment:
    return Environment(
        _field(record, "env_class_name", str, env_id),
        _field(record, "env_class_code", str, env_id),
        _field(record, "environment_introduction", str, env_id, default=""),
        _field(record, "constraints_rules", list, env_id, default=[]),
        [_tool(each, f"A tool of {env_id}") for each in _field(record, "tools", list, env_id)],
    )


def _task(record: Json, where: str) -> Json:
    checks = [
        {"check_func": _field(check, "check_func", str, f"A check of t{where[1:]}")}
        | {"check_item": check.get("check_item")}
        for check in _field(record, CHECKS, list, where)
    ]
    return {
        "task_id": record.get("task_id") or where,
        "task": _field(record, "task", str, where),
        "env_class_name": record.get("env_class_name"),
        # As text, since the hub's JSON has no Infinity, and classes depend on the order of keys.
        "init_config": json.dumps(_field(record, "init_config", dict, where, default={})),
        CHECKS: checks,
    }


def _tool(record: Any, where: str) -> Json:
    function = _field(record, "function", dict, where)
    return plays.tool(
        _field(function, "name", str, where),
        _field(function, "description", str, where, default=""),
        _field(function, "parameters", dict, where, default={"type": "object", "properties": {}}),
    )


def _field(record: Any, key: str, kind: type, where: str, default: Any = None) -> Any:
    value = record.get(key) if isinstance(record, dict) else None
    if not isinstance(value := default if value is None else value, kind):
        raise Unfit(f"{where} needs `{key}`, as {_KINDS[kind]}.")
    return value


def _read(path: str) -> Any:
    try:
        return json.loads(Path(path).read_bytes())
    except UnicodeError:
        raise Unfit(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise Unfit(f"{path} is not one JSON document: {error}.") from None


def _is_named_json(path: str) -> bool:
    return path.lower().endswith(".json")


def _may_be_json(upload: Upload, path: str) -> bool:
    return _is_named_json(path) or upload.text(path, 256).lstrip().startswith(("{", "["))
