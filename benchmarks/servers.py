"""The servers under test, each on a loopback port of its own and gone afterwards."""

import contextlib
import importlib.metadata
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import httpx
import psutil

# An audit would be playing just as the measuring begins.
UNAUDITED = {"ROLLYARD_AUDIT_ON_PUBLISH": "false"}
ROLLYARD = Path(sys.executable).with_name("rollyard")
# The environment with PyTorch sees the package, and has no script of its own.
COMMAND = [sys.executable, "-m", "rollyard"]
MODULES = {"ors-sdk": "ors", "openreward": "openreward.environments"}


@dataclass
class Server:
    port: int
    process: psutil.Process
    prefix: str = "/counter"
    env_name: str = "counter"
    headers: dict[str, str] = field(default_factory=dict)
    data: Path | None = None
    over_rest: bool = False

    def episode_processes(self) -> int:
        """The hub keeps a socket for each."""
        return len(list(self.data.glob("run/e-*"))) if self.data else 0

    def memory(self) -> int:
        """Proportional set size, which splits each shared page among the processes that map it."""
        family = [self.process, *self.process.children(recursive=True)]
        return sum(process.memory_full_info().pss for process in family)


def write_counter(sdk: str, folder: Path) -> Path:
    """The same environment for either SDK: only its import differs."""
    source = Path(__file__).with_name("counter.py").read_text()
    (package := folder / sdk).mkdir()
    (package / "server.py").write_text(source.replace("from ors ", f"from {MODULES[sdk]} "))
    (package / "requirements.txt").write_text(f"{sdk}=={importlib.metadata.version(sdk)}\n")
    (package / "rollyard.toml").write_text("[harness]\nmax_steps = 10_000_000\n")
    return package


@contextlib.contextmanager
def peer(package: Path) -> Iterator[Server]:
    """The SDK's own server at its best: uvloop, httptools, and no logging of each call."""
    port = _free_port()
    nowhere = "http://127.0.0.1:9"
    variables = {"PORT": str(port), "LOG_LEVEL": "WARNING", "OPENREWARD_DISABLE_UPDATE_CHECK": "1"}
    variables |= {f"OPENREWARD_{name}": nowhere for name in ("URL", "API_URL", "SESSION_URL")}
    with _serving([sys.executable, str(package / "server.py")], port, variables) as process:
        yield Server(port, process)


@contextlib.contextmanager
def module(name: str) -> Iterator[Server]:
    """One that serves on the port that it is given."""
    port = _free_port()
    with _serving([sys.executable, "-m", name, str(port)], port, {}) as process:
        yield Server(port, process)


@contextlib.contextmanager
def hub(package: Path, folder: Path, **settings: str) -> Iterator[Server]:
    folder.mkdir(exist_ok=True)
    with empty_hub(folder, **settings) as server:
        publish(server, package, "counter")
        yield server


@contextlib.contextmanager
def node(hub: Server, folder: Path, **settings: str) -> Iterator[Server]:
    """Another way into the same hub."""
    port = _free_port()
    command = [str(ROLLYARD), "node", "--data", str(folder), "--port", str(port)]
    with _serving(command, port, settings) as process:
        yield replace(hub, port=port, process=process)


@contextlib.contextmanager
def empty_hub(folder: Path, **settings: str) -> Iterator[Server]:
    """A hub that fails to start rather than run without isolation. It logs to `folder/hub.log`."""
    port = _free_port()
    variables = {"XDG_CONFIG_HOME": str(folder), "ROLLYARD_SANDBOX": "bubblewrap"} | settings
    data = folder / "data"
    command = [*COMMAND, "up", "--data", str(data), "--port", str(port), "--no-examples"]
    with _serving(command, port, variables, folder / "hub.log") as process:
        token = (data / "admin-token").read_text()
        yield Server(port, process, "/admin/counter", "admin/counter", {"X-API-Key": token}, data)


def publish(hub: Server, package: Path, name: str) -> None:
    url, token = f"http://127.0.0.1:{hub.port}", hub.headers["X-API-Key"]
    variables = os.environ | {"ROLLYARD_URL": url, "ROLLYARD_TOKEN": token}
    command = [*COMMAND, "publish", str(package), "--name", name]
    subprocess.run(command, env=variables, check=True, capture_output=True)


@contextlib.contextmanager
def _serving(
    command: list[str], port: int, variables: dict[str, str], log: Path = Path(os.devnull)
) -> Iterator[psutil.Process]:
    with (
        log.open("w") as output,
        subprocess.Popen(
            command, env=os.environ | UNAUDITED | variables, stdout=output, stderr=output
        ) as process,
    ):
        try:
            _wait_for_health(port, process)
            yield psutil.Process(process.pid)
        finally:
            process.terminate()


def _wait_for_health(port: int, process: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + 600
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(httpx.HTTPError):
            httpx.get(f"http://127.0.0.1:{port}/health").raise_for_status()
            return
        time.sleep(0.1)
    raise RuntimeError(f"{process.args!r} did not start")


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])
