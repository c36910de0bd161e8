"""Where an OpenEnv package keeps its app, told from its files."""

import re
from pathlib import PurePosixPath

from ..base import Unfit, Upload

SPEC = "openenv.yaml"
DISTRIBUTIONS = ("openenv", "openenv-core")  # The second was its name up to 0.3.0.
_USUAL = "server/app.py"
_ENTRY = re.compile(r"[\w.-]+:\w+")


def homes(upload: Upload) -> list[PurePosixPath]:
    """The folders that hold an environment. A wheel seldom keeps its openenv.yaml."""
    if SPEC in upload.paths:
        return [PurePosixPath()]
    found = [PurePosixPath(path).parent for path in upload.paths if path.endswith(f"/{SPEC}")]
    if found or not upload.requires.keys() & DISTRIBUTIONS:
        return found
    apps = (path for path in upload.paths if f"/{path}".endswith(f"/{_USUAL}"))
    return [PurePosixPath(path).parent.parent for path in apps]


def entry(upload: Upload, declared: str) -> str:
    """As `module:attribute`, from the top of the upload or else in a dependency."""
    if declared in upload.paths and declared.endswith(".py"):
        return f"{declared.removesuffix('.py').replace('/', '.')}:app"
    if declared and not _ENTRY.fullmatch(declared):
        raise Unfit(f"`entry` is {declared!r}. It must name the app, as 'server.app:app' does.")
    if declared:
        return declared
    if len(found := homes(upload)) != 1:
        trouble = f"It holds {len(found)} environments" if found else f"It has no {SPEC}"
        raise Unfit(f"{trouble}. Name the app with `entry`, such as 'server.app:app'.")
    return _app_in(upload, found[0])


def field(spec: str, key: str) -> str:
    """One of openenv.yaml's, which are flat. The hub's side has no YAML parser."""
    found = re.search(rf"""^{key}:[ \t]*["']?([^\s"'#]+)""", spec, re.MULTILINE)
    return found[1] if found else ""


def _app_in(upload: Upload, home: PurePosixPath) -> str:
    named = field(upload.text(str(home / SPEC)), "app") or "server.app"
    module, _, attribute = named.partition(":")
    parts = module.split(".")
    for start in range(len(parts)):  # Some name it from the top of their repository.
        path = home.joinpath(*parts[start:])
        if f"{path}.py" in upload.paths or f"{path}/__init__.py" in upload.paths:
            return f"{'.'.join(path.parts)}:{attribute or 'app'}"
    raise Unfit(f"Its app is {named}, and it has no {home.joinpath(*parts)}.py.")
