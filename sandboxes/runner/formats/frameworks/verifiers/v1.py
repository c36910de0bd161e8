"""A package that exports a `Taskset`, for verifiers 0.4."""

import asyncio
import contextlib
import copy
import importlib
import re
from collections.abc import Callable
from types import ModuleType
from typing import Any

from ....exchanges import Response
from ....faults import Mistake, Refusal, VerifierFault
from ....wire import Json
from .. import parking, plays, rerouting
from ..base import Unfit
from ..hosting import is_listed
from ..parking import PLAYER, Parked
from ..plays import Outcome
from . import deadlines
from .inlining import Inlining

LIBRARIES = ("verifiers.v1", "mcp.server.mcpserver")
ENDLESS = 1000  # How many tasks of an infinite taskset are listed, unless `select` says.
_SHELL = re.compile(r"\bbash\b", re.IGNORECASE)

_failures: list[Exception] = []


class Loaded:
    def __init__(self, module: ModuleType, arguments: Json) -> None:
        self.vf: Any = importlib.import_module("verifiers.v1")
        self.loaders: Any = importlib.import_module("verifiers.v1.utils.loaders")
        self.inlining = Inlining()
        self.inlining.install()
        self.vf.Task.score = _guarded(self.vf.Task.score)

        settings = copy.deepcopy(arguments)
        selection = settings.pop("select", {})
        settings["taskset"] = settings.get("taskset", {}) | {"id": module.__name__}
        config = self.loaders.resolve_env_config(settings)
        chosen = {name for name, seat in config if getattr(seat, "harness", None)}
        self.player = self._seat(config)
        self.environment = self.loaders.load_environment(config)
        self.tasks = self._select(selection)
        self._refuse_containers()
        if self.player not in chosen:
            self._refuse_a_shell()
        self.splits = {_split(config): [*map(self._listed, self.tasks)]}
        self.tools = asyncio.run(self._tools())
        _Rehearsal.rehearse(self, None)

    def play(self, task: Json, place: tuple[str, int] | None) -> Parked:
        # One that came out otherwise at this load is played as the release listed it.
        if place and is_listed(task, self.splits[place[0]], place[1]):
            return Episode(self, self.tasks[place[1]])
        taskset = self.environment.taskset
        kind = taskset.task_type()
        try:
            shown = {"prompt": task["prompt"]} if "prompt" in task else {}
            data = kind.data_type().model_validate({**task.get("data", {}), **shown})
        except (TypeError, ValueError) as error:
            raise Refusal(f"The task's `prompt` and `data` do not fit: {error}") from None
        return Episode(self, kind(data, taskset.config.task))

    def _seat(self, config: Any) -> str:
        """Give the player its seat, and the broker every other. Returns the player's."""
        seats = {name: seat for name, seat in config if isinstance(seat, self.vf.AgentConfig)}
        for name, seat in seats.items():
            _refuse_other_agents(seat, config.agent_harnesses()[name].id)
        fixed = self._untrained(config)
        open_seats = [name for name, seat in seats.items() if not (seat.model or name in fixed)]
        if len(open_seats) != 1:
            raise Unfit(
                f"It has {len(open_seats)} seats for the model ({', '.join(open_seats)}), and an "
                "episode has one player. Give each other seat a `model` in `arguments`."
            )
        for name, seat in seats.items():
            model = PLAYER if name in open_seats else seat.model or name
            setattr(config, name, self.local(seat, model))
        return str(open_seats[0])

    def _untrained(self, config: Any) -> set[str]:
        """Such as a simulated user. An environment marks them in `setup`."""
        agents = self.vf.Agents(config, lambda name, seat: self.vf.Agent(self.local(seat, name)))
        asyncio.run(self.loaders.load_environment(config).setup(agents))
        return {name for name, agent in agents._agents.items() if not agent.trainable}

    def local(self, seat: Any, model: str) -> Any:
        is_null = seat.harness and seat.harness.id == "null"
        harness = seat.harness if is_null else self.loaders.harness_config_type("null")(id="null")
        local = {"runtime": self.vf.SubprocessConfig(), "harness": harness, "client": None}
        return seat.model_copy(update=local | {"model": model, "retries": type(seat.retries)()})

    def _select(self, selection: Json) -> list[Any]:
        config = importlib.import_module("verifiers.v1.configs.select").SelectConfig
        chosen = self.environment.taskset.select(config.model_validate(selection))
        if tasks := list(chosen if chosen.bounded else chosen.take(ENDLESS)):
            return tasks
        raise Unfit("Its taskset is empty.")

    def _toolsets(self) -> list[Any]:
        taskset, first = self.environment.taskset, self.tasks[0]
        return [*taskset.toolsets(taskset.config), *first.toolsets(first.config)]

    def _refuse_containers(self) -> None:
        if any(task.NEEDS_CONTAINER or task.data.image for task in self.tasks):
            raise Unfit("Its tasks need containers, in which verifiers runs an agent of its own.")
        for toolset in self._toolsets():
            if where := toolset.config.url or _elsewhere(toolset.config.runtime):
                raise Unfit(f"{type(toolset).__name__} is served by {where}, outside the episode.")

    def _refuse_a_shell(self) -> None:
        """Verifiers' default harness has one, and nothing declares that a task counts on it."""
        if not self._toolsets() and _SHELL.search(self.tasks[0].data.prompt_text):
            raise Unfit(
                "Its prompt speaks of bash, and a player has no shell. If it needs none, set "
                f'`arguments.{self.player}.harness.id` to "null".'
            )

    def _listed(self, task: Any) -> Json:
        """With other seats, the prompt may be what only they are to know."""
        data = task.data.model_dump(mode="json", exclude_defaults=True)
        is_alone = isinstance(self.environment, self.vf.SingleAgentEnv)
        shown = {"prompt": data.pop("prompt")} if is_alone and "prompt" in data else {}
        return {"id": task.data.idx, **shown, "data": data}

    async def _tools(self) -> list[Json]:
        """As far as they are known before a toolset is set up. An episode is told the real ones."""
        found = []
        for toolset in self._toolsets():
            prefix = f"{toolset.server_name}_" if toolset.server_name else ""
            with contextlib.suppress(Exception):
                for tool in await self.inlining.server(toolset).list_tools():
                    description = tool.description or ""
                    found.append(plays.tool(prefix + tool.name, description, tool.input_schema))
        return found


class Episode(Parked):
    vendor = "primeintellect.ai"

    def __init__(self, loaded: Loaded, task: Any) -> None:
        self.loaded, self.task = loaded, task
        self._traces: list[Any] = []  # The player's.
        server: Any = importlib.import_module("verifiers.v1.interception.server")
        server.resolve_client = self._client
        super().__init__()

    async def roll_out(self) -> Outcome:
        vf, environment = self.loaded.vf, self.loaded.environment
        context = vf.ModelContext(PLAYER, vf.EvalClientConfig(base_url=rerouting.URL))
        try:
            async with environment.serving():
                episode = await environment.run_episode(self.task, context, on_trace=self._note)
        finally:
            if missing := self.loaded.inlining.missing:
                raise Unfit(
                    f"It runs a script that needs {missing[0]}. Add that to `dependencies`."
                )
        if len(self._traces) > 1:
            raise Unfit("It runs the player's agent several times, and an episode is one run.")
        _raise_failure(episode)
        return _outcome(self._traces[0])

    def cut_short(self) -> Response:
        self._traces[-1].stop("max_turns")
        return parking.refusal("rollout stopped: max_turns")

    def _note(self, trace: Any) -> None:
        if trace.agent.name == self.loaded.player:
            self._traces.append(trace)

    def _client(self, config: Any) -> Any:
        httpx = self.loaded.inlining.httpx
        clients: Any = importlib.import_module("verifiers.v1.clients.eval")
        clients.build_async_httpx = lambda _: httpx.AsyncClient(transport=self.transport(httpx))
        return clients.EvalClient(config)


class _Rehearsal(Episode):
    async def roll_out(self) -> Outcome:
        vf = self.loaded.vf

        def wave(self: object) -> str:
            return "Hello."

        toolset = type("Hand", (vf.Toolset,), {"wave": vf.tool(wave)})(vf.ToolsetConfig())
        kind = type("Greeting", (vf.Task,), {"toolsets": lambda *_: [toolset]})
        agent = vf.Agent(self.loaded.local(vf.AgentConfig(), PLAYER))
        await agent.run(kind(vf.TaskData(prompt="Hello.")))
        return Outcome("")


def _outcome(trace: Any) -> Outcome:
    rewards = {name: reward.score for name, reward in trace.rewards.items() if reward}
    metadata = {"rewards": rewards, "metrics": trace.metrics}
    metadata["stop_condition"] = trace.stop_condition
    return Outcome(parking.OVER, plays.finite(trace.reward), True, metadata)


def _raise_failure(episode: Any) -> None:
    """Verifiers keeps a failure as data, beside a reward of 0. One that ran out of time is `ok`."""
    if _failures:
        raise _failures[0]
    for trace in episode.traces:
        was_scoring = bool(trace.timing.finalize.start)
        if trace.is_timeout:
            blamed = VerifierFault if was_scoring else Mistake
            raise blamed(f"Verifiers stopped the rollout with {trace.stop_condition}.", "timeout")
        if not trace.ok:
            raise _failure(trace.errors, was_scoring)
    if not episode.ok:
        raise _failure(episode.errors, ".finalize()" in episode.errors[-1].message)


def _failure(errors: list[Any], was_scoring: bool) -> Exception:
    failure = parking.RolloutFailed("\n".join(each.traceback or each.message for each in errors))
    return VerifierFault.of(failure) if was_scoring else failure


def _guarded(score: Callable[..., Any]) -> Callable[..., Any]:
    """Keep the grader's own exception, of which a trace has only the words."""

    async def guarded(*args: Any, **kwargs: Any) -> None:
        try:
            with rerouting.offline_grader(), deadlines.kept():
                await score(*args, **kwargs)
        except Exception as error:
            is_ours = isinstance(error, Mistake)
            _failures.append(error if is_ours else VerifierFault.of(error.__cause__ or error))
            raise

    return guarded


def _refuse_other_agents(seat: Any, harness: str) -> None:
    """With none chosen, verifiers would use `bash`, which is no part of the environment."""
    if harness != "null" and (seat.harness or harness != "bash"):
        raise Unfit(
            f"It brings its own agent, the harness {harness!r}, and here the player is that."
        )
    if "runtime" in seat.model_fields_set and (where := _elsewhere(seat.runtime)):
        raise Unfit(f"It needs {where}, which is not called.")


def _elsewhere(runtime: Any) -> str | None:
    return None if runtime.type == "subprocess" else f"the runtime {runtime.type!r}"


def _split(config: Any) -> str:
    """Many tasksets are told which of a dataset's splits to load."""
    named = getattr(config.taskset, "split", None)
    return named if named in ("test", "validation", "eval") else "train"
