"""A network that fails on cue, between a client and a test's own hub."""

import contextlib
import re
import socket
import socketserver
import threading
import time


class Proxy(socketserver.ThreadingTCPServer):
    """Passes requests on, but those that `fail` names meet its mishaps, one each, in order.

    A mishap is "request" or "reply" (which is lost), "half" (of the reply), "stall" (the hub
    answers, and nobody hears), or a status with an optional Retry-After.
    """

    daemon_threads = True
    request_queue_size = 512

    def __init__(self, hub, tls=None):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.hub = hub
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_address[1]}"
        self.seen = []
        self.stalled = threading.Event()
        self._mishaps = {}
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *exc_info):
        self.shutdown()
        self.server_close()

    def fail(self, ending, mishaps):
        self._mishaps[ending] = iter(mishaps)

    def times(self, ending):
        """When each request came whose path ends so."""
        return [when for path, when in self.seen if path.endswith(ending)]

    def mishap_for(self, path):
        self.seen.append((path, time.monotonic()))
        planned = (each for ending, each in self._mishaps.items() if path.endswith(ending))
        return next(next(planned, iter(())), None)


class _Relay(socketserver.StreamRequestHandler):
    def handle(self):
        with contextlib.suppress(OSError):
            while (request := _read(self.rfile)) and self._relay(request):
                pass

    def _relay(self, request):
        """Whether the connection lives on."""
        match mishap := self.server.mishap_for(request.split()[1].decode()):
            case None:
                return self.wfile.write(self._ask_hub(request))
            case "reply":
                self._ask_hub(request)
            case "half":
                self.wfile.write(self._ask_hub(request)[:-20])
            case "stall":
                self._ask_hub(request)
                self.server.stalled.set()
                self.rfile.read()
            case int() | (int(), _):
                self.wfile.write(_refusal(*mishap if isinstance(mishap, tuple) else [mishap]))
        return False

    def _ask_hub(self, request):
        with socket.create_connection(("127.0.0.1", self.server.hub.port)) as hub:
            hub.sendall(request)
            with hub.makefile("rb") as reply:
                return _read(reply)


def _read(stream):
    head = b""
    while (line := stream.readline()).strip():
        head += line
    if re.search(rb"(?im)^transfer-encoding: *chunked", head):
        return head + b"\r\n" + _chunks(stream)
    length = re.search(rb"(?im)^content-length: *(\d+)", head)
    return head and head + b"\r\n" + stream.read(int(length[1]) if length else 0)


def _chunks(stream):
    body = b""
    while size := int(line := stream.readline(), 16):
        body += line + stream.read(size + 2)
    return body + line + stream.readline()


def _refusal(status, retry_after=None):
    """A page of HTML, as a load balancer would send."""
    asked = f"Retry-After: {retry_after}\r\n" if retry_after else ""
    head = f"HTTP/1.1 {status} No\r\n{asked}Connection: close\r\nContent-Length: 6\r\n"
    return f"{head}\r\n<html>".encode()
