"""Hear of the failures that OpenEnv, or an environment's own `except`, would turn into a reward."""

import copy
import functools
import importlib
import importlib.util
import inspect
import math
import sys
import traceback
from collections.abc import Awaitable, Callable
from typing import Any

from ....faults import Mistake, VerifierFault
from .. import plays

# What carries a call to a tool. An error that passed through nothing else is in its arguments.
_CARRIERS = {"openenv", "fastmcp", "mcp", "pydantic", "anyio", __name__.partition(".")[0]}
_CARRIERS |= sys.stdlib_module_names

_heard: list[BaseException] = []


def listen(library: Any) -> None:
    """Call before the author's import."""
    _watch_rewards(library)
    if importlib.util.find_spec("openenv.core.rubrics"):
        _watch_rubrics(importlib.import_module("openenv.core.rubrics"))
    if importlib.util.find_spec("openenv.core.env_server.mcp_environment"):
        _watch_tools(importlib.import_module("openenv.core.env_server.mcp_environment"))


def take() -> list[BaseException]:
    """Those since the last time."""
    heard, _heard[:] = list(_heard), []
    return heard


def _watch_rewards(library: Any) -> None:
    """On the wire, NaN has become null, which is no reward at all."""
    serialize = library.serialize_observation

    def serialize_observation(observation: Any) -> Any:
        if observation.reward is not None:
            plays.finite(observation.reward)
        return serialize(observation)

    library.serialize_observation = serialize_observation


def _watch_rubrics(rubrics: Any) -> None:
    def watch(kind: Any, /, **options: Any) -> None:
        if inspect.isfunction(forward := vars(kind).get("forward")):
            kind.forward = _reporting(forward, _blame_rubric)

    kinds = [rubrics.Rubric]
    for kind in kinds:
        watch(kind)
        kinds += kind.__subclasses__()
    rubrics.Rubric.__init_subclass__ = classmethod(watch)
    if judge := getattr(rubrics, "LLMJudge", None):
        judge._parse_score = _reporting(_with_no_default(judge._parse_score), _blame_rubric)


def _with_no_default(parse: Callable[[Any, str], float]) -> Callable[[Any, str], float]:
    def parse_score(judge: Any, response: str) -> float:
        strict = copy.copy(judge)
        strict.default_score = math.nan
        if math.isnan(score := parse(strict, response)):
            raise VerifierFault("The judge's reply holds no score.", "bad_reward")
        return score

    return parse_score


def _blame_rubric(error: Exception) -> None:
    _heard.append(error if isinstance(error, Mistake) else VerifierFault.of(error))


def _watch_tools(environments: Any) -> None:
    """Whatever a tool raises, the agent would be told of it as if it were its own mistake."""
    tool = importlib.import_module("fastmcp.tools").FunctionTool
    tool.run = _reporting(tool.run, _blame_tool)
    describe = environments.ToolError

    def tool_error(**fields: Any) -> Any:
        """For the tools that OpenEnv calls itself."""
        if error := sys.exception():
            _blame_tool(error)
        return describe(**fields)

    environments.ToolError = tool_error


def _blame_tool(error: BaseException) -> None:
    is_meant = isinstance(error, importlib.import_module("fastmcp.exceptions").FastMCPError)
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    packages = {str(frame.f_globals.get("__name__")).partition(".")[0] for frame in frames}
    if not is_meant and packages - _CARRIERS:
        _heard.append(error)


def _reporting(function: Any, report: Callable[[Exception], None]) -> Any:
    async def awaited(result: Awaitable[Any]) -> Any:
        try:
            return await result
        except Exception as error:
            report(error)
            raise

    def plain(*args: Any, **kwargs: Any) -> Any:
        try:
            result = function(*args, **kwargs)
        except Exception as error:
            report(error)
            raise
        return awaited(result) if inspect.iscoroutine(result) else result

    async def asynchronous(*args: Any, **kwargs: Any) -> Any:
        return await plain(*args, **kwargs)

    is_async = inspect.iscoroutinefunction(function)
    return functools.wraps(function)(asynchronous if is_async else plain)
