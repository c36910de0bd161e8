"""`tools-mismatch`: how the listed tools differ from production's."""

import re
from collections.abc import AsyncIterator, Iterator
from typing import Any

from audits.checks.base import Found
from audits.findings import Severity
from audits.lab import Lab, Skipped, arguments, solutions, surveys
from audits.lab.labs import together
from environments.variants import Tool
from episodes.shapes import Json

MOST_TOLD = 6
# An episode needs a way to end, and production has no episodes.
_ONLY_ENDS = re.compile(r"(submit|finish|done|final|end|give)(_(answer|episode|task|up))?|answer")
_LEADS: dict[Severity, str] = {
    "blocking": "A model would learn calls that production refuses",
    "warning": "A model would never practise some of what production offers",
}

Difference = tuple[Severity, str]


async def against_the_list(lab: Lab) -> AsyncIterator[Found]:
    if lab.scope.production_tools is None:
        raise Skipped("It needs production's tools to compare with.")
    opened = await together(lab.play(place, (), surveys.LOOKING) for place in lab.places)
    solved = await solutions.of(lab, lab.places[0]) if not lab.uses_models else None
    later = [step.tools for step in solved.trial.steps if step.tools] if solved else []
    ours = {t.name: t for each in (*(o.tools for o in opened), *later) for t in each.tools}
    found = list(differences(ours, {tool.name: tool for tool in lab.scope.production_tools}))
    for severity, lead in _LEADS.items():
        if told := [words for each, words in found if each == severity]:
            more = f", and {len(told) - MOST_TOLD} more" * (len(told) > MOST_TOLD)
            detail = f"{lead}: {'; '.join(told[:MOST_TOLD])}{more}."
            remedy = "Make the tools' list from the same definitions as production's."
            yield Found(severity, detail, remedy, opened, len(opened))


def differences(ours: dict[str, Tool], theirs: dict[str, Tool]) -> Iterator[Difference]:
    for name, tool in ours.items():
        if name not in theirs and not _ONLY_ENDS.fullmatch(name):
            yield "blocking", f"production has no `{name}`"
        elif name in theirs and theirs[name].input_schema is not None:
            yield from _of_objects(f"{name}.", _whole(tool), _whole(theirs[name]))
    for name in theirs:
        if name not in ours:
            yield "warning", f"only production has `{name}`"


def _whole(tool: Tool) -> Json:
    return {"properties": arguments.parameters(tool), "required": arguments.required(tool)}


def _of_objects(path: str, ours: Json, theirs: Json) -> Iterator[Difference]:
    own, other = _part(ours, "properties", {}), _part(theirs, "properties", {})
    for name in dict.fromkeys([*own, *other]):
        is_needed, is_needed_there = (name in _part(s, "required", []) for s in (ours, theirs))
        if name not in other:
            yield "blocking", f"production has no `{path}{name}`"
        elif is_needed_there and not is_needed:
            yield "blocking", f"only production requires `{path}{name}`"
        elif name not in own:
            yield "warning", f"only production has `{path}{name}`"
        else:
            if is_needed and not is_needed_there:
                yield "warning", f"`{path}{name}` is optional only in production"
            yield from _of_values(f"{path}{name}", own[name], other[name])


def _of_values(path: str, ours: Json, theirs: Json) -> Iterator[Difference]:
    kinds = arguments.kind(ours), arguments.kind(theirs)
    if "type" in ours and "type" in theirs and kinds[0] != kinds[1]:
        if kinds != ("integer", "number") and kinds[0] not in _part(theirs, "type", []):
            yield "blocking", f"`{path}` is of type {kinds[0]}, and of {kinds[1]} in production"
        return
    own, other = _part(ours, "enum", []), _part(theirs, "enum", [])
    if other and any(each not in other for each in own):
        yield "blocking", f"`{path}` lists values that production does not"
    elif any(each not in own for each in other):
        yield "warning", f"`{path}` does not list all of production's values"
    if _is_wider(ours, theirs):
        yield "warning", f"`{path}` has narrower limits in production"
    if _part(ours, "properties", {}) and _part(theirs, "properties", {}):
        yield from _of_objects(f"{path}.", ours, theirs)
    yield from (
        _of_values(f"{path}[]", ours["items"], theirs["items"])
        if _part(ours, "items", {}) and _part(theirs, "items", {})
        else ()
    )


def _is_wider(ours: Json, theirs: Json) -> bool:
    signs = {"maximum": 1, "maxLength": 1, "maxItems": 1, "minimum": -1}
    return any(
        not isinstance(own := ours.get(key), int | float) or sign * own > sign * theirs[key]
        for key, sign in signs.items()
        if isinstance(theirs.get(key), int | float)
    )


def _part(schema: Json, key: str, otherwise: Any) -> Any:
    """A schema from a file may hold anything."""
    return value if isinstance(value := schema.get(key), type(otherwise)) else otherwise
