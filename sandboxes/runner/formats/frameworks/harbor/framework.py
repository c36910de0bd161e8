"""One task or a folder of many, as a release."""

from pathlib import Path, PurePosixPath

from ....faults import Refusal
from ....wire import Json
from ..base import Framework, Plan, Start, Unfit, Upload, Variant
from ..plays import Play
from . import datasets, playing
from .tasks import Task

VARIANT = "harbor"


class Harbor(Framework):
    settles = True

    @classmethod
    def recognises(cls, upload: Upload) -> bool:
        return bool(datasets.task_folders(upload.paths, "."))

    @classmethod
    def plan(cls, upload: Upload, entry: str) -> Plan:
        entry = str(PurePosixPath(entry))
        if not datasets.task_folders(upload.paths, entry):
            raise Unfit(f"No folder in {entry!r} has a task.toml with an instruction.md or steps/.")
        return Plan(entry, private=["metadata", "solution"], task_type="tool-use", range=(0, 1))

    def __init__(self, entry: str, arguments: Json) -> None:
        super().__init__(entry, arguments)
        self.dataset = datasets.read(Path.cwd(), entry, arguments)

    def variants(self) -> list[Variant]:
        splits: dict[str, list[Json]] = {}
        for task in self.dataset.tasks.values():
            splits.setdefault(datasets.split_of(task.name), []).append(_listed(task))
        return [Variant(VARIANT, splits, playing.TOOLS)]

    def play(self, start: Start) -> Play:
        task = self.dataset.tasks.get(str(start.task.get("name")))
        if not task or start.task.get("instruction") != task.stages[0].instruction:
            raise Refusal(
                "A Harbor task needs its image and its tests, so it must be a listed one."
            )
        return playing.Attempt(task, self.dataset.reward)


def _listed(task: Task) -> Json:
    return {
        "name": task.name,
        "instruction": task.stages[0].instruction,
        "metadata": task.metadata,
        "solution": task.is_solved,
    }
