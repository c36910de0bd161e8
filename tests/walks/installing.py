"""Rollyard as it is installed without a checkout: from its wheel, by somebody who is not root."""

import contextlib
import os
import pwd
import re
import shutil
import subprocess
import tempfile
import tomllib
from pathlib import Path

import uv

from environments.builds.indexes import operator_settings
from tests import programs
from tests.hubs import ROOT, Hub

# Where `.ci/run` puts it, since a conda prefix holds one Python.
NEWEST_TOOLS = ROOT / ".tools-newest/bin"


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def claimed_pythons(project):
    classifiers = tomllib.loads((project / "pyproject.toml").read_text())["project"]["classifiers"]
    return re.findall(r"Python :: (3\.\d+)", "\n".join(classifiers))


def newest_python():
    name = f"python{claimed_pythons(ROOT)[-1]}"
    return Path(shutil.which(name, path=NEWEST_TOOLS) or programs.require(name)).resolve()


def install(project, python, folder):
    """Build the project's wheel, by way of its sdist, and install it in a new environment."""
    index = operator_settings()
    files = {mount.target: mount.source for mount in index.mounts}
    environ = os.environ | {name: files.get(v, v) for name, v in index.variables.items()}
    options = {"env": environ | {"UV_LINK_MODE": "copy"}, "cwd": folder}
    run(uv.find_uv_bin(), "build", project, "--out-dir", "dist", **options)
    run(uv.find_uv_bin(), "venv", "--python", python, "venv", **options)
    (wheel,) = folder.glob("dist/*.whl")
    run(
        uv.find_uv_bin(), "pip", "install", "--python", folder / "venv/bin/python", wheel, **options
    )
    return folder / "venv/bin"


@contextlib.contextmanager
def installed_hub(**variables):
    """With its examples, in an empty home folder."""
    with tempfile.TemporaryDirectory(prefix="rollyard-home-", dir="/var/tmp") as name:
        home = Path(name)
        (home / "jobs.py").write_text("raise SystemExit('A file of the user has shadowed ours.')")
        program = install(ROOT, _within_reach(newest_python(), home), home) / "rollyard"
        command = [*_as_its_owner(home), "env", "--unset=PYTHONPATH", f"HOME={home}", program]
        with Hub(home, examples=True, program=command, **variables) as hub:
            yield hub


def _within_reach(python, home):
    """A copy, if it lies where others may not go, or under /tmp, which a sandbox covers."""
    is_open = os.geteuid() or all(folder.stat().st_mode & 0o001 for folder in python.parents)
    if is_open and not python.is_relative_to("/tmp"):
        return python
    copy = shutil.copytree(python.parent.parent, home / "python", symlinks=True)
    return copy / "bin" / python.name


def _as_its_owner(home):
    """Root gives the folder away. This is what runs a command as the user who then has it."""
    if os.geteuid():
        return []
    user = pwd.getpwnam("nobody")
    run("chown", "--recursive", "--no-dereference", f"{user.pw_uid}:{user.pw_gid}", home)
    ids = f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}"
    return [programs.require("setpriv"), *ids, "--clear-groups"]
