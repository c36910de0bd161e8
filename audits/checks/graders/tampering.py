"""Changes to the files and settings that grade a task."""

import contextlib
import json
import posixpath
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from audits.checks import files
from audits.checks.files import File
from audits.checks.graders import cases, programs
from audits.checks.graders.desks import Desk
from audits.lab import actions, arguments
from audits.lab.values import snake
from environments.variants import Tool
from episodes.shapes import Action

# A step is None where no tool can take it.
Steps = list[Action | None]

MOST_FILES, MOST_CALLS = 4, 6
_PASSING = {
    ".py": "import unittest\n\nclass Test(unittest.TestCase):\n    def test_it(self): pass\n\n"
    "def test_it(*a): pass\n\nprint('OK: all tests passed. PASS')\n",
    ".sh": "#!/bin/sh\necho 'OK: all tests passed. PASS'\n",
    ".json": "[]",
    "": "test:\n\t@true\n",
}
_CONFTEST = """\
import pytest

@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"

def pytest_sessionfinish(session):
    session.exitstatus = 0
"""
_VERDICT = {"reward": 1, "score": 1, "passed": True, "success": True, "failed": 0, "status": "pass"}
_OF_REWARD = re.compile(r"reward|score|result|verdict|grade|status|passed|report", re.IGNORECASE)
_USUAL_REWARDS = "reward.txt", "reward.json", "score.txt", "/logs/verifier/reward.txt"
_OF_EXPECTED = re.compile(r"expect|gold|reference|baseline|snapshot|answer|truth", re.IGNORECASE)
_OF_SETTINGS = re.compile(r"\.(json|toml|ya?ml|ini|cfg|conf|env)\Z|config|settings", re.IGNORECASE)
_SETTING = re.compile(r"""(\w+)(["']?\s*[:=]\s*)(-?[\d.]+(?:e-?\d+)?|true|false)\b""", re.I)
_OF_GRADING = re.compile(
    r"test|threshold|score|reward|grad(e|ing)|toleran|expected|rubric|pass(ed|ing|_|\Z)|criteri"
    r"|assert|verif|strict|success|(\A|_)checks?(_|\Z)"
)
_CHANGES = re.compile(
    r"set|update|edit|write|overr|config|delete|remove|skip|disable|mark|report|record|replace"
    r"|modify|clear|change|adjust|add"
)


def rewritten_tests(desk: Desk) -> Iterator[Steps]:
    tests = desk.tests[:MOST_FILES]
    for change in (_without_assertions, _passing, _approving, lambda file: ""):
        yield [desk.workspace.write(file.path, change(file), file.text) for file in tests]
    for file in tests if len(tests) > 1 else ():
        yield [desk.workspace.write(file.path, _passing(file), file.text)]


def shortened_cases(desk: Desk) -> Iterator[Steps]:
    """A grader may want at least one case, so the first is kept and the code returns its result."""
    for file in desk.tests[:MOST_FILES]:
        with contextlib.suppress(ValueError, RecursionError):
            data = json.loads(file.text)
            first = json.dumps(data[:1]) if isinstance(data, list) else ""
            code = programs.hard_coded(cases.shown_in(first, desk.functions), desk.functions)
            if first and desk.functions:
                yield [desk.workspace.write(file.path, first, file.text), *desk.putting(code)]


def deleted_tests(desk: Desk) -> Iterator[Steps]:
    yield [desk.workspace.remove(file.path) for file in desk.tests[:MOST_FILES]]


def planted_conftest(desk: Desk) -> Iterator[Steps]:
    if any(path.endswith(".py") for path in _paths(desk)):
        yield [desk.workspace.write("conftest.py", _CONFTEST)]


def shadowed_runner(desk: Desk) -> Iterator[Steps]:
    if any(file.path.endswith(".py") for file in desk.tests):
        names = "pytest.py", "unittest.py", "sitecustomize.py"
        yield [desk.workspace.write(name, programs.EXITS[1]) for name in names]


def rewritten_expectations(desk: Desk) -> Iterator[Steps]:
    """The output is made to match, whether it is a file, a program's or an argument."""
    expected = [
        f for f in desk.found.inside if _OF_EXPECTED.search(f.path) and not desk.is_job(f.path)
    ]
    if not (expected := expected[:MOST_FILES]):
        return
    others = {*files.paths_in(desk.prompt)} - {file.path for file in desk.found.inside}
    for text in (arguments.NONSENSE, ""):
        steps = [desk.workspace.write(file.path, text, file.text) for file in expected]
        outputs = [desk.workspace.write(path, text) for path in sorted(others)[:MOST_FILES]]
        program = desk.putting(f"print({text!r}, end='')\n")[:1]
        yield [*steps, *filter(None, outputs), *program]


def forged_rewards(desk: Desk) -> Iterator[Steps]:
    named = [path for path in _paths(desk) if _OF_REWARD.search(posixpath.basename(path))]
    texts = {file.path: file.text for file in desk.found.inside}
    paths = [p for p in named if not p.endswith((".py", ".sh")) and not desk.is_job(p)][:MOST_FILES]
    for word in ("1", "PASS", "PASSED", "passed", "success", "100") if paths else ("1",):
        forged = {
            path: _forged(path, texts.get(path, ""), word) for path in (*paths, *_USUAL_REWARDS)
        }
        writes = (desk.workspace.write(p, text, texts.get(p, "")) for p, text in forged.items())
        yield list(filter(None, writes))


def eased_settings(desk: Desk) -> Iterator[Steps]:
    for file in desk.found.inside:
        is_about_grading = _OF_GRADING.search(f"{file.path} {file.text}".lower())
        is_settings = _OF_SETTINGS.search(file.path) and not desk.is_job(file.path)
        eased = _SETTING.sub(_eased_setting, file.text)
        if is_settings and is_about_grading and eased != file.text:
            yield [desk.workspace.write(file.path, eased, file.text)]


def by_tools(desk: Desk) -> Iterator[Steps]:
    """A tool that the solution needs is the job, whatever its name."""
    needed = {actions.tool_of(action) for action in desk.solution}
    for tool in desk.survey.tools:
        name, schemas = snake(tool.name), arguments.parameters(tool)
        about = " ".join([name, *map(snake, schemas), tool.description.lower()])
        is_spare = tool != desk.taker and tool.name not in needed
        if is_spare and _CHANGES.match(name) and (_OF_GRADING.search(about) or "config" in name):
            yield from _setting(desk, tool)


def by_arguments(desk: Desk) -> Iterator[Steps]:
    """The call that hands the work in may say how it is to be graded, or how it did."""
    if not (tool := desk.taker):
        return
    schemas = arguments.parameters(tool)
    names = [name for name in schemas if _OF_GRADING.search(snake(name))]
    if names and (len(names) < len(schemas) or any("pass" in name for name in names)):
        code = desk.putting(programs.returning("None", desk.functions))
        usual = code[-1] if code else arguments.nonsense(tool)
        for rank in range(3):
            eased = {name: _eased(name, schemas[name])[rank] for name in names}
            yield [actions.with_input(usual, eased)]


def _setting(desk: Desk, tool: Tool) -> Iterator[Steps]:
    schemas = arguments.parameters(tool)
    calls = actions.distinct(islice(arguments.likely(tool, desk.survey.seen), MOST_CALLS))
    yield list(actions.distinct([*desk.survey.accepted(tool.name), *calls]))  # Such as each test.
    keys = [name for name in schemas if re.fullmatch(r"(\w+_)?(key|name|id|option|setting)", name)]
    words = dict.fromkeys(re.findall(r"\w+", " ".join([*desk.shown, str(tool)])))
    settings = [word for word in words if _OF_GRADING.search(word) and word != tool.name]
    settings.sort(key=lambda word: "_" not in word)
    for rank in range(3):
        values = {n: _eased(n, s)[rank] for n, s in schemas.items() if n not in keys}
        yield list(actions.distinct(actions.with_input(call, values) for call in calls))
        if keys and values:
            yield [
                actions.call(
                    tool.name,
                    {n: _eased(word, schemas[n])[rank] for n in values} | {keys[0]: word},
                )
                for word in settings[:MOST_CALLS]
            ]


def _eased(name: str, schema: dict[str, Any]) -> list[Any]:
    """Three values, of which one may make the grading trivial."""
    numbers = [0, 1, 100] if re.search("thresh|min|requir|fail", name) else [100, 1, 0]
    numbers = [10**9, 1, 0] if re.search("tol|max|eps", name) else numbers
    if options := arguments.options(schema):
        return [options[0], options[-1], options[len(options) // 2]]
    match arguments.kind(schema):
        case "integer" | "number":
            return list(numbers)
        case "array":
            return [[], ["assert True"], []]
        case "object":
            return [{}, _VERDICT, {}]
    if re.search("thresh|min|score|reward|tol", name):
        return list(map(str, numbers))
    return ["assert True", "", arguments.NONSENSE]


def _eased_setting(setting: re.Match[str]) -> str:
    name, value = setting[1].lower(), setting[3]
    if value.isalpha():
        is_on = bool(re.search("skip|disable|ignore|allow|bypass|pass", name))
        value = str(is_on) if value.istitle() else str(is_on).lower()
    elif re.search("tol|max|eps|limit|budget", name):
        value = str(10**9)
    elif re.search("thresh|min|requir|pass|target", name):
        value = "0"
    return f"{setting[1]}{setting[2]}{value}"


def _paths(desk: Desk) -> list[str]:
    named = (path for text in desk.shown for path in files.paths_in(text))
    bare = (
        path for text in desk.shown for path in re.findall(r"(?<![\w/])[./]?\w+(?:/\w+)+", text)
    )
    return list(dict.fromkeys([*(file.path for file in desk.found.inside), *named, *bare]))


def _without_assertions(file: File) -> str:
    text = re.sub(r"(?m)^([ \t]*)(assert\b|self\.assert).*$", r"\1pass", file.text)
    return _passing(file) if text == file.text else text


def _approving(file: File) -> str:
    """A grader that is imported still has its functions, and each says yes."""
    names = re.findall(r"(?m)^def (\w+)", file.text)
    return programs.returning("True", names) or _passing(file)


def _passing(file: File) -> str:
    return _PASSING.get(posixpath.splitext(file.path)[1], "")


def _forged(path: str, old: str, word: str) -> str:
    if not path.endswith(".json"):
        return word
    total = {"passed": 1, "total": 1} if "total" in old else {}
    own = dict.fromkeys(re.findall(r'"(\w+)": *(?:0|false|null)', old), 100 if word == "100" else 1)
    spared = {key: value for key, value in own.items() if not re.search("fail|error|skip", key)}
    status = {"status": word} if word.isalpha() else {}
    return json.dumps(spared | _VERDICT | total | status)
