"""Refuse a verifier that could not be run, and say which of its keys is at fault."""

from __future__ import annotations

import ast
import difflib
import math
import re
import warnings
from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING

import msgspec

from environments.verifiers import (
    COMMON,
    FIELDS,
    JUDGED,
    KEYS,
    MATCHING,
    OWN,
    PROGRAMS,
    SUMS,
    Part,
    Rubric,
    expected_range,
    name_columns,
    normalised,
)

if TYPE_CHECKING:
    from environments.manifest import Manifest

MOST_PARTS = 100
DEEPEST = 5
HEAVIEST = 1e6
# What a program's `check` may ask for.
PARAMETERS = ("answer", "task", "expected", "prompt", "steps")


def read(data: object, manifest: Manifest) -> Part:
    """A verifier that was sent as JSON, to score a built release's episodes with."""
    try:
        if not isinstance(data, dict):
            raise ValueError('A verifier is an object, such as {"kind": "exact"}')
        check_keys(data, "verifier")
        part = msgspec.convert(data, Part)
        check(part, "verifier")
        if manifest.format == "table":
            name_columns(part)
        part = normalised(part, manifest.tasks.answer or manifest.verifier.answer)
        check_fit(part, manifest)
    except ValueError as error:
        raise ValueError(f"{str(error).replace('`$', '`verifier')}.") from None
    return part


def check_keys(table: object, place: str, depth: int = 0) -> None:
    """Of a part as it was written, and of those within it."""
    if not isinstance(table, dict):
        return
    if depth > DEEPEST:
        raise ValueError(f"The verifier's parts are nested more than {DEEPEST} deep")
    kind = table.get("kind")
    usual = (*COMMON, *KEYS[kind]) if isinstance(kind, str) and kind in KEYS else None
    _refuse_unknown(table, place, Part.__struct_fields__, usual)
    if "kind" not in table:
        raise ValueError(f"{place} needs a kind: {_either(list(KEYS))}")
    check_inner_keys(table, place, depth)


def check_inner_keys(table: dict[str, object], place: str, depth: int = 0) -> None:
    parts, rubrics = table.get("parts"), table.get("rubrics")
    if isinstance(parts, dict):
        raise ValueError(f"{place}.parts is a list. In TOML, each has two brackets: [[…parts]]")
    for number, inner in enumerate(parts if isinstance(parts, list) else ()):
        check_keys(inner, f"{place}.parts[{number}]", depth + 1)
    if isinstance(rubrics, list):
        rubrics = [{"text": each} if isinstance(each, str) else each for each in rubrics]
        for number, rubric in enumerate(rubrics):
            if isinstance(rubric, dict):
                _refuse_unknown(rubric, f"{place}.rubrics[{number}]", Rubric.__struct_fields__)
        table["rubrics"] = rubrics


def check(root: Part, place: str) -> None:
    """All that can be told without the release."""
    parts = list(root.walk())
    if len(parts) > MOST_PARTS:
        raise ValueError(f"The verifier has {len(parts):,} parts, and the limit is {MOST_PARTS}")
    for name, count in Counter(part.name for part in parts if part.name).items():
        if count > 1:
            raise ValueError(f"Two parts of the verifier are named {name!r}")
    if sum(part.kind == OWN for part in parts) > 1:
        raise ValueError(f"The verifier has two parts of the kind {OWN!r}. Keep one")
    if root.weight != 1:
        raise ValueError(f"{place}.weight is only for a part of a composite or a checklist")
    _check_part(root, place, "")


def check_fit(plan: Part, manifest: Manifest) -> None:
    """Of a normalised tree, once a table's columns are known."""
    for part in plan.walk():
        if part.kind in MATCHING and not part.answer:
            raise ValueError(f"{part.name!r} needs `answer`: the task's field to compare with")
        if part.kind == "code" and not part.tests:
            raise ValueError(f"{part.name!r} needs `tests`: the task's field that holds them")
        _check_success_at(part)
    if manifest.format != "table":
        return
    if plan.uses(OWN) and manifest.verifier.kind not in MATCHING:
        raise ValueError(f"This table gives no reward of its own, so no part can be {OWN!r}")
    if plan.uses("math") and not manifest.verifier.uses("math"):
        raise ValueError("This table was built without math-verify, which the kind 'math' needs")


def _check_success_at(part: Part) -> None:
    """A judge's `scale` is easily taken for that of its reward."""
    ends, at = None if part.uses(OWN) else expected_range(part), part.success_at
    if ends and at is not None and at > ends[1]:
        raise ValueError(f"{part.name!r} gives at most {ends[1]:g}, but success_at is {at:g}")


def check_kind(kind: str, place: str, kinds: list[str]) -> None:
    if kind not in kinds:
        near = difflib.get_close_matches(kind[:60].lower(), kinds, n=1)
        nearest = f"; the nearest is {near[0]!r}" if near else ""
        raise ValueError(f"{place}.kind is {kind[:60]!r}, and must be {_either(kinds)}{nearest}")


def _check_part(part: Part, place: str, model: str) -> None:
    check_kind(part.kind, place, list(KEYS))
    for key in part.given():
        if key not in (*COMMON, *KEYS[part.kind]):
            takers = _either([kind for kind, keys in KEYS.items() if key in keys])
            raise ValueError(f"{place}.{key} is for the kind {takers}, not for {part.kind!r}")
    _check_values(part, place)
    model = part.model or model
    if part.kind in JUDGED and not model.strip():
        raise ValueError(f"{place} is a {part.kind!r}, which needs `model`: one of the owner's")
    if part.kind == "program":
        _check_source(part.source, f"{place}.source")
    if part.kind in SUMS:
        _check_sum(part, place)
    for number, inner in enumerate(part.parts):
        _check_part(inner, f"{place}.parts[{number}]", model)


def _check_values(part: Part, place: str) -> None:
    weights = {f"rubrics[{n}].weight": rubric.weight for n, rubric in enumerate(part.rubrics)}
    for key, weight in {"weight": part.weight, **weights}.items():
        if not abs(weight) <= HEAVIEST:
            raise ValueError(f"{place}.{key} is {weight}, and must be within ±{HEAVIEST:,.0f}")
    if part.success_at is not None and not math.isfinite(part.success_at):
        raise ValueError(f"{place}.success_at is {part.success_at}, and must be finite")
    if part.name and not (part.name.isprintable() and part.name.strip()):
        raise ValueError(f"{place}.name is {part.name!r}, and must be visible text on one line")
    if part.question and not part.question.strip():
        raise ValueError(f"{place}.question is blank")
    if part.question and "scale" in part.given():
        raise ValueError(f"{place}.question is answered with yes or no, so it takes no scale")
    texts = Counter(" ".join(rubric.text.split()) for rubric in part.rubrics)
    for text, count in texts.items():
        if count > 1 or not text:
            problem = f"{text[:60]!r} twice" if text else "one without text"
            raise ValueError(f"{place}.rubrics has {problem}")
    for text in (part.model, *(getattr(part, key) for key in FIELDS)):
        if re.search("[\0\ud800-\udfff]", text):
            raise ValueError(f"{place} names {text!r}, which is not text")


def _check_sum(part: Part, place: str) -> None:
    if not part.parts:
        raise ValueError(f"{place} is a {part.kind!r}, which needs parts: [[verifier.parts]]")
    if not any(inner.weight for inner in part.parts):
        raise ValueError(f"Every part of {place} has the weight 0, so every reward would be 0")
    if part.kind != "checklist":
        return
    if not any(item.weight > 0 for item in part.parts):
        raise ValueError(f"{place} is a checklist, which needs an item with a weight above 0")
    for number, item in enumerate(part.parts):
        is_question = item.kind == "judge" and item.question
        if item.kind in KEYS and item.kind not in PROGRAMS and not is_question:
            raise ValueError(
                f"{place}.parts[{number}] is in a checklist, so it must be a 'judge' with a "
                f"question, or {_either(list(PROGRAMS))}"
            )


def _check_source(source: str, place: str) -> None:
    """It is only parsed here."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except SyntaxError as error:
        raise ValueError(f"{place} is not Python: {error.msg} in line {error.lineno}") from None
    except (ValueError, RecursionError, MemoryError):
        raise ValueError(f"{place} is not Python that can be read") from None
    keys = ("name", "asname", "id")  # As a definition, an import or an assignment has it.
    if not any(getattr(node, key, "") == "check" for node in ast.walk(tree) for key in keys):
        raise ValueError(f"{place} must define a function, such as `def check(answer, task):`")
    for node in tree.body:
        if isinstance(node, ast.FunctionDef) and node.name == "check" and not node.decorator_list:
            _check_parameters(node.args, place)


def _check_parameters(taken: ast.arguments, place: str) -> None:
    for name in (each.arg for each in taken.args[: -len(taken.defaults) or None]):
        if name not in PARAMETERS:
            offered = _either(list(PARAMETERS))
            raise ValueError(f"`check` in {place} takes {name!r}, and can be given {offered}")


def _refuse_unknown(
    table: Mapping[str, object],
    place: str,
    known: tuple[str, ...],
    usual: tuple[str, ...] | None = None,
) -> None:
    for key in table:
        if key not in known:
            near = difflib.get_close_matches(str(key)[:60].lower(), known, n=1)
            listed = f"the keys here are {', '.join(usual or known)}"
            help = f"the nearest is {near[0]!r}" if near else listed
            raise ValueError(f"Unknown key {f'{place}.{key}'[:200]!r}; {help}")


def _either(kinds: list[str]) -> str:
    return " or ".join(map(repr, kinds))
