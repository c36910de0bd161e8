"""Show a sandbox a Python installation other than the hub's own."""

from pathlib import Path

from django.conf import settings

from sandboxes.runner.isolation import SCRATCH, WRITABLE
from sandboxes.specs import Mount

ELSEWHERE = Path("/rollyard/python")
# Not the whole prefix, which may be a home folder, or hold conda's settings and their tokens.
PARTS = ("include", "lib", "lib64", "share/terminfo", "share/zoneinfo", "ssl")


def path_inside(executable: Path) -> Path:
    """Its own path, which its libraries may be linked by, unless a sandbox covers that."""
    covered = [str(settings.DATA_DIR.resolve()), SCRATCH, *WRITABLE]
    if settings.SANDBOX != "process" and any(map(executable.is_relative_to, covered)):
        return ELSEWHERE / "bin" / executable.name
    return executable


def mounts(executable: Path) -> list[Mount]:
    inside = path_inside(executable)
    prefix, seen = executable.parents[1], inside.parents[1]
    parts = [Mount(str(prefix / p), str(seen / p)) for p in PARTS if (prefix / p).exists()]
    return [Mount(str(executable), str(inside)), *parts]
