"""A task's solution as a command that an agent could give, for audits to play."""

import posixpath
import re
import shlex

from .archives import kept_files
from .tasks import SOLVE, Stage, Task

MOST_BYTES = 200_000
# An agent that is not root cannot write to /solution, where Harbor puts it.
FOLDER = "/tmp/.solution"
_USUAL_FOLDER = re.compile(r"(?<![\w./})~-])/solution(?![\w.-])")
_STANDS_ALONE = re.compile(r"(?!#!(?!.*\b(ba)?sh\b))(?![\s\S]*(\$\{?0|BASH_SOURCE|\bapt))")


def command(task: Task, stage: Stage) -> str | None:
    """None if it has no solution, or one that is too large or not text."""
    if not (texts := _texts(stage)):
        return None
    variables = task.solving.variables()
    if [*texts] == [SOLVE] and not variables and _STANDS_ALONE.match(texts[SOLVE]):
        return texts[SOLVE]
    lines = []
    for name, text in texts.items():
        path, moved = posixpath.join(FOLDER, name), _USUAL_FOLDER.sub(FOLDER, text)
        folder, path, moved = map(shlex.quote, (posixpath.dirname(path), path, moved))
        lines.append(f"mkdir -p {folder} && printf %s {moved} > {path} && chmod +x {path}")
    variables = {"DEBIAN_FRONTEND": "noninteractive"} | variables
    given = shlex.join(f"{name}={value}" for name, value in variables.items())
    return "\n".join([*lines, f"export {given}", f"{FOLDER}/{SOLVE}"])


def _texts(stage: Stage) -> dict[str, str]:
    if not (top := stage.solution):
        return {}
    paths = kept_files(top)
    if sum(path.stat().st_size for path in paths) > MOST_BYTES:
        return {}
    try:
        texts = {path.relative_to(top).as_posix(): path.read_bytes().decode() for path in paths}
    except UnicodeDecodeError:
        return {}
    return {} if any("\0" in text for text in texts.values()) else texts
