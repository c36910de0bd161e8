"""A line of each task, for those who may list it."""

import contextlib
import json
from collections.abc import Iterable

from accounts.models import Actor
from environments import answers, lookup
from environments.browsing import listings
from environments.copies import fetching
from environments.manifest import Tasks
from environments.taskfiles import TaskFile
from evaluations.models import Benchmark

LONGEST = 200


def of(actor: Actor, benchmark: Benchmark, indexes: Iterable[int]) -> dict[int, str]:
    release, definition = benchmark.release, benchmark.definition
    split = lookup.find_split(lookup.find_variant(release, definition.variant), definition.split)
    if not split.listed or listings.is_withheld(actor, release, split):
        return {}
    with contextlib.closing(TaskFile(fetching.task_file(release))) as file:
        return {
            index: _line(release.manifest.tasks, spec)
            for index in indexes
            for spec in file.read(definition.variant, split.name, range(index, index + 1))
        }


def shortened(text: str) -> str:
    return text[:LONGEST] + "…" * (len(text) > LONGEST)


def _line(rules: Tasks, spec: answers.Json) -> str:
    """A table's prompt, or else the longest text, which tends to be the question."""
    public = answers.without_private(rules, spec)
    texts = (value for value in public.values() if isinstance(value, str))
    shown = public.get(rules.prompt) or max(texts, key=len, default="") or public or ""
    return shortened(shown if isinstance(shown, str) else json.dumps(shown, ensure_ascii=False))
