"""Play a resources server's first row with NeMo Gym's own agent server, and a scripted model."""

import asyncio
import importlib.metadata
import json
import os
import runpy
import socket
import sys
from pathlib import Path

import fastapi
import resources_servers
import uvicorn
import yaml

HERE = Path.cwd()
resources_servers.__path__ = [str(HERE.parent), *resources_servers.__path__]
sys.path.insert(0, str(HERE))
CONFIG = HERE / "configs" / f"{os.environ.get('CONFIG', HERE.name)}.yaml"
config = yaml.safe_load(CONFIG.read_text().replace(f"resources_servers/{HERE.name}/", f"{HERE}/"))
config["policy_model"] = {"responses_api_models": {"scripted": {}}}
listeners, turns = {}, []


def place(kind, name=None):
    """The instance of that kind, given a port."""
    name = name or next(name for name, block in config.items() if kind in block)
    ((folder, own),) = config[name][kind].items()
    listeners[name] = socket.create_server(("127.0.0.1", 0))
    own.update(host="127.0.0.1", port=listeners[name].getsockname()[1], name=name)
    return folder, own


_, server = place("resources_servers")
agent_folder, agent = place("responses_api_agents")
place("responses_api_models", "policy_model")
os.environ["NEMO_GYM_CONFIG_DICT"] = json.dumps(config)
version = importlib.metadata.version  # The build has no Ray, whose version NeMo Gym reads.
importlib.metadata.version = lambda name: "0" if name == "ray" else version(name)
utils = importlib.import_module("nemo_gym.server_utils")
client = utils.ServerClient(
    head_server_config={"host": "127.0.0.1", "port": 1},
    global_config_dict=utils.get_global_config_dict(),
)
model = fastapi.FastAPI()


@model.post("/v1/responses")
def respond():
    action, id = turns.pop(0), str(len(turns))
    if isinstance(action, str):
        content = [{"type": "output_text", "text": action, "annotations": []}]
        item = {"type": "message", "id": id, "role": "assistant", "content": content}
    else:
        item = {"type": "function_call", "call_id": id, "name": action[0]}
        item["arguments"] = json.dumps(action[1])
    fixed = {"object": "response", "parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    return {"id": id, "created_at": 0, "model": "scripted", "output": [item], **fixed}


def app_of(path, own):
    kinds = []
    utils.SimpleServer.run_webserver = classmethod(kinds.append)
    runpy.run_path(str(path), run_name="__main__")
    return kinds[0](config=own, server_client=client).setup_webserver()


async def main():
    agent_path = importlib.util.find_spec(f"responses_api_agents.{agent_folder}.app").origin
    apps = [app_of(HERE / "app.py", server), app_of(agent_path, agent), model]
    servers = [uvicorn.Server(uvicorn.Config(app, log_level="error")) for app in apps]
    pairs = zip(servers, listeners.values(), strict=True)
    serving = [asyncio.create_task(each.serve([listener])) for each, listener in pairs]
    data = next(filter(os.path.exists, (each["jsonl_fpath"] for each in agent["datasets"])))
    row, rewards = json.loads(Path(data).read_text().splitlines()[0]), []
    for turns[:] in json.loads(sys.argv[1]):
        reply = await client.post(agent["name"], "/run", json=row)
        await utils.raise_for_status(reply)
        rewards.append((await reply.json())["reward"])
    assert not any(task.done() for task in serving)
    print(json.dumps(rewards))
    os._exit(0)


asyncio.run(main())
