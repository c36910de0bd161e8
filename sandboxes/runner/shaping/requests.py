"""Answer one request: describe the environment, make a dry run, or train."""

import resource
from collections.abc import Iterator

from .. import seeding
from ..formats.frameworks.base import Unfit
from ..formats.frameworks.gymnasium import Gymnasium
from ..formats.frameworks.gymnasium.bonuses import BadFunction
from ..orders import Orders
from ..wire import Json
from . import dry_runs, filming, ppo
from .arenas import Arena
from .payers import Payer
from .surveys import Survey


def answer(orders: Orders) -> Iterator[Json]:
    try:
        yield from _records(orders)
    except BadFunction as problem:
        yield {"type": "problem", "detail": str(problem)}
    except Unfit as unfit:
        yield {"type": "refusal", "detail": str(unfit)}
    yield {"type": "end", "cpu_seconds": _cpu_seconds()}


def _records(orders: Orders) -> Iterator[Json]:
    request = orders.options["probe"]
    arena = Arena(Gymnasium(orders.entry, orders.options["arguments"]), **request["arena"])
    survey = Survey(arena)
    if request["do"] == "describe":
        yield {"type": "description", "description": survey.description()}
        return
    seeding.seed(request["seed"])
    code = request["code"] and request["code"].removeprefix("\ufeff")  # As Python does for a file.
    with Payer(code) as payer:
        if request["do"] == "dry_run":
            yield {"type": "dry_run", "dry_run": dry_runs.run(survey, payer, code)}
            return
        learner = ppo.Learner(arena, payer, request["seed"], is_dense=survey.is_dense)
        for ended in learner.train(request["episodes"]):
            yield {"type": "episodes", "episodes": ended, "steps": learner.steps}
    if request["animate"]:
        yield from filming.film(arena, learner)


def _cpu_seconds() -> float:
    both = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in both)
