import asyncio
import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="session")
def load_example():
    """Return the names that an example's `server.py` defines."""

    def load(name):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(sys, "path", [str(EXAMPLES / name), *sys.path])
            return runpy.run_path(str(EXAMPLES / name / "server.py"))

    return load


@pytest.fixture(scope="module")
def play():
    """Make calls as the ORS server does, until the episode ends, and return the last output."""

    async def run(environment, calls):
        for name, arguments in calls:
            result = (await environment._call_tool(name, arguments)).root
            if not result.ok:
                return result
            if result.output.finished:
                break
            assert result.output.reward is None, "only the last step pays"
        return result.output

    loop = asyncio.new_event_loop()
    yield lambda environment, calls: loop.run_until_complete(run(environment, calls))
    loop.close()
