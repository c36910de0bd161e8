"""Find a release's tasks. One that cannot be hosted is named, and never left out unasked."""

import fnmatch
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ....wire import Json
from ..base import Unfit
from . import tasks
from .tables import Table
from .tasks import Task

SPLITS = ("train", "validation", "test")
MOST_REASONS = 50


class Dataset(NamedTuple):
    tasks: dict[str, Task]
    # The key of reward.json that is the reward.
    reward: str
    # Whether a build tries each task out.
    check: bool


def task_folders(paths: Iterable[str], entry: str) -> list[PurePosixPath]:
    """A task's own files may hold other tasks, which are its data."""
    files = [PurePosixPath(path) for path in paths]
    told = [file for file in files if file.name == tasks.INSTRUCTION]
    instructed = {file.parent for file in told}
    instructed |= {file.parents[2] for file in told if file.parts[-3:-2] == ("steps",)}
    found = {file.parent for file in files if file.name == tasks.CONFIG} & instructed
    found = {folder for folder in found if folder.is_relative_to(entry)}
    return sorted(folder for folder in found if found.isdisjoint(folder.parents))


def read(root: Path, entry: str, arguments: Json) -> Dataset:
    given = Table(arguments, "arguments.")
    given.allow_only("exclude", "reward", "check")
    marks = (path for name in (tasks.CONFIG, tasks.INSTRUCTION) for path in root.rglob(name))
    folders = task_folders((path.relative_to(root).as_posix() for path in marks), entry)
    names = {str(folder.relative_to(entry)): root / folder for folder in folders}
    found, reasons = {}, {}
    for name in _kept(list(names), given.texts("exclude")):
        try:
            found[name] = tasks.read(names[name], name)
        except Unfit as unfit:
            reasons[name] = str(unfit)
    refuse(reasons)
    return Dataset(found, given.text("reward"), given.flag("check", True))


def refuse(reasons: dict[str, str]) -> None:
    if list(reasons) == ["."]:
        raise Unfit(reasons["."])
    if reasons:
        lines = [f"{name}: {reason}" for name, reason in reasons.items()][:MOST_REASONS]
        advice = f"To publish the rest, list these {len(reasons)} in arguments.exclude."
        raise Unfit("\n".join([*lines, advice]))


def split_of(name: str) -> str:
    top, slash, _ = name.partition("/")
    return top if slash and top in SPLITS else "train"


def _kept(names: list[str], patterns: list[str]) -> list[str]:
    excluded: set[str] = set()
    for pattern in patterns:
        if not (matches := fnmatch.filter(names, pattern)):
            raise Unfit(f"arguments.exclude has {pattern!r}, which matches no task's folder.")
        excluded.update(matches)
    if not (kept := [name for name in names if name not in excluded]):
        raise Unfit("arguments.exclude leaves no task.")
    return kept
