"""What a task's own fields say about it, in any format."""

import json
from collections.abc import Iterator
from typing import Any

from environments import answers
from environments.manifest import Manifest
from environments.verifiers import Part
from sandboxes.runner.formats.frameworks.envscaler.files import CHECKS
from training.curriculum.features.materials import LONGEST_INSTRUCTION, Check

Json = dict[str, Any]

# The likeliest first. The last is NeMo Gym's.
PROMPT_FIELDS = (
    *("instruction", "question", "prompt", "task", "problem", "problem_statement", "query"),
    "responses_create_params.input",
)


def instruction(manifest: Manifest, shown: Json) -> str:
    """Empty where no field looks like it."""
    if manifest.format == "table":
        cells = (_text(shown.get(column)) for column in manifest.tasks.shown)
        return "\n".join(cells).strip()[-LONGEST_INSTRUCTION:]  # The question follows its context.
    texts = (_text(answers.field(shown, name)) for name in PROMPT_FIELDS)
    return next((text for text in texts if _is_prose(text)), "")[:LONGEST_INSTRUCTION]


def in_brief(shown: Json) -> str:
    """For want of an instruction."""
    return json.dumps(shown, ensure_ascii=False)[:LONGEST_INSTRUCTION] if shown else ""


def checks(manifest: Manifest, spec: Json) -> list[Check]:
    """These tell how to earn the reward."""
    own = spec[CHECKS] if manifest.format == "envscaler" else []
    parts = manifest.verifier.plan.walk() if manifest.verifier.plan else ()
    return [
        *(Check(_text(check["check_item"]), check["check_func"]) for check in own),
        *(check for part in parts for check in _checks_of(part, spec)),
    ]


def _checks_of(part: Part, spec: Json) -> Iterator[Check]:
    tests = answers.field(spec, part.tests) if part.tests else None
    wording = f"{part.question} {part.instructions}".strip()
    if (code := part.source or _text(tests)) or (wording and not part.parts):
        yield Check(wording or part.name, code)
    yield from (Check(rubric.text) for rubric in part.rubrics)
    if part.rubrics_field and (listed := _text(answers.field(spec, part.rubrics_field))):
        yield Check(listed)


def _text(value: object) -> str:
    """Of a string, of chat messages, or of blocks. A system message is the same for every task."""
    match value:
        case str():
            return value
        case list():
            return "\n".join(filter(None, map(_text, value)))
        case {"role": "system" | "developer"}:
            return ""
        case {"content": inner} | {"text": inner}:
            return _text(inner)
    return ""


def _is_prose(text: str) -> bool:
    """And not a name, such as `level-3`."""
    return " " in text.strip() or not text.isascii()
