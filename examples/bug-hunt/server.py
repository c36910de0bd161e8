"""A coding task: fix one function, in a sandbox, against tests that it never holds."""

import bug_grading
import bug_tasks
from bug_workspace import COMMAND_SECONDS, Workspace
from openreward import AsyncOpenReward
from openreward.api.sandboxes.types import FileTransferError
from openreward.environments import Environment, JSONObject, Server, TextBlock, ToolOutput, tool
from pydantic import BaseModel, Field

FUNCTIONS = {"train": list(bug_tasks.SUBJECTS)[:-2], "test": list(bug_tasks.SUBJECTS)[-2:]}
SOLUTION = "solution.py"

PROMPT = """\
The function `{name}` in solution.py does not always do what its docstring says. Fix it.

`python3 examples.py` checks a few cases, which may not show the bug. When you call `submit`,
solution.py alone is run against hidden tests, and it has to pass them all."""


class Task(BaseModel):
    function: str
    bug: int


class File(BaseModel):
    path: str = Field(max_length=4096, description="Relative to the working folder, or absolute.")


class Writing(File):
    content: str


class Edit(File):
    old: str = Field(min_length=1, description="Text that occurs exactly once in the file.")
    new: str


class Command(BaseModel):
    command: str


def say(text: str) -> ToolOutput:
    return ToolOutput(blocks=[TextBlock(text=text)])


class BugHunt(Environment):
    def __init__(self, task_spec: JSONObject, secrets: dict[str, str] | None = None) -> None:
        super().__init__(task_spec)
        self.task = Task.model_validate(task_spec)
        self.client = AsyncOpenReward(api_key=(secrets or {}).get("api_key"))
        self.workspace = Workspace(self.client)

    @classmethod
    def list_splits(cls) -> list[str]:
        return list(FUNCTIONS)

    @classmethod
    def list_tasks(cls, split: str) -> list[JSONObject]:
        return [
            {"function": name, "bug": bug}
            for name in FUNCTIONS[split]
            for bug in range(len(bug_tasks.SUBJECTS[name].bugs))
        ]

    async def setup(self) -> None:
        name = self.task.function
        checks = [f"assert {name}(*{a!r}) == {e!r}" for a, e in bug_tasks.examples(name)]
        files = {
            SOLUTION: bug_tasks.buggy_source(name, self.task.bug),
            "examples.py": "\n".join([f"from solution import {name}\n", *checks, "print('ok')\n"]),
        }
        await self.workspace.start({path: text.encode() for path, text in files.items()})

    async def teardown(self) -> None:
        await self.workspace.stop()

    def get_prompt(self) -> list[TextBlock]:
        return [TextBlock(text=PROMPT.format(name=self.task.function))]

    @tool
    async def read(self, params: File) -> ToolOutput:
        """Show a text file."""
        try:
            return say((await self.workspace.read(params.path)).decode(errors="replace"))
        except FileTransferError as error:
            return say(str(error))

    @tool
    async def write(self, params: Writing) -> ToolOutput:
        """Create a file, or replace all that it holds."""
        return await self._save(params.path, params.content.encode())

    @tool
    async def edit(self, params: Edit) -> ToolOutput:
        """Replace one piece of text in a file."""
        try:
            content = await self.workspace.read(params.path)
        except FileTransferError as error:
            return say(str(error))
        if (count := content.count(params.old.encode())) != 1:
            return say(f"That text occurs {count} times, and must occur once.")
        edited = content.replace(params.old.encode(), params.new.encode())
        return await self._save(params.path, edited)

    @tool
    async def bash(self, params: Command) -> ToolOutput:
        """Run a command in the working folder. There is no network."""
        result = await self.workspace.run(params.command)
        end = f"stopped after {COMMAND_SECONDS} seconds" if result.timed_out else result.return_code
        return say(f"{result.output}\n[exit: {end}]".lstrip("\n"))

    @tool
    async def submit(self) -> ToolOutput:
        """Run the hidden tests on solution.py. This ends the episode."""
        try:
            solution = await self.workspace.read(SOLUTION)
        except FileTransferError:
            solution = b""
        await self.workspace.stop()
        success = await bug_grading.passes(self.client, self.task.function, solution)
        return ToolOutput(
            blocks=[TextBlock(text="The hidden tests pass." if success else "Some tests fail.")],
            reward=float(success),
            finished=True,
            metadata={"success": success},
        )

    def solution(self) -> list[tuple[str, JSONObject]]:
        fix = {"path": SOLUTION, "content": bug_tasks.right_source(self.task.function)}
        return [("write", fix), ("submit", {})]

    async def _save(self, path: str, content: bytes) -> ToolOutput:
        result = await self.workspace.write(path, content)
        return say(f"Not saved. {result.output}" if result.return_code else "Saved.")


if __name__ == "__main__":
    Server([BugHunt]).run(host="127.0.0.1")
