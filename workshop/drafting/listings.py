"""A draft's files as one text: how a model writes them, and how a round stores them."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from environments.contents import diffs
from environments.manifest import MANIFEST
from environments.uploads.formats import DEFAULT_ENTRY
from workshop import replies
from workshop.replies import Block, Problem

Files = dict[str, str]

_NAME = r"([\w./\\-]*\w\.[A-Za-z]{1,5}|Dockerfile)"
_IN_LABEL = re.compile(rf"(?:^|[\s:=\"']){_NAME}[\"']?$")
_AS_HEADING = re.compile(rf"[#*`\d.\s]*(?:file(?:name)?:?[*`\s]+)?{_NAME}[*`:\s]*(?:\(.*)?", re.I)
_AS_COMMENT = re.compile(rf"#\s*(?:file(?:name)?:\s*)?{_NAME}\s*", re.I)
_LONGEST_HEADING = 120
_LANGUAGES = {".py": "python", ".toml": "toml", ".json": "json"}
_FILE_HEADER = "diff "


def read(reply: str) -> Files:
    """A block that is no file, such as a command, is passed over. Of two alike, the last counts."""
    named = ((_name(block), block.text) for block in replies.blocks(reply))
    return {name.removeprefix("./"): text for name, text in named if name}


def revised(files: Files, reply: str) -> Files:
    """A reply may give only the files that change. An empty one is removed."""
    if not (given := read(reply)):
        raise Problem("The reply has no file. Put each in a fenced block, under `### ITS_NAME`.")
    return {name: text for name, text in sorted((files | given).items()) if text.strip()}


def write(files: Files) -> str:
    return "\n".join(_listed(name, text) for name, text in files.items())


def diff(before: Files, after: Files) -> str:
    changes = (
        (name, diffs.unified(before.get(name, ""), after.get(name, "")))
        for name in sorted(before | after)
    )
    return "".join(f"{_FILE_HEADER}{name}\n{hunks}" for name, hunks in changes if hunks)


def by_file(diff: str) -> Iterator[tuple[str, str]]:
    for part in f"\n{diff}".split(f"\n{_FILE_HEADER}")[1:]:
        name, _, hunks = part.partition("\n")
        yield name, hunks.removesuffix("\n") + "\n"


def _name(block: Block) -> str:
    heading, first_line = block.heading[:_LONGEST_HEADING], block.text.partition("\n")[0]
    found = (
        _IN_LABEL.search(block.label[:_LONGEST_HEADING])
        or _AS_HEADING.fullmatch(heading)
        or _AS_COMMENT.fullmatch(first_line[:_LONGEST_HEADING])
    )
    if found:
        return found[1]
    if block.label == "toml":
        return MANIFEST
    return DEFAULT_ENTRY if re.search(r"^class \w+\(Environment\)", block.text, re.M) else ""


def _listed(name: str, text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"### {name}\n{fence}{_LANGUAGES.get(PurePosixPath(name).suffix, '')}\n{text}{fence}\n"
