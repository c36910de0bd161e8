"""Run v1's harness and tool servers in the episode's own process.

Verifiers would install the one with uv, and start an interpreter for each. Here they are the same
code on the rollout's loop, so that they need no network, start at once, and follow the seed.
"""

import contextlib
import hashlib
import importlib
import importlib.metadata
import os
import re
import sys
import traceback
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any
from unittest import mock
from urllib.parse import parse_qsl, urlsplit

from ....wire import Json
from . import planning

_CHAT = "chat"  # In place of the command that starts the harness's program.
_MESSAGES_FILE = "--initial-messages-file="


class Inlining:
    def __init__(self) -> None:
        self.vf: Any = importlib.import_module("verifiers.v1")
        self.runtimes: Any = importlib.import_module("verifiers.v1.runtimes")
        self.launch: Any = importlib.import_module("verifiers.v1.mcp.launch")
        self.httpx: Any = importlib.import_module("httpx")
        self.mcp: Any = importlib.import_module("mcp")
        self.server_class = importlib.import_module("mcp.server.mcpserver").MCPServer
        harness = importlib.import_module("verifiers.v1.harnesses.utils.launch")
        self.source: str = harness.CHAT_PROGRAM_SOURCE
        self.program = self._compile()
        self._parse_arguments = self.program["parse_args"]
        # Each toolset with its MCP server and its secret, by the path of its address.
        self.served: dict[str, tuple[Any, Any, str]] = {}
        # What a script needs and the build lacks. A rollout may catch the error, and give 0.
        self.missing: list[str] = []

    def install(self) -> None:
        runtime = self.runtimes.SubprocessRuntime
        runtime.prepare_uv_script = lambda _, script, *args, **kwargs: self._prepare(script)
        runtime.run_program = lambda runtime, argv, env: self._run(runtime, argv, env)
        self.launch._serve = self._serve
        # A load that downloads may have a proxy, and the harness talks to this process.
        direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
        os.environ["no_proxy"] = ",".join(filter(None, [direct, "127.0.0.1"]))

    def server(self, toolset: Any) -> Any:
        server = self.server_class(type(toolset).__name__, log_level="WARNING")
        toolset.register(server)
        return server

    def _compile(self) -> Json:
        program: Json = {"__name__": "verifiers.chat_program"}
        exec(compile(self.source, "<verifiers' chat program>", "exec"), program)
        program["mcp_client"] = self._connect
        return program

    async def _prepare(self, script: str | bytes) -> list[str]:
        """The build has installed what a package's own scripts depend on."""
        if script == self.source:
            return [_CHAT]
        content = script.encode() if isinstance(script, str) else script
        self.missing += filter(_is_missing, planning.for_scripts(content.decode(errors="replace")))
        if self.missing:
            raise ModuleNotFoundError(self.missing[0])
        folder = Path(self.runtimes.SubprocessRuntime.scripts_dir)
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"{hashlib.sha256(content).hexdigest()}.py"
        path.write_bytes(content)
        return [sys.executable, str(path)]

    async def _run(self, runtime: Any, argv: list[str], variables: dict[str, str]) -> Any:
        if argv[0] != _CHAT:
            return await runtime.run(argv, variables)
        with mock.patch.object(sys, "argv", [_from_folder(runtime.workdir, each) for each in argv]):
            arguments = self._parse_arguments()
        self.program["parse_args"] = lambda: arguments
        try:
            await self.program["main"]()
        except (Exception, SystemExit):
            return self.runtimes.ProgramResult(1, "", traceback.format_exc())
        return self.runtimes.ProgramResult(0, "", "")

    @contextlib.asynccontextmanager
    async def _serve(
        self,
        toolset: Any,
        harness_runtime: Any = None,
        harness_is_local: bool = True,
        *,
        state_secret: str = "",
        state_base: str | None = None,
    ) -> AsyncIterator[Any]:
        async with contextlib.AsyncExitStack() as stack:
            runtime = harness_runtime or self.runtimes.make_runtime(toolset.config.runtime)
            if harness_runtime and toolset.config.colocated:  # Its files are for the grader too.
                stack.enter_context(contextlib.chdir(runtime.workdir))
                os.environ.update(runtime.env)
            toolset._state_client = await stack.enter_async_context(self.httpx.AsyncClient())
            await stack.enter_async_context(toolset._exit_stack)
            await self._set_up(toolset, state_base and f"{state_base}/state", state_secret)
            path = f"/{len(self.served)}"
            self.served[path] = toolset, self.server(toolset), state_secret
            yield self.launch._ServedServer(f"http://toolset.invalid{path}", runtime)

    async def _set_up(self, toolset: Any, state_url: str | None, secret: str) -> None:
        toolset._state_channel = lambda: (state_url, secret, None)
        await toolset.setup()
        if type(toolset).setup_task is not self.vf.Toolset.setup_task:
            await toolset._setup_task_from_channel(state_url, secret)

    def _connect(self, spec: Json) -> Any:
        address = urlsplit(spec["url"])
        toolset, server, secret = self.served[address.path]
        if query := dict(parse_qsl(address.query)):  # A shared toolset is told whose state it has.
            channel = query["vf_state_url"], secret, query["vf_state_route"]
            toolset._state_channel = lambda: channel
        return self.mcp.Client(server)


def _from_folder(folder: Path, argument: str) -> str:
    if argument.startswith(_MESSAGES_FILE):
        return f"{_MESSAGES_FILE}{folder / argument.removeprefix(_MESSAGES_FILE)}"
    return argument


def _is_missing(requirement: str) -> bool:
    name = re.split(r"[^\w.-]", requirement)[0]
    is_conditional = ";" in requirement
    return not is_conditional and not any(importlib.metadata.distributions(name=name))
