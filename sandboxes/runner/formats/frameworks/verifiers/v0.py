"""A module with `load_environment`, for verifiers up to 0.3."""

import importlib
import json
import signal
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import Any

from ....exchanges import Response
from ....faults import Refusal
from ....wire import Json
from .. import chats, parking, plays, rerouting
from ..base import Unfit
from ..hosting import is_listed
from ..parking import PLAYER, Parked
from ..plays import Outcome
from . import rubrics

Version = tuple[int, ...]

LIBRARIES = ("verifiers.envs.tool_env", "datasets")

_STATES_SINCE = (0, 1, 8)  # Before it, a rollout took a row's columns and gave a completion.
_OUTPUTS_SINCE = (0, 1, 10)
_CLIENTS_SINCE = (0, 1, 11)

_COLUMNS = ("prompt", "answer", "info")
_SANDBOXED = {"SandboxEnv", "SandboxMixin", "CliAgentEnv", "RLMEnv", "BrowserEnv", "OpenEnvEnv"}
# Errors with which verifiers ends a rollout for what the agent did.
_AGENTS_OWN = {"ToolError", "ToolParseError", "ToolCallError", "EmptyModelResponseError"}
_INFRASTRUCTURE = {"InfraError", "SandboxError", "TunnelError", "ModelError"}


class _Tasks(Sequence[Json]):
    """Made as they are listed, so that a template holds no copy of a large dataset."""

    def __init__(self, split: str, rows: Any) -> None:
        self.split, self.rows = split, rows

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: Any) -> Any:
        """Any other column may hold an answer too, so all go under one private field."""
        row = self.rows[index]
        columns = {name: row.pop(name) for name in _COLUMNS if name in row}
        return {"id": f"{self.split}/{index}", **columns, "data": row}


class Loaded:
    def __init__(self, module: ModuleType, arguments: Json, version: Version) -> None:
        self.version, self.vf = version, importlib.import_module("verifiers")
        if not hasattr(module, "load_environment"):
            raise Unfit(f"{module.__name__} has no `load_environment`.")
        rubrics.install(self.vf)
        self.environment = self._load(module.__name__, arguments)
        for member in self.members():
            _refuse_sandboxes(member)
            rubrics.refuse_groups(member.rubric)
            if getattr(member, "requires_group_rollouts", False) and hasattr(member, "harness"):
                raise Unfit(
                    "It scores a group of rollouts together, and the hub scores each alone."
                )
        self.datasets = _datasets(self.environment)
        self.splits = {name: _Tasks(name, rows) for name, rows in self.datasets.items()}
        self.tools = _tools(self.environment)
        _Rehearsal.rehearse(self, {})

    def members(self, environment: Any = None) -> Iterator[Any]:
        """It and, if it is a group of environments, all that are in it."""
        yield (environment := environment or self.environment)
        if isinstance(environment, self.vf.EnvGroup):
            for member in environment.envs:
                yield from self.members(member)

    def play(self, task: Json, place: tuple[str, int] | None) -> Parked:
        # One that came out otherwise at this load is played as the release listed it.
        if place and is_listed(task, self.splits[place[0]], place[1]):
            return Rollout(self, self.datasets[place[0]][place[1]])
        if not task.get("prompt") or not isinstance(task.get("data", {}), dict):
            raise Refusal("A task needs `prompt`, and may have `answer`, `info` and `data`.")
        columns = {name: task[name] for name in _COLUMNS if name in task}
        return Rollout(self, {"example_id": 0} | task.get("data", {}) | columns)

    def _load(self, name: str, arguments: Json) -> Any:
        """An environment takes these signals for itself, and the template needs them."""
        handlers = {each: signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)}
        try:
            return self.vf.load_environment(name, **arguments)
        except (RuntimeError, ValueError) as error:
            raise error.__cause__ or error from None
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)


class Rollout(Parked):
    vendor = "primeintellect.ai"

    def __init__(self, loaded: Loaded, row: Json) -> None:
        self.loaded, self.row = loaded, row
        self._is_cut = False
        super().__init__()

    async def roll_out(self) -> Outcome:
        version = self.loaded.version
        if version < _STATES_SINCE:
            result = await self._by_columns()
        elif version < _OUTPUTS_SINCE:
            result = await self._by_state()
        else:
            result = await self._by_output()
        _raise_unless_agents_own(result.get("error"))
        if rubrics.failures:
            raise rubrics.failures[0]
        metadata = {"metrics": result["metrics"], "stop_condition": result.get("stop_condition")}
        return Outcome(parking.OVER, plays.finite(result["reward"]), True, metadata)

    def cut_short(self) -> Response:
        """The loop gets one more turn, which is kept off its record, and then meets its limit."""
        loops = [each for each in self.loaded.members() if hasattr(each, "env_response")]
        if not loops:
            return parking.refusal("This model's maximum context length is reached.")
        for loop in loops:
            if self.loaded.version < _STATES_SINCE:
                loop.is_completed = max_turns_reached
            else:
                loop.add_model_response = _forget
                loop._stop_conditions.insert(0, max_turns_reached)
        self._is_cut = True
        return self.completion(chats.assistant(parking.OVER, {}))

    async def _by_output(self) -> Any:
        environment = self.loaded.environment
        given = self._client(), PLAYER, environment.sampling_args
        if any(rubrics.scores_alone(member.rubric) for member in self.loaded.members()):
            return await environment.run_rollout(self.row, *given)
        return (await environment.run_group([self.row], *given))[0]

    async def _by_state(self) -> Any:
        generate = self.loaded.environment.generate
        return (await generate([self.row], self._client(), PLAYER))["state"][0]

    async def _by_columns(self) -> Any:
        environment, row = self.loaded.environment, self.row
        environment.rollout = self._trimming(environment.rollout)
        if isinstance(row.get("info"), str):
            row = row | {"info": json.loads(row["info"])}
        generate = getattr(environment, "a_generate", environment.generate)
        results = await generate({name: [row[name]] for name in row}, self._client(), PLAYER)
        metrics = {name: values[0] for name, values in results.metrics.items()}
        return {"reward": results.reward[0], "metrics": metrics}

    def _trimming(self, rollout: Any) -> Any:
        async def roll_out(*args: Any, **kwargs: Any) -> Any:
            completion, state = await rollout(*args, **kwargs)
            if self._is_cut:
                turns = [n for n, each in enumerate(completion) if each["role"] == "assistant"]
                del completion[turns[-2] + 1 :], state["responses"][-1]
                state["turn"] -= 1
            return completion, state

        return roll_out

    def _client(self) -> Any:
        if self.loaded.version < _CLIENTS_SINCE:
            return self._openai()
        clients = importlib.import_module("verifiers.clients")
        return clients.OpenAIChatCompletionsClient(self._openai())

    def _openai(self) -> Any:
        openai = importlib.import_module("openai")
        http = openai.DefaultAsyncHttpxClient
        library = importlib.import_module(http.__base__.__module__.partition(".")[0])
        http = http(transport=self.transport(library), trust_env=False)
        client = openai.AsyncOpenAI(base_url=rerouting.URL, http_client=http, max_retries=0)
        client.is_parked = True
        return client


class _Rehearsal(Rollout):
    async def roll_out(self) -> Outcome:
        asked = [{"role": "user", "content": "Hello."}]
        tools = [{"type": "function", "function": {"name": "wave", "parameters": {}}}]
        create = self._openai().chat.completions.create
        (await create(model=PLAYER, messages=asked, tools=tools)).model_dump()
        return Outcome("")


async def max_turns_reached(*args: Any, **kwargs: Any) -> bool:
    """A rollout records this name as its reason for stopping."""
    return True


async def _forget(*args: Any, **kwargs: Any) -> None:
    pass


def _raise_unless_agents_own(error: BaseException | Json | None) -> None:
    """Verifiers scores a rollout that broke as it scores any other."""
    if not error:
        return
    if isinstance(error, dict):
        names, detail = error["error_chain_str"].split(" -> "), error["error_chain_repr"]
    else:
        chain = [each for each in (error, error.__cause__) if each]
        names, detail = [type(each).__name__ for each in chain], " -> ".join(map(repr, chain))
    if names[0] not in _AGENTS_OWN or _INFRASTRUCTURE.intersection(names):
        raise parking.RolloutFailed(detail)


def _refuse_sandboxes(environment: Any) -> None:
    kinds = [*type(environment).__mro__, *map(type, vars(environment).values())]
    for kind in kinds:
        library = str(kind.__module__).partition(".")[0]
        if library == "prime_sandboxes" or (library == "verifiers" and kind.__name__ in _SANDBOXED):
            raise Unfit(f"It runs in a vendor's sandboxes ({kind.__name__}), which are not called.")


def _datasets(environment: Any) -> dict[str, Any]:
    train = _dataset(environment.get_dataset)
    test = _dataset(environment.get_eval_dataset)  # With none of its own, that gives the first.
    found = {"train": train, "test": None if test is train else test}
    if not any(found.values()):
        raise Unfit("Its datasets are empty.")
    return {name: rows for name, rows in found.items() if rows}


def _dataset(get: Any) -> Any:
    try:
        return get()
    except ValueError as error:
        if "dataset is not set" in str(error):
            return None
        raise


def _tools(environment: Any) -> list[Json]:
    if definitions := getattr(environment, "tool_defs", None):
        return [plays.tool(each.name, each.description, each.parameters) for each in definitions]
    return [*map(chats.tool, getattr(environment, "oai_tools", None) or ())]
