"""A keeper that is told to go while the engine is making its container."""

import contextlib
import selectors
import socket
import socketserver
import subprocess
import threading
import uuid

import pytest

from sandboxes import processes
from sandboxes.backends import docker
from sandboxes.containers import reaping
from sandboxes.containers.plans import Plan
from sandboxes.runner.orders import Orders
from tests.engine import IMAGE

pytestmark = pytest.mark.services


class Gate(socketserver.ThreadingUnixStreamServer):
    """Stands before the engine, and holds up the request that makes a container."""

    daemon_threads = True

    def __init__(self, path, engine):
        super().__init__(str(path), _Passage)
        self.url, self.upstream = f"unix://{path}", engine.url.removeprefix("unix://")
        self.reached, self.opened, self.answered = (threading.Event() for _ in range(3))


class _Passage(socketserver.BaseRequestHandler):
    def handle(self):
        gate, is_creating = self.server, False
        with socket.socket(socket.AF_UNIX) as engine, selectors.DefaultSelector() as ends:
            engine.connect(gate.upstream)
            ends.register(self.request, selectors.EVENT_READ, engine)
            ends.register(engine, selectors.EVENT_READ, self.request)
            while True:
                (end, _), *_ = ends.select()
                data = end.fileobj.recv(65536)
                if b"/containers/create" in data:
                    is_creating = True
                    gate.reached.set()
                    gate.opened.wait()
                if is_creating and end.fileobj is engine:
                    gate.answered.set()
                if data:
                    with contextlib.suppress(OSError):
                        end.data.sendall(data)
                elif is_creating and not gate.answered.is_set():
                    ends.unregister(self.request)  # The engine carries on without its caller.
                else:
                    return


@pytest.fixture
def gate(engine):
    with Gate(engine.folder / "gate.sock", engine) as gate:
        threading.Thread(target=gate.serve_forever).start()
        yield gate
        gate.shutdown()


def test_it_waits_for_that_container_and_removes_it(engine, gate):
    node, options = uuid.uuid4().hex, {"image": IMAGE, "entrypoint": ["true"]}
    limits = {"mounts": [], "network_mode": "none"}
    orders, doors = Orders("probe", 256), str(engine.folder)
    plan = Plan(gate.url, {reaping.NODE: node}, orders, doors, options, limits)
    keeper = processes.Sandbox(docker.program("keeper", plan))
    assert gate.reached.wait(60)
    keeper.process.stdin.close()
    with contextlib.suppress(subprocess.TimeoutExpired):
        keeper.process.wait(2)
    gate.opened.set()
    keeper.wait()
    assert gate.answered.wait(60)
    with engine.client() as client:
        assert client.api.containers(all=True, filters={"label": f"{reaping.NODE}={node}"}) == []
