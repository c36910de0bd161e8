"""reasoning-gym's generators. A task is the first entry of a dataset with the task's own seed."""

import difflib
import importlib
from typing import Any

from ...faults import Refusal
from ...wire import Json
from . import importing, plays, seeds
from .base import Difficulty, Framework, Plan, Start, Unfit, Upload, Variant
from .plays import Outcome, Play

EVERY = "*"
ADVICE = "Put your final answer between <answer> and </answer>."
_MIXTURE = "composite"  # It has no tasks until `arguments` say what it mixes.


class ReasoningGym(Framework):
    distribution = "reasoning-gym"
    variables = {"MPLBACKEND": "Agg"}

    @classmethod
    def recognises(cls, upload: Upload) -> bool:
        return cls.distribution in upload.requires and len(_registering(upload)) == 1

    @classmethod
    def plan(cls, upload: Upload, entry: str) -> Plan:
        entry = entry or next(iter(_registering(upload)), "")
        if not entry:
            raise Unfit(f"`entry` must name a generator, such as 'leg_counting', or be {EVERY!r}.")
        if entry.endswith(".py") and entry not in upload.paths:
            raise Unfit(f"`entry` names {entry}, which the upload lacks.")
        return Plan(
            entry,
            dependencies=[cls.distribution],
            private=["answer", "metadata", "seed"],
            task_type="single-turn-question",
            range=(0, 1),
        )

    def __init__(self, entry: str, arguments: Json) -> None:
        super().__init__(entry, arguments)
        if taken := sorted({"seed", "size"} & arguments.keys()):
            raise Unfit(f"`arguments` cannot set {taken[0]}: each task has a seed of its own.")
        self.factory: Any = importlib.import_module("reasoning_gym.factory")
        self.extract = importlib.import_module("reasoning_gym.utils").extract_answer
        self.names = self._chosen()
        self._made: dict[str, tuple[Any, Json]] = {}

    def variants(self) -> list[Variant]:
        return [
            Variant(name, seeds.SPLITS, text_tool="submit", text_advice=ADVICE, levels=levels)
            for name, levels in zip(self.names, map(self._levels, self.names), strict=True)
        ]

    def check(self) -> None:
        for name in self.names:
            try:
                self._dataset(name, 0, None)
            except (TypeError, AssertionError, ValueError) as error:
                raise Unfit(f"{name} does not take these `arguments`: {error}") from None

    def task(self, variant: str, split: str, index: int, difficulty: Difficulty) -> Json:
        seed = seeds.seed_of(split, index)
        return self._generate(variant, seed, difficulty)[1] | {"seed": seed}

    def play(self, start: Start) -> Play:
        dataset, entry = self._generate(start.variant, seeds.seed_in(start.task), start.difficulty)
        if start.task.get("question", entry["question"]) != entry["question"]:
            raise Refusal("A task is made from its seed, and that gives another question.")
        return Question(dataset, entry, self.extract)

    def _chosen(self) -> list[str]:
        known = set(self.factory.DATASETS)
        if self.entry == EVERY:
            return sorted(known - {_MIXTURE})
        if self.entry.endswith(".py"):
            importing.import_file(self.entry)
            if own := sorted(self.factory.DATASETS.keys() - known):
                return own
            raise Unfit(f"{self.entry} did not call register_dataset.")
        names = list(dict.fromkeys(self.entry.replace(",", " ").split()))
        for name in names:
            if name not in known:
                nearest = difflib.get_close_matches(name.lower(), known, n=1, cutoff=0)[0]
                raise Unfit(f"There is no generator {name!r}; the nearest is {nearest!r}.")
        return names

    def _levels(self, name: str) -> dict[str, list[object]]:
        if not self.factory.has_curriculum(name):
            return {}
        aspects = self.factory.create_curriculum(name).attributes
        return {aspect: list(definition.levels) for aspect, definition in aspects.items()}

    def _generate(self, name: str, seed: int, difficulty: Difficulty) -> tuple[Any, Json]:
        """The scorer needs the entry itself, which seldom survives a trip through JSON."""
        if (key := repr((name, seed, difficulty))) not in self._made:
            dataset = self._dataset(name, seed, difficulty)
            self._made = {key: (dataset, dataset[0])}
        return self._made[key]

    def _dataset(self, name: str, seed: int, difficulty: Difficulty) -> Any:
        settings: Json = self.arguments | {"seed": seed, "size": 1}
        if name == _MIXTURE:
            part = importlib.import_module("reasoning_gym.composite").DatasetSpec
            settings["datasets"] = [part(**{"config": {}} | each) for each in settings["datasets"]]
        if difficulty is None or not self.factory.has_curriculum(name):
            return self.factory.create_dataset(name, **settings)
        curriculum = self.factory.create_curriculum(name)
        if isinstance(difficulty, int):
            curriculum.set_global_level(difficulty)
        else:
            for aspect, level in difficulty.items():
                curriculum.set_attr_level(aspect, level)
        return self.factory.DATASETS[name][0](config=curriculum.generate_configuration(settings))


class Question(Play):
    def __init__(self, dataset: Any, entry: Json, extract: Any) -> None:
        self.dataset, self.entry, self.extract = dataset, entry, extract
        self.opening = [plays.message("user", entry["question"])]

    def say(self, text: str) -> Outcome:
        tagged = self.extract(text)
        with plays.grading():
            score = self.dataset.score_answer(
                text.strip() if tagged is None else tagged, self.entry
            )
        return Outcome("Answer received.", plays.finite(score), finished=True)

    def solution(self) -> list[Json] | None:
        answer = self.entry["answer"]
        return None if answer is None else [{"text": str(answer), "calls": []}]


def _registering(upload: Upload) -> list[str]:
    sources = (path for path in upload.paths if path.endswith(".py"))
    return [path for path in sources if "register_dataset(" in upload.text(path)]
