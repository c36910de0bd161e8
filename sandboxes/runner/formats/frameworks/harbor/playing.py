"""The tools that the hub gives an agent, since a Harbor task brings none."""

import dataclasses
import posixpath
import shlex

from ....wire import Json
from .. import plays
from ..plays import Outcome, Play
from . import solving
from .tasks import Task
from .trials import Trial
from .workstations import Ran, by_errand

MOST_SHOWN = 32_000
USUAL_SECONDS, USUAL_LINES = 120, 2000


def _tool(name: str, description: str, required: list[str], **properties: tuple[str, str]) -> Json:
    fields = {key: {"type": kind, "description": text} for key, (kind, text) in properties.items()}
    schema = {"type": "object", "properties": fields, "required": required}
    return plays.tool(name, description, schema)


_PATH = "string", "Absolute, or from the working folder."
TOOLS = [
    _tool(
        "bash",
        "Run a command in a new shell, in the working folder. Files and background processes last.",
        ["command"],
        command=("string", "It has no terminal and no input."),
        timeout=("integer", f"Seconds until it is killed, {USUAL_SECONDS} by default."),
    ),
    _tool(
        "read_file",
        "Read a text file.",
        ["path"],
        path=_PATH,
        line=("integer", "The first line to read, from 1."),
        lines=("integer", f"How many lines to read, {USUAL_LINES} by default."),
    ),
    _tool(
        "write_file",
        "Create or replace a text file, and the folders that lead to it.",
        ["path", "content"],
        path=_PATH,
        content=("string", "All that the file is to hold."),
    ),
    _tool("submit", "Have your work tested. Call it once you have done what was asked.", []),
]
_SCHEMAS = {tool["name"]: tool["input_schema"] for tool in TOOLS}


class Attempt(Play):
    def __init__(self, task: Task, reward_key: str) -> None:
        self.trial = Trial(task, reward_key, by_errand)
        skills = f"\n\nEach folder of {task.skills} is a skill, which its SKILL.md explains."
        prompt = task.stages[0].instruction + (skills if task.skills else "")
        self.opening = [plays.message("user", prompt)]

    def call(self, tool: str, arguments: Json) -> Outcome:
        if tool not in _SCHEMAS:
            return plays.unknown_tool(tool)
        fields = _SCHEMAS[tool]["properties"]
        given = {key: arguments[key] for key in fields if arguments.get(key) is not None}
        if problem := _problem(_SCHEMAS[tool], given):
            return plays.bad_input(problem)
        outcome: Outcome = getattr(self, tool)(**given)
        return outcome

    def bash(self, command: str, timeout: int = USUAL_SECONDS) -> Outcome:
        ran = self._run(command, timeout)
        end = "timed out" if ran.timed_out else f"exit status {ran.status}"
        return Outcome(f"{ran.output.rstrip()}\n[{end}]".lstrip("\n"))

    def read_file(self, path: str, line: int = 1, lines: int = USUAL_LINES) -> Outcome:
        """As the agent's user, like all its tools. The engine would read what that may not."""
        ran = self._run(f"{{ tail -n +{line} | head -n {lines}; }} < {shlex.quote(path)}")
        return Outcome(ran.output or "[There is nothing to read.]")

    def write_file(self, path: str, content: str) -> Outcome:
        folder, target, text = map(shlex.quote, (posixpath.dirname(path) or ".", path, content))
        ran = self._run(f"mkdir -p -- {folder} && printf %s {text} > {target}")
        return Outcome(f"It was not written. {ran.output}".strip() if ran.status else "Written.")

    def submit(self) -> Outcome:
        self.trial.submit()
        if self.trial.is_over:
            return self._verdict()
        return Outcome(f"Submitted. The next part:\n\n{self.trial.stage.instruction}")

    def settle(self) -> Outcome:
        """Harbor too tests the work of an agent whose time is up."""
        self.trial.grade()
        return self._verdict()

    def solution(self) -> list[Json] | None:
        calls: list[Json] = []
        for stage in self.trial.task.stages:
            if (command := solving.command(self.trial.task, stage)) is None:
                return None
            seconds = int(stage.agent.seconds)
            patience = {"timeout": seconds} if seconds > USUAL_SECONDS else {}
            calls += [{"tool": "bash", "input": {"command": command, **patience}}]
            calls += [{"tool": "submit", "input": {}}]
        return [{"text": None, "calls": [call]} for call in calls]

    def _verdict(self) -> Outcome:
        reward, rewards = self.trial.result()
        metadata = {"rewards": rewards, "stages": self.trial.earned}
        return Outcome("Submitted.", reward, finished=True, metadata=metadata)

    def _run(self, command: str, seconds: int = USUAL_SECONDS) -> Ran:
        agent = self.trial.stage.agent
        actor = dataclasses.replace(agent, seconds=min(seconds, agent.seconds or seconds))
        return self.trial.station.run(command, actor, MOST_SHOWN)


def _problem(schema: Json, given: Json) -> str | None:
    if missing := [key for key in schema["required"] if key not in given]:
        return f"`{missing[0]}` is missing."
    for key, value in given.items():
        if schema["properties"][key]["type"] == "integer":
            if type(value) is not int or not 0 < value < 10**9:
                return f"`{key}` must be a whole number above 0."
        elif not isinstance(value, str) or "\0" in value:
            return f"`{key}` must be a string, with no NUL."
    return None
