"""A template, spoken to as a gateway does."""

import contextlib
import socket
import subprocess

import pytest

from sandboxes import sockets
from sandboxes.backends.process import PlainProcess
from sandboxes.runner import wire
from sandboxes.specs import Spec, release_orders

NAME = b"0" * 35
PATIENCE_SECONDS = 60


@pytest.fixture
def gateway(settings, tmp_path):
    settings.RUN_DIR = tmp_path
    with sockets.listen("template") as listener, connect("template") as line:
        orders = release_orders("shell", "", serve=True)
        orders.listener_fd = listener.fileno()
        command, variables, _ = PlainProcess().launch(Spec(orders))
        fds = [listener.fileno()]
        with subprocess.Popen(command, env=variables, stdin=subprocess.PIPE, pass_fds=fds):
            assert line.recv(len(wire.READY)) == wire.READY
            yield line


def connect(name):
    connection = sockets.connect(name)
    connection.settimeout(PATIENCE_SECONDS)
    return connection


def fork(gateway, socket_name):
    with sockets.listen(socket_name) as listener:
        socket.send_fds(gateway, [wire.ORDER.pack(wire.FORK, NAME)], [listener.fileno()])
        return connect(socket_name)


def test_the_end_of_a_process_is_not_taken_for_that_of_its_successor(gateway):
    with fork(gateway, "first") as first, fork(gateway, "second") as second:
        with contextlib.suppress(ConnectionResetError):
            assert first.recv(1) == b""
        second.sendall(wire.frame(wire.encode({"op": "close"})))
        assert wire.NOTICE.unpack(gateway.recv(wire.NOTICE.size)) == (NAME, 0)
