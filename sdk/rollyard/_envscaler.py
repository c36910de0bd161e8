"""Split EnvScaler's two files into a package for each environment. The hub checks the rest."""

import io
import json
import re
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rollyard import _packing, _terminal

LONGEST_DESCRIPTION = 200


class BadFile(ValueError):
    pass


@dataclass
class Share:
    """One environment's part of the files."""

    env_id: str
    record: Any  # None where only its tasks were found.
    tasks: list[dict[str, Any]] = field(default_factory=list)

    @property
    def name(self) -> str:
        return re.sub(r"[^a-z0-9]+", "-", self.env_id.lower()).strip("-")

    def pack(self) -> bytes:
        """The same files for the same content, so that the hub knows a second import."""
        description = " ".join(self._text("environment_summary").split())[:LONGEST_DESCRIPTION]
        quoted = json.dumps(description, ensure_ascii=False)
        title = description or self._text("env_class_name")
        files = {
            "rollyard.toml": (
                'format = "envscaler"\nentry = "environments.json, tasks.json"\n'
                f'tags = ["envscaler"]\ndescription = {quoted}\n'
            ),
            "README.md": f"# {title}\n\n{self._text('environment_introduction')}\n",
            "environments.json": json.dumps({self.env_id: self.record}, indent=1),
            "tasks.json": json.dumps(self.tasks, indent=1),
        }
        with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for name, text in files.items():
                archive.writestr(name, text)
            _packing.add_ballast(archive)
        return packed.getvalue()

    def _text(self, key: str) -> str:
        value = self.record.get(key) if isinstance(self.record, dict) else None
        return _terminal.printable(value) if isinstance(value, str) else ""


def read(first: Path, second: Path) -> list[Share]:
    """The environments, and then the tasks. The other order does too."""
    documents = [(path, _load(path)) for path in (first, second)]
    documents.sort(key=lambda each: not _holds_classes(each[1]))
    (source, records), (task_file, tasks) = documents
    if not _holds_classes(records):
        raise BadFile(f"Neither {first} nor {second} holds environments, with `env_class_code`.")
    if isinstance(records, list):
        records = {_env_id(each, number, source): each for number, each in enumerate(records, 1)}
    if not isinstance(tasks, list) or not tasks:
        raise BadFile(f"{task_file} must hold a list of tasks, with at least one.")
    shares = {env_id: Share(env_id, record) for env_id, record in records.items()}
    for number, task in enumerate(tasks, 1):
        env_id = _env_id(task, number, task_file)
        shares.setdefault(env_id, Share(env_id, None)).tasks.append(task)
    return list(shares.values())


def _holds_classes(document: Any) -> bool:
    records = list(document.values()) if isinstance(document, dict) else document
    return isinstance(records, list) and any(
        isinstance(each, dict) and "env_class_code" in each for each in records
    )


def _env_id(record: Any, number: int, path: Path) -> str:
    if not isinstance(record, dict) or not isinstance(env_id := record.get("env_id"), str):
        raise BadFile(f"Entry {number} of {path} needs `env_id`, as text.")
    return env_id


def _load(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except UnicodeError:
        raise BadFile(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise BadFile(f"{path} is not one JSON document: {error}.") from None
