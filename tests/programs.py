"""Programs that some tests need. A user's run skips those tests, and CI's fails."""

import os
import shutil
from pathlib import Path

import pytest

# Where `.ci/run` puts what Debian lacks. It goes first, since pyenv's shims may lead nowhere.
TOOLS = Path(__file__).parent.parent / ".tools/bin"


def require(*names):
    """The path of the first of these programs that is installed."""
    folders = os.pathsep.join(map(str, [TOOLS, *os.get_exec_path(), "/usr/sbin"]))
    for name in names:
        if path := shutil.which(name, path=folders):
            return path
    return missing(f"{names[0]} is not installed")


def missing(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)
