"""Verifiers' own runner on a package's task, with a model on loopback that plays as it is told."""

import asyncio
import contextlib
import hashlib
import importlib
import json
import os
import sys
from pathlib import Path

import verifiers
from aiohttp import web

NAME, INDEX = Path.cwd().name, int(os.environ.get("TASK_INDEX", "0"))
PLAYS = json.loads(sys.argv[1])


def message(action):
    if isinstance(action, str):
        return {"role": "assistant", "content": action}
    function = {"name": action[0], "arguments": json.dumps(action[1])}
    call = {"index": 0, "id": os.urandom(4).hex(), "type": "function", "function": function}
    return {"role": "assistant", "content": "", "tool_calls": [call]}


async def answer(request):
    body = await request.json()
    said = message(PLAYS[int(body["model"])].pop(0))
    choice = {"index": 0, "finish_reason": "tool_calls" if "tool_calls" in said else "stop"}
    reply = {"id": "reply", "created": 0, "model": body["model"], "object": "chat.completion"}
    if not body.get("stream"):
        return web.json_response(reply | {"choices": [choice | {"message": said}]})
    chunk = reply | {"object": "chat.completion.chunk", "choices": [choice | {"delta": said}]}
    events = f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"
    return web.Response(text=events, content_type="text/event-stream")


@contextlib.asynccontextmanager
async def model():
    app = web.Application()
    app.router.add_post("/v1/chat/completions", answer)
    await (runner := web.AppRunner(app)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    yield f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
    await runner.cleanup()


async def on_v0(url):
    environment = verifiers.load_environment(NAME)
    client = verifiers.ClientConfig(api_base_url=url, api_key_var="HOME")
    rows = [environment.get_dataset()[INDEX]]
    ran = [await environment.generate(rows, client, str(number)) for number in range(len(PLAYS))]
    return [each["outputs"][0]["reward"] for each in ran]


async def on_v1(url):
    vf = importlib.import_module("verifiers.v1")
    loaders = importlib.import_module("verifiers.v1.utils.loaders")
    spare_the_install()
    settings = {"taskset": {"id": NAME}}
    for name in loaders.resolve_env_config(dict(settings)).agent_harnesses():
        settings[name] = {"harness": {"id": "null"}, "runtime": {"type": "subprocess"}}
    environment = loaders.load_environment(loaders.resolve_env_config(settings))
    (task,) = environment.taskset.skip(INDEX).take(1)
    client = vf.EvalClientConfig(base_url=url, api_key_var="HOME")
    contexts = [vf.ModelContext(str(number), client) for number in range(len(PLAYS))]
    async with environment.serving():
        ran = await asyncio.gather(*(environment.run_episode(task, each) for each in contexts))
    assert all(episode.ok for episode in ran), [each.traces[0].errors for each in ran]
    return [episode.traces[0].reward for episode in ran]


def spare_the_install():
    """This interpreter has all that uv would fetch for the harness."""
    source = importlib.import_module("verifiers.v1.harnesses.utils.launch").CHAT_PROGRAM_SOURCE
    runtime = importlib.import_module("verifiers.v1.runtimes").SubprocessRuntime
    path = Path(runtime.scripts_dir, f"{hashlib.sha256(source.encode()).hexdigest()}.py")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(source)
    runtime._interpreters[str(path)] = sys.executable


async def main():
    async with model() as url:
        return await (on_v1 if verifiers.__version__.startswith("0.4") else on_v0)(url)


if __name__ == "__main__":
    sys.path.insert(0, os.environ.setdefault("PYTHONPATH", str(Path.cwd())))
    print(json.dumps(asyncio.run(main())))
