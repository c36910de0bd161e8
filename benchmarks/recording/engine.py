"""An engine that answers at once, with the prompt's own last ids. Like vLLM, it echoes the prompt.

python -m benchmarks.recording.engine PORT
"""

import sys

import msgspec
from aiohttp import web

# SmolLM2's end of a turn, and the length of its generation prompt.
END, OPENING = 2, 7
REPLY = 16


async def complete(request: web.Request) -> web.Response:
    prompt = msgspec.json.decode(await request.read())["prompt"]
    ids = [*prompt[-REPLY - OPENING : -OPENING], END]
    choice = {
        "token_ids": ids,
        "prompt_token_ids": prompt,
        "logprobs": {"token_logprobs": [-0.5] * len(ids)},
        "finish_reason": "stop",
    }
    return web.json_response(body=msgspec.json.encode({"choices": [choice]}))


async def health(request: web.Request) -> web.Response:
    return web.Response()


if __name__ == "__main__":
    app = web.Application(client_max_size=2**26)
    app.add_routes([web.post("/v1/completions", complete), web.get("/health", health)])
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), access_log=None)
