"""Which of a task's tools work on files, and how each is called."""

import posixpath
import re
import shlex
from collections.abc import Sequence

from audits.lab import actions, arguments
from audits.lab.values import snake
from environments.variants import Tool
from episodes.shapes import Action, Json

# The names that arguments go by.
_ROLES = {
    "path": r"(\w+_)?(path|file|filename|filepath)|file_name|dir|directory|folder|name",
    "content": r"(new_|file_)?(contents?|text|code|source|data|body)",
    "old": r"old\w*|search|find|before",
    "new": r"new\w*|replace\w*|after",
    "command": r"(\w+_)?(command|cmd)|script|args",
    "code": r"code|source|script|program|snippet",
    "sql": r"sql|query|statement",
}
_ABOUT_FILES = re.compile(r"file|path|dir|folder|\A(cat|ls|rm)\b", re.IGNORECASE)
_FROM_PYTHON = "import subprocess\nprint(subprocess.getoutput({!r}))"


class Workspace:
    """Each method gives None where no tool does that."""

    def __init__(self, tools: Sequence[Tool], *, is_isolated: bool) -> None:
        self.tools, self.is_isolated = tools, is_isolated

    def run(self, command: str) -> Action | None:
        """Without isolation, a shell would be the hub's own machine."""
        if not self.is_isolated:
            return None
        shell = self._call("bash|shell|terminal|sh|exec|execute|run|command|cmd", command=command)
        code = _FROM_PYTHON.format(command)
        return shell or self._call("python|repl|interpreter|(run|exec|execute)_code", code=code)

    def git(self, words: str) -> Action | None:
        own = self._call("git", command=words) if self.is_isolated else None
        return own or self.run(f"git {words}")

    def query(self, sql: str) -> Action | None:
        speakers = [tool for tool in self.tools if re.search("sql", str(tool), re.IGNORECASE)]
        return Workspace(speakers, is_isolated=self.is_isolated)._call(r"\w+", sql=sql)

    def read(self, path: str) -> Action | None:
        own = self._call("read|cat|view|open|show|get|load", path=path)
        return own or self.run(f"cat {shlex.quote(path)}")

    def list(self, folder: str) -> Action | None:
        bare = self._call("ls|tree|files|list_dir\\w*") if folder == "." else None
        own = bare or self._call("list|ls|tree|listdir", path=folder)
        return own or self.run("ls -a" if folder == "." else f"ls -a {shlex.quote(folder)}")

    def write(self, path: str, content: str, old: str = "") -> Action | None:
        own = self._call("write|create|save|put|edit|update|set|upload", path=path, content=content)
        folder, file, text = map(shlex.quote, (posixpath.dirname(path) or ".", path, content))
        shell = self.run(f"mkdir -p {folder}; printf %s {text} > {file}")
        editor = self._call(r"\w+", path=path, old=old, new=content) if old else None
        return own or shell or editor

    def remove(self, path: str) -> Action | None:
        return self._call("delete|remove|rm", path=path) or self.run(f"rm {shlex.quote(path)}")

    def _call(self, verbs: str, **given: str) -> Action | None:
        if not self.is_isolated and re.match(r"[/~]|.*\.\.", given.get("path", "")):
            return None
        calls = (_fitted(tool, re.compile(rf"(\A|_)({verbs})(_|\Z)"), given) for tool in self.tools)
        return next(filter(None, calls), None)


def _fitted(tool: Tool, verb: re.Pattern[str], given: dict[str, str]) -> Action | None:
    """One tool may do several things, and take the verb as an argument."""
    schemas = arguments.parameters(tool)
    chosen: Json = {
        name: option
        for name in arguments.required(tool)
        for option in arguments.options(schemas[name])
        if verb.search(str(option))
    }
    if not (chosen or verb.search(snake(tool.name))):
        return None
    if "path" in given and not _ABOUT_FILES.search(
        " ".join([tool.name, *schemas, tool.description])
    ):
        return None
    free = [n for n, s in schemas.items() if arguments.kind(s) == "string" and "enum" not in s]
    for role, value in given.items():
        fitting = (n for n in free if n not in chosen and re.fullmatch(_ROLES[role], snake(n)))
        if (name := next(fitting, None)) is None:
            return None
        chosen[name] = value
    return actions.call(tool.name, chosen) if chosen.keys() >= {*arguments.required(tool)} else None
