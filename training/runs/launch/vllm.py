"""vLLM, from an environment of its own, on the GPUs that the trainer uses too."""

import json
import math
import subprocess
from pathlib import Path

from django.conf import settings

from jobs.lifecycle import JobFailed
from training.runs.launch import fetching, variables
from training.runs.launch.engines import Endpoint
from training.runs.launch.processes import Program
from training.runs.models import Run

VERSION = "0.31.0"
# Of each GPU. The trainer also holds gradients, an optimiser and activations.
MEMORY_SHARE = 0.35
# A model whose weights are larger is split over the GPUs. A smaller one is faster whole on each.
LARGEST_COPY = 8 * 2**30
# What --max-lora-rank takes.
LORA_RANKS = 8, 16, 32, 64, 128, 256, 320, 512

_PLUGINS = Path(__file__).with_name("plugins")
_INSTALL = (
    f"The operator installs vllm=={VERSION} in a virtual environment of its own, "
    "and gives the worker that environment's Python as ROLLYARD_VLLM_PYTHON."
)
_ASK_VERSION = """
import importlib.metadata as m
print(*(d.version for d in m.distributions() if d.name.partition("-")[0] == "vllm"))
"""


def require() -> None:
    """Its routes for new weights, and what its log-probabilities mean, vary by version."""
    if not (python := settings.VLLM_PYTHON):
        raise JobFailed(f"A run on GPUs needs vLLM, and its worker has none. {_INSTALL}")
    try:
        asking = [python, "-I", "-c", _ASK_VERSION]
        said = subprocess.run(asking, capture_output=True, env=variables.inherited(), timeout=20)
    except (OSError, subprocess.TimeoutExpired):
        raise JobFailed(f"The worker cannot run ROLLYARD_VLLM_PYTHON. {_INSTALL}") from None
    if (found := said.stdout.decode(errors="replace").strip().partition("+")[0]) != VERSION:
        what = f"vLLM {found[:40]}" if found else "no vLLM"
        raise JobFailed(f"The worker's ROLLYARD_VLLM_PYTHON has {what}. {_INSTALL}")


def program(run: Run, folder: Path, endpoint: Endpoint, gpus: list[str]) -> Program:
    """Not `vllm serve`, which starts a server for each copy, and then loads no adapters."""
    command = [
        *(settings.VLLM_PYTHON, "-P", "-m", "vllm.entrypoints.launchers.api_server.entry"),
        *("--model", str(folder / "base"), "--served-model-name", run.base),
        *("--host", endpoint.host, "--port", str(endpoint.port)),
        *("--middleware", "rollyard_guard.RequireKey"),
        *("--no-trust-remote-code", "--load-format", "safetensors"),
        *("--logprobs-mode", "processed_logprobs", "--generation-config", "vllm"),
        *("--gpu-memory-utilization", str(MEMORY_SHARE), "--max-model-len", "auto"),
        *("--disable-uvicorn-access-log", "--disable-log-stats"),
        *_parallelism(folder / "base", len(gpus)),
        *_adapters(run.plan.lora_rank),
        *settings.VLLM_OPTIONS,
    ]
    own = {
        **_for_new_weights(run.plan.lora_rank),
        "VLLM_API_KEY": endpoint.key,
        "VLLM_NO_USAGE_STATS": "1",
        "VLLM_HOST_IP": "127.0.0.1",
        "PYTHONPATH": str(_PLUGINS),
        **variables.on_interface("lo"),
    }
    given = variables.for_computing(folder, gpus, r"VLLM_\w+")
    # It runs tools that were installed with it, such as ninja.
    given["PATH"] = f"{Path(settings.VLLM_PYTHON).parent}:{given.get('PATH', '/usr/bin')}"
    return Program("engine", command, given | own)


def lora_options(rank: int) -> list[str]:
    room = next(size for size in LORA_RANKS if size >= rank)
    return ["--enable-lora", "--max-lora-rank", str(room)]


def _parallelism(base: Path, gpus: int) -> list[str]:
    is_large = sum(file.stat().st_size for file in base.glob(fetching.WEIGHTS)) > LARGEST_COPY
    shards = math.gcd(gpus, _heads(base)) if is_large else 1
    return ["--tensor-parallel-size", str(shards), "--data-parallel-size", str(gpus // shards)]


def _heads(base: Path) -> int:
    """Each shard takes whole ones. vLLM itself says what is wrong with a broken file."""
    try:
        config = json.loads((base / "config.json").read_bytes())
        text = config.get("text_config", config)
        return int(text.get("num_key_value_heads") or text["num_attention_heads"])
    except (ValueError, LookupError, TypeError, AttributeError):
        return 1


def _adapters(rank: int) -> list[str]:
    """It holds the newest, and beside it one that is being evaluated or replaced."""
    return [*lora_options(rank), "--max-loras", "2", "--max-cpu-loras", "4"] if rank else []


def _for_new_weights(rank: int) -> dict[str, str]:
    """Full weights are replaced in place, and answer to any name.

    vLLM's key does not guard the route for that, which is why it is given `RequireKey`.
    """
    if rank:
        return {"VLLM_ALLOW_RUNTIME_LORA_UPDATING": "1"}
    return {"VLLM_SERVER_DEV_MODE": "1", "VLLM_SKIP_MODEL_NAME_VALIDATION": "1"}
