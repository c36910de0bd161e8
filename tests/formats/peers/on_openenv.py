"""Serve an OpenEnv package with uvicorn, and play it with OpenEnv's own client."""

import importlib
import json
import os
import random
import socket
import sys
import threading
import types
from pathlib import Path

import uvicorn

sys.modules["gradio"] = None  # Which takes seconds to import, for a page that is not served.
sys.path.insert(0, str(Path.cwd().parent))
sys.modules["envs"] = types.ModuleType("envs")
sys.modules["envs"].__path__ = [str(Path.cwd().parent)]
connect = importlib.import_module("openenv.core").GenericEnvClient
app = importlib.import_module(f"{Path.cwd().name}.server.app").app


def reward(actions):
    listener = socket.create_server(("127.0.0.1", 0))
    server = uvicorn.Server(uvicorn.Config(app, log_level="critical"))
    serving = threading.Thread(target=server.run, args=([listener],))
    serving.start()
    try:
        with connect(f"http://127.0.0.1:{listener.getsockname()[1]}").sync() as client:
            client.state()
            random.seed(0)
            client.reset(seed=0, split="train", index=0)
            return sum(client.step(as_action(*each)).reward or 0 for each in actions)
    finally:
        server.should_exit = True
        serving.join()


def as_action(tool, given):
    return given if tool == "step" else {"type": "call_tool", "tool_name": tool, "arguments": given}


print(json.dumps([*map(reward, json.loads(sys.argv[1]))]), flush=True)
os._exit(0)
