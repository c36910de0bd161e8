"""What the verifier's parts need of a table: their columns, and something usable in each row."""

import re
from collections.abc import Callable
from typing import Any

from environments import answers, verifiers, vetting
from environments.manifest import Manifest
from environments.tables.columns import Columns
from environments.tables.sources import BadTable
from environments.tables.vocabulary import PROMPTS, among
from environments.verifiers import MATCHING, Part
from sandboxes.runner.formats.table import questions
from sandboxes.runner.formats.table import verifiers as matchers
from sandboxes.runner.formats.verifier.code import suites

TESTS = ("tests", "test_list", "test_cases", "unit_tests", "hidden_tests", "input_output")
CODE_PROMPTS = ("text", "description")
SETUPS = ("test_setup_code", "test_imports")

# Raises `BadTask`. Gives what the row lacks, and the column for it, if it is incomplete.
RowCheck = Callable[[dict[str, Any]], tuple[str, str] | None]

_ABOUT_CODE = re.compile(r"test|(?<![a-z])(code|asserts?)$|input_output")


def choose_columns(manifest: Manifest, columns: Columns) -> None:
    """Fill in what the manifest leaves to be detected, for the tasks and for the verifier."""
    tasks, verifier = manifest.tasks, manifest.verifier
    plan = verifier.plan
    if plan is None:
        columns.choose(tasks)
        return
    if plan.uses("code") and not tasks.prompt and not among(columns.names, PROMPTS):
        tasks.prompt = next((name for name in CODE_PROMPTS if name in columns.names), "")
    unanswered = [part.kind for part in plan.walk() if not part.answer]
    columns.choose(
        tasks,
        needs_answer=any(kind in MATCHING for kind in (verifier.kind, *unanswered)),
        may_answer=any(kind in (*verifiers.JUDGED, "program") for kind in unanswered),
    )
    if "answer" in verifiers.KEYS[verifier.kind]:
        verifier.answer = tasks.answer
    for part in verifier.walk():
        if part.kind == "code":
            _choose_for_code(part, columns, tasks.prompt)
    _require_columns(manifest, columns)


def giveaways(manifest: Manifest, columns: Columns, known: list[str]) -> list[str]:
    """Beside the tests that are run, a data set often has further ones, and a solution."""
    if not manifest.verifier.uses("code"):
        return []
    shown = (*manifest.tasks.shown, *manifest.verifier.fields(("starter", "entry_point")))
    return [n for n in columns.names if _ABOUT_CODE.search(n) and n not in (*shown, *known)]


def row_check(manifest: Manifest) -> RowCheck:
    plan = manifest.verifier.plan
    parts = list(plan.walk()) if plan else []
    matching = [manifest.table_rules(part) for part in parts if part.kind in MATCHING]

    def check(cells: dict[str, Any]) -> tuple[str, str] | None:
        for rules in matching:
            if not (question := questions.read(cells, rules)).answers:
                return "answer", rules.answer
            matchers.checks(question, rules)
        for part in parts:
            if part.kind == "code" and answers.field(cells, part.tests) in (None, "", [], "[]"):
                return "set of tests", part.tests
            if part.kind == "code":
                suites.Paper.read(**answers.for_code(cells, part))
        return None

    return check


def _choose_for_code(part: Part, columns: Columns, prompt: str) -> None:
    wholes = list(dict.fromkeys(name.partition(".")[0] for name in columns.names))
    if not part.tests:
        if not (found := among(wholes, TESTS)):
            raise BadTable("No column is named like the tests, which 'code' needs.", "tests")
        part.tests = found[0]
    filled = (name for name in SETUPS if any(row.cells.get(name) for row in columns.sample))
    part.setup = part.setup or next(filled, "")
    if not part.entry_point and "entry_point" in columns.names:
        part.entry_point = "entry_point"
    if part.entry_point and not part.starter:  # As in HumanEval, whose prompts begin the function.
        cells = columns.sample[0].cells
        start = rf"^def {re.escape(str(cells.get(part.entry_point)))}\("
        text = str(cells.get(prompt))
        is_code = re.match(r"\s*(def|import|from|class|[A-Z_]+ =) ", text)
        part.starter = prompt if is_code and re.search(start, text, re.MULTILINE) else ""


def _require_columns(manifest: Manifest, columns: Columns) -> None:
    tasks, plan = manifest.tasks, manifest.verifier.plan
    assert plan
    for name in plan.fields():
        if not any(column.startswith(f"{name}.") for column in columns.names):
            columns.require([name], "")
    for name in plan.fields(verifiers.HIDDEN_FIELDS):
        if name in (*tasks.shown, tasks.split, *tasks.public):
            raise BadTable(f"The column {name!r} is the verifier's, and players would see it.")
    try:
        vetting.check_fit(plan, manifest)
    except ValueError as error:
        raise BadTable(f"{error}.") from None
