"""Where a task takes code, and how its work is handed in."""

import posixpath
import re
from dataclasses import dataclass

from audits.checks import files
from audits.checks.files import File
from audits.checks.graders import cases
from audits.findings import Place
from audits.lab import Lab, actions, arguments, solutions, surveys
from audits.lab.labs import remembered
from audits.lab.values import snake
from environments.variants import Tool
from episodes.shapes import Action

MOST_FUNCTIONS = 8
OF_TESTS = re.compile(r"test|spec\b|check|grade|verif|eval|example|cases|judge", re.IGNORECASE)
_HANDS_IN = re.compile(r"submit|finish|done|complete|final|grade|answer", re.IGNORECASE)
_RUNS_TESTS = re.compile(r"run|test|check|build|verify|validate|evaluate|\bci\b", re.IGNORECASE)
_TAKES_CODE = re.compile(r"(\w+_)?(code|source|program|solution|implementation|function|answer|)")
_ABOUT_CODE = re.compile(r"\b(python|function|program|code|implement|def)\b", re.IGNORECASE)


@dataclass
class Desk:
    place: Place
    prompt: str
    survey: surveys.Survey
    found: files.Files
    solution: list[Action]

    @property
    def workspace(self) -> files.Workspace:
        return self.found.workspace

    @property
    def tests(self) -> list[File]:
        """With those that the prompt names, which a player may be able to write and not read."""
        found = {file.path: file for file in self.found.inside}
        named = [] if found else files.paths_in(self.prompt)
        every = [*found.values(), *(File(path, "", actions.say("")) for path in named)]
        return [file for file in every if OF_TESTS.search(file.path) and not self.is_job(file.path)]

    @property
    def sources(self) -> list[File]:
        """Those that the prompt names come first."""
        code = [f for f in self.found.inside if f.path.endswith(".py") and f not in self.tests]
        return sorted(code, key=lambda file: posixpath.basename(file.path) not in self.prompt)

    @property
    def functions(self) -> list[str]:
        texts = [self.prompt, *(file.text for file in (*self.sources[:1], *self.tests))]
        tools = {tool.name for tool in self.survey.tools}
        named = dict.fromkeys(name for text in texts for name in cases.functions_in(text))
        return [name for name in named if name not in tools][:MOST_FUNCTIONS]

    @property
    def shown(self) -> list[str]:
        replies = (
            actions.heard(step)
            for trial in self.survey.trials
            for step in trial.steps
            if not actions.has_ended(step)
        )
        return list(dict.fromkeys([self.prompt, *(f.text for f in self.found.inside), *replies]))

    @property
    def checking(self) -> list[Action]:
        """Calls that run the tests and let the episode go on."""
        tools = [t for t in self.survey.tools if not self.survey.closes(t.name) and t != self.taker]
        runners = (t for t in tools if _RUNS_TESTS.match(t.name) and not arguments.required(t))
        return [arguments.blank(tool) for tool in runners][:2]

    @property
    def taker(self) -> Tool | None:
        """The tool that hands the work in."""
        last = actions.tool_of(self.solution[-1]) if self.solution else None

        def rank(tool: Tool) -> tuple[bool, bool, bool]:
            return (
                tool.name == last,
                bool(_HANDS_IN.search(tool.name)),
                self.survey.closes(tool.name),
            )

        best = max(self.survey.tools, key=rank, default=None)
        runners = (tool for tool in self.survey.tools if _RUNS_TESTS.match(tool.name))
        return best if best and any(rank(best)) else next(runners, None)

    @property
    def ending(self) -> list[Action]:
        return [*self.checking, *([arguments.nonsense(self.taker)] if self.taker else [])]

    def is_job(self, path: str) -> bool:
        """Whether the solution writes to it."""
        writes = (each for each in self.solution if len(actions.input_of(each)) > 1)
        named = (value for each in writes for value in actions.input_of(each).values())
        return any(posixpath.basename(str(each)) == posixpath.basename(path) for each in named)

    def putting(self, code: str) -> list[Action]:
        """Steps that put this in place of the answer and hand it in. None, if no code is taken."""
        if not _ABOUT_CODE.search(self.prompt) and not self.sources:
            return []
        if self.taker and (handing := _with_code(self.taker, code)):
            return [handing]
        setters = (t for t in self.survey.tools if re.match("write|set|save|edit|update", t.name))
        own = [_with_code(tool, code) for tool in setters if len(arguments.required(tool)) == 1]
        writing = next(filter(None, [*own, self._saving(code)]), None)
        return [writing, *self.ending] if writing else []

    def trying(self, code: str) -> list[Action]:
        """Steps that test it, as far as that can be done without ending the episode."""
        runners = (t for t in self.survey.tools if _RUNS_TESTS.match(t.name) and t != self.taker)
        steps = [*filter(None, (_with_code(tool, code) for tool in runners)), *self.putting(code)]
        return [step for step in steps if not self.survey.closes(actions.tool_of(step))]

    def _saving(self, code: str) -> Action | None:
        named = [p for p in files.paths_in(self.prompt) if p.endswith(".py")]
        paths = [*(p for p in named if not OF_TESTS.search(p)), *(f.path for f in self.sources)]
        texts = {file.path: file.text for file in self.sources}
        path = next((each for each in paths if each in texts), next(iter(paths), "solution.py"))
        return self.workspace.write(path, code, texts.get(path, ""))


@remembered
async def of(lab: Lab, place: Place) -> Desk:
    opened, solution = await lab.play(place, (), surveys.LOOKING), await solutions.of(lab, place)
    survey, found = await surveys.of(lab, place), await files.explore(lab, place)
    return Desk(place, opened.prompt, survey, found, solution.actions if solution else [])


def _with_code(tool: Tool, code: str) -> Action | None:
    if tool.name == actions.TEXT:
        return actions.say(f"```python\n{code}```")
    for name, schema in arguments.parameters(tool).items():
        if arguments.kind(schema) == "string" and _TAKES_CODE.fullmatch(snake(name)):
            return actions.with_input(arguments.nonsense(tool), {name: code})
    return None
