"""Learn what only a live environment can tell, in a fork that takes its threads away with it."""

import inspect
import json
import os
import sys
from collections.abc import Callable
from typing import Any

from .... import watching
from ....faults import Mistake, author_traceback
from ....wire import Json
from .. import asgi
from ..base import Unfit


def in_fork(ask: Callable[[], Json]) -> Json:
    reader, writer = os.pipe()
    with watching.looking_away():  # Nothing that it does stays in this process.
        pid = os.fork()
    if not pid:
        try:
            with os.fdopen(writer, "w") as pipe:
                json.dump(_answer(ask), pipe)
                pipe.write("\n")
        finally:
            os._exit(0)
    os.close(writer)
    with os.fdopen(reader) as pipe:
        line = pipe.readline()  # Not to the end, which the fork's own children may put off.
    os.waitpid(pid, 0)
    answer: Json = json.loads(line) if line else {"unfit": "A trial episode's process died."}
    if "unfit" in answer:
        raise Unfit(answer["unfit"])
    return answer


def listed_splits(client: asgi.Client) -> dict[str, int]:
    """How many tasks each has, if the environment has OpenEnv's Task API."""
    names = client.request("GET", "/list_environments")
    if names.status != 200:
        return {}
    (name,) = names.json()
    if (splits := client.request("GET", f"/{name}/splits")).status != 200:
        return {}
    return {each["name"]: _count(client, name, each["name"]) for each in splits.json()}


def check_reset(environment: Any, arguments: Json) -> None:
    """The server drops those that `reset` does not take, and would play another task."""
    kinds = type(environment).__mro__
    if any(kind.__name__ == "HarnessEnvironment" for kind in kinds):
        raise Unfit("It is a HarnessEnvironment, which runs an agent of its own.")
    is_async = environment.reset_async.__qualname__ != "Environment.reset_async"
    signature = inspect.signature(environment.reset_async if is_async else environment.reset)
    if any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values()):
        return
    if dropped := sorted(arguments.keys() - signature.parameters.keys() - {"seed"}):
        taken = ", ".join(signature.parameters) or "nothing"
        raise Unfit(f"Its `reset` would be given {dropped[0]!r}, and it takes {taken}.")


def _count(client: asgi.Client, name: str, split: str) -> int:
    if (counted := client.request("POST", f"/{name}/num_tasks", {"split": split})).status == 200:
        return int(counted.json()["num_tasks"])
    if (listed := client.request("POST", f"/{name}/tasks", {"split": split})).status == 200:
        return len(listed.json()["tasks"])
    raise Unfit(f"It lists the split {split!r}, and has neither `num_tasks` nor `list_tasks`.")


def _answer(ask: Callable[[], Json]) -> Json:
    try:
        return ask()
    except Mistake as error:
        return {"unfit": str(error)}
    except BaseException as error:
        advice = "If that takes a secret or a model, set `arguments.trial` to false."
        return {"unfit": f"{author_traceback(error)}\n\nAn episode could not start. {advice}"}
    finally:
        sys.stderr.flush()
