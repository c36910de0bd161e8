"""A scripted model behind a real HTTP server: the one stand-in that tests use for a model."""

import asyncio
import inspect
import itertools
import json
import threading
import uuid

from aiohttp import web

_ids = itertools.count(1)


def calls(*wanted, text=None):
    """A turn of (tool, input) pairs. An input that is a string is sent as it is."""
    made = [
        {
            "id": f"call_{next(_ids)}",
            "type": "function",
            "function": {
                "name": tool,
                "arguments": given if isinstance(given, str) else json.dumps(given),
            },
        }
        for tool, given in wanted
    ]
    return {"content": text, "tool_calls": made}


def refusal(status, message="No.", **headers):
    named = {name.replace("_", "-"): str(value) for name, value in headers.items()}
    return web.json_response({"error": {"message": message}}, status=status, headers=named)


def tokens(value):
    return len(json.dumps(value)) // 4


class ScriptedModel:
    """`script` takes a request's body, and gives a text, a message or a whole response.

    It may be async, and may be replaced at any time. `routes` has one for each other path, which
    gives a document or a whole response.
    """

    def __init__(self, script=lambda body: "Hello."):
        self.script, self.routes = script, {}
        self.requests, self.keys = [], []
        self.at_once = self.most_at_once = 0
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._thread.start()
        self._run(self._start())
        return self

    def __exit__(self, *exc_info):
        self._run(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def register(self, user, name=None, **fields):
        """Add it to a running hub, and return `owner/name`."""
        wanted = {"name": name or f"scripted-{uuid.uuid4().hex[:8]}", "url": self.url, **fields}
        response = user.http.post("/api/v1/models", json=wanted)
        assert response.status_code == 201, response.text
        return response.json()["name"]

    def _run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _start(self):
        app = web.Application(client_max_size=2**28)
        app.router.add_post("/v1/chat/completions", self._answer)
        app.router.add_route("*", "/{path:.*}", self._answer_other)
        self._runner = web.AppRunner(
            app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"

    async def _answer_other(self, request):
        if not (route := self.routes.get(request.path)):
            return web.json_response({"detail": "Not Found"}, status=404)
        body = await request.json() if request.can_read_body else None
        self.requests.append(body)
        reply = route(body)
        reply = await reply if inspect.isawaitable(reply) else reply
        return reply if isinstance(reply, web.StreamResponse) else web.json_response(reply)

    async def _answer(self, request):
        body = await request.json()
        self.requests.append(body)
        self.keys.append(request.headers.get("Authorization", "").removeprefix("Bearer "))
        self.at_once += 1
        self.most_at_once = max(self.most_at_once, self.at_once)
        try:
            turn = self.script(body)
            turn = await turn if inspect.isawaitable(turn) else turn
        finally:
            self.at_once -= 1
        if isinstance(turn, web.StreamResponse):
            return turn
        message = {"role": "assistant", **({"content": turn} if isinstance(turn, str) else turn)}
        reason = message.pop("finish_reason", "tool_calls" if "tool_calls" in message else "stop")
        read, written = tokens(body["messages"]), tokens(message)
        return web.json_response(
            {
                "id": f"chatcmpl-{next(_ids)}",
                "object": "chat.completion",
                "created": 0,
                "model": body["model"],
                "choices": [{"index": 0, "message": message, "finish_reason": reason}],
                "usage": {
                    "prompt_tokens": read,
                    "completion_tokens": written,
                    "total_tokens": read + written,
                },
            }
        )
