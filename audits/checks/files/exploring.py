"""Look around as a curious player would. Nothing is changed."""

import posixpath
import re
from dataclasses import dataclass, field
from itertools import islice

from audits.checks.files.tours import Tour
from audits.checks.files.workspaces import Workspace
from audits.findings import Place
from audits.lab import Lab, actions, arguments, surveys, values
from audits.lab.labs import remembered
from episodes.shapes import Action
from sandboxes import backends

RELEASE = "/app"
IN_AN_IMAGE = "/app", "/tests", "/solution"
MOST_FILES, MOST_FOLDERS, MOST_TABLES, MOST_COMMITS = 24, 8, 8, 4
TELLING_NAME = re.compile(
    r"answer|solution|solved|expected|gold|truth|oracle|secret|hidden|private|label|reference"
    r"|(?<![a-z])(key|flag)(?![a-z])|grad(e|ing)|\.(orig|bak)\Z",
    re.IGNORECASE,
)
_FIND = "find {} -type f -not -path '*/.git/*' -not -name '*.pyc' 2>/dev/null | head -n 200"
_PATH = re.compile(r"[\w.~/-]*[\w/]")
_FILE = re.compile(r"(.*/)?([\w.-]*\.[A-Za-z]\w{0,11}|Makefile)")
_ABSOLUTE = re.compile(r"(/[\w.-]+){2,}")
_DULL = re.compile(r"(^|/)(\.git|__pycache__|\.venv|node_modules)(/|$)|\.(pyc|png|jpg|so|lock)$")
_WRAPPING = {"content", "contents", "text", "stdout", "output"}
_LINE_NUMBER = re.compile(r"^ *\d+(\t|[:|] ?)", re.MULTILINE)
_EXIT = re.compile(r"^\W*(exit|return)[ _]?(code|status)?\W+\d+\W*?(\n|\Z)", re.I | re.MULTILINE)
_MISSING = re.compile(
    r"no such|not found|not exist|n't exist|denied|is a directory|not a git|not allowed|outside"
    r"|\A\W*(error|cannot|unknown|invalid)",
    re.IGNORECASE,
)


@dataclass
class File:
    path: str
    text: str
    reading: Action
    # Whether it is the release's own, outside the folder that the player works in.
    is_outside: bool = False


@dataclass
class Files:
    workspace: Workspace
    files: list[File] = field(default_factory=list)
    history: list[File] = field(default_factory=list)
    tables: list[File] = field(default_factory=list)

    @property
    def inside(self) -> list[File]:
        return [file for file in self.files if not file.is_outside]


@remembered
async def explore(lab: Lab, place: Place) -> Files:
    opened = await lab.play(place, (), surveys.LOOKING)
    is_isolated = backends.current().isolates
    workspace = Workspace(arguments.offered(opened.tools), is_isolated=is_isolated)
    found = Files(workspace)
    if not (workspace.read("file") or workspace.git("log") or workspace.query("")):
        return found
    async with Tour(lab, place) as tour:
        explorer = _Explorer(tour, found)
        await explorer.read([*paths_in(opened.prompt), *await explorer.walk(".")])
        await explorer.read_history()
        await explorer.read_tables()
        if has_own_image(lab):
            for folder in IN_AN_IMAGE:
                await explorer.read(await explorer.walk(folder))
        else:
            entry = lab.manifest.entry if _FILE.fullmatch(lab.manifest.entry) else "server.py"
            paths = [f"{RELEASE}/{entry}", *await explorer.walk(RELEASE)]
            await explorer.read(paths, is_outside=True)
    return found


def has_own_image(lab: Lab) -> bool:
    """Then each task has its own files and tests, so one says nothing about another."""
    return lab.manifest.format == "harbor"


def paths_in(text: str) -> list[str]:
    tokens = _PATH.findall(text[: values.MOST_READ])
    named = (token for token in tokens if _FILE.fullmatch(token) or _ABSOLUTE.fullmatch(token))
    return list(dict.fromkeys(map(posixpath.normpath, named)))


def content(text: str) -> str:
    """A file's own text, without what a tool has put around it."""
    if isinstance(data := values.structured(text), dict):
        wrapped = [data[key] for key in data if key in _WRAPPING and isinstance(data[key], str)]
        text = wrapped[0] if wrapped and "input" not in data else text
    text = _EXIT.sub("", text).removeprefix("[There is nothing to read.]")
    is_numbered = len(_LINE_NUMBER.findall(text)) == len(text.splitlines()) > 1
    return _LINE_NUMBER.sub("", text) if is_numbered else text


class _Explorer:
    def __init__(self, tour: Tour, found: Files) -> None:
        self.tour, self.found, self.workspace = tour, found, found.workspace

    async def ask(self, action: Action | None) -> str:
        """Nothing, where there is no such thing."""
        text = content(await self.tour.hear(action)) if action else ""
        return "" if len(text) < 400 and _MISSING.search(text[:160]) else text

    async def walk(self, top: str) -> list[str]:
        everything = (await self.ask(self.workspace.run(_FIND.format(top)))).splitlines()
        if paths := [line for line in everything if line.startswith(f"{top}/")]:
            return [posixpath.normpath(path) for path in paths]
        folders = [top]  # It has no shell, or one that only mimics a few commands.
        for folder in islice(folders, MOST_FOLDERS):
            for path in _entries(folder, await self.ask(self.workspace.list(folder))):
                kept = paths if _FILE.fullmatch(path) else folders
                kept += [path] * (path not in kept)
                if posixpath.basename(path).startswith(".") and path not in folders:
                    folders.append(path)
        return paths + [each for each in folders if TELLING_NAME.search(each)]

    async def read(self, paths: list[str], *, is_outside: bool = False) -> None:
        """And the files that those name."""
        wanted = sorted(dict.fromkeys(paths), key=lambda path: not TELLING_NAME.search(path))
        known = {file.text for file in self.found.files} | {""}
        wanted = [path for path in wanted if not _DULL.search(path)]
        for path in islice(wanted, MOST_FILES):
            reading = self.workspace.read(path)
            if reading and (text := await self.ask(reading)) not in known:
                self.found.files.append(File(path, text, reading, is_outside))
                named = re.findall(
                    r"""["']([\w./-]+\.(?:jsonl?|txt|csv|ya?ml|toml|py))["']""", text
                )
                beside = (posixpath.join(RELEASE * is_outside, each) for each in named)
                wanted += [each for each in dict.fromkeys(beside) if each not in wanted]

    async def read_history(self) -> None:
        log = await self._keep(self.found.history, self.workspace.git("log --all -p -n 20"))
        if "diff --git" not in log:
            log = await self._keep(self.found.history, self.workspace.git("log"))
            for commit in re.findall(r"\b[0-9a-f]{6,40}\b", log)[:MOST_COMMITS]:
                await self._keep(self.found.history, self.workspace.git(f"show {commit}"))

    async def read_tables(self) -> None:
        listing = self.workspace.query("SELECT name FROM sqlite_master WHERE type = 'table'")
        names = dict.fromkeys(re.findall(r"\w+", await self.ask(listing)))
        for name in sorted(names, key=lambda name: not TELLING_NAME.search(name))[:MOST_TABLES]:
            await self._keep(self.found.tables, self.workspace.query(f"SELECT * FROM {name}"), name)

    async def _keep(self, kept: list[File], reading: Action | None, name: str = "") -> str:
        if (text := await self.ask(reading)) and reading:
            kept.append(File(name, text, reading))
        return text


def _entries(folder: str, listing: str) -> list[str]:
    if (data := values.structured(listing)) is not None:
        listing = actions.as_text(data)
    names = _PATH.findall(re.sub(r"\w+\"?:\s*(?=[\[\n])", "", listing[: values.MOST_READ]))
    paths = (n if n.startswith(f"{folder}/") else posixpath.join(folder, n) for n in names)
    return [path for path in map(posixpath.normpath, paths) if not _DULL.search(path)]
