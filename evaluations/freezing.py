"""A definition's hash, its seeds and its description. None of them ever changes."""

import hashlib
import hmac
from typing import Any

import msgspec
from msgspec import NODEFAULT, Struct, structs

from evaluations.definitions import Definition

# In a split's default benchmark.
USUAL_TASKS = 10_000


def digest(definition: Definition) -> str:
    return hashlib.sha256(msgspec.json.encode(stated(definition), order="sorted")).hexdigest()


def stated(shape: Struct) -> dict[str, Any]:
    """Without the fields at their defaults, so that adding such a field changes no hash."""
    found = {}
    for field in structs.fields(shape):
        value = getattr(shape, field.name)
        has_factory = field.default_factory is not NODEFAULT
        if value != (field.default_factory() if has_factory else field.default):
            found[field.name] = stated(value) if isinstance(value, Struct) else value
    return found


def seed(definition: Definition, index: int, secret: str = "") -> int:
    """A task's, in all its rollouts and for every model: a seed may be what makes the problem."""
    place = msgspec.json.encode([definition.seed, definition.variant, definition.split, index])
    return int.from_bytes(hmac.digest(secret.encode(), place, "sha256")[:4])


def differences(definition: Definition, split_count: int) -> list[str]:
    """How it differs from its split's default benchmark, and what may."""
    found, tasks, scorer = [], definition.tasks, definition.scorer
    if isinstance(tasks, list):
        found.append(_counted(len(tasks), "chosen task"))
    elif tasks != min(split_count, USUAL_TASKS):
        found.append(f"first {_counted(tasks, 'task')}")
    if definition.rollouts != 1:
        found.append(_counted(definition.rollouts, "rollout"))
    if definition.seed:
        found.append(f"seed {definition.seed}")
    if isinstance(levels := definition.difficulty, dict):
        found += [f"{aspect} at level {level}" for aspect, level in sorted(levels.items())]
    elif levels is not None:
        found.append(f"difficulty {levels}")
    found += [_setting(*each) for each in stated(definition.harness).items()]
    if scorer.metric != "reward":
        found.append(f"by {scorer.metric}")
    if scorer.rubric_version is not None:
        found.append(f"rubrics version {scorer.rubric_version}")
    if scorer.judges and not found:
        found.append(f"with {' and '.join(sorted(set(scorer.judges.values())))}")
    return found


def _setting(name: str, value: object) -> str:
    if name == "system_prompt":
        return f"system prompt {hashlib.sha256(str(value).encode()).hexdigest()[:6]}"
    shown = f"{value:,.12g}" if isinstance(value, int | float) else value
    return f"{name.replace('_', ' ')} {shown}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
